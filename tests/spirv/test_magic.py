"""`%%clspirv`, and `%%clkernel --emit`."""

import numpy as np
from IPython.core.error import UsageError

import cllab
from cllab import spirv
from tests.spirv import modules
from tests.spirv.modules import STORE

ONES = "kernel void ones(global int *y) { y[get_global_id(0)] = 1; }"


def test_a_cell_defines_and_launches_its_kernel(shell):
    shell.run("out, value = np.zeros(3, np.float32), 42.0")
    shell.run(f"%%clspirv --over 3\n{STORE}")
    assert shell.ns["out"].tolist() == [42, 0, 0]
    output = shell.run(f"%%clspirv --name program --route translated\n{STORE}")
    assert "kernel void store(global float *out, float value)" in output.text
    assert shell.ns["program"].route == "translated"


def test_an_error_has_the_cells_line_and_retires_the_old_kernel(shell):
    shell.run(f"%%clspirv\n{STORE}")
    error = shell.attempt(f"%%clspirv\n{STORE.replace('%out %value', '%value %out')}").error
    assert [found.line for found in error.diagnostics] == [16]
    stale = shell.attempt("store.over(1)(np.zeros(1, np.float32), 1)").error
    assert isinstance(stale, cllab.BuildError)
    assert "store is out of date" in str(stale)


def test_cells_link_through_variables(shell):
    output = shell.run(f"%%clspirv --module lib\n{modules.negate_library().disassemble()}")
    assert "Exports negate" in output.text
    shell.run("x = np.ones(2, np.float32)")
    user = modules.negate_user().disassemble()
    shell.run(f"%%clspirv --link lib --run\n{user}")
    assert shell.ns["x"].tolist() == [-1, -1]
    assert isinstance(shell.attempt(f"%%clspirv --link x\n{user}").error, UsageError)


def test_files_and_specialisation_constants(shell, tmp_path):
    (tmp_path / "fill.spv").write_bytes(bytes(modules.tunable()))
    shell.run("%clspirv fill.spv -D STEP=2 -D 7=0x10 -D ON=true --over 4")
    assert (shell.ns["y"].tolist(), shell.ns["z"].dtype) == ([18] * 4, np.float32)


def test_emit_gives_the_cells_result(shell):
    def emitted(magic, flags, cell):
        return shell.ipython.run_cell_magic(magic, flags, cell)

    module = emitted("clkernel", "--emit spirv -D N=1", ONES.replace("= 1", "= N"))
    assert module == spirv.from_source(ONES)
    assert "ones" in shell.ns
    assert "kernel void store(" in emitted("clspirv", "--emit source", STORE).text
    binary = emitted("clkernel", "--emit binary", ONES).text
    assert ".entry ones" in binary or "that are not text" in binary
