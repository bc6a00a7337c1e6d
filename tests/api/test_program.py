import pickle
import time
import warnings

import numpy as np
import psutil
import pytest

import cllab
from cllab.analysis.service import reader
from tests.kernels import floats
from tests.shells import run_script

pytestmark = pytest.mark.usefixtures("device")

SCALE = "// café\nkernel void scale(global float *x) {\n    x[get_global_id(0)] *= FACTOR;\n}\n"

WILD = r"""
#define REAL float
#define MAKE(name, T) __kernel void name(__global T *restrict p) { p[get_global_id(0)] = 1; }
typedef uint count_t;
typedef enum { LOW, HIGH } level;
typedef struct { uchar tag; float w; } Item;
MAKE(made, short)
#if __OPENCL_VERSION__ >= 120
kernel void branch(global long *p) {}
#else
kernel void branch(global char *p) {}
#endif
__attribute__((work_group_size_hint(1, 1, 1))) kernel void
odd(REAL const scale, /* a, comment */ global count_t in[], level mode, global half *h, float8 v) {
    in[0] = mode + scale + vload_half(0, h) + v.s7;
}
kernel void dot(global float *step, int length) { step[0] = length; }
kernel void nothing(void) {}
kernel void items(global Item *items, Item extra) {
    items[get_global_id(0)].w += extra.w + items[get_global_id(0)].tag++;
}
kernel void spatial(global float3 *p, global uchar3 *c) {
    size_t i = get_global_id(0);
    p[i] = p[i].zyx;
    c[i] += (uchar3)(1, 2, 3);
}
kernel void conjugate(global float2 *z, global uchar *flag) {
    size_t i = get_global_id(0);
    z[i].y = -z[i].y;
    flag[i] = z[i].y < 0 ? 7 : 0;
}
"""


@pytest.fixture
def wild():
    return cllab.compile(WILD)


def builds(action):
    with cllab.profile() as recorded:
        action()
    return sum(span.kind == "build" for span in recorded.spans)


def scaled(program):
    x = floats(3)
    program.scale.over(3)(x)
    return x.tolist()


def test_signatures_come_from_the_compilers(wild):
    assert list(wild.kernels)[:5] == ["made", "branch", "odd", "dot", "nothing"]
    assert wild.made.params[0].dtype == np.int16
    assert wild.branch.params[0].dtype == np.int64
    assert [p.dtype.itemsize for p in wild.odd.params] == [4, 4, 4, 2, 32]
    total = np.zeros(1, np.uint32)
    wild.odd.over(1)(10, in_=total, mode=1, h=np.float16([100]), v=range(8))
    assert total[0] == 118
    assert wild.nothing.over(1)().seconds >= 0


def test_names_of_built_ins_stay_as_written(wild):
    step = floats(1)
    wild.dot.over(1)(step=step, length=5)
    assert step[0] == 5


def test_structs_are_laid_out_by_field_name_both_ways(wild):
    packed = np.array([(1, 0.5), (2, 1.5)], [("tag", "u1"), ("w", "f4")])
    wild.items(packed, {"tag": 0, "w": 10})
    assert packed.tolist() == [(2, 11.5), (3, 13.5)]
    resident = cllab.array(packed, wild.dtype("Item"))
    wild.items(resident, (0, 100))
    assert resident["w"].numpy().tolist() == [113.5, 116.5]
    with pytest.raises(cllab.ArgumentError, match=r"no type item. Did you mean Item\?"):
        wild.dtype("item")


def test_three_lanes_are_padded_and_trimmed(wild):
    points, colours = floats(12).reshape(4, 3), np.zeros((4, 3), np.uint8)
    wild.spatial(points, colours)
    assert np.array_equal(points, floats(12).reshape(4, 3)[:, ::-1])
    assert colours.tolist() == [[1, 2, 3]] * 4


def test_complex_and_bool_arrays_bind(wild):
    z, flag = np.array([1 + 2j, 3 - 4j], np.complex64), np.zeros(2, bool)
    wild.conjugate(z, flag)
    assert z.tolist() == [1 - 2j, 3 + 4j]
    assert flag.view(np.uint8).tolist() == [1, 0]


def test_a_warm_cache_gives_the_same_signatures(wild, device):
    code = "from tests.api.test_program import WILD; print(cllab.compile(WILD))"
    assert run_script(code, device) == f"{wild}\n"


def test_a_cold_cache_gives_the_same_signatures(wild):
    salted = f"{WILD}\nconstant long salt = {time.time_ns()};"
    assert repr(cllab.compile(salted)) == repr(wild)


