"""One version of a function as OpenCL C."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from cllab.analysis.cuda.building import zero
from cllab.analysis.cuda.c_types import Array, CType, Pointer, Record, alignment_of, innermost
from cllab.analysis.cuda.passes.spaces import Version, home_of, in_global
from cllab.analysis.cuda.tree import Do, Stmt, Variable, statements
from cllab.analysis.cuda.write.declarations import TypeWriter, aligned
from cllab.analysis.cuda.write.expressions import ExpressionWriter
from cllab.analysis.cuda.write.lines import Lines
from cllab.analysis.cuda.write.names import variable_name
from cllab.analysis.source.renaming import TEMPORARY

_WORDS = {Do.BREAK: "break", Do.CONTINUE: "continue"}
_WIDEST_ACCESS = 16


def own_variables(version: Version) -> list[Variable]:
    function = version.function
    declared = (each.variable for each in statements(function.body) if each.variable)
    return [*function.params, *function.temporaries, *declared]


def outer_parameters(outer: Sequence[Variable]) -> list[Variable]:
    """Those of a kernel's outer variables that a launch gives. One stands for all extern ones."""
    bound = [each for each in outer if each.storage.startswith("bound")]
    return [*bound, *[each for each in outer if each.storage == "dynamic"][:1]]


def as_parameter(variable: Variable) -> CType:
    """The pointer by which an outer variable is passed."""
    target = variable.type.element if isinstance(variable.type, Array) else variable.type
    return Pointer(target, volatile=variable.is_volatile)


def is_by_value(variable: Variable) -> bool:
    """To a kernel."""
    return home_of(variable) == "private"


