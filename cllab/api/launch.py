"""A kernel with a range, and the tools that take one."""

import contextlib
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from cllab.api.debugging import kept_for_debugging
from cllab.engine.binding.markers import bare
from cllab.engine.devices.selection import active_backend
from cllab.engine.launch.invocation import Invocation
from cllab.engine.launch.launcher import Launcher
from cllab.engine.memory.array import Array
from cllab.model.errors import Error, KernelFault
from cllab.model.ndrange import NDRange
from cllab.tools.apart import explaining_stop
from cllab.tools.check import Report, check, first_launch

if TYPE_CHECKING:  # these tools load when they are first used
    from cllab.tools.bench import Timing
    from cllab.tools.debug import Debug
    from cllab.tools.trace import Trace


class Launch(Launcher):
    """A kernel with a range, from `kernel.over(...)`. Call it, any number of times.

        launch = add.over(1024, local=64)
        launch(a, b, c)

    It and its methods take the kernel's arguments, by position or by name. A call blocks until the
    results are in place, unless it is on a stream. The methods work on copies.
    """

    def check(self, /, *args: object, **by_name: object) -> Report:
        """Looks for bad indices, races, unset values, divergent barriers and bad arithmetic.

            report = add.over(1024).check(a, b, c)
            assert report.ok, report

        It takes the kernel's arguments, and works on copies. The report's `.findings` has each bug,
        with its line and a cure.
        """
        with explaining_stop(f"The check of {self.kernel.name}", self.backend or active_backend()):
            call = self.prepare(args, by_name)
            report = check(call)
            report.record = kept_for_debugging(call) if report.findings else None
            return report

    def trace(self, /, *args: object, **by_name: object) -> "Trace":
        """Records which work-item reads and writes which element, and what a GPU would pay.

            add.over(1024).trace(a, b, c).show("writes")

        It takes the kernel's arguments, and works on copies. The trace shows itself as a picture,
        and has `.reads(name)`, `.writes(name)` and `.costs`.
        """
        from cllab.tools.trace import trace

        with explaining_stop(f"The trace of {self.kernel.name}", self.backend or active_backend()):
            return trace(self.prepare(args, by_name))

    def debug(self, /, *args: object, **by_name: object) -> "Debug":
        """Records a launch, to step through it and ask where its values came from.

            add.over(1024).debug(a, b, c).why("c", 5)

        It takes the kernel's arguments, and works on copies. The result also has `.steps(item)` and
        `.watch(name)`, and `cllab.widgets.debugger` shows it.
        """
        from cllab.tools.debug import debug

        return debug(self.prepare(args, by_name))

    def bench(self, /, *args: object, **by_name: object) -> "Timing":
        """Times the kernel on the device, without transfers.

            seconds = add.over(1024).bench(a, b, c).median

        It takes the kernel's arguments, and works on copies. It returns a `Timing`.
        """
        from cllab.tools.bench import bench

        return bench(self.prepare(args, by_name))

    def export(self, path: str | os.PathLike[str], /, *args: object, **by_name: object) -> Path:
        """Writes a program that makes this launch without cllab, and returns its path.

            scale.over(1024, local=64).export("scale.py", x, 2.0)

        A `path` that ends in .py gives Python on plain pyopencl, and .c gives C on the OpenCL API.
        The kernel's arguments follow it. The kernel and the arrays go in a folder beside the
        program, here scale_py_files, where the program also saves its outputs when it is run.

        The launch is checked as a first launch is, but not run. An earlier export is replaced.
        Any other file, or one that was edited since, is left alone, and ArgumentError is raised.
        """
        from cllab.tools.export import checked_path, export

        target = checked_path(path)
        call = self.prepare(args, by_name)
        self.screen(call)
        export(call, target)
        return target

    def screen(self, call: Invocation) -> bool:
        if call.backend.check in (None, "never"):
            return True
        return first_launch.check_first(call, always=call.backend.check == "always")

    def needs_screening(self, call: Invocation) -> bool:
        check = call.backend.check
        return check not in (None, "never") and first_launch.is_due(call, always=check == "always")

    def explain(
        self, fault: KernelFault, args: Sequence[object], by_name: Mapping[str, object]
    ) -> None:
        is_tools = (self.backend or active_backend()).check is None
        if fault.killed or fault.is_late or fault.findings or is_tools:
            return
        values = [*args, *by_name.values()]
        zeros = {id(bare(value)): _zeros_if_lost(bare(value)) for value in values}
        kept = [
            value if zeros[id(bare(value))] is None else zeros[id(bare(value))] for value in values
        ]
        with contextlib.suppress(Error):  # the fault itself matters more
            call = self.prepare(
                kept[: len(args)], dict(zip(by_name, kept[len(args) :], strict=True))
            )
            first_launch.explain_fault(fault, call, has_data=all(z is None for z in zeros.values()))

    def __repr__(self) -> str:
        request = self.request
        ndrange = request.sizes and NDRange(request.sizes, request.local, request.offset)
        rounded = ", rounded up" if request.rounds_up else ""
        return f"<Launch of {self.kernel.name} over {ndrange or 'its arrays'}{rounded}>"


def _zeros_if_lost(value: object) -> object:
    if isinstance(value, Array) and value.memory.session.ended:
        return np.zeros(value.shape, value.dtype)
    return None
