"""OpenCL C to SPIR-V, through a clang that can."""

import contextlib
import re
import tempfile
import warnings
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from importlib import resources
from pathlib import Path
from subprocess import CompletedProcess
from typing import NamedTuple

from cllab.analysis.parse.prelude import PRELUDE
from cllab.analysis.service import ReaderFailure, reader
from cllab.analysis.signatures.reading import Reading
from cllab.analysis.source.conditions import open_conditions
from cllab.analysis.source.flat_source import Source, needs_precision
from cllab.analysis.source.logs import parse_log
from cllab.model.commands import shell_command
from cllab.model.errors import BuildError, Notice, SpirvError
from cllab.spirv.authoring import external
from cllab.spirv.authoring.conversion_macros import conversion_macros
from cllab.spirv.authoring.restore import restore_signatures
from cllab.spirv.binary.decoder import read
from cllab.spirv.binary.index import Index

_CLANGS = ("clang", *(f"clang-{major}" for major in range(30, 14, -1)))
_FIRST_WITH_BACKEND = 20  # before it, LLVM's SPIR-V target was experimental
_FLAG = re.compile(r"-cl-[\w.=-]+|-O[0-3sz]|-w|-W[\w=-]+|-m32")
# The optimiser's form of `flag ? -1.0f : 0.0f`, for which both routes to SPIR-V give +1.
_SIGNED_BIT_TO_FLOAT = re.compile(
    rb"= sitofp ((?:i1|<\d+ x i1>) \S+) to (half|float|double|<\d+ x (\w+)>)"
)
# The same for every route, and for libclang when it reads the signatures.
_MACROS = """
#undef __SPIR__
#undef __SPIR32__
#undef __SPIR64__
#undef __SPIRV32__
#undef __SPIRV64__
#undef __SPIRV__
#define __SPIRV__ 1
#undef __OPENCL_VERSION__
#define __OPENCL_VERSION__ __OPENCL_C_VERSION__
"""


class Toolchain(NamedTuple):
    clang: tuple[str, ...]
    llvm_spirv: str | None = None  # without it, clang's own SPIR-V target is used


def compile_source(source: Source, flags: Sequence[str], defines: Mapping[str, str]) -> bytes:
    """`defines` are those that the source starts with."""
    if unknown := [flag for flag in flags if not _FLAG.fullmatch(flag)]:
        raise BuildError(
            f"{unknown[0]} is not an option for compiling to SPIR-V. Those are -D, -I, -O0 to -O3, "
            "-w, -W..., -m32 and OpenCL's -cl-... options."
        )
    reader.start()
    bits = 32 if "-m32" in flags else 64
    if needs_precision(source, defines):
        live = _as_clang_reads(source.with_defines(defines, double=False).text, flags)
        with contextlib.suppress(ReaderFailure):
            # Any module may be linked later.
            double = reader.submit(
                "cllab.analysis.signatures.precision:uses_double", (live, flags, {}), bits, True
            )
            if double.result() is not None:
                source = source.with_defines(defines, double=double.result())
    result = _compile(toolchain(), source.text, flags)
    if result.returncode:
        # The optimiser can make what SPIR-V cannot say, such as a 65-bit sum in place of a loop.
        plain = _compile(toolchain(), source.text, [*flags, "-O0"])
        if not plain.returncode:
            _notify("clang cannot write the optimised code as SPIR-V, so the module is at -O0.")
            result, flags = plain, [*flags, "-O0"]
    if result.returncode:
        log = external.messages(result)
        diagnostics = parse_log(log, source, None)
        detail = "" if diagnostics else f"\n{log[:2000]}"
        raise BuildError(f"The source could not be compiled to SPIR-V.{detail}", diagnostics, log)
    live = _as_clang_reads(source.text, flags)
    future = reader.submit("cllab.analysis.signatures.kernels:read", live, flags, {}, bits)
    try:
        reading: Reading = future.result()
    except ReaderFailure as failure:
        _notify(f"{failure}, so the module's pointers have the types that LLVM guessed.")
        reading = Reading()
    return restore_signatures(result.stdout, reading.signatures)


