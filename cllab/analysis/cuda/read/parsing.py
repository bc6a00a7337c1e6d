"""libclang, set up to read the device code of a CUDA file whose host code may not parse.

Clang drops code round an error without a word. So an error is overlooked only inside a host
function. Any other declaration that has one, and that is not for the device, is blanked, and the
file is parsed again: device code that needs it then fails in the open.
"""

import re
from collections.abc import Container, Iterator
from functools import cached_property

from clang.cindex import Cursor, Diagnostic, Index, TranslationUnit

from cllab.analysis.cuda.read.cursors import (
    FUNCTIONS,
    HEADER_FILE,
    MAIN_FILE,
    Cpp,
    all_declarations,
    is_in_main_file,
    is_on_device,
)
from cllab.analysis.cuda.read.declarations import HEADER, MACROS
from cllab.analysis.cuda.read.hints import explained
from cllab.analysis.cuda.read.host_code import KERNEL_INSTANCE, as_pointer, launch_probes
from cllab.analysis.cuda.read.top_level import Piece, Token, live_tokens, pieces
from cllab.analysis.cuda.translation import Message
from cllab.analysis.parse.parsing import WARNINGS
from cllab.analysis.parse.syntax import Kind, cursor_kind
from cllab.analysis.source.directives import blank_comments, find_directives
from cllab.model.diagnostic import Severity

_ARGUMENTS = [
    *("-x", "cuda", "--cuda-device-only", "--cuda-gpu-arch=sm_80", "-std=c++17"),
    *("-target", "x86_64-linux-gnu"),  # so long has 64 bits and char a sign, on every system
    *("-nocudainc", "-nocudalib", "-nostdinc", "--cuda-path=/cllab", "-include", HEADER_FILE),
    *("-Xclang", "-fcuda-allow-variadic-functions"),  # for printf
    *(
        "-fno-builtin",
        "-fno-delayed-template-parsing",
        "-ferror-limit=0",
        "-fspell-checking",
        "-Wno-everything",
    ),
    *(f"-W{group}" for group in (*WARNINGS.split(), "undef")),
]
_KEEP_GOING = 0x200
# Any other header that is missing might have defined a macro that device code tests.
_SYSTEM_HEADER = re.compile(
    r"""<\w+> | <(sys|cuda|thrust|cub|cooperative_groups|opencv2?|GL|torch|ATen|c10|nvtx3)/.*>
    | [<"] (
        cuda(_(runtime|runtime_api|fp16|bf16|profiler_api|gl_interop))?|cuComplex
        | cu(blas|rand|fft|sparse|dnn)(_v2|_kernel)?|nvToolsExt|vector_(types|functions)
        | device_(launch_parameters|(atomic_)?functions)|math_(constants|functions)|sm_\d+\w*
        | helper_(cuda|functions|timer|string)|std(io|lib|int|def|bool|arg)
        | assert|complex|ctype|errno|fcntl|fenv|float|getopt|inttypes|limits|malloc|math|memory
        | signal|strings?|time|unistd|pthread|omp|mpi|mma|windows|conio|cooperative_groups
    ) \.h [>"]""",
    re.VERBOSE,
)
_FIRST_REFERENCE = 40  # kinds of cursor below it are declarations
# The toolkit or a skipped header would have defined these, so 0 is no safe value for them.
_UNKNOWN_MACRO = re.compile(
    r"'(__CUDACC_VER\w*|CU\w*_VERSION|(U?INT\w*|W?CHAR|FLT|L?DBL)_[A-Z_\d]+)' is not defined"
)
_MAX_ROUNDS = 20
_MAX_ERRORS = 20


