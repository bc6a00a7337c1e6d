"""The check that a plain launch gets."""

import contextlib
import multiprocessing
import warnings
from dataclasses import replace

import numpy as np
import pytest

import cllab
from cllab.runtime import drivers
from cllab.tools.check import first_launch
from tests.systems import posix_only

pytestmark = [
    pytest.mark.usefixtures("checking"),
    pytest.mark.filterwarnings("error::cllab.Notice"),
]

SOURCE = """\
kernel void pairs(global const int *x, global int *y) {
    int i = get_global_id(0);
    y[i] = x[i] + x[i + 1];
}
kernel void fill(global int *x, int n) {
    int i = get_global_id(0);
    if (i <= n) x[i] = 7;
}
kernel void gather(global const int *at, global const int *x, global int *y) {
    y[get_global_id(0)] = x[at[get_global_id(0)] - 1];
}
kernel void total(global const int *x, global int *sum) {
    sum[0] += x[get_global_id(0)];
}
kernel void early(global int *x, int n) {
    if (get_global_id(0) >= n) return;
    barrier(CLK_LOCAL_MEM_FENCE);
    x[get_global_id(0)] = 1;
}
kernel void small_tile(global float *x) {
    local float t[32];
    t[get_local_id(0)] = x[get_global_id(0)];
}
kernel void chatty(global int *x) { printf("%d\\n", x[get_global_id(0)]++); }
kernel void copy(global const float *x, global float *y) {
    y[get_global_id(0)] = x[get_global_id(0)];
}
kernel void far(global int *x, long at) {
    x[at + get_global_id(0)] = 1;
}
kernel void long_loop(global uint *x, int n) {
    uint sum = 0;
    for (int k = 0; k < n; k++) sum += k;
    x[get_global_id(0) + (sum != 1783293664)] = sum;
}
"""


def ints(count):
    return np.arange(count, dtype=np.int32)


@pytest.fixture
def program(checking, monkeypatch):
    monkeypatch.setattr(drivers, "find_simulator", lambda: None)
    return cllab.compile(SOURCE)


@pytest.fixture
def checks(monkeypatch):
    """The range of each check that is made."""
    made, verdict = [], first_launch.Checker.verdict

    def counting(self):
        made.append(self.call.ndrange.count)
        return verdict(self)

    monkeypatch.setattr(first_launch.Checker, "verdict", counting)
    return made


def finding_of(launch, *args):
    with pytest.raises(cllab.KernelFault) as raised:
        launch(*args)
    finding = raised.value.findings[0]
    assert finding.places[0].text.strip() in str(raised.value)
    return finding.kind, finding.line, finding.variable


@pytest.mark.parametrize("place", [np.array, cllab.array])
def test_a_bad_index_stops_the_launch_and_changes_nothing(program, place):
    x, y = place(ints(64)), place(ints(64))
    for _ in range(5):
        assert finding_of(program.pairs.over(64), x, y) == ("out-of-bounds", 3, "x")
    assert finding_of(program.fill.over(64), y[8:16], 8) == ("out-of-bounds", 7, "x")
    np.testing.assert_array_equal(y, ints(64))
    program.pairs.over(63)(x, y)
    np.testing.assert_array_equal(np.asarray(y)[:63], 2 * ints(63) + 1)


def test_the_error_in_full(program):
    with pytest.raises(cllab.KernelFault) as raised:
        program.early.over(64, local=32)(ints(64), 60)
    assert str(raised.value) == (
        "early was not run, and nothing has changed.\n"
        "Its check over 64 work-items in groups of 32 finds:\n"
        "line 17: divergence: Only 28 of the 32 work-items of group 1 reach this barrier.\n"
        "   16 |     if (get_global_id(0) >= n) return;\n"
        "   17 |     barrier(CLK_LOCAL_MEM_FENCE);\n"
        "Seen once, in work-items 32 and 60.\n"
        "cure: Every work-item of a group must reach the same barrier equally often. Move it out "
        "of the if or the uneven loop, and do not return before it."
    )


def test_a_local_array_that_is_too_small(program):
    launch = program.small_tile.over(64, local=64)
    assert finding_of(launch, np.ones(64, np.float32)) == ("out-of-bounds", 22, "t")


