"""`device_picker`: the devices, and a click to switch between them."""

from typing import Any

import ipywidgets

from cllab.engine.devices import selection
from cllab.engine.devices.device import Device
from cllab.model.errors import Error
from cllab.model.units import format_bytes
from cllab.render.notebook import running_shell
from cllab.render.view import Markup
from cllab.widgets.base import Canvas, View
from cllab.widgets.snapshots import Content

_open: list["DevicePicker"] = []


class DevicePicker(View):
    """A list of devices to choose from, which `device_picker` returns."""

    def __init__(self) -> None:
        selection.active_backend()
        self._devices = selection.devices()
        self._problem = ""
        self._choice = ipywidgets.RadioButtons(
            options=[(_label(index, device), device) for index, device in enumerate(self._devices)],
            value=selection.active.device if selection.active.device in self._devices else None,
            layout={"width": "auto"},
        )
        self._choice.observe(self._switch, "value")
        canvas = Canvas("picker.js", lambda _: self._report())
        super().__init__(canvas, [self._choice, canvas])
        _open.append(self)
        self._shell = running_shell()
        if self._shell:
            self._shell.events.register("post_execute", self.follow)

    def snapshot(self) -> Markup:
        """The table of devices."""
        return selection.listing()

    def saved_content(self) -> Content:
        return self.snapshot(), None

    def close(self) -> None:
        _open[:] = [picker for picker in _open if picker is not self]
        if getattr(self, "_shell", None):
            self._shell.events.unregister("post_execute", self.follow)
            self._shell = None
        super().close()

    def follow(self) -> None:
        """A cell, or another picker, may have chosen a device."""
        if self._choice.value is not selection.active.device:
            self._problem = ""
            self._report()

    def _switch(self, change: Any) -> None:
        if change.new and change.new is not selection.active.device:
            try:
                selection.switch(change.new)
                self._problem = ""
            except Error as error:
                self._problem = str(error)
            self._report()
            for picker in _open:
                picker.follow()

    def _report(self) -> None:
        active = selection.active.device
        assert active
        self._choice.value = active if active in self._devices else None
        self._snapshots.settled()
        text = f"Kernels now run on {active.name}."
        self._canvas.send({"type": "status", "text": text, "error": self._problem})


def device_picker() -> DevicePicker:
    """Lists the devices. Clicking one makes it active, and keeps the timeout and the checking.

        cllab.widgets.device_picker()

    It takes no parameters. `%cldevices --pick` shows the same view.
    """
    return DevicePicker()


def _label(index: int, device: Device) -> str:
    return (
        f"{index}: {device.name} ({device.kind}, {format_bytes(device.memory)}, {device.platform})"
    )
