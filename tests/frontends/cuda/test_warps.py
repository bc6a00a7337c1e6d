"""Random branches, loops and jumps round warp functions, against one Python generator a thread."""

import os
import random

import numpy as np
import pytest

import cllab

# PoCL gets the first three wrong if it may optimise them. The variable asks for more.
SEEDS = sorted({15, 40, 97, *range(int(os.environ.get("CLLAB_WARP_KERNELS", 0)))})
THREADS = 96


class Writer:
    """The same function in CUDA C and in Python. `m` is always the mask of the lanes that run."""

    def __init__(self, seed, callee=""):
        self.random, self.callee, self.names = random.Random(seed), callee, 0

    def block(self, depth, mask, *, in_loop=False, is_whole=True):
        c, python = "", []
        for _ in range(self.random.randint(2, 3)):
            text, lines = self.statement(depth, mask, in_loop, is_whole)
            c, python = c + text + "\n", python + lines
        return c, [f" {line}" for line in python]

    def statement(self, depth, mask, in_loop, is_whole):
        """Jumps are taken by whole warps, so that every mask stays true."""
        pick, self.names = self.random.choice, self.names + 1
        number, name = self.random.randint(1, 7), f"n{self.names}"
        kinds = ["add", "vote", *["shuffle", "jump", "call"] * is_whole]
        match pick(kinds + ["lanes", *["warps", "loop"] * is_whole] * 2 * (depth > 0)):
            case "vote":
                c = f"v += v % 3 ? 1 : 2; v += __popc(__ballot_sync({mask}, v & 1));"
                return c, [
                    "v += 1 if v % 3 else 2",
                    f"v += sum(x & 1 for x in (yield {mask}, v).values())",
                ]
            case "shuffle":
                c = f"v = (v + __shfl_xor_sync({mask}, v * 3, {number})) % 9973;"
                return c, [f"v = (v + (yield {mask}, v * 3)[lane ^ {number}]) % 9973"]
            case "call" if self.callee:
                return f"v += {self.callee}(v, w + {number});", [
                    f"v += yield from {self.callee}(v, w + {number}, lane)"
                ]
            case "jump":
                jump = pick(["return v", *["break", "continue"] * 2 * in_loop])
                test = f"(w + {number}) % 3 == 0"
                return f"w++; if ({test}) {jump};", ["w += 1", f"if {test}: {jump}"]
            case "warps":
                (yes, yeses), (no, noes) = (
                    self.block(depth - 1, mask, in_loop=in_loop) for _ in "ab"
                )
                test = f"(w + {number}) % 2"
                return f"if ({test}) {{\n{yes}}} else {{\n{no}}}", [
                    f"if {test}:",
                    *yeses,
                    "else:",
                    *noes,
                ]
            case "lanes":
                body, lines = self.block(depth - 1, name, is_whole=False)
                c = f"unsigned {name} = __ballot_sync({mask}, v % 3);\nif (v % 3) {{\n{body}}}"
                ballot = f"{name} = sum(1 << at for at, x in (yield {mask}, v % 3).items() if x)"
                return c, [ballot, "if v % 3:", *lines]
            case "loop":
                body, lines = self.block(depth - 1, mask, in_loop=True)
                turns = pick(["2", "w % 4"])
                c = f"for (int {name} = {turns}; {name} > 0; {name}--) {{\n{body}}}"
                return c, [f"for _ in range({turns}):", *lines]
        return f"v = (v * 5 + {number}) % 9973;", [f"v = (v * 5 + {number}) % 9973"]

    def function(self, name, depth):
        c, python = self.block(depth, "0xffffffff")
        lines = [f"def {name}(v, w, lane):", " yield 0xffffffff, 0", *python, " return v\n"]
        return f"__device__ int {name}(int v, int w) {{\n{c}return v;\n}}\n", "\n".join(lines)


def written(seed):
    inner = Writer(seed).function(f"inner{seed}", 1)
    outer = Writer(-seed - 1, f"inner{seed}").function(f"outer{seed}", 3)
    call = f"outer{seed}(x[threadIdx.x], threadIdx.x / 32)"
    kernel = f"__global__ void k{seed}(int *x) {{ x[threadIdx.x] = {call}; }}\n"
    return inner[0] + outer[0] + kernel, inner[1] + outer[1]


def warp(function, values, number):
    """A lane goes on once all in its mask wait with that mask."""
    threads = {lane: function(int(v), number, lane) for lane, v in enumerate(values)}
    waiting, results = {lane: next(thread) for lane, thread in threads.items()}, {}
    while waiting:
        groups = (
            {at: waiting.get(at) for at in range(32) if m >> at & 1} for m, _ in waiting.values()
        )
        group = next(g for g in groups if len({each and each[0] for each in g.values()}) == 1)
        for lane in group:
            try:
                waiting[lane] = threads[lane].send({at: each[1] for at, each in group.items()})
            except StopIteration as end:
                results[lane] = end.value
                del waiting[lane]
    return [results[lane] for lane in range(32)]


@pytest.fixture(scope="module")
def program(chosen_device):
    cllab.use(chosen_device, check="never")
    return cllab.compile("".join(written(seed)[0] for seed in SEEDS), language="cuda")


@pytest.mark.parametrize("seed", SEEDS)
def test_control_flow_round_warp_functions(device, program, seed):
    x, functions = np.random.default_rng(seed).integers(0, 999, THREADS, np.int32), {}
    exec(written(seed)[1], functions)
    rows = enumerate(x.reshape(-1, 32))
    expected = [v for number, row in rows for v in warp(functions[f"outer{seed}"], row, number)]
    program.kernels[f"k{seed}"].over(groups=1, local=THREADS)(x)
    assert x.tolist() == expected
