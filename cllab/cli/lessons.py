"""`cllab lessons DIR`: copies the course out, and changes no file that is already there."""

import os
import shutil
import sysconfig
from importlib.util import find_spec
from pathlib import Path

from cllab.model.commands import shell_command
from cllab.model.errors import Error
from cllab.model.units import plural
from cllab.teaching.course_files import course_files

TOUR = "00_tour.ipynb"


def copy_course(folder: Path) -> None:
    copied, kept = 0, []
    for name, source in course_files().items():
        content, target = source.read_bytes(), folder / name
        try:
            if not os.path.lexists(target):
                _create(target, content)
                copied += 1
            elif not target.is_file() or target.read_bytes() != content:
                kept.append(name)
        except OSError as error:
            raise Error(
                f"{error.filename or target}: {error.strerror}. "
                "Choose a folder that you can write to."
            ) from None
    print(f"Copied {copied} {plural(copied, 'file')} to {folder}.")
    if kept:
        print("These differ from the course, and were kept. Rename one to get a new copy of it:")
        print(*(f"  {name}" for name in kept), sep="\n")
    if not find_spec("jupyterlab"):
        print(f"Install JupyterLab with: {shell_command('pip', 'install', 'jupyterlab')}")
    print(f"Open the tour with: {_jupyter_lab(str(folder.absolute() / TOUR))}")


def _jupyter_lab(notebook: str) -> str:
    """This Python's own, whose notebooks have cllab, even if it is yet to be installed."""
    if shutil.which("jupyter", path=sysconfig.get_path("scripts")):
        return shell_command("jupyter", "lab", notebook)
    return shell_command("python", "-m", "jupyterlab", notebook)


def _create(target: Path, content: bytes) -> None:
    if not os.path.lexists(target.parent):
        target.parent.mkdir(parents=True)
    with open(target, "xb", buffering=0) as file:
        try:
            while content:
                content = content[file.write(content) :]
        except BaseException:
            target.unlink()  # the next run would keep half a file as someone's work
            raise