def test_another_finding_is_one_notice_at_the_users_call_and_the_launch_goes_on(program):
    total = np.zeros(1, np.int32)
    with pytest.warns(cllab.Notice, match="line 13: race") as notices:
        for count in (64, 64, 128):
            program.total.over(count)(np.ones(count, np.int32), total)
    assert [notice.filename for notice in notices] == [__file__]
    assert total[0] > 0


def test_the_result_is_the_users_kernels_and_it_prints_once(program, capsys, checks):
    x = ints(1)
    program.chatty.over(1)(x)
    assert (checks, x.tolist(), capsys.readouterr().out) == ([1], [1], "0\n")


@pytest.mark.parametrize("place", [np.array, cllab.array])
@pytest.mark.parametrize(
    ("mode", "expected"), [("first", [8, 4]), ("always", [8, 8, 4, 8]), ("never", [])]
)
def test_modes(program, checks, place, mode, expected):
    cllab.use(check=mode)
    x, y = place(ints(9)), place(ints(9))
    for count in (8, 8, 4, 8):
        program.pairs.over(count)(x, y)
    assert checks == expected


def test_a_launch_that_ran_unchecked_is_checked_once_that_is_on(program):
    x, y = cllab.array(ints(9)), cllab.array(ints(9))
    cllab.use(check="never")
    launch = program.fill.over(16)
    launch(x, 8)
    cllab.use()
    assert finding_of(launch, y, 9)[0] == "out-of-bounds"


def test_a_wrong_mode_is_refused():
    with pytest.raises(cllab.ArgumentError, match='"first", "always" or "never", not False'):
        cllab.use(check=False)


def test_what_is_proved_safe_is_not_run_twice(program, checks):
    program.copy(np.ones(8, np.float32), np.ones(8, np.float32))
    assert checks == []


def test_a_loop_of_sizes_is_checked_now_and_then_and_other_lines_always(
    program, checks, monkeypatch
):
    monkeypatch.setattr(first_launch, "_SHARE", 1e-9)
    for count in range(1, 50):
        program.pairs.over(count)(ints(count + 1), ints(count))
    assert checks == [1, 2, 3]
    assert finding_of(program.pairs.over(50), ints(50), ints(50))[0] == "out-of-bounds"


@pytest.mark.parametrize("corner", [(0, 0), (4095, 0), (0, 2047), (4095, 2047)])
def test_a_large_range_is_sampled_with_its_corners(corner):
    source = """kernel void k(global int *x, int u, int v) {
        if (get_global_id(0) == u && get_global_id(1) == v) x[1] = 1; }"""
    assert finding_of(cllab.compile(source).k.over(4096, 2048), ints(1), *corner)[1] == 2


def test_zeros_that_stand_in_for_large_arrays_accuse_nobody(program, monkeypatch, checks):
    for name in ("_ON_CPU", "_ON_GPU"):
        monkeypatch.setattr(first_launch, name, replace(first_launch._ON_CPU, copied_bytes=16))
    y = ints(64)
    program.pairs.over(63)(ints(64), y)
    assert checks == [63]
    program.gather.over(64)(ints(64) + 1, ints(64), y)
    assert y.tolist() == ints(64).tolist()
    assert finding_of(program.gather.over(32), ints(64), ints(64), y) == ("out-of-bounds", 10, "x")


def test_an_index_that_overflows(program):
    source = "kernel void k(global char *x, int n) { int i = get_global_id(0); x[i * n / n] = 1; }"
    with pytest.raises(cllab.KernelFault, match=r"2 \* 1073741824 overflows") as raised:
        cllab.compile(source).k.over(4)(np.zeros(4, np.int8), 1 << 30)
    assert {finding.kind for finding in raised.value.findings} == {"arithmetic", "out-of-bounds"}


def test_a_loop_that_is_cut_short_accuses_nobody(program):
    x = np.zeros(4, np.uint32)
    program.long_loop.over(4)(x, 1_000_000)
    assert x.tolist() == [1783293664] * 4


def test_a_twin_that_cannot_be_made_or_run_does_not_stop_the_launch(program, monkeypatch):
    monkeypatch.setattr(first_launch.Checker, "verdict", lambda _: 1 / 0)
    y = ints(2)
    program.pairs.over(2)(ints(3), y)
    assert y.tolist() == [1, 3]


