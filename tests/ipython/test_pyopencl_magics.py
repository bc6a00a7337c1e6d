"""pyopencl loads a driver, so these share one real Jupyter kernel."""

import pytest

from tests.shells import JupyterKernel, run_script

SCALE = "kernel void {}(global float *x) {{ x[get_global_id(0)] *= FACTOR; }}\n"
HELPERS = """
import pyopencl as cl, pyopencl.array as cla
platform = next(p for p in cl.get_platforms() if p.name.strip() == cllab.use().platform)
ctx = cl.Context(platform.get_devices()[:1])

def scaled(kernel):
    queue = cl.CommandQueue(kernel.context)
    x = cla.to_device(queue, np.ones(2, np.float32))
    kernel(queue, x.shape, None, x.data)
    print(type(kernel) is cl.Kernel, kernel.context == ctx, x.get().tolist())
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("notebook")


@pytest.fixture(scope="module")
def started(chosen_device, folder):
    with pytest.MonkeyPatch.context() as patch:
        for name, value in chosen_device.driver.environment().items():
            patch.setenv(name, value)
        kernel = JupyterKernel(chosen_device, folder)
    with kernel:
        kernel.run(HELPERS)
        yield kernel


@pytest.fixture
def notebook(device, started):
    return started


def test_a_cell_gives_plain_kernels_under_their_own_names(notebook):
    source = "#include <pyopencl-complex.h>\n" + SCALE.format("scale") + SCALE.format("step")
    notebook.run("factor = 3")
    assert not notebook.run(f'%%cl_kernel -o "-D FACTOR=$factor -cl-mad-enable"\n{source}').bundles
    assert notebook.run("scaled(scale); scaled(step)").printed == "True True [3.0, 3.0]\n" * 2


def test_cl_ctx_comes_before_ctx(notebook):
    cell = f"%%cl_kernel -o -DFACTOR=2\n{SCALE.format('scale')}"
    for value, in_ctx in (("cl.Context(ctx.devices)", False), ("'something else'", True)):
        notebook.run(f"cl_ctx = {value}")
        notebook.run(cell)
        assert notebook.run("scaled(scale)").printed == f"True {in_ctx} [2.0, 2.0]\n"


def test_files_and_variables(notebook, folder):
    (folder / "kernels").mkdir()
    (folder / "kernels/factor.h").write_text("#define FACTOR 5\n")
    (folder / "kernels/a.cl").write_text('#include "factor.h"\n' + SCALE.format("from_file"))
    notebook.run("%cl_kernel_from_file -f kernels/a.cl")
    notebook.run(f"text = {SCALE.format('from_text')!r}\n%cl_kernel_from_file -o -DFACTOR=6 text")
    assert notebook.run("scaled(from_file); scaled(from_text)").printed == (
        "True True [5.0, 5.0]\nTrue True [6.0, 6.0]\n"
    )


def test_errors_and_warnings_are_shown_on_their_lines(notebook, device):
    failed = notebook.attempt("%%cl_kernel\n\nkernel void k(global int *x) { x[0] = nope; }")
    assert failed.error["ename"] == "BuildError"
    assert failed.error["evalue"].splitlines()[:2] == [
        f"The build failed on {device.name}.",
        "line 3: error: use of undeclared identifier 'nope'",
    ]
    warned = notebook.run("%%cl_kernel\n#warning take care\nkernel void k(global int *x) {}")
    assert warned.text.startswith("line 2: warning: take care")


def test_a_file_is_loaded_for_editing(shell, tmp_path, monkeypatch):
    (tmp_path / "a.cl").write_text(SCALE.format("a"))
    offered = []
    monkeypatch.setattr(shell.ipython, "set_next_input", offered.append)
    shell.run('%cl_load_edit_kernel -o "-D FACTOR=2" -f a.cl\n%cl_load_edit_kernel a.cl')
    assert offered == [
        f'%%cl_kernel -o "-D FACTOR=2"\n\n{SCALE.format("a")}',
        f"%%cl_kernel\n\n{SCALE.format('a')}",
    ]


def test_what_is_missing_is_named(shell):
    assert str(shell.attempt("%%cl_kernel\nkernel void k() {}").error) == (
        "This magic builds on the pyopencl context in cl_ctx or ctx, and neither holds one. Run "
        "ctx = cl.create_some_context() first, or use %%clkernel, which needs none."
    )
    assert str(shell.attempt("%cl_kernel_from_file").error) == (
        "%cl_kernel_from_file takes a file, as in %cl_kernel_from_file -f add.cl."
    )
    assert str(shell.attempt("%cl_kernel_from_file -f nope.cl").error) == (
        "%cl_kernel_from_file: nope.cl is neither a file nor a variable that holds source."
    )


def test_loading_shows_intels_wheel_to_a_later_pyopencl():
    printed = run_script(
        """
        import sys
        from IPython.core.interactiveshell import InteractiveShell
        from cllab.runtime import drivers

        before = drivers.find_drivers()
        InteractiveShell.instance().run_line_magic("load_ext", "cllab")
        assert "pyopencl" not in sys.modules
        assert drivers.find_drivers() == before
        if drivers._intel_wheel():
            import pyopencl as cl
            assert "Intel(R) OpenCL" in [platform.name for platform in cl.get_platforms()]
        print("ok")
        """,
        OCL_ICD_FILENAMES="",
    )
    assert printed == "ok\n"


def test_pyopencls_default_is_a_real_device(device):
    """The context has no name, which on Intel's runtime ends it under its queue."""
    script = """
        from IPython.core.interactiveshell import InteractiveShell
        import cllab, numpy as np
        from cllab.runtime import drivers
        before = drivers.find_drivers()
        InteractiveShell.instance().run_line_magic("load_ext", "cllab")
        assert drivers.find_drivers() == before
        import pyopencl as cl
        chosen = cllab.use(cl.CommandQueue(cl.create_some_context(interactive=False)))
        x = np.ones(1, np.float32)
        cllab.compile("kernel void k(global float *x) { x[get_global_id(0)] *= 3; }").k(x)
        print(chosen.kind == "simulator", x[0])
    """
    assert run_script(script, OCL_ICD_PLATFORM_SORT="", PYOPENCL_CTX="").endswith("False 3.0\n")
