"""cllab: a GPU lab for Jupyter. Write OpenCL kernels, pass numpy arrays, see the results."""

import importlib as _importlib
import typing as _typing

from cllab.core.array import Array, array, empty, zeros
from cllab.core.binding.markers import local, out
from cllab.core.compiling import compile, header, library, load
from cllab.core.copying import copy
from cllab.core.device import Device
from cllab.core.images.image import Image, image
from cllab.core.images.sampler import sampler
from cllab.core.kernel import Kernel
from cllab.core.launch import Launch
from cllab.core.profile import Profile, profile
from cllab.core.program import Program
from cllab.core.replay import record
from cllab.core.selection import devices, use
from cllab.core.showing import show
from cllab.core.stream import Stream
from cllab.core.transfer.pinned import pinned
from cllab.core.work import Run
from cllab.model.errors import (
    ArgumentError,
    BuildError,
    DataLost,
    DeviceError,
    Error,
    ExerciseFailed,
    KernelFault,
    KernelTimeout,
    LaunchError,
    Notice,
    SpirvError,
)
from cllab.model.signature import Param
from cllab.model.span import Span
from cllab.tools.bench import Comparison, Timing, compare
from cllab.tools.exercises import Case, Grade, exercise, grade
from cllab.tools.roofline import Roofline, roofline
from cllab.tools.tune import Sweep, tune

__all__ = [
    "ArgumentError",
    "Array",
    "BuildError",
    "Case",
    "Comparison",
    "DataLost",
    "Device",
    "DeviceError",
    "Error",
    "ExerciseFailed",
    "Grade",
    "Image",
    "Kernel",
    "KernelFault",
    "KernelTimeout",
    "Launch",
    "LaunchError",
    "Notice",
    "Param",
    "Profile",
    "Program",
    "Roofline",
    "Run",
    "Span",
    "SpirvError",
    "Stream",
    "Sweep",
    "Timing",
    "array",
    "compare",
    "compile",
    "copy",
    "devices",
    "empty",
    "exercise",
    "grade",
    "header",
    "image",
    "library",
    "load",
    "local",
    "out",
    "pinned",
    "profile",
    "record",
    "roofline",
    "sampler",
    "show",
    "tune",
    "use",
    "zeros",
]


def __getattr__(name: str) -> _typing.Any:
    if name in ("spirv", "widgets"):
        return _importlib.import_module(f"cllab.{name}")
    raise AttributeError(f"module 'cllab' has no attribute {name!r}")


def load_ipython_extension(shell: _typing.Any) -> None:
    from cllab.ipython.extension import register

    register(shell)


def unload_ipython_extension(shell: _typing.Any) -> None:
    from cllab.ipython.extension import unregister

    unregister(shell)
