"""Building OpenCL C: the driver compiles while libclang reads."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Self

from cllab.analysis.service import reader
from cllab.analysis.signatures.reading import Reading, Slip
from cllab.analysis.signatures.reconcile import reconcile
from cllab.analysis.slips.defines import misspelt_defines
from cllab.analysis.source.directives import blank_comments
from cllab.analysis.source.flattening import flatten
from cllab.analysis.source.logs import parse_log
from cllab.analysis.source.options import check_standard, parse_options
from cllab.frontends.interface import Build, Compiled, Compiler, Lowering
from cllab.frontends.registry import UnitSource, registry
from cllab.frontends.remarks import SourceSlips
from cllab.frontends.resolving import FlatUnit, PendingReading, with_precision_chosen
from cllab.frontends.shared_structs import shared_structs, with_private_structs
from cllab.frontends.spirv_module import joined
from cllab.model.device_info import DeviceInfo
from cllab.model.diagnostic import Diagnostic
from cllab.model.errors import BuildError, KernelFault
from cllab.model.finding import Place
from cllab.model.signature import Signature
from cllab.model.suggestions import nearest
from cllab.runtime.drivers import pyopencl_folder
from cllab.runtime.protocol import BuildRequest, Unit
from cllab.runtime.quirks import quirks_of
from cllab.spirv.module import Module, compile_flat

_MAY_BE_CUDA = 'If this is CUDA C, build it with %%cudakernel or language="cuda".'
_Stamp = tuple[int, int, int] | None
_PYOPENCL_HEADERS = [folder / "cl"] if (folder := pyopencl_folder()) else []


@dataclass(frozen=True)
class OpenCLFrontEnd:
    """A program in OpenCL C: see `FrontEnd`. `units` are its own text, then each library's."""

    origin: UnitSource
    units: tuple[FlatUnit, ...]
    runnable: bool = True  # false for a library, which is compiled and not linked
    edits: int = 0
    stamps: tuple[tuple[Path, _Stamp], ...] = field(default=(), repr=False)
    swept: frozenset[str] = frozenset()  # defines that `define_problem` has judged

    @classmethod
    def prepare(cls, origin: UnitSource, *, runnable: bool = True) -> Self:
        reader.start()
        edits = registry.edits
        units = tuple(map(_flatten, _with_libraries(origin) if runnable else [origin]))
        stamps = tuple((path, _stamp(path)) for unit in units for path in unit.source.files)
        return cls(origin, units, runnable, edits, stamps)

    @property
    def can_go_stale(self) -> bool:
        return bool(self.stamps or self.origin.link or self.units[0].source.headers)

    def refreshed(self) -> Self:
        # A file that is gone, as a temporary one soon is, leaves the program as it was.
        unedited = all(_stamp(path) in (stamp, None) for path, stamp in self.stamps)
        if unedited and self.edits == registry.edits:
            return self
        gone = not all(path.exists() for path, _ in self.stamps)
        if gone and unedited and not registry.edited_since(self.edits, self._names()):
            return self
        return replace(self.prepare(self.origin, runnable=self.runnable), swept=self.swept)

    def _names(self) -> set[str]:
        """Of the header cells and libraries that it uses."""
        return {name for unit in self.units for name in (*unit.link, *unit.source.headers)}

    @property
    def text(self) -> str:
        return self.units[0].source.text

    def fingerprint(self) -> object:
        return [(unit.source.text, unit.options.flags) for unit in self.units]

    def with_defines(self, defines: Mapping[str, object]) -> Self:
        options = self.origin.options
        merged = dict(options.defines) | dict(parse_options(defines=defines).defines)
        options = replace(options, defines=tuple(merged.items()))
        variant = self.prepare(replace(self.origin, options=options))
        return replace(variant, swept=self.swept | set(defines))

    def with_flags(self, flags: Sequence[str]) -> Self:
        return replace(self, units=tuple(unit.with_flags(flags) for unit in self.units))

    def define_problem(self, name: str, *, used_elsewhere: bool, varies: bool) -> str:
        own_defines = len(self.origin.options.defines)  # one a line, at the top
        text = blank_comments(self.text.split("\n", own_defines)[-1])
        word = rf"\b{re.escape(name)}\b"
        test = rf"(#\s*ifn?def|\bdefined)[\s(]*{word}"
        is_tested = re.search(test, text)
        own = re.search(rf"#\s*define\s+{word}", text)
        if own and not (is_tested and is_tested.start() < own.start()):
            return (
                f"the source has its own #define {name}, which would override every value. Put it "
                f"between #ifndef {name} and #endif."
            )
        # A name may also be pasted together with ##, or lie in a header that a define chooses.
        use = rf"{word}|##|#\s*include"
        if is_tested and varies and not (used_elsewhere or re.search(use, re.sub(test, "", text))):
            return (
                f"the source only asks whether {name} is defined, and it is for every value, even "
                f"0. Write #if {name}."
            )
        if used_elsewhere or re.search(use, self.text):
            return ""
        macros = set(re.findall(r"\b[A-Z_][A-Z_\d]*\b", text))
        return f"the source never uses {name}.{nearest(name, sorted(macros))}"

    def lowered(self, kernel: str, build: Build) -> Lowering:
        return self._lowering(kernel, build.units)

    def _preview(self, pending: PendingReading) -> list[tuple[Signature, Lowering]]:
        units = [unit.for_driver() for unit in pending.units]
        signatures = pending.result().signatures
        return [(each, self._lowering(name, units)) for name, each in signatures.items()]

    def _lowering(self, kernel: str, units: Sequence[Unit]) -> Lowering:
        own = ((at, line) for at, unit in enumerate(self.units) for line in unit.source.own_lines())
        return Lowering(
            kernel,
            tuple(str(unit.code) for unit in units),
            tuple(unit.flags for unit in units),
            lambda at: Place(*self.units[at[0]].source.locate(at[1])),
            frozenset(own),
        )

    def to_spirv(self) -> Module:
        return joined([compile_flat(unit.source, unit.options) for unit in self.units])

    def opencl_text(self) -> str:
        return self.text

    def build(self, compiler: Compiler) -> Build:
        info = compiler.info
        linked = len(self.units) > 1 or not self.runnable
        units = [with_precision_chosen(unit, compiler, linked=linked) for unit in self.units]
        pending = PendingReading(units, compiler)
        if self.runnable:
            compiler.foresee(partial(self._preview, pending))
        compiled = self._compile(units, compiler)
        diagnostics = _diagnostics(compiled, units, info)
        if compiled.result.failure:
            raise _failure(compiled, diagnostics, units, pending, info)
        if compiled.added_flags:
            units = [unit.with_flags(compiled.added_flags) for unit in units]
            pending = PendingReading(units, compiler)
        reading, resolved = pending.result(), pending.units
        _check_types(reading, units)
        if reading.log and not diagnostics:
            # NVIDIA's driver gives no warnings for a build that it has cached, or after any -w.
            diagnostics = parse_log(reading.log, units[0].source, info)
        text = "\n".join(unit.source.text for unit in units)
        signatures, notices = reconcile(compiled.result.kernels, reading, text)
        notices += compiled.notices
        slips = SourceSlips(reading.slips, self._misspelt_defines(), units)
        signatures = {name: slips.added_to(each) for name, each in signatures.items()}
        diagnostics += slips.warnings(diagnostics)
        if shared := shared_structs(signatures, reading, info):
            resolved, compiled = with_private_structs(resolved, shared, compiler, self._compile)
        as_run = tuple(unit.for_driver() for unit in resolved)
        return Build(
            compiled, signatures, diagnostics, tuple(notices), reading.dtypes, units=as_run
        )

    def _misspelt_defines(self) -> Iterator[Slip]:
        defines = dict(self.origin.options.defines)
        return misspelt_defines(self.text, defines, [n for n in defines if n not in self.swept])

    def _compile(self, units: Sequence[FlatUnit], compiler: Compiler) -> Compiled:
        request = BuildRequest(tuple(unit.for_driver() for unit in units), link=self.runnable)
        name = ", ".join(filter(None, (file.name for file in self.origin.files))) or "program"
        try:
            return compiler.compile(request, name)
        except KernelFault as fault:
            if fault.killed:
                raise
            error = BuildError(f"The driver's compiler failed on this source. {fault}")
            prints = len(units) > 1 and any("printf" in unit.source.text for unit in units)
            if prints and quirks_of(compiler.info).linker_fails_on_printf:
                error.add_advice(
                    "NVIDIA's linker fails on printf and assert: make the library a header instead."
                )
            raise error from None


