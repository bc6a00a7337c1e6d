import re

import numpy as np
import pytest

import cllab
from cllab.api.launch import Launch
from cllab.engine.devices.selection import active_backend
from cllab.runtime import drivers
from cllab.tools.check import survey
from tests.shells import run_script

BODIES = {
    "right": "y[i] = 2 * x[i];",
    "wrong": "if (i != 3) y[i] = i == 1 ? 9 : 2 * x[i];",
    "small_only": "y[i] = 2 * x[i % 4];",
    "greedy": "y[i] = x[i] + x[i];",
    "endless": "while (((volatile global const float *)x)[0] < 9) {} y[i] = 0;",
    "wild": "y[i + (1L << 36)] = 0;",
    "chatty": 'if (i == 0) printf("<b>%d\\n", (int)get_global_size(0)); y[i] = 2 * x[i];',
}
SOURCE = """
kernel void renamed(global const float *in, global float *y) { y[0] = in[0]; }
kernel void whole(global const float *x, global int *y) {
    y[get_global_id(0)] = 2 * x[get_global_id(0)];
}
""" + "\n".join(
    f"kernel void {name}(global const float *x, global float *y) "
    f"{{ int i = get_global_id(0); {body} }}"
    for name, body in BODIES.items()
)


def define(**settings):
    @cllab.exercise("twice", sizes=[4, 8], hints=["Use `x<1`.", "Double it."], **settings)
    def twice(n, rng):
        x = np.arange(n, dtype=np.float32) + 0.25
        return cllab.Case({"x": x}, expect={"y": 2.0 * x}, over=n, local=4, max_reads=n)


@pytest.fixture
def answers(grader):
    define()
    return cllab.compile(SOURCE)


def test_a_right_answer_passes(answers):
    grade = cllab.grade("twice", answers.right)
    grade.require()
    assert grade
    assert repr(grade) == (
        "twice: passed. Right in all 2 cases; no bugs found by the checker; within budget."
    )
    assert "Hint" not in grade._repr_html_()


def test_a_wrong_answer_shows_the_values_the_map_and_folded_hints(answers):
    grade = cllab.grade("twice", answers.wrong)
    assert not grade
    assert repr(grade) == (
        "twice: not yet. Case 1 of 2: 4 work-items in groups of 4.\n\n"
        "y[1] should be 2.5, but is 9.0 (2 of 4 elements are wrong).\n\n"
        "index           0     1     2     3\n"
        "x, given     0.25  1.25  2.25  3.25\n"
        "y, expected   0.5   2.5   4.5   6.5\n"
        "y, yours      0.5     9   4.5     –\n"
        "                      ✘           ✘\n\n"
        "Hint 1 of 2: Use `x<1`."
    )
    html = grade._repr_html_()
    assert len(grade.markup.pictures) == 1
    assert "<code>x&lt;1</code>" in html
    assert re.findall(r"Hint \d|<div hidden", html) == [
        "Hint 1",
        "<div hidden",
        "Hint 2",
        "<div hidden",
    ]


def test_the_raising_form_is_an_assertion_with_the_report(answers):
    grade = cllab.grade("twice", answers.small_only)
    with pytest.raises(cllab.ExerciseFailed) as caught:
        grade.require()
    assert isinstance(caught.value, AssertionError)
    assert str(caught.value) == repr(grade)
    assert str(caught.value).startswith("twice: not yet. Case 2 of 2: 8 work-items")


def test_a_race_fails_even_when_the_numbers_are_right(grader):
    grade = cllab.grade(
        "count_above",
        cllab.compile("""
        kernel void count_above(global const float *x, float limit, int n, global int *count) {
            int total = 0;
            for (int i = 0; i < n; i++) total += x[i] > limit;
            count[0] = max(count[0], total);
        }"""),
    )
    assert "The numbers came out right, but:" in repr(grade)
    assert [problem.partition(":")[0] for problem in grade.problems] == ["race"]


def test_right_numbers_over_budget_fail(answers):
    assert cllab.grade("twice", answers.greedy).problems == [
        "It reads global memory 8 times, and the budget is 4."
    ]


def test_an_output_of_whole_numbers_is_not_rounded_to_fit(answers):
    assert cllab.grade("twice", answers.whole).problems == [
        "y[0] should be 0.5, but is 0 (4 of 4 elements are wrong)."
    ]


def test_other_parameter_names_fail_with_the_right_ones(answers):
    assert cllab.grade("twice", answers.renamed).problems == [
        "The kernel's parameters must be named x, y, in any order."
    ]


