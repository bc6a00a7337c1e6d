"""Values that show themselves in a notebook and in a terminal, and survive saving."""

import html
import io
import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from cllab.model.errors import Error
from cllab.render.colours import own_colours
from cllab.render.notebook import display

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Keeps MathJax from reading a user's dollar signs as formulas.
NO_MATH = "tex2jax_ignore mathjax_ignore"

_CONTROLS = dict.fromkeys([*range(32), *range(127, 160)], " ")
_SURROGATES = dict.fromkeys(range(0xD800, 0xE000), "?")
_UNPRINTABLE = _CONTROLS | _SURROGATES


@dataclass(frozen=True, repr=False)
class Markup:
    """The same content as plain text and as HTML."""

    text: str
    html: str

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        return self.html


class Picture:
    """A drawing. `figure` is its matplotlib figure, which may be changed before it is shown."""

    def __init__(self, figure: "Figure", description: str) -> None:
        self.figure = figure
        self._description = description

    def __repr__(self) -> str:
        return f"<Picture: {self._description}>"

    def _repr_png_(self) -> bytes:
        data = io.BytesIO()
        self._write(data, format="png")
        return data.getvalue()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the picture in the format that the suffix names, such as .png, .svg or .pdf."""
        try:
            self._write(path)
        except OSError as error:
            raise Error(f"Cannot write {os.fspath(path)}: {error.strerror}.") from None
        except ValueError as error:
            raise Error(f"Cannot write {os.fspath(path)}: {error}.") from None

    def _write(self, file: Any, **options: Any) -> None:
        with own_colours():
            self.figure.savefig(file, bbox_inches="tight", pad_inches=0.12, **options)


class Outputs:
    """Markup and pictures, each shown as an output of its own. `text` stands for them all.

    A picture never goes inside HTML, from which an export would remove it.
    """

    def __init__(self, text: str, *parts: Markup | Picture | None) -> None:
        self.text = text
        self.parts = [part for part in parts if part is not None]

    @property
    def html(self) -> str:
        """All but the pictures."""
        return "".join(part.html for part in self.parts if isinstance(part, Markup))

    @property
    def pictures(self) -> list[Picture]:
        return [part for part in self.parts if isinstance(part, Picture)]

    def __repr__(self) -> str:
        return self.text

    def _ipython_display_(self) -> None:
        self.display()

    def display(self) -> None:
        for part in self.parts:
            if not isinstance(part, Markup) or part.html:
                display(part)


def stacked(*parts: Markup) -> Markup:
    """The parts one below the other."""
    return Markup("\n\n".join(part.text for part in parts), "".join(part.html for part in parts))


def paragraph(text: str) -> Markup:
    style = "margin-bottom:0.5em"
    return Markup(text, f'<div class="{NO_MATH}" style="{style}">{html.escape(text)}</div>')


def one_line(text: str, limit: int = 1000) -> str:
    """A user's text with no control characters, cut to `limit` characters."""
    if len(text) > limit:
        text = text[: limit - 1] + "…"
    return text if text.isprintable() else text.translate(_UNPRINTABLE)
