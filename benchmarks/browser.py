"""Widgets in Chromium against a real JupyterLab: an animation, timelines and the debugger."""

import io
import math
import statistics
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import psutil
from harness import heading, medians, options, row
from matplotlib.figure import Figure

import cllab
from cllab.model.units import format_bytes
from cllab.widgets.pair_frames import PointPainter

sys.path.append(str(Path(__file__).parents[1]))
from tests.browser.lab import running_lab
from tests.course import SOLUTIONS

PLASMA = """
kernel void plasma(global uchar4 *pixels, float time) {
    int x = get_global_id(0), y = get_global_id(1);
    float v = sin(x / 31.f + time) + sin(y / 23.f - time) + sin(hypot(x - 256.f, y - 256.f) / 17);
    pixels[y * 512 + x] = convert_uchar4_sat(127 + 127 * cos(v + time + (float4)(0, 2, 4, 0)));
}"""
# The usual way to animate in a notebook, with the same kernel and JPEG quality. It has no receipts
# to pace it, so it sends 40 frames a second.
PEER = """
import asyncio, io, time, ipywidgets, PIL.Image
picture, frame = ipywidgets.Image(format="jpeg"), np.zeros((512, 512, 4), np.uint8)
async def animate():
    while True:
        start, data = time.monotonic(), io.BytesIO()
        plasma.over(512, 512)(frame, start % 100)
        PIL.Image.fromarray(frame).convert("RGB").save(data, "JPEG", quality=85)
        picture.value = data.getvalue()
        await asyncio.sleep(max(1 / 40 - (time.monotonic() - start), 0.001))
task = asyncio.create_task(animate())
picture
"""
# Counts the screen's refreshes at which there was a new picture to show.
FRAME_RATE = """async (seconds) => {
    let fresh = false, painted = 0;
    const canvases = CanvasRenderingContext2D.prototype, { drawImage } = canvases;
    const note = () => (fresh = true);
    canvases.drawImage = function (...rest) { note(); drawImage.apply(this, rest) };
    document.addEventListener("load", note, true);
    const start = performance.now();
    while (performance.now() - start < seconds * 1000) {
        await new Promise(requestAnimationFrame);
        [painted, fresh] = [painted + fresh, false];
    }
    canvases.drawImage = drawImage;
    document.removeEventListener("load", note, true);
    return (painted * 1000) / (performance.now() - start);
}"""
# From a key to the refresh after its drawing. Zooming in and out keeps half the spans in view.
ZOOM_SECONDS = """async (canvas) => {
    const times = [];
    for (let turn = 0; turn < 120; turn++) {
        const start = performance.now();
        canvas.dispatchEvent(new KeyboardEvent("keydown", { key: "+-"[turn % 2] }));
        await new Promise(requestAnimationFrame);
        await new Promise((resolve) => setTimeout(resolve));
        times.push((performance.now() - start) / 1000);
    }
    return times;
}"""

# Likewise for a step, ten forwards and then ten back.
STEP_SECONDS = """async (stepper) => {
    const times = [];
    for (let turn = 0; turn < 120; turn++) {
        const start = performance.now(), key = turn % 20 < 10 ? "ArrowRight" : "ArrowLeft";
        stepper.dispatchEvent(new KeyboardEvent("keydown", { key }));
        await new Promise(requestAnimationFrame);
        await new Promise((resolve) => setTimeout(resolve));
        times.push((performance.now() - start) / 1000);
    }
    return times;
}"""
# From a step to its picture of the watched variable.
WATCH_SECONDS = """async (stepper) => {
    const items = stepper.parentNode.querySelector(".cllab-items"), times = [];
    for (let turn = 0; turn < 20; turn++) {
        const start = performance.now();
        stepper.dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowRight" }));
        do await new Promise(requestAnimationFrame); while (items.ariaBusy === "true");
        times.push((performance.now() - start) / 1000);
    }
    return times;
}"""


def make_spans(count: int) -> list[cllab.Span]:
    kinds = ("upload", "kernel", "download")
    return [
        cllab.Span(
            f"k{n % 40}", kinds[n % 3], "gpu", f"stream {n % 4}", at, at, at + 1e-5, at + 4e-5
        )
        for n in range(count)
        for at in [n * 1e-5]
    ]


def memory(notebook) -> dict[str, int]:
    kernel = psutil.Process(notebook.value("__import__('os').getpid()"))
    page = notebook.page.context.new_cdp_session(notebook.page)
    page.send("HeapProfiler.collectGarbage")
    browser = [p for p in psutil.Process().children(recursive=True) if "chrom" in p.name()]
    groups = {
        "kernel and workers": [kernel, *kernel.children()],
        "server": [kernel.parent()],
        "browser": browser,
    }
    return {name: sum(p.memory_info().rss for p in group) for name, group in groups.items()}


