"""What people do all day, with default settings: beside CuPy on a GPU, and pyopencl elsewhere.

Both sides run the same Python on their own arrays, and every result is compared.
"""

import contextlib
import os
import subprocess
import sys
import warnings

import numpy as np
from everyday_peers import SIDE, SOURCE, CuPy, PyOpenCL
from harness import heading, medians, options, row

import cllab
from cllab.model.units import format_bytes

GRID, SOLVER_STEPS = 1024, 200

FIRST_RESULT = """
import numpy as np, cllab
cllab.use({which!r})
a = np.arange(1024, dtype=np.float32); c = np.empty_like(a)
cllab.compile('''kernel void add(global const float *a, global const float *b, global float *c) {{
    size_t i = get_global_id(0); c[i] = a[i] + b[i]; }}''').add(a, a, c)
assert c[7] == 14
"""


def repeated(action, times, finish=lambda: None, block=contextlib.nullcontext):
    def run():
        with block():
            for _ in range(times):
                action()
        finish()

    return run


def conjugate_gradient_step(laplacian, dot, x, r, p, q, rs):
    laplacian(p, q)
    alpha = rs / dot(p, q)
    x += alpha * p
    r -= alpha * q
    new = dot(r, r)
    p *= new / rs
    p += r
    return new


class Rows:
    def __init__(self, device, which):
        self.on_gpu, self.which = device.kind == "gpu", which
        self.peer = CuPy() if self.on_gpu else PyOpenCL(device)
        self.program = cllab.compile(SOURCE)

    def row(self, work, ours, theirs, on_gpu, *, is_small=False):
        most = on_gpu if self.on_gpu else None if is_small else 1.5
        row(work, ours, self.peer.name, theirs, most)

    def add(self):
        add = self.program.add
        for nbytes, most in [(4 << 10, 1.25), (256 << 10, 1.25), (4 << 20, 0.9), (256 << 20, 0.35)]:
            a, b = (np.random.default_rng(at).random(nbytes // 4, np.float32) for at in (0, 1))
            c, theirs, times = (
                np.empty_like(a),
                np.empty_like(a),
                min(100, max(1, (40 << 20) // nbytes)),
            )
            found = medians(
                repeated(lambda a=a, b=b, c=c: add(a, b, c), times),
                repeated(lambda a=a, b=b, c=theirs: self.peer.add(a, b, c), times),
                per=times,
                rounds=9 if times > 1 else 5,
            )
            assert np.array_equal(c, a + b) and np.array_equal(c, theirs)
            work = f"c = a + b, numpy to numpy, {format_bytes(nbytes)} each"
            self.row(work, *found, most, is_small=nbytes < 1 << 20)

    def photo(self):
        photo = np.random.default_rng(0).integers(0, 256, (2160, 3840, 3), np.uint8)
        ours, theirs = np.empty_like(photo), np.empty_like(photo)
        launch = self.program.invert.over(3840, 2160)
        found = medians(lambda: launch(photo, ours), lambda: self.peer.invert(photo, theirs))
        assert np.array_equal(ours, 255 - photo) and np.array_equal(ours, theirs)
        self.row("a 4K RGB photo through `image2d_t`", *found, 1.0)

    def _fields(self):
        start = np.random.default_rng(0).random((SIDE, SIDE), np.float32)
        return [cllab.array(start) for _ in "uv"], [self.peer.array(start) for _ in "uv"]

    def stencil(self):
        (u, v), (theirs_u, theirs_v) = self._fields()
        peer, launch, pairs = (
            self.peer,
            self.program.relax.over(SIDE, SIDE),
            2500 if self.on_gpu else 100,
        )

        def two_steps():
            launch(u, v)
            launch(v, u)

        def their_two_steps():
            peer.relax(theirs_u, theirs_v)
            peer.relax(theirs_v, theirs_u)

        with cllab.record() as recording:
            two_steps()
        ours = [repeated(two_steps, pairs, block=cllab.queued), lambda: recording.replay(pairs)]
        loop = repeated(their_two_steps, pairs, peer.finish)
        graph = peer.graph(their_two_steps, pairs) if self.on_gpu else loop
        queued, replayed, theirs, graphed = medians(*ours, loop, graph, per=2 * pairs)
        assert np.allclose(u, peer.numpy(theirs_u), atol=1e-4)
        self.row("a 512² stencil step in a queued loop", queued, theirs, 1.5)
        self.row("the same, replayed", replayed, theirs, 0.9)
        if self.on_gpu:
            row("the same, replayed", replayed, "a CUDA graph", graphed, None)
        blocking, theirs = medians(repeated(two_steps, pairs // 10), loop, per=2 * pairs)
        row("the same in a plain loop, which blocks", 10 * blocking, peer.name, theirs, None)

    def read(self):
        (u, v), (theirs_u, theirs_v) = self._fields()
        peer, launch = self.peer, self.program.relax.over(SIDE, SIDE)

        def ours():
            launch(u, v)
            return float(v[9, 9])

        def theirs():
            peer.relax(theirs_u, theirs_v)
            return peer.read(theirs_v, 9, 9)

        assert np.isclose(ours(), theirs())
        found = medians(repeated(ours, 200, block=cllab.queued), repeated(theirs, 200), per=200)
        self.row("a queued launch, then reading one number", *found, 2.0, is_small=True)

    def zeros(self):
        count, peer = (1 << 20) // 4, self.peer
        found = medians(
            repeated(lambda: cllab.zeros(count), 500, lambda: cllab.zeros(count)[0]),
            repeated(lambda: peer.zeros(count), 500, peer.finish),
            per=500,
        )
        self.row("a new 1 MiB array of zeros", *found, 3)

    def sum(self):
        data = np.random.default_rng(0).random(64 << 20, np.float32)
        x, theirs, times = cllab.array(data), self.peer.array(data), 20 if self.on_gpu else 1
        assert np.isclose(float(x.sum()), data.sum(dtype=np.float64), rtol=1e-6)
        found = medians(
            repeated(lambda: float(x.sum()), times),
            repeated(lambda: self.peer.sum(theirs), times),
            per=times,
        )
        self.row("the sum of a 256 MiB device array", *found, 0.75)

    def solver(self):
        b, peer = np.random.default_rng(0).random(GRID * GRID, np.float32), self.peer
        laplacian = self.program.laplacian.over(GRID, GRID)
        ours, theirs = cllab.array(b), peer.array(b)
        residuals = {}

        def start(b, dot):
            return b * 0, b.copy(), b.copy(), b.copy(), dot(b, b)

        def looped(name, b, laplacian, dot, read):
            *vectors, rs = start(b, dot)
            for _ in range(SOLVER_STEPS):
                rs = conjugate_gradient_step(laplacian, dot, *vectors, rs)
            residuals[name] = read(rs)

        def queued():
            with cllab.queued():
                looped("queued", ours, laplacian, cllab.Array.dot, float)

        def recorded():
            *vectors, rs = start(ours, cllab.Array.dot)
            with cllab.record() as step:
                rs[...] = conjugate_gradient_step(laplacian, cllab.Array.dot, *vectors, rs)
            step.replay(SOLVER_STEPS)
            residuals["recorded"] = float(rs)

        *found, other = medians(
            queued,
            recorded,
            lambda: looped("peer", theirs, peer.laplacian, peer.dot, peer.number),
            rounds=9 if self.on_gpu else 3,
        )
        assert np.allclose(list(residuals.values()), residuals["peer"], rtol=0.05), residuals
        self.row("200 conjugate-gradient steps on 1024², queued", found[0], other, 0.8)
        self.row("the same, recorded and replayed", found[1], other, 0.8)

    def start(self):
        # The peer keeps its build cache here, as it does by default.
        defaults = {key: value for key, value in os.environ.items() if key != "PYOPENCL_NO_CACHE"}

        def process(code):
            return lambda: subprocess.run([sys.executable, "-c", code], check=True, env=defaults)

        scripts = FIRST_RESULT.format(which=self.which), self.peer.first_result
        self.row(
            "a new process, to its first result", *medians(*map(process, scripts), rounds=5), 1.5
        )


ROWS = ["add", "photo", "stencil", "read", "zeros", "sum", "solver", "start"]

if __name__ == "__main__":
    parser = options(__doc__)
    parser.add_argument("--only", nargs="+", choices=ROWS, default=ROWS)
    settings = parser.parse_args()
    warnings.filterwarnings("ignore", "Non-empty compiler output")
    chosen = cllab.use(settings.device)
    rows = Rows(chosen, settings.device)
    heading(chosen)
    for name in settings.only:
        getattr(rows, name)()
