"""Types and declarations as OpenCL C spells them."""

from collections.abc import Iterable

from cllab.analysis.cuda.c_types import (
    BOOL,
    VOID,
    Array,
    CType,
    Number,
    Pointer,
    Record,
    alignment_of,
)
from cllab.analysis.cuda.passes.spaces import Spaces, in_global
from cllab.analysis.cuda.tree import Function, Op, expressions
from cllab.analysis.cuda.write.names import variable_name

_MAY_ALIAS = " __attribute__((may_alias))"


class TypeWriter:
    """If the program `has_casts`, any of its pointers may lead to memory of another type.

    CUDA code often reads floats as int4, say, so no optimiser may assume that those never overlap.
    """

    def __init__(self, records: Iterable[Record], *, has_casts: bool) -> None:
        self.has_casts = has_casts
        self._aliasing: dict[str, None] = {}  # the numbers that are pointed to
        self._tags: dict[Record, str] = {}
        for record in records:
            taken = self._tags.values()
            self._tags[record] = (
                f"cuda_{record.name}" if record.lanes else variable_name(record.name, taken)
            )

    def declared(self, type_: CType, spaces: Spaces, name: str = "", qualifiers: str = "") -> str:
        """`qualifiers` are those of the thing itself. With no name, it is a type's name."""
        if isinstance(type_, Array):
            name = f"({name})" if name.startswith("*") else name
            return self.declared(type_.element, spaces, f"{name}[{type_.count or ''}]", qualifiers)
        if isinstance(type_, Pointer):
            space = spaces[0] or "global"
            words = [f"__{space}", "const" * (type_.const and space != "constant")]
            inner = " ".join(filter(None, [*words, "volatile" * type_.volatile]))
            return self.declared(
                type_.target, spaces[1:], "*" + f"{qualifiers} {name}".strip(), inner
            )
        plain = self._plain(type_)
        if self.has_casts and "*" in name and isinstance(type_, Number) and type_ != VOID:
            self._aliasing[plain], plain = None, f"cuda_any_{plain}"
        return " ".join(filter(None, [qualifiers, plain, name]))

    def definitions(self) -> list[str]:
        """Of every type that has been spelt so far."""
        rows = []
        for record in self._tags:
            fields = [
                self.declared(each.type, in_global(each.type), variable_name(each.name))
                + aligned(each.alignment)
                for each in record.fields
            ]
            natural = max((alignment_of(each.type) for each in record.fields), default=1)
            alignment = aligned(record.alignment if record.alignment > natural else 0)
            body = "; ".join(fields) or "char cllab_empty"  # C++ gives an empty struct one byte
            rows.append(
                f"{self._plain(record)} {{ {body}; }}{alignment}{_MAY_ALIAS * self.has_casts};"
            )
        return [*(f"typedef {each} cuda_any_{each}{_MAY_ALIAS};" for each in self._aliasing), *rows]

    def _plain(self, type_: Number | Record) -> str:
        if isinstance(type_, Record):
            return f"{'union' if type_.is_union else 'struct'} {self._tags[type_]}"
        return "uchar" if type_ == BOOL else type_.name


def reinterprets(functions: Iterable[Function]) -> bool:
    """Whether they may read memory as another type: by a cast, a union or two extern arrays."""
    nodes = [node for function in functions for node in expressions(function.body)]
    dynamic = {n.type for n in nodes if n.variable and n.variable.storage == "dynamic"}
    return len(dynamic) > 1 or any(
        (node.op is Op.CAST and isinstance(node.type, Pointer))
        or (node.op is Op.MEMBER and getattr(node.operands[0].type, "is_union", False))
        for node in nodes
    )


def aligned(alignment: int) -> str:
    return f" __attribute__((aligned({alignment})))" if alignment else ""
