"""Exported programs, run without cllab, give the bytes that the launch gives."""

import re
import shutil
import sys

import numpy as np
import pytest

import cllab
from tests.tools.export.running import command_for, folder_of, outputs, run

SOURCE = r"""
typedef struct { char tag; float3 at; int weight; } Body;
typedef union { int whole; float real; } Either;

// Naïve "comment" with a \ and ??/ in it.
kernel void step(global float *y, global const float *x, global float *alias, constant int *table,
                 global Body *bodies, global float3 *points, global Either *con, global int *Y,
                 global const int *absent, global const int *empty, local float *tile,
                 global ulong *seen, float a, float odd, long least, ulong most, char small,
                 float3 shift, uint2 pair, Body body) {
    int i = get_global_id(0) - get_global_offset(0), me = get_local_id(0);
    tile[me] = x[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    y[i] = a * tile[get_local_size(0) - 1 - me] + SCALE;
    alias[i] += table[i % 2];
    bodies[i].weight += bodies[i].tag + body.weight + body.tag + (int)(bodies[i].at.z + body.at.y);
    points[i].xyz += shift;
    con[i].whole += absent ? absent[0] + empty[0] : get_global_id(0);
    Y[i] = "é\"\\'"[i % 5];
    if (i == 0) {
        seen[0] = as_uint(odd), seen[1] = least, seen[2] = most, seen[3] = small, seen[4] = pair.y;
        printf("say \"hi\" \\ %d\n", small);
    }
}

kernel void pictures(read_only image2d_t photo, sampler_t smooth, read_only image3d_t volume,
                     read_only image1d_array_t rows, read_only image2d_array_t pages,
                     write_only image2d_t result, write_only image1d_t line,
                     write_only image1d_array_t lines) {
    int x = get_global_id(0), y = get_global_id(1);
    float4 colour = read_imagef(photo, smooth, (float2)(x * 0.3f, y * 0.4f));
    float others = read_imagef(volume, (int4)(x, y, 1, 0)).x + read_imagei(rows, (int2)(x, y)).x
                   + read_imageui(pages, (int4)(x, y, 1, 0)).y;
    write_imagef(result, (int2)(x, y), colour);
    write_imagef(lines, (int2)(x, y), others + colour.w);
    if (y == 0) write_imageui(line, x, x + 7);
}

kernel void twice(global float *x) { x[get_global_id(0)] *= 2; }
"""
AWKWARD = "-l'été 日本 ??=" if sys.platform == "win32" else '-l\'été "日本" \\ %s ??=\n*'

languages = pytest.mark.parametrize("suffix", [".py", ".c"])


@pytest.fixture(scope="module")
def built(chosen_device):
    cllab.use(chosen_device)
    return cllab.compile(SOURCE, defines={"SCALE": 0.1})


@pytest.fixture
def program(device, built):
    return built


