"""Types and declarations as OpenCL C spells them."""

from collections.abc import Iterable

from cllab.analysis.cuda.c_types import BOOL, Array, CType, Number, Pointer, Record, alignment_of
from cllab.analysis.cuda.passes.spaces import Spaces, in_global
from cllab.analysis.cuda.write.lines import Lines
from cllab.analysis.cuda.write.names import variable_name


class TypeWriter:
    def __init__(self, records: Iterable[Record]) -> None:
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
        return " ".join(filter(None, [qualifiers, self._plain(type_), name]))

    def definitions(self, out: Lines) -> None:
        for record in self._tags:
            fields = [
                self.declared(each.type, in_global(each.type), variable_name(each.name))
                + aligned(each.alignment)
                for each in record.fields
            ]
            natural = max((alignment_of(each.type) for each in record.fields), default=1)
            alignment = aligned(record.alignment if record.alignment > natural else 0)
            body = "; ".join(fields) or "char cllab_empty"  # C++ gives an empty struct one byte
            out.add(f"{self._plain(record)} {{ {body}; }}{alignment};")

    def _plain(self, type_: Number | Record) -> str:
        if isinstance(type_, Record):
            return f"{'union' if type_.is_union else 'struct'} {self._tags[type_]}"
        return "uchar" if type_ == BOOL else type_.name


def aligned(alignment: int) -> str:
    return f" __attribute__((aligned({alignment})))" if alignment else ""
