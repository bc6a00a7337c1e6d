"""The results of `cllab.tune`."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from cllab.api.kernel import Kernel
from cllab.api.launch import Launch
from cllab.api.sweep_launches import BestLaunch, VectorKernel, without_data
from cllab.engine.build.builds import ProgramBuilds
from cllab.engine.devices.selection import active, active_backend
from cllab.model.errors import Error
from cllab.model.outcome import Result, SweepRecord, format_config, median_of
from cllab.render.reports.sweep_tables import sweep_report
from cllab.render.view import Markup
from cllab.tools.tune.problem import DeviceModel, Plan, Values, chosen_kernel

if TYPE_CHECKING:
    from cllab.render.view import Picture

_SHOWN_ROWS = 10


class Sweep:
    """What `cllab.tune` returns. It shows as a table of the fastest and of the failures.

        sweep = cllab.tune(scale, (x, y), over=x, local=[32, 64, 128], expect={"y": 2 * x})
        sweep.best(x, y)
        sweep.best.export("scale.py", x, y)

    `best` is the winner with the sweep's range, `kernel` the winner for any range, and
    `best_config` its settings. `results`, `table()`, `effects` and `plot()` show the rest.
    """

    def __init__(
        self,
        record: SweepRecord,
        plans: Sequence[Plan],
        labels: Mapping[DeviceModel, str],
        values: Values,
    ) -> None:
        self._record = record
        self._results = record.ranked()
        paired = zip(record.results, plans, strict=True)
        self._winners = {r.device: (r, plan) for r, plan in paired if r.rank == "best"}
        self._labels = labels
        self._values = without_data(values)
        self._launches: dict[str, Launch] = {}
        self._kernels: dict[str, Kernel] = {}

    @property
    def results(self) -> list[dict[str, Any]]:
        """One row for each configuration and device, best first. `pandas.DataFrame` takes them."""
        return [_row(result) for result in self._results]

    @property
    def best(self) -> Launch:
        """The winner on the active device, or else the fastest anywhere, ready to call.

        It has the range of the sweep, and takes arrays of the sweep's sizes.
        """
        result, plan = self._winner()
        if result.device not in self._launches:
            self._launches[result.device] = BestLaunch(self._built(plan), plan, self._values)
        return self._launches[result.device]

    @property
    def kernel(self) -> Kernel:
        """The kernel of `best`, for other sizes. It can be launched, checked and debugged.

            sweep.kernel.over(bigger, local=sweep.best_config["local"])(bigger, result)

        `sweep.kernel.program.source` is its source, with the winning defines in it.
        """
        result, plan = self._winner()
        if result.device not in self._kernels:
            self._kernels[result.device] = self._built(plan)
        return self._kernels[result.device]

    @property
    def best_config(self) -> dict[str, Any]:
        """The defines, the swept options and the local size of `best`."""
        return dict(self._winner()[0].config)

    @property
    def effects(self) -> dict[str, float]:
        """Which settings matter, most first: the time with each one's worst value over its best.

        `{"TILE": 2.0, "UNROLL": 1.01}` says that TILE can double the time. It is for the device of
        `best`, and is empty where too few configurations were timed to tell.
        """
        return dict(self._record.effects[self._winner()[0].device])

    def table(self) -> Markup:
        """Every row, where the sweep itself shows the ten fastest and groups its failures."""
        return sweep_report(self._record, None)

    def plot(self) -> "Picture":
        """Time against each setting, the effects, and how a search's best time fell."""
        from cllab.render.reports.sweep_plot import sweep_plot

        self._winner()
        return sweep_plot(self._record)

    def __repr__(self) -> str:
        return sweep_report(self._record, _SHOWN_ROWS).text

    def _repr_html_(self) -> str:
        return sweep_report(self._record, _SHOWN_ROWS).html

    def _built(self, plan: Plan) -> Kernel:
        """A program of its own, or `best` would skip its checks where `kernel` had been before."""
        program = ProgramBuilds(plan.front_end, active_backend())
        return VectorKernel(program, chosen_kernel(program, self._record.kernel))

    def _winner(self) -> tuple[Result, Plan]:
        if not self._winners:
            first = self._results[0]
            if first.outcome.status == "disagrees":
                raise Error(f"No configuration can win. {first.outcome.message}")
            raise Error(
                f"No configuration works. The first, {format_config(first.config)}: "
                f"{first.outcome.status}. {first.outcome.message}"
            )
        here = self._labels.get(DeviceModel.of(active.device.info), "") if active.device else ""
        return self._winners.get(here) or min(self._winners.values(), key=lambda w: median_of(w[0]))


def _row(result: Result) -> dict[str, Any]:
    outcome = result.outcome
    return {
        **result.config,
        "local": result.config.get("local"),
        "status": outcome.status,
        "rank": result.rank,
        **{name: getattr(outcome.seconds, name, math.nan) for name in ("median", "low", "high")},
        **({} if result.flops is None else {"rate": result.rate}),
        "runs": outcome.runs,
        "device": result.device,
        "message": outcome.message,
    }
