import base64
import io
import re
import shutil

import numpy as np
import pytest
from PIL import Image

from tests.browser.cells import FLAT, PAIRS
from tests.browser.lab import expect, pixel, until
from tests.course import starters
from tests.shells import SETUP, choosing

pytestmark = pytest.mark.browser

SLIDER = "[role=slider], .ui-slider-handle"  # the second in ipywidgets 7
# Each kind of report and view, and how many pictures it has.
EVERYTHING = {
    "%cldevices": 0,
    "%cldevices --info": 0,
    "x, y = np.arange(16, dtype=np.int32).reshape(2, 8)": 0,
    PAIRS: 2,
    "pairs.over(16, local=8).check(x, y)": 0,
    "debug = pairs.over(8, local=8).debug(x, y)\ndisplay(debug.steps(0)); debug.why('y', 3)": 1,
    "cllab.widgets.explorer(pairs.over(8, local=8).trace(x, y))": 1,
    f"%%clkernel --exercise add_ten\n{starters()['add_ten']}": 1,
    "cllab.image(np.eye(3, dtype=np.float32))": 1,
    "cllab.widgets.viewer(np.eye(3))": 1,
    'cllab.widgets.timeline([cllab.Span("k", "kernel", "gpu", "s", 0, 0, 0, 1)])': 1,
    FLAT: 1,
}


def saved_pictures(notebook):
    """Those of the last cell, as arrays."""
    data = [output.get("data", {}) for output in notebook.saved_cells()[-1]["outputs"]]
    files = [
        io.BytesIO(base64.b64decode(each["image/png"])) for each in data if "image/png" in each
    ]
    return [np.asarray(Image.open(file).convert("RGB")) for file in files]