@languages
def test_buffers_values_structs_and_local_memory(program, suffix, tmp_path, capsys):
    rng = np.random.default_rng(0)
    y, x = rng.random(8, np.float32), cllab.array(rng.random(16, np.float32))[::2]
    bodies = np.zeros(8, [("weight", "i4"), ("tag", "i1"), ("at", "f4", 3)])  # another layout
    bodies["tag"], bodies["at"] = np.arange(8), 10 * rng.random((8, 3))
    points, con = rng.random((8, 3), np.float32), np.zeros(8, program.dtype("Either"))
    letters, seen = np.full(8, 77, np.int32), cllab.zeros(5, np.uint64)
    args = (y, x, y, [3, 4], bodies, points, con, cllab.out(letters), None, np.zeros(0, np.int32))
    args += (cllab.local(4), seen, 0.1, -np.inf, -(2**63), 2**64 - 1, -5)
    args += ((1e-7, -0.0, 3e20), (1, 2**32 - 1), {"tag": 2, "at": (1, 20, 3), "weight": 300})
    launch = program.step.over(8, local=4, offset=100)
    before = y.copy()

    path = launch.export(tmp_path / "made" / f"{AWKWARD}{suffix}", *args)
    np.testing.assert_array_equal(y, before)
    moved = shutil.move(path.parent, tmp_path / AWKWARD) / path.name
    saved, printed = outputs(moved)
    launch(*args)

    assert saved.keys() == {"y", "bodies", "points", "con_", "Y_", "seen"}
    plain = {"y": y, "con_": con, "Y_": letters, "seen": seen.numpy()}
    assert {name: saved[name] for name in plain} == {n: a.tobytes() for n, a in plain.items()}
    assert np.frombuffer(saved["points"], "f4").reshape(8, 4)[:, :3].tobytes() == points.tobytes()
    for field in bodies.dtype.names:
        theirs = np.frombuffer(saved["bodies"], program.dtype("Body"))[field]
        np.testing.assert_array_equal(theirs, bodies[field])
    assert 'say "hi" \\ -5\n' in printed
    assert 'say "hi" \\ -5\n' in capsys.readouterr().out
    assert "Naïve" in (folder_of(moved) / "kernel.cl").read_text(encoding="utf-8")
    assert not any(b"M\0\0\0M" in file.read_bytes() for file in folder_of(moved).glob("Y_.*"))


@languages
def test_images_and_samplers(program, suffix, tmp_path):
    rng = np.random.default_rng(1)
    photo = rng.integers(256, size=(5, 7, 3), dtype=np.uint8)
    smooth = cllab.sampler(normalized=True, address="repeat", filter="linear")
    volume = cllab.image(rng.random((2, 3, 6), np.float32), kind="3d")
    rows = rng.integers(-99, 99, (3, 6), np.int16)
    pages = rng.integers(999, size=(2, 3, 6, 4), dtype=np.uint16)
    result, line = np.zeros((3, 6, 3), np.uint8), np.full(8, 5, np.uint32)
    lines = np.zeros((3, 6), np.float32)
    args = (photo, smooth, volume, rows, pages, cllab.out(result), line, lines)
    launch = program.pictures.over(6, 3)

    saved, _ = outputs(launch.export(tmp_path / f"pictures{suffix}", *args))
    launch(*args)

    assert result.any() and lines.any()
    assert np.frombuffer(saved.pop("result"), "u1").reshape(3, 6, 4)[..., :3].tolist() == (
        result.tolist()
    )
    assert saved == {"line": line.tobytes(), "lines": lines.tobytes()}


@languages
def test_spirv_as_the_device_takes_it(device, suffix, tmp_path):
    module = cllab.spirv.assemble(cllab.course_file("solutions/square_plus.spvasm").read_text())
    program = cllab.compile(module)
    [kernel] = program.kernels.values()
    args = [np.arange(8, dtype=np.float32) + at for at in range(len(kernel.params))]

    path = kernel.over(8).export(tmp_path / f"module{suffix}", *args)
    saved, _ = outputs(path)
    kernel.over(8)(*args)

    assert (folder_of(path) / "kernel.spv").exists() == (program.route == "native")
    written = {p.name: a.tobytes() for p, a in zip(kernel.params, args, strict=True) if p.written}
    assert written and list(saved.values()) == list(written.values())


@languages
def test_a_library_is_linked_with_its_options_and_its_log_is_shown(device, suffix, tmp_path):
    cllab.library("exported", "int plus(int x) { return x + N; }", defines={"N": 1})
    source = (
        "int plus(int); kernel void k(global int *x) { x[0] = plus(N + __OPENCL_C_VERSION__); }"
    )
    kernel = cllab.compile(source, defines={"N": 20}, link="exported", options="-cl-std=CL1.1").k

    path = kernel.over(1).export(tmp_path / f"linked{suffix}", np.zeros(1, np.int32))
    assert outputs(path)[0] == {"x": np.int32(131).tobytes()}

    (folder_of(path) / "library1.cl").write_text("int plus(int x) { return unheard_of; }")
    failed = run(command_for(path))
    assert failed.returncode == 1 and "unheard_of" in failed.stderr

    (folder_of(path) / "library1.cl").write_text("int minus(int x) { return x; }")
    failed = run(command_for(path))
    assert failed.returncode == 1 and "PROGRAM_FAILURE" in failed.stderr


