"""What the wrong numbers have in common, where that points to the mistake."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cllab.model.attempt import Mismatch

_FEWEST = 3  # different values, or a pattern could be chance


def pattern(mismatch: Mismatch) -> str:
    name, unset, wrong = mismatch.name, mismatch.unset, mismatch.wrong
    given = mismatch.inputs.get(name)
    if unset.all() or (isinstance(given, np.ndarray) and np.array_equal(given, mismatch.actual)):
        return f"The kernel changed nothing in {name}. It has to store its results there."
    if unset.any():
        if (unset != wrong).any():
            return ""
        return (
            "What was stored is right, but no work-item stored the rest. Check the index of the "
            "store, and any test around it."
        )
    expected, actual = mismatch.expected.astype(float), mismatch.actual.astype(float)
    if len(np.unique(expected)) < _FEWEST or not np.isfinite([expected, actual]).all():
        return ""
    return _rearranged(expected, actual) or _recomputed(expected, actual)


def _rearranged(expected: NDArray[Any], actual: NDArray[Any]) -> str:
    if expected.ndim == 2 and _same(actual.ravel(), expected.T.ravel()):
        return "The values are right, but rows and columns have changed places."
    if expected.ndim == 1 and len(expected) > _FEWEST + 1:
        for side, ours, theirs in (
            ("before", actual[1:], expected[:-1]),
            ("after", actual[:-1], expected[1:]),
        ):
            if _same(ours, theirs):
                return (
                    f"Each element has the value of the one {side} it, so an index is off by one."
                )
    if _same(np.sort(actual, axis=None), np.sort(expected, axis=None)):
        return "The values are right, but in the wrong places. Check the indices."
    return ""


def _recomputed(expected: NDArray[Any], actual: NDArray[Any]) -> str:
    if _same(actual, -expected):
        return "Every value has the wrong sign."
    if _same(actual, np.trunc(expected)):
        return "Every value has lost its fraction, as it does in an int or in a division of ints."
    gap = (actual - expected).flat[0]
    if gap and _same(actual - expected, gap):
        return f"Every value is too {'large' if gap > 0 else 'small'} by {abs(gap):.4g}."
    largest = np.abs(expected).argmax()
    factor = actual.flat[largest] / expected.flat[largest]
    if abs(factor - 1) > 0.01 and factor and _same(actual, factor * expected):
        return f"Every value is {factor:.4g} times what it should be."
    return ""


def _same(one: NDArray[Any], other: Any) -> bool:
    return bool(np.allclose(one, other, rtol=1e-5, atol=0))
