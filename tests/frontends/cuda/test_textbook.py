"""Textbook kernels give numpy's answers, and RawKernel's, and the checker accuses none."""

import re
from pathlib import Path

import numpy as np
import pytest

import cllab
from tests.frontends.cuda.raw_kernels import RawProgram
from tests.frontends.cuda.textbook import cases

FILE = Path(__file__).with_name("textbook.cu")
CASES = cases()
CHECKED = ["conv1DTiled", "nbody", "reduceUnrolled", "softmax", "reverseWarps", "spmvWarps"]


@pytest.fixture(scope="module")
def program(chosen_device):
    cllab.use(chosen_device, check="never")
    return cllab.load(FILE)


@pytest.fixture(scope="module")
def raw(chosen_device):
    return RawProgram(chosen_device, FILE.read_text(), list(CASES))


def kernel_of(program, name):
    return program.kernels["_".join(re.findall(r"\w+", name))]


def arguments(case):
    values = {name: np.zeros(v.shape, v.dtype) for name, v in case.expect.items()} | case.args
    return {name: v.copy() if isinstance(v, np.ndarray) else v for name, v in values.items()}


def launched(program, name):
    case = CASES[name]
    values = arguments(case)
    kernel_of(program, name).over(groups=case.grid, local=case.block)(**values)
    return values


def assert_same(actual, expected):
    if expected.dtype.kind == "f":
        tolerance = 200 * np.finfo(expected.dtype).eps
        np.testing.assert_allclose(actual, expected, tolerance, tolerance)
    else:
        np.testing.assert_array_equal(actual, expected)


def test_every_kernel_has_a_case(device, program):
    assert {kernel_of(program, name).name for name in CASES} == set(program.kernels)
    assert len(CASES) >= 50


@pytest.mark.parametrize("name", CASES)
def test_matches_numpy(device, program, name):
    values = launched(program, name)
    for array, expected in CASES[name].expect.items():
        assert_same(values[array], expected)


@pytest.mark.parametrize("name", CASES)
def test_matches_raw_kernel(device, raw, program, name):
    case, ours = CASES[name], launched(program, name)
    theirs = raw.run(name, case.grid, case.block, kernel_of(program, name).params, arguments(case))
    for array in case.expect:
        assert_same(ours[array], theirs[array].view(ours[array].dtype).reshape(ours[array].shape))


@pytest.mark.parametrize("name", CHECKED)
def test_a_right_kernel_is_not_accused(device, program, name):
    case = CASES[name]
    launch = kernel_of(program, name).over(groups=case.grid, local=case.block)
    report = launch.check(**arguments(case))
    assert report.ok, report
