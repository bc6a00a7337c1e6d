"""The operators and reductions of a device array."""

from collections.abc import Callable
from numbers import Number
from typing import TYPE_CHECKING, Any, NoReturn, Self

import numpy as np

from cllab.engine.devices.incoming import await_value
from cllab.engine.memory.region import Region
from cllab.engine.operations.elementwise import apply
from cllab.engine.operations.formulas import SYMBOLS
from cllab.engine.operations.reductions import reduce
from cllab.model.errors import ArgumentError

_PLAIN_NUMBERS: tuple[type, ...] = (float, int, bool, complex)
_OTHERWISE = "Write a kernel for it, or work on the copy that x.numpy() gives."


def _operand(other: Any, operation: np.ufunc) -> Any:
    """A region or a number. NotImplemented for what holds no numbers."""
    if isinstance(other, Arithmetic):
        return other.region
    if type(other) in _PLAIN_NUMBERS or isinstance(other, np.number | np.bool_):
        return other
    if type(other) is np.ndarray and not other.ndim:
        await_value(other)
        return _operand(other[()], operation)
    for kind in _PLAIN_NUMBERS:
        if isinstance(other, kind):
            return kind(other)
    if isinstance(other, Number | list | tuple) or hasattr(other, "__array__"):
        fix = "float(y)" if isinstance(other, Number) else "cllab.array(y)"
        raise ArgumentError(
            f"array {SYMBOLS[operation]} takes a device array or a number, not a "
            f"{type(other).__name__}. Convert that with {fix}, or work on x.numpy()."
        )
    return NotImplemented


def _binary(operation: np.ufunc, *, reflected: bool = False) -> Callable[[Any, Any], Any]:
    def operator(self: "Arithmetic", other: Any) -> Any:
        kind = type(self)
        other = other.region if type(other) is kind else _operand(other, operation)
        if other is NotImplemented:
            return other
        return kind(apply(operation, (other, self.region) if reflected else (self.region, other)))

    return operator


def _in_place(operation: np.ufunc) -> Callable[[Any, Any], Any]:
    def operator(self: "Arithmetic", other: Any) -> Any:
        other = other.region if type(other) is type(self) else _operand(other, operation)
        if other is NotImplemented:
            return other
        apply(operation, (self.region, other), self.region)
        return self

    return operator


def _all_forms(operation: np.ufunc) -> tuple[Callable[[Any, Any], Any], ...]:
    return _binary(operation), _binary(operation, reflected=True), _in_place(operation)


def _refused(symbol: str, fix: str = "") -> Callable[[Any, Any], NoReturn]:
    def operator(self: "Arithmetic", other: Any) -> NoReturn:
        raise ArgumentError(f"Device arrays have no {symbol}. {fix}{_OTHERWISE}")

    return operator


