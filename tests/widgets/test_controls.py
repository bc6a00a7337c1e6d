import math

import ipywidgets
import numpy as np
import pytest

from cllab import ArgumentError
from cllab.widgets import Slider
from cllab.widgets.controls import make_control


@pytest.mark.parametrize(
    ("spec", "default", "kind", "value"),
    [
        ((0, 10), None, ipywidgets.IntSlider, 5),
        ((0, 10), 2, ipywidgets.IntSlider, 2),
        ((0, 1), 0.25, ipywidgets.FloatSlider, 0.25),
        ((0.0, 1.0, 0.25), None, ipywidgets.FloatSlider, 0.5),
        (Slider(1, 100, log=True), None, ipywidgets.FloatLogSlider, 10),
        (-3.0, None, ipywidgets.FloatSlider, -3),
        (512, None, ipywidgets.IntText, 512),
        (True, None, ipywidgets.Checkbox, True),
        (["a", "b"], "b", ipywidgets.Dropdown, "b"),
        ({"one": 1, "two": 2}, None, ipywidgets.Dropdown, 1),
    ],
)
def test_kinds(spec, default, kind, value):
    control = make_control("x", spec, default)
    assert isinstance(control.widgets[0], kind)
    assert control.value == value


def test_choices_may_be_arrays():
    choices = {"zeros": np.zeros(3), "ones": np.ones(3)}
    control = make_control("x", choices)
    control.widgets[0].index = 1
    assert control.value is choices["ones"]


def test_every_slider_starts_on_a_step():
    random = np.random.default_rng(0)
    for _ in range(60):
        low, value, high = np.sort(10 ** random.uniform(-6, 6, 3)).tolist()
        for log in (False, True):
            (widget,) = make_control("x", Slider(low, high, value, log=log)).widgets
            steps = ((math.log10(value) if log else value) - widget.min) / widget.step
            assert widget.value == value
            assert steps == pytest.approx(round(steps), abs=1e-5)


@pytest.mark.parametrize(
    ("spec", "problem"),
    [
        ((1, 0), "its range runs from 1 to 0. Put the lower end first"),
        ((0, math.inf), "its range needs finite numbers"),
        (Slider(0, 1, 2), "it starts at 2, outside its range of 0 to 1"),
        (Slider(0, 1, log=True), "a logarithmic range lies above 0, and takes no step"),
        ((0, 1, 5), "a step of 5 does not fit its range of 0 to 1"),
        (Slider(0, 8, 3, step=2), "steps of 2 from 0 never reach its start, 3"),
    ],
)
def test_bad_ranges(spec, problem):
    with pytest.raises(ArgumentError) as caught:
        make_control("x", spec)
    assert str(caught.value) == f"The slider for x: {problem}."
