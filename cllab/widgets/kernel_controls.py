"""A control for each number that a kernel takes."""

import numbers
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import ipywidgets
import numpy as np

from cllab.model.errors import ArgumentError
from cllab.model.signature import Param, Signature
from cllab.widgets.annotations import Annotation, read_annotations
from cllab.widgets.controls import Control, Slider, as_slider, is_number, make_control
from cllab.widgets.live_view import CLOCKS, FIRST_INPUTS, POINTER
from cllab.widgets.size_params import size_axes

# Whether it has to be a float, its lanes, and how to declare it.
_INPUT_TYPES = {
    "time": (True, 1, "float"),
    "frame": (False, 1, "int"),
    "mouse": (True, 2, "float2"),
    "pressed": (False, 1, "int"),
}


class KernelControls:
    """`controls` are by keyword, and `inputs` names what follows the clock or the pointer.

    `check` raises an `ArgumentError` for a value that a parameter cannot take. `notices` tell of
    the variables that were passed over.
    """

    def __init__(
        self,
        signature: Signature,
        source: str,
        variables: Mapping[str, Any],
        check: Callable[[Param, Any], object],
    ) -> None:
        self.controls: dict[str, Control] = {}
        self.inputs: list[str] = []
        self.notices: list[str] = []
        self._check = check
        self._sizes: dict[Param, int] = {}  # the axis whose size a slider is to start at
        numeric = list(filter(_is_numeric, signature.params))
        others = [param.name for param in signature.params if param not in numeric]
        notes = read_annotations(source, signature.name, [p.name for p in numeric], others)
        pitches = {pitch for each in (signature.indexing or {}).values() for pitch in each.pitches}
        axes = size_axes(source, [p.name for p in numeric if _is_whole(p) and p.lanes == 1])
        for param in numeric:
            name = param.keyword
            if param.name in notes:
                self.controls[name] = _annotated(param, notes[param.name])
            elif name in CLOCKS + POINTER:
                _check_input(signature.name, param)
                self.inputs.append(name)
            elif param.name in pitches:
                pass  # a row's length belongs to the data
            elif name not in variables or not self._follow(param, variables[name]):
                self._guess(param, axes.get(param.name))

    @property
    def first_values(self) -> dict[str, Any]:
        values = {name: control.value for name, control in self.controls.items()}
        return values | {name: FIRST_INPUTS[name] for name in self.inputs}

    @property
    def needs_range(self) -> bool:
        return bool(self._sizes)

    def fit_range(self, sizes: Sequence[int]) -> None:
        """Starts each slider that stands for a size at that size."""
        for param, axis in self._sizes.items():
            assert param.dtype is not None
            size = min(sizes[axis] if axis < len(sizes) else 1, np.iinfo(param.dtype).max)
            [slider] = self.controls[param.keyword].widgets
            slider.max = size
            slider.value = size

    def _guess(self, param: Param, axis: int | None) -> None:
        guess = Slider(1, 100, 10) if _is_whole(param) else Slider(0, 1)
        if axis is not None:
            guess, self._sizes[param] = Slider(0, 1, 1), axis
        self.controls[param.keyword] = _sliders(param, [guess] * param.lanes)

    def _follow(self, param: Param, value: Any) -> bool:
        """False if the variable only happens to have the parameter's name."""
        try:
            control = _from_variable(param, value)
            for each in (control.choices or [control.value]) if control else [value]:
                self._check(param, each)
        except ArgumentError:
            if isinstance(value, Slider | ipywidgets.ValueWidget):
                raise
            self.notices.append(
                f"The variable {param.keyword} ({type(value).__name__}) is no value or range for "
                f'"{param}", so its slider does not use it.'
            )
            return False
        if control:
            self.controls[param.keyword] = control
        return True


def _is_numeric(param: Param) -> bool:
    numeric = param.dtype is not None and param.dtype.base.kind in "iuf"
    return numeric and param.kind == "value" and bool(param.name)


def _is_whole(param: Param) -> bool:
    return param.dtype is not None and param.dtype.base.kind != "f"


def _check_input(kernel: str, param: Param) -> None:
    fractional, lanes, spelling = _INPUT_TYPES[param.name]
    if param.lanes != lanes or (fractional and _is_whole(param)):
        raise ArgumentError(
            f'{kernel}: {param.name} is "{param.c_type}", but --live supplies a {spelling} for it. '
            "Declare it so, or give it a range to get a slider."
        )


def _lane_names(param: Param) -> list[str]:
    if param.lanes == 1:
        return [param.name]
    lanes = "xyzw" if param.lanes <= 4 else [f"s{lane:x}" for lane in range(16)]
    return [f"{param.name}.{lane}" for lane in lanes[: param.lanes]]


def _annotated(param: Param, note: Annotation) -> Control:
    if len(note.values) not in (0, 1, param.lanes):
        raise ArgumentError(
            f'{param.name} is "{param.c_type}", but its range gives {len(note.values)} values.'
        )
    values = note.values if len(note.values) > 1 else (note.values or (None,)) * param.lanes
    sliders = [Slider(note.low, note.high, value, step=note.step, log=note.log) for value in values]
    control = _sliders(param, sliders)
    for widget in control.widgets:
        # The second is its name in ipywidgets 7.
        trait = "tooltip" if widget.has_trait("tooltip") else "description_tooltip"
        widget.set_trait(trait, note.note or None)
    return control


def _from_variable(param: Param, value: Any) -> Control | None:
    """A control that starts from a variable's value, or None to pass the value as it is."""
    if param.lanes > 1:
        if isinstance(value, Slider):
            return _sliders(param, [value] * param.lanes)
        if not isinstance(value, tuple | list) or len(value) != param.lanes:
            return None
        if not all(map(is_number, value)):
            return None
        lanes = zip(_lane_names(param), value, strict=True)
        return Control(tuple(make_control(n, _typed(param, v)).widgets[0] for n, v in lanes))
    if slider := as_slider(value):
        return _sliders(param, [slider])
    if is_number(value):
        return make_control(param.name, _typed(param, value))
    return None if isinstance(value, np.ndarray) else make_control(param.name, value)


def _sliders(param: Param, sliders: list[Slider]) -> Control:
    widgets: list[Any] = []
    for name, slider in zip(_lane_names(param), sliders, strict=True):
        given = {key: getattr(slider, key) for key in ("low", "high", "value", "step")}
        typed: dict[str, Any] = {k: _typed(param, v) for k, v in given.items() if v is not None}
        widgets += make_control(name, replace(slider, **typed)).widgets
        if slider.log and _is_whole(param):
            widgets[-1].readout_format = ".0f"
    return Control(tuple(widgets), rounded=_is_whole(param))


def _typed(param: Param, number: Any) -> Any:
    if not is_number(number):
        return number  # for the slider to refuse
    if not _is_whole(param):
        return float(number)
    assert param.dtype is not None
    bounds = np.iinfo(param.dtype.base)
    whole = isinstance(number, numbers.Integral) or float(number).is_integer()
    if not whole or not (param.signless or bounds.min <= number <= bounds.max):
        raise ArgumentError(
            f'{param.name} is "{param.c_type}", which cannot hold {number:g}. Give it whole '
            f"numbers from {bounds.min} to {bounds.max}."
        )
    return int(number)
