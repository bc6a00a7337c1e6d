"""Exercises: a kernel graded against numpy, the checker and a budget of memory accesses."""

from cllab.teaching.cases import Case, Stage
from cllab.teaching.course_files import course_file
from cllab.teaching.definition import exercise
from cllab.teaching.grades import Grade
from cllab.teaching.grading import grade
from cllab.teaching.nbgrader_setup import configure_nbgrader

__all__ = ["Case", "Grade", "Stage", "configure_nbgrader", "course_file", "exercise", "grade"]
