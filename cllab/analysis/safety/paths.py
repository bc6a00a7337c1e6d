"""What is sure at one point of a function, whichever way a work-item came there."""

from dataclasses import dataclass, field, replace

from cllab.analysis import index_algebra as algebra
from cllab.analysis.index_algebra import Polynomial, formula
from cllab.analysis.safety.numbers import Value, anything
from cllab.model.safety import Guards, Limit

_OPPOSITE = {"<": ">=", ">=": "<", ">": "<=", "<=": ">"}


@dataclass(frozen=True)
class Path:
    """Work-items here have passed `guards`. If it `takes_all`, so are all that pass them here."""

    variables: dict[int, Value] = field(default_factory=dict)  # those that are set
    guards: Guards = frozenset()
    takes_all: bool = True
    stored: frozenset[str] = frozenset()  # the arrays whose element it has written whole

    def narrowed(self) -> "Path":
        """After a test that says nothing of the ids."""
        return replace(self, takes_all=False)

    def setting(self, variable: int, value: Value) -> "Path":
        return replace(self, variables={**self.variables, variable: value})

    def compared(self, operator: str, left: Value, right: Value) -> tuple["Path", "Path"]:
        """Where the comparison holds, and where it fails."""
        if operator not in _OPPOSITE or left.exact is None or right.exact is None:
            return self.narrowed(), self.narrowed()
        return (
            self._given(operator, left.exact, right.exact),
            self._given(_OPPOSITE[operator], left.exact, right.exact),
        )

    def rejoined(self, first: "Path", second: "Path") -> "Path":
        """Where two branches from here meet."""
        variables = {
            key: value if value == second.variables[key] else anything(value.type)
            for key, value in first.variables.items()
            if key in second.variables
        }
        return replace(self, variables=variables, stored=first.stored & second.stored)

    def _given(self, operator: str, left: Polynomial, right: Polynomial) -> "Path":
        value, bound = (left, right) if operator[0] == "<" else (right, left)
        if not _has_id(value) or _has_id(bound):
            return self.narrowed()
        if operator.endswith("="):
            bound = algebra.add(bound, {(): 1})
        return replace(self, guards=self.guards | {Limit(formula(value), formula(bound))})


def _has_id(polynomial: Polynomial) -> bool:
    return any(symbol.name == algebra.ID for term in polynomial for symbol in term)
