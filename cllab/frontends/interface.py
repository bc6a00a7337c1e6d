"""What every language gives the rest of cllab, and what it needs of a device."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, Self

import numpy as np

from cllab.model.device_info import DeviceInfo
from cllab.model.diagnostic import Diagnostic
from cllab.model.finding import Place
from cllab.model.signature import Signature
from cllab.runtime.protocol import BuildRequest, BuildResult, Unit
from cllab.spirv import Module


@dataclass
class Compiled:
    """A driver's program. `program` means something only to the compiler that made it."""

    program: Any
    result: BuildResult
    request: BuildRequest  # exactly what the driver was given
    added_flags: tuple[str, ...] = ()  # beyond those asked for
    notices: tuple[str, ...] = ()


class Compiler(Protocol):
    """One device's compiler. Its methods raise KernelFault if it crashes."""

    info: DeviceInfo

    def macros(self, standard: str | None) -> dict[str, str]:
        """The language's own macros under this -cl-std."""

    def compile(self, request: BuildRequest, name: str, *, retry: bool = True) -> Compiled:
        """With `retry`, what crashes the optimiser is built again without it."""

    def kernel_names(self, request: BuildRequest) -> list[str]:
        """Of a small program that is built only to be asked this."""

    def foresee(self, preview: "Preview") -> None:
        """A front end may call it before a long build, so that a tool can start on the code."""


@dataclass
class Build:
    """A program as built on one device."""

    compiled: Compiled
    signatures: Mapping[str, Signature]  # by the driver's name for the kernel
    diagnostics: tuple[Diagnostic, ...] = ()
    notices: tuple[str, ...] = ()
    dtypes: Mapping[str, np.dtype[Any]] = field(default_factory=dict)
    route: str = "source"
    units: tuple[Unit, ...] = ()  # the user's OpenCL C, in a form that any compiler reads alike


@dataclass(frozen=True)
class Lowering:
    """A program as the OpenCL C that tools work on, and the way back to the user's lines."""

    kernel: str  # as the text calls it
    texts: tuple[str, ...]  # of each unit
    flags: tuple[tuple[str, ...], ...]
    locate: Callable[[tuple[int, int]], Place]  # from a unit's number and a line of its text
    own_lines: frozenset[tuple[int, int]] = frozenset()  # those that come from cllab.h
    is_translation: bool = False
    listing: Callable[[], Sequence[Place]] = tuple  # the user's lines, if some lead to no text


# Gives each kernel as it will be once it is built. It may wait, and is called on another thread.
Preview = Callable[[], list[tuple[Signature, Lowering]]]


class FrontEnd(Protocol):
    """A program in some language: all that is needed to build it anywhere. It can be pickled."""

    @property
    def can_go_stale(self) -> bool:
        """Whether it depends on files or cells that may be edited."""

    @property
    def text(self) -> str:
        """Its source, with comments; empty if it has none."""

    def refreshed(self) -> Self:
        """Itself, unless something that it depends on was edited."""

    def build(self, compiler: Compiler) -> Build: ...

    def fingerprint(self) -> object:
        """Plain data that is equal only for equal code. Sweep files hold its digest."""

    def with_defines(self, defines: Mapping[str, object]) -> Self: ...

    def with_flags(self, flags: Sequence[str]) -> Self:
        """With these compiler options added."""

    def define_problem(self, name: str, *, used_elsewhere: bool, varies: bool) -> str:
        """Why every value of this define would give the same code; empty if it would not."""

    def lowered(self, kernel: str, build: Build) -> Lowering: ...

    def opencl_text(self) -> str:
        """The program as OpenCL C, for a person to read."""

    def to_spirv(self) -> Module: ...
