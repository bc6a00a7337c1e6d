import random

import numpy as np

import cllab
from cllab.runtime.opencl.sub_buffers import SubBuffers


class Whole:
    """A stand-in for a buffer, which lists the sizes of its sub-buffers as they are released."""

    def __init__(self):
        self.released = []

    def get_sub_region(self, offset, size):
        ends = {"__del__": lambda _: self.released.append(size), "reference_count": 1}
        return type("Part", (), ends)()


def test_they_are_released_newest_first_and_only_when_idle():
    whole, idle, live = Whole(), [True], {8, 9}
    parts = SubBuffers(lambda: idle[0], live)
    for handle, (offset, size) in enumerate([(0, 64), (0, 8), (32, 16), (0, 8)], 1):
        parts.take(handle, 9, whole, offset, size)
    parts.take(5, 8, whole, 0, 4)
    for handle in (1, 2, 3):
        parts.release(handle)
    assert whole.released == [16]
    idle[0] = False
    parts.release(4)
    parts.release(5)
    assert whole.released == [16]
    live.remove(8)
    parts.release(8)
    assert whole.released == [16, 4]
    idle[0] = True
    parts.tidy()
    assert whole.released == [16, 4, 8, 64]


def test_overlapping_views_may_end_in_any_order(device):
    source = "kernel void bump(global int *x) { x[get_global_id(0)] += 1; }"
    bump, rng, stream = cllab.compile(source).bump, random.Random(0), cllab.Stream()
    for _ in range(80):
        x, expected, views = cllab.zeros(4096, np.int32), np.zeros(4096, np.int32), []
        for _ in range(8):
            part = slice(
                start := rng.choice([0, 512, 1024]), start + rng.choice([8, 64, 3072, 4096])
            )
            views.append(x[part])
            bump.over(views[-1].size, stream=rng.choice([None, stream]))(views[-1])
            expected[part] += 1
            if rng.random() < 0.5:
                del views[rng.randrange(len(views))]
        np.testing.assert_array_equal(x.numpy(), expected)
        if rng.random() < 0.5:
            x.free()
