"""The exercises of the lessons in notebooks/, which hold their tasks and starters."""

from cllab.tools.exercises.course import algorithms, applications, basics, memory

__all__ = ["algorithms", "applications", "basics", "memory"]
