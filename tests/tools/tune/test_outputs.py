"""What a configuration starts from, and by what it is judged."""

import numpy as np
import pytest

import cllab
from tests.tools.tune.sweeps import X, column, tune


def kernel(params, body):
    return f"kernel void k({params}) {{ int i = get_global_id(0); {body} }}"


def statuses(source, args, expect, **settings):
    return column(tune(source, args, defines={"MODE": [0, 1]}, expect=expect, **settings), "MODE")


def test_an_input_keeps_its_values_where_zeros_would_pass_too(device):
    source = kernel("global float *x", "x[i] = sqrt(MODE ? -x[i] : x[i]);")
    assert statuses(source, (X,), {"x": np.isfinite}) == {0: "ok", 1: "wrong"}


def test_an_expected_input_need_not_be_const(device):
    source = kernel("global float *x, global float *y", "y[i] = x[i] + MODE;")
    assert statuses(source, (X, 0 * X), {"x": X, "y": X}) == {0: "ok", 1: "wrong"}


def test_a_row_says_when_an_input_was_cleared(device):
    source = kernel("global float *x", "x[i] = fabs(x[i]) + MODE;")
    [row] = tune(source, (X,), expect={"x": X}).results
    assert row["message"].startswith(
        "x[0] is 0.0, not 1.0. x passed expect before the launch, so it started as zeros."
    )


def test_an_output_that_is_also_passed_as_an_input_is_not_poisoned(device):
    source = kernel("global float *y, global const float *x", "y[i] = 2 * x[i] + MODE;")
    assert statuses(source, (cllab.out(X), X), {"y": 2 * X}) == {0: "ok", 1: "wrong"}


def test_the_rtol_of_floats_excuses_no_integer(device):
    source = kernel("global float *y, global int *at", "y[i] = 1.001f; at[i] = 1000 + MODE;")
    args = (0 * X, np.zeros(8, np.int32))
    assert statuses(source, args, {"y": 1, "at": 1000}, rtol=0.01) == {0: "ok", 1: "wrong"}
    assert statuses(source, args, {"at": 1000}, rtol=0.01) == {0: "ok", 1: "ok"}


@pytest.mark.parametrize("lanes", [3, 4])
def test_the_fourth_lane_of_three_is_not_judged(device, lanes):
    source = kernel("global float3 *y", "((global float4 *)y)[i] = (float4)(1, 2, 3 + MODE, 9);")
    expect = {"y": np.tile([1, 2, 3, 0][:lanes], (8, 1))}
    assert statuses(source, (cllab.zeros((8, 4)),), expect) == {0: "ok", 1: "wrong"}


def test_each_configuration_gets_new_program_scope_variables(device):
    source = "global int next = 0;" + kernel("global int *y", "y[atomic_inc(&next) & 63] = 1;")
    settings = {"defines": {}, "options": "-cl-std=CL3.0", "expect": {"y": np.arange(64) < 8}}
    sweep = tune(source, (np.zeros(64, np.int32),), local=[1, 2, 4], **settings)
    if {row["status"] for row in sweep.results} == {"build failed"}:
        pytest.skip("the device has no program-scope variables")
    assert column(sweep, "local") == dict.fromkeys([1, 2, 4], "ok")


@pytest.mark.parametrize(
    ("type_", "dtype", "value"), [("bool", bool, 1), ("int", "i4", -1), ("float", "f4", np.nan)]
)
def test_an_unwritten_element_is_wrong_whatever_is_expected_of_it(device, type_, dtype, value):
    source = kernel(f"global {type_} *y, float v", "if (i || !MODE) y[i] = i < 4 ? v : 0;")
    expect = {"y": np.array([value] * 4 + [0] * 4, dtype)}
    args = (cllab.out(np.zeros(8, dtype)), value)
    assert statuses(source, args, expect) == {0: "ok", 1: "wrong"}
