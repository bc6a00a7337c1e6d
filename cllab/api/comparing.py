"""`cllab.compare`, and the forms in which it and its kin take launches and arguments."""

from collections.abc import Mapping, Sequence

from cllab.api.kernel import Kernel
from cllab.api.launch import Launch
from cllab.engine.launch.invocation import Invocation
from cllab.model.errors import ArgumentError
from cllab.tools.bench import Comparison, compare_invocations

Arguments = Sequence[object] | Mapping[str, object]
Entry = Kernel | Launch | tuple[Kernel | Launch, Arguments]


def compare(launches: Sequence[Entry] | Mapping[str, Entry], args: Arguments = ()) -> Comparison:
    """Times launches in turns, on copies, and says which differences are real.

        cllab.compare({"plain": plain.over(n), "tiled": tiled.over(n, local=64)}, (x, y))

    launches: a list, or a dict by name. A pair `(launch, args)` brings arguments of its own.
    args: the arguments that the others share, as a tuple or a dict.

    It returns a `Comparison`. The launches' outputs are not compared.
    """
    entries = list(launches.values()) if isinstance(launches, Mapping) else launches
    if not isinstance(entries, list | tuple) or len(entries) < 2:
        raise ArgumentError(
            "cllab.compare takes two or more launches, then their arguments, as in "
            "cllab.compare([naive.over(n), tiled.over(n)], (a, b, c))."
        )
    names = list(map(str, launches)) if isinstance(launches, Mapping) else []
    return compare_invocations([_invocation(entry, args) for entry in entries], names)


def split_arguments(args: Arguments) -> tuple[Sequence[object], Mapping[str, object]]:
    if isinstance(args, Mapping):
        return (), args
    if not isinstance(args, tuple | list):
        raise ArgumentError(
            "args holds all of the kernel's arguments: a tuple such as (a, b, c) or (x,), or a "
            f"dict by name, not {type(args).__name__}."
        )
    return args, {}


def _invocation(entry: Entry, shared: Arguments) -> Invocation:
    launch, args = entry if isinstance(entry, tuple) and len(entry) == 2 else (entry, shared)
    return as_launch(launch, "cllab.compare").prepare(*split_arguments(args))


def as_launch(given: object, caller: str) -> Launch:
    if not isinstance(given, Kernel | Launch):
        raise ArgumentError(
            f"{caller} takes kernels or launches, not {type(given).__name__}. Pass "
            "kernel.over(...) without calling it."
        )
    return given.over() if isinstance(given, Kernel) else given
