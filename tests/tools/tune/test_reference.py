import numpy as np
import pytest

import cllab
from cllab.tools.tune.reference import Reference


def mismatch(got, expected, **tolerances):
    return Reference({"c": expected}, **tolerances).mismatch("c", got)


@pytest.mark.parametrize("scale", [1e-12, 1, 1e12])
def test_rounding_passes_and_one_lost_term_does_not(scale):
    a, b = np.random.default_rng(0).standard_normal((2, 300, 300))
    expected = scale * a @ b
    got = (scale * a).astype(np.float32) @ b.astype(np.float32)
    assert mismatch(got, expected) == ""
    got[299, 7] -= scale * 0.1
    assert mismatch(got, expected).startswith("c[299, 7] is ")
    assert mismatch(got, expected, atol=scale) == ""


def test_one_huge_value_excuses_no_other():
    assert mismatch(np.float32([1e30, 1, 0]), [1e30, 1, 1]) == "c[2] is 0.0, not 1.0."


def test_integers_are_exact():
    assert mismatch(np.int64([2**60]), [2**60 + 1]) == f"c[0] is {2**60}, not {2**60 + 1}."
    assert mismatch(np.uint8([3]), np.uint8([4]), atol=1) == ""


def test_nan_matches_only_nan():
    assert mismatch(np.float32([np.nan, np.inf]), [np.nan, np.inf]) == ""
    assert mismatch(np.float32([np.nan]), 0.0) == "c[0] is nan, not 0.0."


def test_structs_are_compared_by_field():
    got = np.zeros(2, [("id", "i4"), ("w", "f4")])
    expected = np.array([(0, 0), (1, 0)], [("w", "f8"), ("id", "i8")])
    assert mismatch(got, expected) == "c['w'][1] is 0.0, not 1.0."


def test_a_flat_reference_fits_and_a_transposed_one_does_not():
    got = np.zeros((2, 3), np.float32)
    assert mismatch(got, np.zeros(6)) == ""
    with pytest.raises(cllab.ArgumentError) as caught:
        mismatch(got, got.T)
    assert str(caught.value) == "cllab.tune: expect['c'] has shape (3, 2), but c has (2, 3)."


@pytest.mark.parametrize(
    ("judge", "problem"),
    [
        (lambda y: abs(y - 1).max(), "gave float64"),
        (lambda y: None, "gave no verdict"),
        (lambda y: np.testing.assert_allclose(y, 5), "raised AssertionError"),
    ],
)
def test_a_function_has_to_say_yes_or_no(judge, problem):
    with pytest.raises(cllab.ArgumentError) as caught:
        Reference({"y": judge}).mismatch("y", np.ones(3))
    assert str(caught.value) == (
        f"cllab.tune: the function in expect['y'] {problem}. Have it return True or False, as "
        "lambda y: np.allclose(y, right) does."
    )
