import contextlib
import dataclasses
import types
import warnings
import weakref

import numpy as np
import pytest

import cllab
from tests.kernels import FAR, floats


def test_a_replay_does_what_the_loop_does(kernels):
    x, y = cllab.array(floats()), cllab.zeros(8)
    with cllab.record() as step:
        unrun = kernels.saxpy(1, x, y)
        kernels.saxpy.over(8)(a=2, x=x, y=y)
    assert not y.numpy().any()
    assert repr(step) == "<Recording of 2 launches: saxpy>"
    with cllab.profile() as recorded:
        run = step.replay(1500)
    assert np.array_equal(y, 4500 * floats())
    assert repr(run).startswith("saxpy: 3000 launches, ")
    assert [(span.name, span.seconds) for span in recorded.spans] == [
        ("saxpy × 1500", pytest.approx(run.seconds, abs=1e-8))
    ]
    assert run.seconds > 0
    with pytest.raises(cllab.ArgumentError, match="was recorded, not run"):
        unrun.wait()


def test_a_replay_keeps_its_place_among_streams(kernels):
    x, result = cllab.zeros(8), cllab.pinned(8)
    with cllab.record() as step:
        kernels.twice(x)
    with cllab.Stream() as first, cllab.Stream() as second:
        ready = cllab.copy(x, floats(), stream=first)
        step.replay(0, stream=second, after=ready)
        cllab.copy(result, x, stream=first, after=step.replay(10, stream=second))
    assert np.array_equal(result, 1024 * floats())


@pytest.mark.parametrize(
    ("mistake", "said"),
    [
        (lambda k, x: k.twice(floats()), "twice: x would be copied for each launch"),
        (lambda k, x: x.__setitem__(..., floats()), "or move data to or from Python"),
        (lambda k, x: bool(x.any()), r"use replay\(times, until=flag\)"),
        (lambda k, x: k.greet.over(1)(1), "may call printf"),
        (lambda k, x: x.numpy(), "cannot read a value"),
        (lambda k, x: cllab.record().__enter__(), "do not nest"),
    ],
)
def test_what_cannot_be_recorded_is_refused(kernels, mistake, said):
    x = cllab.array(floats())
    with pytest.raises(cllab.ArgumentError, match=said), cllab.record() as step:
        kernels.twice(x)
        mistake(kernels, x)
    with pytest.raises(cllab.ArgumentError, match="Nothing was recorded"):
        step.replay()
    assert np.array_equal(x, floats())


def test_a_crash_in_a_replay_names_the_kernel_and_loses_its_arrays(kernels):
    x = cllab.zeros(8)
    with cllab.record() as step:
        kernels.poke.over(1)(x, FAR)
    with pytest.raises(cllab.KernelFault, match=r"^poke crashed"):
        step.replay(5000)
    with pytest.raises(cllab.DataLost):
        step.replay()


def test_a_repeated_launch_that_crashes_is_named(kernels):
    x, launch = cllab.zeros(8), kernels.poke.over(1)
    launch(x, 0)
    assert launch(x, 1).seconds > 0
    with pytest.raises(cllab.KernelFault, match=r"^poke crashed"):
        launch(x, FAR)


@dataclasses.dataclass
class Nudge:
    at: int
    by: list


@pytest.mark.parametrize("form", ["dict", "dataclass", "record", "nested"])
def test_values_are_taken_at_the_call(device, form):
    nudge = cllab.compile("""typedef struct { int at; float2 by; } Nudge;
        kernel void nudge(global float *x, Nudge n, float2 more, float most) {
            x[n.at] += n.by.y + more.y + most;
        }""").nudge
    x, by, more, most = cllab.zeros(3), [0, 0], np.zeros(2), np.array(0.0)
    fields, instance, records = {"by": by}, Nudge(0, by), np.zeros(1, nudge.params[1].dtype)
    with cllab.record() as step:
        for at in range(3):
            fields["at"] = instance.at = at
            by[1], more[1], most[...] = at, 10 * at, 100 * at
            records[0] = (at, by)
            forms = {
                "dict": fields,
                "dataclass": instance,
                "record": records[0],
                "nested": (at, by),
            }
            nudge.over(1)(x, forms[form], most=most, more=more)
    by[1] = more[1] = most[...] = -1
    step.replay(2)
    assert x.numpy().tolist() == [0, 222, 444]


