"""Advice that a cell gives is followed in that cell, and advice in Python is followed there."""

import re

import pytest

OVERRUN = """kernel void disc(global float *img) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x) img[y * 8 + x + 1] = 1;
}"""


@pytest.mark.parametrize("reach", ["1", "(1L << 33)"], ids=["past the end", "a crash"])
def test_after_a_fault_the_flag_finds_the_line(shell, reach):
    source = OVERRUN.replace("+ 1]", f"+ {reach}]")
    advice = str(shell.attempt(f"%%clkernel --over 8,8 --show img\n{source}").error)
    flag = re.search(r"adding (\S+) to the cell's flags finds the line", advice)[1]
    assert "line 4" in shell.run(f"%%clkernel --over 8,8 --show img {flag}\n{source}").text


def test_after_a_fault_in_python_the_call_finds_the_line(shell):
    shell.run(f"%%clkernel\n{OVERRUN}")
    shell.run("img = np.zeros((8, 8), np.float32)")
    call = re.search(r"; (\S+) finds the line", str(shell.attempt("disc.over(8, 8)(img)").error))[1]
    shell.run("report = " + call.replace("...", "8, 8", 1).replace("...", "img"))
    assert [finding.line for finding in shell.ns["report"].findings] == [4]


@pytest.mark.parametrize(
    ("flags", "pattern", "kept"),
    [
        ("--run", r"(--over \S+) for one", ""),
        ("--over x.shape", r"write (--over \S+)", ""),
        ("--over 6,4 --local 4,4", r"Use (--local \S+),", "--over 6,4"),
        ("--over 6,4 --local 4,4", r"add (\S+) to run", "--over 6,4 --local 4,4"),
        ("--over 6,4 --round-up", r"Add (--local \S+)\.", "--over 6,4 --round-up"),
    ],
)
def test_a_range_is_advised_as_flags(shell, flags, pattern, kept):
    source = """kernel void k(global int *x) {
        int i = get_global_id(0), j = get_global_id(1);
        if (i < 6 && j < 4) x[j * 6 + i] = 1;
    }"""
    shell.run("x = np.zeros((4, 6), np.int32)")
    cure = re.search(pattern, str(shell.attempt(f"%%clkernel {flags}\n{source}").error))[1]
    shell.run(f"%%clkernel {kept} {cure}\n{source}")
    assert shell.ns["x"].all()
