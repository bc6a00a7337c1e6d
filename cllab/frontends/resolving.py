"""What a unit's text means on one device: its branches, its precision, and its reading."""

import hashlib
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from typing import Any

from cllab.analysis.service import ReaderFailure, reader
from cllab.analysis.signatures.reading import Reading
from cllab.analysis.source.conditions import open_conditions, pasted_driver_macro
from cllab.analysis.source.flat_source import Source, needs_precision
from cllab.analysis.source.options import Options
from cllab.frontends.interface import Compiler
from cllab.model.errors import DeviceError
from cllab.runtime.forks import at_fork
from cllab.runtime.protocol import BuildRequest, Unit

_CACHED_ANSWERS = 256
_libclang_answers: dict[bytes, Future[Any]] = {}
at_fork(after_in_child=_libclang_answers.clear)  # no thread there would finish them


@dataclass(frozen=True)
class FlatUnit:
    """A program's own text or a library's, with every include in its place."""

    source: Source
    options: Options
    link: tuple[str, ...] = ()

    def with_text(self, text: str) -> "FlatUnit":
        """`text` has every line where it was."""
        return replace(self, source=replace(self.source, text=text))

    def with_flags(self, added: Sequence[str]) -> "FlatUnit":
        return replace(self, options=replace(self.options, flags=(*self.options.flags, *added)))

    def for_driver(self) -> Unit:
        return Unit(self.source.text, self.options.flags)

    def for_libclang(self, compiler: Compiler) -> tuple[str, tuple[str, ...], dict[str, str]]:
        return self.source.text, self.options.flags, compiler.macros(self.options.standard)


class PendingReading:
    """libclang's reading of a program, which goes on while the driver builds.

    `units` have their branches chosen.
    """

    def __init__(self, units: Sequence[FlatUnit], compiler: Compiler) -> None:
        chosen = [with_branches_chosen(unit, compiler) for unit in units]
        self.units = tuple(new or old for new, old in zip(chosen, units, strict=True))
        self._future: Future[Reading] = Future()
        pasted = next(filter(None, (pasted_driver_macro(u.source.text) for u in units)), "")
        if pasted:
            self._future.set_result(Reading(problem=f"only the driver knows what {pasted} is"))
        elif all(chosen):
            own, *libraries = (unit.for_libclang(compiler) for unit in self.units)
            bits = compiler.info.address_bits
            self._future = ask_reader(
                "cllab.analysis.signatures.kernels:read", *own, bits, libraries
            )
        else:
            self._future.set_result(Reading(problem="the driver did not say which #if hold"))

    def result(self) -> Reading:
        try:
            return self._future.result()
        except ReaderFailure as failure:
            return Reading(problem=str(failure))
        except DeviceError:  # no worker could start, and it says why
            raise
        except Exception as error:  # the driver built it, so it must run, however it trips cllab
            return Reading(problem=f"cllab failed to read it: {error!r}")


def with_branches_chosen(unit: FlatUnit, compiler: Compiler) -> FlatUnit | None:
    """Each #if that is up to the driver becomes 0 or 1. None if the driver rejects them."""
    conditions = open_conditions(unit.source.text)
    if not conditions.asked:
        return unit
    request = BuildRequest((Unit(conditions.probe, unit.options.flags),))
    text = conditions.answered(compiler.kernel_names(request))
    return None if text is None else unit.with_text(text)


def with_precision_chosen(unit: FlatUnit, compiler: Compiler, *, linked: bool) -> FlatUnit:
    """A define that is a Python float becomes a double only where the live code uses doubles."""
    defines = dict(unit.options.defines)
    if not needs_precision(unit.source, defines):
        return unit
    single = replace(unit, source=unit.source.with_defines(defines, double=False))
    live = with_branches_chosen(single, compiler)
    if live is None:
        return unit
    text, bits = live.for_libclang(compiler), compiler.info.address_bits
    try:
        double = ask_reader(
            "cllab.analysis.signatures.precision:uses_double", text, bits, linked
        ).result()
    except ReaderFailure:
        return unit
    if double is None:
        return unit  # it has doubles if the word appears at all, which loses no digit
    return replace(unit, source=unit.source.with_defines(defines, double=double))


def ask_reader(function: str, *args: object) -> Future[Any]:
    """libclang is not asked the same again, unless it failed: the cause may have passed."""
    key = hashlib.sha256(repr((function, args)).encode()).digest()
    future = _libclang_answers.get(key)
    if future is None or (future.done() and future.exception()):
        if len(_libclang_answers) >= _CACHED_ANSWERS:
            _libclang_answers.clear()
        future = _libclang_answers[key] = reader.submit(function, *args)
    return future
