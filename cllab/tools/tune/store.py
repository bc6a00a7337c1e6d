"""The results file: JSON lines under a versioned header, appended as results come."""

import dataclasses
import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, get_args

from cllab.model.errors import ArgumentError
from cllab.model.estimate import Estimate, Standing
from cllab.model.outcome import Outcome, Status

VERSION = 1
_FORMAT = "cllab sweep"
_HEADER = json.dumps({"format": _FORMAT, "version": VERSION}).encode()


class Store:
    """By key: outcomes, comparisons and the standings of finals. With no path it writes nothing."""

    def __init__(self, path: str | os.PathLike[str] | None) -> None:
        if not isinstance(path, str | os.PathLike | None):
            raise ArgumentError(f"cllab.tune: file takes a path, not {type(path).__name__}.")
        if path is not None and "\0" in os.fsdecode(path):
            raise ArgumentError(f"cllab.tune: {path!r} holds a null. Choose another file.")
        self.outcomes: dict[str, Outcome] = {}
        self.configs: list[Mapping[str, object]] = []  # of those outcomes, as JSON keeps them
        self.differences: dict[str, str] = {}  # between two configurations' outputs
        self.doing_more: set[str] = set()  # the keys of those where one leaves work undone
        self.finals: dict[str, list[Standing]] = {}
        self._path = None if path is None else Path(os.path.expanduser(path)).absolute()
        if self._path:
            try:
                self._load(self._path)
            except OSError as error:
                raise self._refusal(f"cannot be used ({error.strerror})") from None

    def add_outcome(self, key: str, outcome: Outcome, about: Mapping[str, object]) -> None:
        """`about` is for people who read the file."""
        if self.outcomes.get(key) != outcome:
            self._append({"key": key, **about, "outcome": dataclasses.asdict(outcome)})

    def add_difference(self, key: str, outcome: Outcome) -> None:
        record = {"key": key, "difference": outcome.message, "does_more": outcome.does_more}
        self._read(record)
        self._append(record)

    def add_final(self, key: str, standings: Sequence[Standing]) -> None:
        self._append({"key": key, "final": list(map(dataclasses.asdict, standings))})

    def _append(self, record: Mapping[str, object]) -> None:
        if self._path:
            try:
                _append_line(self._path, json.dumps(record, default=str).encode())
            except OSError as error:
                raise self._refusal(f"cannot be written ({error.strerror})") from None

    def _load(self, path: Path) -> None:
        if path.exists() and not path.is_file():
            raise self._refusal("is not a file")
        with path.open("a+b") as file:
            file.seek(0)
            header = file.readline(200)
            if _HEADER.startswith(header):  # new, or cut off within its first line
                file.write(_HEADER[len(header) :] + b"\n")
                return
            self._check_header(header)
            for line in file:
                try:
                    self._read(json.loads(line))
                except (ValueError, KeyError, TypeError):
                    continue  # torn by a crash: that configuration is measured again

    def _check_header(self, line: bytes) -> None:
        try:
            header = json.loads(line)
            version = header["version"] if header["format"] == _FORMAT else None
        except (ValueError, KeyError, TypeError):
            version = None
        if version is None:
            raise self._refusal("is not a sweep's file, and was left as it is")
        if version != VERSION:
            raise self._refusal(f"has version {version}, and this cllab reads {VERSION}")

    def _read(self, record: Any) -> None:
        if "final" in record:
            self.finals[record["key"]] = [
                Standing(
                    Estimate(**each["seconds"]),
                    Estimate(**each["ratio"]),
                    each["verdict"],
                    each["runs"],
                )
                for each in record["final"]
            ]
            return
        if "difference" in record:
            self.differences[record["key"]] = str(record["difference"])
            if record["does_more"]:
                self.doing_more.add(record["key"])
            return
        fields = record["outcome"]
        if fields["status"] in get_args(Status):
            seconds = Estimate(**fields["seconds"]) if fields["status"] == "ok" else None
            self.outcomes[record["key"]] = Outcome(
                fields["status"],
                fields["message"],
                seconds,
                fields["runs"],
                fields.get("fingerprint", ""),
            )
            if isinstance(record.get("config"), dict):
                self.configs.append(record["config"])

    def _refusal(self, problem: str) -> ArgumentError:
        return ArgumentError(f"cllab.tune: {self._path} {problem}. Choose another file.")


def _append_line(path: Path, line: bytes) -> None:
    """In one write, so that two sweeps can share a file."""
    with path.open("a+b", buffering=0) as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(max(size - 1, 0))  # a write goes to the end all the same
        if not size:
            line = _HEADER + b"\n" + line
        elif file.read(1) != b"\n":
            line = b"\n" + line
        file.write(line + b"\n")