def test_an_unchanged_source_is_not_built_again():
    assert scaled(cllab.compile(SCALE, defines={"FACTOR": 3})) == [0, 3, 6]
    assert builds(lambda: cllab.compile(SCALE, options="-DFACTOR=3")) == 0
    assert builds(lambda: cllab.compile(SCALE, defines={"FACTOR": 0.125})) == 1


@pytest.mark.parametrize(
    ("encoding", "newline"),
    [("utf-8-sig", "\n"), ("utf-8", "\r\n"), ("latin-1", "\n"), ("utf-16", "\r\n")],
)
def test_files_load_however_they_were_saved(tmp_path, encoding, newline):
    folder = tmp_path / "mes données é"
    folder.mkdir()
    (folder / "façteur.h").write_text("// é\n#define FACTOR 3\n", encoding, newline=newline)
    (folder / "a b.cl").write_text(f'#include "façteur.h"\n{SCALE}', encoding, newline=newline)
    assert scaled(cllab.load(folder / "a b.cl")) == [0, 3, 6]


def test_text_from_slides_builds_as_clean_text_does():
    slide = (
        "\ufeffkernel\xa0void scale(global float *x) {\u200b x[get_global_id(0)] *= −‘\\2’; }\r\n"
    )
    assert scaled(cllab.compile(slide)) == [0, -2, -4]


def test_several_files_are_joined_and_errors_keep_their_own_line(tmp_path):
    (tmp_path / "first.cl").write_text("#define FACTOR two\n")
    (tmp_path / "second.cl").write_text(SCALE.replace("*= FACTOR", "*= FACTOR + oops"))
    with pytest.raises(cllab.BuildError) as caught:
        cllab.load(tmp_path / "first.cl", tmp_path / "second.cl", defines={"two": 2})
    error = caught.value.diagnostics[0]
    assert (error.file.endswith("second.cl"), error.line, error.column) == (True, 3, 37)


def test_an_edited_include_is_rebuilt(tmp_path):
    header = tmp_path / "factor.h"
    header.write_text("#define FACTOR 3\n")
    program = cllab.compile(f'#include "factor.h"\n{SCALE}', include=[tmp_path])
    launch, x = program.scale.over(1), cllab.array(np.float32([1]))
    launch(x)
    header.write_text("#define FACTOR 50\n")
    launch(x)
    header.write_text("#define FACTOR oops\n")
    with pytest.raises(cllab.BuildError, match="oops"):
        launch(x)
    header.write_text("#define FACTOR 3\n")
    launch(x)
    header.unlink()
    launch(x)
    assert x[0] == 3 * 50 * 3 * 3


def test_an_edited_header_or_library_rebuilds_its_users():
    cllab.header("api.h", "float factor(void);\n#define FACTOR factor()")
    cllab.library("base", "float base(void) { return 1; }")
    cllab.library(
        "maths", "float base(void); float factor(void) { return 2 * base(); }", link="base"
    )
    program = cllab.compile(f'#include "api.h"\n{SCALE}', link=["maths"])
    assert scaled(program) == [0, 2, 4]
    cllab.library("base", "float base(void) { return N; }", defines={"N": 5})
    assert scaled(program) == [0, 10, 20]
    cllab.header("api.h", "float factor(void);\n#define FACTOR -factor()")
    assert scaled(program) == [0, -10, -20]
    with pytest.raises(cllab.BuildError, match="base, line 1"):
        cllab.library("base", "float base(void) { return oops; }")
    with pytest.raises(cllab.BuildError, match="oops"):
        scaled(program)


def test_a_range_is_inferred_unless_a_library_asks_for_ids():
    source, x = f"float factor(void);\n#define FACTOR factor()\n{SCALE}", floats(3)
    cllab.library("factor", "float factor(void) { return 2; }")
    program = cllab.compile(source, link="factor")
    program.scale(x)
    assert x.tolist() == [0, 2, 4]
    cllab.library("factor", "float factor(void) { return get_local_id(0); }")
    with pytest.raises(cllab.LaunchError, match="needs a range"):
        program.scale(x)


def test_link_mistakes_name_the_symbol():
    source = f"float factor(void);\n#define FACTOR factor()\n{SCALE}"
    cllab.library("other", "float other(void) { return 1; }")
    for link in ((), "other"):
        with pytest.raises(cllab.BuildError, match=r"\bfactor\b"):
            cllab.compile(source, link=link)
    with pytest.raises(cllab.BuildError, match=r"no library others. Did you mean other\?"):
        cllab.compile(source, link="others")
    cllab.library("twin", "float other(void) { return 2; }")
    with pytest.raises(cllab.BuildError, match=r"\bother\b"):
        cllab.compile(source.replace("factor", "other"), link=["other", "twin"])
    assert scaled(cllab.compile(source.replace("factor", "other"), link="twin")) == [0, 2, 4]


