"""The linker, which joins modules through their import and export linkage."""

import tempfile
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from cllab.model.errors import Notice, SpirvError
from cllab.model.units import plural
from cllab.model.words import split_words
from cllab.spirv.authoring import external
from cllab.spirv.binary.decoder import read
from cllab.spirv.binary.dtypes import type_name
from cllab.spirv.binary.index import Index
from cllab.spirv.binary.retyping import Rewrite
from cllab.spirv.binary.writer import with_version
from cllab.spirv.module import Module

# Built-in functions that a compiler has left as calls, for the driver to supply.
_DRIVER_PREFIXES = ("_Z", "__spirv_", "llvm.")


def link(modules: Iterable[Module | bytes], options: str | Sequence[str] = "") -> Module:
    """Joins several modules into one, and validates it.

        linked = spirv.link([kernels, library])

    modules: each a `Module`, or its bytes.
    options: those of clLinkProgram. With "-create-library" the result keeps its exports, and may
        have imports left.
    """
    if isinstance(modules, Module | bytes | str) or not isinstance(modules, Iterable):
        raise SpirvError("link takes a list of modules: link([first, second]).")
    as_library = _wants_library(options)
    inputs = [item if isinstance(item, Module) else Module(item) for item in modules]
    if not inputs:
        raise SpirvError("There are no modules to link.")
    for module in inputs:
        module.validate()
    indices = [module.index for module in inputs]
    _refuse_duplicates(indices)
    if not as_library:
        refuse_unresolved(indices)
    version = max(index.version for index in indices)
    mismatched = _mismatched_pointers(indices)
    units = [with_version(read(_as_bytes(module, mismatched)), version) for module in inputs]
    linked = Module(_run_linker(units, as_library))
    linked.validate()
    return linked


def refuse_unresolved(indices: Sequence[Index]) -> None:
    exports = {
        name
        for index in indices
        for kind in ("Export", "LinkOnceODR")
        for name in index.linkage(kind)
    }
    imports = {name for index in indices for name in index.linkage("Import")}
    missing = sorted(name for name in imports - exports if not name.startswith(_DRIVER_PREFIXES))
    if missing:
        raise SpirvError(
            f"Unresolved {plural(len(missing), 'symbol')}: {', '.join(missing)}. "
            "Add the module that exports each, with cllab.spirv.link([...])."
        )


def _wants_library(options: object) -> bool:
    text = " ".join(map(str, options)) if isinstance(options, list | tuple) else options
    if not isinstance(text, str):
        raise SpirvError(
            f'The link options are text, such as "-create-library", not {type(options).__name__}.'
        )
    try:
        flags = split_words(text)
    except ValueError as error:
        raise SpirvError(f"The link options cannot be read: {error}.") from None
    if "-enable-link-options" in flags and "-create-library" not in flags:
        raise SpirvError("-enable-link-options is only allowed together with -create-library.")
    if ignored := [f for f in flags if f not in ("-create-library", "-enable-link-options")]:
        warnings.warn(f"Link options ignored: {' '.join(ignored)}", Notice, stacklevel=3)
    return "-create-library" in flags


def _refuse_duplicates(indices: Sequence[Index]) -> None:
    exports = Counter(name for index in indices for name in index.linkage("Export"))
    kernels = Counter(entry.name for index in indices for entry in index.entry_points)
    twice = sorted(name for name, count in (exports | kernels).items() if count > 1)
    if twice:
        raise SpirvError(
            f"Duplicate {plural(len(twice), 'symbol')}: {', '.join(twice)}. "
            "Each may be defined by only one of the modules."
        )


def _pointer_params(index: Index) -> dict[tuple[str, int], int]:
    """The id of each pointer parameter of a linked function, by symbol and position."""
    return {
        (name, position): param.id
        for kind in ("Import", "Export")
        for name, id_ in index.linkage(kind).items()
        if id_ in index.functions
        for position, param in enumerate(index.functions[id_].params)
        if index.type_of(param.id).kind == "Pointer"
    }


def _mismatched_pointers(indices: Sequence[Index]) -> set[tuple[str, int]]:
    """LLVM guesses what a pointer points to, and may guess differently on the two sides."""
    pointees: dict[tuple[str, int], set[str]] = {}
    for index in indices:
        for key, param in _pointer_params(index).items():
            pointees.setdefault(key, set()).add(type_name(index, index.type_of(param).element))
    return {key for key, names in pointees.items() if len(names) > 1}


def _as_bytes(module: Module, mismatched: set[tuple[str, int]]) -> bytes:
    """The module, with its mismatched parameters made pointers to bytes."""
    index = module.index
    params = [
        param
        for key, param in _pointer_params(index).items()
        if key in mismatched and not index.has_attribute(param, "ByVal")
    ]
    if not params:
        return bytes(module)
    rewrite = Rewrite(module.binary, index)
    for param in params:
        rewrite.retype(param, rewrite.writer.declare("OpTypeInt", 8, 0))
    return rewrite.finish()


def _run_linker(units: Sequence[bytes], as_library: bool) -> bytes:
    with tempfile.TemporaryDirectory(prefix="cllab-") as folder:
        names = [f"{position}.spv" for position in range(len(units))]
        for name, data in zip(names, units, strict=True):
            Path(folder, name).write_bytes(data)
        command = [external.spirv_tool("spirv-link"), "--allow-partial-linkage", "-o", "out.spv"]
        result = external.run(command + ["--create-library"] * as_library + names, folder=folder)
        if result.returncode:
            reason = external.messages(result).removeprefix("error: ").removeprefix("0: ")
            raise SpirvError(f"The modules could not be linked: {reason}")
        return Path(folder, "out.spv").read_bytes()
