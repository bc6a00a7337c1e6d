"""`%load_ext cllab`."""

import contextlib
import sys

from IPython.core.interactiveshell import InteractiveShell

from cllab.analysis.service import reader
from cllab.ipython.device_magic import DeviceMagics
from cllab.ipython.editor.magic_line import complete_magic
from cllab.ipython.editor.requests import CellRequests
from cllab.ipython.kernel_magic import KernelMagics
from cllab.ipython.profile_magic import ProfileMagics
from cllab.ipython.pyopencl_magics import PyOpenCLKernelMagics
from cllab.ipython.spirv_magic import SpirvMagics
from cllab.ipython.timeit_magic import TimeitMagics
from cllab.model.errors import DeviceError
from cllab.runtime.cache_folder import ensure_cache_folder
from cllab.runtime.drivers import prepare_pyopencl
from cllab.runtime.spares import head_start

_MAGICS = (
    DeviceMagics,
    KernelMagics,
    ProfileMagics,
    PyOpenCLKernelMagics,
    SpirvMagics,
    TimeitMagics,
)
_requests: dict[InteractiveShell, CellRequests] = {}


def register(shell: InteractiveShell) -> None:
    shell.register_magics(*_MAGICS)
    if "cllab" not in shell.user_ns:  # errors advise cllab.local(...) and the like
        shell.push({"cllab": sys.modules["cllab"]}, interactive=False)
    shell.Completer.custom_matchers.append(complete_magic)
    if kernel := getattr(shell, "kernel", None):
        _requests[shell] = CellRequests(kernel)
    # For the notebook's own pyopencl.
    ensure_cache_folder()
    prepare_pyopencl()
    # Last, since a worker is of no use once the environment has changed.
    head_start.begin(is_urgent=False)
    with contextlib.suppress(DeviceError):  # the first build will say so
        reader.start()


def unregister(shell: InteractiveShell) -> None:
    """IPython has no way of its own to remove magics."""
    head_start.cancel()
    if requests := _requests.pop(shell, None):
        requests.remove()
    matchers = shell.Completer.custom_matchers
    matchers[:] = [each for each in matchers if each is not complete_magic]
    manager = shell.magics_manager
    assert manager
    for kind in _MAGICS:
        if magics := manager.registry.pop(kind.__name__, None):
            for style, names in magics.magics.items():
                for name in names:
                    manager.magics[style].pop(name, None)
            shell.configurables[:] = [each for each in shell.configurables if each is not magics]
