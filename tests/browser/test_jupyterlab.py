"""One wheel, one server and one browser serve the whole module."""

import importlib.util
import re

import psutil
import pytest

from tests.browser.lab import CHROMIUM, running_lab, until
from tests.course import starters
from tests.needs import require
from tests.shells import SETUP, choosing

pytestmark = pytest.mark.browser

TOOLS = ("hatchling", "jupyterlab", "nbconvert", "notebook", "playwright")
HOSTILE = "<script>window.hit=1</script><img src=x onerror=window.hit=1>"
FLAT = """
%%clkernel --live --over 32,32
kernel void flat(global uchar4 *pixels, int red) {  // 0..200 = 0 step 100
    while (red == 200 && ((volatile global uchar *)pixels)[3] < 9) {}
    pixels[get_global_id(1) * 32 + get_global_id(0)] = (uchar4)(red, 20, 30, 1);
}
"""
ANIMATION = """
def draw(frame, mouse, seen=[]):
    calls.append((id(seen), mouse))
    return np.eye(4) * frame
cllab.widgets.live(draw)
"""
PAIRS = f"""
%%clkernel --over 8 --local 8 --debug --expect y=2*x+6*(x==0)
int twice(int v) {{ return 2 * v; }}  // {HOSTILE}
kernel void pairs(global const int *x, global int *y) {{
    local int tile[8];
    int i = get_global_id(0), sum = 0;
    tile[i] = x[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < 2; k++)
        sum += twice(tile[(i + 3 * k) % 8]);
    y[i] = sum;
}}
"""
# A hidden tab is granted no animation frames. A bitmap that is closed has no width.
HIDE_TAB = """() => {
    const { createImageBitmap, requestAnimationFrame } = window;
    const [decoded, waiting] = [[], []];
    window.requestAnimationFrame = (callback) => waiting.push(callback);
    window.createImageBitmap = (blob) => decoded.at(decoded.push(createImageBitmap(blob)) - 1);
    return {
        decoded,
        held: async () => (await Promise.all(decoded)).filter(({ width }) => width).length,
        show() {
            Object.assign(window, { createImageBitmap, requestAnimationFrame });
            waiting.forEach((callback) => requestAnimationFrame(callback));
        },
    };
}"""


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    require(CHROMIUM, "Chromium")
    for tool in TOOLS:
        require(importlib.util.find_spec(tool), tool)
    with running_lab(tmp_path_factory.mktemp("lab")) as running:
        yield running


@pytest.fixture(scope="module")
def opened(lab, chosen_device):
    return lab.notebook_on(chosen_device)


@pytest.fixture
def notebook(opened):
    errors = []
    opened.page.bring_to_front()
    opened.page.on("pageerror", note := lambda error: errors.append(error))
    yield opened
    opened.page.remove_listener("pageerror", note)
    opened.clear()
    # ipywidgets 7 hands each label to MathJax 2's queue, which JupyterLab 4 no longer has.
    assert not [error for error in errors if "(reading 'Queue')" not in error.message]


def expect(locator):
    from playwright import sync_api

    return sync_api.expect(locator)


def pixel(canvas, x=1, y=1):
    script = "(canvas, at) => [...canvas.getContext('2d').getImageData(...at, 1, 1).data]"
    return canvas.evaluate(script, [x, y])[:3]


def colour_of(cell, word):
    """The colour in which the editor draws the first `word`."""
    return cell.locator(".cm-content").evaluate(
        """(editor, word) => {
            const texts = document.createTreeWalker(editor, NodeFilter.SHOW_TEXT);
            while (texts.nextNode() && !texts.currentNode.data.includes(word));
            return getComputedStyle(texts.currentNode.parentElement ?? editor).color;
        }""",
        word,
    )


def stop_once_spinning(notebook, launch):
    """Presses the toolbar's Stop once the workers are burning time."""
    workers = psutil.Process(notebook.value("__import__('os').getpid()")).children()

    def seconds():
        return sum(worker.cpu_times().user for worker in workers)

    before, launched = seconds(), launch()
    until(lambda: seconds() > before + 0.5)
    notebook.page.locator(".jp-Toolbar [data-command*=interrupt]").click()
    return launched