@pytest.mark.parametrize(
    "source",
    [
        "__global__ void k(float *x) { }",
        "kernel void k(global int *x) { x[threadIdx.x] = 1; }",
        "#include <cuda_runtime.h>",
    ],
)
def test_pasted_cuda_is_sent_to_its_own_magic(device, source):
    with pytest.raises(cllab.BuildError, match="Build it with %%cudakernel"):
        cllab.compile(source)


def test_a_warning_is_shown_on_its_line_and_chatter_is_not():
    with pytest.warns(
        cllab.Notice, match=r"line 2: warning: .*\n +2 \| +if \(x\[0\] = 1\)"
    ) as seen:
        cllab.compile("kernel void k(global int *x) {\n if (x[0] = 1) x[1] = 2;\n}")
    assert "vectorized" not in "".join(str(each.message) for each in seen)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        cllab.compile(SCALE, defines={"FACTOR": 77})


def test_a_warning_survives_a_driver_that_keeps_quiet(monkeypatch):
    monkeypatch.setattr("cllab.frontends.opencl_c._diagnostics", lambda *_: ())
    source = "kernel void k(global int *x) {\n x[0] == 1;\n}"
    with pytest.warns(cllab.Notice, match="line 2: warning: equality comparison result unused"):
        cllab.compile(source)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        cllab.compile(source, options="-w")


def test_a_refused_standard_lists_those_taken(device):
    with pytest.raises(cllab.BuildError, match=f"It takes {', '.join(device.info.c_versions)}"):
        cllab.compile(SCALE, options="-cl-std=CL9.9 -DFACTOR=1")
    with pytest.raises(cllab.BuildError, match="-cl-nonsense"):
        cllab.compile(SCALE, options="-cl-nonsense -DFACTOR=1")


def test_source_that_libclang_cannot_read_still_runs(monkeypatch):
    reader.submit("time:time").result()
    psutil.Process(reader._worker._process.pid).suspend()
    monkeypatch.setattr("cllab.analysis.service.READ_SECONDS", 0.1)
    with pytest.warns(cllab.Notice, match="libclang"):
        program = cllab.compile(SCALE, defines={"FACTOR": 11})
    x = floats(2)
    program.scale.over(2)(x)
    assert x.tolist() == [0, 11]
    with pytest.raises(cllab.ArgumentError, match="float64"):
        program.scale.over(2)(np.zeros(2))


@pytest.mark.parametrize(
    "source",
    [" " * (64 << 20), f"kernel void k() {{ int a = {'(' * 99999}1{')' * 99999}; }}"],
    ids=["size", "nesting"],
)
def test_source_past_a_limit_is_refused_before_any_compiler(source):
    def attempt():
        with pytest.raises(cllab.BuildError, match="limit"):
            cllab.compile(source)

    assert builds(attempt) == 0


def test_mistakes_with_programs_are_explained(kernels):
    with pytest.raises(AttributeError, match=r"no kernel twise. Did you mean twice\?"):
        _ = kernels.twise
    with pytest.raises(cllab.ArgumentError, match=r"Use cllab.load\('add.cl'\)"):
        cllab.compile("add.cl")
    with pytest.raises(cllab.BuildError, match=r"There is no file missing\.cl"):
        cllab.load("missing.cl")
    assert cllab.compile("float helper(void) { return 1; }").kernels == {}


def test_a_declaration_must_match_its_library():
    cllab.library("typed", "int factor(int a) { return a; } float4 f(const float4 v) { return v; }")
    with pytest.raises(cllab.BuildError) as caught:
        cllab.compile(f"float factor(float);\n#define FACTOR factor(2)\n{SCALE}", link="typed")
    assert str(caught.value) == (
        "factor is declared as float factor(float), but its library defines int factor(int). "
        "Make them agree, best through one header that both include."
    )
    source = f"typedef float4 V; V f(V);\n#define FACTOR f((V)(2)).x\n{SCALE}"
    assert scaled(cllab.compile(source, link="typed")) == [0, 2, 4]


def test_an_edit_is_not_ignored_because_another_include_is_gone(tmp_path):
    (tmp_path / "gone.h").write_text("#define FACTOR EDITED\n")
    cllab.header("edited.h", "#define EDITED 2")
    program = cllab.compile(f'#include "gone.h"\n#include "edited.h"\n{SCALE}', include=tmp_path)
    (tmp_path / "gone.h").unlink()
    cllab.header("unrelated.h", "")
    assert scaled(program) == [0, 2, 4]
    cllab.header("edited.h", "#define EDITED 3")
    with pytest.raises(cllab.BuildError, match=r"gone\.h"):
        scaled(program)


