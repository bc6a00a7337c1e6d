"""`%cldevices`."""

import contextlib

from IPython.core.magic import Magics, line_magic, magics_class, no_var_expand
from IPython.display import display

from cllab.engine.devices import selection
from cllab.ipython.flags import Flags
from cllab.model.errors import DeviceError
from cllab.render.reports.device_tables import device_details

FLAGS = Flags(
    "%cldevices",
    "Lists the devices, with the active one marked, or switches to one.",
    "%cldevices gpu",
)
FLAGS.add_argument("which", nargs="*", help="an index, a kind (gpu, cpu) or part of a name")
FLAGS.add_argument("--info", action="store_true", help="give the active device's full details")
FLAGS.add_argument("--pick", action="store_true", help="choose one by clicking")


@magics_class
class DeviceMagics(Magics):
    @no_var_expand
    @line_magic
    def cldevices(self, line: str) -> None:
        assert self.shell
        flags = FLAGS.read(line, self.shell.user_ns)
        if flags.which:
            selection.switch(" ".join(flags.which))
        try:
            info = selection.active_backend().info
        except DeviceError:
            with contextlib.suppress(DeviceError):
                if selection.devices():
                    display(selection.listing())
            raise
        if flags.pick:
            from cllab.widgets import device_picker  # slow to import

            display(device_picker())
        else:
            display(device_details(info) if flags.info else selection.listing())

    cldevices.__doc__ = FLAGS.format_help()
