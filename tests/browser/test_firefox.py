import pytest

from tests.browser.cells import FLAT
from tests.browser.firefox import FIREFOX, firefox_page
from tests.browser.lab import until
from tests.needs import require
from tests.shells import SETUP, choosing

pytestmark = pytest.mark.browser

RIGHT = "\ue014"  # WebDriver's code for the arrow key
SEEN = """() => ({
    pixel: [
        ...document.querySelector(".cllab-picture").getContext("2d").getImageData(1, 1, 1, 1).data,
    ],
    caption: document.querySelector(".cllab-snapshot").textContent,
    showsSnapshot: document.querySelector(".jp-RenderedImage").checkVisibility(),
    language: [...document.querySelectorAll(".cm-content")].at(-1).dataset.language,
})"""
READOUT = '() => document.querySelector(".cllab-readout").textContent'


def test_views_and_the_editor_work_in_firefox_and_notebook_7(lab, chosen_device, tmp_path):
    require(FIREFOX, "Firefox")
    with firefox_page(tmp_path) as page:
        notebook = lab.open("firefox.ipynb", "notebooks", page)
        notebook.run(f"{choosing(chosen_device)}\n{SETUP}")
        notebook.run(FLAT)
        page.click(".cllab-picture")
        page.click("[role=slider]", 8, 8)
        page.press(RIGHT)
        until(lambda: page.evaluate(SEEN)["caption"] == "red = 100")
        until(lambda: page.evaluate(SEEN)["pixel"] == [100, 20, 30, 255])
        seen = page.evaluate(SEEN)
        assert (seen["showsSnapshot"], seen["language"]) == (False, "opencl")
        notebook.clear()
        notebook.run("cllab.widgets.viewer(np.arange(64 * 64).reshape(64, 64))")
        page.click(".cllab-viewer", 20, 12)
        until(lambda: page.evaluate(READOUT) == "x 2, y 1: 66")
