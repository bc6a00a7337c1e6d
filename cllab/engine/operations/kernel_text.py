"""Writing a kernel that walks arrays of any layout in C order, and building it."""

import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cllab.engine.devices.session import Resource, Session
from cllab.engine.devices.spans import Label, host_span
from cllab.engine.operations import elements
from cllab.engine.operations.elements import DType, stored_type, value_type
from cllab.model.errors import ArgumentError, DeviceError
from cllab.runtime.protocol import BuildRequest, Unit

# Division then gives numpy's bits. A device that cannot do it fails the build.
_EXACT_DIVISION = ("-cl-fp32-correctly-rounded-divide-sqrt",)


class Placed(NamedTuple):
    """An array's elements in its buffer."""

    layout: NDArray[Any]
    offset: int


class KernelText:
    """The arguments are the arrays and values in the order that they are added, then `numbers`.

    Sizes, strides and offsets are among those numbers, so one build serves arrays of any size.
    """

    def __init__(self, session: Session, name: str) -> None:
        self._session, self._name = session, name
        self._params: list[str] = []
        self._numbers: list[int] = []
        self._helpers: dict[str, None] = {}
        self._dtypes: list[DType] = []

    def number(self, value: int) -> str:
        self._numbers.append(value)
        return f"numbers.each[{len(self._numbers) - 1}]"

    def use(self, dtype: DType) -> str:
        """The C type to compute in."""
        self._dtypes.append(dtype)
        self.helper(elements.declaration(dtype))
        return value_type(dtype)

    def helper(self, text: str) -> None:
        self._helpers[text] = None

    def value(self, dtype: DType) -> str:
        name = f"value{len(self._params)}"
        self._params.append(f"{self.use(dtype)} {name}")
        return name

    def source(self, array: Placed) -> str:
        """An expression for the element at flat index `i`."""
        dtype = array.layout.dtype
        return elements.loaded(self._element(array, "global const"), dtype)

    def target(self, array: Placed, value: str) -> str:
        """A statement that stores `value` at flat index `i`."""
        dtype = array.layout.dtype
        return f"{self._element(array, 'global')} = {elements.to_store(value, dtype)};"

    def build(self, body: str) -> tuple[Resource, bytes]:
        """The kernel, and its last argument."""
        info = self._session.info
        has_doubles = any(map(elements.needs_double, self._dtypes))
        if has_doubles and not info.doubles:
            raise ArgumentError(
                f"As in numpy, {self._name} would work in float64 here, but {info.name} has no "
                "doubles. Convert the arrays first, with .astype(np.float32)."
            )
        text = "".join(
            [
                elements.SUPPORT,
                elements.DOUBLE_SUPPORT if has_doubles else "",
                f"typedef struct {{ long each[{len(self._numbers)}]; }} Numbers;\n",
                *self._helpers,
                f"kernel void operation({', '.join(self._params)}, Numbers numbers) {{{body}}}\n",
            ]
        )
        kernels = self._session.owned(_kernels)
        if text not in kernels:
            with self._session, host_span(Label(self._name, "build"), info.name):
                kernels[text] = self._built(text)
        return kernels[text], struct.pack(f"{len(self._numbers)}q", *self._numbers)

    def _built(self, text: str) -> Resource:
        session = self._session
        for flags in (_EXACT_DIVISION, ()):
            program = Resource(session)
            result = session.runtime.build(program.handle, BuildRequest((Unit(text, flags),)))
            if not result.failure:
                kernel = Resource(session, program)
                session.runtime.kernel(kernel.handle, program.handle, "operation")
                return kernel
        raise DeviceError(
            f"{session.info.name} cannot build cllab's kernel for {self._name} ({result.failure}). "
            f"Work on the .numpy() copy instead.\n{result.log[:1000]}"
        )

    def _element(self, array: Placed, space: str) -> str:
        layout, dtype = array.layout, array.layout.dtype
        self.use(dtype)
        name, stored = f"array{len(self._params)}", stored_type(dtype)
        self._params.append(f"{space} uchar *{name}")
        start, axes = f"{name} + {self.number(array.offset)}", _merged_axes(layout)
        places = (array.offset, *(stride for _, stride in axes))
        if any(place % elements.alignment(dtype) for place in places):  # as in a packed struct
            self.helper(f"typedef struct __attribute__((packed)) {{ {stored} it; }} in_{stored};\n")
            return f"(({space} in_{stored} *)({start}{self._offset(axes)}))->it"
        if [stride for _, stride in axes] == [dtype.itemsize]:
            return f"(({space} {stored} *)({start}))[i]"
        return f"(*({space} {stored} *)({start}{self._offset(axes)}))"

    def _offset(self, axes: Sequence[tuple[int, int]]) -> str:
        count = np.prod([size for size, _ in axes], dtype=object)
        kind = "uint" if count < 1 << 32 else "ulong"  # GPUs divide 64 bits slowly
        terms, inner = "", 1
        for at, (size, stride) in enumerate(reversed(axes), start=1):
            index = f"({kind})i" + (f" / ({kind}){self.number(inner)}" if at > 1 else "")
            index += f" % ({kind}){self.number(size)}" if at < len(axes) else ""
            terms += f" + (long)({index}) * {self.number(stride)}"
            inner *= size
        return terms


def _merged_axes(layout: NDArray[Any]) -> list[tuple[int, int]]:
    """As few sizes and strides as give the same walk. There are none if it stays on one element."""
    axes: list[tuple[int, int]] = []
    for size, stride in zip(layout.shape, layout.strides, strict=True):
        if size > 1 and axes and axes[-1][1] == size * stride:
            axes[-1] = (axes[-1][0] * size, stride)
        elif size > 1:
            axes.append((size, stride))
    return axes if any(stride for _, stride in axes) else []


def _kernels(session: Session) -> dict[str, Resource]:
    return {}