def middle(picture):
    return picture[len(picture) // 2, picture.shape[1] // 3].tolist()


def test_a_notebook_saved_during_an_animation_has_a_recent_frame(notebook):
    cell = notebook.run("""
        cllab.widgets.live(lambda frame: np.full((4, 4, 3), 200 * (frame > 3), np.uint8))
    """)
    until(lambda: middle(saved_pictures(notebook)[0]) == [200, 200, 200])
    expect(cell.get_by_role("button", name="Pause")).to_be_visible()
    expect(cell.locator("img")).to_be_hidden()


def test_a_viewer_saves_its_slice_its_colours_and_its_zoom(notebook):
    cell = notebook.run(
        "view = cllab.widgets.viewer(np.arange(5)[:, None, None] * np.ones((64, 64)))\nview"
    )
    cell.locator(SLIDER).press("End")
    cell.get_by_label("colours").select_option(label="gray")
    cell.get_by_role("button", name="Zoom in").click()
    expect(cell.locator(".cllab-snapshot")).to_have_text("The part [4, 16:48, 16:48]")
    until(lambda: middle(saved_pictures(notebook)[0]) == [255, 255, 255])
    notebook.value("setattr(view._cmap, 'value', 'magma') or view.close()")
    expect(cell.locator("img")).to_be_visible()
    assert middle(saved_pictures(notebook)[0]) == pytest.approx([252, 253, 191], abs=1)


def test_a_snapshot_follows_its_view_after_a_reload(notebook):
    notebook.run("ended = cllab.widgets.live(lambda: np.eye(2)); display(ended); ended.close()")
    notebook.run(FLAT)
    notebook.saved_cells()
    notebook.reload()
    expect(notebook.page.locator(".cllab-picture")).to_be_visible()
    notebook.page.locator(".cllab-view .slider-container").click()  # in its middle
    until(lambda: pixel(notebook.page.locator(".cllab-picture")) == [100, 20, 30])
    until(lambda: middle(saved_pictures(notebook)[0]) == [100, 20, 30])
    ended, running = notebook.page.locator(".jp-RenderedImage img").all()
    expect(running).to_be_hidden()
    expect(ended).to_be_visible()
    expect(notebook.page.get_by_text("model not found")).to_be_attached()
    expect(notebook.page.get_by_text("model not found")).to_be_hidden()


@pytest.mark.parametrize("notebook", ["lab"], indirect=True)  # Notebook 7 has a page for each
def test_a_copy_shows_its_pictures_beside_the_original(notebook):
    cell = notebook.run(FLAT)
    expect(cell.locator("img")).to_be_hidden()
    notebook.saved_cells()
    shutil.copy(notebook.path, notebook.path.with_name("copy.ipynb"))
    notebook.page.evaluate("""() => { jupyterapp.commands.execute("docmanager:open", {
        path: "copy.ipynb", kernelPreference: { shouldStart: false },
        options: { mode: "split-right" },
    }) }""")
    copy = notebook.page.locator(".jp-NotebookPanel").last
    try:
        expect(copy.locator(".jp-RenderedImage img")).to_be_visible()
        expect(copy.get_by_text("red = 0", exact=True)).to_be_visible()
        expect(cell.locator("canvas")).to_be_visible()
        expect(cell.locator("img")).to_be_hidden()
    finally:
        notebook.page.evaluate("jupyterapp.shell.currentWidget.dispose()")


def test_hints_unfold_one_at_a_time(notebook):
    cell = notebook.run(f"%%clkernel --exercise add_ten\n{starters()['add_ten']}")
    first, second = (cell.locator(".cllab-fold", has_text=f"Hint {n}") for n in (1, 2))
    expect(second).to_be_hidden()
    first.click()
    second.press("Enter")
    expect(second.locator("+ div")).to_be_visible()
    first.press(" ")
    expect(second).to_be_hidden()

    notebook.page.evaluate(
        "jupyterapp.shell.currentWidget.content.activeCell.model.trusted = false"
    )
    expect(cell.locator("[onclick]")).to_have_count(0)
    expect(second).to_be_hidden()
    first.click()
    expect(second).to_be_visible()


def test_the_menus_export_keeps_every_picture_and_shows_no_raw_tag(lab, notebook, tmp_path):
    for source in EVERYTHING:
        notebook.run(source)
    page = notebook.page
    assert not page.locator(".jp-OutputArea [data-mime-type$=stderr]").count()
    page.get_by_role("menuitem", name="File", exact=True).click()
    page.locator(".lm-Menu").get_by_text("Save and Export Notebook As").click()
    page.locator(".lm-Menu").get_by_text("HTML", exact=True).click()
    expect(page.get_by_label("Sanitize HTML output")).to_be_checked()
    with lab.context.expect_event("download") as download:
        page.locator(".jp-Dialog .jp-mod-accept").click()
    download.value.save_as(tmp_path / "exported.html")

    exported = lab.context.new_page()
    exported.route(re.compile("^https?:"), lambda route: route.abort())  # its scripts are on CDNs
    exported.goto((tmp_path / "exported.html").as_uri())
    cells = exported.locator(".jp-Cell").all()[1:]
    assert [cell.locator("img:visible").count() for cell in cells] == [*EVERYTHING.values()]
    text = "\n".join(exported.locator(".jp-OutputArea").all_inner_texts())
    assert not re.findall(r"</\w+>|base64", text.replace("</script>", ""))  # that is PAIRS's own
    for words in ("compute units", "y[3] = 18 was written", "add_ten: not yet", "Hint 1 of 2"):
        assert words in text
    assert "Hint 2 of 2" not in text
    exported.close()


def test_a_headless_run_leaves_pictures(lab, chosen_device):
    import nbformat
    from nbclient import NotebookClient
    from nbconvert import HTMLExporter

    sources = [
        f"{choosing(chosen_device)}\n{SETUP}",
        FLAT.strip(),
    ]
    document = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(s) for s in sources])
    NotebookClient(document, kernel_name="python3").execute(cwd=lab.folder)
    exported, _ = HTMLExporter().from_notebook_node(document)
    assert exported.count('src="data:image/png') == 1
    assert "red = 0" in exported
