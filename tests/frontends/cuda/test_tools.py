"""The magic, the checker, the tracer and the debugger, on a CUDA cell's own lines."""

import numpy as np
import pytest

import cllab
from cllab.ipython import debug_flag
from tests.widgets.screen import Screen

CELL = """\
%%cudakernel --name program
// Each block reverses its part.
__device__ float scaled(const float *from, int at, float kernel) {
    return kernel *
           from[at];
}
__global__ void flip(float *global, int shift) {
    __shared__ float local[32];
    int half = threadIdx.x;
    local[half] = scaled(global, half + shift, 2);
    global[half] = local[31 - half];
}
__global__ void across(int *x) {
    __shared__ int s[64];
    s[threadIdx.x] = threadIdx.x;
    __syncwarp();
    x[threadIdx.x] = s[63 - threadIdx.x];
}
__global__ void total(const int *x, int *sums) {
    int v = x[threadIdx.x];
    if (threadIdx.x >= 32) return;
    for (int by = blockDim.x / 4; by > 0; by /= 2)
        v += __shfl_down_sync(~0u, v, by);
    sums[threadIdx.x] = v;
}
"""


@pytest.fixture
def program(shell):
    output = shell.run(CELL)
    assert "__global__ void flip(float *global, int shift)" in output.text
    return shell.ns["program"]


def test_a_race_and_a_bad_index(program):
    launch, x = program.flip.over(groups=1, local=32), np.ones(32, np.float32)
    report = launch.check(global_=x, shift=0)
    (race,) = report.findings
    assert (race.kind, race.lines, race.variable) == ("race", (10, 11), "local")
    assert race.message.startswith("Thread 0 writes local[0] (line 10), and thread 31 reads it")
    assert "Put __syncthreads() between" in race.cure
    assert "32 threads in blocks of 32" in repr(report)
    assert "work-" not in repr(report)
    bad = launch.check(x, 1).findings[0]
    assert (bad.kind, bad.places[0]) == ("out-of-bounds", ("", 5, "           from[at];"))
    assert "global[32]" in bad.message


def test_syncwarp_orders_only_a_warp(program):
    (race,) = program.across.over(groups=1, local=64).check(np.zeros(64, np.int32)).findings
    assert (race.kind, race.lines) == ("race", (15, 17))


def test_a_trace(program):
    trace = program.flip.over(groups=1, local=32).trace(np.ones(32, np.float32), 0)
    assert trace.reads("global").tolist() == trace.writes("local").tolist() == [1] * 32
    assert "work-" not in repr(trace)
    words = [each.get_text() for each in trace.show().figure.axes[0].texts]
    assert "local  (shared, 32)" in words
    assert "of shared memory" in words[1]


def test_a_findings_button_and_the_listing_say_thread(program):
    launch, x = program.flip.over(groups=1, local=32), np.ones(32, np.float32)
    (race,) = launch.check(x, 0).findings
    assert debug_flag._label(race) == "Step to line 10 in thread 0 (race)"
    assert "Threads Lanes" in repr(launch.debug(x, 0))


def test_the_debugger_shows_the_cells_lines_and_names(program):
    debug = program.flip.over(groups=1, local=32).debug(np.arange(32, dtype=np.float32), 0)
    steps = debug.steps(3)
    assert [step.line for step in steps] == [9, 3, 4, 10, 11]
    assert (steps[1].values["kernel"], steps[-1].values["half"]) == (2, 3)
    assert [each.place.text for each in debug.source] == CELL.split("\n")[1:-1]
    assert "by thread 3, on line 11" in repr(debug.why("global", 3))


def test_the_debugger_and_the_explorer_use_cudas_words(program):
    launch, x = program.flip.over(groups=1, local=32), np.arange(32, dtype=np.float32)
    debug = launch.debug(x, 0)
    assert debug.steps(3)[0].variables[0].c_type == "float *"
    with pytest.raises(cllab.ArgumentError, match="There is no thread 40"):
        debug.steps(40)
    screen = Screen(cllab.widgets.debugger(debug))
    screen.say("layout")
    layout = screen.last("answer")
    assert layout["terms"]["item"] == "thread"
    assert {each["space"] for each in layout["arrays"]} == {"global", "shared"}
    screen = Screen(cllab.widgets.explorer(launch.trace(x, 0)))
    assert screen.last("layout")["grids"][0]["title"] == "threads"
    screen.say("look", target=[0, 5, 0])
    assert screen.last("look")["lines"][0].startswith("thread 5 of block 0")


def test_the_debugger_hides_how_warps_are_run(program):
    x = np.ones(64, np.int32)
    debug = program.total.over(groups=1, local=64).debug(x, x[:32].copy())
    assert [step.line for step in debug.steps(40)] == [20, 21, 21]
    assert {step.line for step in debug.steps(0)} == {20, 21, 22, 23, 24}
    assert {name for step in debug.steps(0) for name in step.values} == {"x", "sums", "v", "by"}
    assert debug.watch("v", line=23, turn=-1)[0] == 32


def test_a_returned_reference_can_be_debugged(device):
    source = """__device__ int &first(int *values) { return values[0]; }
    __global__ void k(int *x) { int own[1]; first(own) = 7; x[0] = own[0]; }"""
    debug = cllab.compile(source, language="cuda").k.over(1).debug(np.zeros(1, np.int32))
    assert debug.why("x", 0).value == 7


def test_a_cell_launches_with_grid_and_block(shell):
    shell.run("weights = np.float32([1, 10]); tile = cllab.local(2)")
    output = shell.run("""
        %%cudakernel --grid 2 --block 2 --emit source
        __constant__ float weights[2];
        __global__ void fill(float *y) {
            extern __shared__ float tile[];
            tile[threadIdx.x] = weights[threadIdx.x] + blockIdx.x;
            y[blockIdx.x * blockDim.x + threadIdx.x] = tile[threadIdx.x];
        }""")
    assert shell.ns["y"].tolist() == [1, 10, 2, 11]
    assert "4 threads in blocks of 2" in output.text
    assert "__kernel void fill(__global float *y, __constant float *weights," in output.printed
    error = shell.attempt("%%cudakernel --grid 4\n__global__ void k(float *y) {}").error
    assert "needs --block" in str(error)
    error = shell.attempt("%%cudakernel\n__global__ void fill(float *y) {\n y[0] = z;\n}").error
    assert [each.line for each in error.diagnostics] == [3]
    with pytest.raises(cllab.BuildError, match="out of date"):
        shell.run("fill.over(4)(y, weights, tile)")
