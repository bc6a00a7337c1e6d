"""The lab's own speed, each row beside its peer in the same run."""

import gc
import itertools
import statistics
import threading
import time
import warnings

import numpy as np
import psutil
from harness import heading, medians, options, raw_context, row

import cllab
from cllab.model.units import format_bytes

SOURCE = """
kernel void add(global const float *a, global const float *b, global float *c) {
    size_t i = get_global_id(0);
    c[i] = a[i] + b[i];
}
kernel void busy(global float *x) {
    float v = x[get_global_id(0)];
    for (int n = 0; n < 2000; n++) v = v * 0.999f + 0.001f;
    x[get_global_id(0)] = v;
}
"""
SMALL = 64
LAUNCHES = 10_000


class Bench:
    def __init__(self, device):
        self.device = device
        self.context = context = raw_context(device)
        import pyopencl as cl

        self.cl = cl
        self.on_gpu = device.kind == "gpu"
        self.queue = cl.CommandQueue(context)
        profiling = cl.command_queue_properties.PROFILING_ENABLE
        self.timing_queue = cl.CommandQueue(context, properties=profiling)
        self.raw = {k.function_name: k for k in cl.Program(context, SOURCE).build().all_kernels()}
        self.program = cllab.compile(SOURCE)
        self.count = (256 if self.on_gpu else 64) << 18
        self.size = format_bytes(4 * self.count)

    def buffers(self, count):
        zeros = np.zeros(count, np.float32)
        flags = self.cl.mem_flags.COPY_HOST_PTR
        return [self.cl.Buffer(self.context, flags, hostbuf=zeros) for _ in range(3)]

    def filled(self, make):
        a, b, c = (make(self.count, np.float32) for _ in range(3))
        rng = np.random.default_rng(0)
        a[:], b[:], c[:] = rng.random(self.count, np.float32), 1, 0
        return a, b, c

    def pinned_arrays(self):
        cl, queue, (a, b, c) = self.cl, self.queue, self.filled(cllab.pinned)
        flags = cl.mem_flags
        if self.on_gpu:
            name, most = "pyopencl's pinned transfers alone", 1.25
            hosts, buffers = self.filled(self.raw_pinned), self.buffers(self.count)

            def peer():
                for buffer, host in zip(buffers[:2], hosts, strict=False):
                    cl.enqueue_copy(queue, buffer, host, is_blocking=False)
                cl.enqueue_copy(queue, hosts[2], buffers[2])
        else:
            name, most = "pyopencl, `USE_HOST_PTR`", 1.2
            hosts = self.filled(page_aligned)
            buffers = [cl.Buffer(self.context, flags.USE_HOST_PTR, hostbuf=x) for x in hosts]

            def peer():
                self.raw["add"](queue, a.shape, None, *buffers)
                mapped = cl.enqueue_map_buffer(
                    queue, buffers[2], cl.map_flags.READ, 0, c.shape, c.dtype
                )
                mapped[0].base.release(queue).wait()

        ours, theirs = medians(lambda: self.program.add(a, b, cllab.out(c)), peer, rounds=25)
        assert np.array_equal(c, a + b)
        row(f"c = a + b on `cllab.pinned` arrays, {self.size} each", ours, name, theirs, most)
        if self.on_gpu:
            resident = cllab.empty(self.count)
            for way, ours, peer in [
                (
                    "to",
                    lambda: cllab.copy(resident, a),
                    lambda: cl.enqueue_copy(queue, buffers[0], hosts[0]),
                ),
                (
                    "from",
                    lambda: cllab.copy(c, resident),
                    lambda: cl.enqueue_copy(queue, hosts[2], buffers[0]),
                ),
            ]:
                ours, theirs = medians(ours, peer)
                row(f"a pinned copy {way} the device", ours, "pyopencl, pinned", theirs, 1.17)

    def raw_pinned(self, count, dtype):
        cl = self.cl
        buffer = cl.Buffer(self.context, cl.mem_flags.ALLOC_HOST_PTR, 4 * count)
        access = cl.map_flags.READ | cl.map_flags.WRITE
        return cl.enqueue_map_buffer(self.queue, buffer, access, 0, (count,), dtype)[0]

    def pipeline(self):
        """Upload, compute and download in 16 chunks."""
        data, _, result = self.filled(cllab.pinned)
        chunks = 16 if self.on_gpu else 0
        if not chunks:
            return
        streams = [cllab.Stream() for _ in range(3)]
        pieces = list(zip(np.split(data, chunks), np.split(result, chunks), strict=True))
        resident = [cllab.empty(self.count // chunks) for _ in pieces]

        def run(streams):
            for (source, target), x, stream in zip(pieces, resident, itertools.cycle(streams)):
                cllab.copy(x, source, stream=stream)
                self.program.busy.over(x, stream=stream)(x)
                cllab.copy(target, x, stream=stream)
            for stream in streams:
                stream.wait()

        several, one = medians(lambda: run(streams), lambda: run(streams[:1]))
        row("a chunked pipeline on three streams", several, "on one stream", one, 0.77)
        with cllab.profile() as recorded:
            run(streams)
        kernels = [span for span in recorded.spans if span.kind == "kernel"]
        copies = [span for span in recorded.spans if span.kind != "kernel"]
        assert any(c.start < k.end and k.start < c.end for k in kernels for c in copies)
        self.pipeline_profile = recorded

    def small_launches(self):
        raw, buffers = self.raw["add"], self.buffers(SMALL)

        def peer(queue):
            for _ in range(500):
                raw(queue, (SMALL,), None, *buffers).wait()

        for isolated, most in ((False, 1.5), (True, 5)):
            cllab.use(self.device, isolated=isolated)
            add, arrays = self.program.add, [cllab.zeros(SMALL) for _ in range(3)]
            launch = add.over(SMALL)

            def ours(launch=launch, arrays=arrays):
                for _ in range(500):
                    launch(*arrays)

            def anew(add=add, arrays=arrays):
                for _ in range(500):
                    add.over(SMALL)(*arrays)

            peers = (lambda: peer(self.timing_queue), lambda: peer(self.queue))
            *times, each_time = medians(ours, *peers, anew, rounds=21, per=500)
            self.two_peers(
                f"a small blocking launch, {'isolated' if isolated else 'in process'}", times, most
            )
            row("with `.over` each time", each_time, "pyopencl, profiling queue", times[1], None)

    def many_launches(self):
        raw, buffers = self.raw["add"], self.buffers(SMALL)
        arrays, stream = [cllab.zeros(SMALL) for _ in range(3)], cllab.Stream()
        launch = self.program.add.over(SMALL, stream=stream)

        def peer(queue):
            for _ in range(LAUNCHES):
                raw(queue, (SMALL,), None, *buffers)
            queue.finish()

        def ours():
            for _ in range(LAUNCHES):
                launch(*arrays)
            stream.wait()

        with cllab.record() as step:
            self.program.add.over(SMALL)(*arrays)
        peers = (lambda: peer(self.timing_queue), lambda: peer(self.queue))
        replayed, *times = medians(lambda: step.replay(LAUNCHES), ours, *peers)
        self.two_peers("10,000 launches on a stream", times, 1.5)
        row("a recording replayed 10,000 times", replayed, "pyopencl", times[-1], 1)

    @staticmethod
    def two_peers(work, times, most):
        """Every cllab launch is timed on the device. In pyopencl that is a choice, with a cost."""
        row(work, times[0], "pyopencl, profiling queue", times[1], most)
        row("the same", times[0], "pyopencl, plain queue", times[2], most)

    def device_time(self):
        count = 1 << (24 if self.on_gpu else 16)
        buffer, x = self.buffers(count)[0], cllab.zeros(count)

        def raw():
            event = self.raw["busy"](self.timing_queue, (count,), None, buffer)
            event.wait()
            return (event.profile.end - event.profile.start) / 1e9

        samples = [(self.program.busy(x).seconds, raw()) for _ in range(60)]
        ours, theirs = (statistics.median(column) for column in zip(*samples, strict=True))
        row("a kernel's device time", ours, "pyopencl", theirs, 1.02)

    def edits(self):
        cl, x = self.cl, np.zeros(1024, np.float32)
        salts = itertools.count(time.time_ns() % 10**9)  # no driver's cache has seen these

        def source(salt):
            return f"kernel void k(global float *x) {{ x[get_global_id(0)] += {salt}.5f; }}"

        def raw():
            kernel = cl.Program(self.context, source(next(salts))).build().k
            buffer = cl.Buffer(self.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=x)
            kernel(self.queue, x.shape, None, buffer)
            cl.enqueue_copy(self.queue, x, buffer)

        from IPython.core.interactiveshell import InteractiveShell
        from IPython.utils.capture import capture_output

        shell = InteractiveShell.instance(user_ns={"x": x})
        shell.run_line_magic("load_ext", "cllab")

        def cell(salt):
            with capture_output():
                shell.run_cell_magic("clkernel", "--run", source(salt))

        edited, unchanged, theirs = medians(
            lambda: cell(next(salts)), lambda: cell(0), raw, rounds=15
        )
        row(
            "from an edited cell to its result", edited, "pyopencl's build and launch", theirs, 1.25
        )
        row("an unchanged cell", unchanged, "the same", theirs, 0.1)

    def host_memory(self):
        x, y = np.ones(1 << 28, np.float32), np.ones(1 << 28, np.float32)
        processes = [psutil.Process(), *psutil.Process().children()]

        def used():
            private = (process.memory_info() for process in processes)
            return sum(each.rss - each.shared for each in private) + psutil.virtual_memory().shared

        gc.collect()
        samples, launched = [used()], threading.Event()

        def watch():
            while not launched.wait(0.005):
                samples.append(used())

        watcher = threading.Thread(target=watch)
        watcher.start()
        self.program.add(x, x, y)
        launched.set()
        watcher.join()
        time.sleep(1)
        assert (y == 2).all()
        size = x.nbytes + y.nbytes
        for work, extra, most in [
            ("extra host memory for a launch", max(samples) - samples[0], 1.1),
            ("still held a second later", max(0, used() - samples[0]), 0.1),
        ]:
            row(work, extra, "the arrays", size, most, format_bytes)


def page_aligned(count, dtype):
    space = np.empty(4 * count + 4096, np.uint8)
    start = -space.ctypes.data % 4096
    return space[start : start + 4 * count].view(dtype)


ROWS = [
    "host_memory",  # first, before any pool has grown
    *("pinned_arrays", "pipeline", "small_launches", "many_launches"),
    *("device_time", "edits"),
]

if __name__ == "__main__":
    parser = options(__doc__)
    parser.add_argument("--only", nargs="+", choices=ROWS, default=ROWS)
    parser.add_argument("--timeline", metavar="PNG", help="save the pipeline's timeline (GPU)")
    settings = parser.parse_args()
    warnings.filterwarnings("ignore", "Non-empty compiler output")
    bench = Bench(cllab.use(settings.device))
    heading(bench.device)
    for name in settings.only:
        getattr(bench, name)()
    if settings.timeline:
        bench.pipeline_profile.timeline().save(settings.timeline)
