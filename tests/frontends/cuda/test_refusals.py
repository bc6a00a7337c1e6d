"""What cannot be lowered rightly is refused, by name and on its line."""

import re

import pytest

import cllab
from cllab.analysis.cuda.compiler import translate

HEAD = "__global__ void k(float *x, int n) {"


def inside(body, before=""):
    return f"{before}\n{HEAD}\n{body}\n}}"


# Each is refused on the line that ends with //!
REFUSED = {
    "lambdas": inside("auto f = [](int v) { return v; }; //!"),
    "recursion": inside(
        "x[0] = f(n);", "__device__ int f(int n) {\nreturn n ? f(n - 1) : 0; //!\n}"
    ),
    "new is not": inside(
        "float *p = new float[4]; //!", "__device__ void *operator new[](size_t);"
    ),
    "malloc and free": inside("void *p = malloc(4); //!"),
    "inline PTX": inside('asm("exit;"); //!'),
    "16-bit floats": inside("__half h; //!"),
    "cooperative groups": inside("cooperative_groups::this_thread_block().sync(); //!"),
    "textures": inside("x[0] = tex2D(n, 0, 0); //!"),
    "long double": inside("long double v = 1; //!"),
    "__int128": inside("__int128 v = 1; //!"),
    "static variables": inside("static int calls; //!"),
    "pointers to functions": inside("int (*p)() = f; //!", "__device__ int f() { return 1; }"),
    "made from an integer": inside("*(float *)(size_t)x = 1; //!"),
    "both to shared memory and to global": inside(
        "__shared__ float s[1];\nfloat *p = s;\nif (n) p = x; //!\n*p = 1;"
    ),
    "only point to global": inside("float v;\nS s = {&v}; //!", "struct S { float *p; };"),
    "own variable": inside("int v = 0;\natomicAdd(&v, 1); //!"),
    "writes to constant": inside("t[n] = 1; //!", "__device__ int t[2] = {1, 2};"),
    "inheritance": inside("B b;", "struct A { int a; };\nstruct B : A { int b; }; //!"),
    "virtual": inside("A a;", "struct A {\n__device__ virtual int f() { return 1; } //!\n};"),
    "destructors": inside(
        "A<int> a;", "template <class T> struct A { T *p;\n__device__ ~A() { *p = 1; } //!\n};"
    ),
    "way to be copied": inside(
        "A a = {};", "struct A {\n__device__ void operator=(const A &); //!\n};"
    ),
    "bit-fields": inside("A a;", "struct A {\nint a : 3; //!\n};"),
    "packed": inside("A a;", "struct __attribute__((packed)) A { char c;\nint i; //!\n};"),
    "uses another field": inside("A a = {n};", "struct A { int a;\nint b = a; //!\n};"),
    "structured bindings": inside("auto [a, b] = make_int2(1, 2); //!"),
    "kind of expression": inside("n = n ?: 2; //!"),
    "before an if's condition": inside("if (n = 2; n) x[0] = 1; //!"),
    "statement before an if": inside("bool b;\nif (b = n /* ; */; n == 1) x[0] = 1; //!"),
    "this if, in a macro": inside(
        "bool b;\nIF(b = n, n == 1) n++; //!", "#define IF(a, b) if (a; b)"
    ),
    "this for, in a macro": inside("FOR(n && (n = 2), n--); //!", "#define FOR(a, b) for (a; b;)"),
    "may be to a named constant": inside("const int &r = n ? n : N; //!", "const int N = 2;"),
    "returning a reference": inside(
        "n = f(n);",
        "const int N = 2;\n__device__ const int &f(const int &a) { return a > N ? N : a; } //!",
    ),
    "keeping the address": inside(
        "n = *f();",
        "const int N = 2;\n__device__ const int *f() {\nconst int *p = &N; //!\nreturn p; }",
    ),
    "gives out pointers": inside(
        "const int *p; f(&p); n = *p;",
        "const int N = 2;\n__device__ void f(const int **out) {\n*out = &N; //!\n}",
    ),
    "pointer to a constant": inside(
        "n = g();",
        "const int N = 2;\n__device__ const int &f(const int &a) { return a; }\n"
        "__device__ const int &g() { return f(N); } //!",
    ),
    "constructor that is not named": inside(
        "V v, all[1] = {v}; //!",
        "struct V { int a; V() = default; template <class T> __device__ V(T &other); };",
    ),
    "unnamed unions": inside("union { int i; float f; }; n = i; //!"),
    "declaration in this place": inside("while (int m = n--) x[m] = 1; //!"),
    "designators": inside("int2 v = {.y = 1, .x = 2}; //!"),
    "would print garbage": inside('printf("%d", x[0]); //!'),
    "switch is not supported": inside("switch (n) { //!\ncase 1: __syncwarp(); }"),
    "goto": inside("goto end; //!\nend: __syncwarp();"),
    "defined nowhere": inside("f(); //!", "__device__ void f();"),
    "Put __device__": inside("f(); //!", "void f() {}"),
    "host function|__host__ function": inside(
        "g();", "void f() { oops(); }\n__host__ __device__ void g() {\nf(); //!\n}"
    ),
    "variable": inside("x[0] = total; //!", "int total = 3;"),
    "constant": inside("float v[n]; //!"),
    "pointer to pointers": "__global__ void k(\nfloat **rows) {} //!",
    "holds pointers": "struct M { float *p; };\n__global__ void k(M *m) {} //!",
    "'oops'": inside("x[f()] = 1;", "constexpr int f() {\noops; //!\nreturn 1; }"),
    "two things": inside("x[0] = ::n;", "__constant__ int n; //!"),
    r"template __global__ void k<...>\(T \*\)": (
        "template <class T>\n__global__ void k(T *x) {} //!"
    ),
    "This is OpenCL C": "kernel void k(global int *x) {} //!",
    "write __syncthreads": inside("barrier(CLK_LOCAL_MEM_FENCE); //!"),
    "delete this line": inside("", '#include "book.h" //!'),
    "not found": inside("", "#include <settings.h> //!"),
    # A broken declaration is skipped as host code, until device code turns out to need it.
    "flaot": inside("P p;", "struct P {\nflaot x; //!\n};"),
    "'size'": inside("x[N] = 1;", "const int N = size(); //!"),
    "did you mean 'blockDim'": inside("n = blockdim.x; //!"),
    "typedef redefinition": inside("", "typedef float real;\ntypedef double real; //!"),
    "of 'warpSize'": inside("", "const int warpSize = 16; //!"),
    "BUFSIZ": inside("", "const int N = 4;\nnamespace a { const int N = BUFSIZ; } //!"),
    "'vector'": inside(
        "",
        "template <class T> struct S {};\n"
        "template <class T> struct S<T *> { std::vector<T> v; }; //!",
    ),
    "'cout'": inside("", "namespace a { __device__ void f(); }\nusing a::f, std::cout; //!"),
    "test it with #ifdef": inside("", "#if INT_FAST32_MAX > 2 //!\n#endif"),
    "'__global'": inside("", "__global void f(float *x) {} //!"),
    "in a union": inside("U u;", "union U { int i;\nfloat f = 1.5f; }; //!"),
    "not named": inside(
        "V v[1] = {{1, 2}}; //!",
        "struct V { int a, b; template <class T> __device__ V(T a, T b); };",
    ),
    "constructor of B": inside(
        "C c{}; //!",
        "struct B { int v; template <class T = int> __device__ B(); }; struct C { B b; };",
    ),
    "redefinition": inside("float3 v;", "struct float3 { double x, y, z; }; //!"),
    "expected": inside("x[0] = M_PI;", "const float M_PI = 3; //!"),
    "static assertion": inside("", "static_assert(sizeof(int) == 8); //!"),
    "not allowed here": f"void host() {{\n{HEAD} }} //!",
}