def _diagnostics(
    compiled: Compiled, units: Sequence[FlatUnit], info: DeviceInfo
) -> tuple[Diagnostic, ...]:
    logs = zip(compiled.result.logs, units, strict=False)
    return tuple(found for log, unit in logs for found in parse_log(log, unit.source, info))


def _failure(
    compiled: Compiled,
    diagnostics: tuple[Diagnostic, ...],
    units: Sequence[FlatUnit],
    pending: PendingReading,
    info: DeviceInfo,
) -> BuildError:
    result = compiled.result
    log = result.log
    errors = [found for found in diagnostics if found.severity == "error"]
    if any(found.line for found in errors):
        is_cuda = "__global__" in units[0].source.text  # a system header may hide every other sign
        advice = _MAY_BE_CUDA if is_cuda else ""
        return BuildError(f"The build failed on {info.name}.", diagnostics, log, advice)
    for unit in units:
        check_standard(unit.options, info)
    if "OPTIONS" in result.failure:
        flags = " ".join(flag for unit in units for flag in unit.options.flags)
        return BuildError(f"{info.name} does not take the options {flags}.", diagnostics, log)
    # A failed link leaves no log to read, so the symbols come from the source.
    reading = pending.result()
    if undefined := reading.undefined:
        return BuildError(
            f"{', '.join(undefined)} {'is' if len(undefined) == 1 else 'are'} called, but "
            "defined nowhere. Add the definition, or link the library that has it.",
            log=log,
        )
    _check_types(reading, units)
    if twice := reading.defined_twice:
        return BuildError(
            f"{', '.join(twice)} is defined in more than one of the linked parts. Keep one "
            "definition, or make each static.",
            log=log,
        )
    said = "" if errors else f"\n{log[-2000:]}".rstrip()
    message = f"The build failed on {info.name} ({result.failure}).{said}"
    return BuildError(message, diagnostics, log)


