"""libclang, set up to read source as a device's own compiler does."""

import os
import re
from collections.abc import Mapping, Sequence
from functools import cache

from clang.cindex import Diagnostic, Index, TranslationUnit

from cllab.analysis.parse.extensions import ALL_EXTENSIONS, extension_header
from cllab.analysis.parse.prelude import PRELUDE
from cllab.analysis.source.macros import ALWAYS_PROBED
from cllab.analysis.source.options import standard_of

UnitText = tuple[str, Sequence[str], Mapping[str, str]]  # with its flags and the driver's macros

# Neither file exists on disk. On Windows, Clang finds them only by a path that has a drive.
MAIN_FILE = os.path.abspath("/cllab/program.cl")
_PRELUDE_FILE = os.path.abspath("/cllab/prelude.h")

_KEEP_GOING = 0x200  # CXTranslationUnit_KeepGoing
# Those that every driver's compiler gives too.
WARNINGS = """array-bounds constant-conversion division-by-zero empty-body
incompatible-pointer-types literal-conversion return-type shift-count-negative shift-count-overflow
unsequenced unused-value parentheses no-logical-op-parentheses no-bitwise-op-parentheses"""
_MEANINGFUL_FLAGS = (
    "-w",
    "-cl-fast-relaxed-math",
    "-cl-finite-math-only",
    "-cl-single-precision-constant",
)
# C++ is read as C. What only C++ allows is then an error, around which nothing is trusted.
_C_WITHIN_CPP = {"CLC++": "CL2.0", "CLC++1.0": "CL2.0", "CLC++2021": "CL3.0"}
_VERSION = "__OPENCL_C_VERSION__"
_FEATURE = "__opencl_c_"
_GENERIC = "__opencl_c_generic_address_space"
# Clang leaves these to its header.
_HEADER_FEATURES = (
    "__opencl_c_atomic_order_acq_rel",
    "__opencl_c_atomic_order_seq_cst",
    "__opencl_c_atomic_scope_all_devices",
    "__opencl_c_atomic_scope_device",
    "__opencl_c_images",
    "__opencl_c_read_write_images",
    "__opencl_c_work_group_collective_functions",
)


def parse(
    text: str, flags: Sequence[str], macros: Mapping[str, str], address_bits: int
) -> TranslationUnit:
    """Parses `text` as MAIN_FILE, whose offsets count bytes of its UTF-8.

    `macros` are the driver's, as probed with no flags. Without any, Clang's own stand.
    """
    default = int(macros.get(_VERSION, 120))
    standard = (standard_of(flags) or "").upper()
    asked = re.fullmatch(r"CL(\d)\.(\d)", _C_WITHIN_CPP.get(standard, standard))
    version = int(f"{asked[1]}{asked[2]}0") if asked else default
    wanted = _predefined(macros, version, probed=bool(macros) and version == default)
    tree = _parse_as(text, flags, wanted, version, address_bits)
    if macros and errors(tree):
        # A driver may build more than its macros admit: NVIDIA's takes generic pointers,
        # work-group functions and half as OpenCL C 1.2.
        everything = dict.fromkeys((*ALL_EXTENSIONS, *_HEADER_FEATURES, _GENERIC), "1")
        wider = _parse_as(text, flags, {**wanted, **everything}, max(version, 200), address_bits)
        if not errors(wider):
            return wider
    return tree


def errors(unit: TranslationUnit) -> list[Diagnostic]:
    return [each for each in unit.diagnostics if each.severity >= Diagnostic.Error]


def _parse_as(
    text: str,
    flags: Sequence[str],
    wanted: Mapping[str, str | None],
    version: int,
    address_bits: int,
) -> TranslationUnit:
    arguments = ["-x", "cl", "-target", "spir64" if address_bits == 64 else "spir"]
    arguments += [f"-cl-std=CL{version // 100}.{version // 10 % 10}", "-cl-no-stdinc", "-nostdinc"]
    arguments += ["-Xclang", "-fdeclare-opencl-builtins", "-include", _PRELUDE_FILE]
    arguments += ["-Wno-everything", "-ferror-limit=0", "-fno-spell-checking"]
    arguments += [f"-W{group}" for group in WARNINGS.split()]
    arguments += [flag for flag in flags if flag in _MEANINGFUL_FLAGS]
    if version >= 300 and wanted[_GENERIC] is None:
        arguments += ["-Xclang", f"-cl-ext=-{_GENERIC},-{_FEATURE}pipes,-{_FEATURE}device_enqueue"]

    # The prelude goes by the version that is parsed, and the text by the driver's.
    before = _settings({**wanted, _VERSION: str(version)})
    after = _settings({_VERSION: wanted[_VERSION]})
    files = [(MAIN_FILE, text), (_PRELUDE_FILE, before + PRELUDE + extension_header(text) + after)]
    return _index().parse(MAIN_FILE, arguments, files, _KEEP_GOING)


def _settings(macros: Mapping[str, str | None]) -> str:
    return "".join(
        f"#undef {name}\n" + ("" if value is None else f"#define {name} {value}\n")
        for name, value in macros.items()
    )


@cache
def _index() -> Index:
    return Index.create()


def _predefined(macros: Mapping[str, str], version: int, probed: bool) -> dict[str, str | None]:
    """The macros to set, and with None those to remove."""
    wanted: dict[str, str | None] = {**dict.fromkeys(ALWAYS_PROBED), **macros} if macros else {}
    wanted[_VERSION] = str(version)
    if not probed:
        # Features vary with the version, so the probe says nothing of them.
        wanted = {name: value for name, value in wanted.items() if not name.startswith(_FEATURE)}
        if version >= 200:
            wanted.update(dict.fromkeys((*_HEADER_FEATURES, _GENERIC), "1"))
        if version >= 300 and macros:
            wanted[f"{_FEATURE}fp64"] = macros.get("cl_khr_fp64")
    elif version == 200:
        wanted.update(dict.fromkeys((*_HEADER_FEATURES, _GENERIC), "1"))
    return wanted
