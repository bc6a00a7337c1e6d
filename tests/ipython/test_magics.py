import numpy as np
import pytest
from IPython.core.error import UsageError

import cllab

TWICE = "kernel void twice(global float *x) { x[get_global_id(0)] *= 2; }"
FILL = (
    "kernel void fill(global float *img) "
    "{ img[get_global_id(1) * get_global_size(0) + get_global_id(0)] = N; }"
)


def test_devices_are_listed_with_the_active_one_marked(shell, device):
    table = shell.run("%cldevices")
    (row,) = [line for line in table.text.splitlines() if device.platform in line]
    assert device.name in row and device.kind in row
    assert "<table" in table.html
    assert device.info.driver_version in shell.run("%cldevices --info").text


def test_a_switch_keeps_the_timeout(shell, device, simulator):
    cllab.use(device, timeout=9)
    shell.run("%cldevices oclgrind")
    assert cllab.engine.devices.selection.active.backend.timeout == 9
    assert cllab.use() is simulator


def test_a_cell_names_its_kernels(shell):
    shown = shell.run(f"%%clkernel --name program\n{TWICE}")
    shell.run("x = np.ones(2, np.float32); twice(x); program.twice(x)")
    assert shell.ns["x"].tolist() == [4, 4]
    assert shown.text == "kernel void twice(global float *x)"
    info = shell.ipython.object_inspect("twice")
    assert "x: 'global float *'" in info["definition"]
    assert info["docstring"].startswith("kernel void twice(global float *x)")


@pytest.mark.parametrize(
    "flags",
    ["-D N=3", "-DN={k + 1}", "-D 'N=1 + $k'", "-o -DN=3", '--options "-cl-mad-enable -D N=3"'],
)
def test_defines_and_options_reach_the_compiler(shell, flags):
    shell.ns["k"] = 2
    shell.run(f"%%clkernel {flags} --over 4,k\n{FILL}")
    assert np.array_equal(shell.ns["img"], np.full((2, 4), 3, np.float32))


def test_show_makes_the_missing_output_and_follows_the_range(shell):
    for width in (8, 16):
        shown = shell.run(f"%%clkernel -D N=3 --over {width}, 4 --local 2,2 --show img\n{FILL}")
        assert shell.ns["img"].shape == (4, width)
        assert f"fill: {width} × 4 work-items in groups of 2 × 2" in shown.text
        assert len(shown.pictures) == 1


def test_run_binds_variables_and_shapes_an_output_like_its_input(shell):
    shell.run("a = np.ones((2, 3), np.float32); s = 5")
    cell = f"""%%clkernel --run widen
        {TWICE}
        kernel void widen(global float *a, float s, global float3 *b) {{
            b[get_global_id(0)] = s * a[get_global_id(0)];
        }}"""
    shell.run(cell)
    assert np.array_equal(shell.ns["b"], np.full((2, 3, 3), 5))
    del shell.ns["s"]
    assert 's is "float", but there is no variable s' in str(shell.attempt(cell).error)
    assert "Choose one with --run: twice, widen" in str(
        shell.attempt(cell.replace(" widen\n", "\n")).error
    )


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--ovr 4", "does not take --ovr. Did you mean --over?"),
        ("-D N={nope}", "{nope}: NameError: name 'nope' is not defined"),
        ("--over nope", "--over nope: NameError"),
        ("--over", "expected at least one argument"),
        ("-o 'open", "no closing quotation"),
        ("--name 1x", "cannot name a Python variable"),
        ("--run", "needs a range to make x from"),
        ("--over 4 --show xx", "--show xx: there is no such variable. Did you mean x?"),
        ("--header a.h --run", "only define a part"),
    ],
)
def test_a_wrong_line_is_explained(shell, flags, said):
    error = shell.attempt(f"%%clkernel {flags}\n{TWICE}").error
    assert isinstance(error, UsageError)
    assert said in str(error)


