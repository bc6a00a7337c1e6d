"""What each fast path gains: small launches with it patched out, over the same with it in."""

import gc
import pkgutil
import statistics
import time
from contextlib import ExitStack
from functools import partial
from unittest.mock import patch

import cllab
from cllab.runtime.remote import RemoteRuntime
from cllab.runtime.worker import client, process

SOURCE = """
kernel void add(global const float *a, global const float *b, global float *c) {
    size_t i = get_global_id(0);
    c[i] = a[i] + b[i];
}"""
SMALL = 64
BLOCKING, STREAMED = 200, 5000  # launches in a sample
SECONDS_EACH = 0.55

# Lets this script run the same switches inside the worker.
WORKER_HOOK = """\
if "HostedRuntime" in sys.argv[3]:
    import fast_paths
    from cllab.runtime.opencl.hosted import HostedRuntime
    HostedRuntime.switch_off = lambda self, names: fast_paths.switch_off(names)
"""

patches = ExitStack()


def replace(owner, name, value):
    owner = pkgutil.resolve_name(owner) if isinstance(owner, str) else owner
    patches.enter_context(patch.object(owner, name, value))


found = {}


def instances(class_name):
    if class_name not in found:
        found[class_name] = [each for each in gc.get_objects() if type(each).__name__ == class_name]
    return found[class_name]


def mailbox():
    replace(client, "CAPACITY", -1)


def notebook_spinning():
    for worker in instances("Worker"):
        replace(worker, "spin_seconds", 0)


def worker_spinning():
    replace("cllab.runtime.worker.mailbox", "SPIN_SECONDS", 0)


def batching():
    replace(client, "_BATCH_CALLS", 1)


def untimed():
    """`post` is `launch` and `flush`, and nothing is packed."""
    for runtime in instances("RemoteRuntime"):

        def post(queue, event, step, watcher, runtime=runtime):
            runtime.launch(queue, event, *step)
            runtime.flush()

        replace(runtime, "post", post)
        replace(runtime.worker, "_pack", list)


def run():
    def launch_and_wait(self, queue, step, timeout=None):
        self.launch(queue, 1, *step)
        return self.wait(queue, 1, (1,), (), timeout)[0][1]

    replace(RemoteRuntime, "run", launch_and_wait)
    replace("cllab.runtime.opencl.opencl_runtime:OpenCLRuntime", "run", launch_and_wait)


def bare_launches():
    """On streams and in replays, each launch has an event, as pyopencl's do."""
    from ctypes import byref, c_void_p

    from cllab.runtime.opencl import bare_calls, bare_commands
    from cllab.runtime.opencl.platforms import loader

    enqueue, release, event = bare_calls.enqueue_kernel, loader().clReleaseEvent, c_void_p()

    def with_event(*args):
        return enqueue(*args[:-1], byref(event)) or release(event)

    for module in (bare_calls, bare_commands):
        replace(module, "enqueue_kernel", with_event)


def launch_cache():
    for cache in instances("LaunchCache"):
        replace(cache, "read", lambda request, args: None)


SWITCHES = [
    [],  # shows the noise
    [mailbox],
    [notebook_spinning],
    [worker_spinning],
    [notebook_spinning, worker_spinning],
    [batching],
    [untimed],
    [bare_launches],
    [run],
    [launch_cache],
    [mailbox, run],
]
IN_PROCESS = {run, launch_cache}


def switch_off(names):
    """Restores every path, and then patches these out, here and in the workers."""
    patches.close()
    for hosted in instances("HostedRuntime"):
        hosted._bare.forget()
    for runtime in instances("RemoteRuntime"):
        if runtime.alive():
            runtime.worker.call("switch_off", names)
    for name in names:
        globals()[name]()


def rows(isolated):
    """Each row's name, its action, and the launches in that."""
    add, arrays = cllab.compile(SOURCE).add, [cllab.zeros(SMALL) for _ in range(3)]
    launch = add.over(SMALL)

    def blocking():
        for _ in range(BLOCKING):
            launch(*arrays)

    def anew():
        for _ in range(BLOCKING):
            add.over(SMALL)(*arrays)

    if not isolated:
        return [("in process", blocking, BLOCKING), ("with .over", anew, BLOCKING)]
    stream = cllab.Stream()
    queued = add.over(SMALL, stream=stream)

    def streamed():
        for _ in range(STREAMED):
            queued(*arrays)
        stream.wait()

    with cllab.record() as step:
        launch(*arrays)
    return [
        ("blocking", blocking, BLOCKING),
        ("with .over", anew, BLOCKING),
        ("stream", streamed, STREAMED),
        ("replay", partial(step.replay, STREAMED), STREAMED),
    ]


def compare(names, action, launches):
    """The median of the ratios of neighbouring samples, and the time with the path in."""
    pairs, until = [], time.monotonic() + SECONDS_EACH
    while len(pairs) < 3 or time.monotonic() < until:
        pair = []
        for off in (names, []):
            switch_off(off)
            start = time.perf_counter()
            action()
            pair.append(time.perf_counter() - start)
        pairs.append(pair)
    ratio = statistics.median(off / on for off, on in pairs)
    return f"{ratio:.2f} ({statistics.median(on for _, on in pairs) / launches * 1e6:.1f} µs)"


def main():
    from harness import options, print_machine

    wanted = options(__doc__).parse_args().device
    process._BOOTSTRAP = process._BOOTSTRAP.replace("main(*", WORKER_HOOK + "main(*")
    print_machine(cllab.use(wanted))
    for isolated in (True, False):
        cllab.use(wanted, isolated=isolated)
        table = rows(isolated)
        for _, action, _ in table:
            action()
        found.clear()
        print(f"| Off | {' | '.join(name for name, *_ in table)} |\n|---|{'---|' * len(table)}")
        for switches in SWITCHES:
            if isolated or IN_PROCESS.issuperset(switches):
                names = [switch.__name__ for switch in switches]
                cells = [compare(names, action, launches) for _, action, launches in table]
                print(f"| {', '.join(names) or 'nothing'} | {' | '.join(cells)} |", flush=True)
        print()


if __name__ == "__main__":
    main()
