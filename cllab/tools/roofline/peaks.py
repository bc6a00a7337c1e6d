"""Measuring a device's peak rates. Each is the best that any of several small kernels reaches."""

import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cllab.analysis.source.files import SourceFile
from cllab.engine.binding.ranges import RangeRequest
from cllab.engine.build.builds import KernelBuilds, ProgramBuilds
from cllab.engine.copy import Side, copy
from cllab.engine.devices.profile import profile
from cllab.engine.devices.selection import active_backend
from cllab.engine.launch.launcher import Launcher
from cllab.engine.memory.array import Array, empty
from cllab.engine.memory.pinned import pinned
from cllab.frontends.opencl_c import OpenCLFrontEnd
from cllab.frontends.registry import make_unit
from cllab.model.device_info import DeviceInfo
from cllab.model.errors import DeviceError
from cllab.model.rates import Peaks
from cllab.tools.bench.lock import DeviceLock

_CPU_BYTES, _GPU_BYTES = 128 << 20, 1 << 30  # of each array: far more than the caches hold
_TRANSFER_BYTES = 64 << 20
_GROUP = 256
_MEASURING_SECONDS = 1.5
_FEWEST_ROUNDS = 5
_LAUNCH_SECONDS = 0.004  # long beside a launch's overhead, short beside the scheduler's slice

_MEMORY = """
kernel void copy_T(global const T *from, global T *to) {
    size_t i = get_global_id(0);
    to[i] = from[i];
}
kernel void negate_T(global T *x) { x[get_global_id(0)] *= -1; }
"""
_MEMORY_TYPES = {"float4": 4, "float16": 16}

# Independent chains hide the latency of a multiply-add. Their values settle at 1.
_CHAINS, _UNROLLED = 8, 16
_ARITHMETIC = """
kernel void chains_T(global T *out, S a, S b, int steps) {
    T x0 = out[get_global_id(0)], x1 = x0 + 1, x2 = x0 + 2, x3 = x0 + 3,
      x4 = x0 + 4, x5 = x0 + 5, x6 = x0 + 6, x7 = x0 + 7;
    for (int step = 0; step < steps; step++) { BODY }
    out[get_global_id(0)] = x0 + x1 + x2 + x3 + x4 + x5 + x6 + x7;
}
"""
_BODY = "".join(f"x{chain} = x{chain} * a + b; " for chain in range(_CHAINS)) * _UNROLLED
# Some compilers fill the vector unit with work-items; others need vector types to do it.
_LANES = {"float": (1, 8, 16), "double": (1, 4, 8)}


class _Probe(NamedTuple):
    peak: str
    amount: int  # bytes or operations
    run: Callable[[], float]  # returns its seconds


def measure_peaks() -> Peaks:
    info = active_backend().info
    if info.kind == "simulator":
        raise DeviceError(
            "A simulator's speed means nothing. Choose a real device: cllab.use(...)."
        )
    scalars = ["float", "double"] if info.doubles else ["float"]
    unit = make_unit([SourceFile("", _source(scalars, info))], None, (), "", ())
    program = ProgramBuilds(OpenCLFrontEnd.prepare(unit), active_backend())
    with DeviceLock(info).timing():
        probes = [*_memory_probes(program, info), *_transfer_probes(info)]
        for scalar in scalars:
            probes += _arithmetic_probes(program, scalar, info)
        rates = _best_rates(probes)
        latency = _latency(KernelBuilds(program, "nothing"))
    return Peaks(
        info.name,
        rates["memory"],
        rates["float"],
        rates.get("double"),
        rates["upload"],
        rates["download"],
        latency,
    )


def _best_rates(probes: Sequence[_Probe]) -> dict[str, float]:
    """The probes take turns, so that no busy spell of the machine covers all tries of one."""
    rates: dict[str, float] = {}
    end, rounds = time.perf_counter() + _MEASURING_SECONDS, 0
    while rounds < _FEWEST_ROUNDS or time.perf_counter() < end:
        rounds += 1
        for peak, amount, run in probes:
            rates[peak] = max(rates.get(peak, 0), amount / run())
    return rates


