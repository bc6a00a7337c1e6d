"""One contract for the runtime: in a worker, in process, and on the simulator."""

import time

import numpy as np
import pytest

from cllab.runtime.protocol import BuildRequest, DriverRefusal, Ends, LocalBytes, Unit
from cllab.runtime.segment import Segment
from tests.shells import run_script

SOURCE = """
int bias(void);
kernel void shift(global int *x, int by, local int *scratch) {
    scratch[get_local_id(0)] = by + bias();
    x[get_global_id(0)] += scratch[get_local_id(0)];
}
"""
SPEAKER = 'kernel void speak(int n) { printf("%d\\n", n); }'  # NVIDIA cannot link printf
LIBRARY = "int bias(void) { return 100; }"
PROGRAM, SHIFT, SPEAK, FIRST, SECOND, HOST, BUFFER, VIEW, GUARDED = range(1, 10)


def keeps_the_contract(runtime):
    failed = runtime.build(99, BuildRequest((Unit("kernel void k() { nonsense; }"),)))
    assert failed.failure and "nonsense" in failed.logs[0]
    built = runtime.build(PROGRAM, BuildRequest((Unit(SOURCE), Unit(LIBRARY))))
    assert {kernel.name: kernel.arg_count for kernel in built.kernels} == {"shift": 3}
    assert runtime.binary(PROGRAM)
    runtime.kernel(SHIFT, PROGRAM, "shift")
    runtime.build(98, BuildRequest((Unit(SPEAKER),)))
    runtime.kernel(SPEAK, 98, "speak")
    runtime.queue(FIRST)
    runtime.queue(SECOND)

    segment = Segment(8192)
    host = np.asarray(segment).view(np.int32)
    runtime.attach(HOST, segment)
    host[:4] = range(4)
    runtime.allocate(BUFFER, 8192)
    runtime.view(VIEW, BUFFER, 4096, 64)
    offset, began = runtime.clock_offset(), time.perf_counter_ns()
    runtime.fill(FIRST, 10, BUFFER, 0, 8192, np.int32(7).tobytes())
    runtime.copy(FIRST, 11, BUFFER, 4096, HOST, 0, 16)
    args = [VIEW, np.int32(1000).tobytes(), LocalBytes(8)]
    runtime.launch(FIRST, 12, SHIFT, args, (4,), (2,), (2,))
    runtime.barrier(SECOND, 13, [(FIRST, 12)])
    runtime.copy(SECOND, 14, HOST, 64, BUFFER, 4096, 32)
    runtime.wait(SECOND, 14)
    assert host[16:24].tolist() == [0, 1, 1102, 1103, 1107, 1107, 7, 7]

    durations, stamps = runtime.wait(FIRST, 12, [12], [12])
    _, _, start, end = stamps[12]
    assert durations == {12: end - start}
    assert began - 1e6 < start + offset <= end + offset < time.perf_counter_ns() + 1e6
    assert runtime.wait(FIRST, 12, [12], [12]) == ({}, {})

    step = (SHIFT, tuple(args), (4,), (2,), None)
    series = [("fill", BUFFER, 4096, 16, bytes(4)), step, ("copy", HOST, 128, BUFFER, 4096, 8)]
    assert runtime.run_all(FIRST, series, 1, None) > 0 and host[32:34].tolist() == [1100, 1100]
    runtime.post(FIRST, 20, step, lambda: None)
    assert runtime.read(FIRST, BUFFER, 4096, 4, (), None) == np.int32(2200).tobytes()
    assert runtime.replay_until(FIRST, 21, [step], 9, (BUFFER, 4100, "i4"), None) == 1
    runtime.allocate(GUARDED, 64, None, Ends(b"abcd", 8))
    assert runtime.read(FIRST, GUARDED, 0, 4, [GUARDED], None) == b"abcd"
    runtime.fill(FIRST, 22, GUARDED, 63, 1, b"x")
    assert runtime.read(FIRST, GUARDED, 0, 4, [GUARDED], None) is None
    with pytest.raises(DriverRefusal, match="INVALID_VALUE"):
        runtime.run_all(FIRST, [("copy", HOST, 8190, BUFFER, 0, 16)], None, None)

    # What follows a refused command is skipped, and the runtime goes on afterwards.
    runtime.copy(FIRST, 25, BUFFER, 8190, HOST, 0, 16)
    runtime.copy(FIRST, 26, HOST, 0, BUFFER, 0, 16)
    with pytest.raises(DriverRefusal, match="INVALID_VALUE"):
        runtime.wait(FIRST, 26)
    assert host[:4].tolist() == [0, 1, 2, 3]
    with runtime.capture() as printed:
        runtime.launch(FIRST, 27, SPEAK, [np.int32(42).tobytes()], (1,), None, None)
        runtime.wait(FIRST, 27)
    assert printed == b"42\n"
    runtime.close()


def test_in_a_worker(device, caplog):
    runtime = device._connect({})
    with caplog.at_level("DEBUG", "cllab"):
        keeps_the_contract(runtime)
    assert {"program 99: BUILD_PROGRAM_FAILURE", "program 1: built"} <= set(caplog.messages)
    assert not runtime.alive()


def test_on_the_simulator(simulator):
    keeps_the_contract(simulator._connect({}))


def test_in_process(device):
    printed = run_script(
        """
        from tests.runtime.test_contract import keeps_the_contract
        keeps_the_contract(cllab.use()._connect_in_process())
        print("kept")
        """,
        device,
    )
    assert printed == "kept\n"
