import ast
import re

from cllab.render.html_blocks import KEPT_TAGS, folded
from cllab.render.view import Markup
from tests.render.records import HOSTILE, Page
from tests.shells import ROOT

_TAG = re.compile(r"</([a-z]\w*)>|<(img|br|hr|input|svg|style|script)\b")


def test_the_package_writes_no_tag_that_an_export_would_show_as_text():
    used = {
        (path.name, "".join(tag))
        for path in (ROOT / "cllab").rglob("*.py")
        if _TAG.search(text := path.read_text(encoding="utf-8"))
        for node in ast.walk(ast.parse(text))
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
        for tag in _TAG.findall(node.value)
    }
    assert ("tables.py", "table") in used
    assert not {(name, tag) for name, tag in used if tag not in KEPT_TAGS}


def test_a_fold_keeps_its_label_and_tooltip_as_text():
    page = Page(Markup("", folded(HOSTILE, "inside", f'"{HOSTILE}')))
    assert page.texts == ["▸ ", HOSTILE, "inside"]
    assert page.tags == {"div", "span", "abbr"}