class ParsedFile:
    """`messages` has no error only if all that is for the device was read whole."""

    def __init__(self, text: str) -> None:
        self.source = bytearray(text.encode())
        self.blanked: list[tuple[Piece, Message]] = []
        for each in find_directives(blank_comments(self.source.decode("latin-1"))):
            if each.word == "include" and _SYSTEM_HEADER.fullmatch(each.rest):
                self._blank(each.start, each.end)
        self._parse()
        if re.search(rb"\btemplate\s+[^\s<]|>\s*<<<", self.source):
            self._show_instantiations()
        for _ in range(_MAX_ROUNDS):
            if not self._blank_broken_host_code():
                break
            self._parse()

    def line_at(self, offset: int) -> int:
        return self.source.count(b"\n", 0, offset) + 1

    @cached_property
    def tokens(self) -> list[Token]:
        return live_tokens(self.unit, bytes(self.source))

    @property
    def messages(self) -> list[Message]:
        if not (errors := list(self._outside_host_functions(Diagnostic.Error))):
            return [*self._warnings(), *self._mistyped_kernels()]
        found = [explained(_message(each, "error")) for each in errors[:_MAX_ERRORS]]
        unknown = {name for each in found for name in re.findall(r"'(\w+)'", each.text)}
        causes = [cause for piece, cause in self.blanked if unknown & piece.declared_names]
        return list({(e.line, e.text): e for e in reversed([*causes, *found])}.values())[::-1]

    @property
    def overlooked(self) -> list[Message]:
        """The errors that may have hidden a kernel: all but those in host functions' bodies."""
        bodies = (c for f in self.host_functions for c in f.get_children())
        spans = [_span(each) for each in bodies if cursor_kind(each) == Kind.COMPOUND]
        errors = self._outside(spans, Diagnostic.Error)
        found = [*(cause for _, cause in self.blanked), *(_message(e, "error") for e in errors)]
        return [explained(each) for each in sorted(found, key=lambda m: m.line)[:_MAX_ERRORS]]

    def _warnings(self) -> Iterator[Message]:
        for each in self._outside_host_functions(Diagnostic.Warning):
            if _UNKNOWN_MACRO.match(each.spelling):
                yield _message(each, "error")._replace(hint="Define it, or test it with #ifdef.")
            elif is_in_main_file(each.location) and each.option != "-Wundef":
                yield _message(each, "warning")

    def _mistyped_kernels(self) -> Iterator[Message]:
        pattern = r"unknown type name '_*(global|kernel)_*'"
        return (each for each in self.overlooked if re.match(pattern, each.text))

    def _parse(self) -> None:
        files = [(MAIN_FILE, bytes(self.source)), (HEADER_FILE, HEADER.encode())]
        options = _KEEP_GOING | TranslationUnit.PARSE_DETAILED_PROCESSING_RECORD
        self.unit = Index.create().parse(MAIN_FILE, _ARGUMENTS, files, options)
        vars(self).pop("tokens", None)
        self.declarations = list(all_declarations(self.unit.cursor))
        self.host_functions = [each for each in self.declarations if self._is_host_function(each)]

    def _is_host_function(self, cursor: Cursor) -> bool:
        if cursor_kind(cursor) not in FUNCTIONS or is_on_device(cursor):
            return False
        # One that lacks its closing brace takes in the kernels after it.
        text = self.source[slice(*_span(cursor))]
        return "__global__" not in blank_comments(text.decode("latin-1"))

    def _outside_host_functions(self, least: int) -> Iterator[Diagnostic]:
        return self._outside([*map(_span, self.host_functions)], least)

    def _outside(self, spans: list[tuple[int, int]], least: int) -> Iterator[Diagnostic]:
        for each in self.unit.diagnostics:
            at = each.location.offset if is_in_main_file(each.location) else -1
            if each.severity >= least and not any(start <= at < end for start, end in spans):
                yield each

    def _blank_broken_host_code(self) -> bool:
        errors = self._outside_host_functions(Diagnostic.Error)
        by_offset = {
            e.location.offset: e for e in reversed([*errors]) if is_in_main_file(e.location)
        }
        if not by_offset:
            return False
        needed = [each.location.offset for each in self.declarations if is_on_device(each)]
        before, names = len(self.blanked), list(self._names(self.unit.cursor))
        for piece in pieces(self.tokens):
            inside = [at for at in by_offset if piece.start <= at <= piece.end]
            is_needed = piece.is_for_device or any(piece.start <= at < piece.end for at in needed)
            if not inside or is_needed:
                continue
            others = {name for name, at in names if not piece.start <= at < piece.end}
            if not _must_hold(piece, others | MACROS):
                self.blanked.append((piece, explained(_message(by_offset[min(inside)], "error"))))
        for piece, _ in self.blanked[before:]:
            for token in piece.tokens:
                self._blank(token.start, token.end)
        return len(self.blanked) > before

    def _names(self, parent: Cursor) -> Iterator[tuple[str, int]]:
        """All that are declared outside functions and structs, each with its offset, or -1."""
        for each in parent.get_children():
            if cursor_kind(each) in (
                Cpp.NAMESPACE,
                Cpp.LINKAGE,
                Cpp.UNEXPOSED_DECLARATION,
                Kind.ENUM,
            ):
                yield from self._names(each)
            if cursor_kind(each) < _FIRST_REFERENCE:
                yield each.spelling, each.location.offset if is_in_main_file(each.location) else -1

    def _show_instantiations(self) -> None:
        """libclang shows no explicit instantiation, and no launch that has an error in it."""
        pointers = ((p.start, p.end, as_pointer(p)) for p in pieces(self.tokens))
        found = [*(each for each in pointers if each[2]), *launch_probes(self.tokens)]
        for start, end, text in sorted(found, reverse=True):
            breaks = "\n" * self.source.count(b"\n", start, end)
            self._replace(start, end, (text + breaks).encode())
        if found:
            self._parse()

    def _blank(self, start: int, end: int) -> None:
        self._replace(start, end, re.sub(rb"[^\n]", b" ", self.source[start:end]))

    def _replace(self, start: int, end: int, text: bytes) -> None:
        self.source[start:end] = text


def _span(cursor: Cursor) -> tuple[int, int]:
    return cursor.extent.start.offset, cursor.extent.end.offset


def _must_hold(piece: Piece, taken: Container[str]) -> bool:
    """Whether device code could build without it, and mean something else by one of its names."""
    words = piece.words
    if words[0] == "typedef" and len(words) > 2 and re.fullmatch(r"u?int\d+_t", words[-2]):
        return False  # as books have it for compilers with no <stdint.h>
    is_instance = any(word.startswith(KERNEL_INSTANCE) for word in words[:4])
    is_specialisation = words[:3] == ["template", "<", ">"]
    hides = any(name in taken for name in piece.declared_names)
    return hides or is_instance or is_specialisation or words[0] == "static_assert"


def _message(diagnostic: Diagnostic, severity: Severity) -> Message:
    """One that lies in the stand-in header goes to the first of its notes that does not."""
    places = (each.location for each in (diagnostic, *diagnostic.children))
    at = next(filter(is_in_main_file, places), None)
    text = diagnostic.spelling
    notes = " ".join(each.spelling for each in diagnostic.children)
    if "call to __host__ function" in notes:
        text += ", which is a __host__ function"
    return Message(severity, text, at.line if at else 0, at.column if at else 0)
