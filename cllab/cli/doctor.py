"""`cllab doctor`: tries every device and tool, and gives the fix for each that is missing."""

import platform
import textwrap
from collections.abc import Callable
from importlib import metadata

from cllab import __version__
from cllab.engine.devices.device import Device, catalogue
from cllab.engine.devices.selection import activate, devices
from cllab.model.commands import shell_command
from cllab.model.errors import DeviceError, Error
from cllab.spirv.authoring import external
from cllab.spirv.authoring.clang import toolchain

_SPIRV_TOOLS = ("spirv-as", "spirv-dis", "spirv-link", "spirv-val")
_STATUS_WIDTH = 11


def examine() -> bool:
    """Prints the report line by line, since a probe can be slow. True if a device works."""
    print(f"cllab {__version__}, pyopencl {_installed('pyopencl')}")
    print(f"Python {platform.python_version()} on {platform.system()} {platform.machine()}")
    print("\nDevices")
    works = _examine_devices()
    print("\nTools")
    _examine_tool("SPIRV-Tools, for %%clspirv", _spirv_tools)
    _examine_tool("A SPIR-V compiler, for spirv.from_source", _spirv_compiler)
    _examine_tool("JupyterLab, for the course", _jupyterlab)
    return works


def _examine_devices() -> bool:
    try:
        default, no_default = activate(), ""
    except DeviceError as error:
        default, no_default = None, str(error)
    for index, device in enumerate(devices()):
        _examine_device(index, device, device is default)
    for driver, problem in catalogue.problems.items():
        if problem:
            _report("broken", f"{driver} {problem}.\nReinstall that driver, or remove it.")
    if no_default:
        _report("missing", no_default)
    return default is not None


def _examine_device(index: int, device: Device, is_default: bool) -> None:
    title = f"{index}: {device.name} ({device.kind}, {device.platform})"
    lines = [title, *filter(None, [device.driver.library])]
    try:
        activate(device)
    except DeviceError as error:
        _report("broken", "\n".join([*lines, str(error)]))
    else:
        _report("default" if is_default else "ok", "\n".join(lines))


def _examine_tool(title: str, find: Callable[[], str]) -> None:
    try:
        _report("ok", f"{title}\n{find()}")
    except Error as error:
        _report("missing", f"{title}\n{error}")


def _spirv_tools() -> str:
    paths = [external.spirv_tool(name) for name in _SPIRV_TOOLS]
    return paths[-1]


def _spirv_compiler() -> str:
    chain = toolchain()
    return " ".join(chain.clang) + (f", with {chain.llvm_spirv}" if chain.llvm_spirv else "")


def _jupyterlab() -> str:
    try:
        return f"version {metadata.version('jupyterlab')}"
    except metadata.PackageNotFoundError:
        raise Error(f"Install it: {shell_command('pip', 'install', 'jupyterlab')}") from None


def _installed(distribution: str) -> str:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return "(not installed)"


def _report(status: str, text: str) -> None:
    indented = textwrap.indent(text, " " * _STATUS_WIDTH)
    print(f"  {status}".ljust(_STATUS_WIDTH) + indented[_STATUS_WIDTH:], flush=True)
