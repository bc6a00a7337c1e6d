"""The types that a kernel declares never loosen the comparison."""

import numpy as np
import pytest

import cllab

INTS = np.arange(50_000, 50_004, dtype=np.int32)
FLOATS = np.float32([1000.3, 2000.7, 3000.1, 4000.9])
LARGE = np.float32([50_000.5, 60_000.25, 70_000.5, 80_000.75])
LONGS = 2**60 + np.arange(1, 5)
C_TYPES = {"int32": "int", "int64": "long", "float32": "float", "float64": "double"}


def grade(x, expected, y_type, statement, **settings):
    cllab.exercise("task", sizes=[4], check=False, wide=True)(
        lambda n, rng: cllab.Case({"x": x}, expect={"y": expected}, over=n, **settings)
    )
    source = f"""kernel void task(global const {C_TYPES[x.dtype.name]} *x, global {y_type} *y) {{
        int i = get_global_id(0); {statement};
    }}"""
    return cllab.grade("task", cllab.compile(source))


@pytest.mark.parametrize(
    ("x", "expected", "y_type", "statement", "passes"),
    [
        (INTS, INTS + 1, "float", "y[i] = x[i]", False),
        (INTS, INTS + 1, "float", "y[i] = x[i] + 1", True),
        (INTS, INTS * 0 + 123, "uchar", "if (x[i] < 0) y[i] = 0", False),
        (INTS, INTS * 0 + 123, "uchar", "y[i] = 123", True),
        (INTS, np.sqrt(INTS), "float", "y[i] = sqrt((float)x[i])", True),
        (INTS, np.floor(INTS / 2) + 1, "float", "y[i] = x[i] / 2", False),
        (INTS, np.floor(INTS / 2) + 1, "float", "y[i] = x[i] / 2 + 1", True),
        (LONGS, LONGS, "double", "y[i] = x[i]", False),
        (FLOATS, FLOATS * 1.005, "half", "vstore_half(x[i], i, y)", False),
        (FLOATS, FLOATS.astype(np.float16), "half", "vstore_half(x[i], i, y)", True),
        (FLOATS, FLOATS / 3, "double", "y[i] = x[i] / 3.0", True),
        (FLOATS, FLOATS.astype(float) / 3, "float", "y[i] = x[i] / 3", True),
        (LARGE, LARGE, "int", "y[i] = x[i]", False),
        (FLOATS.astype(float), FLOATS.astype(float) / 3, "float", "y[i] = x[i] / 3", False),
        (FLOATS.astype(float), FLOATS.astype(float) / 3, "double", "y[i] = x[i] / 3", True),
    ],
    ids=lambda value: str(getattr(value, "dtype", value)),
)
def test_the_exercises_types_set_the_tolerance(device, x, expected, y_type, statement, passes):
    result = grade(x, expected, y_type, statement)
    assert result.ok == passes
    assert all(problem.startswith("y[0] should be") for problem in result.problems)


def test_a_tolerance_that_the_exercise_gives_holds(device):
    assert grade(INTS, INTS + 1, "float", "y[i] = x[i]", atol=1)
    expected = np.where(FLOATS > 2000, FLOATS, np.nan)
    assert grade(FLOATS, expected, "float", "y[i] = x[i] > 2000 ? x[i] : NAN", rtol=0)
