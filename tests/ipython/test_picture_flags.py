import numpy as np
import pytest

from cllab.ipython import cell_launch
from cllab.widgets import live_view

SOURCE = """
kernel void place(global float4 *at) {
    int i = get_global_id(0);
    at[i] = (float4)(i, -i, 7, 7);
}
kernel void blow(global float2 *wind) {
    wind[get_global_id(1) * get_global_size(0) + get_global_id(0)] = (float2)(3, 4);
}"""


@pytest.mark.parametrize("made", ["", "at = np.zeros(12, np.float32)", "at = cllab.zeros((3, 4))"])
def test_a_vector_parameter_is_drawn_by_its_x_and_y(shell, monkeypatch, made):
    shown, show = [], cell_launch.show
    monkeypatch.setattr(cell_launch, "show", lambda *a, **k: shown.append(show(*a, **k)))
    shell.run(made)
    shell.run(f"%%clkernel --run place --over 3 --show at --kind points --limits -4,4{SOURCE}")
    axes = shown[0].figure.axes[0]
    np.testing.assert_array_equal(axes.collections[0].get_offsets(), [[0, 0], [1, -1], [2, -2]])
    assert axes.get_xlim() == axes.get_ylim() == (-4, 4)


@pytest.mark.parametrize(
    ("flags", "notes"),
    [
        ("--run place --over 3 --kind points --limits (0,4),(-1,1)", ["x 0 to 4", "y -1 to 1"]),
        ("--run blow --over 6,4 --kind arrows", ["a full arrow is 5"]),
    ],
)
def test_live_takes_the_same_flags(shell, monkeypatch, flags, notes):
    shown = []
    monkeypatch.setattr(live_view.Live, "_ipython_display_", lambda view: shown.append(view))
    shell.run(f"%%clkernel --live {flags}{SOURCE}")
    assert shown[0].snapshot().legend["notes"][-len(notes) :] == notes


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--kind points", "Add --show NAME or --live"),
        ("--kind points --expect at=0", "Leave out --kind or --expect"),
        ("--kind dots --show at", "invalid choice"),
        ("--limits wide --show at", "--limits wide: NameError"),
    ],
)
def test_flags_that_cannot_draw_are_refused_before_the_launch(shell, flags, words):
    assert words in str(shell.attempt(f"%%clkernel --run place --over 3 {flags}{SOURCE}").error)
    assert "at" not in shell.ns
