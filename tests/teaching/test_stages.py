"""Exercises of several launches."""

import numpy as np
import pytest

import cllab

SOURCE = """
kernel void squares(global const int *x, global int *squared) {
    int i = get_global_id(0);
    squared[i] = x[i] * x[i] + EXTRA;
}
kernel void swap_pairs(global int *keys, int first, int n) {
    int i = first + 2 * get_global_id(0);
    if (i + 1 >= LIMIT) return;
    int a = keys[i], b = keys[i + 1];
    keys[i] = min(a, b), keys[i + 1] = max(a, b);
}"""


def define(**budget):
    @cllab.exercise("sorted_squares", sizes=[6])
    def case(n, rng):
        x = np.arange(n, 0, -1, dtype=np.int32)
        passes = [
            cllab.Stage("swap_pairs", over=n // 2, args={"keys": "squared", "first": turn % 2})
            for turn in range(n)
        ]
        stages = [cllab.Stage("squares", over=n), *passes]
        return cllab.Case(
            {"x": x, "n": n}, expect={"squared": x[::-1] ** 2}, stages=stages, **budget
        )


def build(extra=0, limit="n"):
    return cllab.compile(SOURCE, defines={"EXTRA": extra, "LIMIT": limit})


def test_a_sort_passes_and_its_budget_counts_every_launch(device):
    program = build()
    define(max_reads=42)
    assert cllab.grade("sorted_squares", program.squares).ok
    define(max_reads=41)
    assert cllab.grade("sorted_squares", program).problems == [
        "It reads global memory 42 times, and the budget is 41."
    ]


def test_a_finding_names_its_launch_and_the_debugger_opens_there(device):
    define()
    grade = cllab.grade("sorted_squares", build(limit="n + 1"))
    assert repr(grade).startswith(
        "sorted_squares: not yet. Case 1 of 1: launch 3 of 7, swap_pairs over 3 work-items, with "
        "n = 6, first = 1.\n\nline 9: out-of-bounds: It reads keys[6]"
    )
    assert grade.debug().steps(2)[0].values["i"] == 5


def test_a_wrong_number_goes_by_the_last_writers_name(device):
    define()
    grade = cllab.grade("sorted_squares", build(extra=1))
    assert grade.problems == ["keys[0] should be 1, but is 2 (6 of 6 elements are wrong)."]
    assert "too large by 1.\n\nThe mistake may also lie in an earlier launch" in repr(grade)


def test_each_kernel_has_to_be_there_and_take_what_the_exercise_has(device):
    define()
    one = "kernel void squares(global int *y) {}"
    with pytest.raises(cllab.ArgumentError, match="There is no kernel swap_pairs to grade"):
        cllab.grade("sorted_squares", cllab.compile(one))
    assert cllab.grade(
        "sorted_squares", cllab.compile(f"{one} kernel void swap_pairs() {{}}")
    ).problems == ["The exercise has no y to pass. It has x, n, squared."]
