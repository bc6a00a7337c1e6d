"""From a configuration to what a worker needs: its code, its range and its own arguments."""

import functools
from collections.abc import Callable

from cllab.analysis.source.options import parse_options
from cllab.frontends.interface import FrontEnd
from cllab.model.errors import ArgumentError
from cllab.model.outcome import Config
from cllab.tools.tune.problem import Plan, Values, varying_values
from cllab.tools.tune.settings import defines_of, range_of

# Given a configuration's options, if those are swept: the program, and its kernel's name.
Reader = Callable[[str | None], tuple[FrontEnd, str]]


class Planner:
    """`first` is any configuration of the sweep."""

    def __init__(
        self, read: Reader, over: object, values: Values, first: Config, *, round_up: bool
    ) -> None:
        self._round_up = round_up
        self._read = functools.cache(read)
        self._over = over
        self._values = values
        self._first, self.kernel = self._read(_options(first))
        self._variants: dict[str, FrontEnd] = {}  # shared by those that differ only in `local`

    def check_define(self, name: str, *, used_elsewhere: bool, varies: bool) -> None:
        if said := self._first.define_problem(name, used_elsewhere=used_elsewhere, varies=varies):
            raise ArgumentError(f"cllab.tune: {said}")

    def plan(self, config: Config) -> Plan:
        options, defines = _options(config), defines_of(config)
        if (code := repr((options, defines))) not in self._variants:
            base = self._read(options)[0]
            for name, _ in parse_options(options or "").defines:  # the source must not override it
                self.check_define(name, used_elsewhere=True, varies=False)
            self._variants[code] = base.with_defines(defines) if defines else base
        request = range_of(self.kernel or "cllab.tune", self._over, config, self._values)
        request = request.with_rounding("cllab.tune", self._round_up)
        return Plan(self._variants[code], request, varying_values(self._values, config))


def _options(config: Config) -> str | None:
    return str(config["options"]) if "options" in config else None