def check_highlighting(notebook):
    python = notebook.add("while kernel // 2: pass # remark")
    until(lambda: colour_of(python, "while") != colour_of(python, "kernel"))
    keyword, plain, comment = (colour_of(python, word) for word in ("while", "kernel", "remark"))
    cell = notebook.add("%%clkerne\nconstant int one = 1; // remark")
    assert colour_of(cell, "constant") == plain
    cell.locator(".cm-line").first.click()
    notebook.page.keyboard.press("End")
    notebook.page.keyboard.type("l")
    until(lambda: colour_of(cell, "constant") == keyword)
    assert colour_of(cell, "remark") == comment
    assert colour_of(python, "kernel") == plain
    notebook.page.keyboard.press("Backspace")
    until(lambda: colour_of(cell, "constant") == plain)
    pasted = notebook.add("%%clkernel --live\nconstant int one = 1;")
    until(lambda: colour_of(pasted, "constant") == keyword)


def test_the_kernel_imports_the_wheel(lab, notebook):
    assert notebook.value("cllab.__file__") == str(lab.folder.parent / "site/cllab/__init__.py")


def test_a_slider_changes_the_pixels_and_stop_ends_an_endless_frame(notebook):
    notebook.run("cllab.use(timeout=600)")  # so that only Stop can end it
    cell = notebook.run(FLAT)
    canvas = cell.locator("canvas")
    slider = cell.get_by_role("slider").or_(cell.locator(".ui-slider-handle"))  # in ipywidgets 7
    until(lambda: pixel(canvas) == [0, 20, 30])
    expect(cell.locator(".cllab-snapshot")).to_be_hidden()
    slider.press("ArrowRight")
    until(lambda: pixel(canvas) == [100, 20, 30] and canvas.get_attribute("data-kind") == "png")
    expect(cell.locator(".cllab-figures")).to_contain_text("kernel")

    stop_once_spinning(notebook, lambda: slider.press("ArrowRight"))
    error = cell.locator(".cllab-error")
    expect(error).to_have_text("Stopped.\nChange a control to try again.")
    assert notebook.value("6 * 7") == 42
    slider.press("Home")
    until(lambda: pixel(canvas) == [0, 20, 30])
    expect(error).to_be_hidden()


def test_stop_ends_an_endless_cell_and_the_next_one_runs(notebook):
    notebook.run(FLAT.replace("--live --over 32,32", ""))
    notebook.run("pixels = np.zeros((32, 32, 4), np.uint8); flat.over(32, 32)(pixels, 0)")
    cell = stop_once_spinning(notebook, lambda: notebook.start("flat.over(32, 32)(pixels, 200)"))
    expect(cell.locator(".jp-OutputArea")).to_contain_text("KeyboardInterrupt")
    cell = notebook.run("flat.over(32, 32)(pixels, 7); print(pixels[5, 5]); del pixels")
    expect(cell.locator(".jp-OutputArea")).to_contain_text("[ 7 20 30  1]")


def test_an_animation_follows_the_mouse_and_ends_with_its_view(notebook):
    def stands_still(expression):
        first = notebook.value(expression)
        return all(notebook.value(expression) == first for _ in range(5))

    notebook.run("calls = []")
    cell = notebook.run(ANIMATION)
    expect(cell.locator(".cllab-figures")).to_contain_text("fps")
    cell.locator("canvas").hover(position={"x": 96, "y": 288})
    until(lambda: notebook.value("calls[-1][1]") == pytest.approx([0.25, 0.75], abs=0.01))
    cell.get_by_role("button", name="Pause").press("Enter")
    until(lambda: stands_still("len(calls)"))
    cell.get_by_role("button", name="Play").click()

    old = notebook.value("(old := _) and calls[0][0]")
    notebook.command("notebook:run-cell")
    assert notebook.value("old.comm is None")
    until(lambda: notebook.value(f"[who for who, _ in calls[-20:]].count({old})") == 0)
    notebook.command("notebook:clear-cell-output")
    until(lambda: stands_still("len(calls)"))


def test_live_points_show_their_limits_and_what_is_left_out(notebook):
    notebook.run("at = np.float32([[0.5, 0.5], [9, 0], [np.nan, 0]])")
    cell = notebook.run("""
        %%clkernel --live --kind points --limits -1,1
        kernel void stay(global float2 *at) { at[get_global_id(0)] *= 1; }
    """)
    for text in ("3 points", "x -1 to 1", "1 NaN", "1 outside"):
        expect(cell.locator(".cllab-legend")).to_contain_text(text)
    assert pixel(cell.locator("canvas"), 384, 128) == [0x56, 0xB4, 0xE9]


