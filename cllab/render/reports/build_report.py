"""A compiler's messages, each on its own line of source."""

from collections.abc import Sequence
from html import escape

from cllab.model.diagnostic import Diagnostic, Severity
from cllab.render.html_blocks import folded, preformatted
from cllab.render.view import NO_MATH, Markup

# Only the rule beside a message is coloured, so that its text suits any theme.
_RULES = {"error": "#D55E00", "warning": "#E69F00", "note": "#56B4E9"}


def build_report(heading: str, diagnostics: Sequence[Diagnostic], log: str) -> Markup:
    """A build's diagnostics. The driver's log is folded in the HTML, and left out of the text."""
    parts = [f"<div>{escape(line)}</div>" for line in heading.splitlines()]
    parts += map(_html, diagnostics)
    if log.strip():
        fold = folded("Driver log", preformatted(escape(log.strip())), log.strip())
        parts.append(f'<div style="opacity:0.75">{fold}</div>')
    text = "\n".join(filter(None, [heading, *map(str, diagnostics)]))
    return Markup(text, f'<div class="{NO_MATH}">{"".join(parts)}</div>')


def _html(diagnostic: Diagnostic) -> str:
    place = f"{escape(diagnostic.place)}: " if diagnostic.place else ""
    message = f"{place}<b>{diagnostic.severity}</b>: {escape(diagnostic.message)}"
    parts = [f'<div style="white-space:pre-wrap">{message}</div>']
    if diagnostic.excerpt:
        parts.append(preformatted(escape(diagnostic.excerpt)))
    if diagnostic.hint:
        parts.append(f"<div><b>hint</b>: {escape(diagnostic.hint)}</div>")
    return ruled(diagnostic.severity, "".join(parts))


def ruled(severity: Severity, html: str) -> str:
    rule = f"border-left:3px solid {_RULES[severity]};padding:0 0 0 0.7em;margin:0.6em 0"
    return f'<blockquote style="{rule}">{html}</blockquote>'
