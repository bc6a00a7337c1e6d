"""The lessons, and the starters and solutions of their exercises."""

import re

import nbformat

import cllab
from cllab import spirv
from tests.shells import ROOT

NOTEBOOKS = ROOT / "notebooks"
LESSONS = [path for path in sorted(NOTEBOOKS.glob("*.ipynb")) if path.stem != "00_tour"]
SOLUTIONS = {path.stem: path.read_text() for path in sorted((NOTEBOOKS / "solutions").iterdir())}

_EXERCISE = re.compile(r"%%(?:cl\w+|cudakernel) --exercise (\w+)\n(.*)", re.DOTALL)


def cells(lesson):
    return nbformat.read(lesson, 4).cells


def exercise_in(cell):
    """Its name and its starter, or None."""
    match = _EXERCISE.fullmatch(cell.source)
    return match and match.groups()


def starters():
    return dict(filter(None, (exercise_in(cell) for each in LESSONS for cell in cells(each))))


def build(text):
    if "__global__" in text:
        return cllab.compile(text, language="cuda")
    return cllab.compile(spirv.assemble(text) if text.startswith("OpCapability") else text)
