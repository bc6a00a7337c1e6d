import gc

import numpy as np
import pytest

import cllab
from tests.kernels import FAR, floats

pytestmark = pytest.mark.usefixtures("device")


@pytest.mark.parametrize("seed", range(4))
def test_random_copies_and_dependencies_match_a_numpy_model(kernels, seed):
    """Each step waits for the last step on each array that it touches, and for nothing else."""
    rng = np.random.default_rng(seed)
    size = 3000
    models = [rng.random(size, np.float32) for _ in range(7)]
    arrays = [
        *map(cllab.array, models[:4]),
        models[4].copy(),
        cllab.pinned(size),
        cllab.pinned(size),
    ]
    arrays[5][:], arrays[6][:] = models[5:]
    streams = [cllab.Stream(), cllab.Stream(), cllab.Stream()]
    last = {}

    def window(count):
        step = int(rng.choice([1, 1, 1, 2]))
        start = int(rng.choice([0, 128, rng.integers(size - 2 * count)]))
        return slice(start, start + count * step, step)

    for _ in range(150):
        dst, src = rng.permutation([rng.integers(4), rng.integers(7)]).tolist()
        count = int(rng.integers(0, 1000))
        to, source = window(count), window(count)
        stream = streams[rng.integers(3)] if rng.random() < 0.95 else None
        after = [last[each] for each in (dst, src) if each in last]
        if count and rng.random() < 0.3:
            last[dst] = kernels.twice.over(count, stream=stream, after=after)(arrays[dst][to])
            models[dst][to] *= 2
        else:
            work = cllab.copy(arrays[dst][to], arrays[src][source], stream=stream, after=after)
            last[dst] = last[src] = work
            models[dst][to] = models[src][source].copy()
    for stream in streams:
        stream.close()
    for array, model in zip(arrays, models, strict=True):
        assert np.array_equal(array, model)


@pytest.mark.usefixtures("each_transfer_path")
def test_numpy_results_arrive_at_the_wait_and_feed_the_next_launch(kernels):
    x, stream = floats(), cllab.Stream("mine")
    launch = kernels.twice.over(8, stream=stream)
    run = launch(x)
    assert repr(run) == "twice: 8 work-items, queued on mine"
    assert np.array_equal(x, floats())
    launch(x)
    stream.wait()
    assert np.array_equal(x, 4 * floats())
    assert run.seconds > 0


def test_blocking_work_follows_every_stream(kernels):
    x, stream = cllab.array(floats()), cllab.Stream()
    launch = kernels.twice.over(8, stream=stream)
    for _ in range(10):
        launch(x)
    assert np.array_equal(x, 1024 * floats())


def test_dropped_runs_keep_their_order_and_kept_ones_their_times(kernels):
    x, y, result = cllab.array(floats()), cllab.zeros(8), cllab.pinned(8)
    with cllab.Stream() as first, cllab.Stream() as second:
        launch, kept = kernels.saxpy.over(8, stream=first), []
        for step in range(5000):
            run = launch(step % 2, x, y)
            if step % 1000 == 7:
                kept.append(run)
        del run
        cllab.copy(result, y, stream=second, after=launch(1, x, y)).wait()
    assert np.array_equal(result, 2501 * floats())
    assert all(run.seconds > 0 for run in kept)


def test_work_starts_without_a_wait(kernels):
    resident, seen, stream = cllab.array(floats() + 1), cllab.pinned(8), cllab.Stream()
    for _ in range(20):
        kernels.twice.over(8, stream=stream)(resident)
    cllab.copy(seen, resident, stream=stream)
    while seen[0] == 0:
        pass
    assert seen[0] == 2**20
    stream.close()


def test_memory_stays_alive_while_work_is_in_flight(kernels):
    stream, result = cllab.Stream(), np.zeros(1 << 20, np.float32)
    source, resident = cllab.pinned(1 << 20), cllab.empty(1 << 20)
    source[:] = 3
    cllab.copy(resident, source, stream=stream)
    kernels.twice.over(resident, stream=stream)(resident)
    transfer = cllab.copy(result, resident, stream=stream)
    resident.free()
    del source, stream
    gc.collect()
    transfer.wait()
    assert (result == 6).all()
    assert repr(transfer) == "transfer of 4 MiB, done"


def test_a_fault_is_raised_at_the_next_wait_and_names_the_kernel(kernels):
    x, stream, other = floats(), cllab.Stream(), cllab.Stream()
    cllab.copy(cllab.empty(8), x, stream=other)
    run = kernels.poke.over(1, stream=stream)(x, FAR)
    with pytest.raises(cllab.KernelFault, match=r"^poke crashed"):
        stream.wait()
    for lost in (run, other):
        with pytest.raises(cllab.KernelFault, match=r"^poke crashed"):
            lost.wait()
    kernels.twice.over(8, stream=stream)(x)
    stream.wait()
    assert np.array_equal(x, 2 * floats())


def test_an_overrun_on_a_stream_fails_only_its_own_launch(kernels):
    x, y, stream = floats(), floats(), cllab.Stream()
    bad = kernels.twice.over(9, stream=stream)(x)
    kernels.twice.over(8, stream=stream)(y)
    with pytest.raises(cllab.KernelFault, match=r"twice wrote to x\[8\]"):
        stream.wait()
    with pytest.raises(cllab.KernelFault):
        kernels.twice.over(8, after=bad)(y)
    stream.wait()
    assert np.array_equal(x, floats())
    assert np.array_equal(y, 2 * floats())


def test_a_closed_stream_takes_no_work(kernels):
    with cllab.Stream("done") as stream:
        launch, x = kernels.twice.over(8, stream=stream), cllab.zeros(8)
        launch(x)
    with pytest.raises(cllab.ArgumentError, match="done is closed"):
        launch(x)


def test_none_is_no_work_to_wait_for(kernels):
    x, last = cllab.array(floats()), None
    with cllab.Stream() as stream:
        for _ in range(2):
            last = kernels.twice.over(8, stream=stream, after=last)(x)
    assert np.array_equal(x, 4 * floats())
