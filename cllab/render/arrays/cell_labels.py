"""Values as short texts for the cells of a grid, with enough digits to tell them apart."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_FEWEST_DIGITS, _MOST_DIGITS = 3, 17


def cell_labels(values: NDArray[Any], letters: int) -> list[list[str]]:
    """A text for each element of a 2-D array.

    Floats get digits until unequal values read differently, as far as `letters` characters allow.
    """
    if values.dtype.kind != "f":
        return [[str(int(value)) for value in row] for row in values]
    distinct, where = np.unique(values.ravel(), return_inverse=True)
    labels = [_spelt(value, _FEWEST_DIGITS) for value in distinct]
    for digits in range(_FEWEST_DIGITS + 1, _MOST_DIGITS + 1):
        # Sorted values that read alike are next to each other.
        alike = [at for at in range(1, len(labels)) if labels[at] == labels[at - 1]]
        for at in {*alike, *(at - 1 for at in alike)}:
            if len(longer := _spelt(distinct[at], digits)) <= letters:
                labels[at] = longer
    return np.array(labels)[where].reshape(values.shape).tolist()  # type: ignore[no-any-return]


def _spelt(value: np.floating[Any], digits: int) -> str:
    """With no exponent where that is no longer: 1840, and not 1.84e+03."""
    text = f"{value:.{digits}g}"
    if "e" not in text:
        return text
    mantissa, exponent = text.split("e")
    short = f"{mantissa}e{int(exponent)}"
    whole = f"{value:.0f}"
    return whole if int(exponent) > 0 and len(whole) <= len(short) else short
