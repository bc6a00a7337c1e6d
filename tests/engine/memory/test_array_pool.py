import gc

import numpy as np

import cllab
from cllab.engine.memory.array_pool import ArrayPool
from tests.kernels import floats


def test_memory_is_used_again_only_once_every_view_is_gone(device):
    view = cllab.array(floats(77))[5:]
    handle = view.memory.handle
    other = cllab.zeros(77)
    assert other.memory.handle != handle and np.array_equal(view, floats(77)[5:])
    del view
    again = cllab.zeros(77)
    assert again.memory.handle == handle and not again.numpy().any()
    again.free()
    del again
    assert cllab.zeros(77).memory.handle not in (0, handle)


def test_memory_that_a_stream_may_be_using_is_left_alone(kernels):
    with cllab.Stream() as stream:
        x = cllab.zeros(78)
        handle = x.memory.handle
        kernels.twice.over(78, stream=stream)(x)
        del x
        assert cllab.empty(78).memory.handle != handle


def test_an_empty_array_is_unset_though_its_memory_was_used_before(kernels):
    kernels.twice(cllab.zeros(79))
    assert [each.kind for each in kernels.twice.check(cllab.empty(79)).findings] == [
        "uninitialised"
    ]


def test_the_pool_keeps_to_its_size_and_counts_as_no_array(device, monkeypatch):
    session = cllab.zeros(1).region.session
    pool = session.owned(ArrayPool)
    gc.collect()
    pool.give_back()
    monkeypatch.setattr(pool, "_max_bytes", 1 << 20)
    before, held = device.memory_in_use, sum(session.user_memory.values())
    arrays = [cllab.zeros(10_000 + at % 7) for at in range(100)]
    del arrays
    assert device.memory_in_use == before
    assert 0 < sum(session.user_memory.values()) - held <= 1 << 20
