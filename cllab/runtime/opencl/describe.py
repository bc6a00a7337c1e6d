"""What pyopencl's devices and kernels say of themselves, as records."""

import re
from collections.abc import Callable
from typing import Any

import pyopencl as cl

from cllab.model.device_info import DeviceInfo, DeviceKind, ImageFormat, ImageLimits
from cllab.model.signature import Access, DriverArg, DriverKernel, Space
from cllab.runtime.opencl.image_objects import IMAGE_TYPES, format_names
from cllab.runtime.opencl.platforms import platforms

_SPACES: dict[int, Space] = {
    cl.kernel_arg_address_qualifier.GLOBAL: "global",
    cl.kernel_arg_address_qualifier.CONSTANT: "constant",
    cl.kernel_arg_address_qualifier.LOCAL: "local",
    cl.kernel_arg_address_qualifier.PRIVATE: "private",
}
_ACCESSES: dict[int, Access] = {
    cl.kernel_arg_access_qualifier.READ_ONLY: "read_only",
    cl.kernel_arg_access_qualifier.WRITE_ONLY: "write_only",
    cl.kernel_arg_access_qualifier.READ_WRITE: "read_write",
}
_FORMAT_FLAGS: dict[Access, int] = {
    "read_only": cl.mem_flags.READ_ONLY,
    "write_only": cl.mem_flags.WRITE_ONLY,
    "read_write": 1 << 12,  # CL_MEM_KERNEL_READ_AND_WRITE
}

_CORRECTLY_ROUNDED_DIVIDE_SQRT = 1 << 7


def all_devices() -> list[cl.Device]:
    return [device for each in platforms() for device in _optional(each.get_devices, [])]


def device_names(device: cl.Device) -> tuple[str, str]:
    return device.platform.name.strip(), device.name.strip()


def describe_device(device: cl.Device, context: cl.Context | None = None) -> DeviceInfo:
    platform, name = device_names(device)
    return DeviceInfo(
        name=name,
        platform=platform,
        kind=_kind(device),
        vendor=device.vendor.strip(),
        version=device.version.strip(),
        driver_version=device.driver_version.strip(),
        c_versions=_c_versions(device),
        compute_units=device.max_compute_units,
        clock_mhz=device.max_clock_frequency,
        global_memory=device.global_mem_size,
        max_allocation=device.max_mem_alloc_size,
        local_memory=device.local_mem_size,
        constant_memory=device.max_constant_buffer_size,
        max_group_size=device.max_work_group_size,
        max_group_shape=tuple(device.max_work_item_sizes),
        address_bits=device.address_bits,
        base_alignment=device.mem_base_addr_align // 8,
        exact_division=bool(device.single_fp_config & _CORRECTLY_ROUNDED_DIVIDE_SQRT),
        doubles="cl_khr_fp64" in device.extensions,
        spirv_versions=tuple(re.findall(r"SPIR-V_(\d+\.\d+)", _info(device, "IL_VERSION", ""))),
        extensions=tuple(device.extensions.split()),
        c_features=tuple(feature.name for feature in _info(device, "OPENCL_C_FEATURES", [])),
        images=_image_limits(device, context) if device.image_support else None,
        # Every OpenCL 2 device has them, and cannot be asked.
        uneven_groups=device.version.startswith("OpenCL 2.")
        or bool(_info(device, "NON_UNIFORM_WORK_GROUP_SUPPORT", False)),
        # OpenCL 2.0 deprecates the question, and has no other that tells an integrated GPU.
        unified_memory=bool(_info(device, "HOST_UNIFIED_MEMORY", False)),
    )


def describe_kernel(kernel: cl.Kernel, device: cl.Device) -> DriverKernel:
    def group_info(name: str) -> Any:
        return kernel.get_work_group_info(getattr(cl.kernel_work_group_info, name), device)

    x, y, z = group_info("COMPILE_WORK_GROUP_SIZE")
    count = kernel.num_args
    return DriverKernel(
        name=kernel.function_name,
        arg_count=count,
        args=_optional(lambda: tuple(_describe_arg(kernel, i) for i in range(count)), None),
        required_local=(x, y, z) if x else None,
        max_group_size=group_info("WORK_GROUP_SIZE"),
        preferred_multiple=group_info("PREFERRED_WORK_GROUP_SIZE_MULTIPLE"),
        local_bytes=group_info("LOCAL_MEM_SIZE"),
        private_bytes=group_info("PRIVATE_MEM_SIZE"),
    )


def _describe_arg(kernel: cl.Kernel, index: int) -> DriverArg:
    def info(name: str) -> Any:
        return kernel.get_arg_info(index, getattr(cl.kernel_arg_info, name))

    return DriverArg(
        name=info("NAME"),
        type_name=info("TYPE_NAME"),
        space=_SPACES.get(info("ADDRESS_QUALIFIER"), "private"),
        const=bool(info("TYPE_QUALIFIER") & cl.kernel_arg_type_qualifier.CONST),
        access=_ACCESSES.get(info("ACCESS_QUALIFIER")),
    )


def _kind(device: cl.Device) -> DeviceKind:
    if re.search("oclgrind|simulat|emulat", " ".join(device_names(device)), re.IGNORECASE):
        return "simulator"
    if device.type & cl.device_type.GPU:
        return "gpu"
    return "cpu" if device.type & cl.device_type.CPU else "accelerator"


def _c_versions(device: cl.Device) -> tuple[str, ...]:
    listed = _info(device, "OPENCL_C_ALL_VERSIONS", [])
    versions = {f"{entry.version >> 22}.{entry.version >> 12 & 0x3FF}" for entry in listed}
    if not versions:
        newest = re.findall(r"\d\.\d", device.opencl_c_version)[0]
        versions = {version for version in ("1.1", "1.2", "2.0") if version <= newest}
    return tuple(f"CL{version}" for version in sorted(versions) if version != "1.0")


def _image_limits(device: cl.Device, context: cl.Context | None) -> ImageLimits:
    max_args: dict[Access, int] = {
        "read_only": device.max_read_image_args,
        "write_only": device.max_write_image_args,
        "read_write": _info(device, "MAX_READ_WRITE_IMAGE_ARGS", 0),
    }
    context = context or _optional(lambda: cl.Context([device]), None)
    return ImageLimits(
        max_2d=(device.image2d_max_width, device.image2d_max_height),
        max_3d=(device.image3d_max_width, device.image3d_max_height, device.image3d_max_depth),
        max_layers=device.image_max_array_size,
        max_args=max_args,
        max_samplers=device.max_samplers,
        formats={
            name: {
                access: _formats(context, flags, image_type) if context and max_args[access] else ()
                for access, flags in _FORMAT_FLAGS.items()
            }
            for name, image_type in IMAGE_TYPES.items()
        },
    )


def _formats(context: cl.Context, flags: Any, image_type: Any) -> tuple[ImageFormat, ...]:
    listed = _optional(lambda: cl.get_supported_image_formats(context, flags, image_type), [])
    return tuple(dict.fromkeys(map(format_names, listed)))


def _info(device: cl.Device, name: str, default: Any) -> Any:
    """A property that older drivers and loaders lack."""
    key = getattr(cl.device_info, name, None)
    return default if key is None else _optional(lambda: device.get_info(key), default)


def _optional(query: Callable[[], Any], default: Any) -> Any:
    try:
        return query()
    except cl.Error:
        return default
