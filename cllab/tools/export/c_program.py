"""A launch as a C99 program on the OpenCL API."""

import os
import shlex
import textwrap
from collections.abc import Iterator

from cllab.engine.images.sampler import Sampler
from cllab.model.ndrange import Sizes
from cllab.model.signature import Param
from cllab.runtime.protocol import LocalBytes
from cllab.tools.export import c_helpers
from cllab.tools.export.description import Description, Memory, Passed
from cllab.tools.export.files import Content, Program, bytes_of
from cllab.tools.export.spelling import comment, described, numbers_of, paragraph, summary

_TYPES = {
    "i1": "char",
    "i2": "short",
    "i4": "int",
    "i8": "long",
    "f4": "float",
    "u1": "uchar",
    "u2": "ushort",
    "u4": "uint",
    "u8": "ulong",
    "f8": "double",
}
_SUFFIXES = {"float": "f", "uint": "u", "ulong": "u"}
_NO_LITERAL = str(-(2**63))  # C reads it as the negation of a number that is too large
_BYTES_PER_LINE = 12


def c_program(launch: Description, name: str, folder: str) -> Program:
    parts = [
        "\n".join(_heading(launch, name, folder)),
        c_helpers.STATUSES,
        c_helpers.READING,
        *[c_helpers.READ_EXACTLY] * bool(launch.memories),
        *[c_helpers.SAVING] * bool(launch.outputs),
        c_helpers.CHOOSE_DEVICE,
        *["\n".join(_offer_driver(launch))] * bool(launch.driver),
        *[c_helpers.ENLARGE_STACKS] * launch.large_stacks,
        c_helpers.FROM_SPIRV if launch.is_spirv else c_helpers.FROM_SOURCE,
        c_helpers.BUILDING,
        *[c_helpers.MAKE_BUFFER] * any(not each.image for each in launch.memories),
        *[c_helpers.MAKE_IMAGE] * launch.has_images,
        "int main(int argc, char **argv) {",
        textwrap.indent("\n".join(_steps(launch)), "    "),
        "}\n",
    ]
    inputs: dict[str, Content] = {file: [code] for file, code in launch.code_files().items()}
    inputs |= {f"{each.name}.bin": [bytes_of(each.data)] for each in launch.memories}
    return Program("\n".join(parts), inputs, list(map(_output, launch.outputs)))


def _heading(launch: Description, name: str, folder: str) -> Iterator[str]:
    source, built = (shlex.quote(f"./{each}") for each in (name, name.removesuffix(".c")))
    yield "// One launch of an OpenCL kernel. It needs only OpenCL's headers and library."
    yield "//"
    yield from summary(launch.signature, launch.ndrange, "//")
    yield "//"
    yield comment(f"    cc {source} -o {built} -lOpenCL{' -pthread' * launch.large_stacks}", "//")
    yield comment(f"    {built} [part of a device's name]", "//")
    yield ""
    yield f"#define CL_TARGET_OPENCL_VERSION {210 if launch.is_spirv else 120}"
    if launch.is_spirv:
        yield "#define CL_USE_DEPRECATED_OPENCL_1_2_APIS"
    if launch.driver:
        yield "#define _POSIX_C_SOURCE 200112L  // for setenv"
    if launch.large_stacks:
        yield "#ifdef __linux__\n#define _GNU_SOURCE\n#include <pthread.h>\n#endif"
    yield c_helpers.INCLUDES
    yield f"#define FILES {_string(os.fsencode(folder))}"
    yield f'#define CODE "{next(iter(launch.code))}"'
    yield f"#define DEVICE {_string(launch.device.encode())}"
    if launch.driver:
        yield f"#define PLATFORM {_string(launch.platform.encode())}"
        yield f"#define DRIVER {_string(os.fsencode(launch.driver))}"
    yield ""


def _offer_driver(launch: Description) -> Iterator[str]:
    yield c_helpers.OFFER_DRIVER.rstrip()
    for name, value in launch.driver_environment.items():
        yield f"    setenv({_string(name.encode())}, {_string(value.encode())}, 0);"
    yield "}\n"


