"""What lies behind `cllab.compile`, `load`, `header` and `library`, and behind the magics."""

import os
import warnings
from collections.abc import Sequence
from pathlib import Path

from cllab.analysis.source.files import SourceFile, read_file
from cllab.analysis.source.flattening import flatten
from cllab.api.program import Program, builds_of
from cllab.frontends.cuda_c import CUDA_SUFFIXES, CudaFrontEnd
from cllab.frontends.opencl_c import OpenCLFrontEnd
from cllab.frontends.registry import (
    Defines,
    Flags,
    Folders,
    Names,
    PathLike,
    UnitSource,
    make_unit,
    registry,
)
from cllab.frontends.spirv_module import SUFFIXES, joined, read_module, spirv_front_end
from cllab.model.dialect import Language
from cllab.model.errors import ArgumentError, Notice
from cllab.spirv import Module

Binary = bytes | bytearray | Module


def from_source(
    source: str | Binary,
    defines: Defines,
    include: Folders,
    options: Flags,
    link: Names,
    route: str | None,
    language: str | None,
) -> Program:
    _check_language(isinstance(source, Binary), include, link, route, language)
    if isinstance(source, Binary):
        return _announced(Program(spirv_front_end(source, defines, options, route)))
    files = [SourceFile("", _checked_text(source))]
    unit = make_unit(files, defines, include, options, link, language_of((), language))
    return _announced(build_unit(unit))


def from_files(
    paths: Sequence[PathLike],
    defines: Defines,
    include: Folders,
    options: Flags,
    link: Names,
    route: str | None,
    language: str | None,
) -> Program:
    if not paths or not all(isinstance(path, str | os.PathLike) for path in paths):
        raise ArgumentError('cllab.load takes one or more paths, such as cllab.load("add.cl").')
    is_spirv = any(Path(path).suffix.lower() in SUFFIXES for path in paths)
    _check_language(is_spirv, include, link, route, language)
    if is_spirv:
        module = joined([read_module(path) for path in paths])
        return _announced(Program(spirv_front_end(module, defines, options, route)))
    files = [read_file(path) for path in paths]
    unit = make_unit(files, defines, include, options, link, language_of(paths, language))
    return _announced(build_unit(unit))


def header_from_text(name: str, source: str) -> None:
    define_header(name, SourceFile(name, _checked_text(source)))


def library_from_text(
    name: str, source: str, defines: Defines, include: Folders, options: Flags, link: Names
) -> None:
    files = [SourceFile(name, _checked_text(source))]
    _announced(define_library(name, make_unit(files, defines, include, options, link)))


def build_unit(unit: UnitSource, *, runnable: bool = True) -> Program:
    return Program(front_end_of(unit, runnable=runnable))


def front_end_of(unit: UnitSource, *, runnable: bool = True) -> OpenCLFrontEnd:
    kind = CudaFrontEnd if unit.language == "cuda" else OpenCLFrontEnd
    return kind.prepare(unit, runnable=runnable)


def define_header(name: str, file: SourceFile) -> None:
    # Set first: if the text is refused, its users must fail too, not run the old code.
    registry.set_header(name, file)
    flatten([file], (), registry.headers, {})


def define_library(name: str, unit: UnitSource) -> Program:
    registry.set_library(name, unit)
    return build_unit(unit, runnable=False)


def language_of(paths: Sequence[PathLike], given: str | None = None) -> Language:
    is_cuda = any(Path(path).suffix.lower() in CUDA_SUFFIXES for path in paths)
    return "cuda" if given == "cuda" or (is_cuda and not given) else "opencl"


def _check_language(
    is_spirv: bool, include: Folders, link: Names, route: str | None, language: str | None
) -> None:
    if language not in (None, "opencl", "cuda"):
        raise ArgumentError(f'The language is "opencl" or "cuda", not {language!r}.')
    if is_spirv and language:
        raise ArgumentError("A language is for source text. Leave it out for SPIR-V.")
    if is_spirv and (include or link):
        raise ArgumentError("include and link are for OpenCL C. For SPIR-V, use cllab.spirv.link.")
    if route and not is_spirv:
        raise ArgumentError("A route is for SPIR-V. Make a module with cllab.spirv.from_source.")


def _checked_text(source: object) -> str:
    is_path = (
        isinstance(source, str)
        and source.endswith((".cl", *CUDA_SUFFIXES, *SUFFIXES))
        and "\n" not in source
    )
    if is_path or isinstance(source, os.PathLike):
        raise ArgumentError(f"This is a path, not source text. Use cllab.load({str(source)!r}).")
    if not isinstance(source, str):
        raise ArgumentError(f"Source is OpenCL C or CUDA C text, not {type(source).__name__}.")
    return source


def _announced(program: Program) -> Program:
    build = builds_of(program).latest
    hidden = [
        f'The kernel {name} is program.kernels["{name}"], since program.{name} is taken.'
        for name in (signature.name for signature in build.signatures.values())
        if name in vars(Program) and name != "source"  # which gives way to a kernel
    ]
    if messages := [*map(str, build.diagnostics), *build.notices, *hidden]:
        warnings.warn("\n".join(messages), Notice, stacklevel=4)
    return program