def test_a_kernel_whose_cell_broke_refuses_to_run(shell):
    shell.run(f"%%clkernel\n{TWICE}")
    shell.run("x = np.ones(2, np.float32); launch = twice.over(2)")
    error = shell.attempt(f"%%clkernel\n\n{TWICE.replace('2;', '3')}").error
    assert [each.line for each in error.diagnostics] == [3]
    for call in ("twice(x)", "launch(x)"):
        assert str(shell.attempt(call).error) == (
            "twice is out of date: its cell failed to rebuild, so the old code will not run. "
            "Fix that cell and run it again."
        )
    shell.run(f"%%clkernel --run\n{TWICE}")
    assert shell.ns["x"].tolist() == [2, 2]


def test_shadowing_gets_one_line(shell):
    shell.ns["dot"] = np.dot
    cell = "%%clkernel\n" + "".join(
        TWICE.replace("twice", name) for name in ("sum", "dot", "lambda")
    )
    notices = shell.run(cell).text.splitlines()[3:]
    assert notices == [
        "The kernel sum hides Python's own sum; del sum restores it.",
        f"The kernel dot replaces the variable dot ({type(np.dot).__name__}).",
        "The kernel lambda is lambda_, since lambda is a Python keyword.",
    ]
    assert "hides" not in shell.run(cell).text


def test_a_warning_is_on_its_line_and_the_log_is_folded(shell):
    shown = shell.run("%%clkernel\nkernel void k(global int *x) {\n if (x[0] = 1 < 2) x[1] = 2;\n}")
    assert "line 3: warning:" in shown.text
    assert "1 &lt; 2" in shown.html and "cllab-fold" in shown.html


def test_headers_libraries_and_files_work_together(shell, tmp_path):
    (tmp_path / "my file.cl").write_text(f'#include "n.h"\n{FILL}')
    shell.run("%%clkernel --header n.h\nfloat n(void);\n#define N n()")
    shell.run("%%clkernel --library n\nfloat n(void) { return 1; }")
    shell.run('%clkernel "my file.cl" --link n --over 1,1')
    assert shell.ns["img"] == 1
    shell.run("%%clkernel --library n\nfloat n(void) { return 2; }")
    shell.run("fill.over(img)(img)")
    assert shell.ns["img"] == 2
    shell.run("%%clkernel --header n.h\n\nfloat n(void) oops")
    assert "n.h, line 3" in str(shell.attempt("fill.over(img)(img)").error)


def test_a_profile_is_drawn_for_python_or_for_a_kernel_cell(shell, tmp_path):
    shown = shell.run(f"%%clprofile\n%%clkernel --over 8\n{TWICE}")
    assert len(shown.pictures) == 1 and "twice" in shown.html
    shell.run("%%clprofile --name p --save trace.json\nfor _ in range(3): twice(x)")
    assert sum(span.kind == "kernel" for span in shell.ns["p"].spans) == 3
    assert cllab.Profile.load(tmp_path / "trace.json").spans == shell.ns["p"].spans
    error = shell.attempt("%%clprofile\n%%clkernel\nkernel void k() { oops; }").error
    assert error.diagnostics[0].line == 3


def test_unloading_removes_the_magics(shell):
    shell.run("%unload_ext cllab")
    assert shell.ipython.find_cell_magic("clkernel") is None
    shell.run("%load_ext cllab")
    assert shell.run("%cldevices").text


@pytest.mark.parametrize("flags", ["--bogus", "-D N={missing}"])
def test_bad_flags_also_withdraw_the_old_code(shell, flags):
    shell.run(f"%%clkernel\n{TWICE}")
    shell.run("x = np.ones(2, np.float32); launch = twice.over(2)")
    assert shell.attempt(f"%%clkernel {flags}\n{TWICE.replace('2;', '3;')}").error
    assert "twice is out of date" in str(shell.attempt("twice(x)").error)
    shell.run(f"%%clkernel\n{TWICE}")
    assert str(shell.attempt("launch(x)").error) == (
        "This is an earlier twice, from before its cell was mended. Use the name twice again, and "
        "make its launches anew with twice.over(...)."
    )
