from cllab.render.tables import table
from tests.render.records import HOSTILE, Page


def test_text_is_aligned():
    shown = table(["name", "n"], [["two\nlines", 5], ["b", 100]], right=[1], caption="Title")
    assert repr(shown) == "Title\nname         n\ntwo lines    5\nb          100"


def test_a_long_last_column_wraps_under_itself():
    lines = table((), [["key", "word " * 40]], wrap=True).text.splitlines()
    assert [line[:9] for line in lines] == ["key  word", "     word", "     word"]
    assert max(map(len, lines)) <= 100


def test_text_stays_text_in_html():
    page = Page(table([HOSTILE], [[HOSTILE]], caption=HOSTILE))
    assert page.texts == [HOSTILE] * 3 and "script" not in page.tags
