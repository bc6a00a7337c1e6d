"""Writing an export. A record of checksums says which files are its own, and so may be replaced."""

import contextlib
import hashlib
import json
import os
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cllab.model.errors import ArgumentError

_RECORD = "export.json"
_FORMAT = {"format": "cllab export", "version": 1}
_PROGRAM = ""  # its key in the record. The others are names in the folder

Content = Sequence[bytes | memoryview]


@dataclass(frozen=True)
class Program:
    """Its text, the files that it reads, and the names of those that it writes when it is run."""

    text: str
    inputs: Mapping[str, Content]
    outputs: Sequence[str]


def bytes_of(array: NDArray[Any]) -> memoryview:
    return array.reshape(-1).view(np.uint8).data


def write_files(path: Path, folder: Path, program: Program) -> None:
    """Nothing is written unless all of it may be."""
    try:
        _write_all(path, folder, program)
    except OSError as error:
        raise ArgumentError(
            f"export cannot write {path}: {error.strerror}. Give a path that you can write to."
        ) from None


def _write_all(path: Path, folder: Path, program: Program) -> None:
    contents = {**program.inputs, _PROGRAM: [program.text.encode()]}
    earlier, earlier_outputs = _read_record(folder / _RECORD)

    def place(name: str) -> Path:
        return path if name == _PROGRAM else folder / name

    def is_own(name: str) -> bool:
        return name in earlier and _checksum_at(place(name)) in earlier[name]

    for name in [*reversed(contents), *(n for n in program.outputs if n not in earlier_outputs)]:
        if os.path.lexists(place(name)) and not is_own(name):
            raise _refusal(place(name), was_own=name in earlier)
    if os.path.lexists(folder) and not folder.is_dir():
        raise _refusal(folder, was_own=False)
    sums = {name: [_checksum(content)] for name, content in contents.items()}
    outputs = sorted({*earlier_outputs, *program.outputs})
    folder.mkdir(parents=True, exist_ok=True)
    # Until the end, both versions count as its own, so that an interrupted export can be repeated.
    either = {name: [*earlier.get(name, ()), *sums.get(name, ())] for name in earlier | sums}
    _write_record(folder, either, outputs)
    if os.path.lexists(path):  # or the old program could be left to run on new data
        path.unlink()
    for name, content in contents.items():
        _write(place(name), content)
    for name in filter(is_own, earlier.keys() - sums.keys()):
        place(name).unlink()
    _write_record(folder, sums, outputs)


def _read_record(path: Path) -> tuple[dict[str, list[str]], list[str]]:
    if not os.path.lexists(path):
        return {}, []
    with contextlib.suppress(ValueError, TypeError, KeyError, AttributeError):
        record = json.loads(path.read_bytes() if path.is_file() else b"")
        if record.items() >= _FORMAT.items():
            sums = {name: list(each) for name, each in record["sha256"].items()}
            inside = {name: each for name, each in sums.items() if Path(name).name == name}
            return inside, list(map(str, record["outputs"]))
    raise _refusal(path, was_own=False)


def _write_record(folder: Path, sums: Mapping[str, list[str]], outputs: Sequence[str]) -> None:
    text = json.dumps(_FORMAT | {"sha256": sums, "outputs": outputs}, indent=1)
    _write(folder / _RECORD, [f"{text}\n".encode()])


def _write(path: Path, content: Content) -> None:
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("xb") as file:
            file.writelines(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _checksum(content: Content) -> str:
    digest = hashlib.sha256()
    for part in content:
        digest.update(part)
    return digest.hexdigest()


def _checksum_at(path: Path) -> str:
    if path.is_symlink() or not path.is_file():
        return ""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _refusal(path: Path, *, was_own: bool) -> ArgumentError:
    why = "it was changed after export wrote it" if was_own else "export did not write it"
    return ArgumentError(
        f"export will not overwrite {path}, since {why}. Nothing was written. Choose another "
        "name, or move that file away."
    )
