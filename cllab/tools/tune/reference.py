"""Judging a configuration's outputs against the values that the user expects."""

import numbers
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from cllab.model.errors import ArgumentError

_RTOL = {2: 1e-2, 4: 1e-4, 8: 1e-9}  # by the bytes of a float: room for sums in another order
_CHUNK = 1 << 18  # elements compared at once, which stay in the cache
_MAGNITUDE_SAMPLES = 4096


@dataclass(frozen=True)
class Reference:
    """By parameter: the right values, or a function that says whether an array is right."""

    expected: Mapping[str, Any]
    rtol: float | None = None
    atol: float | None = None
    has_floats: bool = False  # among the outputs. `rtol` is then not meant for the integers

    def __post_init__(self) -> None:
        for name, given in (("rtol", self.rtol), ("atol", self.atol)):
            if given is not None and not (isinstance(given, numbers.Real) and given >= 0):
                raise ArgumentError(f"cllab.tune: {name} is a number from 0, not {given!r}.")

    def of_outputs(self, outputs: Mapping[str, NDArray[Any]]) -> Self:
        judged = (outputs[name].dtype for name in self.expected if name in outputs)
        return replace(self, has_floats=any(map(_has_floats, judged)))

    def mismatch(self, name: str, got: NDArray[Any]) -> str:
        """Says where the array is wrong; empty if it is right."""
        expected = self.expected[name]
        if callable(expected):
            return "" if _verdict(name, expected, got) else f"{name} fails the function in expect."
        return self._compare(name, got, _shaped(name, np.asarray(expected), got))

    def clear_matches(self, name: str, poisoned: NDArray[Any]) -> None:
        """Zeroes each element whose poison happens to be its right value: NaN, -1 or True."""
        if not callable(expected := self.expected[name]):
            _clear_matches(poisoned, _shaped(name, np.asarray(expected), poisoned))

    def _compare(self, name: str, got: NDArray[Any], expected: NDArray[Any]) -> str:
        if fields := got.dtype.names:
            found = (self._compare(f"{name}[{f!r}]", got[f], expected[f]) for f in fields)
            return next(filter(None, found), "")
        actual, wanted = got.reshape(-1), expected.reshape(-1)
        rtol, atol = self.tolerances(actual.dtype, wanted)
        for start in range(0, actual.size, _CHUNK):
            a, b = actual[start : start + _CHUNK], wanted[start : start + _CHUNK]
            if atol and a.dtype.kind == "f" and _largest_error(a, b) < atol:
                continue  # far fewer steps, and workers take turns at each
            right = np.isclose(a, b, rtol, atol, equal_nan=True) if rtol or atol else _same(a, b)
            if not right.all():
                at = start + int(right.argmin())
                index = ", ".join(map(str, np.unravel_index(at, got.shape))) or "0"
                return f"{name}[{index}] is {actual[at]!s}, not {wanted[at]!s}."
        return ""

    def tolerances(self, dtype: np.dtype[Any], wanted: NDArray[Any]) -> tuple[float, float]:
        if dtype.kind not in "fc":
            return 0 if self.has_floats else self.rtol or 0, self.atol or 0
        rtol = _RTOL[np.finfo(dtype).bits // 8] if self.rtol is None else self.rtol
        if self.atol is not None:
            return rtol, self.atol
        # A sum that cancels is off by a fraction of a typical value, not of itself.
        sizes = np.abs(wanted[:: wanted.size // _MAGNITUDE_SAMPLES | 1].astype(np.complex128))
        sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
        return rtol, rtol * float(np.percentile(sizes, 50, method="lower")) if sizes.size else 0


def _clear_matches(got: NDArray[Any], expected: NDArray[Any]) -> None:
    for field in got.dtype.names or ():
        _clear_matches(got[field], expected[field])
    if not got.dtype.names:
        got[_same(got.view(np.uint8) != 0 if got.dtype == bool else got, expected)] = 0


def _has_floats(dtype: np.dtype[Any]) -> bool:
    return dtype.base.kind in "fc" or any(
        _has_floats(dtype.base[name]) for name in dtype.base.names or ()
    )


def _verdict(name: str, judge: Callable[[NDArray[Any]], object], got: NDArray[Any]) -> bool:
    """An error norm or a reference array would pass for a verdict, and for the wrong one."""
    function = f"cllab.tune: the function in expect[{name!r}]"
    fix = f"Have it return True or False, as lambda {name}: np.allclose({name}, right) does."
    try:
        verdict = np.asarray(judge(got))
    except Exception as error:
        raise ArgumentError(f"{function} raised {type(error).__name__}. {fix}") from error
    if verdict.dtype != bool or not verdict.size:
        gave = "no verdict" if verdict.dtype.kind in "Ob" else str(verdict.dtype)
        raise ArgumentError(f"{function} gave {gave}. {fix}")
    return bool(verdict.all())


def _largest_error(a: NDArray[Any], b: NDArray[Any]) -> float:
    """NaN or infinite if either has such a value."""
    with np.errstate(all="ignore"):
        return float(np.abs(a - b).max())


def _same(a: NDArray[Any], b: NDArray[Any]) -> NDArray[np.bool_]:
    same: NDArray[np.bool_] = (a == b) | ((a != a) & (b != b))
    return same


def _shaped(name: str, expected: NDArray[Any], got: NDArray[Any]) -> NDArray[Any]:
    fields = set(got.dtype.names or ())
    if not (
        fields <= set(expected.dtype.names or ()) if fields else expected.dtype.kind in "biufc"
    ):
        raise ArgumentError(
            f"cllab.tune: expect[{name!r}] is of {expected.dtype}, but {name} is of {got.dtype}."
        )
    if expected.shape == got.shape or not expected.ndim:
        return np.broadcast_to(expected, got.shape)
    if expected.size == got.size and 1 in (expected.ndim, got.ndim):
        return expected.reshape(got.shape)
    raise ArgumentError(
        f"cllab.tune: expect[{name!r}] has shape {expected.shape}, but {name} has {got.shape}."
    )