def test_a_rebuilt_kernel_is_checked_again_and_takes_its_values_afresh(device):
    def edit(type_name, test):
        cllab.header("recorded.h", f"#define T {type_name}\n#define TEST {test}")

    edit("int", "if (i < 8)")
    fill = cllab.compile("""#include "recorded.h"
        kernel void fill(global float *x, T v) { int i = get_global_id(0); TEST x[i] = v; }""").fill
    x = cllab.zeros(16)
    with cllab.record() as step:
        fill.over(16)(x[:8], 3)
    edit("float", "if (i < 8)")
    step.replay()
    edit("float", "")
    with pytest.raises(cllab.KernelFault, match=r"would reach x\[15\]"):
        step.replay()
    assert x.numpy().tolist() == [3] * 8 + [0] * 8


def test_a_recorded_launch_still_comes_after_its_work(kernels):
    x, stream = cllab.zeros(8), cllab.Stream()
    failed = kernels.twice.over(9, stream=stream)(floats())
    with cllab.record() as step:
        kernels.twice.over(8, after=kernels.twice.over(8, after=failed)(x))(x)
    with pytest.raises(cllab.KernelFault, match="twice wrote to"), cllab.Stream() as other:
        step.replay(stream=other)


def test_an_image_can_be_recorded_while_a_stream_is_busy(kernels):
    read = cllab.compile("""kernel void read(read_only image2d_t a, global uint *x) {
        x[0] = read_imageui(a, (int2)0).x; }
        kernel void real(read_only image2d_t a, global uint *x) {
        x[1] = round(255 * read_imagef(a, (int2)0).x); }""")
    image, x = cllab.image(np.full((2, 2, 4), 9, np.uint8)), cllab.zeros(2, np.uint32)
    with cllab.Stream() as stream:
        for kernel in (read.read, read.real):
            kernels.twice.over(8, stream=stream)(floats())
            with cllab.record() as step:
                kernel.over(1)(image, x)
            step.replay(stream=stream)
    assert x.numpy().tolist() == [9, 9]


def notices_of(kernels, block):
    state = types.SimpleNamespace(pair=[cllab.zeros(8), cllab.zeros(8)])
    names = {"step": kernels.assign, "state": state, "cllab": cllab, "both": cllab.zeros((2, 256))}
    names |= {name: cllab.zeros(8) for name in "uvw"}
    with warnings.catch_warnings(record=True) as notices:
        warnings.simplefilter("always")
        exec(f"a, b = both; x = u\nwith cllab.record():\n    {block}", names)
    return [str(each.message) for each in notices]


@pytest.mark.parametrize(
    ("block", "named"),
    [
        ("step(u, v); u, v = v, u", "u and v"),
        ("u, v = v, u; step(u[:4], v[:4])", "u and v"),
        ("for _ in range(3): step(u, v); u, v = v, u", "u and v"),
        ("for _ in range(2): step(u, v); u, v, w = v, w, u", "u and v and w"),
        ("step(*state.pair); state.pair.reverse()", "state.pair[0] and state.pair[1]"),
        ("step(a, b); a, b = b, a", "a and b"),
        ("new = cllab.empty(8); step(w, new); w = new", "w"),
    ],
)
def test_a_swap_that_a_replay_would_miss_earns_a_notice(kernels, block, named):
    (notice,) = notices_of(kernels, block)
    assert notice.startswith(f"The block gave {named} other arrays")


@pytest.mark.parametrize(
    "block",
    [
        "step(u, v)",
        "step(u, v); step(v, u)",
        "step(u, v); u, v = v, u; step(u, v)",
        "for x in (u, v): step(x, w)",
        "for _ in range(3): step(u, v); u, v, w = v, w, u",
        "step(u, v); a, b = b, a",
    ],
)
def test_a_right_recording_earns_none(kernels, block):
    assert notices_of(kernels, block) == []


def test_the_cure_for_a_swap_works(kernels):
    u, v = cllab.array(np.ones(8, np.float32)), cllab.zeros(8)
    with cllab.record() as two_steps:
        for _ in range(2):
            kernels.saxpy(1, u, v)
            u, v = v, u
    two_steps.replay(5)
    assert (u[0], v[0]) == (89, 55)


