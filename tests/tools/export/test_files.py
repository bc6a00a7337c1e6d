"""Export replaces its own files, and no others."""

import json

import numpy as np
import pytest

import cllab
from cllab.tools.export import files
from tests.tools.export.running import folder_of

X = np.arange(4, dtype=np.float32)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_new_export_replaces_the_last_and_leaves_the_rest(kernels, tmp_path):
    path = kernels.assign.export(tmp_path / "k.py", X, X.copy())
    folder = folder_of(path)
    (folder / "notes.txt").write_text("mine")
    (folder / "to.out.npy").write_text("a result")
    (folder / "to.npy").write_text("edited")

    assert kernels.twice.export(str(path), x=X + 1) == path

    names = {"export.json", "kernel.cl", "x.npy", "notes.txt", "to.out.npy", "to.npy"}
    assert {each.name for each in folder.iterdir()} == names
    np.testing.assert_array_equal(np.load(folder / "x.npy"), X + 1)
    assert "twice" in path.read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["k.c", "kernel.cl", "x.bin", "x.out.bin", "export.json"])
def test_anothers_file_is_kept_and_nothing_is_written(kernels, tmp_path, name):
    theirs = tmp_path / name if name == "k.c" else tmp_path / "k_c_files" / name
    theirs.parent.mkdir(exist_ok=True)
    theirs.write_text("{}")
    with pytest.raises(cllab.ArgumentError, match=f"{name}, since export did not write it"):
        kernels.twice.export(tmp_path / "k.c", X)
    assert contents(tmp_path) == {theirs: b"{}"}


@pytest.mark.parametrize("name", ["k.py", "k_py_files/kernel.cl", "k_py_files/x.npy"])
def test_an_edited_file_is_kept(kernels, tmp_path, name):
    kernels.twice.export(tmp_path / "k.py", X)
    with (tmp_path / name).open("ab") as file:
        file.write(b"\n")
    before = contents(tmp_path)
    with pytest.raises(cllab.ArgumentError, match="it was changed after export wrote it"):
        kernels.twice.export(tmp_path / "k.py", X + 1)
    assert contents(tmp_path) == before


def test_a_record_has_no_say_outside_its_folder(kernels, tmp_path):
    path = kernels.twice.export(tmp_path / "k.py", X)
    (tmp_path / "copy.py").write_bytes(path.read_bytes())
    file = folder_of(path) / "export.json"
    record = json.loads(file.read_text())
    record["sha256"]["../copy.py"] = record["sha256"][""]
    file.write_text(json.dumps(record))
    kernels.twice.export(path, X)
    assert (tmp_path / "copy.py").exists()


def test_an_interrupted_export_leaves_no_program_and_can_be_repeated(
    kernels, tmp_path, monkeypatch
):
    path, write = kernels.assign.export(tmp_path / "k.py", X, X.copy()), files._write

    def stopped(target, content):
        if target.name == "to.npy":
            raise KeyboardInterrupt
        write(target, content)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(files, "_write", stopped)
        kernels.assign.export(path, X + 1, X + 2)
    assert not path.exists()
    kernels.assign.export(path, X + 3, X + 4)
    np.testing.assert_array_equal(np.load(folder_of(path) / "from.npy"), X + 3)


def test_what_cannot_be_exported_is_refused_with_the_fix(kernels, checking, tmp_path):
    twice = kernels.twice
    with pytest.raises(cllab.ArgumentError, match=r"file name first.*not ndarray"):
        twice.export(X)
    with pytest.raises(cllab.ArgumentError, match=r"ends in \.py"):
        twice.export(tmp_path / "k.cl", X)
    with pytest.raises(cllab.ArgumentError, match=r"hide Python's module copy.*run_copy\.py"):
        twice.export(tmp_path / "copy.py", X)
    with pytest.raises(cllab.ArgumentError, match="float64"):
        twice.export(tmp_path / "k.py", np.zeros(4))
    with pytest.raises(cllab.LaunchError, match="range is empty"):
        twice.over(0).export(tmp_path / "k.py", X)
    with pytest.raises(cllab.KernelFault, match=r"x\[4\]"):
        twice.over(5).export(tmp_path / "k.py", X)
    assert not contents(tmp_path)
    (tmp_path / "k_py_files").touch()
    with pytest.raises(cllab.ArgumentError, match="k_py_files, since export did not write it"):
        twice.export(tmp_path / "k.py", X)
    (tmp_path / "file").touch()
    with pytest.raises(cllab.ArgumentError, match="cannot write"):
        twice.export(tmp_path / "file" / "k.py", X)
