"""A kernel's struct that holds pointers, as a parameter for each field: `A.rows` is `A_rows`.

OpenCL takes a buffer only as an argument of its own. The kernel puts the struct together again.
"""

from cllab.analysis.cuda.c_types import Array, Pointer, Record, cuda_spelling, holds_pointer
from cllab.analysis.cuda.translation import Refusal
from cllab.analysis.cuda.tree import Do, Expr, Function, Op, Stmt, Variable, named


def spread_structs(kernel: Function) -> None:
    params: list[Variable] = []

    def taken(variable: Variable) -> Expr:
        type_ = variable.type
        if isinstance(type_, Record) and holds_pointer(type_) and not type_.is_union:
            fields = [
                Variable(f"{variable.name}_{each.name}", each.type, variable.line)
                for each in type_.fields
            ]
            return Expr(Op.AGGREGATE, type_, 0, operands=tuple(map(taken, fields)))
        _check(variable)
        variable.declared = variable.declared or cuda_spelling(type_)
        params.append(variable)
        return named(variable, 0)

    values = [(each, taken(each)) for each in kernel.params]
    first = (Stmt(Do.DECLARE, 0, v, variable=each) for each, v in values if v.op is Op.AGGREGATE)
    kernel.params, kernel.body = params, (*first, *kernel.body)


def _check(param: Variable) -> None:
    type_ = param.type
    if isinstance(type_, Array):
        what = f"{param.name}, an array in a struct that holds pointers,"
    elif isinstance(type_, Pointer) and isinstance(type_.target, Pointer):
        what = "a pointer to pointers"
    elif holds_pointer(type_.target if isinstance(type_, Pointer) else type_):
        what = "an array or a union that holds pointers"
    else:
        return
    raise Refusal(
        f"{what} cannot be passed to a kernel",
        "Make each array a parameter of its own, and index it as a[row * width + column].",
        param.line,
    )
