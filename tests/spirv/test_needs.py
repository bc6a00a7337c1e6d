from dataclasses import replace

import pytest

from cllab.model.device import DeviceInfo
from cllab.spirv.needs import check_device, why_not_loadable
from tests.spirv.modules import with_params
from tests.spirv.refusals import refusal

BLANK = DeviceInfo(**dict.fromkeys(DeviceInfo.__dataclass_fields__, ()))
PLAIN = replace(BLANK, name="Plain", address_bits=64, spirv_versions=("1.0", "1.1"))
ATOMIC_ADD = 'OpCapability AtomicFloat32AddEXT\nOpExtension "SPV_EXT_shader_atomic_float_add"'


@pytest.mark.parametrize(
    ("parts", "missing", "cure"),
    [
        ({"addressing": "Physical32"}, "Physical32 addressing", {"address_bits": 32}),
        (
            {"head": "OpCapability Float64"},
            "the capability Float64 (cl_khr_fp64)",
            {"doubles": True},
        ),
        (
            {"head": "OpCapability ImageBasic"},
            "the capability ImageBasic (images)",
            {"images": True},
        ),
        (
            {"head": "OpCapability Float16"},
            "the capability Float16 (cl_khr_fp16)",
            {"extensions": ("cl_khr_fp16",)},
        ),
        (
            {"head": ATOMIC_ADD},
            "the capability AtomicFloat32AddEXT (cl_ext_float_atomics) and the extension "
            "SPV_EXT_shader_atomic_float_add (cl_ext_float_atomics)",
            {"extensions": ("cl_ext_float_atomics",)},
        ),
    ],
)
def test_what_the_device_lacks_is_named(parts, missing, cure):
    index = with_params(**parts)._index
    assert refusal(check_device, index, PLAIN) == (
        f"The module needs {missing}, which Plain lacks. Choose another device with cllab.use."
    )
    check_device(index, replace(PLAIN, **cure))


def test_versions():
    newer = with_params(head="; Version: 1.3")._index
    assert why_not_loadable(with_params()._index, PLAIN) == ""
    assert why_not_loadable(newer, PLAIN) == "Plain takes SPIR-V 1.0, 1.1, and the module is 1.3"
    assert why_not_loadable(newer, replace(PLAIN, spirv_versions=())) == "Plain takes no SPIR-V"
