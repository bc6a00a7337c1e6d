"""The entry point, which reads the command line and runs one command."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from cllab import __version__
from cllab.cli.doctor import examine
from cllab.cli.lessons import copy_course
from cllab.model.errors import Error


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    try:
        if options.command == "doctor":
            return 0 if examine() else 1
        copy_course(options.folder)
    except Error as error:
        print(f"cllab {options.command}: {error}", file=sys.stderr)
        return 1
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="cllab", description="A GPU lab for Jupyter.")
    parser.add_argument("--version", action="version", version=f"cllab {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    lessons = commands.add_parser(
        "lessons",
        help="copy the course into a folder",
        description="Copies the course into DIR. A file that is already there is never changed.",
    )
    lessons.add_argument("folder", metavar="DIR", type=Path, help="made if it does not exist")
    commands.add_parser(
        "doctor",
        help="report drivers and tools, with the fix for each one missing",
        description="Tries every device and tool. The exit status is 1 if no device works.",
    )
    return parser
