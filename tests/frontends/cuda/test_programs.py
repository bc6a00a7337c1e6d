"""Whole files, with their host code, defines and headers, and the launches that CUDA rules out."""

import numpy as np
import pytest

import cllab
from cllab.analysis.cuda.compiler import translate
from cllab.frontends.cuda_c import is_cuda

PASTED = """\
#include <stdio.h>
#include <vector>
#include <cuda_runtime.h>
#include "device_launch_parameters.h"
using namespace std;
#define CHECK(call) { cudaError_t e = call; if (e != cudaSuccess) exit(1); }
static std::vector<float> results;
#if 0
void old() {
#endif
namespace demo {
struct Scale {
    float by;
    __device__ float of(float v) const { return by * v; }
    void print() { std::cout << by << std::endl; }
};
template <int TIMES> __global__ void scale(float *x, Scale s) {
    int i = blockIdx.x * blockDim.x + threadIdx.x; x[i] = s.of(x[i]) * TIMES;
}
}
template <int N> void launch(float *x) { demo::scale<N + 1><<<blocks(), 4>>>(x, {}); }
__global__ void hello(size_t n, float tiny) {
    assert(n < 9);
    printf("%zu %lld {%.1f} %s 100%%\\n", n, -(1LL << 40), tiny, "é");
}
int main(int argc, char **argv) {
    float *x; int blocks = 1;
    CHECK(cudaMalloc((void **)&x, 16));
    demo::scale<2><<<blocks, 4>>>(x, {});
    hello<<<blocks, 32>>>(1, 2);
    return 0;
}
"""


@pytest.fixture(scope="module")
def pasted(chosen_device, tmp_path_factory):
    """As Windows saves it."""
    path = tmp_path_factory.mktemp("cuda") / "demo.cu"
    path.write_text(PASTED, encoding="utf-8-sig", newline="\r\n")
    cllab.use(chosen_device, check="never")
    with pytest.warns(cllab.Notice) as notices:
        return cllab.load(path, options="-O3 -arch=sm_80"), [str(each.message) for each in notices]


def test_host_code_is_skipped_with_one_notice(device, pasted):
    program, (notice,) = pasted
    assert "demo.cu, line 7, launch (demo.cu, line 21), main (demo.cu, line 26)." in notice
    assert "hello.over(groups=blocks, local=32)(n, tiny)" in notice
    assert repr(program.scale) == "__global__ void scale(float *x, demo::Scale s)"
    x = np.arange(4, dtype=np.float32)
    program.scale(x, {"by": 1.5})  # its range is inferred
    assert x.tolist() == [0, 3, 6, 9]
    assert program.dtype("Scale").names == ("by",)


def test_printf_and_assert(device, pasted):
    launch = pasted[0].hello.over(groups=1, local=1)
    assert launch(5, 0.5).output == f"5 {-(1 << 40)} {{0.5}} é 100%\n"
    with pytest.raises(cllab.KernelFault, match=r"line 23: assert\(n < 9\) failed in thread 0"):
        launch(9, 0.5)
    assert "ASSERT" not in translate(f"#define NDEBUG\n{PASTED}").text


def test_templates_are_found_through_host_templates():
    source = """
    template <class T, int N> __global__ void fill(T *x) { x[0] = N; }
    template <int N> void run() { fill<float, N><<<1, 1>>>(nullptr); }
    int main() { run<4>(); run<-8>(); }
    """
    assert {each.name for each in translate(source).kernels} == {
        "fill_float_4",
        "fill_float_minus8",
    }


def test_what_host_code_says_counts_even_where_it_does_not_parse():
    source = """
    using std::cout; using std::vector;
    constexpr cudaMemcpyKind KIND = cudaMemcpyHostToDevice;
    std::map<int, float> in;
    __constant__ float w[2] = {1, 2};
    template <int N> __global__ void k(float *in) { in[0] = w[N]; }
    template <int N> void run(float *d) { k<N><<<1, 1>>>(d); }
    template void run<3>(float *);
    int main() {
        cudaMemcpyToSymbol(w, h, 8);
        if (in.size()) k<1><<<1, 1>>>(nullptr); else k<2><<<in.size(), 1>>>(in.data());
    }"""
    translation = translate(source)
    assert {each.name for each in translation.kernels} == {"k_1", "k_2", "k_3"}, translation
    assert [each.name for each in translation.kernels[0].params] == ["in", "w"]
    assert [line for _, line in translation.skipped] == [2, 3, 4, 7, 9]


