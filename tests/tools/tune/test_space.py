"""What is refused before any device is needed."""

import numpy as np
import pytest

import cllab
from cllab.tools.tune.settings import range_of
from cllab.tools.tune.space import Space
from tests.tools.tune.sweeps import SOURCE, X, tune

TOO_MANY = (
    "too many to measure them all. Add budget=200 to search with 200 measurements, or seconds=60 "
    "to search for a minute."
)


@pytest.mark.parametrize(
    ("local", "over", "tried"),
    [
        ([8, 16, 8], 64, [8, 16]),
        ((8, 16), 64, [8, 16]),
        ((8, 16), (64,), [8, 16]),
        ((8, 16), (64, 64), [(8, 16)]),
        ([[8, 8], None], (64, 64), [(8, 8), None]),
        (2 ** np.arange(2), 64, [1, 2]),
        (32, 64, [32]),
    ],
)
def test_local_sizes(local, over, tried):
    assert [config["local"] for config in Space(None, local, over, None).listed()] == tried


@pytest.mark.parametrize(
    "over",
    [
        lambda W: (64 // W, 3),
        lambda config: [64 // config["W"], 3],
        lambda **config: (64 // config["W"], 3),
        lambda W, local, n=64: (n // W, 3 * local[1]),
    ],
)
def test_a_function_gets_what_it_asks_for(over):
    [config] = Space({"W": [2, 4], "T": "float"}, lambda W: (W, 1), over, lambda W: W > 2).listed()
    assert config == {"W": 4, "T": "float", "local": (4, 1)}
    assert range_of("k", over, config).sizes == (16, 3)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"defines": {"MODE": []}}, "MODE has no values to try. List at least one."),
        ({"defines": {"MOD": [1]}}, "the source never uses MOD. Did you mean MODE?"),
        (
            {"defines": ["MODE"]},
            """defines takes a dict, such as {"TILE": [8, 16]}, not ['MODE'].""",
        ),
        (
            {"defines": {"rank": [1]}},
            "the define rank has the name of a column of the results. Call it RANK.",
        ),
        (
            {"defines": dict.fromkeys("ABC", range(101))},
            f"the sweep has 1,030,301 combinations, {TOO_MANY}",
        ),
        (
            {"defines": {"MODE": range(30_000)}},
            f"the sweep has over 20,000 configurations, {TOO_MANY}",
        ),
        (
            {"defines": {"MOD": [1]}, "over": lambda local=None: 8},
            "the source never uses MOD. Did you mean MODE?",
        ),
        (
            {"source": f"#ifdef FAST\n#endif\n{SOURCE}", "defines": {"FAST": [False, True]}},
            "the source only asks whether FAST is defined, and it is for every value, even 0. "
            "Write #if FAST.",
        ),
        (
            {"where": lambda mode: mode != 3},
            "the function for where takes mode. Did you mean MODE?",
        ),
        ({"where": lambda: False}, "where= rules out every configuration."),
        (
            {"over": lambda MODE: {}[MODE]},
            "the function for over failed on MODE=0 (KeyError: 0).",
        ),
        (
            {"source": f"#define MODE 1\n{SOURCE}"},
            "the source has its own #define MODE, which would override every value. Put it "
            "between #ifndef MODE and #endif.",
        ),
        (
            {"args": (X, lambda: X, 1)},
            "the function for argument 2 gave ndarray. Only numbers and cllab.local(...) can vary; "
            "pass one array that is large enough.",
        ),
        (
            {"expect": X},
            'expect maps parameters to their right values, as in {"c": a @ b}, but it is ndarray.',
        ),
        (
            {"budget": 2.5},
            "budget is how many configurations to measure, such as 200, not 2.5. For a time, use "
            "seconds=.",
        ),
        ({"file": "a\0"}, "'a\\x00' holds a null. Choose another file."),
        ({"seconds": 0}, "seconds is a positive number, not 0."),
        ({"seed": -1}, "seed is a whole number from 0, not -1."),
        ({"where": lambda: False, "budget": 5}, "where= rules out every configuration."),
        (
            {"flops": "many"},
            "flops is the number of floating-point operations in one launch, such as 2 * n**3, "
            "not 'many'.",
        ),
        (
            {"defines": {"rate": 1}, "flops": 1},
            "the define rate has the name of a column of the results. Call it RATE.",
        ),
        (
            {"configs": {"MODE": 1}},
            "configs takes a list of one or more dicts, such as "
            '[{"TILE": 8, "local": 64}, {"TILE": 16, "local": 256}].',
        ),
        (
            {"configs": [{"A": 1}, {"A": 1, "B": 2}]},
            "only one of configs[0] and configs[1] has B. Give every configuration the same "
            "settings.",
        ),
        (
            {"configs": [{"MODE": 1}]},
            "MODE is set by both configs= and defines=. Leave it out of one.",
        ),
        (
            {"configs": [{"MOD": 1}], "defines": None},
            "the source never uses MOD. Did you mean MODE?",
        ),
        ({"rtol": -1}, "rtol is a number from 0, not -1."),
        (
            {"expect": {"y": np.any}, "file": "unused"},
            "file= needs values in expect, since it cannot tell when a function has changed.",
        ),
        (
            {"executor": 4},
            "executor takes a dask.distributed.Client or a concurrent.futures executor, not int.",
        ),
        (
            {"args": (X, X[:4], 1), "executor": 4},
            "two arguments are different views of the same memory. Pass the same array for both, "
            "or a copy for one.",
        ),
    ],
)
def test_mistakes(settings, message):
    with pytest.raises(cllab.ArgumentError) as caught:
        tune(**settings)
    assert str(caught.value) == f"cllab.tune: {message}"


def test_a_built_in_function_is_refused():
    with pytest.raises(cllab.ArgumentError, match="names the settings it needs"):
        Space({"N": [1, 2]}, None, None, max)


def test_a_range_too_long_to_count_is_refused():
    with pytest.raises(cllab.ArgumentError, match="Give it a larger step"):
        Space({"N": range(10**30)}, None, None, None)


def test_a_space_that_is_far_too_large_is_refused_from_a_sample():
    asked = []
    space = Space(dict.fromkeys("ABC", range(100)), None, None, lambda A: asked.append(A) or A > 95)
    with pytest.raises(cllab.ArgumentError, match="budget="):
        space.listed()
    assert len(asked) <= 20_000


@pytest.mark.parametrize(
    "where", [lambda B, A: A * 100 + B < 10_001, lambda x: x["A"] * 100 + x["B"] < 10_001]
)
def test_the_limit_on_configurations_is_exact(where):
    with pytest.raises(cllab.ArgumentError, match="budget="):
        Space({"A": range(101), "B": range(100), "C": [1, 2]}, None, None, where).listed()
    fits = Space({"A": range(1, 102), "B": range(1, 101), "C": [1, 2]}, None, None, where)
    assert len(fits.listed()) == 19_800


def test_expected_rows_that_differ_in_length_are_refused():
    with pytest.raises(cllab.ArgumentError, match=r"The rows of expect\['y'\] differ in length"):
        tune(expect={"y": [[1, 2], [3]]})
