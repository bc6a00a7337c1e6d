"""Indices as polynomials in the global ids, the global sizes and the scalar parameters.

OpenCL C and SPIR-V each work an access out as one, and ask here whether it is the work-item's own.
"""

from collections import Counter
from collections.abc import Iterable
from itertools import product
from typing import NamedTuple

from cllab.model.safety import Formula
from cllab.model.signature import Indexing

ID, SIZE = "get_global_id", "get_global_size"
_AXES = 3
_MAX_TERMS = 16  # of a product; an index that can match has one term for each axis


class Uncertain(Exception):
    """An index that is not surely the work-item's own."""


class Symbol(NamedTuple):
    """ID or SIZE along an axis, or, with no axis, a scalar parameter."""

    name: str
    axis: int = -1


Polynomial = dict[tuple[Symbol, ...], int]  # each sorted product, and its coefficient


def symbol(name: str, axis: int = -1) -> Polynomial:
    return {(Symbol(name, axis),): 1}


def add(*summands: Polynomial) -> Polynomial:
    totals: Counter[tuple[Symbol, ...]] = Counter()
    for summand in summands:
        totals.update(summand)
    return {term: factor for term, factor in totals.items() if factor}


def multiply(left: Polynomial, right: Polynomial) -> Polynomial:
    pairs = list(product(left, right))
    if len(pairs) > _MAX_TERMS or any(len(a + b) > _AXES for a, b in pairs):
        raise Uncertain
    return add(*({tuple(sorted(a + b)): left[a] * right[b]} for a, b in pairs))


def formula(polynomial: Polynomial) -> Formula:
    return tuple(sorted(polynomial.items()))


def array_indexing(index: Polynomial, scale: int = 1) -> Indexing:
    """Matches x, x + y * width, or x + y * width + z * width * height, each times `scale`."""
    if len(index) > _AXES or set(index.values()) != {scale}:
        raise Uncertain
    pitches: list[Symbol] = []
    for axis, term in enumerate(sorted(index, key=len)):
        expected = Counter([Symbol(ID, axis), *pitches])
        if len(term) != axis + 1 or not expected <= Counter(term):
            raise Uncertain
        for pitch in Counter(term) - expected:
            if pitch.axis >= 0 and pitch != Symbol(SIZE, axis - 1):
                raise Uncertain
            pitches.append(pitch)
    return Indexing(tuple(pitch.name if pitch.axis < 0 else None for pitch in pitches))


def image_indexing(coordinates: Iterable[Polynomial]) -> Indexing:
    """Matches x, (x, y) or (x, y, z)."""
    own = [each == symbol(ID, axis) for axis, each in enumerate(coordinates)]
    if not all(own):
        raise Uncertain
    return Indexing((None,) * (len(own) - 1))
