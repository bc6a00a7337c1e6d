"""Tiny kernels on the calling thread, where a CPU driver offers that.

Handing one to the driver's threads costs several times what the kernel does, and leaves them
spinning on the cores that the notebook needs.
"""

import math
from typing import Any

import pyopencl as cl

from cllab.model.ndrange import Sizes

_EXTENSION = "cl_intel_exec_by_local_thread"
_THREAD_LOCAL_EXECUTION = 1 << 31

MAX_WORK_ITEMS = 1024
BRIEF_NANOSECONDS = 10_000  # on the driver's threads, even an empty kernel takes half of this
PROBATION = 16  # brief launches


def inline_queue(context: cl.Context, device: cl.Device) -> cl.CommandQueue | None:
    if _EXTENSION not in device.extensions.split():
        return None
    properties: Any = cl.command_queue_properties.PROFILING_ENABLE | _THREAD_LOCAL_EXECUTION
    try:
        return cl.CommandQueue(context, device, properties)
    except cl.Error:
        return None


class BriefRange:
    """`sizes` is the range, if any, over which one kernel has lately been too brief to share out.

    A brief launch earns a credit and a longer one pays for its time, so wrong guesses cannot add
    up, and one interruption by the system changes nothing.
    """

    def __init__(self) -> None:
        self.sizes: Sizes | None = None
        self._candidate: Sizes | None = None
        self._credit = -PROBATION

    def note(self, sizes: Sizes, nanoseconds: int) -> None:
        credit = self._credit
        if sizes != self._candidate:
            self._candidate, credit = sizes, min(credit, -PROBATION)
        if nanoseconds > BRIEF_NANOSECONDS:
            cost = 2 * nanoseconds // BRIEF_NANOSECONDS
            credit = min(credit, max(credit, -PROBATION) - cost)  # only the largest debt counts
        elif credit == PROBATION:
            return
        else:
            credit += 1
        self._credit = credit
        self.sizes = sizes if credit > 0 and math.prod(sizes) <= MAX_WORK_ITEMS else None
