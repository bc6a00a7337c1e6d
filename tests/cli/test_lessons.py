import errno
import io
import re

import pytest

import cllab
from cllab.cli import lessons
from cllab.cli.main import main
from cllab.model.commands import shell_command
from cllab.teaching import course_files
from tests.shells import ROOT


@pytest.fixture
def course(tmp_path, monkeypatch):
    folder = tmp_path / "package/notebooks"
    for name in ("tour.ipynb", "kernels/add.cl", ".ipynb_checkpoints/x", "__pycache__/x.pyc"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"the course's {name}")
    monkeypatch.setattr(course_files, "_PACKAGE", folder.parent)
    return folder


@pytest.fixture
def copy(course, capsys, monkeypatch):
    monkeypatch.setattr(lessons, "find_spec", lambda name: True)  # JupyterLab is optional

    def run(folder, status=0):
        assert main(["lessons", str(folder)]) == status
        return "".join(capsys.readouterr())

    return run


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_text() for path in files}


def test_the_course_is_copied_into_a_new_folder_without_leftovers(copy, tmp_path):
    mine = tmp_path / "new/my course"
    opening = f"{shell_command('jupyter')} lab '{mine / '00_tour.ipynb'}'"
    assert copy(mine) == f"Copied 2 files to {mine}.\nOpen the tour with: {opening}\n"
    assert contents(mine) == {
        name: f"the course's {name}" for name in ("tour.ipynb", "kernels/add.cl")
    }


def test_without_jupyter_the_advice_installs_it_for_this_python(copy, tmp_path, monkeypatch):
    monkeypatch.setattr(lessons, "find_spec", lambda name: None)
    monkeypatch.setattr(lessons.shutil, "which", lambda name, path=None: None)
    *_, install, opening = copy(tmp_path / "mine").splitlines()
    assert install == "Install JupyterLab with: pip install jupyterlab"
    assert opening.startswith("Open the tour with: python -m jupyterlab ")


def test_the_readmes_commands_open_the_tour():
    opened = re.findall(r"jupyter lab (\S+)", (ROOT / "README.md").read_text(encoding="utf-8"))
    assert {path.replace("\\", "/") for path in opened} == {f"notebooks/{lessons.TOUR}"}
    assert cllab.course_file(lessons.TOUR).is_file()


def test_a_second_run_keeps_work_and_restores_only_what_is_missing(copy, tmp_path):
    mine = tmp_path / "mine"
    copy(mine)
    assert copy(mine).startswith(f"Copied 0 files to {mine}.\nOpen")
    (mine / "tour.ipynb").write_text("my answers")
    (mine / "kernels/add.cl").rename(mine / "notes")
    assert copy(mine).splitlines()[:3] == [
        f"Copied 1 file to {mine}.",
        "These differ from the course, and were kept. Rename one to get a new copy of it:",
        "  tour.ipynb",
    ]
    assert contents(mine) == {
        "tour.ipynb": "my answers",
        "notes": "the course's kernels/add.cl",
        "kernels/add.cl": "the course's kernels/add.cl",
    }


def test_a_dangling_link_is_kept_and_not_written_through(copy, tmp_path):
    mine = tmp_path / "mine"
    mine.mkdir()
    (mine / "tour.ipynb").symlink_to(tmp_path / "elsewhere")
    assert "\n  tour.ipynb\n" in copy(mine)
    assert (mine / "tour.ipynb").is_symlink()
    assert not (tmp_path / "elsewhere").exists()


def test_a_file_in_place_of_the_folder_is_refused(copy, tmp_path):
    mine = tmp_path / "mine"
    mine.write_text("my thesis")
    assert copy(mine, status=1) == (
        f"cllab lessons: {mine}/kernels: Not a directory. Choose a folder that you can write to.\n"
    )
    assert mine.read_text() == "my thesis"


def test_a_full_disk_leaves_no_half_file(copy, tmp_path, monkeypatch):
    class Full(io.FileIO):
        def write(self, content):
            super().write(content[:3])
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(lessons, "open", lambda path, mode, **_: Full(path, mode), raising=False)
    mine = tmp_path / "mine"
    assert copy(mine, status=1) == (
        f"cllab lessons: {mine}/kernels/add.cl: No space left on device. "
        "Choose a folder that you can write to.\n"
    )
    assert contents(mine) == {}


@pytest.mark.parametrize("arguments", [[], ["lessons"], ["nonsense"]])
def test_a_wrong_command_line_gets_the_usage(arguments, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(arguments)
    assert capsys.readouterr().err.startswith("usage: cllab")


def test_the_command_gives_its_version(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out == f"cllab {cllab.__version__}\n"
