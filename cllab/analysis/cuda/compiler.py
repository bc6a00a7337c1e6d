"""The whole way from CUDA C to OpenCL C. It runs in libclang's worker."""

import re
import sys
from collections.abc import Iterator, Mapping

from clang.cindex import Cursor

from cllab.analysis.cuda.c_types import (
    VOID,
    Pointer,
    Record,
    cuda_spelling,
    dtype_of,
    innermost,
)
from cllab.analysis.cuda.passes import collectives
from cllab.analysis.cuda.passes.lockstep import Lockstep
from cllab.analysis.cuda.passes.sequencing import fix_order
from cllab.analysis.cuda.passes.spaces import Versions
from cllab.analysis.cuda.passes.struct_parameters import spread_structs
from cllab.analysis.cuda.read import host_code
from cllab.analysis.cuda.read.cursors import Cpp
from cllab.analysis.cuda.read.functions import ProgramReader
from cllab.analysis.cuda.read.kernels import find_kernels
from cllab.analysis.cuda.read.parsing import ParsedFile
from cllab.analysis.cuda.translation import CudaKernel, CudaParam, Message, Refusal, Translation
from cllab.analysis.cuda.tree import Function, Variable, expressions
from cllab.analysis.cuda.write.declarations import TypeWriter, reinterprets
from cllab.analysis.cuda.write.functions import as_parameter, is_by_value, outer_parameters
from cllab.analysis.cuda.write.lines import Lines
from cllab.analysis.cuda.write.names import outer_name
from cllab.analysis.cuda.write.program import outer_variables, write_program
from cllab.analysis.cuda.write.support import ON_NVIDIA, directives_for
from cllab.analysis.parse.syntax import Kind, cursor_kind

_MAX_FRAMES = 20_000  # a sum of 2,000 terms is a tree of that depth
_OF_BLOCK = re.compile(r"\(uint\)get_(local|group|num)_")
_PREFIXES = {
    "dynamic": "extern __shared__ ",
    "bound": "__device__ ",
    "bound constant": "__constant__ ",
}


def translate(text: str) -> Translation:
    """Of a text with its includes in place. Bad source gives messages, and never raises."""
    file = ParsedFile(text)
    messages = file.messages
    if any(each.severity == "error" for each in messages):
        return Translation(tuple(messages))
    kernels, unused = find_kernels(file)
    if not kernels and (reasons := unused or file.overlooked):
        return Translation(tuple(each._replace(severity="error") for each in reasons))
    usual = sys.getrecursionlimit()
    sys.setrecursionlimit(_MAX_FRAMES)
    try:
        return _lowered(file, kernels, (*messages, *unused))
    except Refusal as refusal:
        return Translation((refusal.message,))
    except RecursionError:
        hint = "Split the longest expression, or chain of else if, into parts."
        return Translation((Message("error", "the code is nested too deeply", hint=hint),))
    finally:
        sys.setrecursionlimit(usual)


def _lowered(
    file: ParsedFile, cursors: Mapping[str, Cursor], warnings: tuple[Message, ...]
) -> Translation:
    source = bytes(file.source)
    program = ProgramReader(source, host_code.filled_names(source, file.host_functions))
    functions = {name: program.function(cursor) for name, cursor in cursors.items()}
    for function in program.functions:
        fix_order(function)
        if function.is_kernel:
            spread_structs(function)
    in_step = {kernel: collectives.stores_in_step(kernel) for kernel in functions.values()}
    in_warps = {k for k, stores in in_step.items() if collectives.uses_warps(k, stores)}
    kernels: dict[str, Function] = {}
    for name, kernel in functions.items():
        kernels[outer_name(name, kernels)] = kernel

    has_casts = reinterprets(program.functions)
    types, body = TypeWriter(program.types.records, has_casts=has_casts), Lines()
    plain = collectives.for_nvidia(kernels.values())
    if in_warps:
        body.add(f"#ifdef {ON_NVIDIA}")
    write_program({name: plain[kernel] for name, kernel in kernels.items()}, types, body)
    if in_warps:
        body.add("#else")
        lockstep = Lockstep({store for stores in in_step.values() for store in stores})
        portable = {n: lockstep.copy(k) if k in in_warps else plain[k] for n, k in kernels.items()}
        write_program(portable, types, body)
        body.add("#endif")
    out = Lines()
    for row in (*directives_for(body.text), *types.definitions()):
        out.add(row)
    out.rows += body.rows

    described = (
        CudaKernel(
            name,
            lowered,
            tuple(_params(kernel)),
            kernel in in_warps or _knows_block(kernel),
            kernel in in_warps,
            _prints(kernel),
        )
        for name, (lowered, kernel) in zip(functions, kernels.items(), strict=True)
    )
    skipped = tuple(sorted(dict.fromkeys(_host_code(file)), key=lambda each: each[1]))
    return Translation(
        warnings,
        out.text,
        tuple(line for _, line in out.rows),
        tuple(described),
        {record.name: dtype_of(record) for record in program.types.records},
        skipped,
        tuple(host_code.launches(file.tokens)) if skipped else (),
    )


def _host_code(file: ParsedFile) -> Iterator[tuple[str, int]]:
    for each in file.host_functions:
        if each.is_definition() and cursor_kind(each) in (Kind.FUNCTION, Cpp.FUNCTION_TEMPLATE):
            yield each.spelling, each.location.line
    for piece, _ in file.blanked:
        yield "", file.line_at(piece.start)


def _knows_block(kernel: Function) -> bool:
    """The global index and the grid's size in threads are the same for every block."""
    nodes = (node for each in collectives.reached(kernel) for node in expressions(each.body))
    return any(
        node.variable.storage in ("shared", "dynamic")
        if node.variable
        else _OF_BLOCK.match(node.text)
        for node in nodes
    )


def _prints(kernel: Function) -> bool:
    nodes = (node for each in collectives.reached(kernel) for node in expressions(each.body))
    return any(node.text.startswith(("printf(", "CLLAB_ASSERT(")) for node in nodes)


def _params(kernel: Function) -> Iterator[CudaParam]:
    outer = outer_parameters(outer_variables(Versions().of_kernel(kernel)))
    names: set[str] = set()
    for number, each in enumerate((*kernel.params, *outer), 1):
        if each.name in names:
            raise Refusal(
                f"{kernel.name} is given two things that are named {each.name}",
                "A launch passes each by its name, so rename one.",
                each.line,
            )
        names.add(name := each.name or f"arg{number}")
        yield _param(name, each)


def _param(name: str, variable: Variable) -> CudaParam:
    is_own = variable.storage == "private" or is_by_value(variable)
    type_ = variable.type if is_own else as_parameter(variable)
    element = innermost(type_.target if isinstance(type_, Pointer) else type_)
    declared = variable.declared or _PREFIXES[variable.storage] + cuda_spelling(type_)
    is_constant = variable.storage == "bound constant" and not is_own
    lanes = max(element.lanes, 1) if isinstance(element, Record) else 1
    return CudaParam(
        name,
        declared,
        cuda_spelling(element),
        None if element == VOID else dtype_of(element),
        lanes,
        dtype_of(variable.type).itemsize // dtype_of(element).itemsize if is_constant else 0,
    )