def _check_types(reading: Reading, units: Sequence[FlatUnit]) -> None:
    """Refuses what drivers build, but would compute garbage."""
    if reading.disagreement:
        raise BuildError(
            f"{reading.disagreement} Make them agree, best through one header that both include."
        )
    errors = []
    for name, unit, flat_line, column in reading.wide_params:
        file, line, text = units[unit].source.locate(flat_line)
        message = (
            f"{name} holds long long, which has 128 bits in OpenCL C, and numpy has no such type"
        )
        hint = "For 64 bits write long, or ulong for unsigned long long."
        errors.append(Diagnostic("error", message, file, line, column, text, hint))
    if errors:
        raise BuildError("No array or number can be passed to this kernel.", errors)


def _with_libraries(origin: UnitSource) -> list[UnitSource]:
    """The unit, then each library that it links, directly or not, once."""
    origins, names = [origin], set()
    for linker in origins:
        for name in linker.link:
            if name not in registry.libraries:
                raise BuildError(
                    f"There is no library {name}.{nearest(name, registry.libraries)} Run its "
                    f"%%clkernel --library cell, or cllab.library({name!r}, ...), first."
                )
            if name not in names:
                names.add(name)
                origins.append(registry.libraries[name])
    return origins


def _flatten(origin: UnitSource) -> FlatUnit:
    include = [*origin.options.include, *_PYOPENCL_HEADERS]
    defines, with_assert = dict(origin.options.defines), origin.language == "opencl"
    source = flatten(origin.files, include, registry.headers, defines, with_assert=with_assert)
    return FlatUnit(source, origin.options, origin.link)


def _stamp(path: Path) -> _Stamp:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino
