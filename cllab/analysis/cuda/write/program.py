"""Kernels and all that they reach, as OpenCL C."""

from collections.abc import Mapping

from cllab.analysis.cuda.c_types import alignment_of
from cllab.analysis.cuda.passes.spaces import Version, Versions
from cllab.analysis.cuda.tree import Function, Variable
from cllab.analysis.cuda.write.declarations import TypeWriter, aligned
from cllab.analysis.cuda.write.expressions import ExpressionWriter
from cllab.analysis.cuda.write.functions import FunctionWriter, own_variables
from cllab.analysis.cuda.write.lines import Lines
from cllab.analysis.cuda.write.names import outer_name, variable_name
from cllab.analysis.cuda.write.support import helpers_for
from cllab.analysis.graphs import reachable


def write_program(kernels: Mapping[str, Function], types: TypeWriter, out: Lines) -> None:
    """`kernels` are by their names in OpenCL C."""
    versions = Versions()
    names = {versions.of_kernel(kernel): name for name, kernel in kernels.items()}
    used = set(reachable(names, lambda version: version.callees.values()))
    ordered = [each for each in versions.all.values() if each in used]
    outer = {each: outer_variables(each) for each in ordered}
    variables = [v for each in ordered for v in (*own_variables(each), *outer[each])]
    taken = {*kernels, *(variable_name(each.name) for each in variables if each.storage != "table")}

    def claim(name: str) -> str:
        taken.add(found := outer_name(name, taken))
        return found

    tables = {
        each: claim(each.name) for each in dict.fromkeys(variables) if each.storage == "table"
    }
    calls = {
        each: (names.get(each) or claim(each.function.name), [v for v in found if v not in tables])
        for each, found in outer.items()
    }
    code = Lines()
    for table, name in tables.items():
        assert table.value
        alignment = aligned(16 if types.has_casts and alignment_of(table.type) < 16 else 0)
        value = ExpressionWriter(types, {}).initial(table.value)
        code.add(
            f"{types.declared(table.type, (), name, '__constant')}{alignment} = {value};",
            table.line,
        )
    for each in ordered:
        FunctionWriter(each, types, calls, tables, code).write()
    for row in helpers_for(code.text):
        out.add(row)
    out.rows += code.rows


def outer_variables(version: Version) -> list[Variable]:
    """Those that it uses, itself or through calls, in the order of the source."""
    reached = reachable([version], lambda each: each.callees.values())
    named = dict.fromkeys(node.variable for each in reached for node in each.nodes)
    found = (each for each in named if each and each.storage not in ("private", "temporary"))
    return sorted(found, key=lambda each: (each.line, each.column))
