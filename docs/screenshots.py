"""Makes the pictures in docs/images from a real JupyterLab: python -m docs.screenshots"""

import argparse
import io
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import expect

import cllab
from tests.browser.lab import running_lab
from tests.course import starters

JULIA = """
%%clkernel --live --over 512,288
kernel void julia(global float3 *img,
                  float2 c,     // -1..1 = -0.79, 0.15
                  float zoom,   // 0.5..100 = 1 log
                  int steps) {  // 10..500 = 300
    int x = get_global_id(0), y = get_global_id(1), n = 0;
    float2 z = (float2)(x - 256, y - 144) / (160 * zoom);
    while (dot(z, z) < 256 && ++n < steps)
        z = (float2)(z.x * z.x - z.y * z.y, 2 * z.x * z.y) + c;
    float t = n < steps ? sqrt(fmax(n - log2(log2(length(z))), 0) / steps) : 0;
    img[y * 512 + x] = 0.5f - 0.5f * cos(t * (float3)(4.4f, 6.2f, 9.6f));
}
"""
HEAT = """
%%clkernel
kernel void spread(global const float *old, global float *new) {
    int x = get_global_id(0), y = get_global_id(1), n = get_global_size(0);
    float sum = 0;
    for (int dy = -2; dy <= 2; dy++)
        for (int dx = -2; dx <= 2; dx++)
            sum += old[clamp(y + dy, 0, n - 1) * n + clamp(x + dx, 0, n - 1)];
    new[y * n + x] = sum / 25;
}
"""
TRANSPOSE = """
%%clkernel
kernel void transpose(global const float *a, global float *b) {
    local float tile[8][8];
    int x = get_local_id(0), y = get_local_id(1), n = get_global_size(0);
    int left = get_group_id(0) * 8, top = get_group_id(1) * 8;
    tile[y][x] = a[(top + y) * n + left + x];
    barrier(CLK_LOCAL_MEM_FENCE);
    b[(left + y) * n + top + x] = tile[x][y];
}
"""


def settled(cell):
    expect(cell.locator("canvas[data-kind=png]")).to_be_visible()


def hero(notebook):
    cell = notebook.run(JULIA)
    settled(cell)
    return cell


def simulations(notebook):
    notebook.run("""
        from ipywidgets import HBox
        from cllab.widgets import live

        random = np.random.default_rng(0)
        radius = random.gamma(2, 0.17, 12_000)
        angle = 6 * radius + random.normal([0, np.pi] * 6000, 0.5)
        stars = np.stack([radius * np.cos(angle), radius * np.sin(angle)], axis=-1)
        y, x = np.mgrid[0:6.28:192j, 0:6.28:192j]
        wind = np.stack([np.sin(x) * np.cos(y) + 0.3, -np.cos(x) * np.sin(y)], axis=-1)
    """)
    cell = notebook.run("""
        HBox([live(lambda: stars, kind="points", limits=(-1, 1)),
              live(lambda: wind, kind="arrows")])
    """)
    expect(cell.locator("canvas[data-kind=png]")).to_have_count(2)
    return cell


def viewer(notebook):
    notebook.run(HEAT)
    notebook.run("""
        y, x = np.mgrid[-1:1:96j, -1:2:96j]
        noise = np.random.default_rng(1).normal(0, 0.25, x.shape)
        noisy = (np.sin(5 * x + 3 * y * y) * np.cos(4 * y) + noise).astype(np.float32)
        noisy[20, 76], noisy[70, 60] = np.nan, np.inf
        smooth = np.empty_like(noisy)
        spread.over(smooth)(noisy, smooth)
    """)
    cell = notebook.run("cllab.widgets.viewer(smooth, before=noisy, limits=(-1.2, 1.2))")
    cell.locator(".cllab-viewer").hover(position={"x": 330, "y": 230})
    expect(cell.locator(".cllab-readout")).to_contain_text("→")
    return cell


