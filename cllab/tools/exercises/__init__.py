"""Exercises: a kernel graded against numpy, the checker and a budget of memory accesses."""

from cllab.tools.exercises.definition import Case, exercise
from cllab.tools.exercises.grading import grade
from cllab.tools.exercises.result import Grade

__all__ = ["Case", "Grade", "exercise", "grade"]
