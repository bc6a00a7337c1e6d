"""`cllab.roofline`."""

import math
import numbers
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from cllab.api.comparing import Arguments, as_launch, split_arguments
from cllab.api.kernel import Kernel
from cllab.api.launch import Launch
from cllab.engine.devices.selection import active_backend
from cllab.model.device_info import DeviceInfo
from cllab.model.errors import ArgumentError, Notice
from cllab.model.rates import Peaks, Point
from cllab.render.reports.roofline_plot import roofline_plot, roofline_table
from cllab.render.view import Markup, Picture
from cllab.tools.roofline.peaks import measure_peaks


class Roofline:
    """A device's limits, with kernels plotted against them. `cllab.roofline` makes one.

    roof = cllab.roofline()
    roof.add(saxpy, (2, x, y), flops=2 * len(x))
    roof.peaks.bandwidth
    """

    def __init__(self, peaks: Peaks, info: DeviceInfo) -> None:
        self.peaks = peaks
        self._info = info
        self._points: dict[str, Point] = {}

    def add(
        self,
        launch: Kernel | Launch,
        args: Arguments,
        *,
        flops: float,
        bytes: float | None = None,
        name: str | None = None,
        double: bool = False,
    ) -> "Roofline":
        """Times a launch on copies, plots it, and returns this roofline.

            roof.add(saxpy.over(n), (2, x, y), flops=2 * n, bytes=12 * n)

        launch, args: a kernel or a launch, and its arguments.
        flops: how many operations it does. A multiply-add counts as two.
        bytes: how many it moves in global memory. By default, a trace counts them.
        name: its label. It takes the place of any point of the same name.
        double: whether to hold it against the roof for doubles.
        """
        launch = as_launch(launch, "Roofline.add")
        _check_count("flops", flops, least=0)
        if bytes is not None:
            _check_count("bytes", bytes, least=1)
        info = (launch.backend or active_backend()).info
        if info != self._info:
            raise ArgumentError(
                f"This roofline is of {self._info.name} ({self._info.platform}), but the launch "
                f"runs on {info.name} ({info.platform}). Make another with cllab.roofline()."
            )
        by_position, by_name = split_arguments(args)
        seconds = launch.bench(*by_position, **by_name).median
        nbytes = _counted_bytes(launch, by_position, by_name) if bytes is None else bytes
        roof = (double and self.peaks.double_flops) or self.peaks.flops
        name = launch.kernel.name if name is None else str(name)
        self._points[name] = Point(name, seconds, flops, nbytes, self.peaks.bandwidth, roof)
        return self

    @property
    def results(self) -> list[dict[str, Any]]:
        """One row for each kernel. `pandas.DataFrame` takes them."""
        return [
            {
                "name": point.name,
                "median": point.seconds,
                "flops": point.flops,
                "bytes": point.nbytes,
                "intensity": point.intensity,
                "fraction": point.fraction,
                "bound": point.bound,
            }
            for point in self._points.values()
        ]

    def table(self) -> Markup:
        """The same figures as a table."""
        return roofline_table(self.peaks, list(self._points.values()))

    def plot(self) -> Picture:
        """The picture, which `.save(path)` writes to a file."""
        return roofline_plot(self.peaks, list(self._points.values()))

    def __repr__(self) -> str:
        return self.table().text

    def _repr_png_(self) -> bytes:
        return self.plot()._repr_png_()


def roofline() -> Roofline:
    """Measures how fast the active device can compute and move memory, in a few seconds.

    It returns a `Roofline`, on which you can plot kernels:

        cllab.roofline().add(saxpy, (2, x, y), flops=2 * len(x))
    """
    return Roofline(measure_peaks(), active_backend().info)


def _check_count(name: str, count: object, least: int) -> None:
    if not isinstance(count, numbers.Real) or not least <= float(count) < math.inf:
        raise ArgumentError(
            f"Roofline.add: {name} is a count for the whole launch, from {least}, not {count!r}."
        )


def _counted_bytes(launch: Launch, args: Sequence[object], by_name: Mapping[str, object]) -> int:
    trace, name = launch.trace(*args, **by_name), launch.kernel.name
    has_images = any(param.kind == "image" for param in launch.kernel.signature.params)
    if trace.record.full or trace.record.unfollowed or has_images or not trace.global_bytes:
        raise ArgumentError(f"A trace cannot count all the bytes that {name} moves. Give bytes=.")
    if trace.coverage < 1:
        warnings.warn(
            f"The bytes of {name} are scaled up from {trace.coverage:.2%} of its work-groups. If "
            "the groups differ in their work, give bytes=.",
            Notice,
            stacklevel=3,
        )
    return round(trace.global_bytes / trace.coverage)
