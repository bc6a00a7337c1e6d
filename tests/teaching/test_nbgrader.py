"""The manual's recipe for nbgrader, from the lecturer's notebook to the scores."""

import csv
import importlib.util
import os
import re
import shlex
import subprocess
import sys
import sysconfig

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from tests.needs import require
from tests.shells import ROOT, choosing, run_script, user_environment

MANUAL = (ROOT / "docs/teaching.md").read_text(encoding="utf-8")
BLOCKS = re.findall(r"^```\w+\n(.*?)\n```$", MANUAL, re.MULTILINE | re.DOTALL)
UNMARKED = """%%clkernel --exercise add_ten
#define SECRET 10
int secret(int v) { return v + SECRET; }  // for the kernel {
kernel void add_ten(global const int *x, global int *y) {
    y[get_global_id(0)] = secret(x[get_global_id(0)]);
}"""
ASSEMBLY = "%%clspirv\nOpCapability Kernel\n; BEGIN SOLUTION\nOpReturn\n; END SOLUTION"
# Right, with a warning from the compiler.
WARNED = '''cllab.grade("add_ten", cllab.compile("""#warning look out
kernel void k(global const int *x, global int *y) {
    y[get_global_id(0)] = x[get_global_id(0)] + 10;
}""")).require()'''


def block(beginning):
    return next(each for each in BLOCKS if beginning in each)


def cell(name, source, *, points=None, solution=False):
    marks = {"grade": points is not None, "solution": solution, "locked": not solution}
    marks |= {"grade_id": name, "schema_version": 3, "task": False}
    marks |= {} if points is None else {"points": points}
    return new_code_cell(source, id=name, metadata={"nbgrader": marks})


def write(notebook, path):
    path.parent.mkdir(parents=True)
    nbformat.write(notebook, path)


@pytest.mark.lesson
def test_from_assignment_to_score(chosen_device, tmp_path):
    require(importlib.util.find_spec("nbgrader"), "nbgrader")
    activated = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    environment = user_environment(PATH=activated, JUPYTER_DATA_DIR=str(tmp_path / "data"))
    generate, *grading = block("nbgrader generate_assignment").splitlines()

    def run(command):
        words = [sys.executable, "-m", *shlex.split(command)]
        done = subprocess.run(words, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    (tmp_path / "nbgrader_config.py").write_text(block("get_config()"))
    answer = block("--exercise cube")
    cells = [
        cell("device", choosing(chosen_device)),
        cell("exercise", block("def cube_case")),
        cell("cube", answer, solution=True),
        cell("cube_test", block('cllab.grade("cube", cube)'), points=1),
        cell("add_ten", UNMARKED, solution=True),
        cell("add_ten_test", 'cllab.grade("add_ten", add_ten).require()', points=2),
        cell("warned_test", WARNED, points=4),
        cell("assembly", ASSEMBLY, solution=True),
        cell("python", "secret = 1", solution=True),
    ]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    source = new_notebook(cells=cells, metadata={"kernelspec": kernel})
    write(source, tmp_path / "source/week1/week1.ipynb")
    run(generate)

    released = nbformat.read(tmp_path / "release/week1/week1.ipynb", 4)
    texts = {each.id: each.source for each in released.cells}
    assert texts["cube"] == re.sub("(?s)BEGIN SOLUTION.*END SOLUTION", "YOUR CODE HERE", answer)
    assert texts["add_ten"] == (
        "%%clkernel --exercise add_ten\n"
        "kernel void add_ten(global const int *x, global int *y) {\n    // YOUR CODE HERE\n}"
    )
    assert texts["assembly"] == "%%clspirv\nOpCapability Kernel\n; YOUR CODE HERE"
    assert texts["python"] == "# YOUR CODE HERE\nraise NotImplementedError()"

    released.cells[2].source = answer  # she answers one question, and leaves the other
    write(released, tmp_path / "submitted/ada/week1/week1.ipynb")
    for command in grading:
        run(command)
    (row,) = csv.DictReader((tmp_path / "grades.csv").read_text().splitlines())
    assert (row["student_id"], float(row["score"]), float(row["max_score"])) == ("ada", 5, 7)


def test_under_nbgrader_a_notice_goes_to_stdout():
    script = "import warnings, cllab; warnings.warn('ours', cllab.Notice); warnings.warn('other')"
    assert re.findall("ours|other", run_script(script, NBGRADER_EXECUTION="autograde")) == ["ours"]
    assert not run_script(script)
