import numpy as np
import pytest

import cllab
from tests.kernels import floats


def test_a_function_is_timed_whole_and_really_runs(kernels):
    x = cllab.zeros(8)

    def count(by):
        x[...] += by

    timing = cllab.bench(count, 1)
    assert timing.kernel == "count" and 0 < timing.low <= timing.median <= timing.high
    assert x[0] >= timing.runs and "by the wall clock" in repr(timing)


def test_a_recording_is_timed_by_the_turn_and_changes_nothing(kernels):
    x, y = cllab.array(floats()), cllab.array(floats())
    with cllab.record() as step:
        kernels.twice(x)
        y[::2] += 1
    timing = cllab.bench(step)
    assert timing.kernel.startswith("twice, array +") and timing.runs >= 3 and timing.median > 0
    assert np.array_equal(x, floats()) and np.array_equal(y, floats())


def test_a_result_is_not_a_function(device):
    with pytest.raises(cllab.ArgumentError, match="Pass the function without calling it"):
        cllab.bench(cllab.zeros(8).sum())