def _steps(launch: Description) -> Iterator[str]:
    ndrange = launch.ndrange
    yield "cl_int status;"
    yield "find_files(argv[0]);"
    yield "\n// 1. Choose a device, and make a context and a queue for it."
    yield 'const char *wanted = argc < 2 ? "" : argv[1];'
    if launch.large_stacks:
        yield "enlarge_stacks();"
    if launch.driver:
        yield "offer_driver(wanted);"
    yield "cl_device_id device = choose_device(wanted);"
    yield "cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);"
    yield 'check(status, "clCreateContext");'
    yield "cl_command_queue queue ="
    yield "    clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, &status);"
    yield 'check(status, "clCreateCommandQueue");'
    yield "\n// 2. Build the program, and find the kernel in it."
    yield from _build(launch)
    yield f"cl_kernel kernel = find_kernel(program, {_string(launch.kernel.encode())});"
    if launch.memories:
        yield "\n// 3. Copy the arrays to the device."
    for memory in launch.memories:
        yield from _upload(memory)
    if launch.passed:
        yield "\n// 4. Set the arguments."
    for at, (param, passed) in enumerate(zip(launch.signature.params, launch.passed, strict=True)):
        yield from _argument(at, param, passed)
    yield "\n// 5. Launch over the range and the group size, x first, and wait."
    named = {"offset": ndrange.offset, "range": ndrange.sizes, "group": ndrange.local}
    yield from (f"const size_t {n}[] = {_braced(sizes)};" for n, sizes in named.items() if sizes)
    given = ", ".join(name if sizes else "NULL" for name, sizes in named.items())
    yield "cl_event event;"
    yield (
        f"CHECK(clEnqueueNDRangeKernel(queue, kernel, {len(ndrange.sizes)}, {given}, 0, NULL, "
        "&event));"
    )
    yield "CHECK(clWaitForEvents(1, &event));"
    yield "print_time(event, device);"
    if launch.outputs:
        yield "\n// 6. Copy the results back, and save them."
    for memory in launch.outputs:
        yield from _download(memory)
    yield "\n// 7. Release everything."
    yield from _release(launch)
    yield "return 0;"


def _build(launch: Description) -> Iterator[str]:
    options = [_string(" ".join(unit.flags).encode()) for unit in launch.code.values()]
    if len(options) == 1:
        yield "cl_program program = load_program(context, CODE);"
        yield f"status = clBuildProgram(program, 1, &device, {options[0]}, NULL, NULL);"
        yield 'check_build(status, "clBuildProgram", program, device);'
        return
    yield f"cl_program parts[{len(options)}];"
    for at, file in enumerate(launch.code):
        yield f'parts[{at}] = load_program(context, "{file}");'
        yield (
            f"status = clCompileProgram(parts[{at}], 1, &device, {options[at]}, 0, NULL, NULL, "
            "NULL, NULL);"
        )
        yield f'check_build(status, "Compiling {file}", parts[{at}], device);'
    yield "cl_program program ="
    yield f'    clLinkProgram(context, 1, &device, "", {len(options)}, parts, NULL, NULL, &status);'
    yield 'check_build(status, "clLinkProgram", program, device);'


def _upload(memory: Memory) -> Iterator[str]:
    name, data, image = memory.name, memory.data, memory.image
    access = f"CL_MEM_{'READ_WRITE' if memory.written else 'READ_ONLY'}"
    element = f"structs of {data.itemsize} bytes" if data.dtype.names else data.dtype.name
    yield f"const size_t bytes_{name} = {data.nbytes};  // {element}, in the shape {data.shape}"
    yield f'void *host_{name} = read_exactly("{name}.bin", bytes_{name});'
    if not image:
        yield f"cl_mem device_{name} = make_buffer(context, {access}, bytes_{name}, host_{name});"
        return
    fields = ["width", "height", "depth"][: len(image.sizes)]
    sizes = [f".image_{field} = {size}" for field, size in zip(fields, image.sizes, strict=True)]
    if "array" in image.type_name:
        sizes[-1] = f".image_array_size = {image.sizes[-1]}"
    kind = f"CL_MEM_OBJECT_{image.type_name.removesuffix('_t').upper()}"
    order = c_helpers.LATER_ORDERS.get(image.format[0], f"CL_{image.format[0]}")
    yield f"cl_mem device_{name} = make_image("
    yield f"    context, {access}, (cl_image_format){{{order}, CL_{image.format[1]}}},"
    yield f"    (cl_image_desc){{.image_type = {kind}, {', '.join(sizes)}}},"
    yield f"    host_{name});"


