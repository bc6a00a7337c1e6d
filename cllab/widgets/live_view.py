"""`live`: a function's result, drawn again as its controls, the clock or the pointer move."""

import inspect
import io
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import redirect_stdout
from typing import Any, Literal

import ipywidgets

from cllab.api.kernel import Kernel
from cllab.api.launch import Launch
from cllab.engine.devices.profile import Profile
from cllab.model.errors import ArgumentError, DataLost
from cllab.model.suggestions import nearest
from cllab.render.arrays.pictures import Limits
from cllab.render.arrays.raster import encode
from cllab.widgets.base import Canvas, Message, View, describe, styled
from cllab.widgets.controls import Control, is_number, make_control
from cllab.widgets.frames import Frame, Painter
from cllab.widgets.pacing import ANIMATION_BATCH, Pacer, escapable
from cllab.widgets.pair_frames import make_painter

CLOCKS = ("time", "frame")
POINTER = ("mouse", "pressed")
FIRST_INPUTS: dict[str, Any] = {"time": 0.0, "frame": 0, "mouse": (0.5, 0.5), "pressed": 0}

_LONGEST_TICK = 0.25  # seconds that `time` may gain in a frame, so that it waits while cells run
_STEP_SECONDS = 1 / 60
_MAX_PRINTED = 2000
_USUAL_LABEL, _LONGEST_LABEL = 10, 30  # characters
_RESTARTED = (
    "The simulation has started again, because its arrays were lost. "
    "That happens when any kernel on the device crashes or is stopped."
)
_BY_NAME = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)


