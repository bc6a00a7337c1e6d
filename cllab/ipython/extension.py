"""`%load_ext cllab`."""

from IPython.core.interactiveshell import InteractiveShell

from cllab.ipython.device_magic import DeviceMagics
from cllab.ipython.kernel_magic import KernelMagics
from cllab.ipython.profile_magic import ProfileMagics
from cllab.ipython.spirv_magic import SpirvMagics
from cllab.ipython.timeit_magic import TimeitMagics

_MAGICS = (DeviceMagics, KernelMagics, ProfileMagics, SpirvMagics, TimeitMagics)


def register(shell: InteractiveShell) -> None:
    shell.register_magics(*_MAGICS)


def unregister(shell: InteractiveShell) -> None:
    """IPython has no way of its own to remove magics."""
    manager = shell.magics_manager
    assert manager
    for kind in _MAGICS:
        if magics := manager.registry.pop(kind.__name__, None):
            for style, names in magics.magics.items():
                for name in names:
                    manager.magics[style].pop(name, None)
            shell.configurables[:] = [each for each in shell.configurables if each is not magics]
