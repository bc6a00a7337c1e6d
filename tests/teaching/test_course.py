"""Each solution passes. Each starter fails, and so does a mistake that a student might make."""

import pytest

import cllab
from cllab.teaching.definition import known
from tests.course import SOLUTIONS, build, starters

BARRIER = "barrier(CLK_LOCAL_MEM_FENCE);"
STARTERS = starters()

# Text of the solution, what replaces its last occurrence, and words of the problem.
MISTAKES = {
    "add_ten": ("y[i]", "for (i = 0; i < get_global_size(0); i++) y[i]", "race"),
    "saxpy": ("+=", "=", "y[0] should be"),
    "backwards": ("(0) - 1", "(0)", "out-of-bounds"),
    "rectify": ("i < n", "i <= n", "out-of-bounds"),
    "times_table": ("row * width", "row * height", "table["),
    "square_all": ("+= get_global_size", "+= get_local_size", "race"),
    "greyscale": ("0.1f * pixel.z", "0.1f * pixel.w", "grey[0, 0] should be"),
    "slope": ("right - left", "left - right", "dst[0, 0] should be"),
    "halve": ("+ 1;", "+ 0.5f;", "dst[0, 0] should be"),
    "column_sums": ("float sum = 0", "float sum", "uninitialised"),
    "negate": ("get_global_id(0); i < n; i += get_global_size(0)", "0; i < n; i++", "race"),
    "rotate_groups": (BARRIER, "", "race"),
    "window_sum": ("tile[me + 2]", "x[i + 2]", "18 times, and the budget is 10"),
    "transpose_any": ("left + ly < width && top + lx", "left + lx < width && top + ly", "b["),
    "row_sums": ("[33]", "[34]", "2-way bank conflict"),
    "count_above": ("atomic_inc(count)", "count[0]++", "race"),
    "pass_along": (BARRIER, "", "race"),
    "digit_counts": ("if (me < 10) ours[me] = 0;", "", "uninitialised"),
    "group_max": ("-INFINITY", "0", "largest[1] should be"),
    "dot_product": ("atomic_add(total, tile[0])", "total[0] += tile[0]", "race"),
    "exclusive_scan": (BARRIER, "", "race"),
    "add_offsets": ("group - 1", "group", "y[8] should be"),
    "keep_positive": ("counts[i] - 1", "counts[i]", "out-of-bounds"),
    "matmul_any": ("row * k", "row * n", "c[1, 0] should be"),
    "matmul_tiled_any": (BARRIER, "", "race"),
    "double_chunk": ("if (i < count)", "", "x[7] should be"),
    "heat_step": ("min(x + 1, width - 1)", "x + 1", "out-of-bounds"),
    "life_step": ("(x + dx + width)", "(x + dx)", "out-of-bounds"),
    "square_plus": ("%square %value", "%square %square", "x[0] should be"),
    "block_energy": (BARRIER, "", "race"),
    "warp_sum": (BARRIER, f"if (me < gap) {BARRIER}", "divergence"),
    "smooth_five": ("d = -2", "d = -1", "y[0] should be"),
    "nearest_post": ("p < count", "p < count - 1", "should be"),
    "group_totals": ("gap = 4", "gap = 2", "totals[0] should be"),
    "tiled_product": ("tb[k][x]", "tb[x][k]", "should be"),
    "sparse_product": ("x[columns[k]]", "x[i]", "should be"),
    "tiled_gravity": (BARRIER, "", "race"),
}

each_exercise = pytest.mark.parametrize("name", STARTERS)


def test_each_exercise_has_a_starter_a_solution_a_mistake_and_hints():
    assert known.keys() == STARTERS.keys() == SOLUTIONS.keys() == MISTAKES.keys()
    assert len(known) >= 24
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


@each_exercise
def test_a_plausible_mistake_fails(grader, name):
    right, wrong, problem = MISTAKES[name]
    before, found, after = SOLUTIONS[name].rpartition(right)
    assert found
    assert problem in "\n".join(cllab.grade(name, build(before + wrong + after)).problems)
