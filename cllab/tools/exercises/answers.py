"""The arrays that a case hands to a kernel, and how they compare afterwards."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cllab.model.grade import Mismatch
from cllab.model.signature import Param
from cllab.tools.exercises.definition import Case
from cllab.tools.tune.reference import Reference

# Bits that no calculation is likely to leave, by size. In a float they are a NaN.
_UNSET_BITS = {1: 0x7B, 2: 0x7E5B, 4: 0x7FC5A5A5, 8: 0x7FF8A5A5A5A5A5A5}


def fresh_arguments(case: Case, params: Sequence[Param]) -> dict[str, Any]:
    """Copies of the inputs, and unset outputs of the types that the kernel declares."""
    declared = {param.name: param.dtype.base for param in params if param.dtype is not None}
    arguments = {n: v.copy() if isinstance(v, np.ndarray) else v for n, v in case.args.items()}
    for name in (name for name in case.expect if name not in arguments):
        expected = np.atleast_1d(case.expect[name])
        dtype = declared.get(name, expected.dtype)
        if dtype.kind not in "iuf":
            dtype = expected.dtype  # a struct, which the launch will refuse
        bits = np.full(expected.shape, _UNSET_BITS[dtype.itemsize], f"u{dtype.itemsize}")
        arguments[name] = bits.view(dtype)
    return arguments


def first_mismatch(case: Case, results: dict[str, Any]) -> Mismatch | None:
    reference = Reference(case.expect, case.rtol, case.atol)
    for name, answer in case.expect.items():
        expected, actual = np.atleast_1d(answer), results[name]
        rtol, atol = reference.tolerances(actual.dtype, expected.reshape(-1))
        unset = _unset(actual) & (name not in case.args)
        if rtol or atol:
            right = np.isclose(actual, expected, rtol, atol, equal_nan=True)
        else:
            right = actual == expected
        wrong = ~right | (unset & np.isnan(actual))
        if wrong.any():
            return Mismatch(name, expected, actual, wrong, unset & wrong, case.args)
    return None


def _unset(array: NDArray[Any]) -> NDArray[np.bool_]:
    same: NDArray[np.bool_] = array.view(f"u{array.itemsize}") == _UNSET_BITS[array.itemsize]
    return same
