"""The fast kernels that the lessons end on, against float64 and under the checker."""

from math import ceil
from pathlib import Path

import numpy as np
import pytest

import cllab

KERNELS = Path(__file__).parents[1] / "notebooks" / "kernels"
SMALL_TILES = {"TILE_M": 16, "TILE_N": 32, "ITEM_M": 4, "ITEM_N": 4, "DEPTH": 16}


def load(name, **defines):
    return cllab.load(KERNELS / f"{name}.cl", defines=defines).kernels[name]


def whole_numbers(*shape):
    """Their sums and products are exact in float32, in whatever order they are taken."""
    return np.random.default_rng(shape).integers(-8, 9, shape).astype(np.float32)


def poisoned(*shape):
    return np.full(shape, np.nan, np.float32)


def assert_clean(launch, *args):
    report = launch.check(*args)
    assert report.ok, report


def test_two_launches_of_reduce_sum_any_length(device):
    reduce = load("reduce")
    for n in (1, 3, 4, 1023, 1024, 4097, 300_002):
        for groups in (1, 7, 300):
            x, sums, total = whole_numbers(n) + 9, poisoned(groups), poisoned(1)
            reduce.over(groups=groups, local=256)(x, sums, n)
            reduce.over(groups=1, local=256)(sums, total, groups)
            assert total[0] == x.sum(dtype=np.float64), (n, groups)


def test_transpose_takes_any_shape(device):
    transpose = load("transpose")
    for height, width in ((1, 1), (1, 130), (130, 1), (64, 128), (65, 191)):
        a, b = whole_numbers(height, width), poisoned(width, height)
        groups = (ceil(height / 64), ceil(width / 64))
        transpose.over(groups=groups, local=(64, 4))(a, b, height, width)
        np.testing.assert_array_equal(b, a.T)


def multiplied(m, n, k, tiles, groups, local):
    """Checks the product, and gives the launch with its arguments."""
    a, b, c = whole_numbers(m, k), whole_numbers(k, n), poisoned(m, n)
    launch = load("matmul", M=m, N=n, K=k, **tiles).over(groups=groups, local=local)
    launch(a, b, c)
    np.testing.assert_array_equal(c, a.astype(np.float64) @ b)
    return launch, a, b, cllab.out(c)


def test_matmul_with_whole_tiles_of_the_default_size(device):
    multiplied(256, 384, 40, {}, groups=(3, 2), local=(16, 16))


def test_matmul_is_right_and_clean_at_ragged_edges(device):
    assert_clean(*multiplied(19, 37, 36, SMALL_TILES, groups=(2, 2), local=(8, 4)))


def test_matmul_is_right_and_clean_where_its_last_tiles_overlap(device):
    tiles = SMALL_TILES | {"TILE_N": 24, "DEPTH": 24, "ORDER": 2}
    assert_clean(*multiplied(19, 36, 48, tiles, groups=(2, 2), local=(6, 4)))


def test_reduce_and_transpose_are_clean_at_their_edges(device):
    reduce = load("reduce").over(groups=3, local=256)
    assert_clean(reduce, whole_numbers(4099), cllab.out(poisoned(3)), 4099)
    transpose = load("transpose").over(groups=(2, 1), local=(64, 4))
    assert_clean(transpose, whole_numbers(65, 33), cllab.out(poisoned(33, 65)), 65, 33)


SIZES = {"M": 8, "N": 8, "K": 8}


@pytest.mark.parametrize(
    ("name", "defines", "message"),
    [
        ("reduce", {"GROUP": 96}, "GROUP must be a power of two."),
        ("transpose", {"ROWS": 5}, "TILE must be a multiple of ROWS."),
        ("matmul", {}, "Define the sizes M, N and K: a is M by K, and b is K by N."),
        (
            "matmul",
            SIZES | {"M": 1 << 16, "N": 1 << 16},
            "Indices are ints here, so each matrix must have fewer than 2^30 elements.",
        ),
        (
            "matmul",
            SIZES | {"DEPTH": 12},
            "ITEM_M and ITEM_N must be multiples of 4, and DEPTH of 8.",
        ),
        (
            "matmul",
            SIZES | {"TILE_N": 100},
            "TILE_M must be a multiple of 2 * ITEM_M, and TILE_N of ITEM_N.",
        ),
        (
            "matmul",
            SIZES | {"ITEM_M": 4, "DEPTH": 8},
            "The work-items cannot share the strips evenly. Raise DEPTH, ITEM_M or ITEM_N.",
        ),
    ],
)
def test_settings_that_cannot_work_do_not_build(device, name, defines, message):
    with pytest.raises(cllab.BuildError) as caught:
        load(name, **defines)
    assert caught.value.diagnostics[0].message.strip('"') == message
