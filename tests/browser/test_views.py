import re

import psutil
import pytest

from tests.browser.cells import FLAT, HOSTILE, PAIRS
from tests.browser.lab import expect, pixel, until
from tests.course import starters

pytestmark = pytest.mark.browser


ANIMATION = """
def draw(frame, mouse, seen=[]):
    calls.append((id(seen), mouse))
    return np.eye(4) * frame
cllab.widgets.live(draw)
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


def stop_once_spinning(notebook, launch):
    """Presses the toolbar's Stop once the workers are burning time."""
    workers = psutil.Process(notebook.value("__import__('os').getpid()")).children()

    def seconds():
        return sum(worker.cpu_times().user for worker in workers)

    before, launched = seconds(), launch()
    until(lambda: seconds() > before + 0.5)
    notebook.page.locator(".jp-Toolbar [data-command*=interrupt]").click()
    return launched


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


def test_a_rerun_that_fails_ends_the_old_view(notebook):
    notebook.run("if 'old' in dir() and old is ...: 1 / 0\nview = cllab.widgets.viewer(np.eye(2))")
    notebook.value("(old := ...) and 0")
    assert notebook.value("bool(view.comm)")
    notebook.command("notebook:run-cell")
    assert not notebook.value("bool(view.comm)")
    notebook.run("del old")


def test_after_another_cells_crash_live_views_say_so_and_recover(notebook):
    notebook.run("gain = cllab.array(np.float32([100]))")
    kernel = notebook.run("""
        %%clkernel --live --over 4,4
        kernel void lit(global uchar4 *lamp, global const float *gain, int frame, float2 mouse) {
            lamp[get_global_id(1) * 4 + get_global_id(0)] = (uchar4)(*gain, mouse.x < 0.4f, 0, 1);
        }
    """)
    kernel.get_by_role("button", name="Pause").click()
    kernel.locator("canvas").hover(position={"x": 20, "y": 20})
    until(lambda: pixel(kernel.locator("canvas")) == [100, 1, 0])
    simulation = notebook.run("""
        state = []
        def start(): state[:] = [cllab.zeros((4, 4), np.float32)]
        cllab.widgets.live(lambda: state[0], reset=start, play=False)
    """)
    notebook.run("""
        cllab.use(check="never")
        wild = cllab.compile("kernel void k(global int *x, long at) { x[at] = 1; }").k
        try: wild.over(1)(np.zeros(1, np.int32), 1 << 44)
        finally: cllab.use()
    """)
    simulation.get_by_role("button", name="Step").click()
    expect(simulation.locator(".cllab-notice")).to_contain_text("has started again")
    kernel.get_by_role("button", name="Step").click()
    expect(kernel.locator(".cllab-error")).to_contain_text(re.compile("gain.*Make it again", re.S))
    notebook.value("(gain := cllab.array(np.float32([200]))) is None")
    kernel.get_by_role("button", name="Play").click()
    kernel.get_by_role("button", name="Pause").click()
    until(lambda: pixel(kernel.locator("canvas")) == [200, 1, 0])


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
    canvas.press("Escape")
    expect(cells).to_have_text(["k", "kernel", "4", "1 s", "25%", "3 s", ""])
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
    canvas.hover(position={"x": 21, "y": 12})
    canvas.press("0")
    expect(readout).to_have_text("x 2, y 1: 66")


def test_the_viewer_slices_a_thin_volume_and_its_labels_differ(notebook):
    cell = notebook.run("cllab.widgets.viewer(1840.25 + np.arange(60).reshape(4, 5, 3))")
    canvas = cell.locator("canvas")
    written = canvas.evaluate_handle("""(canvas) => {
        const [context, texts] = [canvas.getContext("2d"), new Set()];
        context.fillText = (text) => texts.add(text);
        return texts;
    }""")
    cell.get_by_label("show", exact=True).select_option(label="slices along axis 0")
    expect(cell.locator(".cllab-readout")).to_have_text("3 × 5")
    wanted = [str(number) for number in range(1840, 1855)]
    until(lambda: written.evaluate("(texts) => [...texts]") == wanted)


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


def test_the_explorer_keeps_the_local_memory_of_the_group_that_was_clicked(notebook):
    notebook.run(PAIRS.replace(PAIRS.splitlines()[1], "%%clkernel"))
    cell = notebook.run("""
        arrays = np.ones((2, 16), np.int32)
        cllab.widgets.explorer(pairs.over(16, local=8).trace(*arrays))
    """)
    items, tile = cell.locator("canvas").first, cell.locator(".cllab-grids > div", has_text="tile")
    items.hover(position={"x": 10 * 13, "y": 5})
    expect(tile).to_contain_text("of group 1")
    tile.locator("canvas").hover(position={"x": 5, "y": 5})
    expect(cell.locator(".cllab-details")).to_contain_text("tile[0] of group 0")
    items.click(position={"x": 10 * 13, "y": 5})
    items.hover(position={"x": 5, "y": 5})
    expect(tile).to_contain_text("of group 0")
    tile.locator("canvas").hover(position={"x": 5, "y": 5})
    expect(cell.locator(".cllab-details")).to_contain_text("tile[0] of group 1")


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


def test_the_picker_follows_the_active_device(notebook, chosen_device, simulator):
    cell = notebook.run("%cldevices --pick")
    expect(cell.get_by_role("status")).to_have_text(f"Kernels now run on {chosen_device.name}.")
    notebook.run("before = cllab.use()\n%cldevices simulator")
    expect(cell.get_by_role("status")).to_contain_text("Oclgrind")
    cell.get_by_role("radio").first.click()
    expect(cell.get_by_role("status")).not_to_contain_text("Oclgrind")
    notebook.run("cllab.use(before)")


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