def test_a_recording_sees_a_functions_swap_and_keeps_only_its_own_arrays(kernels):
    u, v, other = cllab.zeros(8), cllab.zeros(8), floats()
    with pytest.warns(cllab.Notice, match="gave u and v other arrays"), cllab.record():
        kernels.assign(u, v)
        u, v = v, u
    reference = weakref.ref(other)
    del other
    assert reference() is None


@pytest.mark.parametrize(
    ("start", "u", "v", "swap"),
    [
        ("b = collections.deque([x, y])", "b[0]", "b[1]", "b.rotate()"),
        ("b = collections.namedtuple('B', 'u v')(x, y)", "b.u", "b.v", "b = type(b)(b.v, b.u)"),
        ("b = type('B', (), {'__slots__': 'u v'.split()})(); b.u, b.v = x, y", "b.u", "b.v",
         "b.u, b.v = b.v, b.u"),
        ("b, now = [x, y], 0", "b[now]", "b[1 - now]", "now = 1 - now"),
    ],
    ids=["deque", "named tuple", "slots", "index"],
)  # fmt: skip
def test_a_swap_is_seen_however_the_pair_is_held(device, start, u, v, swap):
    step = cllab.compile("""kernel void k(global const float *u, global float *v) {
        v[get_global_id(0)] = u[get_global_id(0)] + 1;
    }""").k
    names = {"cllab": cllab, "step": step, "x": cllab.zeros(4), "y": cllab.zeros(4)}
    block = f"import collections; {start}\nwith cllab.record():\n    step({u}, {v}); {swap}"
    with pytest.warns(cllab.Notice, match="other arrays"):
        exec(block, names)
    with warnings.catch_warnings(action="error"):
        exec(f"{block}; step({u}, {v}); {swap}", names)


def mixed_step(kernels, u, v):
    """On numpy arrays and on device arrays alike."""
    v[...] = u
    v[::3] = 1
    kernels.twice(v[1::2])
    kernels.poke.over(1)(v[:32], 5)
    v[64:] += v[:32]
    kernels.saxpy(0.5, v[::-1], u)
    u -= u.max()
    u[5:9].fill(0.25)
    u *= 0.5


def test_copies_fills_views_and_operations_are_replayed(kernels):
    model = floats(96), np.zeros(96, np.float32)
    u, v = map(cllab.array, model)
    with cllab.record() as step:
        mixed_step(kernels, u, v)
        cllab.copy(v[:4], u[-4:])
        total = cllab.zeros(1)
        total += u.sum()
    assert np.array_equal(u, model[0]) and np.isnan(total.item())
    for _ in range(3):
        mixed_step(kernels, *model)
        model[1][:4] = model[0][-4:]
    step.replay()
    with cllab.Stream() as stream:
        step.replay(2, stream=stream)
    assert np.array_equal(u, model[0]) and np.array_equal(v, model[1])
    assert total.item() == pytest.approx(model[0].sum())


def test_a_recorded_view_is_checked_and_guarded(kernels, checking):
    x = cllab.array(floats(16))
    with pytest.raises(cllab.KernelFault, match="was not run"), cllab.record():
        kernels.poke.over(1)(x[::2], 8)
    with cllab.record() as step:
        x += 0
        kernels.saxpy(1, x[1::2], x[::2])
        kernels.maybe.over(9)(cllab.zeros(9), 0, x[::2])
    with pytest.raises(cllab.KernelFault):
        step.replay()
    assert np.array_equal(x[1::2], floats(16)[1::2])


@pytest.mark.parametrize("block", [contextlib.nullcontext, cllab.queued])
def test_a_replay_stops_on_the_turn_that_sets_the_flag(kernels, block):
    x = cllab.full(8, 1, np.float32)
    with cllab.record() as step:
        kernels.twice(x)
        done = x.max() > 1000
        negative_zero = x[:1] * -0.0
    with block():
        assert step.replay(4, until=done).times == 4 and not done
        run = step.replay(1000, until=done)
    assert (run.times, x[0]) == (6, 1024) and run.seconds > 0
    assert step.replay(3, until=negative_zero).times == step.replay(3).times == 3
    assert step.replay(0, until=done).times == 0
    for flag, said in [(x, "one number"), (True, "not a bool"), (x.any(), "never writes the flag")]:
        with pytest.raises(cllab.ArgumentError, match=said):
            step.replay(5, until=flag)


