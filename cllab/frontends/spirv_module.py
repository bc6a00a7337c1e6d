"""Building SPIR-V: the driver loads the module if it can, and else builds its translation."""

import ast
import contextlib
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from cllab.analysis.signatures.reconcile import driver_names
from cllab.analysis.source.files import read_file
from cllab.analysis.source.options import parse_options
from cllab.frontends.interface import Build, Compiled, Compiler, Lowering
from cllab.model.errors import ArgumentError, BuildError, KernelFault, SpirvError
from cllab.model.finding import Place
from cllab.runtime.protocol import BuildRequest, Unit
from cllab.spirv import Module, assemble, link
from cllab.spirv.authoring.linker import refuse_unresolved
from cllab.spirv.binary.decoder import MAX_BYTES
from cllab.spirv.reflect.needs import check_device, why_not_loadable

ROUTES = ("native", "translated")
SUFFIXES = (".spv", ".spvasm")


@dataclass(frozen=True)
class SpirvFrontEnd:
    """A program in SPIR-V: see `FrontEnd`."""

    module: Module
    flags: tuple[str, ...] = ()
    route: str | None = None
    can_go_stale = False
    text = ""

    def refreshed(self) -> Self:
        return self

    def fingerprint(self) -> object:
        return bytes(self.module), self.flags, self.route

    def with_defines(self, defines: Mapping[str, object]) -> Self:
        return replace(self, module=self.module.specialise(_constant_values(defines)))

    def with_flags(self, flags: Sequence[str]) -> Self:
        return replace(self, flags=(*self.flags, *flags))

    def define_problem(self, name: str, *, used_elsewhere: bool, varies: bool) -> str:
        return ""  # `with_defines` refuses a name that is no constant

    def to_spirv(self) -> Module:
        return self.module

    def opencl_text(self) -> str:
        return self.module.to_source()

    def lowered(self, kernel: str, build: Build) -> Lowering:
        from cllab.spirv.translate import translate  # large, and most sessions never need it

        translation, listing = translate(self.module.index), self.module.listing
        lines = translation.source.split("\n")

        def locate(at: tuple[int, int]) -> Place:
            origin = translation.origins.get(at[1])
            if origin and listing and (line := listing.starts.get(origin.word)):
                return Place(listing.file, line, listing.lines[line - 1])
            if origin and origin.line:
                return Place("source", origin.line, "")
            return Place("translation", at[1], lines[at[1] - 1])

        name = translation.kernel_names[kernel]
        return Lowering(name, (translation.source,), (self.flags,), locate, is_translation=True)

    def build(self, compiler: Compiler) -> Build:
        obstacle = why_not_loadable(self.module.index, compiler.info)
        translated = self.route == "translated" or bool(obstacle)
        check_device(self.module.index, compiler.info, translated=translated)
        if self.route == "native" and obstacle:
            raise SpirvError(f"{obstacle}. Leave out the route, and it is translated to OpenCL C.")
        if translated:
            return self._translated(compiler)
        try:
            return self._native(compiler)
        except BuildError as refusal:
            if self.route is None:
                with contextlib.suppress(BuildError, SpirvError):
                    build = self._translated(compiler)
                    notice = (
                        f"{compiler.info.name} could not load the module, so it was translated."
                    )
                    build.notices += (notice,)
                    return build
            raise refusal from None

    def _native(self, compiler: Compiler) -> Build:
        names = {name: name for name in self.module.kernels}
        return self._finish(self._compile(compiler, bytes(self.module), "module"), names, "native")

    def _translated(self, compiler: Compiler) -> Build:
        from cllab.spirv.translate import translate  # large, and most sessions never need it

        translation = translate(self.module.index)
        compiled = self._compile(compiler, translation.source, "module's translation")
        return self._finish(compiled, translation.kernel_names, "translated")

    def _compile(self, compiler: Compiler, code: str | bytes, what: str) -> Compiled:
        failed = f"{compiler.info.name} could not build the {what}"
        try:
            request = BuildRequest((Unit(code, self.flags),))
            # Where the module itself crashes the driver, the translation is next.
            compiled = compiler.compile(request, "SPIR-V module", retry=isinstance(code, str))
        except KernelFault as fault:
            raise BuildError(f"{failed}. {fault}") from None
        if compiled.result.failure:
            log = compiled.result.log
            said = "\n".join(line[:300] for line in log.splitlines() if "remark:" not in line)
            message = f"{failed} ({compiled.result.failure}).\n{said[-2000:]}"
            raise BuildError(message.rstrip(), log=log)
        return compiled

    def _finish(self, compiled: Compiled, names: Mapping[str, str], route: str) -> Build:
        """`names` holds what each entry point was called when the driver got it."""
        built = {kernel.name for kernel in compiled.result.kernels}
        signatures = {}
        for name, signature in self.module.signatures.items():
            found = [each for each in driver_names(names[name]) if each in built]
            if not found:
                raise BuildError(f"The driver built the module, but left out its kernel {name}.")
            signatures[found[0]] = signature
        return Build(compiled, signatures, notices=compiled.notices, route=route)


def spirv_front_end(
    module: Module | bytes | bytearray,
    constants: Mapping[str, object] | Iterable[str] | None = None,
    options: str | Sequence[str] = "",
    route: str | None = None,
) -> SpirvFrontEnd:
    """`constants` and the -D of `options` set specialisation constants, by name or SpecId."""
    if route not in (None, *ROUTES):
        raise ArgumentError(f'The route is "native" or "translated", not {route!r}.')
    module = module if isinstance(module, Module) else Module(module)
    parsed = parse_options(options)
    values = _constant_values(dict(parsed.defines)) | _constant_values(constants)
    if values:
        module = module.specialise(values)
    module.validate()
    refuse_unresolved([module.index])
    if not module.kernels:
        raise SpirvError("The module has no kernel. Link it with one that has: cllab.spirv.link.")
    return SpirvFrontEnd(module, parsed.flags, route)


def joined(modules: Sequence[Module]) -> Module:
    return modules[0] if len(modules) == 1 else link(modules)


def read_module(path: str | os.PathLike[str]) -> Module:
    file = Path(os.path.expanduser(path))
    if file.suffix.lower() not in SUFFIXES:
        raise ArgumentError(
            f"{file.name} is not a .spv or .spvasm file. To link OpenCL C with SPIR-V, compile it "
            "with cllab.spirv.from_source."
        )
    if file.suffix.lower() == ".spvasm" or not file.is_file():
        return assemble(read_file(file).text, file=file.name)
    try:
        with file.open("rb") as opened:
            return Module(opened.read(MAX_BYTES + 1))
    except OSError as error:
        raise BuildError(f"Cannot read {file}: {error.strerror}.") from None
    except SpirvError as error:
        raise SpirvError(f"{file.name}: {error}") from None


def _constant_values(given: Mapping[str, object] | Iterable[str] | None) -> dict[str | int, object]:
    if isinstance(given, Mapping):
        pairs = [(str(key), value) for key, value in given.items()]
    else:
        assignments = [given] if isinstance(given, str) else given or ()
        split = (str(each).partition("=") for each in assignments)
        pairs = [(key.strip(), text if equals else 1) for key, equals, text in split]
    return {int(key) if key.isdecimal() else key: _number(value) for key, value in pairs}


def _number(value: object) -> object:
    """Text is read as C or Python would write a number or a bool."""
    if isinstance(value, str):
        for text in (value, value.rstrip("fFuUlL"), value.title()):
            with contextlib.suppress(ValueError, SyntaxError):
                return ast.literal_eval(text.strip())
    return value