@languages
def test_failures_are_reported_and_save_nothing(program, suffix, tmp_path):
    path = program.twice.export(tmp_path / f"twice{suffix}", np.ones(6, np.float32))
    folder, text = folder_of(path), path.read_text(encoding="utf-8")
    wrong_group = {
        ".py": ("(6,), None", "(6,), (4,)"),
        ".c": ("range, NULL", "range, &(size_t){4}"),
    }
    text = re.sub(r'(DEVICE (= )?)".*"', r'\1"Z3"', text.replace(*wrong_group[suffix]))
    path.write_text(text, encoding="utf-8")
    command = command_for(path)

    def complaint(*arguments):
        done = run(command, *arguments)
        assert done.returncode == 1 and "Traceback" not in done.stderr
        return done.stderr

    (folder / "kernel.cl").write_text("kernel void twice(global float *x) {}")
    assert re.search("(?s)not find Z3, so another device.*INVALID_WORK_GROUP_SIZE", complaint())
    np.save(folder / "x.npy", np.ones(6))
    np.ones(6).tofile(folder / "x.bin")
    assert {".py": "not (6,) of float32", ".c": "48 bytes, not 24"}[suffix] in complaint()
    assert "No device has 'abacus'" in complaint("abacus")
    (folder / "kernel.cl").write_text("kernel void twice(global float *x) { unheard_of = 1; }")
    assert "unheard_of" in complaint()
    assert not list(folder.glob("*.out.*"))


def test_a_program_with_no_arguments_has_no_unused_code(device, tmp_path):
    launch = cllab.compile('kernel void k() { printf("here\\n"); }').k.over(1)
    assert "here\n" in outputs(launch.export(tmp_path / "bare.c"))[1]


@languages
def test_the_own_device_is_found_by_its_platforms_name(program, device, suffix, tmp_path):
    path = program.twice.export(tmp_path / f"twice{suffix}", np.ones(1, np.float32))
    assert outputs(path, device.info.platform.upper())[0] == {"x": np.float32(2).tobytes()}


@languages
def test_an_output_image_may_be_left_unwritten(device, suffix, tmp_path):
    source = "kernel void k(write_only image2d_t to, global int *w) { *w = get_image_width(to); }"
    launch = cllab.compile(source).k.over(1)
    path = launch.export(tmp_path / f"k{suffix}", np.zeros((2, 3), "f4"), np.zeros(1, "i4"))
    assert outputs(path)[0]["w"] == np.int32(3).tobytes()


@languages
def test_cudas_vectors_of_three_have_no_padding(device, suffix, tmp_path):
    source = "__global__ void k(float *y, float3 v, bool on) { y[0] = v.z + on; }"
    launch = cllab.compile(source, language="cuda").k.over(groups=1, local=1)
    path = launch.export(tmp_path / f"k{suffix}", np.zeros(1, np.float32), (1, 2, 3), True)
    assert outputs(path)[0] == {"y": np.float32(4).tobytes()}


@languages
@pytest.mark.skipif(sys.platform != "linux", reason="only there can the stacks be enlarged")
def test_private_arrays_may_be_as_large_as_in_the_lab(device, suffix, tmp_path):
    source = """kernel void k(global int *y, int n) {
        volatile int own[16384];
        for (int i = 0; i < n; i++) own[i] = i;
        barrier(CLK_LOCAL_MEM_FENCE);
        y[get_global_id(0)] = own[y[get_global_id(0)]];
    }"""
    y = np.arange(256, dtype=np.int32)
    path = cllab.compile(source).k.over(256, local=256).export(tmp_path / f"k{suffix}", y, 256)
    assert outputs(path)[0] == {"y": y.tobytes()}