def test_a_hidden_tab_keeps_few_of_the_frames_that_another_asks_for(notebook):
    cell = notebook.run("view = cllab.widgets.live(lambda: np.eye(4))\nview")
    expect(cell.locator("canvas")).to_be_visible()
    spy = notebook.page.evaluate_handle(HIDE_TAB)
    try:
        notebook.value("[view._transmit('png') for _ in range(40)]")
        until(lambda: spy.evaluate("({ decoded }) => decoded.length") >= 40)
        held = spy.evaluate("(spy) => spy.held()")
    finally:
        spy.evaluate("(spy) => spy.show()")
    assert held < 10
    until(lambda: spy.evaluate("(spy) => spy.held()") == 0)


def test_the_timeline_zooms_and_its_hover_names_the_kernel(notebook):
    cell = notebook.run("""
        import dataclasses
        blur = cllab.compile("kernel void blur(global int *x) { x[get_global_id(0)] = 1; }").blur
        x = cllab.zeros(1 << 20, np.int32)
        blur.over(x)(x)
        with cllab.profile() as p:
            blur.over(x)(x)
        [span] = p.spans
        cllab.widgets.timeline([dataclasses.replace(span, queued=span.start)])
    """)
    canvas = cell.locator("canvas")
    canvas.click(position={"x": 500, "y": 40})
    canvas.hover(position={"x": 510, "y": 40})
    expect(cell.locator(".cllab-tip strong")).to_have_text("blur")
    until(lambda: pixel(canvas, 700, 34) == [0x00, 0x72, 0xB2])
    whole = float(canvas.get_attribute("data-seconds"))
    notebook.page.mouse.wheel(0, -300)
    until(lambda: float(canvas.get_attribute("data-seconds")) == pytest.approx(whole / 2))
    canvas.press("0")
    assert float(canvas.get_attribute("data-seconds")) == whole


def test_the_timeline_shades_short_spans_and_states_the_idle_share(notebook):
    cell = notebook.run("""
        cllab.widgets.timeline(
            cllab.Span("k", "kernel", device, "s", n, n, n, n + busy)
            for device, busy in [("lazy", 0.002), ("busy", 0.9)]
            for n in range(5000)
        )
    """)
    expect(cell.locator(".cllab-idle")).to_have_text(
        [re.compile(r"^lazy was idle for 99\.8% of "), re.compile(r"^busy was idle for 10\.0% of ")]
    )
    opacity = "(node, y) => node.getContext('2d').getImageData(451, y, 1, 1).data[3] / 255"
    assert 0.1 < cell.locator("canvas").evaluate(opacity, 40) < 0.2
    assert 0.85 < cell.locator("canvas").evaluate(opacity, 78) < 0.95


def test_a_selection_is_summed_with_waiting_apart(notebook):
    cell = notebook.run("""
        spans = [cllab.Span("k", "kernel", "gpu", "s", n, n, n + 0.75, n + 1) for n in range(4)]
        cllab.widgets.timeline(spans)
    """)
    canvas, cells = cell.locator("canvas"), cell.locator(".cllab-table td")
    expect(cells).to_have_text(["k", "kernel", "4", "1 s", "25%", "3 s", ""])
    for key in ("ArrowRight", "Enter", "ArrowRight", "Enter"):
        canvas.press(key)
    expect(cells).to_have_text(["k", "kernel", "2", "500 ms", "40%", "750 ms", ""])
    canvas.drag_to(canvas, source_position={"x": 200, "y": 8}, target_position={"x": 20, "y": 8})
    expect(cells).to_have_text(["k", "kernel", "0", "0 ns", "0%", re.compile("ms"), ""])


def test_the_viewer_zooms_and_reads_values(notebook):
    cell = notebook.run("cllab.widgets.viewer(np.arange(64 * 64).reshape(64, 64))")
    canvas, readout = cell.locator("canvas"), cell.locator(".cllab-readout")
    canvas.hover(position={"x": 20, "y": 12})
    expect(readout).to_have_text("x 2, y 1: 66")
    cell.get_by_role("button", name="Zoom in").click()
    canvas.hover(position={"x": 20, "y": 12})
    expect(readout).to_have_text("x 17, y 16: 1041")
    canvas.press("ArrowDown")
    expect(readout).to_have_text("x 17, y 17: 1105")


def test_the_explorer_points_both_ways(notebook):
    cell = notebook.run("""
        mirror = cllab.compile('''kernel void mirror(global int *a, global int *b) {
            b[get_global_id(0)] = a[7 - get_global_id(0)];
        }''').mirror
        cllab.widgets.explorer(mirror.over(8).trace(np.ones(8, np.int32), np.ones(8, np.int32)))
    """)
    grids, details = cell.locator("canvas"), cell.locator(".cllab-details")
    grids.first.hover(position={"x": 5, "y": 5})
    expect(details).to_contain_text("reads a[7]")
    until(lambda: pixel(grids.nth(2), 5, 5) == [0xE6, 0x9F, 0x00])
    grids.nth(1).press("ArrowRight")
    expect(details).to_contain_text("work-item 7 reads a[0]")


