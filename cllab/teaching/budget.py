"""Holding the traces of a case's launches against its budget."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from cllab.teaching.cases import Case

if TYPE_CHECKING:
    from cllab.tools.trace import Trace

_FEWER = {
    "reads": "Read each element once. Keep what is needed again in a variable, or in local memory "
    "if others in the group need it.",
    "writes": "Gather the result in a variable or in local memory, and write it once.",
}


def has_budget(case: Case) -> bool:
    limited = case.max_reads is not None or case.max_writes is not None
    return limited or case.coalesced or case.conflict_free


def overspending(case: Case, traces: Sequence["Trace"]) -> Iterator[tuple[str, str]]:
    """Each problem, with its cure."""
    for verb, spent, allowed in (
        ("reads", sum(trace.global_reads for trace in traces), case.max_reads),
        ("writes", sum(trace.global_writes for trace in traces), case.max_writes),
    ):
        if allowed is not None and spent > allowed:
            problem = f"It {verb} global memory {spent:,} times, and the budget is {allowed:,}."
            yield problem, _FEWER[verb]
    for cost in (cost for trace in traces for cost in trace.costs):
        access = f"The {cost.operation} of {cost.array} on {cost.line}"
        if case.conflict_free and cost.space == "local" and cost.excess > 1:
            yield (
                f"{access} has a {cost.verdict}.",
                "Have neighbouring work-items use different banks. Rows of an odd length do that.",
            )
        elif case.coalesced and cost.verdict == "uncoalesced":
            yield (
                f"{access} is uncoalesced: {cost.transactions:,} transactions, where "
                f"{cost.ideal:,} would do.",
                "Have neighbouring work-items touch neighbouring elements at the same time.",
            )
