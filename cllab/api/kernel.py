"""Kernels, called like functions."""

import inspect
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from cllab.api.launch import Launch
from cllab.engine.binding.range_array import RangeArray, has_lanes
from cllab.engine.binding.ranges import RangeRequest, padded_with_ones, request_range
from cllab.engine.build.builds import KernelBuilds, ProgramBuilds
from cllab.engine.devices.selection import active_backend
from cllab.engine.devices.stream import After, Stream, checked_after, checked_stream
from cllab.engine.devices.work import Run
from cllab.model.errors import ArgumentError
from cllab.model.kernel_resources import Resources
from cllab.model.signature import Param
from cllab.tools.resources import resources

if TYPE_CHECKING:
    from cllab.tools.bench import Timing
    from cllab.tools.check import Report
    from cllab.tools.debug import Debug
    from cllab.tools.trace import Trace

Dimensions = int | Sequence[int] | None

_USAGE = """\
Call it with numpy arrays, device arrays and numbers, by position or by name. Arrays that it
writes are updated in place. `{name}.over(width, height, local=...)(...)` gives the range."""


class Kernel(KernelBuilds):
    """A kernel of a `Program`, called like a function. It builds itself on the active device.

    add(a, b, c)  # one work-item for each element, where that is certain
    add.over(1024, local=64)(a, b, c)
    """

    def __init__(self, program: ProgramBuilds, name: str) -> None:
        super().__init__(program, name)
        self.__doc__ = f"{self.signature}\n\n{_USAGE.format(name=name)}"

    @property
    def params(self) -> tuple[Param, ...]:
        """Its parameters, each a `Param`, as they are on the active device."""
        return self.built(active_backend()).signature.params

    @property
    def resources(self) -> Resources:
        """Its memory, registers and vectorisation on the active device, as the driver tells."""
        return resources(self)

    def over(
        self,
        *sizes: Any,
        local: Dimensions = None,
        groups: Dimensions = None,
        offset: Dimensions = None,
        round_up: bool = False,
        stream: Stream | None = None,
        after: After = (),
    ) -> Launch:
        """Gives the kernel a range, and returns a `Launch` that you can call any number of times.

            blur.over(640, 480, local=(16, 16))(photo, blurred)
            scale.over(1000, local=64, round_up=True)(x, 1000)  # runs 1024 work-items

        sizes: the number of work-items along each axis, x first. Or one array or image, whose last
            spatial axis is x. With neither this nor `groups`, the range is inferred if it is
            certain.
        local: the size of a work-group. By default, the driver chooses.
        groups: in place of `sizes`, the number of work-groups, as in CUDA's grid.
        offset: the first global id along each axis.
        round_up: rounds the range up to whole groups. The kernel has to skip the work-items that
            this adds, with a test such as `if (i < n)`.
        stream: the `Stream` to run on. A call then returns at once.
        after: work that has to end first.
        """
        if self.signature.language == "cuda":
            groups, local = padded_with_ones(groups, local)
        request = request_range(self.name, sizes, local, groups, offset)
        if round_up is not False:
            request = request.with_rounding(self.name, round_up)
        array = RangeArray(sizes[0]) if request.like and has_lanes(self.signature) else None
        return Launch(self, request, checked_stream(stream), checked_after(after), None, array)

    def __call__(self, /, *args: object, **by_name: object) -> Run:
        return Launch(self, RangeRequest())(*args, **by_name)

    def __getitem__(self, _: object) -> NoReturn:
        raise ArgumentError(
            f"A kernel takes no [blocks, threads]. Write {self.name}.over(groups=blocks, "
            "local=threads)(...)."
        )

    __iter__ = None  # or Python would iterate by __getitem__

    def check(self, /, *args: object, **by_name: object) -> "Report":
        """Looks for bad indices, races, unset values, divergent barriers and bad arithmetic.

            report = add.check(a, b, c)
            assert report.ok, report

        It takes the kernel's arguments, and works on copies. To give a range, call `.over(...)`
        first. The report's `.findings` has each bug, with its line and a cure.
        """
        return self.over().check(*args, **by_name)

    def trace(self, /, *args: object, **by_name: object) -> "Trace":
        """Records which work-item reads and writes which element, and what a GPU would pay.

            add.trace(a, b, c).show("writes")

        It takes the kernel's arguments, and works on copies. To give a range, call `.over(...)`
        first. The trace shows itself as a picture, and has `.reads(name)`, `.writes(name)` and
        `.costs`.
        """
        return self.over().trace(*args, **by_name)

    def debug(self, /, *args: object, **by_name: object) -> "Debug":
        """Records a launch, to step through it and ask where its values came from.

            add.debug(a, b, c).why("c", 5)

        It takes the kernel's arguments, and works on copies. To give a range, call `.over(...)`
        first. The result also has `.steps(item)` and `.watch(name)`, and `cllab.widgets.debugger`
        shows it.
        """
        return self.over().debug(*args, **by_name)

    def bench(self, /, *args: object, **by_name: object) -> "Timing":
        """Times the kernel on the device, without transfers.

            seconds = add.bench(a, b, c).median

        It takes the kernel's arguments, and works on copies. To give a range, call `.over(...)`
        first. It returns a `Timing`.
        """
        return self.over().bench(*args, **by_name)

    def export(self, path: str | os.PathLike[str], /, *args: object, **by_name: object) -> Path:
        """Writes a .py or .c program that makes this launch without cllab. See `Launch.export`.

        The range is inferred, as in a call: `add.export("add.py", a, b, c)`.
        """
        return self.over().export(path, *args, **by_name)

    @property
    def __signature__(self) -> inspect.Signature:
        params = self.signature.params
        keywords = [param.keyword for param in params]
        named = all(map(str.isidentifier, keywords)) and len(set(keywords)) == len(keywords)
        kind = (
            inspect.Parameter.POSITIONAL_OR_KEYWORD if named else inspect.Parameter.POSITIONAL_ONLY
        )
        return inspect.Signature(
            [
                inspect.Parameter(
                    param.keyword if named else f"arg{at}", kind, annotation=param.c_type
                )
                for at, param in enumerate(params)
            ]
        )

    def __repr__(self) -> str:
        return str(self.signature)
