"""A check of 4,096 work-items, against a bare Oclgrind process on the same launch."""

import os
import subprocess
import sys
from functools import partial

import numpy as np
from harness import heading, medians, options, row

import cllab
from cllab.runtime.drivers import find_simulator
from cllab.tools.check.simulator import simulator

ITEMS, GROUP = 4096, 64

REDUCE = """
kernel void k(global const float *x, global float *y) {
    local float sums[64];
    int l = get_local_id(0);
    sums[l] = x[get_global_id(0)];
    for (int step = 32; step; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (l < step) sums[l] += sums[l + step];
    }
    if (!l) y[get_group_id(0)] = sums[0];
}
"""
KERNELS = {
    "a copy": "kernel void k(global const float *x, global float *y) {"
    " y[get_global_id(0)] = x[get_global_id(0)]; }",
    "a reduction": REDUCE,
    "a reduction with no barrier": REDUCE.replace("barrier(CLK_LOCAL_MEM_FENCE);", ""),
}

BARE = f"""
import sys, numpy as np, pyopencl as cl
context = cl.Context(cl.get_platforms()[0].get_devices())
queue = cl.CommandQueue(context)
kernel = cl.Program(context, sys.argv[1]).build("-cl-opt-disable", cache_dir=False).k
data = np.ones({ITEMS}, np.float32)
x, y = (cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=data) for _ in "xy")
kernel(queue, ({ITEMS},), ({GROUP},), x, y).wait()
"""


def bare(source: str) -> None:
    detectors = {"OCLGRIND_DATA_RACES": "1", "OCLGRIND_UNINITIALIZED": "1"}
    environment = {**os.environ, **find_simulator().environment(), **detectors}
    command = [sys.executable, "-c", BARE, source]
    subprocess.run(command, env=environment, capture_output=True, check=True)


def check(launch: cllab.Launch, *, cold: bool) -> None:
    if cold and simulator._runtime:
        simulator._runtime.worker.close()
    report = launch.check(np.ones(ITEMS, np.float32), np.ones(ITEMS, np.float32))
    assert not report.unchecked, report


def main() -> None:
    heading(cllab.use(options(__doc__).parse_args().device))
    for name, source in KERNELS.items():
        launch = cllab.compile(source).k.over(ITEMS, local=GROUP)
        first, later, peer = medians(
            partial(check, launch, cold=True),
            partial(check, launch, cold=False),
            partial(bare, source),
            rounds=5,
        )
        row(f"Check {name}, with a new worker", first, "a bare Oclgrind process", peer, 1.5)
        row(f"Check {name} again", later, "a bare Oclgrind process", peer, 1.5)


if __name__ == "__main__":
    main()
