"""The fixed parts of an exported C program. It gets only those that it uses, as -Wall demands."""

from cllab.runtime.quirks import LARGE_STACK_MIB

# The headers of OpenCL 1.2 have no names for these.
LATER_ORDERS = {
    "DEPTH": "0x10BD /* CL_DEPTH */",
    "sRGBA": "0x10C1 /* CL_sRGBA */",
    "sBGRA": "0x10C2 /* CL_sBGRA */",
    "ABGR": "0x10C3 /* CL_ABGR */",
}

INCLUDES = """\
#ifdef __APPLE__
#define CL_SILENCE_DEPRECATION
#include <OpenCL/opencl.h>
#else
#include <CL/cl.h>
#endif
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
"""

STATUSES = r"""#define FAIL(...) (fprintf(stderr, __VA_ARGS__), exit(1))
#define CHECK(call) check(call, #call)
#define NAME(status) case status: return #status;

static const char *status_name(cl_int status) {
    switch (status) {
        NAME(CL_DEVICE_NOT_AVAILABLE) NAME(CL_MEM_OBJECT_ALLOCATION_FAILURE)
        NAME(CL_OUT_OF_RESOURCES) NAME(CL_OUT_OF_HOST_MEMORY) NAME(CL_IMAGE_FORMAT_NOT_SUPPORTED)
        NAME(CL_BUILD_PROGRAM_FAILURE) NAME(CL_COMPILE_PROGRAM_FAILURE)
        NAME(CL_LINK_PROGRAM_FAILURE) NAME(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
        NAME(CL_INVALID_VALUE) NAME(CL_INVALID_BUILD_OPTIONS) NAME(CL_INVALID_KERNEL_NAME)
        NAME(CL_INVALID_ARG_INDEX) NAME(CL_INVALID_ARG_VALUE) NAME(CL_INVALID_ARG_SIZE)
        NAME(CL_INVALID_KERNEL_ARGS) NAME(CL_INVALID_WORK_GROUP_SIZE)
        NAME(CL_INVALID_WORK_ITEM_SIZE) NAME(CL_INVALID_GLOBAL_WORK_SIZE)
        NAME(CL_INVALID_BUFFER_SIZE) NAME(CL_INVALID_IMAGE_SIZE) NAME(CL_INVALID_OPERATION)
    }
    return "an error that cl.h lists";
}

// Every OpenCL call gives a status. A failure that nobody looks at shows only as wrong numbers.
static void check(cl_int status, const char *what) {
    if (status != CL_SUCCESS) FAIL("%s failed with %s (%d).\n", what, status_name(status), status);
}

static void *allocate(size_t bytes) {
    void *memory = calloc(bytes + 1, 1);  // with room to end a string
    if (!memory) FAIL("There is no memory for %zu bytes.\n", bytes);
    return memory;
}
"""

READING = r"""static char folder[4096];

static FILE *open_file(const char *name, const char *mode) {
    char path[sizeof folder + 128];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return fopen(path, mode);
}

// The folder lies beside the executable, beside this source file, or in the current folder.
static void find_files(const char *executable) {
    const char *neighbours[] = {executable, __FILE__, ""};
    for (int i = 0; i < 3; i++) {
        const char *last = strrchr(neighbours[i], '/');
#ifdef _WIN32
        if (strrchr(neighbours[i], '\\') > last) last = strrchr(neighbours[i], '\\');
#endif
        int length = last ? (int)(last + 1 - neighbours[i]) : 0;
        snprintf(folder, sizeof folder, "%.*s%s", length, neighbours[i], FILES);
        FILE *file = open_file(CODE, "rb");
        if (file) {
            fclose(file);
            return;
        }
    }
    FAIL("Cannot read %s/%s. Keep that folder beside this program.\n", FILES, CODE);
}

static void *read_file(const char *name, size_t *bytes) {
    FILE *file = open_file(name, "rb");
    long length = file && !fseek(file, 0, SEEK_END) ? ftell(file) : -1;
    if (length < 0) FAIL("Cannot read %s/%s.\n", folder, name);
    rewind(file);
    void *data = allocate(*bytes = (size_t)length);
    if (fread(data, 1, *bytes, file) != *bytes) FAIL("Cannot read %s/%s.\n", folder, name);
    fclose(file);
    return data;
}
"""

READ_EXACTLY = r"""static void *read_exactly(const char *name, size_t bytes) {
    size_t found;
    void *data = read_file(name, &found);
    if (found != bytes) FAIL("%s/%s has %zu bytes, not %zu.\n", folder, name, found, bytes);
    return data;
}
"""

SAVING = r"""static void save(const char *name, const void *data, size_t bytes) {
    FILE *file = open_file(name, "wb");
    if (!file || fwrite(data, 1, bytes, file) != bytes || fclose(file))
        FAIL("Cannot write %s/%s.\n", folder, name);
    printf("Saved %s beside the inputs.\n", name);
}
"""

ENLARGE_STACKS = f"""\
// PoCL keeps a whole work-group's private arrays on the stack of a thread that it starts.
static void enlarge_stacks(void) {{
#ifdef __GLIBC__
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) ||
        pthread_attr_setstacksize(&attributes, {LARGE_STACK_MIB} << 20) ||
        pthread_setattr_default_np(&attributes) || pthread_attr_destroy(&attributes))
        FAIL("Cannot enlarge the stacks of new threads.\\n");
#endif
}}
"""

