import numpy as np
import pytest

import cllab
from cllab.engine.binding.ranges import RangeRequest
from cllab.engine.launch.invocation import Invocation
from cllab.tools.tune.keys import digest
from tests.refusals import refusal

SOURCE = """
kernel void sizes(global int *out, int width, int height) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x < width && y < height) out[y * width + x] = get_global_size(0) + 100 * get_global_size(1);
}
kernel void add(global int *x, int n) {
    int i = get_global_id(0);
    if (i < n) x[i] += get_global_size(0);
}
kernel void quads(global int4 *x, int n) {
    int i = get_global_id(0);
    if (i < n) x[i] = get_global_size(0);
}
__attribute__((reqd_work_group_size(16, 1, 1))) kernel void fixed(global int *x, int n) {
    int i = get_global_id(0);
    if (i < n) x[i] = get_global_size(0);
}
kernel void unguarded(global int *x) { x[get_global_id(0)] = 1; }
kernel void half_guarded(global int *out, int width, int height) {
    int x = get_global_id(0), y = get_global_id(1);
    if (y < height) out[y * width + x] = 1;
}"""


@pytest.fixture
def program(device):
    return cllab.compile(SOURCE)


def ints(*shape):
    return np.zeros(shape, np.int32)


def test_each_axis_is_rounded_however_the_range_is_given(program):
    for sizes in (lambda out: (10, 5), lambda out: (out,), lambda out: ()):
        out = ints(5, 10)
        program.sizes.over(*sizes(out), local=(4, 4), round_up=True)(out, 10, 5)
        assert (out == 812).all()


@pytest.mark.parametrize(("count", "rounded"), [(0, 0), (1, 16), (16, 16), (17, 32)])
def test_whole_groups_stay_and_the_kernels_own_size_is_used(program, count, rounded):
    x = ints(count)
    program.fixed.over(count, round_up=True)(x, count)
    assert x.tolist() == [rounded] * count


def test_an_array_is_counted_in_vectors_before_it_is_rounded(program):
    x = ints(40)
    launch = program.quads.over(x, local=8, round_up=True)
    launch(x, 10)
    assert (x == 16).all()
    assert repr(launch) == "<Launch of quads over its arrays, rounded up>"


def test_the_launch_cache_holds_it_apart_from_the_same_range_unrounded(program, monkeypatch):
    x = cllab.zeros(10, np.int32)
    program.add.over(10, local=8, round_up=True)(x, 10)
    with monkeypatch.context() as patch:
        patch.delattr(Invocation, "bind")
        program.add.over(10, local=8, round_up=True)(x, 10)
    assert (np.asarray(x) == 32).all()
    assert "round_up=True" in refusal(cllab.LaunchError, program.add.over(10, local=8), x, 10)


def test_recordings_and_tools_get_the_rounded_range(program):
    x, launch = cllab.zeros(10, np.int32), program.add.over(10, local=8, round_up=True)
    with cllab.record() as step:
        launch(x, 10)
    step.replay(3)
    assert (np.asarray(x) == 48).all()
    assert launch.check(x, 10).ok
    assert launch.trace(x, 10).record.ndrange.sizes == (16,)
    assert launch.debug(x, 10).watch("i").tolist() == list(range(16))
    assert launch.bench(x, 10).median > 0


@pytest.mark.parametrize("count", [10, 3_000_001], ids=["checked whole", "sampled"])
def test_the_first_launch_refuses_a_kernel_with_no_guard(program, checking, count):
    x = cllab.zeros(count, np.int32)
    text = refusal(cllab.KernelFault, program.unguarded.over(x, local=8, round_up=True), x)
    assert f"It writes x[{count}] to" in text
    assert text.endswith(
        f"The range was rounded up from {count}. The kernel must skip the work-items past that, "
        "as in if (i < n)."
    )
    assert not np.asarray(x).any()


def test_a_guard_on_one_axis_is_not_enough(program, checking):
    launch = program.half_guarded.over(10, 5, local=(4, 4), round_up=True)
    assert "if (x < width && y < height)" in refusal(cllab.KernelFault, launch, ints(5, 10), 10, 5)


def test_bad_settings_are_refused(program):
    def run(**settings):
        program.add.over(10, **settings)(ints(10), 10)

    assert refusal(cllab.LaunchError, lambda: run(round_up=True)) == (
        "add: round_up=True rounds the range up to whole work-groups, so it needs their size. "
        "Add local=64."
    )
    assert "True or False, not 64" in refusal(cllab.LaunchError, lambda: run(round_up=64))
    text = refusal(cllab.LaunchError, lambda: run(local=(4, 4), round_up=True))
    assert "the range is 10, but local is 4 × 4" in text


def test_a_sweep_rounds_for_each_local_size(device):
    source = (
        "kernel void k(global int *x, int n) { int i = get_global_id(0); if (i < n) x[i] = 7; }"
    )
    x = ints(101)
    sweep = cllab.tune(
        source, (x, 101), over=x, local=[8, 32], round_up=True, expect={"x": x + 7}, progress=False
    )
    assert [row["status"] for row in sweep.results] == ["ok", "ok"]
    sweep.best(x, 101)
    assert (x == 7).all()
    assert "round_up=True)(...)" in refusal(cllab.ArgumentError, sweep.best, ints(50), 50)
    sweep.kernel.over(50, local=8, round_up=True)(other := ints(50), 50)
    assert (other == 7).all()


def test_a_sweep_file_keeps_its_keys_and_tells_rounding_apart():
    plain = RangeRequest((10,), (8,))
    assert digest(plain) == digest(((10,), (8,), None, None))
    assert digest(plain) != digest(plain.with_rounding("k", True))


def test_a_cells_output_has_the_shape_from_before_rounding(shell):
    shell.run("width, height = 10, 5")
    shell.run(f"%%clkernel --run sizes --over 10,5 --local 4,4 --round-up{SOURCE}")
    assert shell.ns["out"].tolist() == [[812] * 10] * 5