def _as_clang_reads(text: str, flags: Sequence[str]) -> str:
    """For libclang, whose own macros differ."""
    conditions = open_conditions(text)
    if not conditions.asked:
        return _MACROS + text
    probed = _compile(toolchain(), conditions.probe, flags)
    kernels = [] if probed.returncode else Index(read(probed.stdout)).entry_points
    answered = conditions.answered(kernel.name for kernel in kernels)
    return "#error clang did not say which #if hold" if answered is None else _MACROS + answered


def _notify(message: str) -> None:
    warnings.warn(message, Notice, stacklevel=5)  # the caller of from_source


@cache
def toolchain() -> Toolchain:
    for candidate in _candidates():
        if not _compile(candidate, "kernel void k(global int *a) { *a = 1; }", ()).returncode:
            return candidate
    raise SpirvError(
        "No compiler from OpenCL C to SPIR-V was found. Install clang 20 or later, or an older "
        "clang with the llvm-spirv of its version, or run: "
        + shell_command("pip", "install", "ziglang")
    )


def _candidates() -> Iterator[Toolchain]:
    for clang in (path for name in _CLANGS for path in external.on_system(name)):
        major = external.run([clang, "-dumpversion"]).stdout.decode().partition(".")[0]
        for name in (f"llvm-spirv-{major}", "llvm-spirv"):
            yield from (Toolchain((clang,), path) for path in external.on_system(name))
        if major.isdigit() and int(major) >= _FIRST_WITH_BACKEND:
            yield Toolchain((clang,))
    if zig := external.in_wheel("ziglang", "ziglang/zig"):
        yield Toolchain((zig, "clang"))


def _compile(chain: Toolchain, text: str, flags: Sequence[str]) -> CompletedProcess[bytes]:
    bits = 32 if "-m32" in flags else 64
    prelude = _MACROS + PRELUDE
    if chain.llvm_spirv:
        target = ["-triple", "spir64" if bits == 64 else "spir", "-emit-llvm"]
    else:
        target = ["-triple", f"spirv{bits}v1.2", "-emit-llvm"]
        prelude += resources.files(__package__).joinpath("backend.h").read_text()
        prelude += conversion_macros()
    # Clang's front end takes no -cl-denorms-are-zero, which only permits and never requires.
    own = [flag for flag in flags if flag not in ("-m32", "-cl-denorms-are-zero")]
    level = "-O0" if "-cl-opt-disable" in flags else "-O2"
    command = [*chain.clang, "-cc1", *target, "-x", "cl", "-fdeclare-opencl-builtins", level, *own]
    with tempfile.TemporaryDirectory(prefix="cllab-") as folder:
        Path(folder, "prelude.h").write_text(prelude)
        result = external.run(
            [*command, "-include", "prelude.h", "-o", "-", "-"], text.encode(), folder
        )
    if result.returncode:
        return result
    level = [level, *(flag for flag in own if flag.startswith("-O"))][-1]
    emit = "-emit-llvm-bc" if chain.llvm_spirv else "-emit-obj"
    backend = [*target[:2], emit, "-x", "ir", level, "-disable-llvm-passes"]
    if not chain.llvm_spirv:
        # Strength reduction turns `x & 15` into a 4-bit integer, which the target widens unmasked.
        backend += ["-mllvm", "-disable-lsr"]
    code = _SIGNED_BIT_TO_FLOAT.sub(_as_select, result.stdout)
    result = external.run([*chain.clang, "-cc1", *backend, "-o", "-", "-"], code)
    if result.returncode or not chain.llvm_spirv:
        return result
    return external.run(
        [chain.llvm_spirv, "--spirv-max-version=1.2", "-o", "-", "-"], result.stdout
    )


def _as_select(conversion: re.Match[bytes]) -> bytes:
    condition, type_, lane = conversion.groups()
    minus_one = b"splat (%s -1.0)" % lane if lane else b"-1.0"
    return b"= select %s, %s %s, %s zeroinitializer" % (condition, type_, minus_one, type_)
