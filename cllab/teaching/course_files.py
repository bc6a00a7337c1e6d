"""The course's own files, for a lesson that was opened with nothing beside it."""

from pathlib import Path

from cllab.model.commands import shell_command
from cllab.model.errors import ArgumentError, Error
from cllab.model.suggestions import nearest

_PACKAGE = Path(__file__).parents[1]


def course_file(name: str) -> Path:
    """The path of the installed copy of one of the course's files, by its `name` in the course.

    print(cllab.course_file("solutions/saxpy.cl").read_text())
    """
    files = course_files()
    if not isinstance(name, str) or name not in files:
        hint = nearest(str(name), files) or ' A name is like "solutions/saxpy.cl".'
        raise ArgumentError(f"The course has no file {name!r}.{hint}")
    return files[name]


def course_files() -> dict[str, Path]:
    """Each file, by its name within the course."""
    folder = _course_folder()
    names = sorted(path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {
        name.as_posix(): folder / name
        for name in names
        if not any(part.startswith(".") or part == "__pycache__" for part in name.parts)
    }


def _course_folder() -> Path:
    """It is inside the package in a wheel, and beside it in a clone."""
    for folder in (_PACKAGE / "notebooks", _PACKAGE.parent / "notebooks"):
        if folder.is_dir():
            return folder
    install = shell_command("pip", "install", ".")
    raise Error(f"The course is missing from this installation. In a clone, run: {install}")
