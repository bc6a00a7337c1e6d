"""The exercise settles the arguments and range, so a report asks only for edits to the kernel."""

import re

import numpy as np
import pytest

import cllab
from cllab.render.traces import access_map

TWICE = "{ y[get_global_id(0)] = 2 * x[get_global_id(0)]; }"
SOURCE = f"""
kernel void right(global const float *x, global float *y) {TWICE}
kernel void doubles(global const double *x, global double *y) {TWICE}
kernel void ints(global const int *x, global float *y) {TWICE}
kernel void scalar(float x, global float *y) {{ y[get_global_id(0)] = x; }}
kernel __attribute__((reqd_work_group_size(2, 1, 1)))
void in_twos(global const float *x, global float *y) {TWICE}
kernel void by_local_id(global const float *x, global float *y) {{
    y[get_global_id(0)] = 2 * x[get_local_id(0)];
}}"""


@pytest.fixture(scope="module")
def program(chosen_device):
    cllab.use(chosen_device, check="never")
    return cllab.compile(SOURCE)


def define(dtype=np.float32, *, size=8, wide=False, **settings):
    x = np.arange(size, dtype=dtype)
    cllab.exercise("twice", sizes=[size], wide=wide)(
        lambda n, rng: cllab.Case({"x": x}, expect={"y": 2 * x}, over=n, **settings)
    )


@pytest.fixture
def drawn(monkeypatch):
    """The range of each map that is drawn, and whether it tells of warps and banks."""
    maps = []

    def draw(record, costs, model, *rest, real=access_map.draw):
        picture = real(record, costs, model, *rest)
        words = " ".join(text.get_text() for axes in picture.figure.axes for text in axes.texts)
        maps.append((record.ndrange.local, bool(re.search("warp|bank|coalesced", words))))
        return picture

    monkeypatch.setattr(access_map, "draw", draw)
    return maps


def test_with_no_local_the_run_and_the_map_share_a_group_of_the_graders(device, program, drawn):
    define()
    grade = cllab.grade("twice", program.by_local_id)
    assert grade.mismatch.actual.tolist() == [0, 2, 4, 6] * 2
    assert "This case ran in groups of 4." in repr(grade)
    assert grade.markup
    assert drawn == [((4,), False)]


def test_a_map_tells_of_warps_only_where_the_budget_does(device, program, drawn):
    define(local=4, coalesced=True)
    assert cllab.grade("twice", program.by_local_id).markup
    assert drawn == [((4,), True)]


@pytest.mark.parametrize("kernel", ["ints", "scalar"])
def test_a_wrong_type_is_given_the_right_declaration(device, program, kernel):
    define()
    (problem,) = cllab.grade("twice", program.kernels[kernel]).problems
    assert re.match(r'The exercise\'s x is .* declare it "global (const )?float \*x"', problem)


def test_a_required_group_is_used_if_it_fits(device, program):
    define()
    assert cllab.grade("twice", program.in_twos)
    for settings in ({"local": 4}, {"size": 7}):
        define(**settings)
        (problem,) = cllab.grade("twice", program.in_twos).problems
        assert problem.endswith("Remove reqd_work_group_size.")


def test_numpys_doubles_are_the_authors_matter_unless_they_are_meant(device, program):
    with pytest.warns(cllab.Notice, match=r"pass x.astype\(np.float32\)"):
        define(np.float64)
    with pytest.raises(cllab.ArgumentError, match=r"Its author should know: x is of float64"):
        cllab.grade("twice", program.right)
    assert cllab.grade("twice", program.doubles)
    define(np.float64, wide=True)
    assert '"global const double *x"' in cllab.grade("twice", program.right).problems[0]


def test_a_group_too_large_for_the_device_is_not_the_students_failure(device, program):
    define(size=1 << 15, local=1 << 15)
    with pytest.raises(cllab.DeviceError, match="Exercise twice needs groups of 32768"):
        cllab.grade("twice", program.right)