@pytest.fixture
def debugger(notebook):
    notebook.run("x = np.arange(8, dtype=np.int32)")
    cell = notebook.run(PAIRS)
    expect(cell.locator("[aria-current=step]")).to_contain_text("y[i] = sum")
    return cell


def variable(cell, name):
    return cell.locator(f"[data-name={name}] .cllab-value")


def test_the_debugger_steps_changes_work_item_and_asks_why(notebook, debugger):
    item, why = debugger.get_by_label("Work-item", exact=True), debugger.locator(".cllab-why")
    expect(why).to_contain_text("y[1] should be 2")
    expect(item).to_have_value("1")
    expect(debugger.locator(".cllab-happened")).to_contain_text("y[1] = 10")

    debugger.get_by_role("button", name="Previous turn of a loop").click()
    debugger.get_by_role("button", name="Previous step", exact=True).click()
    debugger.get_by_role("button", name="Previous step", exact=True).click()
    expect(variable(debugger, "sum")).to_have_text("2")
    line = debugger.locator("[aria-current=step]").inner_text()

    debugger.locator(".cllab-items canvas").click(position={"x": 6 * 30 + 15, "y": 15})
    expect(item).to_have_value("6")
    expect(variable(debugger, "sum")).to_have_text("12")
    assert debugger.locator("[aria-current=step]").inner_text() == line
    debugger.get_by_role("button", name="sum").click()
    expect(debugger.locator(".cllab-items")).to_contain_text("showing sum")

    debugger.locator("[data-role=output] canvas").click(position={"x": 3 * 30 + 15, "y": 15})
    expect(why).to_contain_text("y[3] = 18 was written by work-item 3")
    expect(item).to_have_value("3")
    inputs = debugger.locator("[data-array=x] canvas")

    def is_green(at):
        red, green, _ = pixel(inputs, at * 30 + 5, 5)
        return green > red + 50

    until(lambda: [*filter(is_green, range(8))] == [3, 6])
    expect(debugger.locator(".cllab-snapshot")).to_contain_text("y[3] = 18")
    expect(debugger.locator(".cllab-snapshot")).to_be_hidden()


def test_a_watch_waits_for_a_pause_in_the_steps_and_is_faded_until_then(notebook, debugger):
    items = debugger.locator(".cllab-items")
    debugger.get_by_role("button", name="sum").click()
    expect(items).to_contain_text("showing sum")
    asked, stale = debugger.locator(".cllab-stepper").evaluate("""(stepper) => {
        for (const key of ["ArrowLeft", "ArrowLeft", "ArrowRight"])
            stepper.dispatchEvent(new KeyboardEvent("keydown", { key }));
        const view = stepper.closest(".cllab-debugger");
        return [view.ariaBusy, view.querySelector(".cllab-items").ariaBusy];
    }""")
    assert (asked, stale) == ("false", "true")
    expect(items).to_have_attribute("aria-busy", "false")
    items.locator("canvas").hover(position={"x": 1 * 30 + 15, "y": 15})
    value = variable(debugger, "sum").inner_text()
    expect(debugger.locator(".cllab-readout")).to_have_text(f"work-item 1: sum = {value}")


def test_the_debugger_works_from_the_keyboard_and_keeps_source_as_text(notebook, debugger):
    stepper, line = debugger.locator(".cllab-stepper"), debugger.locator("[aria-current=step]")
    cells = notebook.page.locator(".jp-Cell").count()
    for key, code in [
        *(("Home", "int i ="), ("b", "barrier"), ("t", "int twice(")),
        *(("ArrowRight", "int twice("), ("o", "sum +="), ("ArrowUp", "for (")),
        *(("ArrowDown", "sum +="), ("End", "y[i] = sum"), ("B", "barrier")),
    ]:
        stepper.press(key)
        expect(line).to_contain_text(code)
    assert notebook.page.locator(".jp-Cell").count() == cells  # b is the notebook's "new cell"
    expect(debugger.locator("[data-array=tile]")).to_contain_text("at barrier, line 7")

    debugger.locator(".cllab-items canvas").press("ArrowRight")
    expect(variable(debugger, "i")).to_have_text("2")
    box = debugger.get_by_label("Element to ask why of")
    box.fill("y[70]")
    box.press("Enter")
    expect(debugger.get_by_role("alert")).to_contain_text("70")
    box.fill("y[7]")
    box.press("Enter")
    expect(variable(debugger, "i")).to_have_text("7")
    expect(debugger.locator(".cllab-listing")).to_contain_text(HOSTILE)
    assert notebook.page.evaluate("window.hit") is None


