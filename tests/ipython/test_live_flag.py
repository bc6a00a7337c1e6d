import numpy as np
import pytest

from cllab.widgets import live_view
from cllab.widgets.size_params import size_axes
from tests.widgets.screen import Screen, controls, in_event_loop

SOURCE = """
kernel void scale(global float *x, float gain) {  // 0..4 = 2: how loud
    x[get_global_id(0)] *= gain;
}
kernel void tally(global float *x, int frame) { x[get_global_id(0)] += 1; }
kernel void many(global float *img, int width, float2 c, /* -1..1 = 0.5, 0 */ float known,
                 int ranged, float unknown, float time, float2 mouse) {
    img[get_global_id(1) * width + get_global_id(0)] = known;
}
kernel void two(global float *x, global float *y) { x[get_global_id(0)] = y[get_global_id(0)] = 1; }
kernel void whole(global float *x, uchar n /* 0..300 */) { x[0] = n; }
kernel void guarded(global int *out, int w, int h, int steps) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x < w && y < h) out[y * w + x] = steps;
}
kernel void brush(global float *x, int frame, float2 mouse, int pressed) {
    if (get_global_id(0) == 0) x[0] += 1, x[1] = mouse.x, x[2] += pressed;
}
kernel void clock_(global float *x, int time) { x[0] = time; }
"""


@pytest.fixture
def start(shell, monkeypatch):
    """Runs the cell with --live, and returns its widget."""
    shown = []
    monkeypatch.setattr(live_view.Live, "_ipython_display_", lambda view: shown.append(view))
    shell.ns["x"] = np.ones((2, 2), np.float32)

    def run(flags):
        shell.run(f"%%clkernel --live {flags}{SOURCE}")
        return shown[-1]

    return run


def shown_value(view):
    return view._function._args["x"][0, 0]


def test_a_note_becomes_a_tooltip(start):
    state = controls(start("--run scale --over 4"))["gain"].get_state()
    assert state.get("tooltip", state.get("description_tooltip")) == "how loud"


@in_event_loop
async def test_each_frame_starts_from_the_cells_arrays(shell, start):
    view = start("--run scale --over 4")
    screen = Screen(view)
    controls(view)["gain"].value = 3
    await screen.paint()
    assert shown_value(view) == 3
    assert shell.ns["x"].tolist() == [[1, 1], [1, 1]]


@in_event_loop
async def test_with_a_clock_frames_build_on_each_other(start):
    view = start("--run tally --over 4")
    screen = Screen(view)
    await screen.paint(3)
    assert shown_value(view) == 2 + screen.last("frame")["clocks"]["frame"] > 4
    for label in ("Pause", "Reset"):
        controls(view)[label].click()
    await screen.paint()
    assert shown_value(view) == 2


def test_controls_come_from_comments_variables_and_types(shell, start):
    shell.ns.update(width=4, known=3, ranged=(0, 8), c="ignored")
    view = start("--run many --over 4,2")
    assert view.values == {"c": (0.5, 0), "known": 3.0, "ranged": 4, "unknown": 0.5}
    assert repr(view.snapshot()) == "<Frame: 4 × 2>"
    assert "img" not in shell.ns


@pytest.mark.parametrize(
    ("kernel", "message"),
    [
        ("two", "--live draws one of two's arrays. Choose it with --show: x, y."),
        ("whole", 'n is "uchar", which cannot hold 300. Give it whole numbers from 0 to 255.'),
        (
            "clock_",
            'clock_: time is "int", but --live supplies a float for it. Declare it so, or give it '
            "a range to get a slider.",
        ),
    ],
)
def test_refusals(shell, start, kernel, message):
    assert str(shell.attempt(f"%%clkernel --live --run {kernel} --over 4{SOURCE}").error) == message


@pytest.mark.parametrize("value", ["loud", print, (640, 480), ["a"], np.ones(9), 0.5, None, {}])
def test_a_variable_that_only_shares_a_name_is_passed_over(shell, start, value):
    shell.ns.update(width=4, ranged=value)
    assert start("--run many --over 4,2").values["ranged"] == 10


def test_a_size_starts_at_the_ranges(shell, start):
    shell.ns.update(w=20)
    view = start("--run guarded --over 20,30 --local 4,4 --round-up")
    assert view.values == {"h": 30, "steps": 10}
    assert view._function._args["out"].all()


@pytest.mark.parametrize(
    ("code", "axis"),
    [
        ("if (get_global_id(0) >= n) return;", 0),
        ("int i = (int)get_global_id(1); if (n > i) {}", 1),
        ("int2 p = (int2)(get_global_id(0), get_global_id(1)); float v = p.y / (float)n;", 1),
        ("int y = blockIdx.y * blockDim.y + threadIdx.y; if (y < n - 1) {}", 1),
        ("int x = get_global_id(0); for (int k = 0; k < n; k++) x / n; // x < n", None),
        ("int x = get_global_id(0); if (max < n || x < n2 || x < n * 2) {}", None),
    ],
)
def test_what_is_taken_for_a_size(code, axis):
    assert size_axes(code, ["n"]).get("n") == axis


@in_event_loop
async def test_a_pause_holds_still_under_the_pointer_and_keeps_what_a_press_draws(start):
    view = start("--run brush --over 4")
    screen = Screen(view)
    controls(view)["Pause"].click()
    await screen.paint()
    steps = shown_value(view)
    for x in (0.25, 0.75):
        screen.say("pointer", x=x, y=0, pressed=False)
        await screen.paint(2)
        assert view._function._args["x"].ravel()[:3].tolist() == [steps, x, 1]
    for pressed in (True, False, False):
        screen.say("pointer", x=0, y=0, pressed=pressed)
        await screen.paint(2)
    assert view._function._args["x"][1, 0] == 2