def timeline(notebook):
    notebook.run(HEAT)
    notebook.run("""
        streams = [cllab.Stream(), cllab.Stream()]
        hosts = [cllab.pinned((1024, 1024), np.float32) for _ in streams]
        pairs = [(cllab.zeros((1024, 1024)), cllab.zeros((1024, 1024))) for _ in streams]
        spread.over(pairs[0][0])(*pairs[0])
        with cllab.profile() as p, p.range("three rounds"):
            for _ in range(3):
                for stream, host, (old, new) in zip(streams, hosts, pairs):
                    cllab.copy(old, host, stream=stream)
                    spread.over(old, stream=stream)(old, new)
                    cllab.copy(host, new, stream=stream)
            for stream in streams:
                stream.wait()
    """)
    cell = notebook.run("cllab.widgets.timeline(p)")
    for key in ("ArrowDown", "ArrowDown", "ArrowRight"):
        cell.locator(".cllab-timeline").press(key)
    expect(cell.locator(".cllab-summary")).to_contain_text("spread")
    return cell


def explorer(notebook):
    notebook.run(TRANSPOSE)
    notebook.run("a, b = np.ones((16, 16), np.float32), np.zeros((16, 16), np.float32)")
    cell = notebook.run("cllab.widgets.explorer(transpose.over(a, local=(8, 8)).trace(a, b))")
    cell.locator(".cllab-grid").first.hover(position={"x": 175, "y": 32})
    expect(cell.locator(".cllab-details")).to_contain_text("writes b")
    return cell


def debugger(notebook):
    starter = starters()["tiled_product"]
    notebook.run(f"%%clkernel\n{starter}")
    notebook.run("""
        a, b = np.random.default_rng(1).integers(1, 6, (2, 8, 8)).astype(np.float32)
        debug = tiled_product.over(a, local=(4, 4)).debug(a, b, np.zeros_like(a), 8)
    """)
    cell = notebook.run('cllab.widgets.debugger(debug, expect={"c": a @ b})')
    cell.locator("[data-role=output] canvas").click(position={"x": 137, "y": 62})
    expect(cell.get_by_label("Work-item", exact=True)).to_have_value("5, 2")
    for key in ("B", "ArrowLeft", "ArrowLeft", "ArrowLeft"):
        cell.locator(".cllab-stepper").press(key)
    cell.get_by_role("button", name="sum").click()
    expect(cell.locator(".cllab-items")).to_contain_text("showing sum")
    expect(cell.locator(".cllab-debugger")).to_have_attribute("aria-busy", "false")
    cell.evaluate("cell => cell.scrollIntoView()")
    notebook.page.mouse.move(0, 0)
    return cell


SHOTS = {shot.__name__: shot for shot in (hero, simulations, viewer, timeline, explorer, debugger)}


def capture(notebook, cell, path):
    chrome = ".jp-cell-toolbar, .jp-Collapser { visibility: hidden } * { outline: none !important }"
    box, prompt = cell.bounding_box(), cell.locator(".jp-InputArea-editor").bounding_box()
    left = prompt["x"] - 8
    clip = {**box, "x": left, "width": prompt["width"] + 9}
    image = Image.open(io.BytesIO(notebook.page.screenshot(clip=clip, style=chrome)))
    image.convert("RGB").save(path, optimize=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(SHOTS))
    parser.add_argument("--theme", choices=["Light", "Dark"], default="Light")
    parser.add_argument("--to", type=Path, default=Path(__file__).with_name("images"))
    options = parser.parse_args()
    viewport = {"width": 1060, "height": 1500}
    with (
        tempfile.TemporaryDirectory() as folder,
        running_lab(Path(folder), viewport=viewport) as lab,
    ):
        notebook = lab.notebook_on(cllab.use())
        notebook.set_theme(options.theme)
        for name in options.names or SHOTS:
            capture(notebook, SHOTS[name](notebook), options.to / f"{name}.png")
            notebook.clear()


if __name__ == "__main__":
    main()
