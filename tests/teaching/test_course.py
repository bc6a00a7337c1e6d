"""Each solution passes. Each starter fails, and so do mistakes that a student might make."""

import re

import pytest

import cllab
from cllab.teaching.definition import known
from tests.course import SOLUTIONS, build, starters
from tests.teaching.mistakes import MISTAKES

NOT_THE_STUDENTS = r"astype|\.over\(|cllab\.\w+\(|cllab: allow|Check the range|two launches"
STARTERS = starters()

each_exercise = pytest.mark.parametrize("name", STARTERS)


def test_each_exercise_has_a_starter_a_solution_two_mistakes_and_hints():
    assert known.keys() == STARTERS.keys() == SOLUTIONS.keys() == MISTAKES.keys()
    assert all(len(each) >= 2 for each in MISTAKES.values())
    assert all(len(each.hints) > 1 and len(each.sizes) > 1 for each in known.values())


@each_exercise
def test_the_solution_passes(grader, name):
    cllab.grade(name, build(SOLUTIONS[name])).require()


@each_exercise
def test_the_starter_fails(grader, name):
    assert cllab.grade(name, build(STARTERS[name])).problems


@pytest.mark.parametrize("name", ["smooth_five", "nearest_post", "group_totals", "tiled_product"])
def test_a_hidden_bug_shows_only_as_a_wrong_number(grader, name):
    grade = cllab.grade(name, build(STARTERS[name]))
    assert grade.problems == [str(grade.mismatch)]
    assert not grade.unchecked
    assert grade.debug().asked.written


@pytest.mark.parametrize(
    ("name", "mistake"),
    [
        pytest.param(name, mistake, id=f"{name}-{number}")
        for name, mistakes in MISTAKES.items()
        for number, mistake in enumerate(mistakes, 1)
    ],
)
def test_a_typical_mistake_fails_with_advice_that_leads_back(grader, name, mistake):
    right, wrong, problem, advice = mistake
    before, found, after = SOLUTIONS[name].rpartition(right)
    assert found
    grade = cllab.grade(name, build(before + wrong + after))
    assert problem in "\n".join(grade.problems)
    assert advice in "\n".join([repr(grade), *grade.hints])
    assert not re.search(NOT_THE_STUDENTS, repr(grade))


@pytest.mark.parametrize(
    ("name", "right", "wrong", "advice"),
    [
        (
            "greyscale",
            "write_imagef(grey, at, (float4)",
            "write_imageui(grey, at, (uint4)",
            "takes write_imagef.",
        ),
        ("tiled_gravity", "float2", "float4", 'declare it "global const float2 *at"'),
        ("saxpy", "float a", "int a", 'declare it "float a"'),
        ("add_ten", "int *y", "int4 *y", "Use a scalar type."),
    ],
)
def test_a_wrong_type_is_told_the_exercises_own(grader, name, right, wrong, advice):
    assert advice in repr(cllab.grade(name, build(SOLUTIONS[name].replace(right, wrong))))


@pytest.mark.parametrize("name", ["column_sums", "matmul_any", "sparse_product"])
def test_a_sum_of_floats_that_is_kept_in_an_int_fails(grader, name):
    assert cllab.grade(name, build(SOLUTIONS[name].replace("float sum", "int sum"))).mismatch
