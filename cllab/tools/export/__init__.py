"""A launch as a stand-alone program, in Python on pyopencl or in C."""

import os
import sys
import warnings
from pathlib import Path

from cllab.analysis.source.options import absolute
from cllab.engine.launch.invocation import Invocation
from cllab.model.errors import ArgumentError, Notice
from cllab.tools.export.c_program import c_program
from cllab.tools.export.description import describe
from cllab.tools.export.files import write_files
from cllab.tools.export.python_program import python_program

_WRITERS = {".py": python_program, ".c": c_program}
# Python would import the program in place of one of these, also for other scripts in its folder.
_MODULES = sys.stdlib_module_names | {"numpy", "pyopencl", "pytools", "cllab"}


def checked_path(path: object) -> Path:
    text = os.fspath(path) if isinstance(path, str | os.PathLike) else None
    if not isinstance(text, str):
        raise ArgumentError(
            'export takes a file name first, as in export("blur.py", ...), not '
            f"{type(path).__name__}."
        )
    if Path(text).suffix not in _WRITERS or "\0" in text:
        raise ArgumentError(
            f"export cannot write {text!r}. Give a file name that ends in .py for a program on "
            "pyopencl, or in .c for one in C."
        )
    if Path(text).suffix == ".py" and (stem := Path(text).stem) in _MODULES:
        raise ArgumentError(
            f"export cannot write {text!r}, since it would hide Python's module {stem}. Choose "
            f"another name, such as run_{stem}.py."
        )
    return absolute(Path(os.path.expanduser(text)))


def export(invocation: Invocation, path: Path) -> None:
    """Writes the program to `path`, and what it reads to a folder beside it."""
    invocation.check_overrun()
    folder = path.with_name(f"{path.stem}_{path.suffix[1:]}_files")
    program = _WRITERS[path.suffix](describe(invocation), path.name, folder.name)
    write_files(path, folder, program)
    if invocation.signature.stateful:
        message = (
            f"{invocation.signature.name} uses a program-scope variable. In {path.name} it starts "
            "from its initial value, whatever earlier launches have left in it here."
        )
        warnings.warn(message, Notice, stacklevel=3)
