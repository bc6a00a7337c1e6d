"""C++ keeps its meaning where OpenCL C has another."""

import re
from pathlib import Path

import numpy as np
import pytest

import cllab
from tests.frontends.cuda.raw_kernels import RawProgram

TEXT = Path(__file__).with_name("language.cu").read_text()
NAMES = re.findall(r"^TEST\((\w+)\)", TEXT, re.MULTILINE)


@pytest.fixture(scope="module")
def program(chosen_device):
    cllab.use(chosen_device, check="never")
    return cllab.compile(TEXT, language="cuda", options="-w")


@pytest.fixture(scope="module")
def raw(chosen_device):
    return RawProgram(chosen_device, TEXT, NAMES)


def failed_lines(failed):
    return [TEXT.split("\n")[line - 1].strip() for line in failed[1 : failed[0] + 1]]


@pytest.mark.parametrize("name", NAMES)
def test_each_check_holds(device, program, name):
    failed = np.zeros(100, np.int32)
    program.kernels[name].over(groups=1, local=1)(failed, 1)
    assert failed_lines(failed) == []


def test_a_check_can_fail(device, program):
    failed = np.zeros(100, np.int32)
    program.booleans.over(groups=1, local=1)(failed, 0)
    assert "b == 1" in failed_lines(failed)[0]


@pytest.mark.parametrize("name", NAMES)
def test_nvidias_compiler_agrees(device, raw, program, name):
    values = {"failed": np.zeros(100, np.int32), "one": 1}
    results = raw.run(name, 1, 1, program.kernels[name].params, values)
    assert failed_lines(results["failed"].view(np.int32)) == []
