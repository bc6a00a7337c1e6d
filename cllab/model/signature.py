"""What a kernel takes, whichever language it was written in."""

import keyword
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from cllab.model.dialect import Language
from cllab.model.safety import Formula, Safety
from cllab.model.slips import Slips

ParamKind = Literal["pointer", "value", "image", "sampler"]
Space = Literal["global", "constant", "local", "private"]
Access = Literal["read_only", "write_only", "read_write"]
PixelKind = Literal["f", "i", "ui", "h"]


@dataclass(frozen=True)
class Param:
    """One of `kernel.params`.

        particles = np.zeros(100, push.params[0].dtype)

    `dtype` is that of one element, with the device's `sizeof` as its itemsize. It is None for
    `void *`, images, samplers, and types that no compiler could resolve. A vector is a subarray
    dtype, and a three-lane one has four lanes. A three-lane struct field has shape (3,), followed
    by padding; an array of them has shape (n, 4). A union is a struct whose fields overlap.
    """

    name: str  # empty where a SPIR-V module gives none
    kind: ParamKind
    space: Space  # "global" for an image, "private" for a value or sampler
    const: bool  # of what is pointed to; true for all of the constant space
    dtype: np.dtype[Any] | None
    type_name: str  # of one element, as written: "float4", "Particle", "image2d_t"
    lanes: int = 1
    written: bool = True  # false only where the kernel is known not to write through it
    signless: bool = False  # SPIR-V's integers: both signs bind
    access: Access | None = None  # of an image
    pixel_kinds: frozenset[PixelKind] = frozenset()  # suffixes of the read_image* and write_image*
    read: bool = True  # false only where the kernel is known not to read through it
    capacity: int = 0  # the most elements that it takes, if the source gives a number
    declared: str = ""  # its type as CUDA C spells it, in a kernel of that language

    @property
    def keyword(self) -> str:
        """The name as a Python keyword argument."""
        return f"{self.name}_" if keyword.iskeyword(self.name) else self.name

    @property
    def itemsize(self) -> int:
        """The bytes that one element takes on the device."""
        return 1 if self.dtype is None else self.dtype.itemsize

    @property
    def c_type(self) -> str:
        """Its type as C spells it, such as "global const float *"."""
        if self.declared:
            return self.declared
        if self.kind == "pointer":
            const = "const " if self.const and self.space != "constant" else ""
            return f"{self.space} {const}{self.type_name} *"
        return f"{self.access} {self.type_name}" if self.access else self.type_name

    def __str__(self) -> str:
        start, bracket, end = self.c_type.partition(")" if "(*" in self.c_type else "[")
        return f"{start}{'' if start.endswith('*') else ' '}{self.name}{bracket}{end}".rstrip()


@dataclass(frozen=True)
class Indexing:
    """An array or image that is only ever indexed by the work-item's own global id.

    `pitches` has one entry for each dimension after the first: the scalar parameter that stands
    for the width (then the height) in `y * width + x`, or None for `get_global_size` and images.
    """

    pitches: tuple[str | None, ...] = ()

    @property
    def dimensions(self) -> int:
        return len(self.pitches) + 1


@dataclass(frozen=True)
class Signature:
    """A kernel's name and parameters, and what its body says about how to launch it."""

    name: str
    params: tuple[Param, ...]
    required_local: tuple[int, int, int] | None = None
    # By name, each global array and image that the body uses; None unless all are certain.
    indexing: Mapping[str, Indexing] | None = None
    prints: bool = False  # may call printf
    dimensions: int | None = None  # how many the work-item functions ask about, where known
    branchless: bool = False  # every work-item makes every access in `indexing`
    stateful: bool = False  # it uses a program-scope variable, which earlier launches may have set
    safety: Safety | None = field(
        default=None, repr=False, compare=False
    )  # None if it needs checks
    # By name, every index of each written array whose indices all only add and multiply.
    indices: Mapping[str, frozenset[Formula]] = field(
        default_factory=dict, repr=False, compare=False
    )
    slips: Slips = field(default=Slips(), repr=False, compare=False)
    private_bytes: int = field(default=0, repr=False, compare=False)  # of its private arrays
    language: Language = "opencl"
    needs_block: bool = False  # CUDA C that asks about its block, which no driver may then choose
    uses_warps: bool = False  # what it computes depends on which threads make up each warp

    def __str__(self) -> str:
        keyword = "__global__" if self.language == "cuda" else "kernel"
        return f"{keyword} void {self.name}({', '.join(map(str, self.params))})"


@dataclass(frozen=True)
class DriverArg:
    """A parameter as clGetKernelArgInfo gives it: macros are resolved, typedefs are not."""

    name: str
    type_name: str  # "float*", "Particle", "image2d_t"
    space: Space
    const: bool
    access: Access | None


@dataclass(frozen=True)
class DriverKernel:
    """What the driver says of one built kernel."""

    name: str
    arg_count: int
    args: tuple[DriverArg, ...] | None  # None where the driver has no argument info
    required_local: tuple[int, int, int] | None
    max_group_size: int
    preferred_multiple: int
    local_bytes: int
    private_bytes: int
