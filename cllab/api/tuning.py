"""`cllab.tune`."""

import math
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

from cllab.analysis.source.files import SourceFile, read_file
from cllab.api.building import front_end_of, language_of
from cllab.api.comparing import Arguments, split_arguments
from cllab.api.kernel import Kernel
from cllab.api.program import Program, builds_of
from cllab.api.sweep import Sweep
from cllab.engine.devices.interrupts import listen_for_stop
from cllab.engine.devices.selection import active, check_timeout
from cllab.engine.memory.adoption import host_array
from cllab.frontends.cuda_c import CUDA_SUFFIXES, is_cuda
from cllab.frontends.interface import FrontEnd
from cllab.frontends.registry import PathLike, make_unit
from cllab.frontends.spirv_module import SUFFIXES, joined, read_module, spirv_front_end
from cllab.model.errors import ArgumentError, BuildError
from cllab.model.outcome import Config, SweepRecord, by_device
from cllab.spirv import Module
from cllab.tools.tune.budget import Budget
from cllab.tools.tune.effects import effects
from cllab.tools.tune.guide import Guide
from cllab.tools.tune.keys import digest
from cllab.tools.tune.planner import Planner
from cllab.tools.tune.problem import (
    Problem,
    Values,
    chosen_kernel,
    fixed_values,
    on_host,
)
from cllab.tools.tune.rank_notes import with_rank_notes
from cllab.tools.tune.reference import Reference
from cllab.tools.tune.scheduler import open_scheduler
from cllab.tools.tune.search import Search
from cllab.tools.tune.settings import defines_of, is_passed_to, setting
from cllab.tools.tune.space import Space, refuse_columns
from cllab.tools.tune.store import Store

_DEFAULT_TIMEOUT = 10.0


def tune(
    kernel: Kernel | Program | Module | bytes | PathLike | Sequence[PathLike],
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
    budget: int | None = None,
    seconds: float | None = None,
    seed: int = 0,
    configs: Iterable[Mapping[str, Any]] | None = None,
    flops: float | Callable[..., float] | None = None,
) -> Sweep:
    """Finds the fastest combination of `defines` and `local` that gives the right answer.

        cllab.tune(matmul, (a, b, c), over=lambda W: (n // W, n), defines={"W": [1, 2, 4]},
                   local=[(8, 8), (16, 16)], expect={"c": a @ b})

    It returns a `Sweep`. Your arrays are not changed, and a configuration that fails is only a row.

    kernel: a kernel, source text, SPIR-V, a path, or a list of paths to join.
    args: its arguments, as a tuple or a dict by name.
    over: the range, x first.
    local: the group sizes to try.
    round_up: whether to round each range up to whole groups, as in `kernel.over`.
    defines: the values to try for each macro.
    options: build options for source. A list of them is tried one at a time.
    configs: a list of dicts to try, where not every combination of values makes sense.
    where: a function that says whether to try a configuration.
    expect: by parameter, the right values or a function that judges the array. Without it, a
        configuration has to agree with most of the others.
    rtol, atol: the tolerances, as for `np.allclose`. The defaults depend on the type.
    budget, seconds: search with at most so many measurements, or for so long. With neither, every
        configuration is measured.
    seed: sets a search's random choices.
    flops: the floating-point operations of one launch. It adds a rate to the results.
    timeout: the seconds that each launch may take.
    file: keeps the results as they come. The same call resumes from it.
    name: which kernel, where the source has several.
    executor: a Dask client or a `concurrent.futures` executor to do the measuring.
    progress: False hides the progress bar.

    `over`, `local`, `where`, `flops`, and any number or `cllab.local` in `args` may be a function
    whose parameters are named after defines or `local`.
    """
    listen_for_stop()
    limit = Budget.of(budget, seconds, seed)
    by_position, by_name = split_arguments(args)
    values: Values = dict([*enumerate(by_position), *by_name.items()])
    space = Space(defines, local, over, where, options, configs)
    listed = [Guide(space, seed, None).first()] if limit else space.listed()
    _flops(flops, listed[0])
    planner = Planner(
        lambda swept: _program(kernel, name or "", options if swept is None else [swept]),
        over,
        values,
        listed[0],
        round_up=round_up,
    )
    for define in defines_of(listed[0]):
        users = (over, local, *values.values())
        passed = any(is_passed_to(each, define, listed[0]) for each in users)
        varies = space.varies(define) if limit else len({repr(c[define]) for c in listed}) > 1
        planner.check_define(str(define), used_elsewhere=passed, varies=varies)
    planned = [(config, planner.plan(config)) for config in listed]
    problem = Problem(
        planner.kernel,
        fixed_values(values, shipped=executor is not None),
        _reference(expect, rtol, atol),
        _timeout(timeout),
    )
    key = "" if file is None else _problem_key(problem)
    store = Store(file)
    most = min(space.size, limit.count or space.size) if limit else len(planned)
    with open_scheduler(executor, problem, most) as scheduler:
        search = Search(problem, key, store, scheduler)
        if limit:
            found = search.measure_some(space, planner.plan, limit, progress)
        else:
            found = search.measure_all(planned, progress)

    if all(result.outcome.status == "bad arguments" for result, _ in found):
        raise ArgumentError(found[0][0].outcome.message)
    results = with_rank_notes([replace(r, flops=_flops(flops, r.config)) for r, _ in found])
    record = SweepRecord(
        planner.kernel,
        results,
        verified=bool(expect),
        effects={device: effects(rows, space.names) for device, rows in by_device(results).items()},
        combinations=space.size if limit else 0,
    )
    return Sweep(record, [plan for _, plan in found], search.labels, problem.values)