class Arithmetic:
    """Results have numpy's dtypes, and stay on the device."""

    region: Region

    def __init__(self, region: Region) -> None:
        raise NotImplementedError

    __add__, __radd__, __iadd__ = _all_forms(np.add)
    __sub__, __rsub__, __isub__ = _all_forms(np.subtract)
    __mul__, __rmul__, __imul__ = _all_forms(np.multiply)
    __truediv__, __rtruediv__, __itruediv__ = _all_forms(np.divide)
    __and__, __rand__, __iand__ = _all_forms(np.bitwise_and)
    __or__, __ror__, __ior__ = _all_forms(np.bitwise_or)
    __xor__, __rxor__, __ixor__ = _all_forms(np.bitwise_xor)
    __eq__, __ne__ = _binary(np.equal), _binary(np.not_equal)
    __lt__, __le__ = _binary(np.less), _binary(np.less_equal)
    __gt__, __ge__ = _binary(np.greater), _binary(np.greater_equal)
    __hash__ = object.__hash__

    __pow__ = __rpow__ = _refused("**", "A square is x * x, and a norm float(x.dot(x)) ** 0.5. ")
    __matmul__ = __rmatmul__ = _refused("@", "For two vectors, use x.dot(y). ")
    __floordiv__ = __rfloordiv__ = _refused("//")
    __mod__ = __rmod__ = _refused("%")
    __lshift__ = __rlshift__ = __rshift__ = __rrshift__ = _refused("<< or >>")

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        """numpy's own numbers and arrays come here too, as in `np.float32(2) * x`."""
        if ufunc not in SYMBOLS or method != "__call__" or options:
            raise ArgumentError(f"np.{ufunc.__name__} cannot do this on the device. {_OTHERWISE}")
        operands = [_operand(each, ufunc) for each in inputs]
        if any(each is NotImplemented for each in operands):
            return NotImplemented
        return type(self)(apply(ufunc, operands))

    if not TYPE_CHECKING:  # which would then allow any name

        def __getattr__(self, name):
            missing = f"'{type(self).__name__}' object has no attribute {name!r}"
            if name == "get":  # CuPy's and pyopencl's
                missing += ". To copy it to Python, use x.numpy()."
            elif hasattr(np.ndarray, name) and not name.startswith("_"):
                missing += f". Write a kernel for it, or use x.numpy().{name}."
            raise AttributeError(missing, name=name, obj=self)

    def __pos__(self) -> Self:
        return type(self)(apply(self.region.layout.dtype, (self.region,)))

    def __neg__(self) -> Self:
        return type(self)(apply(np.negative, (self.region,)))

    def __abs__(self) -> Self:
        return type(self)(apply(np.absolute, (self.region,)))

    def __invert__(self) -> Self:
        return type(self)(apply(np.invert, (self.region,)))

    def sum(self, *axis: Any, **options: Any) -> Self:
        """The sum of all elements, as a device array of one element.

        Read it with `float(x.sum())`, or go on computing with it, as in `x / x.sum()`.
        """
        return self._reduced("sum", axis, options)

    def mean(self, *axis: Any, **options: Any) -> Self:
        """The mean of all elements, as a device array of one element: `x - x.mean()`."""
        return self._reduced("mean", axis, options)

    def min(self, *axis: Any, **options: Any) -> Self:
        """The least element, as a device array of one element. It is NaN if any is."""
        return self._reduced("min", axis, options)

    def max(self, *axis: Any, **options: Any) -> Self:
        """The greatest element, as a device array of one element: `float(abs(x - y).max())`."""
        return self._reduced("max", axis, options)

    def any(self, *axis: Any, **options: Any) -> Self:
        """Whether any element is not zero, as a device array: `if (x != x).any():` finds a NaN."""
        return self._reduced("any", axis, options)

    def all(self, *axis: Any, **options: Any) -> Self:
        """Whether no element is zero, as a device array: `if (x == y).all():`."""
        return self._reduced("all", axis, options)

    def cumsum(self, *axis: Any, **options: Any) -> Self:
        """The running sums of all elements, as a flat device array: [1, 2, 3] gives [1, 3, 6]."""
        return self._reduced("cumsum", axis, options)

    def dot(self, other: Self) -> Self:
        """The sum of `x[i] * other[i]` for two vectors, as a device array of one element."""
        if not isinstance(other, Arithmetic):
            raise ArgumentError(
                f"dot takes a device array, not a {type(other).__name__}. Convert that with "
                "cllab.array(y). To scale an array, use *."
            )
        return type(self)(reduce("dot", (self.region, other.region)))

    def _reduced(self, method: str, axis: tuple[Any, ...], options: dict[str, Any]) -> Self:
        """np.sum(x) and its kin call these methods, with None for each option."""
        if (axis or options) and any(each is not None for each in (*axis, *options.values())):
            raise ArgumentError(
                f"On the device, {method} takes all of the array, and no axis or other option. "
                f"For a part, slice it, as in x[0].{method}(). {_OTHERWISE}"
            )
        return type(self)(reduce(method, (self.region,)))