def _lanes(scalar: str, info: DeviceInfo) -> tuple[int, ...]:
    return _LANES[scalar] if info.kind == "cpu" else (1, 4)


def _vector(scalar: str, lanes: int) -> str:
    return f"{scalar}{lanes if lanes > 1 else ''}"


def _source(scalars: list[str], info: DeviceInfo) -> str:
    parts = ["kernel void nothing(int unused) {}"]
    if info.doubles:
        parts.append("#pragma OPENCL EXTENSION cl_khr_fp64 : enable")
    parts += [_MEMORY.replace("T", name) for name in _MEMORY_TYPES]
    parts += [
        _ARITHMETIC.replace("T", _vector(scalar, lanes)).replace("S", scalar).replace("BODY", _BODY)
        for scalar in scalars
        for lanes in _lanes(scalar, info)
    ]
    return "\n".join(parts)


def _runner(
    kernel: KernelBuilds, count: int, info: DeviceInfo, *args: object
) -> Callable[[], float]:
    launch = Launcher(
        kernel, RangeRequest((count,), (_power_of_two(min(_GROUP, info.max_group_size)),))
    )
    return lambda: launch(*args).seconds


def _power_of_two(most: int) -> int:
    return 1 << most.bit_length() - 1


def _ones(shape: int | tuple[int, ...], dtype: str = "float32") -> Array:
    """Filled, since pages that were never written all read from the same page of zeros."""
    array = empty(shape, dtype)
    array[...] = 1
    return array


def _memory_probes(program: ProgramBuilds, info: DeviceInfo) -> Iterator[_Probe]:
    wanted = _CPU_BYTES if info.kind == "cpu" else _GPU_BYTES
    nbytes = _power_of_two(min(wanted, info.max_allocation // 2, info.global_memory // 8))
    both = _ones((2, nbytes // 4))
    for name, lanes in _MEMORY_TYPES.items():
        count = nbytes // 4 // lanes
        copying, negate = (
            KernelBuilds(program, f"copy_{name}"),
            KernelBuilds(program, f"negate_{name}"),
        )
        yield _Probe("memory", 2 * nbytes, _runner(copying, count, info, both[0], both[1]))
        # A processor reads a line before it overwrites it, which a copy's count leaves out.
        yield _Probe("memory", 4 * nbytes, _runner(negate, 2 * count, info, both.reshape(-1)))


def _arithmetic_probes(program: ProgramBuilds, scalar: str, info: DeviceInfo) -> Iterator[_Probe]:
    count = info.compute_units * _GROUP * (8 if info.kind == "cpu" else 64)
    for lanes in _lanes(scalar, info):
        kernel = KernelBuilds(program, f"chains_{_vector(scalar, lanes)}")
        out = _ones(count * lanes, "float32" if scalar == "float" else "float64")
        for steps in (1 << power for power in range(2, 24)):
            run = _runner(kernel, count, info, out, 0.5, 0.5, steps)
            if run() > _LAUNCH_SECONDS and run() > _LAUNCH_SECONDS:
                break
        yield _Probe(scalar, 2 * _CHAINS * _UNROLLED * steps * count * lanes, run)


def _transfer_probes(info: DeviceInfo) -> Iterator[_Probe]:
    nbytes = min(_TRANSFER_BYTES, info.max_allocation)
    host, device = pinned(nbytes, np.uint8), empty(nbytes, np.uint8)
    host[...] = 1

    def seconds(dst: Side, src: Side) -> float:
        with profile() as recorded:
            copy(dst, src)
        return sum(span.seconds for span in recorded.spans)

    yield _Probe("upload", nbytes, lambda: seconds(device, host))
    yield _Probe("download", nbytes, lambda: seconds(host, device))


def _latency(nothing: KernelBuilds) -> float:
    launch, times = Launcher(nothing, RangeRequest((1,))), []
    for _ in range(300):
        start = time.perf_counter()
        launch(0)
        times.append(time.perf_counter() - start)
    return statistics.median(times)
