import numpy as np
import pytest

import cllab
from cllab.analysis.source.files import SourceFile
from cllab.analysis.source.flattening import flatten
from cllab.runtime.printed import Printed
from cllab.runtime.quirks import quirks_of

pytestmark = pytest.mark.filterwarnings("error::cllab.Notice")

SOURCE = """#define LEAST 0
kernel void root(global int *x) {
    size_t i = get_global_id(0);
    assert(x[i] % 100 >= LEAST);
    x[i] += 1;
}"""


def numbers(*values):
    return np.array(values, np.int32)


def fault_of(action, *args):
    with pytest.raises(cllab.KernelFault) as caught:
        action(*args)
    return caught.value


@pytest.fixture
def root(device):
    return cllab.compile(SOURCE).root


def test_a_failure_gives_the_line_the_condition_and_a_work_item(root, each_transfer_path, capsys):
    x = numbers(1, 2, -3, 4)
    fault = fault_of(root, x)
    assert str(fault) == (
        "root, line 4: assert(x[i] % 100 >= LEAST) failed in work-item 2. Mend the kernel or its "
        "arguments. Defining NDEBUG turns assertions off. Numpy arrays are unchanged."
    )
    (finding,) = fault.findings
    assert (finding.kind, finding.line, finding.work_items) == ("assertion", 4, ((2,),))
    assert x.tolist() == [1, 2, -3, 4]
    x[2] = 3
    assert root(x).output == capsys.readouterr().out == ""
    assert x.tolist() == [2, 3, 4, 5]


def test_in_process_and_on_repeats(root, device):
    for isolated in (False, True):
        cllab.use(device, isolated=isolated)
        x = cllab.array(numbers(1, 2))
        root(x), root(x)
        x[1] = -5
        assert fault_of(root, x).findings[0].work_items == ((1,),)


@pytest.mark.parametrize(
    ("head", "options", "fails"),
    [
        ("", "-D NDEBUG", False),
        ("#define NDEBUG\n", "", False),
        ("#define NDEBUG 1\n#include <assert.h>\n", "", False),
        ("#undef NDEBUG\n", "-DNDEBUG=0", True),
        ("#if 0\n#define NDEBUG\n#endif\n", "", True),
        ("#include <assert.h>\n", "", True),
        ('#include "assert.h"\n#ifndef assert\n#error\n#endif\n', "", True),
        ("#define assert(c) \\\n  (void)(c)\n", "", False),
        ("#ifdef CUDA\n#define assert(c)\n#endif\n", "", True),
        ("#ifndef assert\n#define assert(c)\n#endif\n", "", False),
        ("void assert(int holds) {}\n", "", False),
    ],
)
def test_what_assert_means(device, head, options, fails):
    root = cllab.compile(head + SOURCE, options=options).root
    if fails:
        assert fault_of(root.over(1), numbers(-1)).findings[0].line == 4 + head.count("\n")
    else:
        root.over(1)(numbers(-1))


def test_a_program_that_never_says_assert_keeps_its_text():
    text = '// assert(it)\nkernel void k() { _Static_assert(1, "assert(1)"); }\n'
    assert flatten([SourceFile("", text)], (), {}, {}).text == text


def test_headers_libraries_and_long_conditions(device):
    if quirks_of(device.info).linker_fails_on_printf:
        pytest.skip("this driver cannot link a program that asserts")
    cllab.header(
        "positive.h", "\n\n#define POSITIVE(v) assert(v > 0)\nvoid odd(int v) { assert(v & 1); }"
    )
    cllab.library("small", "\nvoid small(int v) { assert(v < 9); }")
    source = """#include "positive.h"
    void small(int v);
    kernel void k(int a, int b, int c, float d) {
        POSITIVE(a); odd(b); small(c);
        assert(d
               && get_global_id(1) < 2);
    }"""
    k = cllab.compile(source, link="small").k
    for args, file, line in [
        ((0, 1, 1, 1), "", 4),
        ((1, 2, 1, 1), "positive.h", 4),
        ((1, 1, 9, 1), "small", 2),
        ((1, 1, 1, 0), "", 5),
    ]:
        (finding,) = fault_of(k.over(1), *args).findings
        assert finding.places[0][:2] == (file, line)
    assert fault_of(k.over(1, 3), 1, 1, 1, 1).findings[0].work_items == ((0, 2),)


def test_the_kernels_own_text_stays(device, capsys):
    source = 'kernel void k(int n) { printf("one "); assert(n); printf("%d cllab", 2); }'
    fault_of(cllab.compile(source).k.over(1), 0)
    assert capsys.readouterr().out == "one 2 cllab"


def test_many_failures_print_nothing(root, capsys):
    assert fault_of(root, np.full(50_000, -1, np.int32)).findings[0].count > 1
    assert capsys.readouterr().out == ""


def test_a_failure_is_found_in_any_pieces_and_past_the_limit():
    arriving, printed = Printed(), Printed()
    arriving.feed(b"x" * (2 << 20))
    for byte in b"cllab-assert 0123abcd:7 3,0,0: a < b\n":
        arriving.feed(bytes([byte]))
    arriving.move_to(printed)
    assert [(each.line, each.condition) for each in printed.failures.values()] == [(7, "a < b")]


def test_a_stream_raises_at_its_wait(root):
    x, stream = numbers(1, -2), cllab.Stream()
    root.over(2, stream=stream)(x)
    assert fault_of(stream.wait).findings[0].line == 4
    assert x.tolist() == [1, -2]


def test_a_recording(root):
    x = cllab.array(numbers(1, 2))
    with cllab.record() as step:
        root(x)
    step.replay(3)
    assert x.numpy().tolist() == [4, 5]
    x[0] = -2
    assert fault_of(step.replay, 5).findings[0].count == 2


def test_it_comes_before_the_overrun_that_follows_it(device):
    k = cllab.compile("kernel void k(global int *x, long at) { assert(at < 1); x[at] = 1; }").k
    for at in (1, 1 << 36):
        assert "assert(at < 1) failed" in str(fault_of(k.over(1), numbers(0), at))


def test_tools(root, capsys):
    launch = root.over(2)
    launch.bench(numbers(1, 2)), launch.trace(numbers(1, 2))
    for tool in (launch.bench, launch.trace):
        assert fault_of(tool, numbers(1, -2)).findings[0].line == 4
    sweep = cllab.tune(SOURCE, (numbers(1, 2),), over=2, local=[1, 2])
    assert sweep.best
    assert "cllab-assert" not in "".join(capsys.readouterr())


@pytest.mark.parametrize("route", [None, "translated"])
def test_spirv(device, route):
    root = cllab.compile(cllab.spirv.from_source(SOURCE), route=route).root
    root.over(2)(numbers(1, 2))
    (finding,) = fault_of(root.over(2), numbers(1, -2)).findings
    assert (finding.line, finding.work_items) == (4, ((1,),))
    x = cllab.zeros(2, np.int32)
    with cllab.record(), pytest.raises(cllab.ArgumentError, match="NDEBUG"):
        root.over(2)(x)
    module = cllab.spirv.from_source(SOURCE, defines={"NDEBUG": 1})
    root = cllab.compile(module, route=route).root
    with cllab.record():
        root(x)
