"""Kernels in which each work-group takes one tile of an array: its total, or its running sums.

Totals of totals keep the rounding error small, as numpy's pairwise sums do, and the order of the
additions is the same in every run.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cllab.engine.devices.session import Resource, Session
from cllab.engine.operations.elements import DType, converted, value_type
from cllab.engine.operations.formulas import formula, identity
from cllab.engine.operations.kernel_text import KernelText, Placed
from cllab.model.device_info import DeviceInfo
from cllab.model.ndrange import Sizes

TILE = 8192

_TOTAL = """
    size_t item = get_local_id(0), first = get_group_id(0) * TILE + item, count = COUNT;
    VALUE lanes[LANES];
    for (int lane = 0; lane < LANES; lane++) lanes[lane] = IDENTITY;
    if (first - item + TILE <= count) {
        for (int turn = 0; turn < TILE / GROUP; turn += LANES) {
            #pragma unroll
            for (int lane = 0; lane < LANES; lane++) {
                size_t i = first + (size_t)(turn + lane) * GROUP;
                LOAD
                lanes[lane] = combine(lanes[lane], term);
            }
        }
    } else {
        for (size_t start = first; start < count; start += LANES * GROUP) {
            #pragma unroll
            for (int lane = 0; lane < LANES; lane++) {
                size_t i = start + lane * GROUP;
                if (i < count) { LOAD lanes[lane] = combine(lanes[lane], term); }
            }
        }
    }
    VALUE total = lanes[0];
    #pragma unroll
    for (int lane = 1; lane < LANES; lane++) total = combine(total, lanes[lane]);
#if GROUP > 1
    local VALUE totals[GROUP];
    totals[item] = total;
    for (int reach = GROUP / 2; reach; reach /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (item < reach) totals[item] = total = combine(total, totals[item + reach]);
    }
#endif
    if (item == 0) { size_t i = get_group_id(0); STORE }
"""

_RUNNING_SUMS = """
    size_t item = get_local_id(0), tile = get_group_id(0), count = COUNT;
    VALUE before = IDENTITY, sums[LANES];
    if (tile) { size_t i = tile - 1; CARRY }
#if GROUP > 1
    local VALUE totals[GROUP];
#endif
    for (size_t start = tile * TILE; start < (tile + 1) * TILE && start < count;
         start += GROUP * LANES) {
        VALUE own = IDENTITY, lower = before;
        #pragma unroll
        for (int lane = 0; lane < LANES; lane++) {
            size_t i = start + item * LANES + lane;
            if (i < count) { LOAD own = combine(own, term); }
            sums[lane] = own;
        }
#if GROUP > 1
        for (int reach = 1; reach < GROUP; reach *= 2) {
            totals[item] = own;
            barrier(CLK_LOCAL_MEM_FENCE);
            if (item >= reach) own = combine(totals[item - reach], own);
            barrier(CLK_LOCAL_MEM_FENCE);
        }
        totals[item] = own;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (item) lower = combine(before, totals[item - 1]);
        own = totals[GROUP - 1];
        barrier(CLK_LOCAL_MEM_FENCE);
#endif
        before = combine(before, own);
        #pragma unroll
        for (int lane = 0; lane < LANES; lane++) {
            size_t i = start + item * LANES + lane;
            VALUE total = combine(lower, sums[lane]);
            if (i < count) { STORE }
        }
    }
"""


class Pass(NamedTuple):
    """Its arguments are the sources' buffers, the target's, and `numbers`."""

    kernel: Resource
    numbers: bytes
    sizes: Sizes
    local: Sizes


class Combining(NamedTuple):
    """How elements are put together."""

    name: str
    operation: np.ufunc
    dtype: DType


def tile_count(count: int) -> int:
    return max(1, -(-count // TILE))


def group_size(info: DeviceInfo) -> int:
    """A CPU does best with one work-item for a tile, whose lanes become its vector's."""
    return (
        1
        if info.kind in ("cpu", "simulator")
        else min(256, 1 << info.max_group_size.bit_length() - 1)
    )


def totals(
    session: Session, how: Combining, sources: Sequence[Placed], target: Placed, divisor: int | None
) -> Pass:
    """Of one array, or of the products of two."""
    text = KernelText(session, how.name)
    load = _load(text, how, sources)
    real = value_type(how.dtype).removesuffix("2")
    finish = "" if divisor is None else f"total /= ({real}){text.number(divisor)};"
    store = finish + text.target(target, converted("total", how.dtype, target.layout.dtype))
    return _built(session, text, how, _TOTAL, sources[0].layout.size, LOAD=load, STORE=store)


def running_sums(
    session: Session, how: Combining, source: Placed, carries: Placed | None, target: Placed
) -> Pass:
    """`carries` are the running sums of the tiles' totals. It is a second source, if given."""
    text = KernelText(session, how.name)
    load = _load(text, how, [source])
    carry = f"before = {text.source(carries)};" if carries else ""
    store = text.target(target, converted("total", how.dtype, target.layout.dtype))
    count = source.layout.size
    return _built(session, text, how, _RUNNING_SUMS, count, LOAD=load, CARRY=carry, STORE=store)


def _load(text: KernelText, how: Combining, sources: Sequence[Placed]) -> str:
    lines, kind = [], text.use(how.dtype)
    for variable, source in zip("ab", sources, strict=False):
        old = source.layout.dtype
        lines.append(f"{value_type(old)} old_{variable} = {text.source(source)};")
        lines.append(f"{kind} {variable} = {converted(f'old_{variable}', old, how.dtype)};")
    term = formula(np.multiply, [how.dtype] * 2) if len(sources) > 1 else "a"
    return " ".join([*lines, f"{kind} term = {term};"])


def _built(
    session: Session, text: KernelText, how: Combining, body: str, count: int, **parts: str
) -> Pass:
    kind, group = text.use(how.dtype), group_size(session.info)
    macros = {
        "TILE": TILE,
        "GROUP": group,
        "LANES": 16 if group == 1 else 8,
        "VALUE": kind,
        "IDENTITY": identity(how.operation, how.dtype),
        "COUNT": text.number(count),
        **parts,
    }
    text.helper("".join(f"#define {name} {value}\n" for name, value in macros.items()))
    combined = formula(how.operation, [how.dtype] * 2)
    text.helper(f"{kind} combine({kind} a, {kind} b) {{ return {combined}; }}\n")
    return Pass(*text.build(body), (tile_count(count) * group,), (group,))
