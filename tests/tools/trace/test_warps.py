from collections import Counter

import numpy as np
import pytest

import cllab
from benchmarks.transposes import over, transposes

SOURCE = """\
kernel void gather(global const float *a, global const int *index, global float *out) {
    local float s[1024];
    int i = get_global_id(0), k = index[i];
    s[k] = 1;
    out[i] = a[k];
}
float get(global const float *p) { return *p; }
kernel void ragged(global const float *a, global float *out) {
    local ulong pairs[32];
    int i = get_local_id(0);
    float sum = 0;
    for (int row = 0; row < 4; row++)
        if (i % 4 == row) sum += a[row * 1024 + i / 4];
    if (i < 16) sum += get(a + i); else sum += get(a + 2048 + i);
    int turn = 0;
again:
    sum += a[turn * 1024 + i];
    if (++turn < 3) goto again;
    pairs[i] = i;
    out[i] += sum;
}
"""


@pytest.fixture(scope="module")
def program(chosen_device):
    cllab.use(chosen_device)
    return cllab.compile(SOURCE)


def by_place(trace):
    return {
        (cost.line.number, cost.array): (cost.requests, cost.transactions, cost.ideal)
        for cost in trace.costs
    }


def test_transposes_show_uncoalesced_then_conflicts_then_neither(device):
    a = np.random.default_rng(0).random((64, 64), np.float32)
    faults = {}
    for name, kernel in transposes().items():
        trace = over(kernel, 64).trace(a, np.zeros_like(a), 64)
        np.testing.assert_array_equal(trace.results["b"], a.T)
        faults[name] = [(c.array, c.per_request, c.verdict) for c in trace.costs if c.excess > 1]
    assert faults == {
        "naive": [("b", 32, "uncoalesced")],
        "tiled": [("tile", 32, "32-way bank conflict")],
        "padded": [],
    }


@pytest.mark.parametrize("seed", range(8))
def test_random_gathers_cost_what_sets_say(device, program, seed):
    random = np.random.default_rng(seed)
    lanes, sector, banks = (int(random.choice(each)) for each in ([8, 32, 64], [32, 128], [16, 32]))
    index = random.integers(0, random.choice([8, 100, 1024]), 96, np.int32)
    trace = program.gather.over(96, local=48).trace(np.ones(1024, "f4"), index, np.ones(96, "f4"))
    found = by_place(trace.assuming(lanes=lanes, sector=sector, banks=banks))

    warps = [
        set(group[at : at + lanes]) for group in index.reshape(2, 48) for at in range(0, 48, lanes)
    ]
    sectors = sum(len({4 * k // sector for k in warp}) for warp in warps)
    passes = sum(max(Counter(k % banks for k in warp).values()) for warp in warps)
    assert found[5, "a"] == (len(warps), sectors, sum(-(-4 * len(w) // sector) for w in warps))
    assert found[4, "s"] == (len(warps), passes, sum(-(-len(w) // banks) for w in warps))


def test_lanes_are_matched_by_turn_and_by_call(device, program):
    trace = program.ragged.over(32, local=32).trace(np.ones(4096, "f4"), np.ones(32, "f4"))
    assert by_place(trace) == {
        (7, "a"): (2, 4, 4),  # two calls, each by half of the warp
        (13, "a"): (4, 4, 4),  # a quarter of the warp in each turn
        (17, "a"): (3, 12, 12),
        (19, "pairs"): (1, 2, 2),  # 256 bytes need two passes, and that is no conflict
        (20, "out"): (2, 8, 8),  # a load and a store
    }
