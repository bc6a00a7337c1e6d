"""A launch as a Python program on plain pyopencl."""

import io
import shlex
import textwrap
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cllab.engine.images.sampler import Sampler
from cllab.model.signature import Param
from cllab.runtime.protocol import LocalBytes
from cllab.runtime.quirks import LARGE_STACK_MIB
from cllab.tools.export.description import Description, Memory, Passed
from cllab.tools.export.files import Content, Program, bytes_of
from cllab.tools.export.spelling import comment, described, numbers_of, paragraph, summary

_IMPORTS = """\
import sys
import warnings
from pathlib import Path

import numpy as np
import pyopencl as cl
"""

_OFFER_DRIVER = '''
def offer_driver(wanted):
    """OpenCL may not find the driver that this was exported from, unless it is told where."""
    if os.path.exists(DRIVER):
        if wanted.lower() in f"{DEVICE} ({PLATFORM})".lower():
            os.environ.setdefault("OCL_ICD_VENDORS", DRIVER)  # which hides the other drivers
        os.environ.setdefault("OCL_ICD_FILENAMES", DRIVER)
'''

_ENLARGE_STACKS = f'''
def enlarge_stacks():
    """PoCL keeps a whole work-group's private arrays on the stack of a thread that it starts."""
    libc = ctypes.CDLL(None) if sys.platform == "linux" else None
    if hasattr(libc, "pthread_setattr_default_np"):
        attributes = (ctypes.c_uint64 * 16)()  # room for a pthread_attr_t
        libc.pthread_attr_init(attributes)
        libc.pthread_attr_setstacksize(attributes, ctypes.c_size_t({LARGE_STACK_MIB} << 20))
        libc.pthread_setattr_default_np(attributes)
'''

_CHOOSE_DEVICE = '''
def choose_device(wanted):
    """Of those with that text in their name: the one that this was exported from, or a GPU."""
    found = [device for platform in cl.get_platforms() for device in platform.get_devices()]
    names = [f"{device.name.strip()} ({device.platform.name.strip()})" for device in found]
    fitting = [device for device, name in zip(found, names) if wanted.lower() in name.lower()]
    if not fitting:
        sys.exit(f"No device has {wanted!r} in its name. Found: {', '.join(names) or 'none'}.")
    if not wanted and DEVICE not in [device.name.strip() for device in found]:
        print(f"OpenCL does not find {DEVICE}, so another device is used.", file=sys.stderr)
    gpus = [d for d in fitting if d.type & ~cl.device_type.DEFAULT == cl.device_type.GPU]
    return max(fitting, key=lambda d: (d.name.strip() == DEVICE, d in gpus))
'''

_COMPILE = '''
def compile_file(context, name, options):
    """One of the files that are linked together."""
    warnings.filterwarnings("ignore", "Pre-build attribute access")  # about pyopencl's cache
    program = cl.Program(context, (FILES / name).read_text(encoding="utf-8"))
    try:
        return program.compile(options)
    except cl.Error:
        log = program.get_build_info(context.devices[0], cl.program_build_info.LOG)
        print(log, file=sys.stderr)
        raise


def link(context, parts):
    try:
        return cl.link_program(context, parts)
    except cl.Error as error:
        print(f"{error}. Is each function defined exactly once?", file=sys.stderr, flush=True)
        os._exit(1)  # Intel's driver crashes if this error is freed
'''

_FIND_KERNEL = '''
def find_kernel(program, name):
    """PoCL renames a kernel that has the name of a built-in function."""
    renamed = f"_cl_{name}" in program.kernel_names.split(";")
    return cl.Kernel(program, f"_cl_{name}" if renamed else name)
'''

_LOAD = """
def load(name, dtype, shape):
    array = np.load(FILES / name)
    if (array.dtype.name, array.shape) != (dtype, shape) or not array.dtype.isnative:
        sys.exit(f"{name} has {array.shape} of {array.dtype}, not {shape} of {dtype}.")
    return np.ascontiguousarray(array)
"""

_MAKE_BUFFER = """
def make_buffer(context, access, array):
    if not array.nbytes:  # OpenCL has no empty buffers
        return cl.Buffer(context, access, 1)
    return cl.Buffer(context, access | cl.mem_flags.COPY_HOST_PTR, hostbuf=array)
"""

_MAKE_IMAGE = '''
def make_image(context, access, kind, sizes, image_format, pixels):
    """The sizes are x first, with the layers of an image array last."""
    layered = kind in (cl.mem_object_type.IMAGE1D_ARRAY, cl.mem_object_type.IMAGE2D_ARRAY)
    about = cl.ImageDescriptor()
    about.image_type, about.shape, about.array_size = kind, sizes, sizes[-1] if layered else 0
    about.pitches, about.num_mip_levels, about.num_samples, about.buffer = (0, 0), 0, 0, None
    flags = access | cl.mem_flags.COPY_HOST_PTR
    return cl.Image(context, flags, image_format, desc=about, hostbuf=pixels)
'''

