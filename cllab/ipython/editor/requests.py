"""Answers a Jupyter kernel's requests for completions and help, within the source of our cells.

IPython's own hooks do not fit. Its help is never told of the cell, nor is a matcher in IPython 7,
and a matcher that finds nothing cannot keep Python's names off the list.
"""

import textwrap
from typing import Any

from cllab.ipython.editor.cell_source import CellSource

_WIDTH = 76


class CellRequests:
    """Stands in front of a kernel's `do_complete` and `do_inspect`, until `remove`."""

    def __init__(self, kernel: Any) -> None:
        self._kernel = kernel
        self._complete, self._inspect = kernel.do_complete, kernel.do_inspect
        kernel.do_complete, kernel.do_inspect = self.complete, self.inspect

    def remove(self) -> None:
        self._kernel.do_complete, self._kernel.do_inspect = self._complete, self._inspect

    def complete(self, code: str, cursor_pos: int | None) -> Any:
        source = CellSource.at(code, len(code) if cursor_pos is None else cursor_pos)
        if source is None:
            return self._complete(code, cursor_pos)
        start, end, found = source.start, source.cursor, source.completions()
        kinds = [{"start": start, "end": end, "text": n, "type": k} for n, k in found.items()]
        return {
            "status": "ok",
            "matches": list(found),
            "cursor_start": start,
            "cursor_end": end,
            "metadata": {"_jupyter_types_experimental": kinds},
        }

    def inspect(self, code: str, cursor_pos: int | None, *args: Any, **options: Any) -> Any:
        source = CellSource.at(code, len(code) if cursor_pos is None else cursor_pos)
        if source is None:
            return self._inspect(code, cursor_pos, *args, **options)
        text = "\n".join(textwrap.fill(line, _WIDTH) for line in source.help().splitlines())
        data = {"text/plain": text} if text else {}
        return {"status": "ok", "found": bool(text), "data": data, "metadata": {}}