def test_a_kernel_named_after_an_attribute_gets_a_notice():
    with pytest.warns(cllab.Notice) as caught:
        program = cllab.compile("kernel void route(global int *x) { x[0] = 1; }")
    assert str(caught[0].message) == (
        'The kernel route is program.kernels["route"], since program.route is taken.'
    )
    with pytest.raises(cllab.ArgumentError, match="cannot be copied or pickled"):
        pickle.dumps(program.kernels["route"])


def test_no_other_local_size_is_offered_where_one_is_required():
    source = "kernel __attribute__((reqd_work_group_size(4, 1, 1))) void four(global float *x) {}"
    with pytest.raises(cllab.LaunchError) as caught:
        cllab.compile(source).four.over(6)(floats())
    assert str(caught.value) == (
        "four: the range 6 is not a multiple of the local size 4. The kernel requires that size, "
        "so add round_up=True to run 8 work-items. The kernel must then skip those past the end, "
        "as in if (i < n)."
    )


CRASHES_INTEL = """kernel void k(global float *x, int n, float by) {
    if (get_global_id(0) == n) x[get_global_id(0)] += by;
}"""


def test_a_kernel_that_crashes_the_optimiser_is_built_without_it(device):
    x = floats(4)
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always")
        cllab.compile(CRASHES_INTEL).k.over(4)(x, 2, 10)
        resident = cllab.array(x)
        cllab.compile(CRASHES_INTEL).k.over(4)(resident, 3, 20)  # which spares the new worker
    assert resident.numpy().tolist() == [0, 1, 12, 23]
    noticed = ["built again with -cl-opt-disable" in str(each.message) for each in seen]
    assert noticed in ([], [True, True])


def test_a_worker_killed_during_a_build_does_not_cost_the_optimiser(device, monkeypatch):
    runtime, resident = device.backends[True].session().runtime, cllab.zeros(1)
    build = runtime.build
    monkeypatch.setattr(runtime, "build", lambda *a: (runtime.worker._process.kill(), build(*a)))
    with pytest.warns(cllab.Notice) as seen:
        assert scaled(cllab.compile(SCALE, defines={"FACTOR": 41})) == [0, 41, 82]
    assert [str(each.message) for each in seen] == [
        "The worker crashed during this build: arrays on the device were lost."
    ]
    assert repr(resident).endswith("lost>")


@pytest.mark.parametrize(
    "source",
    [
        "\nkernel void k(global unsigned long long *h) { h[0] = 1L << 40; }",
        "typedef struct { unsigned long long n; } S;\n"
        "kernel void k(global S *h) { h->n = 1L << 40; }",
    ],
)
def test_long_long_is_refused_with_the_spelling_that_works(source):
    with pytest.raises(cllab.BuildError, match="ulong for unsigned long long") as caught:
        cllab.compile(source)
    assert caught.value.diagnostics[0].line == 2
    kernel = cllab.compile(source.replace("unsigned long long", "ulong")).k
    h = np.zeros(1, kernel.params[0].dtype)
    kernel.over(1)(h)
    assert h.view(np.uint64)[0] == 1 << 40


def test_an_unused_type_of_128_bits_does_no_harm():
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*long long")  # some compilers call it an extension
        program = cllab.compile(f"typedef long long wide;\n{SCALE}", defines={"FACTOR": 2})
    assert scaled(program) == [0, 2, 4]


def test_programs_build_after_the_current_folder_is_deleted(tmp_path, monkeypatch):
    (tmp_path / "scale.cl").write_text(SCALE)
    (tmp_path / "gone").mkdir()
    monkeypatch.chdir(tmp_path / "gone")
    (tmp_path / "gone").rmdir()
    assert scaled(cllab.compile(SCALE, defines={"FACTOR": 43})) == [0, 43, 86]
    assert scaled(cllab.load(tmp_path / "scale.cl", defines={"FACTOR": 44})) == [0, 44, 88]
    for attempt in (lambda: cllab.load("scale.cl"), lambda: cllab.compile(SCALE, include="here")):
        with pytest.raises(cllab.BuildError, match="The current folder was deleted"):
            attempt()


def test_a_kernel_on_which_intels_compiler_hangs_with_avx512_builds():
    source = "kernel void k(global uchar3 *c) { c[get_global_id(0)] += (uchar3)(1, 2, 3); }"
    colours = np.zeros((64, 3), np.uint8)
    cllab.compile(source).k(colours)
    assert colours.tolist() == [[1, 2, 3]] * 64


def test_a_launch_in_numbas_style_is_shown_the_way(device):
    k, x = (
        cllab.compile("kernel void k(global int *x) { x[get_global_id(0)] = 1; }").k,
        np.zeros(8, "i"),
    )
    with pytest.raises(cllab.ArgumentError, match=r"k\.over\(groups=blocks, local=threads\)"):
        k[2, 4](x)
    k.over(groups=2, local=4)(x)
    assert x.all()
