"""Operations that give each element of the result from the same element of the operands."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from cllab.engine.devices.session import Resource, Session
from cllab.engine.devices.spans import Label
from cllab.engine.memory.array_pool import Shelf, shelf_for
from cllab.engine.memory.region import Region
from cllab.engine.memory.shapes import Shape
from cllab.engine.operations import scalars
from cllab.engine.operations.dispatch import check_usable, remember, submit
from cllab.engine.operations.elements import DType, converted, is_number, value_type
from cllab.engine.operations.formulas import COMPARISONS, SYMBOLS, formula
from cllab.engine.operations.kernel_text import KernelText, Placed
from cllab.model.errors import ArgumentError
from cllab.model.ndrange import Sizes

_GROUP = 256

# An array's region, or a number.
Operand = Any
# A ufunc, or a dtype to convert to.
Operation = np.ufunc | DType


class _Plan(NamedTuple):
    """An operation on operands of given forms, ready to be launched."""

    label: Label
    kernel: Resource
    numbers: bytes
    sizes: Sizes
    local: Sizes
    shelf: Shelf  # of the result, unless it goes to a given array
    packers: tuple[Callable[[Any], bytes] | None, ...]


def apply(operation: Operation, operands: Sequence[Operand], out: Region | None = None) -> Region:
    """`out` may overlap the operands: as in numpy, they are read first."""
    regions = [each for each in operands if type(each) is Region]
    first = out or regions[0]
    session = first.session
    key: list[object] = [operation, out and out.form]
    for each in operands:
        if type(each) is not Region:
            key.append(type(each))
            continue
        if each.session is not session or not each.memory.handle:
            check_usable([first, each], _name(operation))
        if out and each.memory is out.memory and each.form != out.form and each.overlaps(out):
            apart = [apply(each.layout.dtype, [each]) if x is each else x for x in operands]
            return apply(operation, apart, out)
        key.append(each.form)
    plan = session.plans.get(tuple(key))
    if plan is None or not first.memory.handle:
        check_usable([first], _name(operation))
        plan = _plan(session, operation, operands, out)
        remember(session, tuple(key), plan)
    label, kernel, numbers, sizes, local, shelf, packers = plan
    try:
        args = [pack(x) if pack else x.memory.handle for x, pack in zip(operands, packers)]  # noqa: B905
    except OverflowError:
        return _beyond_range(operation, operands)
    result = out or shelf.take()
    if sizes[0]:
        command = (kernel.handle, (*args, result.memory.handle, numbers), sizes, local, None)
        submit(label, (command,), (result,), regions)
    return result


def _plan(
    session: Session, operation: Operation, operands: Sequence[Operand], out: Region | None
) -> _Plan:
    name = _name(operation)
    layouts = [each.layout for each in operands if type(each) is Region]
    beside = layouts[0].dtype if layouts else operation
    given = [
        x.layout.dtype if type(x) is Region else scalars.dtype_beside(x, beside)  # type: ignore[arg-type]
        for x in operands
    ]
    if isinstance(operation, np.ufunc):
        shape = _common_shape(name, [layout.shape for layout in layouts], out)
        *inputs, outcome = _resolved(operation, given, out)
        expression = formula(operation, inputs)
        if expression is None:
            raise ArgumentError(f"Complex numbers have no order for {name}. Compare abs(x).")
    else:
        shape = out.layout.shape if out else layouts[0].shape
        inputs, outcome, expression = [operation], operation, "a"

    text, lines = KernelText(session, name), []
    count = text.number(int(np.prod(shape, dtype=np.int64)))
    for variable, each, old, new in zip("ab", operands, given, inputs, strict=False):
        if type(each) is Region:
            element = text.source(Placed(np.broadcast_to(each.layout, shape), each.offset))
            lines.append(f"{value_type(old)} old_{variable} = {element};")
            lines.append(f"{text.use(new)} {variable} = {converted(f'old_{variable}', old, new)};")
        else:
            lines.append(f"{text.use(new)} {variable} = {text.value(new)};")
    shelf = shelf_for(session, shape, out.layout.dtype if out else outcome)
    target = Placed(out.layout, out.offset) if out else Placed(*shelf.place)
    lines.append(f"{text.use(outcome)} result = {expression};")
    lines.append(text.target(target, converted("result", outcome, target.layout.dtype)))
    kernel, numbers = text.build(
        f"size_t i = get_global_id(0); if (i < (size_t){count}) {{ {' '.join(lines)} }}"
    )
    group = min(_GROUP, session.info.max_group_size)
    packers = tuple(
        None if type(each) is Region else scalars.packer(dtype) if is_number(dtype) else _bytes_of
        for each, dtype in zip(operands, inputs, strict=True)
    )
    sizes = (-(-target.layout.size // group) * group,)
    return _Plan(Label(name, "kernel"), kernel, numbers, sizes, (group,), shelf, packers)


def _bytes_of(value: np.generic) -> bytes:
    return value.tobytes()


def _name(operation: Operation) -> str:
    return f"array {SYMBOLS[operation] if isinstance(operation, np.ufunc) else 'copy'}"


def _common_shape(name: str, shapes: Sequence[Shape], out: Region | None) -> Shape:
    """One element goes with any shape, as a number does."""
    larger = {shape for shape in shapes if np.prod(shape) != 1}
    if len(larger) > 1:
        raise ArgumentError(
            f"{name} takes arrays of one shape, not {shapes[0]} and {shapes[1]}. Slice or reshape "
            "one. To repeat one along an axis, write z = cllab.empty_like(x); z[...] = y."
        )
    shape = np.broadcast_shapes(*shapes)
    if out and shape != out.layout.shape:
        raise ArgumentError(
            f"{name}= cannot put a result of shape {shape} in an array of shape "
            f"{out.layout.shape}. Write x = x {name.split()[1]} y."
        )
    return shape


def _resolved(operation: np.ufunc, given: Sequence[DType], out: Region | None) -> Sequence[DType]:
    """The dtypes that numpy would convert the operands to, and then that of its result."""
    name, listed = _name(operation), " and ".join(map(str, given))
    if not all(map(is_number, given)):
        raise ArgumentError(f'{name} takes numbers, not {listed}. Of a struct, use x["field"].')
    try:
        dtypes: Sequence[DType] = operation.resolve_dtypes((*given, None))
    except TypeError:
        raise ArgumentError(
            f"As in numpy, {name} does not take {listed}. Convert with .astype(np.int32) first."
        ) from None
    if out and not np.can_cast(dtypes[-1], out.layout.dtype, "same_kind"):
        raise ArgumentError(
            f"{name}= gives {dtypes[-1]}, which an array of {out.layout.dtype} cannot hold. Write "
            f"x = x {SYMBOLS[operation]} y, or convert x with .astype(np.{dtypes[-1]}) first."
        )
    return dtypes


def _beyond_range(operation: Operation, operands: Sequence[Operand]) -> Region:
    """For a Python integer that the dtype cannot hold. It compares alike with every element."""
    array, number = sorted(operands, key=lambda each: type(each) is not Region)
    dtype = array.layout.dtype
    if operation not in COMPARISONS or dtype.kind not in "biu":
        raise ArgumentError(
            f"{_name(operation)}: the number does not fit {dtype}. Convert the array first, as "
            "with .astype(np.int64) or .astype(np.float32)."
        )
    assert isinstance(operation, np.ufunc)
    zero = np.int8(0)
    answer = operation(zero, number) if operands[0] is array else operation(number, zero)
    result = shelf_for(array.session, array.layout.shape, answer.dtype).take()
    return apply(answer.dtype, [answer], result)
