import numpy as np
import pytest

import cllab
from cllab.teaching.definition import find, known
from tests.refusals import refusal
from tests.shells import run_script

X = np.arange(4, dtype=np.float32)


def test_cases_are_the_same_each_time():
    first, second = (list(find("saxpy").cases()) for _ in range(2))
    assert all((a.args["x"] == b.args["x"]).all() for a, b in zip(first, second, strict=True))


def test_ones_own_exercise_replaces_the_courses_even_before_that_is_loaded():
    assert (
        run_script("""
        import cllab
        from cllab.teaching.definition import find

        @cllab.exercise("saxpy", sizes=[5], hints="One hint.")
        def saxpy(n, rng):
            return cllab.Case({}, expect={"y": [0]}, over=1)

        print(find("saxpy").sizes, find("saxpy").hints, find("add_ten").name)
    """)
        == "(5,) ('One hint.',) add_ten\n"
    )


def test_an_unknown_name_gets_the_nearest():
    assert refusal(cllab.ArgumentError, lambda: find("sakspy")) == (
        "There is no exercise sakspy. Did you mean saxpy? To use one of your own, first run or "
        "import its @cllab.exercise."
    )


@pytest.mark.parametrize("sizes", [[], 8])
def test_an_exercise_needs_sizes(sizes):
    assert refusal(cllab.ArgumentError, lambda: cllab.exercise("twice", sizes=sizes)) == (
        f"An exercise needs sizes, as in sizes=[8, 1, 100], not {sizes}."
    )


def test_an_exercise_needs_a_name_that_a_magic_can_take():
    assert refusal(cllab.ArgumentError, lambda: cllab.exercise("week 1", sizes=[1])) == (
        "An exercise is named as a kernel is, such as \"twice\", not 'week 1'."
    )


def defining(make, **settings):
    return lambda: cllab.exercise("task", sizes=[4, 6], **settings)(make)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (
            lambda n, rng: None,
            "The function of exercise task returned NoneType. Return a cllab.Case.",
        ),
        (
            lambda n, rng: cllab.Case({"x": X}, expect={"y": X}, over=n, local=4),
            "In exercise task, at size 6: cllab.Case: the range 6 is not a multiple of the local "
            "size 4. Round it up, here to over=8, and put the true size in args.",
        ),
        (
            lambda n, rng: cllab.Case({"x": X.astype(f"i{n - 2}")}, expect={"y": X}, over=4),
            "Exercise task passes (x: int16, y) at size 4, but (x: int32, y) at size 6. Give every "
            "case the same names and types.",
        ),
    ],
)
def test_a_faulty_exercise_is_refused_when_it_is_defined(make, message):
    assert refusal(cllab.ArgumentError, defining(make)) == message
    assert "task" not in known


def test_the_authors_own_error_names_the_case():
    with pytest.raises(ZeroDivisionError) as caught:
        defining(lambda n, rng: 1 // (n - 4))()
    assert caught.value.__notes__[0].startswith("In exercise task, at size 4.")


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({}, "needs a range"),
        ({"over": 4 / 2}, "Divide with //"),
        ({"over": 0}, "no work-items"),
        ({"over": (4, 4), "local": 4}, "one number for each dimension"),
        ({"over": 4, "args": {"x": "text"}}, r"args\['x'\] is a str"),
        ({"over": 4, "args": {"y": X.astype("i4")}}, r"has 0.5, which args\['y'\] cannot hold"),
        ({"over": 4, "stages": [cllab.Stage("k", over=4)]}, "Leave out over and local"),
        ({"stages": cllab.Stage("k", over=4)}, "stages is a list"),
        (
            {"stages": [cllab.Stage("k", over=4, args={"x": "why"})]},
            "names why, which is in neither",
        ),
    ],
)
def test_a_case_that_cannot_be_launched_is_refused(settings, words):
    with pytest.raises(cllab.ArgumentError, match=words):
        cllab.Case(**{"args": {}, "expect": {"y": X / 2}, **settings})


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (
            {"expect": {}},
            "A case takes its arguments and at least one right answer by name, as in "
            'cllab.Case({"x": x}, expect={"y": 2 * x}, over=n).',
        ),
        (
            {"expect": {"x": X[:2]}},
            "cllab.Case: expect['x'] has shape (2,), so args['x'] must be a numpy array of that "
            "shape, or be left out.",
        ),
        (
            {"expect": {"y": X * 1j}},
            "cllab.Case: expect['y'] is of complex64. Give an array of real numbers.",
        ),
        (
            {"expect": {"y": X}, "max_reads": -1},
            "cllab.Case: max_reads is a number from 0, not -1.",
        ),
    ],
)
def test_a_case_that_cannot_be_judged_is_refused(settings, message):
    assert refusal(cllab.ArgumentError, lambda: cllab.Case({"x": X}, over=4, **settings)) == message
