"""A SPIR-V module, and the ways to get one from text."""

import os
import sys
from array import array
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, Literal

from cllab.analysis.source.files import SourceFile
from cllab.analysis.source.flat_source import Source
from cllab.analysis.source.flattening import flatten
from cllab.analysis.source.options import Options, parse_options
from cllab.model.diagnostic import Diagnostic
from cllab.model.errors import SpirvError
from cllab.model.signature import Param, Signature
from cllab.spirv import display
from cllab.spirv.authoring import assembly, specialise, validator
from cllab.spirv.binary.decoder import read
from cllab.spirv.binary.index import Index
from cllab.spirv.reflect import entry_points, needs


class Module:
    """A SPIR-V module, from bytes of either order. Malformed bytes raise SpirvError.

        module = spirv.Module(Path("add.spv").read_bytes())
        cllab.compile(module).add(a, b, c)

    Reading and `kernels` need no device and no outside tool. A module never changes.
    """

    def __init__(self, data: bytes | bytearray | memoryview) -> None:
        if not isinstance(data, bytes | bytearray | memoryview):
            raise SpirvError(
                f"Module takes bytes, not {type(data).__name__}. For assembly text use "
                "cllab.spirv.assemble, and for OpenCL C cllab.spirv.from_source."
            )
        self.binary = read(bytes(data))
        self.index = Index(self.binary)
        self.listing: assembly.Listing | None = None

    @property
    def kernels(self) -> dict[str, tuple[Param, ...]]:
        """The parameters of each kernel, by its name."""
        return {name: signature.params for name, signature in self.signatures.items()}

    @property
    def constants(self) -> dict[str | int, bool | int | float]:
        """The value of each specialisation constant, by its name or else its SpecId."""
        return specialise.current_values(self.index)

    def specialise(self, values: Mapping[Any, object]) -> "Module":
        """A copy with new `values` for specialisation constants, by name or by SpecId.

        module.specialise({"GAIN": 10})
        """
        module = Module(specialise.specialise(bytes(self), self.index, values))
        module.listing = self.listing
        return module

    def validate(self) -> tuple[Diagnostic, ...]:
        """Raises SpirvError unless the module is valid for OpenCL. Returns any warnings."""
        return self._warnings

    def disassemble(self) -> str:
        """Text that `assemble` takes."""
        return assembly.disassemble(bytes(self))

    def to_source(self) -> str:
        """The module as OpenCL C 1.2. What cannot be translated raises SpirvError."""
        from cllab.spirv.translate import translate

        self.validate()
        return translate(self.index).source

    def to_bytes(self, byteorder: Literal["little", "big"] = sys.byteorder) -> bytes:
        """`bytes(module)` is in the host's order, which is the only one that drivers take."""
        if byteorder not in ("little", "big"):
            raise SpirvError(f'The byte order is "little" or "big", not {byteorder!r}.')
        words = array("I", bytes(self))
        if byteorder != sys.byteorder:
            words.byteswap()
        return words.tobytes()

    def __bytes__(self) -> bytes:
        return self.binary.data

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Module) and bytes(self) == bytes(other)

    def __hash__(self) -> int:
        return hash(bytes(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return Module, (bytes(self),)

    def __repr__(self) -> str:
        head = f"SPIR-V module of {len(bytes(self)):,} bytes"
        return "\n".join([head, *self._summary(), f"Needs {', '.join(needs.describe(self.index))}"])

    def _repr_html_(self) -> str:
        try:
            text = self.disassemble()
        except SpirvError as error:
            text = f"; {error}"
        return display.module_html(self._summary(), needs.describe(self.index), text)

    @cached_property
    def signatures(self) -> dict[str, Signature]:
        """Each kernel's name and parameters, with what its code says about how to launch it."""
        return entry_points.signatures(self.index)

    @cached_property
    def _warnings(self) -> tuple[Diagnostic, ...]:
        entry_points.refuse_shaders(self.index)
        return validator.validate(self.binary, self.index, self.listing)

    def _summary(self) -> list[str]:
        try:
            lines = [str(signature) for signature in self.signatures.values()]
        except SpirvError as error:
            lines = [str(error)]
        listed = {
            "Imports": list(self.index.linkage("Import")),
            "Exports": list(self.index.linkage("Export")),
            "Constants": [f"{key} = {value}" for key, value in self.constants.items()],
        }
        return lines + [f"{title} {', '.join(items)}" for title, items in listed.items() if items]


def assemble(text: str, *, file: str = "") -> Module:
    """Makes a `Module` from assembly text, and does not validate it yet.

        module = spirv.assemble(Path("add.spvasm").read_text())

    text: the assembly. The module gets the lowest version that has its instructions, unless a line
        says "; Version: 1.2".
    file: what messages call the text.
    """
    if not isinstance(text, str):
        raise SpirvError(f"assemble takes text, not {type(text).__name__}. For bytes, use Module.")
    data, listing = assembly.assemble(text, file)
    with listing.placing_errors():
        module = Module(data)
    module.listing = listing
    return module


def from_source(
    source: str,
    *,
    defines: Mapping[str, object] | None = None,
    include: Iterable[str | os.PathLike[str]] = (),
    options: str = "",
) -> Module:
    """Compiles OpenCL C to a `Module`, with clang. It needs no device.

        module = spirv.from_source("kernel void one(global int *x) { x[0] = 1; }")

    source: the OpenCL C.
    defines: macros by name, such as {"TILE": 16}.
    include: folders to look for includes in.
    options: flags for the compiler, which optimises at -O2 unless they have -O0 or another level.
    """
    if not isinstance(source, str):
        raise SpirvError(f"from_source takes OpenCL C as text, not {type(source).__name__}.")
    parsed = parse_options(options, defines, include)
    flat = flatten([SourceFile("", source)], parsed.include, {}, dict(parsed.defines))
    return compile_flat(flat, parsed)


def compile_flat(source: Source, options: Options) -> Module:
    """`from_source`, for text whose includes and defines are already in place."""
    from cllab.spirv.authoring import clang  # reading a module does not need it

    return Module(
        clang.compile_source(source.with_written_lines(), options.flags, dict(options.defines))
    )
