"""nbgrader gives no marks to a cell that wrote to stderr, where Python shows warnings."""

import sys
import warnings
from typing import TextIO

from cllab.model.errors import Notice


def show_notices_on_stdout() -> None:
    usual = warnings.showwarning

    def show(
        message: Warning | str,
        category: type[Warning],
        filename: str,
        lineno: int,
        file: TextIO | None = None,
        line: str | None = None,
    ) -> None:
        if file is None and issubclass(category, Notice):
            file = sys.stdout
        usual(message, category, filename, lineno, file, line)

    warnings.showwarning = show
