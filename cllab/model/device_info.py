"""What a device is and what it can do."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from cllab.model.signature import Access

DeviceKind = Literal["gpu", "cpu", "accelerator", "simulator"]
ImageFormat = tuple[str, str]  # channel order and type without "CL_": ("RGBA", "UNORM_INT8")


@dataclass(frozen=True)
class ImageLimits:
    max_2d: tuple[int, int]
    max_3d: tuple[int, int, int]
    max_layers: int
    max_args: Mapping[Access, int]
    max_samplers: int
    # By OpenCL C type ("image2d_t"), then by access.
    formats: Mapping[str, Mapping[Access, tuple[ImageFormat, ...]]]


@dataclass(frozen=True)
class DeviceInfo:
    """Sizes are in bytes."""

    name: str
    platform: str
    kind: DeviceKind
    vendor: str
    version: str  # "OpenCL 3.0 CUDA"
    driver_version: str
    c_versions: tuple[str, ...]  # what -cl-std takes: ("CL1.2", "CL3.0")
    compute_units: int
    clock_mhz: int
    global_memory: int
    max_allocation: int
    local_memory: int
    constant_memory: int
    max_group_size: int
    max_group_shape: tuple[int, ...]
    address_bits: int
    base_alignment: int  # of a sub-buffer's start
    doubles: bool
    spirv_versions: tuple[str, ...]  # ("1.0", "1.2"); empty where the driver takes no SPIR-V
    extensions: tuple[str, ...] = field(repr=False)
    c_features: tuple[str, ...] = field(repr=False)  # "__opencl_c_fp64" and the like
    images: ImageLimits | None = field(repr=False, hash=False)
    uneven_groups: bool = field(default=False, repr=False)  # the last work-group may be smaller
    unified_memory: bool = field(default=False, repr=False)  # as an integrated GPU says it has
    exact_division: bool = field(default=False, repr=False)  # it can round / and sqrt rightly

    @property
    def uses_host_memory(self) -> bool:
        return self.unified_memory or self.kind in ("cpu", "simulator")
