"""Findings of data races. Races that share a line of source count as one bug."""

from collections.abc import Iterable, Iterator, Sequence

from cllab.analysis.instrument.plan import AccessSite
from cllab.model.advice import in_exercise
from cllab.model.finding import Finding
from cllab.model.ndrange import format_id
from cllab.tools.check.evidence import Evidence, related
from cllab.tools.check.races import Race

# By type: the function, and the line that brings it.
_LONG = "atom_add", "#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable"
_ATOMIC_SUMS = {
    "int": ("atomic_add", ""),
    "uint": ("atomic_add", ""),
    "long": _LONG,
    "ulong": _LONG,
    "float": ("atomic_add_float", "#include <cllab.h>"),
    "double": ("atomic_add_double", "#include <cllab.h>"),
}
_SEVERAL_STORES = (
    "Only one work-item should store each element. All of them run the whole kernel, so take the "
    "index from the work-item's id, or let an if choose one. To add to an element that they "
    "share, use an atomic function.",
    "Only one work-item should store each element. Take the index from its local id, or let an "
    "if choose one. To add to an element that they share, use an atomic function.",
)


def race_findings(found: Iterable[Race], evidence: Evidence) -> Iterator[Finding]:
    def lines(race: Race) -> frozenset[object]:
        space = evidence.array(race.writer.array).space
        return frozenset((space, evidence.place(each.site)) for each in (race.writer, race.other))

    def order(race: Race) -> tuple[object, ...]:
        places = [evidence.place(each.site) for each in (race.writer, race.other)]
        ids = [evidence.item(each.item)[::-1] for each in (race.writer, race.other)]
        return _both_write(race, evidence), places, race.writer.offset, ids

    pairs = ((race, evidence.places([race.writer.site, race.other.site])) for race in found)
    for group in related(
        (r for r, places in pairs if not evidence.is_waived("race", places)), lines
    ):
        group.sort(key=order)
        writer, other = group[0].writer, group[0].other
        array = evidence.array(writer.array)
        places = evidence.places(each.site for race in group for each in (race.writer, race.other))
        does = "writes it too" if _both_write(group[0], evidence) else "reads it"
        first, second = (
            f"{format_id(evidence.item(access.item))} {verb}"
            + (f" ({evidence.place(access.site)})" if len(places) > 1 else "")
            for access, verb in ((writer, f"writes {array.element(writer.offset)}"), (other, does))
        )
        yield Finding(
            "race",
            f"Work-item {first}, and work-item {second}, in no fixed order.",
            _cure(group, array.space, evidence),
            places,
            sum(race.times for race in group),
            (evidence.item(writer.item), evidence.item(other.item)),
            array.name,
            writer.offset // array.itemsize,
        )


def _both_write(race: Race, evidence: Evidence) -> bool:
    return evidence.plan.sites[race.other.site].operation != "read"


def _cure(group: Sequence[Race], space: str, evidence: Evidence) -> str:
    if shared := next((race for race in group if race.writer.site == race.other.site), None):
        site = evidence.plan.sites[shared.writer.site]
        if in_exercise() and site.operation == "write":
            return _SEVERAL_STORES[space == "local"]
        return (
            "Give each work-item an element of its own, or combine their values with a reduction "
            f"or an atomic function. {_atomic_advice(site, space)}"
        )
    may_be_split = not evidence.group_is_given and space == "global"
    if may_be_split or any(race.across_groups for race in group):
        if in_exercise():
            return (
                "No barrier reaches across work-groups, so a group must leave alone what another "
                "writes. Check the index on each of these lines."
            )
        return (
            "No barrier reaches across work-groups. Read from one array and write to another, or "
            "split the work into two launches."
        )
    return (
        f"Put barrier(CLK_{space.upper()}_MEM_FENCE) between the two accesses. "
        "In a loop, the end of each turn may need one too."
    )


def _atomic_advice(site: AccessSite, space: str) -> str:
    if site.type_ is None:
        return "Those work on one number at a time, such as a field of a struct."
    if site.type_.scalar not in _ATOMIC_SUMS:
        return "Those need 32 bits or more, so make the elements int, and use atomic_add."
    function, line = _ATOMIC_SUMS[site.type_.scalar]
    first = f"put {line} at the top, and " if line else ""
    if site.type_.lanes > 1:
        lane = f"({space} {site.type_.scalar} *)&element + lane"
        return f"For a sum, {first}call {function}({lane}, value) for each lane."
    return f"For a sum, {first}call {function}(&element, value)."
