"""cllab: a GPU lab for Jupyter. Write OpenCL kernels, pass numpy arrays, see the results."""

import importlib as _importlib
import os as _os
import typing as _typing

if _typing.TYPE_CHECKING:
    from cllab.api.choosing import use
    from cllab.api.comparing import compare
    from cllab.api.compiling import compile, header, library, load
    from cllab.api.kernel import Kernel
    from cllab.api.launch import Launch
    from cllab.api.program import Program
    from cllab.api.recording import record
    from cllab.api.roofline import Roofline, roofline
    from cllab.api.show import show
    from cllab.api.sweep import Sweep
    from cllab.api.timing import bench
    from cllab.api.tuning import tune
    from cllab.engine.binding.markers import local, out
    from cllab.engine.copy import copy
    from cllab.engine.devices.device import Device
    from cllab.engine.devices.profile import Profile, profile
    from cllab.engine.devices.queued import queued
    from cllab.engine.devices.selection import devices
    from cllab.engine.devices.stream import Stream
    from cllab.engine.devices.work import Run
    from cllab.engine.images.image import Image, image
    from cllab.engine.images.sampler import sampler
    from cllab.engine.memory.array import Array, array, empty
    from cllab.engine.memory.filled_arrays import empty_like, full, zeros, zeros_like
    from cllab.engine.memory.pinned import pinned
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
    from cllab.teaching import Case, Grade, Stage, configure_nbgrader, course_file, exercise, grade
    from cllab.tools.bench import Comparison, Timing

__version__ = "0.1.0"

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
    "Stage",
    "Stream",
    "Sweep",
    "Timing",
    "array",
    "bench",
    "compare",
    "compile",
    "configure_nbgrader",
    "copy",
    "course_file",
    "devices",
    "empty",
    "empty_like",
    "exercise",
    "full",
    "grade",
    "header",
    "image",
    "library",
    "load",
    "local",
    "out",
    "pinned",
    "profile",
    "queued",
    "record",
    "roofline",
    "sampler",
    "show",
    "tune",
    "use",
    "zeros",
    "zeros_like",
]

# Each name is imported when it is first used, so that a script pays only for what it needs.
_HOMES = {
    "api.choosing": ["use"],
    "api.comparing": ["compare"],
    "api.compiling": ["compile", "header", "library", "load"],
    "api.kernel": ["Kernel"],
    "api.launch": ["Launch"],
    "api.program": ["Program"],
    "api.recording": ["record"],
    "api.roofline": ["Roofline", "roofline"],
    "api.show": ["show"],
    "api.sweep": ["Sweep"],
    "api.timing": ["bench"],
    "api.tuning": ["tune"],
    "engine.binding.markers": ["local", "out"],
    "engine.copy": ["copy"],
    "engine.devices.device": ["Device"],
    "engine.devices.profile": ["Profile", "profile"],
    "engine.devices.queued": ["queued"],
    "engine.devices.selection": ["devices"],
    "engine.devices.stream": ["Stream"],
    "engine.devices.work": ["Run"],
    "engine.images.image": ["Image", "image"],
    "engine.images.sampler": ["sampler"],
    "engine.memory.array": ["Array", "array", "empty"],
    "engine.memory.filled_arrays": ["empty_like", "full", "zeros", "zeros_like"],
    "engine.memory.pinned": ["pinned"],
    "model.errors": [
        "ArgumentError",
        "BuildError",
        "DataLost",
        "DeviceError",
        "Error",
        "ExerciseFailed",
        "KernelFault",
        "KernelTimeout",
        "LaunchError",
        "Notice",
        "SpirvError",
    ],
    "model.signature": ["Param"],
    "model.span": ["Span"],
    "teaching": [
        "Case",
        "Grade",
        "Stage",
        "configure_nbgrader",
        "course_file",
        "exercise",
        "grade",
    ],
    "tools.bench": ["Comparison", "Timing"],
}

if "NBGRADER_EXECUTION" in _os.environ:
    _importlib.import_module("cllab.model.autograding").show_notices_on_stdout()


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


def __getattr__(name: str) -> _typing.Any:
    for home, names in _HOMES.items():
        if name in names:
            value = globals()[name] = getattr(_importlib.import_module(f"cllab.{home}"), name)
            return value
    if name in ("spirv", "widgets"):
        return _importlib.import_module(f"cllab.{name}")
    raise AttributeError(f"module 'cllab' has no attribute {name!r}")


def load_ipython_extension(shell: _typing.Any) -> None:
    from cllab.ipython.extension import register

    register(shell)


def unload_ipython_extension(shell: _typing.Any) -> None:
    from cllab.ipython.extension import unregister

    unregister(shell)