_END = """
if __name__ == "__main__":
    warnings.simplefilter("ignore", cl.CompilerWarning)  # some drivers log every good build
    try:
        main(" ".join(sys.argv[1:]))
    except cl.Error as error:  # pyopencl checks every status, and adds the log of a failed build
        sys.exit(str(error))
"""

_NUMBERED_ORDERS = {"ARGB": "0x10B7", "DEPTH": "0x10BD"}  # pyopencl has no names for these
_BYTES_PER_LINE = 32


def python_program(launch: Description, name: str, folder: str) -> Program:
    parts = [
        "\n".join(_heading(launch, name, folder)),
        *[_OFFER_DRIVER + _driver_settings(launch)] * bool(launch.driver),
        *[_ENLARGE_STACKS] * launch.large_stacks,
        _CHOOSE_DEVICE,
        *[_COMPILE] * (len(launch.code) > 1),
        _FIND_KERNEL,
        *[_LOAD] * bool(launch.memories),
        *[_MAKE_BUFFER] * any(not each.image for each in launch.memories),
        *[_MAKE_IMAGE] * launch.has_images,
        "\ndef main(wanted):\n" + textwrap.indent("\n".join(_steps(launch)), "    ") + "\n",
        _END,
    ]
    code = {file: [content] for file, content in launch.code_files().items()}
    data = {f"{each.name}.npy": _npy(_storable(each.data)) for each in launch.memories}
    return Program("\n".join(parts), {**code, **data}, list(map(_output, launch.outputs)))


def _heading(launch: Description, name: str, folder: str) -> Iterator[str]:
    yield "# One launch of an OpenCL kernel. It needs only numpy and pyopencl."
    yield "#"  # Python would look for an encoding in these two lines
    yield from summary(launch.signature, launch.ndrange, "#")
    yield "#"
    yield comment(f"    python {shlex.quote(name)} [part of a device's name]", "#")
    yield ""
    if launch.large_stacks:
        yield "import ctypes"
    yield "import os\n" * (bool(launch.driver) or len(launch.code) > 1) + _IMPORTS
    yield f"FILES = Path(__file__).resolve().parent / {_string(folder)}"
    yield f"DEVICE = {_string(launch.device)}"
    if launch.driver:
        yield f"PLATFORM = {_string(launch.platform)}"
        yield f"DRIVER = {_string(launch.driver)}"
    yield ""


def _driver_settings(launch: Description) -> str:
    return "".join(
        f"        os.environ.setdefault({_string(name)}, {_string(value)})\n"
        for name, value in launch.driver_environment.items()
    )


def _steps(launch: Description) -> Iterator[str]:
    yield "# 1. Choose a device, and make a context and a queue for it."
    if launch.large_stacks:
        yield "enlarge_stacks()"
    if launch.driver:
        yield "offer_driver(wanted)"
    yield "device = choose_device(wanted)"
    yield "context = cl.Context([device])"
    yield "timed = cl.command_queue_properties.PROFILING_ENABLE"
    yield "queue = cl.CommandQueue(context, properties=timed)"
    yield "\n# 2. Build the program, and find the kernel in it."
    yield from _build(launch)
    yield f"kernel = find_kernel(program, {_string(launch.kernel)})"
    if launch.memories:
        yield "\n# 3. Copy the arrays to the device."
    for memory in launch.memories:
        yield from _upload(memory)
    if launch.passed:
        yield "\n# 4. Set the arguments."
    for at, (param, passed) in enumerate(zip(launch.signature.params, launch.passed, strict=True)):
        yield from _argument(at, param, passed)
    ndrange = launch.ndrange
    offset = f", global_work_offset={ndrange.offset}" if ndrange.offset else ""
    yield "\n# 5. Launch over the range and the group size, x first, and wait."
    yield (
        f"event = cl.enqueue_nd_range_kernel(queue, kernel, {ndrange.sizes}, {ndrange.local}"
        f"{offset})"
    )
    yield "event.wait()"
    yield "milliseconds = (event.profile.end - event.profile.start) / 1e6"
    yield 'print(f"The kernel took {milliseconds:.3f} ms on {device.name.strip()}.")'
    if launch.outputs:
        yield "\n# 6. Copy the results back, and save them."
    for memory in launch.outputs:
        yield from _download(memory)


