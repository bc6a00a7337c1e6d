"""Findings of undefined arithmetic, and of the operations that put NaN or infinity in an output."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from cllab.analysis.instrument.checks.monitor import Check
from cllab.analysis.instrument.plan import NumberType
from cllab.model.advice import in_exercise
from cllab.model.finding import Finding
from cllab.tools.check.evidence import Evidence, Seen, related
from cllab.tools.check.runner import Runner, Trial

_MAX_ORIGINS = 16


def integer_findings(seen: Sequence[Seen], evidence: Evidence, *, zeros: bool) -> Iterator[Finding]:
    """Without `zeros`, a zero divisor is taken to come from another bug."""
    found = []
    for each in seen:
        check, (a, b) = evidence.check(each.site), each.events[0].item()[:2]
        if check and check.kind == "conversion":
            found.append(_finding(*_conversion(check, a), each, evidence))
        elif check and check.kind == "integer" and (zeros or b):
            found.append(_finding(*_integer(check, a, b), each, evidence))
    # Inner operations come later in the text's tree, and what they spoil goes outwards.
    return (on_line[-1] for on_line in related(found, lambda each: frozenset(each.places)))


def origin_findings(runner: Runner, trial: Trial, evidence: Evidence) -> Iterator[Finding]:
    """An operation's NaN reaches an output if more are stored with it than when it gives 1."""
    stores, reals = evidence.sites_of("store"), evidence.sites_of("real")

    @cache
    def stored(rank: int, spared: int | None) -> tuple[int, bool]:
        """With 1 for whatever else is made from operands of up to this rank."""
        switches = {site: rank + 1 for site in reals if site != spared}
        batches = list(runner.batches(replace(trial, switches=switches)))
        return sum(int(b.counts[stores].sum()) for b in batches), any(b.is_cut for b in batches)

    lines = set()
    origins = [each for each in evidence.seen(runner.batches(trial)) if each.site in reals]
    for each in origins[:_MAX_ORIGINS][::-1]:
        check, place = evidence.check(each.site), evidence.place(each.site)
        if check is None or place in lines:
            continue
        bits = each.events[0].item()[:3]
        operands = [_real(*pair) for pair in zip(bits[:2], check.types[1:], strict=False)]
        rank = int(np.isinf(operands).any())
        regardless, is_cut = stored(rank, None)
        # Runs that end at different points cannot be compared.
        if not (is_cut and regardless) and stored(rank, each.site)[0] > regardless:
            lines.add(place)
            yield _finding(*_origin(check, operands, bits[2]), each, evidence)


def _integer(check: Check, a: int, b: int) -> tuple[str, str]:
    type_ = check.types[0]
    operation = f"{np.int64(a).astype(type_.dtype)} {check.name} {b}"
    if not b:
        return f"{operation} divides an integer by zero.", "Test the divisor first."
    exact = {"+": a + b, "-": a - b, "*": a * b}.get(check.name, -a)
    message = f"{operation} overflows: {type_.scalar} cannot hold {exact}."
    wider = "Cast an operand to long, and keep the result in one. " * (type_.scalar == "int")
    return message, f"{wider}Where it is meant to wrap round, as in a hash, use u{type_.scalar}."


def _conversion(check: Check, bits: int) -> tuple[str, str]:
    integer, real = check.types
    return (
        f"It converts {_real(bits, real)} to {integer.scalar}, which cannot hold it.",
        f"Clamp the value first, or use convert_{integer}_sat.",
    )


def _origin(check: Check, operands: Sequence[Any], result: int) -> tuple[str, str]:
    given = list(map(str, operands))
    if len(check.name) == 1:
        operation = f" {check.name} ".join(given)
    else:
        operation = f"{check.name}({', '.join(given)}{', ...' * (len(check.types) > 3)})"
    waiver = " If it is meant, write // cllab: allow arithmetic on the line."
    made = "NaN" if np.isnan(_real(result, check.types[0])) else "an infinity"
    return (
        f"{operation} makes {made}, which reaches an output.",
        f"Test or clamp the operands first.{'' if in_exercise() else waiver}",
    )


def _real(bits: int, type_: NumberType) -> Any:
    return np.int64(bits).astype(f"i{type_.dtype.itemsize}").view(type_.dtype)


def _finding(message: str, cure: str, seen: Seen, evidence: Evidence) -> Finding:
    place = evidence.place(seen.site)
    return Finding("arithmetic", message, cure, (place,), seen.count, tuple(seen.items))
