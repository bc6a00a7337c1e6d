"""What particular drivers do differently, each with its reason.

A workaround that is harmless on every driver tests for none, and stays beside the code it guards.
"""

import os
from dataclasses import dataclass

import numpy as np

from cllab.model.device_info import DeviceInfo
from cllab.runtime.limits import usable_cores

# What NVIDIA says of a queue that has faulted. They look like refusals.
FATAL_CODES = ("INVALID_COMMAND_QUEUE", "error -9999")

LARGE_STACK_MIB = 256  # see needs_large_stacks

_POCL = "Portable Computing Language"
_INTEL_TARGET = "CL_CONFIG_CPU_TARGET_ARCH"
_THREAD_COUNTS = (  # each driver's, under all the names that it has had
    ("POCL_CPU_MAX_CU_COUNT", "POCL_MAX_PTHREAD_COUNT"),
    ("DPCPP_CPU_NUM_CUS", "SYCL_CPU_NUM_CUS"),
    ("LP_NUM_THREADS",),  # Mesa's llvmpipe
)
_LANES = {"nvidia": 128, "apple": 128, "intel": 8}


@dataclass(frozen=True)
class Quirks:
    """How one device's driver departs from the rest."""

    # PoCL gives a whole work-group one copy of a struct parameter, so a change to it is a race.
    shares_struct_parameters: bool
    # PoCL makes a CPU's machine code at the first launch, whose time belongs with the build's.
    compiles_at_first_launch: bool
    # After a barrier in a branch, PoCL may send a whole group one way at a later, unrelated one.
    # From version 4 these variables choose a method that does not, and that compiles sooner.
    exact_branches_environment: tuple[tuple[str, str], ...]
    merges_branches: bool  # before that, nothing helps
    # NVIDIA's compiler may take so many registers that a group of 1,024 cannot start.
    register_cap_flags: tuple[str, ...]
    # Intel's and NVIDIA's compilers are much quicker with no optimiser. PoCL breaks sub-groups.
    quick_build_flags: tuple[str, ...]
    # PoCL sends a whole group the first work-item's way at a branch that has a barrier in it.
    follows_first_item: bool
    # NVIDIA reports registers and spills only when asked,
    verbose_log_flags: tuple[str, ...]
    # and logs nothing for a cached build. These variables turn a worker's cache off.
    no_cache_environment: tuple[tuple[str, str], ...]
    # NVIDIA's linker crashes on units that call printf.
    linker_fails_on_printf: bool
    # NVIDIA's compiler takes inline PTX, and so has CUDA's warp functions.
    takes_ptx: bool
    # PoCL crashes on many barriers in loops, or gets them wrong, after an optimiser has moved them.
    many_barriers_flags: tuple[str, ...]
    # Roughly the host memory of a worker that has built a kernel. PoCL keeps its whole library.
    worker_bytes: int


def quirks_of(info: DeviceInfo) -> Quirks:
    pocl = info.platform == _POCL
    nvidia = "cl_nv_compiler_options" in info.extensions
    intel_cpu = info.platform.startswith("Intel") and info.kind == "cpu"
    pocl_cpu = pocl and info.kind == "cpu"
    has_cbs = pocl_cpu and not info.driver_version.startswith(("0.", "1.", "2.", "3."))
    return Quirks(
        shares_struct_parameters=pocl,
        compiles_at_first_launch=pocl_cpu,
        exact_branches_environment=(("POCL_WORK_GROUP_METHOD", "cbs"),) if has_cbs else (),
        merges_branches=pocl_cpu and not has_cbs,
        register_cap_flags=("-cl-nv-maxrregcount=64",) if nvidia else (),
        quick_build_flags=("-cl-opt-disable",) if intel_cpu or nvidia else (),
        follows_first_item=pocl and info.kind == "cpu",
        verbose_log_flags=("-cl-nv-verbose",) if nvidia else (),
        no_cache_environment=(("CUDA_CACHE_DISABLE", "1"),) if nvidia else (),
        linker_fails_on_printf=nvidia,
        takes_ptx=nvidia,
        many_barriers_flags=("-cl-opt-disable",) if pocl_cpu else (),
        worker_bytes=(360 if pocl else 160) << 20,
    )


def loading_environment() -> dict[str, str]:
    """Variables to set before a driver loads."""
    return target_environment() | _thread_environment()


def _thread_environment() -> dict[str, str]:
    """A CPU driver starts a thread for each of the machine's cores, whatever it may use of them."""
    if usable_cores() >= (os.cpu_count() or 1):
        return {}
    unset = (names for names in _THREAD_COUNTS if not any(map(os.environ.get, names)))
    return {name: str(usable_cores()) for names in unset for name in names}


def target_environment() -> dict[str, str]:
    """For AVX-512, Intel's compiler never finishes `pixels[i] += v` on uchar3."""
    simd = np.show_config(mode="dicts")["SIMD Extensions"]
    has_avx512 = {"AVX512F", "X86_V4"} & {*simd.get("baseline", ()), *simd.get("found", ())}
    return {_INTEL_TARGET: os.environ.get(_INTEL_TARGET) or "core-avx2"} if has_avx512 else {}


def lanes_per_unit(info: DeviceInfo) -> int:
    """Roughly, of a GPU. Each maker means something else by a compute unit; AMD's has 64."""
    return next((lanes for maker, lanes in _LANES.items() if maker in info.vendor.lower()), 64)


def counts_nanoseconds(platform: str) -> bool:
    """Whether its event times are known to be right. Any other driver's clock is measured."""
    return platform in (_POCL, "Intel(R) OpenCL", "NVIDIA CUDA", "Oclgrind")


def misplaces_image_copies(platform: str) -> bool:
    """Mesa multiplies the offset of a copy from an image to a buffer by the size of a pixel."""
    return platform == "rusticl"


def needs_large_stacks(platform: str) -> bool:
    """PoCL keeps a whole work-group's private arrays on the stack of one ordinary thread."""
    return platform == _POCL


def may_fail_on_argument_info(log: str) -> bool:
    """NVIDIA cannot give argument info where a kernel has no parameters: ptxas fails on it."""
    return "ptxas" in log
