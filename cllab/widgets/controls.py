"""Controls for parameters, from short descriptions of their ranges."""

import math
import numbers
from dataclasses import KW_ONLY, dataclass, replace
from decimal import Decimal
from typing import Any

import ipywidgets
import numpy as np

from cllab.model.errors import ArgumentError

_STEPS = 200  # at least, along a slider of floats


@dataclass(frozen=True)
class Slider:
    """A slider for one of the parameters of `live`.

        cllab.widgets.live(draw, zoom=cllab.widgets.Slider(1, 1000, 10, log=True))

    Parameters
    ----------
    low, high
        The two ends.
    value
        Where it starts. Without it, that is the function's default, or else the middle.
    step
        How far one move takes it.
    log
        Whether the scale is logarithmic. It then lies above 0, and takes no step.

    It gives ints if all its numbers are ints, unless it is logarithmic.
    """

    low: float
    high: float
    value: float | None = None
    _: KW_ONLY
    step: float | None = None
    log: bool = False


@dataclass(frozen=True)
class Control:
    """One widget, or one for each lane of a vector."""

    widgets: tuple[Any, ...]
    borrowed: bool = False  # the user made the widget
    rounded: bool = False
    choices: tuple[Any, ...] = ()  # kept from their dropdown, which would compare arrays with ==

    @property
    def value(self) -> Any:
        if self.choices:
            return self.choices[self.widgets[0].index]
        values = [round(each.value) if self.rounded else each.value for each in self.widgets]
        return values[0] if len(values) == 1 else tuple(values)

    @property
    def label(self) -> str:
        """The value, as the widget shows it."""
        if self.choices:
            return str(self.widgets[0].label)
        lanes = self.value if len(self.widgets) > 1 else [self.value]
        text = ", ".join(f"{v:.4g}" if isinstance(v, float) else str(v)[:40] for v in lanes)
        return f"({text})" if len(lanes) > 1 else text


def is_number(value: object) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


def as_slider(spec: object) -> Slider | None:
    """The slider that `spec` describes, if any. A tuple is (low, high) or (low, high, step)."""
    if isinstance(spec, tuple) and len(spec) in (2, 3) and all(map(is_number, spec)):
        return Slider(spec[0], spec[1], step=spec[2] if len(spec) == 3 else None)
    return spec if isinstance(spec, Slider) else None


def make_control(name: str, spec: Any, default: Any = None) -> Control:
    """The control that `spec` describes. It starts at `default` if `spec` does not say."""
    if isinstance(spec, ipywidgets.ValueWidget):
        return Control((spec,), borrowed=True)
    if slider := as_slider(spec):
        if slider.value is None and is_number(default):
            slider = replace(slider, value=default)
        widget = _slider(name, slider)
    elif isinstance(spec, bool | np.bool_):
        widget = ipywidgets.Checkbox(bool(spec), description=name)
    elif isinstance(spec, numbers.Integral):
        # No range is guessed for an int: it may be a size, which must not move by accident.
        widget = ipywidgets.IntText(int(spec), description=name)
    elif is_number(spec):
        widget = _slider(name, _around(float(spec)))
    elif isinstance(spec, list | dict) and spec:
        choices = tuple(spec.values() if isinstance(spec, dict) else spec)
        start = next((at for at, value in enumerate(choices) if _same(value, default)), 0)
        options = [(str(label), at) for at, label in enumerate(spec)]
        widget = ipywidgets.Dropdown(options=options, value=start, description=name)
        return Control((widget,), choices=choices)
    else:
        raise ArgumentError(
            f"{name} is {type(spec).__name__}, which makes no control. Give (low, high), a Slider, "
            "a number, a bool, a list or dict of choices, or a widget."
        )
    return Control((widget,))


def _same(one: object, other: object) -> bool:
    plain = all(isinstance(each, str | numbers.Real) for each in (one, other))
    return one is other or (plain and one == other)


def _around(value: float) -> Slider:
    if value == 0:
        return Slider(-1.0, 1.0, 0.0)
    low, high = sorted((0.0, 1.0 if 0.1 <= value < 1 else 2 * value))
    return Slider(low, high, value)


def _slider(name: str, slider: Slider) -> Any:
    """A slider widget that starts on a step, since the browser would silently move it to one."""
    _check(name, slider)
    low, high, value, step = slider.low, slider.high, slider.value, slider.step
    if slider.log:
        value = math.sqrt(low * high) if value is None else value
        low, high = math.log10(low), math.log10(high)
        step = _step_through(math.log10(value) - low, (high - low) / _STEPS)
        return ipywidgets.FloatLogSlider(
            value, min=low, max=high, step=step, description=name, readout_format=".3g"
        )
    whole = all(isinstance(n, numbers.Integral) for n in (low, high, value, step) if n is not None)
    step = step or (1 if whole else 10.0 ** math.floor(math.log10((high - low) / _STEPS)))
    if value is None:
        value = low + round((high - low) / step) // 2 * step
    if whole:
        return ipywidgets.IntSlider(value, min=low, max=high, step=step, description=name)
    if not _is_multiple(value - low, step):
        step /= 10
    decimals = -int(Decimal(f"{step:.6g}").as_tuple().exponent)
    return ipywidgets.FloatSlider(
        value,
        min=low,
        max=high,
        step=_step_through(value - low, step),
        description=name,
        readout_format=f".{decimals}f" if 0 <= decimals <= 5 else ".3g",
    )


def _is_multiple(distance: float, step: float) -> bool:
    return abs(math.remainder(distance, step)) < step * 1e-6


def _step_through(distance: float, step: float) -> float:
    """`step`, or the nearest smaller one that divides `distance`."""
    return step if _is_multiple(distance, step) else distance / math.ceil(distance / step)


def _check(name: str, slider: Slider) -> None:
    low, high, value, step = slider.low, slider.high, slider.value, slider.step
    given = [low, high, *(number for number in (value, step) if number is not None)]
    if not all(is_number(number) and math.isfinite(number) for number in given):
        problem = "its range needs finite numbers"
    elif not low < high:
        problem = f"its range runs from {low:g} to {high:g}. Put the lower end first"
    elif value is not None and not low <= value <= high:
        problem = f"it starts at {value:g}, outside its range of {low:g} to {high:g}"
    elif slider.log and (low <= 0 or step is not None):
        problem = "a logarithmic range lies above 0, and takes no step"
    elif step is not None and not 0 < step <= high - low:
        problem = f"a step of {step:g} does not fit its range of {low:g} to {high:g}"
    elif step and value is not None and not _is_multiple(value - low, step):
        problem = f"steps of {step:g} from {low:g} never reach its start, {value:g}"
    else:
        return
    raise ArgumentError(f"The slider for {name}: {problem}.")
