"""Pieces of HTML that survive JupyterLab's export, which by default sanitises them.

It keeps the tags in `KEPT_TAGS`, with their classes, and shows any other tag as raw text. It also
drops styles and scripts, so a piece has to read well without them.
"""

from html import escape

from cllab.render.view import NO_MATH

KEPT_TAGS = frozenset(
    {"a", "abbr", "b", "blockquote", "code", "div", "em", "i", "li", "ol", "pre", "span", "strong"}
    | {"table", "td", "tr", "ul"}
)

_MAX_TOOLTIP = 1000
# These borrow from the style sheet of an exported page.
_HIDDEN = "lm-Widget lm-mod-hidden"
_LEFT = "lm-Menu-itemLabel"
_TOGGLE = (
    "const body=this.nextElementSibling,open=body.hidden;body.hidden=!open;body.className='';"
    "this.ariaExpanded=open;this.firstChild.textContent=open?'▾ ':'▸ '"
)
_KEYS = "if(event.key==='Enter'||event.key===' '){event.preventDefault();this.click()}"


def lines(text: str) -> str:
    """Text that wraps, and keeps its line breaks."""
    style = "white-space:pre-wrap;min-height:1em"
    return "".join(f'<div style="{style}">{escape(line)}</div>' for line in text.splitlines())


def preformatted(html: str, style: str = "") -> str:
    """Lines of code. An exported page gives a fixed width only to the letters of a code tag."""
    box = f"margin:0.3em 0;white-space:pre;overflow-x:auto;background:none;{style}"
    code = f'<code style="white-space:inherit;background:none;color:inherit">{html}</code>'
    return f'<pre class="{NO_MATH}" style="{box}">{code}</pre>'


def flush_left(html: str) -> str:
    """For a table's cell, which an exported page would align to the right."""
    return f'<div class="{_LEFT}" style="display:contents">{html}</div>'


def folded(label: str, html: str, text: str, *, is_open: bool = False) -> str:
    """A label that a click unfolds to `html`, in place of the details tag.

    Where scripts are removed, as in an export or an untrusted notebook, `text` is its tooltip.
    """
    tooltip = text if len(text) <= _MAX_TOOLTIP else f"{text[: _MAX_TOOLTIP - 1]}…"
    # JupyterLab drops an attribute that has no value from an untrusted notebook.
    hidden = "" if is_open else f' hidden="hidden" class="{_HIDDEN}"'
    return (
        f'<div class="cllab-fold" role="button" tabindex="0" aria-expanded="{str(is_open).lower()}"'
        f' data-lm-suppress-shortcuts="true" style="cursor:pointer" onclick="{_TOGGLE}"'
        f' onkeydown="{_KEYS}"><span>{"▾" if is_open else "▸"} </span>'
        f'<abbr title="{"" if is_open else escape(tooltip)}" style="text-decoration:none;'
        f'cursor:inherit" onpointerenter="this.title=\'\'">{escape(label)}</abbr></div>'
        f"<div{hidden}>{html}</div>"
    )


def bar(share: float) -> str:
    """A bar that is filled to `share`, from 0 to 1."""
    box = "display:inline-block;width:160px;height:8px;border-radius:4px;background:#8884"
    fill = f"display:block;width:{share:.0%};height:100%;border-radius:4px;background:#0072B2"
    return f'<span role="progressbar" style="{box}"><span style="{fill}"></span></span>'