def _argument(at: int, param: Param, passed: Passed) -> Iterator[str]:
    def set_to(size: object, value: str) -> str:
        return f"CHECK(clSetKernelArg(kernel, {at}, {size}, {value}));  {comment(str(param), '//')}"

    if isinstance(passed, Memory):
        yield set_to("sizeof(cl_mem)", f"&device_{passed.name}")
    elif isinstance(passed, LocalBytes):
        yield set_to(passed.nbytes, "NULL")
    elif isinstance(passed, Sampler):
        modes = f"CL_{passed.normalized}, CL_ADDRESS_{passed.address}, CL_FILTER_{passed.filter}"
        yield f"cl_sampler sampler_{at} ="
        yield f"    clCreateSampler(context, {modes.upper()}, &status);"
        yield 'check(status, "clCreateSampler");'
        yield set_to("sizeof(cl_sampler)", f"&sampler_{at}")
    elif passed is None:
        yield set_to("sizeof(cl_mem)", "&(cl_mem){NULL}")
    else:
        yield from _value(at, param, passed)
        yield set_to(f"sizeof value_{at}", f"&value_{at}")


def _value(at: int, param: Param, value: bytes) -> Iterator[str]:
    numbers = numbers_of(param, value)
    type_ = _TYPES.get(param.dtype.base.str[1:]) if param.dtype is not None else None
    if numbers and type_ and _NO_LITERAL not in numbers:
        listed = ", ".join(number + _SUFFIXES.get(type_, "") for number in numbers)
        if len(numbers) == 1:
            yield f"const cl_{type_} value_{at} = {listed};"
        elif len(numbers) == 3:  # CUDA's have no fourth lane, as cl_float3 has
            yield f"const cl_{type_} value_{at}[] = {{{listed}}};"
        else:
            yield f"const cl_{type_}{param.lanes} value_{at} = {{{{{listed}}}}};"
        return
    yield from paragraph(described(param, value), "//")
    yield f"const unsigned char value_{at}[] = {{"
    for start in range(0, len(value), _BYTES_PER_LINE):
        yield "    " + " ".join(f"{byte:#04x}," for byte in value[start : start + _BYTES_PER_LINE])
    yield "};"


def _download(memory: Memory) -> Iterator[str]:
    name, image = memory.name, memory.image
    start = f"(queue, device_{name}, CL_TRUE"
    if image:
        region = _braced((*image.sizes, 1, 1)[:3])
        yield f"const size_t origin_{name}[] = {{0, 0, 0}}, region_{name}[] = {region};"
        yield f"CHECK(clEnqueueReadImage{start}, origin_{name}, region_{name}, 0, 0,"
        yield f"                         host_{name}, 0, NULL, NULL));"
    elif memory.data.nbytes:
        yield f"CHECK(clEnqueueReadBuffer{start}, 0, bytes_{name}, host_{name}, 0, NULL, NULL));"
    yield f'save("{_output(memory)}", host_{name}, bytes_{name});'


def _release(launch: Description) -> Iterator[str]:
    for memory in launch.memories:
        yield f"CHECK(clReleaseMemObject(device_{memory.name}));"
        yield f"free(host_{memory.name});"
    for at, passed in enumerate(launch.passed):
        if isinstance(passed, Sampler):
            yield f"CHECK(clReleaseSampler(sampler_{at}));"
    yield "CHECK(clReleaseEvent(event));"
    yield "CHECK(clReleaseKernel(kernel));"
    yield "CHECK(clReleaseProgram(program));"
    if len(launch.code) > 1:
        yield from (f"CHECK(clReleaseProgram(parts[{at}]));" for at in range(len(launch.code)))
    yield "CHECK(clReleaseCommandQueue(queue));"
    yield "CHECK(clReleaseContext(context));"


def _output(memory: Memory) -> str:
    return f"{memory.name}.out.bin"


def _braced(sizes: Sizes) -> str:
    return f"{{{', '.join(map(str, sizes))}}}"


def _string(text: bytes) -> str:
    """An octal escape ends after three digits, where a hexadecimal one would run on."""

    def spelt(byte: int) -> str:
        if chr(byte) in '"\\?':  # two question marks may start a trigraph
            return f"\\{chr(byte)}"
        return chr(byte) if 32 <= byte < 127 else f"\\{byte:03o}"

    return f'"{"".join(map(spelt, text))}"'
