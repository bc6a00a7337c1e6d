"""The kernels of `everyday.py`, and the same work as a user of CuPy or pyopencl would write it."""

import numpy as np
from harness import raw_context

SIDE = 512

RELAX = """
    if (x > 0 && y > 0 && x < 511 && y < 511) {
        int i = y * 512 + x;
        v[i] = 0.25f * (u[i - 1] + u[i + 1] + u[i - 512] + u[i + 512]);
    }"""
LAPLACIAN = """
    int i = y * 1024 + x;
    v[i] = 4 * u[i] - (x > 0 ? u[i - 1] : 0) - (x < 1023 ? u[i + 1] : 0)
                    - (y > 0 ? u[i - 1024] : 0) - (y < 1023 ? u[i + 1024] : 0);"""
STENCILS = {"relax": RELAX, "laplacian": LAPLACIAN}

ADD = """
kernel void add(global const float *a, global const float *b, global float *c) {
    size_t i = get_global_id(0);
    c[i] = a[i] + b[i];
}"""
INVERT = """
kernel void invert(read_only image2d_t photo, write_only image2d_t result) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(result, at, 1 - read_imagef(photo, at));
}"""
SOURCE = (
    ADD
    + INVERT
    + "".join(
        f"""
kernel void {name}(global const float *u, global float *v) {{
    int x = get_global_id(0), y = get_global_id(1);{body}
}}"""
        for name, body in STENCILS.items()
    )
)


class CuPy:
    name = "CuPy"
    first_result = """
import numpy as np, cupy
a = np.arange(1024, dtype=np.float32)
assert (cupy.asarray(a) + cupy.asarray(a)).get()[7] == 14"""

    def __init__(self):
        import cupy

        self.cupy, self.array, self.numpy = cupy, cupy.asarray, cupy.asnumpy
        self.finish, self.dot, self.number = cupy.cuda.Device().synchronize, cupy.dot, float
        self._relax, self._laplacian = (
            cupy.RawKernel(
                f'extern "C" __global__ void {name}(const float *u, float *v) {{ '
                f"int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y;"
                f"{body} }}",
                name,
            )
            for name, body in STENCILS.items()
        )

    def add(self, a, b, c):
        (self.array(a) + self.array(b)).get(out=c)

    def invert(self, photo, result):
        (255 - self.array(photo)).get(out=result)

    def relax(self, u, v):
        self._relax((16, 64), (32, 8), (u, v))

    def laplacian(self, u, v):
        self._laplacian((32, 128), (32, 8), (u, v))

    def graph(self, action, times):
        """It holds fifty turns, so that launching it costs little."""
        stream = self.cupy.cuda.Stream(non_blocking=True)
        with stream:
            stream.begin_capture()
            for _ in range(50):
                action()
            graph = stream.end_capture()

        def run():
            for _ in range(times // 50):
                graph.launch(stream)
            stream.synchronize()

        return run

    def read(self, x, row, column):
        return float(x[row, column])

    def zeros(self, count):
        return self.cupy.zeros(count, np.float32)

    def sum(self, x):
        return float(x.sum())


class PyOpenCL:
    name = "pyopencl"

    def __init__(self, device):
        self.context = raw_context(device)
        import pyopencl as cl
        import pyopencl.array

        self.cl, self.arrays, self.queue = cl, pyopencl.array, cl.CommandQueue(self.context)
        self.finish, self.dot = self.queue.finish, self.arrays.dot
        program = cl.Program(self.context, SOURCE).build()
        self._kernels = {kernel.function_name: kernel for kernel in program.all_kernels()}
        self.first_result = f"""
import warnings, numpy as np, pyopencl as cl, pyopencl.array as arrays
warnings.simplefilter("ignore", cl.CompilerWarning)
platform = next(p for p in cl.get_platforms() if p.name.strip() == {device.platform!r})
context = cl.Context(platform.get_devices()[:1])
queue = cl.CommandQueue(context)
a, b, c = (arrays.to_device(queue, np.arange(1024, dtype=np.float32)) for _ in "abc")
cl.Program(context, {ADD!r}).build().add(queue, a.shape, None, a.data, b.data, c.data)
assert c.get()[7] == 14"""

    def array(self, data):
        return self.arrays.to_device(self.queue, data)

    def numpy(self, x):
        return x.get()

    def number(self, x):
        return float(x.get())

    def add(self, a, b, c):
        (self.array(a) + self.array(b)).get(ary=c)

    def invert(self, photo, result):
        """OpenCL has no RGB image of bytes, so numpy pads it."""
        cl, (height, width, _) = self.cl, photo.shape
        padded = np.empty((height, width, 4), np.uint8)
        padded[..., :3] = photo
        form = cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.UNORM_INT8)
        flags, size = cl.mem_flags, (width, height)
        source = cl.create_image(
            self.context, flags.READ_ONLY | flags.COPY_HOST_PTR, form, size, hostbuf=padded
        )
        target = cl.create_image(self.context, flags.WRITE_ONLY, form, size)
        self._kernels["invert"](self.queue, size, None, source, target)
        cl.enqueue_copy(self.queue, padded, target, origin=(0, 0), region=size)
        result[...] = padded[..., :3]

    def relax(self, u, v):
        self._kernels["relax"](self.queue, (512, 512), None, u.data, v.data)

    def laplacian(self, u, v):
        self._kernels["laplacian"](self.queue, (1024, 1024), None, u.data, v.data)

    def read(self, x, row, column):
        return self.number(x[row, column])

    def zeros(self, count):
        return self.arrays.zeros(self.queue, count, np.float32)

    def sum(self, x):
        return self.number(self.arrays.sum(x))
