"""Building OpenCL C: the driver compiles while libclang reads."""

import os
import re
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from pathlib import Path

from cllab.core.backend import Backend
from cllab.core.binding.names import nearest
from cllab.core.build import Build, Compiled, compile_request, is_compiled
from cllab.core.parts import Part, registry
from cllab.lang.logs import parse_log
from cllab.lang.options import Options, check_standard
from cllab.lang.reading import Reading
from cllab.lang.reconcile import reconcile
from cllab.lang.source import Source, flatten
from cllab.model.device import DeviceInfo
from cllab.model.diagnostic import Diagnostic
from cllab.model.errors import BuildError, KernelFault
from cllab.runtime.drivers import pyopencl_folder
from cllab.runtime.protocol import BuildRequest, Unit
from cllab.runtime.reader import ReaderFailure, reader

_Stamp = tuple[int, int, int] | None

# Any word that could make a library print, synchronise or depend on the work-item.
_NOT_PLAIN = re.compile(r"get_(global|local|group|num|work|enq)|_group_|barrier|printf|##")
_PYOPENCL_HEADERS = [folder / "cl"] if (folder := pyopencl_folder()) else []


@dataclass(frozen=True)
class FlatUnit:
    source: Source
    options: Options
    link: tuple[str, ...] = ()


@dataclass(frozen=True)
class SourceRecipe:
    """`units` holds the program's own text, then each library's, with every include inlined."""

    part: Part
    units: tuple[FlatUnit, ...]
    runnable: bool = True  # false for a library, which is compiled and not linked
    edits: int = 0
    stamps: tuple[tuple[Path, _Stamp], ...] = field(default=(), repr=False)

    @classmethod
    def prepare(cls, part: Part, *, runnable: bool = True) -> "SourceRecipe":
        edits = registry.edits
        units = tuple(map(_flatten, _with_libraries(part) if runnable else [part]))
        stamps = tuple((path, _stamp(path)) for unit in units for path in unit.source.files)
        return cls(part, units, runnable, edits, stamps)

    @property
    def can_go_stale(self) -> bool:
        return bool(self.stamps or self.part.link or self.units[0].source.headers)

    def refreshed(self) -> "SourceRecipe":
        # A file that is gone, as a temporary one soon is, leaves the program as it was.
        unedited = all(_stamp(path) in (stamp, None) for path, stamp in self.stamps)
        if unedited and self.edits == registry.edits:
            return self
        gone = not all(path.exists() for path, _ in self.stamps)
        if gone and unedited and not registry.edited_since(self.edits, self._names()):
            return self
        return SourceRecipe.prepare(self.part, runnable=self.runnable)

    def _names(self) -> set[str]:
        """Of the header cells and libraries that it uses."""
        return {name for unit in self.units for name in (*unit.link, *unit.source.headers)}

    def build(self, backend: Backend) -> Build:
        session = backend.session()
        units = tuple(Unit(unit.source.text, unit.options.flags) for unit in self.units)
        request = BuildRequest(units, link=self.runnable)
        name = ", ".join(filter(None, (file.name for file in self.part.files))) or "program"
        readings = [] if is_compiled(session, request) else self._start_reading(backend)
        try:
            compiled = compile_request(session, request, name)
        except KernelFault as fault:
            message = f"The driver's compiler failed on this source. {fault}"
            if len(units) > 1 and any("printf" in unit.source.text for unit in self.units):
                message += " NVIDIA's linker fails on printf: make the library a header instead."
            raise BuildError(message) from None

        diagnostics = self._diagnostics(compiled, session.info)
        if compiled.result.failure:
            raise self._failure(compiled, diagnostics, readings, session.info)
        if compiled.notes is None:
            readings = readings or self._start_reading(backend)
            _check_declarations(readings)
            compiled.notes = _merged(readings)
        reading: Reading = compiled.notes
        if reading.log and not diagnostics:
            # NVIDIA's driver gives no warnings for a build that it has cached, or after any -w.
            diagnostics = parse_log(reading.log, self.units[0].source, session.info)
        text = "\n".join(unit.source.text for unit in self.units)
        signatures, notices = reconcile(compiled.result.kernels, reading, text)
        if session.info.platform == "Portable Computing Language":
            notices += [
                f"{kernel} changes its parameter {name}, but PoCL shares such a struct between "
                f"a group's work-items, so results may be wrong. Copy {name} to a variable first."
                for kernel, name in reading.changed_structs
            ]
        return Build(compiled, signatures, diagnostics, tuple(notices), reading.dtypes)

    def _start_reading(self, backend: Backend) -> list[Future[Reading]]:
        return [
            reader.submit(
                "cllab.lang.frontend:read",
                unit.source.text,
                unit.options.flags,
                backend.macros(unit.options.standard),
                backend.info.address_bits,
                not any(
                    _NOT_PLAIN.search(other.source.text)
                    for other in self.units
                    if other is not unit
                ),
            )
            for unit in self.units
        ]

    def _diagnostics(self, compiled: Compiled, info: DeviceInfo) -> tuple[Diagnostic, ...]:
        logs = zip(compiled.result.logs, self.units, strict=False)
        return tuple(found for log, unit in logs for found in parse_log(log, unit.source, info))

    def _failure(
        self,
        compiled: Compiled,
        diagnostics: tuple[Diagnostic, ...],
        readings: Sequence[Future[Reading]],
        info: DeviceInfo,
    ) -> BuildError:
        result = compiled.result
        log = result.log
        errors = [found for found in diagnostics if found.severity == "error"]
        if any(found.line for found in errors):
            return BuildError(f"The build failed on {info.name}.", diagnostics, log)
        for unit in self.units:
            check_standard(unit.options, info)
        # A failed link leaves no log to read, so the symbols come from the source.
        if self.runnable and (undefined := _merged(readings).undefined):
            return BuildError(
                f"{', '.join(undefined)} {'is' if len(undefined) == 1 else 'are'} called, but "
                "defined nowhere. Add the definition, or link the library that has it.",
                log=log,
            )
        _check_declarations(readings)
        if twice := _defined_twice(readings):
            return BuildError(
                f"{', '.join(twice)} is defined in more than one of the linked parts. Keep one "
                "definition, or make each static.",
                log=log,
            )
        if "OPTIONS" in result.failure:
            flags = " ".join(flag for unit in self.units for flag in unit.options.flags)
            return BuildError(f"{info.name} does not take the options {flags}.", diagnostics, log)
        said = "" if errors else f"\n{log[-2000:]}".rstrip()
        message = f"The build failed on {info.name} ({result.failure}).{said}"
        return BuildError(message, diagnostics, log)


