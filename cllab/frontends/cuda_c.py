"""Building CUDA C: it is lowered to OpenCL C, which is built, checked and debugged in its place."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

from cllab.analysis.cuda.translation import CudaKernel, Message, Translation
from cllab.analysis.service import ReaderFailure
from cllab.analysis.source.directives import blank_comments
from cllab.analysis.source.files import SourceFile
from cllab.analysis.source.flat_source import OWN_HEADER, Source, SourceLine
from cllab.analysis.source.flattening import flatten
from cllab.analysis.source.options import Options
from cllab.analysis.source.text import LITERAL
from cllab.frontends.cuda_host import host_notice
from cllab.frontends.interface import Build, Compiler, Lowering
from cllab.frontends.opencl_c import OpenCLFrontEnd
from cllab.frontends.registry import UnitSource
from cllab.frontends.resolving import FlatUnit, ask_reader
from cllab.model.device_info import DeviceInfo
from cllab.model.diagnostic import Diagnostic
from cllab.model.errors import BuildError
from cllab.model.finding import Place
from cllab.model.signature import Signature
from cllab.runtime.quirks import quirks_of
from cllab.spirv import Module

CUDA_SUFFIXES = (".cu", ".cuh")

# They allow or ask for what makes no difference to what a kernel means.
_NVCC_FLAGS = re.compile(
    r"-O\d|--?(arch|gpu-architecture|std)=.*|--?(lineinfo|use_fast_math)|-[gG]"
)
_EXACT_DIVISION = "-cl-fp32-correctly-rounded-divide-sqrt"  # as CUDA's is
_ONLY_IN_OPENCL = re.compile(r"\b(__)?(kernel\s+void|global\s+\w)|\bdefine\s+__global__\b")


def is_cuda(text: str) -> bool:
    """Whether it has a __global__ function, and is no OpenCL C that makes a macro of that word."""
    code = re.sub(LITERAL, "", blank_comments(text))
    return bool(re.search(r"\b__global__\b", code)) and not _ONLY_IN_OPENCL.search(code)


@dataclass(frozen=True)
class _LoweredSource(Source):
    """OpenCL C whose lines lead back to the CUDA C that they were made from."""

    written: Source = field(repr=False)
    origins: tuple[int, ...] = field(repr=False)

    def locate(self, flat_line: int) -> SourceLine:
        file, line, text = super().locate(flat_line)
        if file or not self.origins[line - 1]:
            return SourceLine(OWN_HEADER, line, text)
        return self.written.locate(self.origins[line - 1])

    def own_lines(self) -> list[int]:
        numbers = range(1, self.text.count("\n") + 1)
        return [number for number in numbers if self.locate(number).file == OWN_HEADER]


@dataclass(frozen=True)
class CudaFrontEnd(OpenCLFrontEnd):
    """A program in CUDA C: see `FrontEnd`. Files, defines and edits are as they are in OpenCL C."""

    @classmethod
    def prepare(cls, origin: UnitSource, *, runnable: bool = True) -> Self:
        if origin.link:
            raise BuildError("CUDA C cannot link a library. Make it a header, and #include that.")
        return super().prepare(origin, runnable=runnable)

    def build(self, compiler: Compiler) -> Build:
        translation, info = self._translation, compiler.info
        flags = [_EXACT_DIVISION] if info.exact_division else []
        if any(each.uses_warps for each in translation.kernels):
            flags += quirks_of(info).many_barriers_flags
        try:
            build = self._opencl.with_flags(flags).build(compiler)
        except BuildError as error:
            raise _in_lowered_code(error, info) from None
        kernels = {kernel.lowered_name: kernel for kernel in translation.kernels}
        signatures = {
            key: _as_written(each, kernels[each.name], info)
            for key, each in build.signatures.items()
        }
        is_quiet = "-w" in self.units[0].options.flags
        return replace(
            build,
            signatures=signatures,
            diagnostics=() if is_quiet else tuple(self._diagnostics(translation.messages)),
            notices=(*build.compiled.notices, *host_notice(translation, self.units[0].source)),
            dtypes=translation.dtypes,
        )

    def lowered(self, kernel: str, build: Build) -> Lowering:
        name = next(k.lowered_name for k in self._translation.kernels if k.name == kernel)
        return replace(self._opencl.lowered(name, build), listing=self._listing)

    def to_spirv(self) -> Module:
        return self._opencl.to_spirv()

    def opencl_text(self) -> str:
        return self._translation.text

    @cached_property
    def _translation(self) -> Translation:
        pending = ask_reader("cllab.analysis.cuda.compiler:translate", self.text)
        try:
            found: Translation = pending.result()
        except ReaderFailure as failure:
            raise BuildError(f"The CUDA source cannot be read: {failure}.") from None
        if any(each.severity == "error" for each in found.messages):
            raise BuildError("The CUDA source cannot be built.", self._diagnostics(found.messages))
        return found

    @cached_property
    def _opencl(self) -> OpenCLFrontEnd:
        unit, translation = self.units[0], self._translation
        # No header of the user's may stand in for cllab's.
        flat = flatten([SourceFile("", translation.text)], (), {}, {}, only_own_headers=True)
        source = _LoweredSource(**vars(flat), written=unit.source, origins=translation.origins)
        flags = tuple(each for each in unit.options.flags if not _NVCC_FLAGS.fullmatch(each))
        if any(each.startswith(("-cl-std=", "-cl-single-precision-constant")) for each in flags):
            raise BuildError("-cl-std and -cl-single-precision-constant are only for OpenCL C.")
        options = Options(flags=tuple(each for each in flags if each != "-Werror"))
        origin = UnitSource(self.origin.files, options)
        return OpenCLFrontEnd(origin, (FlatUnit(source, options),))

    def _listing(self) -> list[Place]:
        source = self.units[0].source
        lines = map(source.locate, range(1, source.text.rstrip().count("\n") + 2))
        return [Place(*each) for each in lines if each.file != OWN_HEADER]

    def _diagnostics(self, messages: Sequence[Message]) -> Iterator[Diagnostic]:
        hints = set()
        for severity, message, flat_line, column, hint in messages:
            found = Diagnostic(severity, message, hint="" if hint in hints else hint)
            hints.add(hint)
            if flat_line:
                file, line, text = self.units[0].source.locate(flat_line)
                at = (
                    len(text.encode()[: column - 1].decode(errors="ignore")) + 1 if column else None
                )
                found = replace(found, file=file, line=line, column=at, source_line=text)
            yield found


def _as_written(built: Signature, kernel: CudaKernel, info: DeviceInfo) -> Signature:
    """What was proved of parameters by names that have changed is dropped."""
    params = tuple(
        replace(
            p,
            name=c.name,
            declared=c.declared,
            type_name=c.element,
            dtype=c.dtype,
            lanes=c.lanes,
            capacity=c.capacity,
        )
        for p, c in zip(built.params, kernel.params, strict=True)
    )
    if [each.name for each in params] != [each.name for each in built.params]:
        built = replace(built, indexing=None, safety=None, indices={})
    # A warp's assertions are only in the form that other devices run.
    prints = kernel.prints if quirks_of(info).takes_ptx else built.prints
    return replace(
        built,
        name=kernel.name,
        params=params,
        prints=prints,
        slips=replace(built.slips, remarks=()),  # they are about text that the user did not write
        language="cuda",
        needs_block=kernel.needs_block,
        uses_warps=kernel.uses_warps,
    )


def _in_lowered_code(error: BuildError, info: DeviceInfo) -> BuildError:
    """Its columns are not the user's, and its hints are for OpenCL C."""
    if not (errors := [each for each in error.diagnostics if each.severity == "error"]):
        return error
    found = (replace(e, column=None, hint=e.hint * (info.name in e.hint)) for e in errors)
    cause = f"{info.name} cannot build the OpenCL C that this was lowered to."
    return BuildError(cause, dict.fromkeys(found), error.log)