def test_a_result_that_replaces_its_own_input_is_refused_and_nothing_is_lost(device):
    state = types.SimpleNamespace(x=cllab.array(floats()))
    with (
        pytest.raises(cllab.ArgumentError, match=r"as in state.x\[\.\.\.\] = "),
        cllab.record() as step,
    ):
        state.x = 2 * state.x + 1
    assert np.array_equal(state.x, floats())
    with pytest.raises(cllab.ArgumentError, match="Nothing was recorded"):
        step.replay()
    for _ in range(2):  # as when the cell is run again, with `double` from the last time
        with cllab.record() as step:
            double = 2 * state.x
            state.x[...] = double + 1
        step.replay()
    assert np.array_equal(state.x, 4 * floats() + 3)


@pytest.mark.parametrize("step", [lambda x: x + 1, lambda x: x > 2, lambda x: x.sum()])
@pytest.mark.parametrize("part", [slice(None), slice(None, None, -1), slice(2, 5)])
def test_a_name_that_is_refused_a_new_array_keeps_its_values(step, part):
    x = cllab.array(floats())[part]
    with pytest.raises(cllab.ArgumentError, match="gave x a new array"), cllab.record():
        x = step(x)
    assert (x.dtype, x.numpy().tolist()) == (np.float32, floats()[part].tolist())


def test_the_refusal_names_what_else_was_moved():
    old, now = cllab.zeros(8), cllab.array(floats())
    with pytest.raises(cllab.ArgumentError, match="Set old again"), cllab.record():
        old, now = now, now + old


def closure_step(x):
    def step():
        nonlocal x
        x = x + 1

    return step


def method_step(x):
    class Model:
        def step(self):
            self.x = self.x + 1

    model = Model()
    model.x = x
    return model.step


@pytest.mark.parametrize("make", [closure_step, method_step])
def test_a_new_array_is_refused_behind_a_function(make):
    step = make(cllab.zeros(8))
    with pytest.raises(cllab.ArgumentError, match="x a new array"), cllab.record():
        step()


def test_an_empty_array_is_recorded_only_over_an_empty_range(device):
    source = "kernel void k(global float *x, int n) { if (n) x[get_global_id(0)] = 1; }"
    k, x = cllab.compile(source).k, cllab.zeros(8)
    with cllab.record() as step:
        k.over(0)(x[:0], 0)
        k.over(8)(x, 8)
    step.replay()
    assert (x.numpy() == 1).all()
    with pytest.raises(cllab.ArgumentError, match="is empty"), cllab.record():
        k.over(1)(x[:0], 0)


def test_filling_or_copying_an_image_is_refused_and_changes_nothing(device):
    img, x = cllab.image(shape=(4, 4, 4)), cllab.full((4, 4, 4), 2, np.float32)
    for action in (lambda: img.fill(1), lambda: cllab.copy(img, x), lambda: cllab.copy(x, img)):
        with pytest.raises(cllab.ArgumentError, match="only as a kernel's"), cllab.record():
            action()
    assert not img.numpy().any()
    assert (x.numpy() == 2).all()


def test_a_new_array_is_refused_in_a_module():
    model = types.ModuleType("model")
    model.x = cllab.zeros(8)
    with pytest.raises(cllab.ArgumentError, match=r"model\.x a new array"), cllab.record():
        model.x = model.x + 1


def test_a_new_array_is_refused_behind_an_imported_function(tmp_path, monkeypatch):
    (tmp_path / "heat_model.py").write_text(
        "import cllab\nx = cllab.zeros(8)\ndef step():\n    global x\n    x = x + 1\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    from heat_model import step

    with pytest.raises(cllab.ArgumentError, match=r"heat_model\.x a new array"), cllab.record():
        step()


@pytest.mark.parametrize("start", [0, 0.5, np.float32(2)])
def test_adding_to_a_python_number_is_refused(start):
    x, total = cllab.array(floats()), start
    with pytest.raises(cllab.ArgumentError, match="added to total"), cllab.record():
        total += x.sum()
        total = total + 1
    total, largest = cllab.full((), start, np.float32), 1
    with cllab.record() as step:
        total += x.sum()
        largest = x.max() + 1
    step.replay(3)
    assert (float(total), float(largest)) == (start + 3 * floats().sum(), floats().max() + 1)