def test_the_debugger_keeps_its_styles_when_another_view_opens(notebook, debugger):
    cell = notebook.run("cllab.widgets.viewer(np.eye(3))")
    expect(cell.locator("canvas")).to_be_visible()
    expect(debugger.locator(".cllab-listing")).to_have_css("max-height", "400px")


def test_a_failed_exercise_opens_the_debugger_from_a_button(notebook):
    cell = notebook.run(f"%%clkernel --exercise group_totals\n{starters()['group_totals']}")
    cell.get_by_role("button", name="Step through this case").click()
    expect(cell.locator("[aria-current=step]")).to_contain_text("totals[get_group_id(0)] =")
    expect(cell.locator(".cllab-why")).to_contain_text("From 4 elements of x")


def test_the_picker_shows_the_active_device(notebook, chosen_device):
    cell = notebook.run("%cldevices --pick")
    expect(cell.get_by_role("status")).to_have_text(f"Kernels now run on {chosen_device.name}.")


def test_names_stay_text(notebook):
    notebook.run(f"name = {HOSTILE!r}")
    cell = notebook.run(
        'cllab.widgets.timeline([cllab.Span(name, "kernel", name, name, 0, 0, 0, 1)])'
    )
    cell.locator("canvas").hover(position={"x": 500, "y": 40})
    expect(cell.locator(".cllab-tip strong")).to_have_text(HOSTILE)
    expect(cell.locator(".cllab-table td").first).to_have_text(HOSTILE)
    cell = notebook.run("""
        def draw(choice):
            print(name)
            assert choice == 1, name
            return np.eye(2)
        cllab.widgets.live(draw, choice={"fine": 1, name: 2})
    """)
    cell.locator(".cllab-view select").select_option(label=HOSTILE)
    expect(cell.locator(".cllab-error")).to_contain_text(HOSTILE)
    expect(cell.locator(".cllab-printed")).to_have_text(HOSTILE)
    assert notebook.page.locator(".jp-OutputArea :is(script, img[src=x])").count() == 0
    assert notebook.page.evaluate("window.hit") is None


def test_c_is_highlighted_while_typing_and_python_is_untouched(notebook):
    check_highlighting(notebook)


def test_tab_completes_a_flag(notebook):
    cell = notebook.add("%%clkernel --liv\nkernel void k() {}")
    line, offer = cell.locator(".cm-line").first, notebook.page.locator(".jp-Completer-item")
    line.click()
    expect(cell.locator(".jp-mod-completer-enabled")).to_be_visible()
    # JupyterLab waits a second for an answer, and IPython 7 takes longer to start Jedi.
    notebook.page.evaluate("""async () => {
        const { kernel } = jupyterapp.shell.currentWidget.sessionContext.session;
        await kernel.requestComplete({ code: "%%clkernel --liv", cursor_pos: 16 });
    }""")
    notebook.page.keyboard.press("Tab")
    offer.filter(has_text="--live").click()
    expect(line).to_have_text("%%clkernel --live")


def test_a_headless_run_leaves_pictures_that_notebook_7_shows(lab, chosen_device):
    import nbformat
    from nbclient import NotebookClient
    from nbconvert import HTMLExporter

    sources = [
        f"{choosing(chosen_device)}\n{SETUP}",
        FLAT.strip(),
        "cllab.widgets.viewer(np.eye(3))",
        "x = np.arange(8, dtype=np.int32)",
        PAIRS.strip(),
        f"%%clkernel --exercise add_ten\n{starters()['add_ten']}",
    ]
    document = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(s) for s in sources])
    NotebookClient(document, kernel_name="python3").execute(cwd=lab.folder)
    exported, _ = HTMLExporter().from_notebook_node(document)
    assert exported.count('src="data:image/png') >= 4
    assert "y[1] = 10 was written by work-item 1" in exported

    del document.metadata["widgets"]  # as a notebook is saved by default
    nbformat.write(document, lab.folder / "saved.ipynb")
    lab.trust("saved.ipynb")
    notebook = lab.open("saved.ipynb", "notebooks")
    expect(notebook.page.locator(".jp-RenderedImage img").first).to_be_visible()
    expect(notebook.page.get_by_text("model not found").first).to_be_attached()
    expect(notebook.page.get_by_text("model not found").filter(visible=True)).to_have_count(0)
    check_highlighting(notebook)
