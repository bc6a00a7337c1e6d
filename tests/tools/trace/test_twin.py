"""Whole programs that need more than their accesses rewritten."""

from dataclasses import replace

import numpy as np
import pytest

import cllab
from cllab.analysis.source.files import SourceFile
from cllab.api.building import build_unit
from cllab.engine.devices.selection import active_backend
from cllab.frontends import resolving
from cllab.frontends.registry import make_unit


def ints(count=8):
    return np.arange(count, dtype=np.int32)


def same_as_untraced(launch, *args):
    trace = launch.trace(*args)
    launch(*args)
    arrays = [each for each in args if isinstance(each, np.ndarray)]
    for traced, untraced in zip(trace.results.values(), arrays, strict=True):
        np.testing.assert_array_equal(traced, untraced)
    return trace


def test_group_copies_called_kernels_and_aliases(device):
    kernel = cllab.compile("""
        kernel void bump(global int *p) { p[get_global_id(0)]++; }
        kernel __attribute__((reqd_work_group_size(4, 1, 1)))
        void staged(global int *const restrict a, global int b[], global int *c, global int *);
        kernel __attribute__((reqd_work_group_size(4, 1, 1)))
        void staged(global int *const restrict a, global int b[], global int *c, global int *é) {
            local int stage[6];
            event_t done = async_work_group_copy(stage, a + 1, 6, 0);
            wait_group_events(1, &done);
            done = async_work_group_strided_copy(b, stage, 3, 2, 0);
            wait_group_events(1, &done);
            barrier(CLK_GLOBAL_MEM_FENCE);
            if (b == c) bump(é);
        }""").staged
    shared = ints()
    trace = same_as_untraced(kernel.over(4), ints() * 10, shared, shared, ints())
    assert trace.reads("a").tolist() == [0, 1, 1, 1, 1, 1, 1, 0]
    assert trace.writes("b").tolist() == [1, 0, 1, 0, 1, 0, 0, 0]
    assert trace.writes("é").tolist() == [1, 1, 1, 1, 0, 0, 0, 0]


def test_libraries_and_headers(device):
    cllab.header("traced.h", "int weigh(global int *p);\nextern constant int WEIGHTS[];\n")
    cllab.library(
        "traced",
        "constant int WEIGHTS[] = {2, 3};\nint weigh(global int *p) { return *p * WEIGHTS[0]; }",
    )
    source = (
        '#include "traced.h"\nkernel void k(global int *a) { a[0] = weigh(a + 3) + WEIGHTS[1]; }'
    )
    trace = same_as_untraced(cllab.compile(source, link="traced").k.over(1), ints())
    assert trace.reads("WEIGHTS").tolist() == [1, 1]
    assert {str(cost.line) for cost in trace.costs} == {"line 2", "traced:2"}


def test_what_is_not_followed_is_named(device, capsys):
    kernel = cllab.compile("""\
        kernel void k(global int *a, read_only image2d_t picture) {
            constant char *word = "hi";
            a[0] = word[a[1]] + get_image_width(picture);
            printf("%s %d\\n", "got", a[0]);
        }""").k
    trace = kernel.over(1).trace(ints(), cllab.image(np.zeros((2, 3), np.float32)))
    assert trace.notes == (
        "picture is an image, and pixels are not traced.",
        "line 3: a read of a string or of a constant that is reached through a stored address "
        "is not traced.",
    )
    assert not trace.complete
    assert capsys.readouterr().out == f"got {ord('i') + 3}\n"


def test_a_branch_that_the_driver_would_not_tell_of_is_named(device, monkeypatch):
    """A flag that libclang is not given stands for a macro of the driver's own."""
    monkeypatch.setattr(resolving, "with_branches_chosen", lambda *_: None)
    source = "kernel void k(global int *a) {\n#ifdef __UNPROBED__\na[0] = 1;\n#endif\n}"
    part = make_unit([SourceFile("", source)], None, (), "", ())
    hidden = replace(part.options, flags=("-D__UNPROBED__",))
    trace = build_unit(replace(part, options=hidden)).k.over(1).trace(ints())
    assert trace.notes == (
        "line 2: the driver may take another branch here than the one that was traced. "
        "Define the macro that it tests yourself.",
    )


def test_generic_pointers(device):
    info = active_backend().info
    standard = "CL2.0" if "CL2.0" in info.c_versions or device.kind == "gpu" else "CL3.0"
    source = """
        void move(int *to, const int *from) { *to = *from; }
        kernel void k(global int *a) {
            local int shared[2];
            int own = 5;
            move(shared + 1, &own);
            move(a, shared + 1);
            move(&own, a + 9);
            vstore2((int2)(own), 1, a);
        }"""
    kernel = cllab.compile(source, options=f"-cl-std={standard}").k
    trace = kernel.over(1).trace(ints(4))
    assert trace.results["a"].tolist() == [5, 1, 0, 0]
    assert (trace.reads("shared").tolist(), trace.writes("shared").tolist()) == ([0, 1], [0, 1])
    assert trace.notes == (
        "Out of bounds on line 2: work-item 0 reads a[9], but a has 4 elements.",
    )


def test_spirv_is_traced_through_its_translation(device):
    source = """kernel void twice(global const int *a, global int *b, int n) {
        for (int i = get_global_id(0); i < n; i += 2) b[i] = 2 * a[i + 1];
    }"""
    kernel = cllab.compile(cllab.spirv.from_source(source)).twice
    trace = same_as_untraced(kernel.over(2), ints(), ints(), 5)
    assert trace.reads("a").tolist() == [0, 1, 1, 1, 1, 1, 0, 0]
    assert {cost.line.file for cost in trace.costs} == {"translation"}


def test_refusal_names_the_line(device):
    nested = "a[" * 10 + "0" + "]" * 10
    kernel = cllab.compile(f"kernel void deep(global int *a) {{\n{nested} = 1; }}").deep
    with pytest.raises(cllab.BuildError) as raised:
        kernel.over(1).trace(ints())
    assert str(raised.value) == (
        "deep cannot be traced on line 2: accesses are nested more than 8 deep."
    )


def test_the_magic_shows_a_picture_with_the_cells_lines(shell):
    shell.ns["a"] = ints()
    output = shell.run("""
        %%clkernel --trace
        kernel void k(global int *a) {
            a[get_global_id(0)] = 1;
        }""")
    assert "line 3  write a" in output.text
    assert len(output.pictures) == 1
    assert shell.ns["a"].tolist() == ints().tolist()
