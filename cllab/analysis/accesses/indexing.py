"""Whether a kernel indexes its arrays by the global id alone, so that their size is its range."""

import contextlib
import re
from collections.abc import Sequence

from cllab.analysis import index_algebra as algebra
from cllab.analysis.accesses.uses import Use, use_of, whole_place
from cllab.analysis.index_algebra import Polynomial, Uncertain
from cllab.analysis.parse import syntax
from cllab.analysis.parse.call_graph import CallGraph, Definition
from cllab.analysis.parse.syntax import Kind, Node, TypeKind, identity
from cllab.model.safety import Formula
from cllab.model.signature import Indexing, Param

_ONE_AXIS = re.compile(r"get_((global|local|group)_id|(global|local)_size|num_groups)")
_ANY_AXIS = re.compile(r"get_(work_dim|(global|local)_linear_id)")
_GROUP_BUILTINS = re.compile(
    r"get_(local_|group_id|num_groups|enqueued_|global_linear_id|global_offset|work_dim).*"
    r"|.*(work_group|sub_group|barrier).*"
)
IMAGE_DIMENSIONS = {"image1d_t": 1, "image1d_buffer_t": 1, "image2d_t": 2, "image3d_t": 3}
_BRANCHES = frozenset((Kind.CONDITIONAL, Kind.GENERIC, Kind.SIZEOF, *range(Kind.IF, Kind.ASSEMBLY)))
_SHORT_PRODUCTS = ("mul24", "mad24")
_MAX_DEPTH = 60
_MAX_CALLS = 3


def find_indexing(
    kernel: Definition, params: Sequence[Param], calls: CallGraph
) -> dict[str, Indexing] | None:
    axes, externals = find_dimensions(kernel, calls), calls.externals(calls.reachable(kernel))
    if axes is None or any(_GROUP_BUILTINS.fullmatch(each.spelling) for each in externals):
        return None
    reader = _IndexReader(kernel, calls)
    found = {}
    try:
        for param, cursor in zip(params, kernel.params, strict=True):
            if param.kind in ("pointer", "image"):
                uses = kernel.references.get(identity(cursor), ())
                ways = {reader.indexing(use, param) for use in uses} - {None}
                if len(ways) > 1:
                    return None
                if way := next(iter(ways), None):
                    found[param.name] = way
    except Uncertain:
        return None
    return found if {way.dimensions for way in found.values()} == {axes} else None


def find_indices(
    kernel: Definition, params: Sequence[Param], calls: CallGraph
) -> dict[str, frozenset[Formula]]:
    """Of each written array on its own, so that a stencil's output is known as well."""
    if not kernel.whole or any(callee.spelling in _SHORT_PRODUCTS for _, callee in kernel.calls):
        return {}
    reader, found = _IndexReader(kernel, calls), {}
    for param, cursor in zip(params, kernel.params, strict=True):
        if param.space != "global" or not param.written or param.dtype is None or param.dtype.names:
            continue
        with contextlib.suppress(Uncertain):
            uses = kernel.references.get(identity(cursor), ())
            indices = [each for use in uses if (each := reader.index(use, param)) is not None]
            # An offset often changes from launch to launch, and each would be proved again.
            if not any(_is_offset(term) for index in indices for term in index):
                found[param.name] = frozenset(map(algebra.formula, indices))
    return found


def _is_offset(term: Sequence[algebra.Symbol]) -> bool:
    return any(each.axis < 0 for each in term) and all(each.name != algebra.ID for each in term)


def find_dimensions(kernel: Definition, calls: CallGraph) -> int | None:
    """How many dimensions the work-item functions ask about; None if that is not certain."""
    axes = 0
    for function in calls.reachable(kernel):
        if not function.whole:
            return None
        for call, callee in function.calls:
            name = callee.spelling
            if calls.is_opaque(callee) or _ANY_AXIS.fullmatch(name):
                return None
            if _ONE_AXIS.fullmatch(name):
                if (axis := constant_axis(call)) is None:
                    return None
                axes = max(axes, axis + 1)
    return axes or None