def _build(launch: Description) -> Iterator[str]:
    options = {file: _string(" ".join(unit.flags)) for file, unit in launch.code.items()}
    if len(options) > 1:
        yield "parts = ["
        yield from (f'    compile_file(context, "{file}", {options[file]}),' for file in options)
        yield "]"
        yield "program = link(context, parts)"
        return
    [file] = options
    reading = "read_bytes()" if launch.is_spirv else 'read_text(encoding="utf-8")'
    yield f'code = (FILES / "{file}").{reading}'
    yield f"program = cl.Program(context, code).build(options={options[file]})"


def _upload(memory: Memory) -> Iterator[str]:
    name, image = memory.name, memory.image
    access = f"cl.mem_flags.{'READ_WRITE' if memory.written else 'READ_ONLY'}"
    data = _storable(memory.data)
    yield f'host_{name} = load("{name}.npy", "{data.dtype.name}", {data.shape})'
    if not image:
        yield f"device_{name} = make_buffer(context, {access}, host_{name})"
        return
    order = _NUMBERED_ORDERS.get(image.format[0], f"cl.channel_order.{image.format[0]}")
    kind = f"cl.mem_object_type.{image.type_name.removesuffix('_t').upper()}"
    yield f"device_{name} = make_image("
    yield f"    context, {access}, {kind}, {image.sizes},"
    yield f"    cl.ImageFormat({order}, cl.channel_type.{image.format[1]}), host_{name},"
    yield ")"


def _argument(at: int, param: Param, passed: Passed) -> Iterator[str]:
    note = comment(str(param), "#")
    if isinstance(passed, Memory):
        yield f"kernel.set_arg({at}, device_{passed.name})  {note}"
    elif isinstance(passed, LocalBytes):
        yield f"kernel.set_arg({at}, cl.LocalMemory({passed.nbytes}))  {note}, in bytes"
    elif isinstance(passed, Sampler):
        address, filter_ = passed.address.upper(), passed.filter.upper()
        modes = f"{passed.normalized}, cl.addressing_mode.{address}, cl.filter_mode.{filter_}"
        yield f"sampler_{at} = cl.Sampler(context, {modes})"
        yield f"kernel.set_arg({at}, sampler_{at})  {note}"
    elif passed is None:
        yield f"kernel.set_arg({at}, np.uintp(0))  {note}, a null pointer"
    elif param.dtype is not None and (numbers := numbers_of(param, passed)):
        type_, listed = f"np.{param.dtype.base.name}", ", ".join(numbers)
        value = f"np.array([{listed}], {type_})" if param.dtype.shape else f"{type_}({listed})"
        yield f"kernel.set_arg({at}, {value})  {note}"
    else:
        yield from paragraph(described(param, passed), "#")
        yield f"kernel.set_arg({at}, bytes.fromhex("
        for start in range(0, len(passed), _BYTES_PER_LINE):
            yield f'    "{passed[start : start + _BYTES_PER_LINE].hex(" ", -4)}"'
        yield "))"


def _download(memory: Memory) -> Iterator[str]:
    host, device, image = f"host_{memory.name}", f"device_{memory.name}", memory.image
    if image and "1d" in image.type_name:
        yield "# pyopencl's enqueue_copy does not take 1D images."
        yield f"cl._cl._enqueue_read_image(queue, {device}, (0,), {image.sizes}, {host})"
    elif image:
        box = f"origin={(0,) * len(image.sizes)}, region={image.sizes}"
        yield f"cl.enqueue_copy(queue, {host}, {device}, {box})"
    elif memory.data.nbytes:
        yield f"cl.enqueue_copy(queue, {host}, {device})"
    yield f'np.save(FILES / "{_output(memory)}", {host})'
    yield f'print("Saved {_output(memory)} beside the inputs.")'


def _output(memory: Memory) -> str:
    return f"{memory.name}.out.npy"


def _string(text: str) -> str:
    spelt = repr(text)
    return spelt if '"' in text or "'" in text else f'"{spelt[1:-1]}"'


def _storable(data: NDArray[Any]) -> NDArray[Any]:
    """What a .npy file cannot describe, such as a union, gets a last axis of bytes."""
    try:
        np.lib.format.read_array_header_1_0(io.BytesIO(_header(data)[np.lib.format.MAGIC_LEN :]))
    except ValueError:
        return np.ndarray((*data.shape, data.itemsize), np.uint8, bytes_of(data))
    return data


def _npy(data: NDArray[Any]) -> Content:
    return [_header(data), bytes_of(data)]


def _header(data: NDArray[Any]) -> bytes:
    descr, header = data.dtype.descr if data.dtype.names else data.dtype.str, io.BytesIO()
    about = {"descr": descr, "fortran_order": False, "shape": data.shape}
    np.lib.format.write_array_header_1_0(header, about)
    return header.getvalue()
