"""What all views share: a canvas that talks to its ES module, and a snapshot that outlives it."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import anywidget
import ipywidgets

from cllab.model.errors import Error
from cllab.render.notebook import cell_id, display, running_shell
from cllab.render.view import Markup, paragraph
from cllab.widgets.snapshots import Content, Snapshots

Message = dict[str, Any]

_WIDGET_TYPE = "application/vnd.jupyter.widget-view+json"
_FOLDER = Path(__file__).parent
_IMPORT = re.compile(r'^import \{[^}]*\} from "\./(\w+\.js)";$', re.MULTILINE)


class Canvas(anywidget.AnyWidget):
    """A widget that runs `module` in the browser. Each view says "open", and gets "hello"."""

    def __init__(self, module: str, receive: Callable[[Message], None]) -> None:
        self._esm = _module_text(module)
        # anywidget keeps one style sheet for a class, so each canvas brings those of all.
        self._css = _file_text("widgets.css") + _file_text("debugger.css")
        super().__init__()
        self._receive = receive
        self.on_msg(self._dispatch)

    def _dispatch(self, _: object, message: Message, buffers: object) -> None:
        if message.get("type") == "open":
            self.send({"type": "hello"})
        self._receive(message)


class View(ipywidgets.VBox):  # type: ignore[misc]
    """A widget that is displayed with a snapshot, which it hides while a kernel answers it."""

    def __init__(self, canvas: Canvas, children: Sequence[Any], borrowed: Iterable[Any] = ()):
        super().__init__(children)
        self.add_class("cllab-view")
        self._canvas = canvas
        self._borrowed = list(borrowed)  # the user's own widgets, which outlive this one
        self._snapshots = Snapshots(self.model_id, self.saved_content)
        _close_on_rerun(self)

    def snapshot(self) -> Any:
        """What a saved notebook shows in place of the widget."""
        raise NotImplementedError

    def saved_content(self) -> Content:
        """The snapshot, as words and a picture."""
        caption = self._caption()
        return paragraph(caption) if caption else Markup("", ""), self.snapshot()

    def close(self) -> None:
        """Ends the view and frees what it holds. Its snapshot takes its place."""
        if getattr(self, "comm", None) and hasattr(self, "_snapshots"):
            self._snapshots.update()
            self._close_parts(self)
        super().close()

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: a widget for Jupyter>"

    def _caption(self) -> str:
        """What the controls say, which the picture alone does not."""
        return ""

    def _close_parts(self, widget: Any) -> None:
        parts = [getattr(widget, name, None) for name in ("layout", "style")]
        for part in (*getattr(widget, "children", ()), *parts):
            if part is not None and part not in self._borrowed:
                self._close_parts(part)
                part.close()

    def _ipython_display_(self) -> None:
        self._snapshots.display_after(self._display_widget)

    def _display_widget(self) -> None:
        if self.comm:
            # A box has no bundle in ipywidgets 7. The canvas has, and on Colab its metadata asks
            # for the widget manager that can load anywidget.
            bundle, metadata = self._canvas._repr_mimebundle_() or ({}, {})
            widget = {**bundle[_WIDGET_TYPE], "model_id": self.model_id}
            display({_WIDGET_TYPE: widget, "text/plain": ""}, metadata=metadata, raw=True)


def styled(widget: Any, css_class: str) -> Any:
    widget.add_class(css_class)
    return widget


def describe(error: BaseException) -> str:
    """An error as text, with its place in the user's code unless it is one of cllab's own."""
    text = f"{type(error).__name__}: {error}"
    trace = error.__traceback__
    while trace and not isinstance(error, Error):
        code = trace.tb_frame.f_code
        if not code.co_filename.startswith(str(_FOLDER.parent)):
            return f"in {code.co_name}, line {trace.tb_lineno}: {text}"
        trace = trace.tb_next
    return text


@cache
def _file_text(name: str) -> str:
    return (_FOLDER / name).read_text(encoding="utf-8")


@cache
def _module_text(name: str) -> str:
    """A module's text with its imports inline, since anywidget loads one text with no address."""
    seen = set()

    def inline(file: str) -> str:
        if file in seen:
            return ""
        seen.add(file)
        return _IMPORT.sub(lambda match: inline(match[1]), _file_text(file))

    return inline(name)


def _close_on_rerun(view: View) -> None:
    """Widgets live until they are closed, and a rerun that fails would close none itself."""
    shell = running_shell()
    if cell := cell_id(shell):
        _views_by_cell(shell).setdefault(cell, []).append(view)


@cache
def _views_by_cell(shell: Any) -> dict[str, list[View]]:
    """The views that each cell's last run made."""
    views: dict[str, list[View]] = {}

    def close_earlier(_: object) -> None:
        for view in views.pop(cell_id(shell), ()):
            view.close()

    shell.events.register("pre_run_cell", close_earlier)
    return views
