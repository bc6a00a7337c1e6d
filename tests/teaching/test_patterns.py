import numpy as np
import pytest

from cllab.model.attempt import Mismatch
from cllab.teaching.patterns import pattern

Y = np.array([3.5, 1.25, 4.0, 9.5, 5.0, 2.75])


@pytest.mark.parametrize(
    ("expected", "actual", "words"),
    [
        (Y.reshape(2, 3), Y.reshape(2, 3).T.reshape(2, 3), "rows and columns"),
        (Y, np.r_[0, Y[:-1]], "the one before it"),
        (Y, np.trunc(Y), "lost its fraction"),
        (Y, Y / 2, "0.5 times"),
        (Y, Y * Y, None),
        (Y, Y * np.inf, None),
        (Y[:2], Y[:2] + 1, None),
    ],
)
def test_a_pattern_is_named_only_where_every_value_follows_it(expected, actual, words):
    wrong = expected != actual
    found = pattern(Mismatch("y", expected, actual, wrong, np.zeros_like(wrong), {}))
    assert words in found if words else not found
