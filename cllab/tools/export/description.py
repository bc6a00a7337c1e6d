"""What a stand-alone program has to know of a launch, whichever language it is written in."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cllab.analysis.signatures.reconcile import as_written
from cllab.engine.binding.arguments import Argument, FixedArgument, HostArgument, NullArgument
from cllab.engine.binding.private_memory import stack_advice
from cllab.engine.devices.selection import active
from cllab.engine.images.formats import opaque
from cllab.engine.images.image_arguments import HostImageArgument, SamplerArgument
from cllab.engine.images.sampler import Sampler
from cllab.engine.launch.invocation import Invocation
from cllab.model.errors import LaunchError
from cllab.model.ndrange import NDRange
from cllab.model.signature import Param, Signature
from cllab.runtime.protocol import ImageSpec, LocalBytes, Unit
from cllab.runtime.quirks import needs_large_stacks, target_environment

_WINDOWS_DEVICES = re.compile(r"con|prn|aux|nul|com\d|lpt\d", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Memory:
    """A buffer, or with `image` an image. `data` is contiguous, and laid out as on the device."""

    name: str  # fit for a variable and for a file
    data: NDArray[Any]
    written: bool
    image: ImageSpec | None = None


Passed = Memory | Sampler | LocalBytes | bytes | None  # bytes: a value. None: a null pointer


@dataclass(frozen=True)
class Description:
    """`code` is by file name: the program's own unit, then each library."""

    signature: Signature
    kernel: str  # as the code calls it
    code: Mapping[str, Unit]
    ndrange: NDRange
    passed: tuple[Passed, ...]  # for each parameter
    device: str
    platform: str
    driver: str  # the path of its library; empty where the system's loader knows it by name
    driver_environment: Mapping[str, str]
    large_stacks: bool  # its private arrays may overflow the stacks of the driver's threads

    @property
    def memories(self) -> list[Memory]:
        """Each once, though several parameters may share it."""
        return list(dict.fromkeys(each for each in self.passed if isinstance(each, Memory)))

    @property
    def outputs(self) -> list[Memory]:
        return [each for each in self.memories if each.written]

    @property
    def has_images(self) -> bool:
        return any(each.image for each in self.memories)

    @property
    def is_spirv(self) -> bool:
        return any(isinstance(unit.code, bytes) for unit in self.code.values())

    def code_files(self) -> dict[str, bytes]:
        return {
            name: code.encode() if isinstance(code, str) else code
            for name, (code, _) in self.code.items()
        }


def describe(invocation: Invocation) -> Description:
    if not invocation.ndrange.count:
        raise LaunchError(
            f"{invocation.signature.name}: the range is empty, so there is nothing to export."
        )
    call = invocation.copy()  # on the host, whatever kind of array it was given
    units = call.kernel.program.build_on(call.backend).compiled.request.units
    own = "kernel.cl" if isinstance(units[0].code, str) else "kernel.spv"
    files = [own, *(f"library{number}.cl" for number in range(1, len(units)))]
    names = _names(call.signature.params)
    owned = {each: _passed(each, names[each.slot.position]) for each in call.arguments}
    device, info = active.device, call.backend.info
    library = device.driver.library if device and device.info == info else ""
    return Description(
        call.signature,
        as_written(call.built.driver.name, str(units[0].code)),
        dict(zip(files, units, strict=True)),
        call.ndrange,
        tuple(owned[each.owner] for each in call.arguments),
        info.name,
        info.platform,
        library if os.path.isabs(library) else "",
        target_environment() if info.platform.startswith("Intel") else {},
        needs_large_stacks(info.platform)
        and bool(stack_advice(call.signature, call.ndrange, info)),
    )


def _names(params: tuple[Param, ...]) -> list[str]:
    """They stay apart where file names ignore case, too."""
    names: list[str] = []
    for position, param in enumerate(params):
        name = param.name if re.fullmatch(r"\w{1,64}", param.name, re.ASCII) else f"arg{position}"
        while name.lower() in map(str.lower, names) or _WINDOWS_DEVICES.fullmatch(name):
            name += "_"
        names.append(name)
    return names


def _passed(argument: Argument, name: str) -> Passed:
    if isinstance(argument, HostArgument):
        return Memory(name, _elements(argument), argument.binding.written)
    if isinstance(argument, HostImageArgument):
        # A driver goes by how an image is declared, whatever the kernel does with it.
        written = argument.slot.param.access in ("write_only", "read_write")
        return Memory(name, _pixels(argument), written, argument.spec)
    if isinstance(argument, SamplerArgument):
        return argument.value
    assert isinstance(argument, FixedArgument) and not isinstance(argument.packed, int)
    return None if isinstance(argument, NullArgument) else argument.packed


def _elements(argument: HostArgument) -> NDArray[Any]:
    """What `cllab.out` holds is never uploaded, and may be any memory of this process."""
    host, element = argument.host, argument.slot.param.dtype
    data = host.pack() if argument.binding.upload else np.zeros(host.nbytes, np.uint8)
    if host.raw is not None or element is None:
        return np.ndarray(host.array.shape, host.array.dtype.newbyteorder("="), data)
    return np.ndarray(host.shape, element, data)


def _pixels(argument: HostImageArgument) -> NDArray[Any]:
    given = np.asarray(argument.pixels) if argument.upload else np.zeros_like(argument.pixels)
    pixels = np.ascontiguousarray(given, argument.dtype)
    if argument.channels != 3:
        return pixels
    alpha = np.full((*pixels.shape[:-1], 1), opaque(argument.dtype), argument.dtype)
    return np.concatenate([pixels, alpha], axis=-1)
