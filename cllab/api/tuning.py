"""`cllab.tune`."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from cllab.analysis.source.flattening import SourceFile, read_file
from cllab.api.comparing import Arguments, split_arguments
from cllab.api.kernel import Kernel
from cllab.api.program import Program, builds_of
from cllab.api.sweep import Sweep
from cllab.engine.devices.interrupts import listen_for_stop
from cllab.engine.devices.selection import active, check_timeout
from cllab.frontends.interface import FrontEnd
from cllab.frontends.opencl_c import OpenCLFrontEnd
from cllab.frontends.registry import make_unit
from cllab.frontends.spirv_module import SUFFIXES, read_module, spirv_front_end
from cllab.model.errors import ArgumentError, BuildError
from cllab.spirv import Module
from cllab.tools.tune.keys import digest
from cllab.tools.tune.problem import (
    Plan,
    Problem,
    Values,
    chosen_kernel,
    fixed_values,
    on_host,
    varying_values,
)
from cllab.tools.tune.reference import Reference
from cllab.tools.tune.scheduler import open_scheduler
from cllab.tools.tune.search import Search
from cllab.tools.tune.space import configurations, defines_of, is_passed_to, range_of
from cllab.tools.tune.store import Store

_DEFAULT_TIMEOUT = 10.0


def tune(
    kernel: Kernel | Program | Module | bytes | str | os.PathLike[str],
    args: Arguments,
    *,
    over: Any,
    local: Any = None,
    round_up: bool = False,
    defines: Mapping[str, Any] | None = None,
    expect: Mapping[str, Any] | None = None,
    executor: Any = None,
    where: Callable[..., object] | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    timeout: float | None = None,
    file: str | os.PathLike[str] | None = None,
    name: str | None = None,
    options: str | Sequence[str] = "",
    progress: bool = True,
) -> Sweep:
    """Finds the fastest combination of `defines` and `local` that gives the right answer.

        cllab.tune(matmul, (a, b, c), over=lambda W: (n // W, n), defines={"W": [1, 2, 4]},
                   local=[(8, 8), (16, 16)], expect={"c": a @ b})

    `kernel` may also be source, SPIR-V or a path, built with `options`, or with each of a list of
    them in turn; `name` picks its kernel.
    `over`, `local`, `where` and any number or `cllab.local` in `args` may be functions of the
    defines and of `local`. `expect` maps parameters to their right values; without it, a
    configuration has to agree with most of the others. `timeout` is seconds for each launch.
    `round_up` rounds each range up to whole groups, as in `kernel.over`.
    `file` keeps results as they come, and the same call resumes from it.
    `executor` is a Dask client or a `concurrent.futures` executor.
    """
    listen_for_stop()
    by_position, by_name = split_arguments(args)
    values: Values = dict([*enumerate(by_position), *by_name.items()])
    configs = configurations(defines, local, over, where, options)
    programs = {
        each: _program(kernel, name or "", options if each is None else [str(each)])
        for each in dict.fromkeys(config.get("options") for config in configs)
    }
    first, name = next(iter(programs.values()))
    for define in defines or ():
        passed = any(is_passed_to(f, define, configs[0]) for f in (over, local, *values.values()))
        varies = any(config[define] != configs[0][define] for config in configs)
        if mistake := first.define_problem(str(define), used_elsewhere=passed, varies=varies):
            raise ArgumentError(f"cllab.tune: {mistake}")
    variants: dict[str, FrontEnd] = {}  # configurations that differ only in `local` share one
    plans = []
    for config in configs:
        base, own = programs[config.get("options")][0], defines_of(config)
        if (code := repr((config.get("options"), own))) not in variants:
            variants[code] = base.with_defines(own) if own else base
        request = range_of(name or "cllab.tune", over, config, values)
        request = request.with_rounding("cllab.tune", round_up)
        plans.append(Plan(variants[code], request, varying_values(values, config)))
    problem = Problem(
        name,
        fixed_values(values, shipped=executor is not None),
        _reference(expect, rtol, atol),
        _timeout(timeout),
    )
    key = "" if file is None else _problem_key(problem)
    store = Store(file)
    with open_scheduler(executor, problem, len(plans)) as scheduler:
        search = Search(problem, key, configs, plans, store, scheduler)
        results = search.run(progress)

    if all(result.outcome.status == "bad arguments" for result in results):
        raise ArgumentError(results[0].outcome.message)
    paired = list(zip(results, plans * len(search.labels), strict=True))
    return Sweep(name, paired, search.labels, problem.values, verified=bool(expect))


def _program(given: object, name: str, options: str | Sequence[str]) -> tuple[FrontEnd, str]:
    """With its kernel's name, which is empty for whichever one the source turns out to have."""
    if isinstance(given, str | os.PathLike) and _names_file(given, SUFFIXES):
        given = read_module(given)
    if isinstance(given, Module | bytes):
        given, options = Program(spirv_front_end(given, options=options)), ""
    if isinstance(given, str | os.PathLike):
        is_text = isinstance(given, str) and not _names_file(given, (".cl",))
        file = SourceFile("", str(given)) if is_text else read_file(given)
        return OpenCLFrontEnd.prepare(make_unit([file], None, (), options, ())), name
    if not isinstance(given, Kernel | Program):
        raise ArgumentError(
            "cllab.tune takes a kernel, OpenCL C text, a SPIR-V module or a file's path, not "
            f"{type(given).__name__}. The range goes in over= and local=."
        )
    if options:
        raise ArgumentError("cllab.tune: options is for source text. A kernel has its own.")
    if isinstance(given, Program):
        given = given.kernels[chosen_kernel(builds_of(given), name)]
    if retired := given.program.retired or given.retired:
        raise BuildError(retired)
    return given.program.front_end.refreshed(), given.name


def _names_file(source: str | os.PathLike[str], suffixes: tuple[str, ...]) -> bool:
    text = os.fspath(source)
    return text.endswith(suffixes) and "\n" not in text


def _reference(expect: object, rtol: float | None, atol: float | None) -> Reference:
    if not isinstance(expect, Mapping | None):
        raise ArgumentError(
            'cllab.tune: expect maps parameters to their right values, as in {"c": a @ b}, but it '
            f"is {type(expect).__name__}."
        )
    return Reference({name: on_host(value) for name, value in (expect or {}).items()}, rtol, atol)


def _timeout(given: float | None) -> float:
    check_timeout(given, isolated=True)
    return float(given or (active.backend and active.backend.timeout) or _DEFAULT_TIMEOUT)


def _problem_key(problem: Problem) -> str:
    if any(map(callable, problem.reference.expected.values())):
        raise ArgumentError(
            "cllab.tune: file= needs values in expect, since it cannot tell when a function has "
            "changed."
        )
    first_use: dict[int, int | str] = {}  # one array for two parameters differs from two alike
    sharing = [first_use.setdefault(id(value), key) for key, value in problem.values.items()]
    return digest(problem.kernel, problem.values, sharing, problem.reference)