@pytest.mark.parametrize("said", REFUSED)
def test_it_is_refused_on_its_line(said):
    source = REFUSED[said]
    translation = translate(source)
    first = translation.messages[0]
    assert not translation.text
    assert re.search(said, f"{first.text}. {first.hint}")
    assert (first.severity, first.line) == ("error", source[: source.index("//!")].count("\n") + 1)


def test_an_error_in_a_header_is_shown_there(device, tmp_path):
    (tmp_path / "parts.cuh").write_text(
        "// é\n__device__ int f() { /* é */ static int n; return n; }"
    )
    (tmp_path / "k.cu").write_text(inside("x[0] = f();", '#include "parts.cuh"'))
    with pytest.raises(cllab.BuildError) as caught:
        cllab.load(tmp_path / "k.cu")
    (found,) = caught.value.diagnostics
    assert (found.file, found.line) == ("parts.cuh", 2)
    assert found.source_line[found.column - 1 :].startswith("n;")


def test_the_limits_are_those_of_opencl_c(device):
    with pytest.raises(cllab.BuildError, match="nested deeper than the limit of 256"):
        cllab.compile(inside(f"n = {'(' * 300}1{')' * 300};"), language="cuda")
    deep = translate(inside(f"n = {'(n - ' * 240}1{')' * 240}{' + n' * 1000};"))
    assert deep.text.count("n") > 1240


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"language": "c"}, '"opencl" or "cuda"'),
        ({"link": "maths"}, "Make it a header"),
        ({"options": "-cl-std=CL2.0"}, "only for OpenCL C"),
    ],
)
def test_settings_that_do_not_fit(device, settings, said):
    with pytest.raises(cllab.Error, match=said):
        cllab.compile(inside(""), **{"language": "cuda"} | settings)
