import numpy as np
import pytest

import cllab
from cllab.tools.compare import compare

NAN, INF = np.nan, np.inf


@pytest.mark.parametrize(
    ("actual", "expected", "wrong"),
    [
        (np.float32([1, NAN, NAN, 4]), [1, NAN, 3, NAN], [2, 3]),
        (np.float32([INF, -INF, INF, 1e38]), [INF, INF, 1, INF], [1, 2, 3]),
        (np.float32([1.00001, 1.001, 1e-7]), [1.0, 1.0, 0.0], [1]),
        (np.float64([1.00001, 1 + 1e-12]), [1.0, 1.0], [0]),
        (np.float64([1.00001]), np.float32([1]), []),
        (np.float32([1e-20, 2e-20]), [1e-20, 3e-20], [1]),
        (np.int32([50_000, 50_001]), [50_000, 50_000], [1]),
        (np.float32([50_000, 50_001]), [50_000, 50_000], [1]),
        (np.int32([50_000, 3]), [50_000.5, 3.0], [0]),
        (np.int64([2**60, 2**60 + 1]), 2**60, [1]),
        (np.uint8([255, 1]), [-1, True], [0]),
        (np.complex64([1j, 1]), [1j, 1 + 1j], [1]),
        (np.ma.array([1, 2, 3], mask=[0, 1, 0]), [1, 0, 0], [2]),
        (np.eye(2), [1.0, 0, 1, 1], [2]),
    ],
)
def test_which_elements_differ(actual, expected, wrong):
    assert np.flatnonzero(compare("x", actual, np.asarray(expected)).wrong).tolist() == wrong


def test_a_tolerance_can_be_given():
    x = np.uint8([10, 20])
    assert cllab.show(x, expect=[10.4, 22], atol=1).wrong.tolist() == [False, True]
    assert not cllab.show(np.float32([1.00001]), expect=[1.0], rtol=0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"expect": np.ones((3, 2))}, r"shape \(2, 3\), but .* shape \(3, 2\).*Rows come first"),
        ({"expect": np.ones(3)}, r"x has shape \(2, 3\), but what is expected has shape \(3,\)"),
        ({"expect": len}, "is of type builtin_function_or_method. Give an array of numbers"),
        ({"expect": 1, "rtol": -1}, "rtol is a number from 0"),
        ({"expect": [[1, 2, 3], [4]]}, "The rows of expect differ in length"),
        ({"atol": 1}, "Pass expect= too"),
    ],
)
def test_what_cannot_be_compared_is_refused(options, message):
    with pytest.raises(cllab.ArgumentError, match=message):
        cllab.show(np.ones((2, 3)), **options)


def test_device_arrays_and_images_on_either_side(device):
    right = np.arange(12, dtype=np.float32).reshape(3, 4)
    wrong = np.where(right == 6, np.nan, right)
    for hold in (cllab.array, cllab.image):
        assert cllab.show(hold(wrong), expect=right).first == (1, 2)
        assert cllab.show(right, expect=hold(wrong)).first == (1, 2)
        assert cllab.show(hold(wrong), expect=hold(wrong)).ok
