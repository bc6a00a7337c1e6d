"""What warps and blocks do together, as OpenCL C: in PTX for NVIDIA, or through shared memory."""

from collections.abc import Collection
from dataclasses import replace

from cllab.analysis.cuda.building import builtin
from cllab.analysis.cuda.builtins import FENCES, SHUFFLES
from cllab.analysis.cuda.c_types import ULONG, VOID
from cllab.analysis.cuda.passes.spaces import Versions
from cllab.analysis.cuda.tree import Expr, Function, Op, callees, expressions, rewritten
from cllab.analysis.graphs import reachable

BARRIER = f"barrier({FENCES})"

_IN_PTX = {
    "sync": "cuda_ptx_sync({0})",
    "active": "cuda_ptx_active()",
    "ballot": "cuda_ptx_ballot({0}, {1})",
    "count": "cuda_ptx_count({0})",
}


def reached(kernel: Function) -> list[Function]:
    return reachable([kernel], callees)


def stores_in_step(kernel: Function) -> set[Expr]:
    """Its stores to volatile shared memory. Older books rely on a warp making each as one."""
    versions = Versions()
    versions.of_kernel(kernel)
    return {
        node
        for version in versions.all.values()
        for node in version.nodes
        if node.is_volatile and version.where(node.operands[0]) == "local"
    }


def uses_warps(kernel: Function, in_step: Collection[Expr]) -> bool:
    nodes = (node for function in reached(kernel) for node in expressions(function.body))
    return bool(in_step) or any(n.op is Op.COLLECTIVE and n.text != "barrier" for n in nodes)


def for_nvidia(kernels: Collection[Function]) -> dict[Function, Function]:
    """Copies of all that the kernels reach. For a kernel with no warps, they suit any device."""
    copies = {f: replace(f) for kernel in kernels for f in reached(kernel)}

    def lowered(node: Expr) -> Expr:
        if node.function:
            return replace(node, function=copies[node.function])
        if node.op is not Op.COLLECTIVE:
            return node
        if node.text == "barrier":
            return builtin(BARRIER, VOID, node.line)
        template = _IN_PTX.get(node.text, "")
        if node.text in SHUFFLES.values():
            width = 64 if node.type == ULONG else 32
            template = f"cuda_ptx_{node.text}_{width}({{0}}, {{1}}, {{2}}, {{3}})"
        return builtin(template, node.type, node.line, *node.operands)

    for copy in copies.values():
        copy.body = rewritten(copy.body, lowered)
    return copies
