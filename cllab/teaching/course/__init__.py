"""The exercises of the lessons in notebooks/, which hold their tasks and starters."""

from cllab.teaching.course import (
    algorithms,
    applications,
    basics,
    memory_access,
    whole_programs,
    wrong_numbers,
)

__all__ = [
    "algorithms",
    "applications",
    "basics",
    "memory_access",
    "whole_programs",
    "wrong_numbers",
]