class Live(View):
    """A view of a function's result with its controls, which `live` returns.

    `values` holds the controls' settings, `snapshot()` gives the latest frame, and `close()` ends
    the view.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        controls: Mapping[str, Control],
        inputs: Collection[str],
        painter: Painter,
        play: bool | None = None,
        reset: Callable[[], object] | None = None,
        is_kernel: bool = False,
    ) -> None:
        self._function, self._reset = function, reset
        self._is_kernel = is_kernel  # its state survives a crash, and it can draw a frame again
        self._controls, self._inputs, self._painter = controls, inputs, painter
        self._animated = play is not None or any(name in inputs for name in CLOCKS)
        # Calling a simulation takes a step, which a pointer that passes over a pause must not do.
        is_simulation = reset is not None or not any(name in inputs for name in CLOCKS)
        self._follows_hover = is_kernel or not (self._animated and is_simulation)
        self._playing = self._animated and play is not False
        self._state = dict(FIRST_INPUTS)
        self._ticked = time.monotonic()
        self._asked = self._step = self._restart = self._clicked = False  # asked of the next frame
        self._status: Message = {"error": "", "notice": ""}
        self._pacer = Pacer(self._next_frame, self._rest)
        if reset:
            reset()
        self._frame = self._draw()  # in the cell, so that a mistake fails it

        self._play = _button("Pause", "pause", self._toggle)
        step = _button("Step", "step-forward", self._ask_step)
        again = _button("Reset", "undo", self._ask_restart)
        buttons = [self._play, step] * self._animated + [again] * bool(self._animated or reset)
        knobs = [widget for control in controls.values() for widget in control.widgets]
        _fit_labels([w for each in controls.values() if not each.borrowed for w in each.widgets])
        panel = [styled(ipywidgets.HBox(buttons), "cllab-buttons")] * bool(buttons) + knobs
        canvas = Canvas("live.js", lambda message: self._pacer.soon(lambda: self._hear(message)))
        super().__init__(
            canvas,
            [canvas, styled(ipywidgets.VBox(panel), "cllab-panel")],
            [control.widgets[0] for control in controls.values() if control.borrowed],
        )
        self.add_class("cllab-beside")
        for knob in knobs:
            knob.observe(self._ask_frame, "value")
        self._set_playing(self._playing)

    @property
    def values(self) -> dict[str, Any]:
        """What each control is set to."""
        return {name: control.value for name, control in self._controls.items()}

    def snapshot(self) -> Frame:
        """The latest frame."""
        return self._frame

    def close(self) -> None:
        if getattr(self, "comm", None):
            self._pacer.close()
            for widget in self._borrowed:
                widget.unobserve(self._ask_frame, "value")
            del self._function, self._reset  # and with them, any device memory that they hold
        super().close()

    def _caption(self) -> str:
        settings = {name: control.label for name, control in self._controls.items()}
        settings |= {name: f"{value:.6g}" for name, value in self._status["clocks"].items()}
        return ", ".join(f"{name} = {value}" for name, value in settings.items())

    def _hear(self, message: Message) -> None:
        match message:
            case {"type": "open"}:
                self._pacer.painted(self._pacer.sent)
                self._transmit("png")
            case {"type": "painted", "number": int(number)}:
                self._pacer.painted(number)
            case {"type": "pointer", "x": x, "y": y, "pressed": bool(pressed)}:
                self._state.update(mouse=(float(x), float(y)), pressed=pressed)
                self._clicked |= pressed  # a click between two frames still counts
                if pressed or (self._follows_hover and not self._status["error"]):
                    self._ask_frame()

    def _ask_frame(self, _: object = None) -> None:
        self._asked = True
        self._pacer.want_frame()

    def _set_playing(self, playing: bool) -> None:
        self._playing = playing
        self._ticked = time.monotonic()
        self._label_play(playing)
        if playing:
            self._pacer.want_frame()

    def _label_play(self, running: bool) -> None:
        self._play.description, self._play.icon = (
            ("Pause", "pause") if running else ("Play", "play")
        )

    def _toggle(self) -> None:
        self._set_playing(bool(self._status["error"]) or not self._playing)

    def _ask_step(self) -> None:
        self._playing, self._step = False, True
        self._ask_frame()

    def _ask_restart(self) -> None:
        self._restart = True
        self._ask_frame()

    def _next_frame(self) -> None:
        """Draws and sends a frame. After a failure it waits for the user, then goes on."""
        if not (self._asked or self._playing):
            return  # paused since this frame was wanted
        self._asked = False
        released = self._clicked and not self._state["pressed"] and self._follows_hover
        try:
            with escapable():
                self._advance()
                self._frame = self._draw_or_restart()
        except KeyboardInterrupt:
            self._status["error"] = "Stopped."
        except (Exception, SystemExit) as error:
            self._status["error"] = describe(error)
        running = self._playing and not self._status["error"]
        self._label_play(running)
        self._pacer.batch = ANIMATION_BATCH if running else 1
        self._transmit("jpeg")
        self._snapshots.changed()
        if running:
            self._pacer.want_frame()
        elif released:
            self._ask_frame()

    def _advance(self) -> None:
        now = time.monotonic()
        if self._restart:
            self._start_again()
        elif self._playing or self._step:
            tick = _STEP_SECONDS if self._step else min(now - self._ticked, _LONGEST_TICK)
            self._state["time"] += tick
            self._state["frame"] += 1
        self._ticked, self._step = now, False

    def _start_again(self) -> None:
        self._restart = False
        self._status["notice"] = ""
        self._state.update(time=0.0, frame=0)
        self._painter.forget_scale()
        if self._reset:
            self._reset()

    def _draw_or_restart(self) -> Frame:
        try:
            return self._draw()
        except DataLost as error:
            if self._is_kernel:
                raise
            if not self._reset:
                advice = "Make the arrays again, and rerun this cell. live(reset=...) does both."
                raise DataLost(f"{error} {advice}") from None
        self._start_again()
        self._status["notice"] = _RESTARTED
        return self._draw()

    def _draw(self) -> Frame:
        state = {**self._state, "pressed": int(self._state["pressed"] or self._clicked)}
        self._clicked = False
        printed = io.StringIO()
        try:
            with Profile() as profile, redirect_stdout(printed):
                result = self._function(
                    **self.values, **{name: state[name] for name in self._inputs}
                )
        finally:
            self._status["printed"] = printed.getvalue()[-_MAX_PRINTED:]
        if result is None:
            raise ArgumentError("The live function returned None. Return the array to draw.")
        frame = self._painter.paint(result)
        kernels = [span.seconds for span in profile.spans if span.kind == "kernel"]
        clocks = {name: state[name] for name in CLOCKS if name in self._inputs}
        self._status.update(error="", kernel=sum(kernels) if kernels else None, clocks=clocks)
        return frame

    def _rest(self) -> None:
        if self._status.get("kind") == "jpeg":
            self._transmit("png")
            self._snapshots.settled()

    def _transmit(self, kind: Literal["jpeg", "png"]) -> None:
        frame = self._frame
        self._pacer.sent += 1
        self._status["kind"] = kind
        header = {
            **self._status,
            "type": "frame",
            "number": self._pacer.sent,
            "retry": f"{'Press Play' if self._animated else 'Change a control'} to try again.",
            "batch": self._pacer.batch,
            "legend": frame.legend,
            "figure": frame.is_figure,
            "pointer": any(name in self._inputs for name in POINTER),
        }
        self._canvas.send(header, [encode(frame.image, kind)])


def live(
    function: Callable[..., Any],
    /,
    *,
    play: bool | None = None,
    reset: Callable[[], object] | None = None,
    kind: Any = None,
    cmap: str | None = None,
    limits: Limits | tuple[Limits, Limits] | None = None,
    **controls: Any,
) -> Live:
    """Draws the array that `function` returns, and again whenever an argument changes.

        def waves(time, count=3.0):
            return np.sin(count * np.linspace(0, 6, 200) - time) * np.ones((50, 1))

        cllab.widgets.live(waves, count=(1.0, 10.0))

    Parameters
    ----------
    function
        Returns a numpy array, a device array or an image. If it has a parameter named `time` or
        `frame` it is animated, and `mouse` and `pressed` follow the pointer.
    play
        True animates a function that takes no clock. False starts paused.
    reset
        A function that makes a simulation's state. It is called before the first frame, by the
        Reset button, and after a crash has lost the device's arrays.
    kind, cmap, limits
        How to draw the array, as in `cllab.show`.
    **controls
        A control for the parameter of each name, from (low, high), a `Slider`, a number, a bool,
        a list or dict of choices, or a widget. A default that is a number or a bool makes one too.

    The view that it returns has `.values`, `.snapshot()` and `.close()`.
    """
    if not isinstance(kind, str | None):  # no control is made from text, so both meanings fit
        controls["kind"], kind = kind, None
    if isinstance(function, Kernel | Launch) or not callable(function):
        raise ArgumentError(
            f"live takes a function that returns the array to draw, not a "
            f"{type(function).__name__}. For a kernel alone, use %%clkernel --live."
        )
    if reset is not None and not callable(reset):
        raise ArgumentError(f"reset is a function that makes the state, not {reset!r}.")
    parameters = inspect.signature(function).parameters.values()
    defaults = {p.name: p.default for p in parameters if p.kind in _BY_NAME}
    if not any(p.kind is p.VAR_KEYWORD for p in parameters):
        for name in controls.keys() - defaults.keys():
            raise ArgumentError(f"The function has no parameter {name}.{nearest(name, defaults)}")
    made, inputs = {}, []
    for name in {**defaults, **controls}:
        default = defaults.get(name)
        if name in controls:
            made[name] = make_control(name, controls[name], default)
        elif name in CLOCKS + POINTER:
            inputs.append(name)
        elif is_number(default) or isinstance(default, bool):
            made[name] = make_control(name, default)
        elif default is inspect.Parameter.empty:
            raise ArgumentError(f"{name} needs a range, as in live(function, {name}=(0.0, 1.0)).")
    return Live(function, made, inputs, make_painter(kind, cmap, limits), play, reset)


def _fit_labels(knobs: Sequence[Any]) -> None:
    """Widens all of them alike, where the usual room would cut a name short."""
    longest = min(max((len(knob.description) for knob in knobs), default=0), _LONGEST_LABEL)
    for knob in knobs if longest > _USUAL_LABEL else ():
        knob.style.description_width = f"{longest}ch"
        knob.layout.width = f"max(330px, {longest}ch + 210px)"


def _button(label: str, icon: str, action: Callable[[], None]) -> Any:
    button = ipywidgets.Button(description=label, icon=icon)
    button.on_click(lambda _: action())
    return button
