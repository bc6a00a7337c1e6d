import asyncio

import ipywidgets
import numpy as np
import pytest

import cllab
from cllab.engine.devices.selection import active_backend
from cllab.widgets import live, pacing
from tests.widgets.screen import Screen, controls, in_event_loop, run_dry

SOURCE = """
kernel void count(global const float *old, global float *new, int spin) {
    while (spin && ((volatile global const float *)old)[0] >= 0) {}
    new[get_global_id(0)] = old[get_global_id(0)] + 1;
}"""


def recording(calls):
    def draw(**values):
        calls.append(values)
        return np.eye(2)

    return draw


@in_event_loop
async def test_a_long_name_widens_every_label():
    knobs = controls(live(recording([]), steps_a_frame=(1, 9), on=True, way=["a", "b"]))
    widths = {knobs[name].style.description_width for name in ("steps_a_frame", "on", "way")}
    assert widths == {"13ch"}


@in_event_loop
async def test_the_newest_value_wins():
    calls = []
    view = live(recording(calls), n=(0, 100))
    screen = Screen(view)
    for n in range(100):
        controls(view)["n"].value = n
    await screen.paint(3)
    assert calls == [{"n": 50}, {"n": 99}]
    assert view.values == {"n": 99}


@in_event_loop
async def test_frames_are_jpeg_in_motion_and_exact_at_rest():
    photo = np.random.default_rng(0).integers(0, 256, (16, 16, 3), np.uint8)
    view = live(lambda flip=False: photo[::-1] if flip else photo)
    screen = Screen(view)
    controls(view)["flip"].value = True
    await screen.paint()
    await asyncio.sleep(2 * pacing._REST_SECONDS)
    await run_dry()
    assert [frame["kind"] for frame, _ in screen.heard("frame")] == ["png", "jpeg", "png"]
    np.testing.assert_array_equal(screen.pixels("frame"), photo[::-1])


@in_event_loop
async def test_an_animation_runs_only_while_a_view_paints():
    calls = []
    view = live(recording(calls), play=True)
    await run_dry()
    assert len(calls) == 1
    screen = Screen(view)
    await screen.paint(5)
    drawn = len(calls)
    assert drawn > 5
    await run_dry()
    assert len(calls) == drawn
    view.close()
    screen.say("painted", number=1000)
    await run_dry()
    assert len(calls) == drawn


@in_event_loop
async def test_a_pause_takes_no_further_step():
    calls = []
    view = live(recording(calls), play=True)
    screen = Screen(view)
    await screen.paint()
    drawn = len(calls)
    controls(view)["Pause"].click()
    await screen.paint(2)
    assert len(calls) == drawn


@in_event_loop
async def test_step_reset_and_the_pointer():
    calls = []

    def draw(time, frame, mouse, pressed):
        calls.append((time, frame, mouse, pressed))
        return np.eye(2)

    view = live(draw, play=False)
    screen = Screen(view)
    controls(view)["Step"].click()
    await screen.paint()
    for pressed in (True, False):
        screen.say("pointer", x=0.25, y=1, pressed=pressed)
    await screen.paint()
    controls(view)["Reset"].click()
    await screen.paint()
    centre, corner = (0.5, 0.5), (0.25, 1.0)
    assert calls == [
        (0, 0, centre, 0),
        (1 / 60, 1, centre, 0),
        (1 / 60, 1, corner, 1),
        (1 / 60, 1, corner, 0),
        (0, 0, corner, 0),
    ]


@in_event_loop
async def test_an_error_shows_in_the_widget_and_passes():
    def draw(n=1):
        print("n is", n)
        return np.eye(2) * (1 / n)

    view = live(draw)
    screen = Screen(view)
    controls(view)["n"].value = 0
    await screen.paint()
    line = draw.__code__.co_firstlineno + 2
    assert (
        screen.last("frame")["error"]
        == f"in draw, line {line}: ZeroDivisionError: division by zero"
    )
    assert screen.last("frame")["printed"] == "n is 0\n"
    controls(view)["n"].value = 2
    await screen.paint()
    assert screen.last("frame")["error"] == ""


@in_event_loop
async def test_an_endless_kernel_times_out_and_the_simulation_restarts(device, monkeypatch):
    count, state = cllab.compile(SOURCE).count, []

    def start():
        state[:] = cllab.zeros((2, 2)), cllab.zeros((2, 2))

    def step(spin=0):
        count.over(4)(*state, spin)
        state.reverse()
        return state[0]

    view = live(step, reset=start)
    screen = Screen(view)
    with monkeypatch.context() as patch:
        patch.setattr(pacing, "FRAME_TIMEOUT", 0.3)
        controls(view)["spin"].value = 1
        await screen.paint()
    assert screen.last("frame")["error"].startswith("KernelTimeout: count ran for over 0.3 s")
    assert active_backend().timeout is None
    controls(view)["spin"].value = 0
    await screen.paint()
    assert screen.last("frame")["error"] == ""
    assert screen.last("frame")["kernel"] > 0
    assert state[0].numpy().tolist() == [[1, 1], [1, 1]]


def test_closing_spares_the_users_own_widget():
    mine = ipywidgets.IntSlider(3)
    view = live(recording([]), n=mine, m=(0, 1))
    made = controls(view)["m"]
    view.close()
    assert mine.comm is not None
    assert made.comm is None


@pytest.mark.parametrize(
    ("function", "keywords", "message"),
    [
        (lambda zoom: 0, {}, "zoom needs a range, as in live(function, zoom=(0.0, 1.0))."),
        (lambda zoom: 0, {"zom": (0, 1)}, "The function has no parameter zom. Did you mean zoom?"),
        (lambda: None, {}, "The live function returned None. Return the array to draw."),
        (lambda: 0, {"reset": 1}, "reset is a function that makes the state, not 1."),
        (
            lambda a: 0,
            {"a": np.zeros(3)},
            "a is ndarray, which makes no control. Give (low, high), a Slider, a number, a bool, "
            "a list or dict of choices, or a widget.",
        ),
    ],
)
def test_refusals(function, keywords, message):
    with pytest.raises(cllab.ArgumentError) as caught:
        live(function, **keywords)
    assert str(caught.value) == message
