"""The ways to make a program: from text, from files, and from named headers and libraries.

A script's first build starts the drivers, and imports the rest of cllab while they load.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from cllab.runtime.spares import head_start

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
) -> Program:
    """Builds OpenCL C text, or SPIR-V, on the active device.

    `link` names libraries made by `library`. For SPIR-V, `defines` sets specialisation constants,
    and `route` forces "native" loading or a "translated" build from OpenCL C.
    """
    head_start.begin(is_urgent=True)
    from cllab.api.building import from_source

    return from_source(source, defines, include, options, link, route)


def load(
    *paths: PathLike,
    defines: Defines = None,
    include: Folders = (),
    options: Flags = "",
    link: Names = (),
    route: str | None = None,
) -> Program:
    """As `compile`, from files. Several .cl are joined in order; .spv and .spvasm are linked."""
    head_start.begin(is_urgent=True)
    from cllab.api.building import from_files

    return from_files(paths, defines, include, options, link, route)


def header(name: str, source: str) -> None:
    """Makes text includable as `name`. Programs that include it rebuild when it changes."""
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
    """Compiles text for `link=name`. Programs that link it rebuild when it changes."""
    from cllab.api.building import library_from_text

    library_from_text(name, source, defines, include, options, link)
