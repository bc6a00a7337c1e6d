"""What only a real Jupyter kernel can show."""

import re
import time

from tests.kernels import FAR, SOURCE


def shown_error(output):
    return re.sub(r"\x1b\[\d+m", "", "\n".join(output.error["traceback"]))


def test_errors_show_the_users_line_and_no_traceback(jupyter, device):
    cell = "%%clkernel\nkernel void k(global int *x) {\n    x[0] = y;\n}"
    assert shown_error(jupyter.attempt(cell)) == (
        f"BuildError: The build failed on {device.name}.\n"
        "line 3: error: use of undeclared identifier 'y'\n"
        "    3 |     x[0] = y;\n"
        "      |            ^"
    )
    jupyter.run(cell.replace("= y", "= 1"), cell_id="one")
    assert shown_error(jupyter.attempt("a = 1\nk()")) == (
        "line 2: k()\nArgumentError: k: x is missing.\n  kernel void k(global int *x)"
    )
    jupyter.attempt("%%clkernel\nnothing like a kernel", cell_id="one")
    assert "failed to rebuild" in shown_error(jupyter.attempt("k.over(1)(np.zeros(1, 'i4'))"))


def test_the_notebook_survives_a_crash_and_stop_and_keeps_its_output_in_place(jupyter):
    jupyter.run(f"%%clkernel\n{SOURCE}")
    jupyter.run(
        "x = np.arange(3, dtype=np.float32); flag = np.ones(2, np.int32); spin.over(1)(flag)"
    )
    assert jupyter.run("greet.over(2)(1);").printed == "hello 1 <b>\n"
    assert jupyter.run("pass").printed == ""
    assert len(jupyter.run("cllab.show(x)").pictures) == 1
    assert len(jupyter.run("p = cllab.show(x); cllab.show(x);").pictures) == 2
    assert len(jupyter.run("p").pictures) == 1

    assert jupyter.attempt(f"poke.over(1)(x, {FAR})").error["ename"] == "KernelFault"
    assert jupyter.run("twice(x); print(x)").printed == "[0. 2. 4.]\n"

    endless = jupyter.start("flag[:] = 0; spin.over(1)(flag)")
    time.sleep(1)
    jupyter.manager.interrupt_kernel()
    assert jupyter.finish(endless).error["ename"] == "KeyboardInterrupt"
    assert jupyter.run("twice(x); print(x, flag)").printed == "[0. 4. 8.] [0 0]\n"