def _flops(given: object, config: Config) -> float | None:
    if given is None:
        return None
    refuse_columns(config, ["rate"])
    count = setting("flops", given, config)
    if isinstance(count, bool) or not (isinstance(count, Real) and 0 < float(count) < math.inf):
        raise ArgumentError(
            "cllab.tune: flops is the number of floating-point operations in one launch, such as "
            f"2 * n**3, not {count!r}."
        )
    return float(count)


def _program(given: object, name: str, options: str | Sequence[str]) -> tuple[FrontEnd, str]:
    """With its kernel's name, which is empty for whichever one the source turns out to have."""
    parts: list[Any] = list(given) if isinstance(given, list | tuple) else [given]
    is_text = bool(parts) and all(isinstance(part, str | os.PathLike) for part in parts)
    if is_text and any(_names_file(part, SUFFIXES) for part in parts):
        given, is_text = joined([read_module(part) for part in parts]), False
    if isinstance(given, Module | bytes):
        given, options = Program(spirv_front_end(given, options=options)), ""
    if is_text:
        files = [_source_file(part) for part in parts]
        has_cuda = any(is_cuda(file.text) for file in files if not file.name)
        language = language_of([file.name for file in files], "cuda" if has_cuda else None)
        return front_end_of(make_unit(files, None, (), options, (), language)), name
    if not isinstance(given, Kernel | Program):
        raise ArgumentError(
            "cllab.tune takes a kernel, source text, a SPIR-V module, a path or a list of "
            f"paths, not {type(given).__name__}. The range goes in over= and local=."
        )
    if options:
        raise ArgumentError("cllab.tune: options is for source text. A kernel has its own.")
    if isinstance(given, Program):
        given = given.kernels[chosen_kernel(builds_of(given), name)]
    if retired := given.program.retired or given.retired:
        raise BuildError(retired)
    return given.program.front_end.refreshed(), given.name


def _source_file(part: PathLike) -> SourceFile:
    """A file may have any suffix, as for `cllab.load`."""
    if isinstance(part, str) and not _names_file(part, (".cl", *CUDA_SUFFIXES)):
        is_path = set(part).isdisjoint("\n;{#")
        return read_file(part) if is_path else SourceFile("", part)
    return read_file(part)


def _names_file(source: str | os.PathLike[str], suffixes: tuple[str, ...]) -> bool:
    text = os.fspath(source)
    return text.endswith(suffixes) and "\n" not in text


def _reference(expect: object, rtol: float | None, atol: float | None) -> Reference:
    if not isinstance(expect, Mapping | None):
        raise ArgumentError(
            'cllab.tune: expect maps parameters to their right values, as in {"c": a @ b}, but it '
            f"is {type(expect).__name__}."
        )
    expected = {name: on_host(value) for name, value in (expect or {}).items()}
    for name, value in expected.items():
        if isinstance(value, list | tuple):
            host_array(value, f"expect[{name!r}]")  # the list stays: it is part of a file's keys
    return Reference(expected, rtol, atol)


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
