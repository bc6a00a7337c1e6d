from cllab.model.diagnostic import Diagnostic
from cllab.render.reports.build_report import build_report
from tests.render.records import HOSTILE, Page

ERROR = Diagnostic(
    "error", "no such name", "", 3, 9, "int i = threadIdx.x;", "Use get_local_id(0)."
)


def test_the_log_is_folded_in_html_and_absent_from_text():
    report = build_report("The build failed.", [ERROR], "Compilation started")
    assert report.text.splitlines() == [
        "The build failed.",
        "line 3: error: no such name",
        "    3 | int i = threadIdx.x;",
        "      |         ^",
        "hint: Use get_local_id(0).",
    ]
    assert {ERROR.excerpt, "Compilation started"} <= set(Page(report).texts)
    assert "Compilation started" in report.html.partition("<div hidden")[2]
    assert "details" not in Page(build_report("Built.", [], " \n")).tags


def test_each_kernel_of_a_heading_has_its_own_line():
    report = build_report("kernel void a()\nkernel void b()", [], "")
    assert Page(report).texts == ["kernel void a()", "kernel void b()"]


def test_source_stays_text():
    diagnostic = Diagnostic("warning", HOSTILE, HOSTILE, 1, 1, HOSTILE, HOSTILE)
    page = Page(build_report(HOSTILE, [diagnostic], HOSTILE))
    assert "script" not in page.tags and "".join(page.texts).count(HOSTILE) == 6
