import subprocess
import sysconfig
from types import SimpleNamespace

import pytest

from cllab.model import commands
from cllab.model.commands import shell_command


@pytest.fixture
def scripts(tmp_path, monkeypatch):
    """An environment's own folder, which is not on the path, and another that is."""
    ours, theirs = tmp_path / "Ada's lab", tmp_path / "system"
    for folder in (ours, theirs):
        folder.mkdir()
        (folder / "pip").write_text(f'#!/bin/sh\necho "{folder.name}: $2"')
        (folder / "pip").chmod(0o755)
    monkeypatch.setattr(sysconfig, "get_path", lambda _: str(ours))
    monkeypatch.setenv("PATH", str(theirs))
    return ours


def test_a_command_runs_this_environments_program(scripts):
    assert subprocess.getoutput(shell_command("pip", "install", "a b")) == "Ada's lab: a b"


def test_it_is_bare_where_that_works_or_nothing_better_is_known(scripts, monkeypatch):
    assert shell_command("jupyter", "lab") == "jupyter lab"
    monkeypatch.setenv("PATH", str(scripts))
    assert shell_command("pip", "install", "x") == "pip install x"


def test_powershell_is_told_to_run_a_quoted_path(scripts, monkeypatch):
    monkeypatch.setattr(commands, "sys", SimpleNamespace(platform="win32"))
    assert shell_command("pip", r"C:\course") == rf"& '{scripts.parent}/Ada''s lab/pip' C:\course"
