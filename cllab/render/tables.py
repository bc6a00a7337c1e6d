"""One table, as aligned text and as HTML that takes its colours from the notebook's theme."""

import html
import textwrap
from collections.abc import Collection, Sequence

from cllab.render.html_blocks import flush_left
from cllab.render.view import NO_MATH, Markup, one_line

_TEXT_WIDTH = 100


def table(
    headers: Sequence[str],
    rows: Sequence[Sequence[object]],
    *,
    caption: str = "",
    right: Collection[int] = (),
    bold: Collection[int] = (),
    wrap: bool = False,
) -> Markup:
    """A table. `right` lists the columns to align right, and `bold` the rows to stress.

    With no headers there is no header row. `wrap` breaks a long last column into lines.
    """
    head = [[one_line(header) for header in headers]] if headers else []
    body = [[one_line(str(cell), 20_000) for cell in row] for row in rows]
    caption = one_line(caption)
    text = "\n".join(filter(None, [caption, _text(head + body, right, wrap)]))

    title = f'<div style="margin:0.5em 0"><b>{html.escape(caption)}</b></div>' * bool(caption)
    lines = [_html_row(row, right, is_bold=True, is_header=True) for row in head]
    lines += [_html_row(row, right, is_bold=index in bold) for index, row in enumerate(body)]
    grid = f'<table style="margin:0 0 1em;table-layout:auto">{"".join(lines)}</table>'
    return Markup(text, f'<div class="{NO_MATH}">{title}{grid}</div>')


def _text(rows: list[list[str]], right: Collection[int], wrap: bool) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    indent = sum(widths[:-1]) + 2 * len(widths[:-1])
    lines = []
    for row in rows:
        cells = [
            cell.rjust(width) if column in right else cell.ljust(width)
            for column, (cell, width) in enumerate(zip(row, widths, strict=True))
        ]
        if wrap:
            pieces = textwrap.wrap(row[-1], max(30, _TEXT_WIDTH - indent), break_on_hyphens=False)
            cells[-1] = f"\n{' ' * indent}".join(pieces)
        lines.append("  ".join(cells).rstrip())
    return "\n".join(lines)


def _html_row(
    row: list[str], right: Collection[int], *, is_bold: bool, is_header: bool = False
) -> str:
    """Headers are plain cells with a role, since an export keeps no other kind."""
    cells = []
    for column, cell in enumerate(row):
        align = "right;white-space:nowrap" if column in right else "left"
        if align == "left" and is_header and " " not in cell:
            align += ";white-space:nowrap"  # or "SPIR-V" breaks at its hyphen
        content = f"<b>{html.escape(cell)}</b>" if is_bold else html.escape(cell)
        content = content if column in right else flush_left(content)
        role = ' role="columnheader"' * is_header
        cells.append(f'<td{role} style="text-align:{align}">{content}</td>')
    rule = ' style="border-bottom:1px solid #8888"' * is_header
    return f"<tr{rule}>{''.join(cells)}</tr>"
