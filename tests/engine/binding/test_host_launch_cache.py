"""A repeated launch on numpy arrays takes a short cut, which must change nothing else."""

import numpy as np
import pytest

import cllab
from cllab.engine.binding.host_launch_cache import HostLaunchCache
from tests.kernels import FAR, floats

pytestmark = pytest.mark.usefixtures("each_transfer_path")


@pytest.fixture
def short_cuts(monkeypatch):
    taken, run = [], HostLaunchCache.run
    monkeypatch.setattr(HostLaunchCache, "run", lambda *args: taken.append(1) or run(*args))
    return taken


@pytest.mark.parametrize("count", [1, 1023, 400_001, 1_100_001])
def test_repeats_follow_their_data(kernels, short_cuts, count):
    rng = np.random.default_rng(count)
    resident = cllab.array(np.arange(count, dtype=np.int32))
    for _ in range(3):
        a, b, c, d = rng.integers(0, 1000, (4, count), np.int32)
        assert kernels.add(a, b, c).seconds > 0
        kernels.add(resident, c, cllab.out(d))
        x, y = floats(count), floats(count)
        kernels.both(x, y)
        assert np.array_equal(c, a + b) and np.array_equal(d, c + np.arange(count))
        assert np.array_equal(x, floats(count) + 1) and np.array_equal(y, 2 * floats(count))
    assert len(short_cuts) >= 6


def test_what_only_looks_alike_is_bound_afresh(kernels):
    whole = floats(16)
    for _ in range(2):
        kernels.both(floats(), floats())
        kernels.both(floats(9)[:8], floats(9)[1:])
    x = floats()
    kernels.both(x, x)
    assert np.array_equal(x, 2 * (floats() + 1))
    x.flags.writeable = False
    mistakes = [(whole[:8], whole[4:12]), (x, floats()), (floats().view(np.int32), floats())]
    for arguments in mistakes:
        with pytest.raises(cllab.ArgumentError):
            kernels.both(*arguments)
    kernels.both(whole[::2], floats())
    assert whole[:4].tolist() == [1, 1, 3, 3]


@pytest.mark.parametrize(
    ("at", "said"),
    [(8, r"wrote to x\[8\].* unchanged"), (-1, r"wrote to x\[-1\]"), (FAR, "poke crashed")],
)
def test_a_failed_repeat_changes_nothing_and_the_next_is_clean(kernels, short_cuts, at, said):
    x, launch = floats(), kernels.poke.over(1)
    launch(floats(), 0)
    short_cuts.clear()
    with pytest.raises(cllab.KernelFault, match=said):
        launch(x, at)
    assert short_cuts and np.array_equal(x, floats())
    launch(x, 0)
    assert x[0] == 1


def test_a_repeat_waits_for_results_that_are_on_their_way(kernels):
    x = floats()
    kernels.twice(x)
    with cllab.Stream() as stream:
        kernels.twice.over(8, stream=stream)(x)
        kernels.twice(x)
    assert np.array_equal(x, 8 * floats())
