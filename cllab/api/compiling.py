"""The ways to make a program: from text, from files, and from named headers and libraries.

A script's first build starts the drivers, and imports the rest of cllab while they load.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from cllab.api.starting import start_workers

if TYPE_CHECKING:
    from cllab.api.building import Binary
    from cllab.api.program import Program
    from cllab.frontends.registry import Defines, Flags, Folders, Names, PathLike


def compile(
    source: str | Binary,
    *,
    defines: Defines = None,
    include: Folders = (),
    options: Flags = "",
    link: Names = (),
    route: str | None = None,
    language: str | None = None,
) -> Program:
    """Builds OpenCL C, CUDA C or SPIR-V on the active device, and returns its `Program`.

        program = cllab.compile("kernel void twice(global int *x) { x[get_global_id(0)] *= 2; }")
        program.twice(x)

    source: OpenCL C or CUDA C as text, or SPIR-V as bytes or a `spirv.Module`.
    defines: macros by name, such as {"TILE": 16}. For SPIR-V, they set specialisation constants.
    include: folders to look for includes in.
    options: flags for the compiler, such as "-cl-fast-relaxed-math".
    link: the names of libraries from `cllab.library`.
    route: for SPIR-V, "native" or "translated" forces how it reaches the device.
    language: "cuda" for CUDA C. Text is otherwise taken as OpenCL C.
    """
    start_workers()
    from cllab.api.building import from_source

    return from_source(source, defines, include, options, link, route, language)


def load(
    *paths: PathLike,
    defines: Defines = None,
    include: Folders = (),
    options: Flags = "",
    link: Names = (),
    route: str | None = None,
    language: str | None = None,
) -> Program:
    """Builds a `Program` from files. An edit to a file that they include rebuilds it.

        add = cllab.load("add.cl", defines={"N": 8}).add

    paths: .cl or .cu files, which are joined in order, or .spv and .spvasm files, which are linked.
    defines, include, options, link, route: as for `cllab.compile`.
    language: "opencl" or "cuda", where the files' suffixes do not say which.
    """
    start_workers()
    from cllab.api.building import from_files

    return from_files(paths, defines, include, options, link, route, language)


def header(name: str, source: str) -> None:
    """Makes text includable. Programs that include it are rebuilt when it changes.

        cllab.header("sizes.h", "#define TILE 16")

    name: what an #include calls it.
    source: its text.
    """
    from cllab.api.building import header_from_text

    header_from_text(name, source)


def library(
    name: str,
    source: str,
    *,
    defines: Defines = None,
    include: Folders = (),
    options: Flags = "",
    link: Names = (),
) -> None:
    """Compiles functions for other programs to link. Those are rebuilt when it changes.

        cllab.library("maths", "float cube(float v) { return v * v * v; }")
        program = cllab.compile(source, link="maths")

    name: what `link=` and --link call it.
    source: its OpenCL C.
    defines, include, options, link: as for `cllab.compile`.
    """
    from cllab.api.building import library_from_text

    library_from_text(name, source, defines, include, options, link)
