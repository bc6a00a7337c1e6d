"""Interactive views for Jupyter.

    cllab.widgets.viewer(np.eye(8))

`live` redraws a function's result as its sliders move, `viewer` zooms into an array, `timeline`
into a profile, and `explorer` into a trace. `debugger` steps through a launch, and `device_picker`
switches the device.

A view appears when it is a cell's last value, or is passed to `display`. It leaves a snapshot for
saved and exported notebooks, which `.snapshot()` also returns. `.close()` ends it.
"""

from cllab.widgets.controls import Slider
from cllab.widgets.debugger_view import debugger
from cllab.widgets.explorer_view import explorer
from cllab.widgets.image_view import viewer
from cllab.widgets.live_view import live
from cllab.widgets.picker import device_picker
from cllab.widgets.timeline_view import timeline

__all__ = ["Slider", "debugger", "device_picker", "explorer", "live", "timeline", "viewer"]
