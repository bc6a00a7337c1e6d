"""The arrays that a case hands to a kernel, and how they compare afterwards."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cllab.model.attempt import Mismatch
from cllab.model.signature import Param
from cllab.teaching.cases import Case
from cllab.tools.compare import agreeing

# Bits that no calculation is likely to leave, by size. In a float they are a NaN.
_UNSET_BITS = {1: 0x7B, 2: 0x7E5B, 4: 0x7FC5A5A5, 8: 0x7FF8A5A5A5A5A5A5}


def fresh_values(case: Case, params: Mapping[str, Param]) -> dict[str, Any]:
    """Copies of the inputs, and unset outputs of the types that the kernel declares."""
    declared = {
        name: param.dtype.base
        for name, param in params.items()
        if param.dtype is not None and param.kind == "pointer"
    }
    arguments = {n: v.copy() if isinstance(v, np.ndarray) else v for n, v in case.args.items()}
    for name in (name for name in case.expect if name not in arguments):
        expected = np.atleast_1d(case.expect[name])
        dtype = declared.get(name, expected.dtype)
        if dtype.kind not in "iuf":
            dtype = expected.dtype  # a struct, which the launch will refuse
        arguments[name] = _unset_output(case, name, dtype)
    return arguments


def first_mismatch(case: Case, results: dict[str, Any]) -> Mismatch | None:
    for name, answer in case.expect.items():
        expected, actual = np.atleast_1d(answer), results[name]
        unset = np.zeros(actual.shape, bool)
        if name not in case.args:
            unset = _bits(actual) == _bits(_unset_output(case, name, actual.dtype))
        wrong = ~_is_right(case, name, actual) | (unset & np.isnan(actual))
        if wrong.any():
            return Mismatch(name, expected, actual, wrong, unset & wrong, case.args)
    return None


def made_from_unset(mismatch: Mismatch, from_zeros: NDArray[Any]) -> NDArray[np.bool_]:
    """The wrong elements that were worked out from an unset one, given a run that began with zeros.

    A NaN plus a number is the same NaN, so after += an element looks as if it was never set.
    """
    actual = mismatch.actual
    # An atomic's turn may also differ between runs, but it leaves no trace of the unset bits.
    if actual.dtype.kind == "f":
        traced = np.isnan(actual) & ~np.isnan(from_zeros)
    else:
        traced = _bits(actual) - _bits(from_zeros) == _UNSET_BITS[actual.itemsize]
        traced |= mismatch.unset
    is_untouched = mismatch.unset & (from_zeros == 0)
    return np.asarray(mismatch.wrong & traced & ~is_untouched)


def _is_right(case: Case, name: str, actual: NDArray[Any]) -> NDArray[np.bool_]:
    expected = np.atleast_1d(case.expect[name])
    # Whole numbers are held to the exact value, or a cast would hide in the tolerance.
    dtype = _answer_dtype(case, name) if actual.dtype.kind == "f" else actual.dtype
    return agreeing(actual, expected, dtype, case.rtol, case.atol)


def _answer_dtype(case: Case, name: str) -> np.dtype[Any]:
    """The type that the exercise asks for, whichever the kernel declares."""
    expected = np.asarray(case.expect[name])
    typed: list[Any] = [v for v in case.args.values() if isinstance(v, np.ndarray | np.generic)]
    floats = [np.finfo(each.dtype).dtype for each in typed if each.dtype.kind in "fc"]
    if expected.dtype.kind in "iub":
        return expected.dtype
    if name in case.args or expected.dtype != np.float64:
        return np.asarray(case.args.get(name, expected)).dtype
    # numpy computes in doubles unasked, so only the inputs tell what a kernel has to compute in.
    if floats:
        return max(floats, key=lambda dtype: dtype.itemsize)
    only_integers = not any(isinstance(each, float) for each in case.args.values())
    return np.dtype(np.int64 if only_integers and (expected % 1 == 0).all() else np.float32)


def _unset_output(case: Case, name: str, dtype: np.dtype[Any]) -> NDArray[Any]:
    shape = np.atleast_1d(case.expect[name]).shape
    output = np.full(shape, _UNSET_BITS[dtype.itemsize], f"u{dtype.itemsize}").view(dtype)
    if dtype.kind in "iu":  # a byte has so few values that this one may be the answer
        output[_is_right(case, name, output)] = 0
    return output


def _bits(array: NDArray[Any]) -> NDArray[Any]:
    return array.view(f"u{array.itemsize}")