def test_defines_headers_and_sweeps(device, tmp_path):
    cllab.header("amount.cuh", "__device__ int amount() { return 1; }")
    source = """#include "amount.cuh"
    template <int N> __global__ void add(int *x) {
        static_assert(N < 3);
        for (int i = 0; i < N; i++) x[threadIdx.x * N + i] += amount();
    }
    template __global__ void add<EACH>(int *);"""
    add = cllab.compile(source, language="cuda", defines={"EACH": 2}).add
    cllab.header("amount.cuh", "__device__ int amount() { return 5; }")
    x = np.zeros(4, np.int32)
    add.over(2, local=2)(x)
    assert x.tolist() == [5] * 4
    (tmp_path / "add.cu").write_text(source)
    sizes = {"over": lambda EACH: 4 // EACH, "local": lambda EACH: 4 // EACH}
    for given in (tmp_path / "add.cu", source):
        sweep = cllab.tune(given, [x], defines={"EACH": [2, 4]}, **sizes)
        assert sweep.best_config["EACH"] == 2


@pytest.mark.parametrize(
    ("host", "is_passed"),
    [
        ("#define FILL(to) cudaMemcpyToSymbol(to, h, 4)\nint main() { FILL(t); }", True),
        ("#define FILL() cudaMemcpyToSymbol(t, h, 4)\nint main() { FILL(); }", True),
        ("int main() { cudaGetSymbolAddress(&p, t); }", True),
        ("int main() { cudaMemcpyToSymbol(other, h, 4); /* t */ }", False),
        ("int main() { int t; }", False),
    ],
)
def test_values_that_the_host_may_replace_are_passed(host, is_passed):
    source = f"__device__ int t = 3;\n__global__ void k(int *x) {{ *x = t; }}\n{host}"
    assert [each.name for each in translate(source).kernels[0].params] == ["x", *["t"] * is_passed]


def test_text_is_known_as_cuda():
    assert is_cuda('__global__ void kernel(int *x) { printf("global id"); } // kernel void')
    assert not is_cuda('#include "shim.h"\n__global__ void k(global int *x) {}')
    assert not is_cuda("/* __global__ */ void f() {}")


def test_line_and_file_are_the_users(device):
    cllab.header("here.cuh", "\n\n__device__ int here() { return __LINE__ + __FILE__[0]; }\n")
    cllab.header("unused.cuh", "\n" * 9)
    source = """#include "here.cuh"
    #if !A
    #include "unused.cuh"
    #endif
    __global__ void k(int *x) { x[0] = __LINE__, x[1] = here(), x[2] = __FILE__[0]; }"""
    x = np.zeros(3, np.int32)
    k = cllab.compile(source, language="cuda", defines={"A": 1, "B": 2}).k
    k.over(groups=1, local=1)(x)
    assert x.tolist() == [5, 3 + ord("h"), ord("p")]
    assert "line 5" in str(k.over(groups=1, local=1).check(x[:2]))
    with pytest.raises(cllab.BuildError) as caught:
        cllab.compile(source.replace("here()", "oops"), language="cuda")
    assert [each.line for each in caught.value.diagnostics] == [5]


@pytest.fixture(scope="module")
def warps(chosen_device):
    cllab.use(chosen_device, check="never")
    source = """
    __global__ void apart(int *x) {
        if (threadIdx.x % 2) x[threadIdx.x] = __shfl_xor_sync(~0u, 10, 1);
        else x[threadIdx.x] = __shfl_xor_sync(~0u, 20, 1);
    }
    __global__ void rows(int *x) {
        int at = threadIdx.y * blockDim.x + threadIdx.x;
        if (at % 32 < 8) x[at] = __shfl_sync(0xff, at, 7 - at % 32);
    }
    struct Shape { int rows; bool doubled; };
    struct Csr { Shape shape; const int *starts; struct { float *values; } data; };
    __global__ void firsts(const Csr A, float *y) {
        int row = threadIdx.x;
        if (row < A.shape.rows) y[row] = A.data.values[A.starts[row]] * (1 + A.shape.doubled);
    }
    __constant__ int zeroed[2] = {0};
    __global__ void counted(int *x) {
        __shared__ volatile int s[32];
        s[threadIdx.x] = threadIdx.x;
        s[threadIdx.x]++;
        x[threadIdx.x] = s[threadIdx.x ^ 1] + zeroed[1];
    }
    __global__ void listed(int *x) {
        int i = threadIdx.x, pair[2] = {i++, __shfl_xor_sync(~0u, i, 1)};
        x[pair[0]] = pair[1];
    }
    __global__ void lanes(float3 *v) { (&v[0].x)[threadIdx.x] = threadIdx.x; }
    __global__ void pieces(float *x) {
        __shared__ char first[1];
        extern __shared__ char bytes[];
        extern __shared__ float4 wide[];
        first[0] = 1;
        wide[0] = *(float4 *)x;
        x[0] = ((float *)bytes)[(int)x[1]] + first[(int)x[0]];
    }"""
    return cllab.compile(source, language="cuda")


def test_a_warp_spans_rows_and_may_be_short(device, warps):
    x = np.zeros(40, np.int32)
    warps.rows.over(groups=1, local=(5, 8))(x)
    assert x.tolist() == [*range(7, -1, -1), *[0] * 24, *range(39, 31, -1)]


def test_a_list_keeps_its_order_round_a_shuffle(device, warps):
    x = np.zeros(32, np.int32)
    warps.listed.over(groups=1, local=32)(x)
    assert (x == (np.arange(32) ^ 1) + 1).all()


def test_lanes_that_meet_from_two_calls_are_right_or_refused(device, warps):
    x, launch = np.zeros(32, np.int32), warps.apart.over(groups=1, local=32)
    if "NVIDIA" in device.platform:
        launch(x)
        assert x.tolist() == [10, 20] * 16
    else:
        with pytest.raises(cllab.KernelFault, match=r"line 4: .* at the same call"):
            launch(x)
        assert not x.any()


def test_a_block_is_needed_and_cuda_has_no_offset(device, warps):
    x = np.zeros(2048, np.int32)
    with pytest.raises(cllab.LaunchError, match="needs a block's size"):
        warps.rows.over(64)(x)
    with pytest.raises(cllab.LaunchError, match=r"lanes.over\(groups=4, local=256\)"):
        warps.lanes(np.zeros((2, 3), np.float32))
    with pytest.raises(cllab.LaunchError, match=r"1,?024 threads"):
        warps.rows.over(2048, local=2048)(x)
    with pytest.raises(cllab.LaunchError, match="no offset"):
        warps.lanes.over(3, offset=1)(np.zeros((2, 3), np.float32))


def test_a_struct_of_pointers_is_passed_field_by_field(checking, warps):
    assert repr(warps.firsts).endswith(
        "(Shape A_shape, const int *A_starts, float *A_data_values, float *y)"
    )
    launch, y = warps.firsts.over(4, local=4), np.zeros(2, np.float32)
    launch((2, True), np.int32([0, 2]), np.float32([1, 2, 3]), y)
    assert y.tolist() == [2, 6]
    (finding,) = launch.check((2, True), np.int32([0, 3]), np.float32([1, 2, 3]), y).findings
    assert "A_data_values[3]" in finding.message


def test_a_volatile_increment_is_in_step_and_a_constant_has_a_size(device, warps):
    launch, x = warps.counted.over(groups=1, local=4), np.zeros(4, np.int32)
    launch(x, zeroed=np.int32([0, 10]))
    assert x.tolist() == [12, 11, 14, 13]
    with pytest.raises(cllab.ArgumentError, match="declared with 2 elements"):
        launch(x, zeroed=x.copy())


def test_float3_has_twelve_bytes_on_the_device_too(device, warps):
    v = cllab.zeros((2, 3))
    warps.lanes.over(6, local=6)(v)
    assert v.numpy().tolist() == [[0, 1, 2], [3, 4, 5]]


def test_extern_arrays_are_one_aligned_memory(device, warps):
    x = np.array([0, 3, 5, 7], np.float32)
    findings = warps.pieces.over(1, local=1).check(x, cllab.local(15)).findings
    assert {(each.kind, each.variable) for each in findings} == {("out-of-bounds", "bytes")}
    warps.pieces.over(1, local=1)(x, cllab.local(16))
    assert x[0] == 8