def animation(notebook, seconds: float) -> None:
    cell = notebook.run(f"%%clkernel --live --over 512,512{PLASMA}")
    cell.locator("canvas[data-kind=jpeg]").wait_for()
    notebook.page.evaluate(FRAME_RATE, 10)
    before = memory(notebook)
    ours = notebook.page.evaluate(FRAME_RATE, seconds)
    after = memory(notebook)
    notebook.clear()

    notebook.run(PEER).locator("img").wait_for()
    theirs = notebook.page.evaluate(FRAME_RATE, 10)
    notebook.run("task.cancel()")
    notebook.clear()

    def rate(period: float) -> str:
        return f"{1 / period:.1f} fps"

    row("512 × 512 animation", 1 / ours, "30 frames a second", 1 / 30, 1, rate)
    row(
        "512 × 512 animation",
        1 / ours,
        "ipywidgets.Image",
        1 / theirs if theirs else math.inf,
        None,
        rate,
    )
    for name in before:
        row(
            f"memory after {seconds:g} s: {name}",
            after[name],
            "before",
            before[name],
            1.1,
            format_bytes,
        )


def zooming(notebook, lab) -> None:
    slowest = {}
    for count in (100, 100_000):
        cllab.Profile(make_spans(count)).save(lab.folder / "spans.json")
        cell = notebook.run("cllab.widgets.timeline(cllab.Profile.load('spans.json'))")
        times = cell.locator("canvas").evaluate(ZOOM_SECONDS)
        slowest[count] = statistics.quantiles(times, n=20)[-1]
        notebook.clear()
    work = "zooming 100,000 spans, 95th percentile"
    row(work, slowest[100_000], "a tenth of a second", 0.1, 1)
    row(work, slowest[100_000], "100 spans", slowest[100], None)


def stepping(notebook) -> None:
    notebook.run(f"%%clkernel\n{SOLUTIONS['tiled_product']}")
    cell = notebook.run("""
        a, b, c = np.random.default_rng(0).random((3, 64, 64), np.float32)
        cllab.widgets.debugger(tiled_product.over(c, local=(4, 4)).debug(a, b, c, 64))
    """)
    cell.locator("[aria-current=step]").wait_for()
    cell.get_by_label("Time", exact=True).fill("100")
    stepper = cell.locator(".cllab-stepper")

    def step(work: str) -> None:
        times = stepper.evaluate(STEP_SECONDS)
        row(f"{work}, 95th percentile", statistics.quantiles(times, n=20)[-1], "50 ms", 0.05, 1)

    step("a step of a 64 × 64 tiled product")
    cell.get_by_role("button", name="sum").click()
    step("the same, with a variable watched")
    following = statistics.median(stepper.evaluate(WATCH_SECONDS))
    row("from a step to the watch's picture", following, "a second", 1.0, None)
    notebook.clear()


def static_timeline() -> None:
    counts = (1000, 10_000, 100_000)
    draws = [partial(cllab.Profile._repr_png_, cllab.Profile(make_spans(n))) for n in counts]
    times = medians(*draws, rounds=3)
    for count, ours, smaller in zip(counts[1:], times[1:], times, strict=False):
        row(f"static timeline of {count:,} spans", ours, "a tenth as many", smaller, 10)


def static_points() -> None:
    points = np.random.default_rng(0).normal(size=(1_000_000, 2)).astype(np.float32)
    painter = PointPainter(None, None)

    def scatter() -> None:
        figure = Figure()
        figure.add_subplot().scatter(*points.T, 1, linewidths=0)
        figure.savefig(io.BytesIO(), format="png")

    def shown() -> None:
        cllab.show(points, kind="points")._repr_png_()

    theirs, picture, frame = medians(scatter, shown, lambda: painter.paint(points), rounds=5)
    row("a picture of a million points", picture, "matplotlib's scatter", theirs, None)
    row("a live frame of them", frame, "matplotlib's scatter", theirs, None)


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--seconds", type=float, default=60, help="how long to animate")
    chosen = parser.parse_args()
    device = cllab.use(chosen.device or "cpu")
    heading(device)
    viewport = {"width": 1280, "height": 900}
    with (
        tempfile.TemporaryDirectory() as folder,
        running_lab(Path(folder), viewport=viewport) as lab,
    ):
        notebook = lab.notebook_on(device)
        animation(notebook, chosen.seconds)
        zooming(notebook, lab)
        stepping(notebook)
    static_timeline()
    static_points()


if __name__ == "__main__":
    main()
