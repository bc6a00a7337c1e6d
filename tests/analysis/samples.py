"""Inputs shared by the tests of cllab.analysis."""

from cllab.analysis.source.files import SourceFile
from cllab.analysis.source.flattening import flatten
from cllab.model.device_info import DeviceInfo

INFO = DeviceInfo(
    name="Toy",
    platform="Toys",
    kind="gpu",
    vendor="Nobody",
    version="OpenCL 3.0",
    driver_version="1",
    c_versions=("CL1.2", "CL3.0"),
    compute_units=1,
    clock_mhz=1,
    global_memory=1 << 30,
    max_allocation=1 << 28,
    local_memory=1 << 15,
    constant_memory=1 << 16,
    max_group_size=256,
    max_group_shape=(256, 256, 256),
    address_bits=64,
    base_alignment=128,
    doubles=False,
    spirv_versions=(),
    extensions=("cl_toy_blocks", "not-a-name"),
    c_features=(),
    images=None,
)


def cell(text, headers=None, defines=None, include=()):
    cells = {name: SourceFile("", body, 2) for name, body in (headers or {}).items()}
    return flatten([SourceFile("", text, 2)], include, cells, defines or {})