OFFER_DRIVER = """\
#ifdef _WIN32
#define setenv(name, value, overwrite) (void)(getenv(name) || _putenv_s(name, value))
#endif

// OpenCL may not find the driver that this was exported from, unless it is told where.
static void offer_driver(const char *wanted) {
    FILE *file = fopen(DRIVER, "rb");
    if (!file) return;
    fclose(file);
    if (contains(DEVICE, wanted) || contains(PLATFORM, wanted))
        setenv("OCL_ICD_VENDORS", DRIVER, 0);  // which hides the other drivers
    setenv("OCL_ICD_FILENAMES", DRIVER, 0);
"""

CHOOSE_DEVICE = r"""static int contains(const char *text, const char *part) {
    for (size_t i = 0; part[i];) {
        if (!text[i]) return 0;
        if (tolower((unsigned char)text[i]) == tolower((unsigned char)part[i])) i++;
        else text++, i = 0;
    }
    return 1;
}

// Of those with that text in their name: the one that this was exported from, or a GPU.
static cl_device_id choose_device(const char *wanted) {
    cl_platform_id platforms[32];
    cl_device_id devices[32], chosen = NULL;
    cl_uint platform_count = 0, count;
    int best = -1;
    cl_int status = clGetPlatformIDs(32, platforms, &platform_count);
    if (status != -1001) check(status, "clGetPlatformIDs");  // which means that there are none
    for (cl_uint p = 0; p < platform_count && p < 32; p++) {
        status = clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, 32, devices, &count);
        if (status == CL_DEVICE_NOT_FOUND) continue;
        check(status, "clGetDeviceIDs");
        for (cl_uint d = 0; d < count && d < 32; d++) {
            char name[512], platform[512];
            cl_device_type type;
            CHECK(clGetPlatformInfo(platforms[p], CL_PLATFORM_NAME, 512, platform, NULL));
            CHECK(clGetDeviceInfo(devices[d], CL_DEVICE_NAME, 512, name, NULL));
            CHECK(clGetDeviceInfo(devices[d], CL_DEVICE_TYPE, sizeof type, &type, NULL));
            int is_gpu = (type & ~CL_DEVICE_TYPE_DEFAULT) == CL_DEVICE_TYPE_GPU;
            int score = 2 * contains(name, DEVICE) + is_gpu;
            if (score > best && (contains(name, wanted) || contains(platform, wanted)))
                best = score, chosen = devices[d];
        }
    }
    if (!chosen && !*wanted) FAIL("OpenCL finds no device. Install your GPU's driver, or PoCL.\n");
    if (!chosen) FAIL("No device has '%s' in its name. Is its OpenCL driver installed?\n", wanted);
    if (!*wanted && best < 2)
        fprintf(stderr, "OpenCL does not find %s, so another device is used.\n", DEVICE);
    return chosen;
}

static void print_time(cl_event event, cl_device_id device) {
    char name[512];
    cl_ulong start, end;
    CHECK(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL));
    CHECK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL));
    CHECK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL));
    printf("The kernel took %.3f ms on %s.\n", (double)(end - start) / 1e6, name);
}
"""

_LOAD = """\
static cl_program load_program(cl_context context, const char *name) {{
    cl_int status;
    size_t bytes;
    char *code = read_file(name, &bytes);
    cl_program program = {function}(context, {arguments}, &status);
    check(status, "{function}");
    free(code);
    return program;
}}
"""
FROM_SOURCE = _LOAD.format(
    function="clCreateProgramWithSource", arguments="1, (const char **)&code, &bytes"
)
FROM_SPIRV = _LOAD.format(function="clCreateProgramWithIL", arguments="code, bytes")

BUILDING = r"""// The compiler's messages are in the build log, which has to be asked for.
static void check_build(cl_int status, const char *what, cl_program program, cl_device_id device) {
    if (status != CL_SUCCESS && program) {
        size_t bytes;
        CHECK(clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, 0, NULL, &bytes));
        char *log = allocate(bytes);
        CHECK(clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, bytes, log, NULL));
        fprintf(stderr, "%s\n", log);
        free(log);
    }
    check(status, what);
}

static cl_kernel find_kernel(cl_program program, const char *name) {
    cl_int status;
    cl_kernel kernel = clCreateKernel(program, name, &status);
    if (status == CL_INVALID_KERNEL_NAME) {  // PoCL renames one that has a built-in's name
        char renamed[256];
        snprintf(renamed, sizeof renamed, "_cl_%.250s", name);
        kernel = clCreateKernel(program, renamed, &status);
    }
    check(status, "clCreateKernel");
    return kernel;
}
"""

MAKE_BUFFER = """\
static cl_mem make_buffer(cl_context context, cl_mem_flags access, size_t bytes, void *data) {
    cl_int status;
    if (!bytes) bytes = 1;  // OpenCL has no empty buffers
    cl_mem buffer = clCreateBuffer(context, access | CL_MEM_COPY_HOST_PTR, bytes, data, &status);
    check(status, "clCreateBuffer");
    return buffer;
}
"""

MAKE_IMAGE = """\
static cl_mem make_image(cl_context context, cl_mem_flags access, cl_image_format format,
                         cl_image_desc about, void *pixels) {
    cl_int status;
    cl_mem image =
        clCreateImage(context, access | CL_MEM_COPY_HOST_PTR, &format, &about, pixels, &status);
    check(status, "clCreateImage");
    return image;
}
"""