def is_branchless(kernel: Definition) -> bool:
    """Whether every expression in its own body is sure to be evaluated."""
    return not any(
        node.kind in _BRANCHES
        or node.operator in ("&&", "||")
        or (node.kind == Kind.IMPLICIT and len(node.children) > 1)  # such as a ?: b
        for node in kernel.nodes
    )


def constant_axis(call: Node) -> int | None:
    axis = syntax.integer_value(call.children[-1].cursor)
    return axis if axis in range(3) else None


def _outside_casts(node: Node) -> Node:
    while node.parent.kind in (Kind.IMPLICIT, Kind.PARENTHESES):
        node = node.parent
    return node


def _discards(node: Node) -> bool:
    return node.kind == Kind.CAST and node.type_kind == TypeKind.VOID


def _element_size(pointer: Node) -> int:
    return int(pointer.cursor.type.get_canonical().get_pointee().get_size())


class _IndexReader:
    def __init__(self, kernel: Definition, calls: CallGraph) -> None:
        self._kernel = kernel
        self._calls = calls
        self._values: dict[int, Polynomial] = {}

    def indexing(self, reference: Node, param: Param) -> Indexing | None:
        """How one use indexes its array or image; None if it touches no element."""
        parent = _outside_casts(reference).parent
        if param.kind == "image":
            return None if _discards(parent) else self._image(parent, param)
        index = self.index(reference, param)
        return None if index is None else algebra.array_indexing(index)

    def index(self, reference: Node, param: Param) -> Polynomial | None:
        node = _outside_casts(reference)
        parent = node.parent
        if _discards(parent):
            return None
        if parent.kind == Kind.SUBSCRIPT:
            element = parent
        elif parent.kind == Kind.BINARY and parent.operator == "+":
            element = _outside_casts(parent).parent
            if element.operator != "*":
                raise Uncertain
        else:
            raise Uncertain
        if param.space == "local" or element.type_kind in syntax.ARRAY_KINDS:
            raise Uncertain
        self._check_stays_inside(element)
        index = next(child for child in parent.children if child is not node)
        return self._value(index, 0)

    def _check_stays_inside(self, element: Node) -> None:
        """From &a[i] any element can be reached, unless only atomics take it."""
        place = whole_place(element)
        if use_of(place) is Use.ADDRESSED and place.parent.kind == Kind.UNARY:
            self._check_takes_one(_outside_casts(place.parent))

    def _check_takes_one(self, pointer: Node, depth: int = 0) -> None:
        """It goes to a built-in atomic, or to a function that only hands it on to those."""
        call = pointer.parent
        if self._calls.builtin_called(call).startswith(("atomic_", "atom_")):
            return
        callee = call.target if call.kind == Kind.CALL else None
        function = None if callee is None else self._calls.definition(callee)
        index = call.children.index(pointer) - 1
        if not function or index >= len(function.params) or depth > _MAX_CALLS:
            raise Uncertain
        for use in function.references.get(identity(function.params[index]), ()):
            use = _outside_casts(use)
            while use.parent.kind == Kind.CAST and _element_size(use.parent) == _element_size(use):
                use = _outside_casts(use.parent)
            self._check_takes_one(use, depth + 1)

    def _image(self, call: Node, param: Param) -> Indexing | None:
        name = self._calls.builtin_called(call)
        if name.startswith("get_image_"):
            return None
        if not name.startswith(("read_image", "write_image")):
            raise Uncertain
        if param.type_name not in IMAGE_DIMENSIONS:
            raise Uncertain
        dimensions = IMAGE_DIMENSIONS[param.type_name]
        position = next(each for each in call.children[2:] if each.type_kind != TypeKind.SAMPLER)
        lanes = [position] if dimensions == 1 else self._lanes(position)
        return algebra.image_indexing(self._value(lanes[axis], 0) for axis in range(dimensions))

    def _lanes(self, vector: Node) -> list[Node]:
        """The expression of each lane of a vector literal, or of a variable that holds one."""
        for _ in range(_MAX_DEPTH):
            if vector.type_kind not in syntax.VECTOR_KINDS:
                break
            if vector.kind == Kind.INITIALISERS:
                if len(vector.children) != vector.cursor.type.get_canonical().element_count:
                    break
                return vector.children
            if vector.kind == Kind.REFERENCE:
                vector = self._only_value(self._variable(vector))
            elif vector.kind in (Kind.IMPLICIT, Kind.PARENTHESES, Kind.COMPOUND_LITERAL, Kind.CAST):
                if len(vector.children) != 1 or may_swizzle(vector):
                    break
                vector = vector.children[0]
            else:
                break
        raise Uncertain

    def _variable(self, reference: Node) -> Node:
        target = reference.target
        if target is None or identity(target) not in self._kernel.variables:
            raise Uncertain
        return self._kernel.variables[identity(target)]

    def _changes(self, variable: Node) -> list[Node]:
        places = map(whole_place, self._kernel.references[identity(variable.cursor)])
        return [place for place in places if use_of(place) is not Use.READ]

    def _only_value(self, variable: Node) -> Node:
        """A local's initialiser or, failing one, its one assignment, which no branch holds."""
        changes = self._changes(variable)
        if variable.kind == Kind.VARIABLE and variable.children and not changes:
            return variable.children[-1]
        if variable.kind == Kind.VARIABLE and not variable.children and len(changes) == 1:
            assignment = changes[0].parent
            unconditional = assignment.parent is variable.parent.parent
            if assignment.operator == "=" and changes[0].kind == Kind.REFERENCE and unconditional:
                return assignment.children[1]
        raise Uncertain

    def _value(self, node: Node, depth: int) -> Polynomial:
        size = node.cursor.type.get_canonical().get_size()
        if node.type_kind not in syntax.INTEGER_KINDS or size < 4 or depth > _MAX_DEPTH:
            raise Uncertain
        if node.kind in (Kind.IMPLICIT, Kind.PARENTHESES, Kind.CAST) and len(node.children) == 1:
            inner = node.children[0]
            if inner.type_kind in syntax.VECTOR_KINDS:
                inner = self._lanes(inner)[lane_of(node, self._kernel.source)]
            return self._value(inner, depth + 1)
        if node.kind == Kind.REFERENCE:
            return self._variable_value(self._variable(node), depth + 1)
        if node.kind == Kind.INTEGER and (number := syntax.integer_value(node.cursor) or -1) > 0:
            return {(): number}

        operation = node.operator if node.kind == Kind.BINARY else self._calls.builtin_called(node)
        if operation in (algebra.ID, algebra.SIZE) and (axis := constant_axis(node)) is not None:
            return algebra.symbol(operation, axis)
        if operation not in ("+", "*", *_SHORT_PRODUCTS):
            raise Uncertain
        operands = node.children[1:] if node.kind == Kind.CALL else node.children
        left, right, *added = (self._value(operand, depth + 1) for operand in operands)
        summands = (left, right) if operation == "+" else (algebra.multiply(left, right),)
        return algebra.add(*summands, *added)

    def _variable_value(self, variable: Node, depth: int) -> Polynomial:
        key = identity(variable.cursor)
        if key not in self._values:
            if variable.kind == Kind.PARAMETER and not self._changes(variable):
                self._values[key] = algebra.symbol(variable.cursor.spelling)
            else:
                self._values[key] = self._value(self._only_value(variable), depth)
        return self._values[key]


def lane_of(swizzle: Node, source: bytes) -> int:
    """libclang does not say which lane `position.x` takes, so the text has to."""
    base, extent = swizzle.children[0], swizzle.cursor.extent
    written = source[extent.start.offset : extent.end.offset].decode(errors="replace")
    found = re.fullmatch(r"(\w+)\s*\.\s*(?:([xyz])|s([012]))", written)
    if not found or base.kind != Kind.REFERENCE or base.cursor.spelling != found[1]:
        raise Uncertain
    return "xyz".index(found[2]) if found[2] else int(found[3])


def may_swizzle(node: Node) -> bool:
    """libclang shows a swizzle as an implicit cast. A plain load takes only one."""
    inner = node.children[0]
    while inner.kind == Kind.PARENTHESES:
        inner = inner.children[0]
    return node.kind == Kind.IMPLICIT and inner.kind not in (Kind.REFERENCE, Kind.COMPOUND_LITERAL)
