"""`@cllab.exercise`, and the exercises that are known by name."""

import importlib
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from cllab.engine.devices.selection import check_timeout
from cllab.model.errors import ArgumentError, Notice
from cllab.model.suggestions import nearest
from cllab.teaching.cases import Case
from cllab.teaching.declarations import narrowing_advice

Maker = TypeVar("Maker", bound=Callable[..., Case])


@dataclass(frozen=True)
class Exercise:
    name: str
    make: Callable[..., Case]
    sizes: tuple[Any, ...]
    hints: tuple[str, ...]
    check: bool
    timeout: float
    wide: bool

    def cases(self) -> Iterator[Case]:
        """The same ones each time, so that a grade can be repeated."""
        for seed, size in enumerate(self.sizes):
            where = f"In exercise {self.name}, at size {size}"
            try:
                case = self.make(size, np.random.default_rng(seed))
            except ArgumentError as error:
                raise ArgumentError(f"{where}: {error}") from None
            except Exception as error:
                error.add_note(f"{where}. Its function takes a size and a random generator.")
                raise
            if not isinstance(case, Case):
                raise ArgumentError(
                    f"The function of exercise {self.name} returned {type(case).__name__}. Return "
                    "a cllab.Case."
                )
            yield case


known: dict[str, Exercise] = {}


def exercise(
    name: str,
    *,
    sizes: Iterable[Any],
    hints: Iterable[str] = (),
    check: bool = True,
    timeout: float = 10,
    wide: bool = False,
) -> Callable[[Maker], Maker]:
    """Makes a function of a size and a random generator into an exercise.

        @cllab.exercise("twice", sizes=[8, 1, 100], hints=["Start from `get_global_id(0)`."])
        def twice_case(n, rng):
            x = rng.random(n, np.float32)
            return cllab.Case({"x": x}, expect={"y": 2 * x}, over=n)

    name: what `--exercise` and `cllab.grade` call it.
    sizes: one value for each case. Put a tiny one first, since the first that fails is shown.
    hints: shown one at a time, with text in backticks as code.
    check: False leaves out the checker.
    timeout: the seconds that each launch may take.
    wide: True says that 64-bit arrays are meant, for kernels that take `double` or `long`.

    Every case is made at once, so a fault in the exercise is raised here.
    """
    if not (isinstance(name, str) and name.isidentifier()):
        raise ArgumentError(f'An exercise is named as a kernel is, such as "twice", not {name!r}.')
    listed = tuple(sizes) if isinstance(sizes, Iterable) else ()
    if not listed:
        raise ArgumentError(f"An exercise needs sizes, as in sizes=[8, 1, 100], not {sizes!r}.")
    check_timeout(timeout or 0, isolated=True)
    told = (hints,) if isinstance(hints, str) else tuple(map(str, hints))

    def define(make: Maker) -> Maker:
        defined = Exercise(name, make, listed, told, check, timeout, wide)
        _review(defined)
        known[name] = defined
        return make

    return define


def find(name: str) -> Exercise:
    """The course's own are loaded on first use, and give way to the user's of the same name."""
    defined = dict(known)
    importlib.import_module("cllab.teaching.course")
    known.update(defined)
    if name not in known:
        raise ArgumentError(
            f"There is no exercise {name}.{nearest(str(name), known)} To use one of your own, "
            "first run or import its @cllab.exercise."
        )
    return known[name]


def _review(exercise: Exercise) -> None:
    """One kernel has to pass every case, so the cases must agree on its parameters."""
    first, *others = exercise.cases()
    for size, case in zip(exercise.sizes[1:], others, strict=True):
        if not (first.stages or case.stages) and _parameters(case) != _parameters(first):
            raise ArgumentError(
                f"Exercise {exercise.name} passes ({_parameters(first)}) at size "
                f"{exercise.sizes[0]}, but ({_parameters(case)}) at size {size}. Give every case "
                "the same names and types."
            )
    advice = [narrowing_advice(name, value) for name, value in first.args.items()]
    if any(advice) and not exercise.wide:
        text = " ".join(filter(None, advice))
        warnings.warn(f"Exercise {exercise.name}: {text}", Notice, stacklevel=3)


def _parameters(case: Case) -> str:
    values = dict.fromkeys(case.expect) | dict(case.args)
    return ", ".join(
        f"{name}: {value.dtype}" if isinstance(value, np.ndarray) else name
        for name, value in sorted(values.items())
    )