class FunctionWriter:
    """OpenCL C has shared and bound variables only in kernels, so other functions are passed them.

    `calls` has each version's name and outer variables, and `tables` the names of constants.
    """

    def __init__(
        self,
        version: Version,
        types: TypeWriter,
        calls: Mapping[Version, tuple[str, list[Variable]]],
        tables: Mapping[Variable, str],
        out: Lines,
    ) -> None:
        self._version, self._types, self._out, self._has_casts = (
            version,
            types,
            out,
            types.has_casts,
        )
        self._name, self._outer = calls[version]
        self._names = {**tables, **self._chosen_names(tables.values())}
        by_pointer = self._outer
        if version.function.is_kernel:
            by_pointer = [v for v in by_pointer if v.storage != "shared" and not is_by_value(v)]
        self._write = ExpressionWriter(types, self._names, frozenset(by_pointer), version, calls)

    def write(self) -> None:
        function, version, add = self._version.function, self._version, self._out.add
        params = [self._declared(each) for each in function.params]
        if function.is_kernel:
            params += map(self._given, outer_parameters(self._outer))
        else:
            params += (self._pointer(each, self._names[each]) for each in self._outer)
        head = f"{self._name}({', '.join(params) or 'void'})"
        head = self._types.declared(function.result, version.result, head)
        add(
            f"{'__kernel' if function.is_kernel else 'static'} {function.attributes}{head} {{",
            function.line,
        )
        if function.is_kernel:
            self._shared_memory()
        for each in function.temporaries:
            add(f"{self._declared(each)} = {self._write.initial(zero(each.type, 0))};", 0, 1)
        self._block(function.body, 1)
        add("}", function.end_line)
        add("")

    def _chosen_names(self, tables: Iterable[str]) -> dict[Variable, str]:
        """Variables in different blocks may share a name, as they do in the source."""
        names: dict[Variable, str] = {}
        taken = set(tables)
        for number, each in enumerate(own_variables(self._version), 1):
            if each.storage == "temporary":
                names[each] = f"{TEMPORARY}{number}"
            elif each in self._version.function.params:
                names[each] = variable_name(each.name or f"arg{number}", {*taken, *names.values()})
            else:
                names[each] = variable_name(each.name)
        for each in self._outer:
            names[each] = variable_name(each.name, {*taken, *names.values()})
        return names

    def _declared(self, variable: Variable, space: str = "") -> str:
        words = [space, "volatile" * variable.is_volatile, "restrict" * variable.is_restrict]
        spaces, name = self._version.of_variable(variable), self._names[variable]
        return self._types.declared(variable.type, spaces, name, " ".join(filter(None, words)))

    def _pointer(self, outer: Variable, name: str) -> str:
        spaces = (home_of(outer), *in_global(outer.type))
        return self._types.declared(as_parameter(outer), spaces, name)

    def _given(self, outer: Variable) -> str:
        """A kernel's parameter for an outer variable."""
        if outer.storage == "dynamic" and (name := self._aligned_memory()):
            return f"__local uint4 *{name}"
        return (
            self._declared(outer)
            if is_by_value(outer)
            else self._pointer(outer, self._names[outer])
        )

    def _aligned_memory(self) -> str:
        """The name of the parameter behind the extern arrays; empty if it is just the only one.

        NVIDIA's driver aligns that memory for the numbers that it is declared with, and no more.
        """
        first, *others = (each for each in self._outer if each.storage == "dynamic")
        if others or self._has_casts or isinstance(innermost(first.type), Record):
            return variable_name(first.name, set(self._names.values()))
        return ""

    def _alignment(self, variable: Variable) -> str:
        """Code that reads an array as float4 seldom asks for the alignment, and nvcc gives it."""
        may_be_wide = self._has_casts or variable.storage == "shared"
        is_needed = variable.alignment or (may_be_wide and isinstance(variable.type, Array))
        return aligned(
            _WIDEST_ACCESS if is_needed and alignment_of(variable.type) < _WIDEST_ACCESS else 0
        )

    def _shared_memory(self) -> None:
        for each in (each for each in self._outer if each.storage == "shared"):
            self._out.add(
                f"{self._declared(each, '__local')}{self._alignment(each)};", each.line, 1
            )
        dynamic = [each for each in self._outer if each.storage == "dynamic"]
        for each in dynamic if dynamic and self._aligned_memory() else ():
            start = f"({self._pointer(each, '')}){self._aligned_memory()}"
            self._out.add(f"{self._pointer(each, self._names[each])} = {start};", 0, 1)

    def _block(self, body: Sequence[Stmt], depth: int) -> None:
        for each, following in zip(body, [*body[1:], None], strict=False):
            if each.do in (Do.CASE, Do.LABEL):
                label = variable_name(each.text) if each.do is Do.LABEL else "default"
                label = f"case {self._write.whole(each.value)}" if each.value else label
                is_bare = following is None or following.do is Do.DECLARE  # which C does not allow
                self._out.add(f"{label}:{';' * is_bare}", each.line, depth)
            else:
                self._statement(each, depth)

    def _statement(self, each: Stmt, depth: int) -> None:
        def add(code: str, line: int = each.line) -> None:
            self._out.add(code, line, depth)

        def braced(head: str, body: Sequence[Stmt]) -> None:
            add(f"{head} {{".lstrip())
            self._block(body, depth + 1)

        value = self._write.whole(each.value) if each.value and not each.variable else ""
        match each.do:
            case Do.DECLARE | Do.EVALUATE:
                add(f"{self._simple(each)};")
            case Do.RETURN:
                add(f"return {value};" if value else "return;")
            case Do.GOTO:
                add(f"goto {variable_name(each.text)};")
            case Do.BREAK | Do.CONTINUE:
                add(f"{_WORDS[each.do]};")
            case Do.FOR if len(each.other) > 1:
                braced("", [*each.other, replace(each, other=())])
                add("}")
            case Do.FOR:
                if each.text:
                    add(each.text)
                start = self._simple(each.other[0]) if each.other else ""
                step = self._write.whole(each.step) if each.step else ""
                is_while = value and not (start or step)
                braced(
                    f"while ({value})" if is_while else f"for ({start}; {value}; {step})", each.body
                )
                add("}")
            case Do.DO_WHILE:
                braced("do", each.body)
                add(f"}} while ({value});", each.value.line if each.value else 0)
            case _:
                braced(
                    {Do.IF: f"if ({value})", Do.SWITCH: f"switch ({value})"}.get(each.do, ""),
                    each.body,
                )
                if each.other:
                    braced("} else", each.other)
                add("}")

    def _simple(self, each: Stmt) -> str:
        if not each.variable:
            assert each.value
            return self._write.whole(each.value)
        initial = f" = {self._write.initial(each.value)}" if each.value else ""
        return self._declared(each.variable) + self._alignment(each.variable) + initial
