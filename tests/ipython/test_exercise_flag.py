import pytest

from tests.course import NOTEBOOKS

EMPTY = "kernel void add_ten(global const int *x, global int *y) {}"


def test_a_failed_exercise_is_shown_and_raises_nothing(shell):
    output = shell.run(f"%%clkernel --exercise add_ten\n{EMPTY}")
    assert output.text.startswith("add_ten: not yet. Case 1 of 3: 8 work-items.")
    assert "Hint 2 of 2" in output.html
    error = shell.attempt('cllab.grade("add_ten", add_ten).require()').error
    assert str(error) == output.text


def test_a_solution_can_be_graded_from_its_file(shell):
    output = shell.run(f"%clkernel '{NOTEBOOKS}/solutions/rectify.cl' --exercise rectify")
    assert output.text == "rectify: passed. Right in all 4 cases; no bugs found by the checker."


def test_an_exercise_takes_no_range(shell):
    error = shell.attempt(f"%%clkernel --exercise add_ten --over 8\n{EMPTY}").error
    assert str(error) == (
        "--exercise brings its own range and arguments. Launch the kernel in another cell."
    )


@pytest.mark.parametrize(
    ("statement", "hint"),
    [
        ("y[0] += a[0] * x[0];", "a is one number, so it takes no index. Write a alone."),
        ("x[0] = a;", "Store the result in an output, or in a variable."),
        ("\nraise NotImplementedError()\n", "only marks where your code goes. Delete it."),
    ],
)
def test_a_hint_leaves_the_exercises_parameters_alone(shell, statement, hint):
    head = "kernel void saxpy(float a, global const float *x, global float *y)"
    error = shell.attempt(f"%%clkernel --exercise saxpy\n{head} {{ {statement} }}").error
    assert error.diagnostics[0].hint.endswith(hint)