def test_a_later_crash_gives_its_line(program):
    launch = program.far.over(4)
    for place, data in ((np.array, ""), (cllab.array, ", with zeros in place of the arrays")):
        launch(x := place(ints(4)), 0)
        with pytest.raises(
            cllab.KernelFault, match=f"(?s)^far crashed.*of the launch{data}"
        ) as raised:
            launch(x, 1 << 44)
        assert [(f.kind, f.line) for f in raised.value.findings] == [("out-of-bounds", 29)]


def test_work_on_a_stream_is_checked_with_the_data_that_it_will_have(program):
    stream, at, y = cllab.Stream(), cllab.zeros(8, np.int32), cllab.zeros(8, np.int32)
    x = cllab.array(ints(8))
    program.fill.over(8, stream=stream)(at, 7)
    program.gather.over(8, stream=stream)(at, x, y)
    assert y.numpy().tolist() == [6] * 8
    program.fill.over(8, stream=stream)(at, 7)
    assert finding_of(program.pairs.over(8, stream=stream), x, y)[0] == "out-of-bounds"


def test_a_recording_is_checked(program):
    at, x, y = cllab.zeros(8, np.int32), cllab.array(ints(8)), cllab.zeros(8, np.int32)
    with cllab.record() as right:
        program.fill.over(8)(at, 7)
        program.gather.over(8)(at, x, y)
    right.replay()
    assert y.numpy().tolist() == [6] * 8
    with cllab.record() as wrong:
        program.pairs.over(8)(x, y)
    assert finding_of(wrong.replay) == ("out-of-bounds", 3, "x")


@pytest.mark.parametrize("block", [contextlib.nullcontext, cllab.queued])
def test_a_later_step_is_checked_on_what_the_earlier_ones_give_it(program, block):
    size = 16 if block is cllab.queued else 12
    at, x, y = cllab.full(size, -9, np.int32), cllab.array(ints(size)), cllab.zeros(size, np.int32)
    turns = cllab.zeros(1, np.int32)

    def recording(shift):
        with cllab.record() as step:
            turns[...] += 1
            at.fill(shift)
            at[...] += turns.sum()
            program.gather.over(size)(at, x, y)
        return step

    with block():
        assert finding_of(recording(size).replay)[::2] == ("out-of-bounds", "x")
        assert turns[0] == 0 and (at == -9).all()
        recording(0).replay(3)
        assert turns[0] == 3 and (y == 2).all()


def test_what_one_kernel_leaves_unset_is_found_in_the_next(program):
    x, y = cllab.empty(9, np.int32), cllab.empty(8, np.int32)
    program.fill.over(8)(x, 99)
    with pytest.warns(cllab.Notice, match=r"uninitialised: It reads x\[8\]"):
        program.pairs.over(8)(x, y)


def test_a_profile_shows_the_check_as_one_span(program):
    x = cllab.array(ints(9))
    with cllab.profile() as profile:
        program.early.over(8)(x, 8)
    assert [(span.name, span.kind) for span in profile.spans] == [
        ("early, checked", "build"),
        ("early", "kernel"),
    ]


def test_in_this_process_too(program):
    cllab.use(isolated=False)
    assert finding_of(program.pairs.over(8), ints(8), ints(8))[0] == "out-of-bounds"


def _launch_in_child(kernel):
    assert finding_of(kernel.over(8), ints(8), ints(8))[0] == "out-of-bounds"


@posix_only
def test_a_child_that_is_forked_just_after_a_build():
    kernel = cllab.compile(SOURCE[: SOURCE.index("kernel void fill")]).pairs
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        child = multiprocessing.get_context("fork").Process(target=_launch_in_child, args=(kernel,))
        child.start()
    child.join(120)
    assert child.exitcode == 0


def test_in_a_notebook(jupyter):
    jupyter.run("x = np.ones(8, 'i4')\ny = np.zeros(8, 'i4')")
    pairs = SOURCE[: SOURCE.index("kernel void fill")]
    error = jupyter.finish(jupyter.start(f"%%clkernel --run --over 8\n{pairs}")).error
    assert "line 4: out-of-bounds: It reads x[8], but x has 8 elements." in error["traceback"]
    total = SOURCE[SOURCE.index("kernel void total") : SOURCE.index("kernel void early")]
    jupyter.run("sum = np.zeros(1, 'i4')")
    for _ in range(2):  # a rerun that said nothing would look like a cure
        printed = jupyter.run(f"%%clkernel --run --over 8\n{total}").printed
        assert printed.startswith("<cell>:3: Notice: total is run, but its check finds:")