def test_only_one_cases_printing_is_kept_and_it_stays_text(answers, capsys):
    grade = cllab.grade("twice", answers.chatty)
    assert repr(grade).endswith("In the first case it printed:\n\n<b>4")
    assert "&lt;b&gt;4" in grade._repr_html_()
    assert capsys.readouterr().out == ""


def test_a_right_answer_passes_without_oclgrind(answers, monkeypatch):
    monkeypatch.setattr(drivers, "find_simulator", lambda: None)
    assert cllab.grade("twice", answers.right).ok


def test_a_right_answer_that_is_not_wholly_checked_is_unconfirmed(answers, monkeypatch):
    monkeypatch.setattr(survey, "MAX_GLOBAL_ACCESSES", 1)
    grade = cllab.grade("twice", answers.right)
    assert not grade.ok
    assert not grade.problems
    with pytest.raises(cllab.ExerciseFailed) as caught:
        grade.require()
    assert str(caught.value).startswith(
        "twice: unconfirmed. Right in all 2 cases, but a bug may hide in what was not checked.\n\n"
        "not checked: races, unset values and unwritten elements in part of the launch"
    )
    define(check=False)
    assert repr(cllab.grade("twice", answers.right)) == (
        "twice: passed. Right in all 2 cases; within budget."
    )


@pytest.mark.parametrize("c_type", ["float", "int"])
@pytest.mark.parametrize("body", ["y[i] += x[i];", "if (i) y[i] = y[i] + x[i]; else y[i] = 1;"])
def test_adding_to_an_unset_output_is_named(grader, c_type, body):
    @cllab.exercise("copy", sizes=[4])
    def copy_case(n, rng):
        x = np.arange(1, n + 1, dtype=np.int32)
        return cllab.Case({"x": x}, expect={"y": x}, over=n)

    head = f"kernel void copy(global const int *x, global {c_type} *y)"
    grade = cllab.grade("copy", cllab.compile(f"{head} {{ int i = get_global_id(0); {body} }}"))
    assert "y does not start as zeros" in repr(grade)
    assert not grade.mismatch.unset.any()


def test_an_output_that_is_set_before_it_is_read_is_not_blamed(grader):
    define()
    source = """kernel void twice(global const float *x, global float *y) {
        int i = get_global_id(0);
        if (i) { y[i] = 0; y[i] += x[i]; }
    }"""
    grade = cllab.grade("twice", cllab.compile(source))
    assert "y[0] should be 0.5, but was never set" in repr(grade)
    assert "zeros" not in repr(grade)


def test_an_endless_loop_fails_and_the_timeout_is_put_back(answers, monkeypatch):
    define(timeout=1)
    allowed, launch = [], Launch.__call__

    def noting(self, **arguments):
        allowed.append(self.backend.timeout)
        return launch(self, **arguments)

    monkeypatch.setattr(Launch, "__call__", noting)
    grade = cllab.grade("twice", answers.endless)
    assert allowed == [0.1]  # its check has had the whole timeout
    assert grade.problems == [
        "It ran for over 1 s and was ended. Look for a loop that never ends, or a barrier that "
        "only some work-items reach."
    ]
    assert not grade.markup.pictures
    assert active_backend().timeout is None


def test_an_endless_loop_is_ended_even_where_launches_run_in_process(grader):
    script = """
        cllab.use(isolated=False)

        @cllab.exercise("spin", sizes=[1], timeout=1)
        def spin_case(n, rng):
            return cllab.Case({}, expect={"y": [0]}, over=n)

        spin = cllab.compile("kernel void spin(volatile global int *y) { while (y[0]) {} }")
        print(cllab.grade("spin", spin).problems[0])
    """
    assert run_script(script, grader).startswith("It ran for over 1 s and was ended.")


def test_a_crash_fails_with_its_line_and_the_next_grade_works(answers):
    grade = cllab.grade("twice", answers.wild)
    assert [problem.partition(":")[0] for problem in grade.problems] == ["out-of-bounds"]
    assert "came out right" not in repr(grade)
    assert cllab.grade("twice", answers.right)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (
            lambda program: program,
            'There is no kernel twice to grade. Begin it "kernel void twice(", or in CUDA C, '
            '"__global__ void twice(".',
        ),
        (
            lambda program: program.right.over(4),
            "cllab.grade takes an exercise's name and a kernel, not Launch, as in "
            'cllab.grade("twice", twice).',
        ),
    ],
)
def test_it_must_be_clear_which_kernel_to_grade(answers, given, message):
    with pytest.raises(cllab.ArgumentError) as caught:
        cllab.grade("twice", given(answers))
    assert str(caught.value) == message