def _with_libraries(part: Part) -> list[Part]:
    """The part, then each library that it links, directly or not, once."""
    parts, names = [part], set()
    for linker in parts:
        for name in linker.link:
            if name not in registry.libraries:
                raise BuildError(
                    f"There is no library {name}.{nearest(name, registry.libraries)} Run its "
                    f"%%clkernel --library cell, or cllab.library({name!r}, ...), first."
                )
            if name not in names:
                names.add(name)
                parts.append(registry.libraries[name])
    return parts


def _flatten(part: Part) -> FlatUnit:
    include = [*part.options.include, *_PYOPENCL_HEADERS]
    source = flatten(part.files, include, registry.headers, dict(part.options.defines))
    return FlatUnit(source, part.options, part.link)


def _stamp(path: Path) -> _Stamp:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino


def _finished(reading: Future[Reading]) -> Reading:
    try:
        return reading.result()
    except ReaderFailure as failure:
        return Reading(problem=str(failure))


def _merged(futures: Sequence[Future[Reading]]) -> Reading:
    merged, *libraries = map(_finished, futures)
    for library in libraries:
        defined = (*merged.defined, *library.defined)
        undefined = dict.fromkeys((*merged.undefined, *library.undefined))
        merged = replace(
            merged,
            signatures={**merged.signatures, **library.signatures},
            dtypes={**library.dtypes, **merged.dtypes},
            undefined=tuple(name for name in undefined if name not in defined),
            defined=defined,
            problem=merged.problem or library.problem,
        )
    return merged


def _check_declarations(futures: Sequence[Future[Reading]]) -> None:
    """Some linkers join a call to a function of other types, which then computes garbage."""
    readings = list(map(_finished, futures))
    exports = [export for reading in readings for export in reading.exports]
    definitions = dict(exports)
    for name, declared in (each for reading in readings for each in reading.imports):
        if name in definitions and (name, declared) not in exports:
            raise BuildError(
                f"{name} is declared as {declared}, but its library defines {definitions[name]}. "
                "Make them agree, best through one header that both include."
            )


def _defined_twice(futures: Sequence[Future[Reading]]) -> list[str]:
    names = [name for future in futures for name in _finished(future).defined]
    return sorted({name for name in names if names.count(name) > 1})
