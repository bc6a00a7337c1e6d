"""A module as HTML: its signatures, its needs and its highlighted disassembly."""

import re
from collections.abc import Sequence
from html import escape

from cllab.render.html_blocks import folded, preformatted

_MAX_LINES = 2000
_FOLDED_FROM_LINES = 60
_TOKEN = re.compile(
    r'(?P<string>"(?:\\.|[^"\\])*")|(?P<comment>;.*)|(?P<id>%\w+)|(?P<op>\bOp[A-Z]\w*)'
    r"|(?P<number>-?\b\d[\w.+-]*)|\w+|."
)
# Mid tones, which read on light and dark themes alike.
_STYLES = {
    "string": "color:#c0564b",
    "comment": "opacity:.6",
    "id": "color:#2f86c9",
    "op": "font-weight:bold",
    "number": "color:#2e9a5d",
}


def module_html(summary: Sequence[str], needs: Sequence[str], disassembly: str) -> str:
    lines = disassembly.splitlines()
    shown = [_TOKEN.sub(_highlight, line[:1000]) for line in lines[:_MAX_LINES]]
    if len(lines) > _MAX_LINES:
        shown.append(f"… and {len(lines) - _MAX_LINES:,} more lines: see .disassemble()")
    head, body = escape("\n".join(summary)), "\n".join(shown)
    listing = preformatted(body, "max-height:40em;overflow:auto")
    fold = folded("Disassembly", listing, disassembly, is_open=len(lines) < _FOLDED_FROM_LINES)
    return (
        f'<div class="tex2jax_ignore mathjax_ignore">{preformatted(head)}'
        f'<div style="opacity:.75">Needs {escape(", ".join(needs))}</div>{fold}</div>'
    )


def _highlight(token: re.Match[str]) -> str:
    text = escape(token[0])
    return f'<span style="{_STYLES[token.lastgroup]}">{text}</span>' if token.lastgroup else text
