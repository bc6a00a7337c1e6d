import numpy as np
import pytest

import cllab
from tests.tools.tune.sweeps import column

equal = np.testing.assert_array_equal

TWICE = """kernel void twice(global const T *x, global T *y) {
    y[get_global_id(0)] = 2 * x[get_global_id(0)];
}"""
LANES = {"float": 1, "float2": 2, "float4": 4, "float16": 16}


def numbers(*shape):
    return np.arange(1, 1 + np.prod(shape), dtype=np.float32).reshape(shape)


def tune(x, y, types=LANES, **settings):
    settings = {"over": lambda T: x.size // LANES[T], "expect": {"y": 2 * x}, **settings}
    return cllab.tune(TWICE, (x, y), defines={"T": types}, **settings)


@pytest.mark.parametrize(
    "x", [numbers(4, 32), numbers(8, 6), numbers(2, 2, 4), numbers(16, 4).T], ids=np.shape
)
def test_arrays_of_any_shape_bind_to_every_vector_type(device, x):
    y = np.zeros(x.shape, np.float32)
    sweep = tune(x, cllab.out(y), over=x, expect={"y": lambda y: np.array_equal(y, 2 * x)})
    assert column(sweep, "T") == dict.fromkeys(LANES, "ok")
    sweep.best(x, y)
    equal(y, 2 * x)


def test_one_array_for_two_parameters_stays_one(device):
    x = numbers(4, 8)
    sweep = tune(x, x, ["float4"])
    sweep.best(x, x)
    equal(x, 2 * numbers(4, 8))


@pytest.mark.parametrize("place", [np.array, cllab.array])
def test_the_best_refuses_other_sizes_and_its_advice_works(device, place):
    small, large = numbers(4, 8), numbers(16, 8)
    sweep = tune(small, 0 * small, ["float4"], local=[2])
    for _ in range(2):
        for shape in [(4, 8), (32,)]:
            y = place(np.zeros(shape, np.float32))
            sweep.best(place(small.reshape(shape)), y=y)
            equal(np.asarray(y).ravel(), 2 * small.ravel())
    x, y = place(large), place(0 * large)
    for use in (sweep.best, sweep.best.check, sweep.best.trace, sweep.best.bench):
        with pytest.raises(cllab.ArgumentError) as caught:
            use(x, y)
        assert str(caught.value) == (
            "twice: x has shape (16, 8), but sweep.best has 8 work-items, chosen for shape (4, 8). "
            "Give the range for this size with sweep.kernel.over(..., local=2)(...), or tune "
            "again. sweep.best_config has the winner's defines."
        )
    equal(np.asarray(y), 0)
    sweep.kernel.over(large.size // 4, local=2)(x, y)
    equal(np.asarray(y), 2 * large)
    y = place(0 * large)
    sweep.kernel(x, y)
    equal(np.asarray(y), 2 * large)


def test_a_launch_of_the_kernel_is_no_precedent_for_the_best(device):
    sweep = tune(numbers(8), 0 * numbers(8), ["float"])
    x, y = cllab.array(numbers(16)), cllab.zeros(16)
    sweep.kernel.over(8)(x, y)
    for given in (x, numbers(16).tolist()):
        with pytest.raises(cllab.ArgumentError, match=r"x has shape \(16,\)"):
            sweep.best(given, y)
    assert sweep.best.bench(x[:8], y[:8]).median > 0


FILL = """kernel void fill(global float *y, int n, int each, int steps) {
    for (int i = get_global_id(0) * each, j = 0; j < each && i < n; i++, j++) y[i] = steps;
}"""


@pytest.mark.parametrize(("over", "local"), [(17, None), (24, [8])])
def test_the_best_refuses_numbers_that_its_rounded_range_would_not_cover(device, over, local):
    y = np.zeros(100, np.float32)
    best = cllab.tune(FILL, (y, 50, lambda: 3, 2), over=over, local=local).best
    with pytest.raises(cllab.ArgumentError, match=r"n is 100, but .* chosen for 50"):
        best(y, 100, 3, 2)
    with pytest.raises(cllab.ArgumentError, match=r"each is 1, but .* chosen for 3"):
        best(y, 50, 1, 2)
    best(y, 40, 3, 7)
    equal(y, [7] * 40 + [0] * 60)
