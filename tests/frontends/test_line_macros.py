"""`__LINE__` and `__FILE__` give what a C compiler would, wherever flattening has put the line."""

import numpy as np
import pytest

import cllab

pytestmark = pytest.mark.usefixtures("device")

HEADER = """#pragma once

#define HERE __LINE__
#define TEXT_(x) #x
#define TEXT(x) TEXT_(x)
#define JOIN(a, b) a##b
#define NOTE(at) x[at] = \\
    HERE
DEVICE int in_header(void) { return __LINE__ * 1000 + __FILE__[0]; }
"""
BODY = """
    x[0] = __LINE__; /* __LINE__ in a comment
    that goes on */ x[1] = HERE;
    NOTE(2);
    x[3] = 1 + \\
        __LINE__;
    x[4] = TEXT(HERE)[0] + TEXT(__LINE__)[0];
    x[5] = in_header();
    x[6] = __FILE__[0] + sizeof("__LINE__");
#if A == 0
#elif __LINE__ == 12 && defined(__LINE__)
    x[7] = JOIN(HE, RE);
#endif
    x[8] = GIVEN;
}
"""
DEFINES = {"A": 1, "GIVEN": "__LINE__", "DEVICE": "", "PRECISE": 0.1}
EXPECTED = [3, 4, 5, 8, 2 * ord("8"), 9000 + ord("h"), ord("k") + 9, 13, 15]  # as gcc gives


@pytest.mark.parametrize("language", ["opencl", "cuda"])
def test_they_are_the_users_places(tmp_path, language):
    head, name = "kernel void k(global int *x) { double d = PRECISE;", "k.cl"
    defines = dict(DEFINES)
    if language == "cuda":
        head, name, defines["DEVICE"] = "__global__ void k(int *x) {", "k.cu", "__device__"
    (tmp_path / "h.h").write_text(HEADER)
    (tmp_path / name).write_text(f'#include "h.h"\n{head}{BODY}')
    launch = cllab.load(tmp_path / name, defines=defines).k.over(1, local=1)
    x = np.zeros(9, np.int32)
    launch(x)
    assert x.tolist() == EXPECTED
    report = str(launch.check(x[:8]))
    assert "line 15" in report
    assert "x[8] = GIVEN;" in report


INDIRECT = """#define HERE __LINE__
#define SAME(a) a
HEAD {
#if 0
#elif HERE == 4
#elif HERE == 6
    x[0] = 1;
#else
    x[0] = -1;
#endif
    x[1] = SAME

        (HERE);
#if 1
#elif HERE
    x[1] = -1;
#endif
}"""


@pytest.mark.parametrize(
    ("language", "head"),
    [("opencl", "kernel void k(global int *x)"), ("cuda", "__global__ void k(int *x)")],
)
def test_a_macro_gives_them_in_an_elif_and_in_arguments_on_a_later_line(language, head):
    launch = cllab.compile(INDIRECT, language=language, defines={"HEAD": head}).k.over(1)
    x = np.zeros(2, np.int32)
    assert [step.line for step in launch.debug(x).steps(0)] == [7, 11]
    launch(x)
    assert x.tolist() == [1, 13]


SPREAD = """#define HERE __LINE__
#define PLUS(a) (HERE + a)
#define BOTH(a, b) (100 * (a) + (b))
HEAD {
    x[0] = BOTH(HERE,

                PLUS(0)), x[1] = BOTH(HERE,
        HERE
    );
    x[2] = BOTH(HERE, \\
        HERE);
    x[3] = max(HERE,
               HERE);
    x[x[4]] = BOTH(HERE,
                   HERE);
}"""


@pytest.mark.parametrize(
    ("language", "head"),
    [("opencl", "kernel void k(global int *x)"), ("cuda", "__global__ void k(int *x)")],
)
def test_each_line_of_one_call_has_its_own_number(language, head):
    program = cllab.compile(SPREAD, language=language, defines={"HEAD": head})
    moved = cllab.compile(program.source, defines={"A": 1, "B": 2})
    for launch in (program.k.over(1), moved.k.over(1)):
        x = np.full(5, 4, np.int32)
        launch(x)
        assert x.tolist() == [507, 708, 1011, 13, 1415]
    x[4] = 4
    steps = str(program.k.over(1).debug(x).steps(0))
    assert all(value in steps for value in ("507", "708", "1011", "1415"))
    x[4] = 5
    assert "line 14" in str(program.k.over(1).check(x))


SOURCE = """#define SAY(text) printf("%s:%d: %s\\n", __FILE__, __LINE__, text)
kernel void k(global int *x) {
    SAY("here");
    x[0] = __LINE__; assert(x[1] == 0);
}"""


def test_messages_keep_their_lines_and_their_text(capsys):
    program = cllab.compile(SOURCE, defines={"A": 1, "B": 2}, options="-Werror")
    with pytest.raises(cllab.KernelFault, match="line 4"):
        program.k.over(1)(np.ones(2, np.int32))
    assert "program:3: here" in capsys.readouterr().out
    with pytest.raises(cllab.BuildError) as caught:
        cllab.compile(SOURCE.replace("x[1]", "oops"), defines={"A": 1})
    found = caught.value.diagnostics[0]
    assert (found.line, found.source_line) == (4, "    x[0] = __LINE__; assert(oops == 0);")


def test_the_debugger_steps_through_the_lines_as_written():
    launch = cllab.compile(SOURCE, defines={"A": 1, "B": 2}).k.over(1)
    steps = str(launch.debug(np.zeros(2, np.int32)).steps(0))
    assert "x[0] = __LINE__;" in steps
    assert "CLLAB" not in steps
