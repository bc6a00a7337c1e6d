"""A kernel, rewritten to keep a journal. The checker's probes keep it from doing harm."""

from collections.abc import Collection, Iterable, Sequence
from importlib import resources

from cllab.analysis.instrument.access_probe import AccessProbe
from cllab.analysis.instrument.checks.bounds_probe import BoundsProbe
from cllab.analysis.instrument.checks.checking import MonitorProbe
from cllab.analysis.instrument.checks.control_probe import ControlProbe
from cllab.analysis.instrument.checks.table import CheckTable
from cllab.analysis.instrument.checks.value_probe import ValueProbe
from cllab.analysis.instrument.plan import Caveat, Untraceable
from cllab.analysis.instrument.reached import EditedUnit, ReachedCode
from cllab.analysis.instrument.rewriter import Support, rewrite
from cllab.analysis.instrument.stand_ins import defines
from cllab.analysis.instrument.steps import journal
from cllab.analysis.instrument.steps.flow_probe import FlowProbe
from cllab.analysis.instrument.steps.jump_probe import JumpProbe
from cllab.analysis.instrument.steps.plan import At, CType, Declared, StepPlan
from cllab.analysis.instrument.steps.routes import Routes
from cllab.analysis.instrument.steps.step_probe import StepProbe
from cllab.analysis.instrument.steps.variables import VariableTable
from cllab.analysis.parse.parsing import UnitText
from cllab.analysis.parse.syntax import Node
from cllab.analysis.source.renaming import users_name

_JOURNAL = resources.files(__package__).joinpath("journal.h").read_text()
_FIELDS = """
    __global const ulong *orders;
    __global uint *counters;
    __global struct cllab_page *page;
    __global uchar *watched;
    __global struct cllab_record *journal;
    uint room, used, needed, steps, stores, barriers, stopped, goes_back, last_rank, pending;
    uint seen[{words}];
    ulong at[{variables} + 1];
    struct {{ uint turns, first, second; }} loops[{loops} + 1];
    struct {{ ulong address, real; uint site, space; }} writes[{pending}];
"""


def instrument(
    units: Sequence[UnitText], kernel: str, opaque: Collection[tuple[int, int]] = ()
) -> StepPlan | Caveat:
    """The caveat says why the kernel cannot be debugged. The arguments are `ReachedCode`'s."""
    try:
        return _JournalProbe(ReachedCode(units, kernel, opaque)).plan()
    except Untraceable as refusal:
        return refusal.caveat


class _JournalProbe:
    """It supplies what the other probes' edits call."""

    def __init__(self, code: ReachedCode) -> None:
        self._code, self._checks = code, CheckTable()
        self._variables, self._routes = VariableTable(code), Routes(code)
        self._steps = StepProbe(code, self._variables, self._routes)
        self._accesses = AccessProbe(code, private=True)
        self._flows = FlowProbe(code, self._accesses, self._variables, self._routes)
        self._values = ValueProbe(code, self._checks)

    def plan(self) -> StepPlan:
        code, steps, accesses = self._code, self._steps, self._accesses
        bounds = BoundsProbe(code, self._checks)
        control = ControlProbe(code, self._checks, detailed=False)
        texts = rewrite(code, [steps, JumpProbe(code), control, bounds, self._flows, self])
        variables = tuple(
            Declared(
                users_name(each.cursor.spelling),
                each.type_,
                each.function,
                each.is_set,
                self._routes.sink(each.initialiser.parent) if each.initialiser else None,
                each.position,
                code.storage_of(each.cursor) in bounds.owned,
            )
            for each in self._variables
        )
        return StepPlan(
            texts,
            tuple(accesses.sites),
            tuple(accesses.storage),
            tuple(each for each in dict.fromkeys(accesses.unfollowed) if "printf" not in each.text),
            tuple(self._checks),
            tuple(bounds.owned),
            carried=tuple(dict.fromkeys(name for name, _, _ in accesses.storage.used_elsewhere())),
            is_unordered=any(site.atomic and site.space != "local" for site in accesses.sites),
            synchronises=False,
            functions=tuple(users_name(each.cursor.spelling) for each in code.functions),
            variables=variables,
            points=tuple(steps.points),
            lines=tuple(self._lines()),
            loops=tuple(steps.loops),
            calls=tuple(steps.calls),
            flows=tuple(self._flows.flows),
            unseen_images=frozenset(self._flows.unseen_images),
            sinks=self._routes.sinks(),
            elements=tuple(map(self._flows.elements.get, range(1, len(accesses.storage) + 1))),
        )

    def visit(self, node: Node, unit: EditedUnit, path: str) -> None:
        if node.parent is node:  # a helper that forgets to return must not crash
            self._values.visit(node, unit, path)

    def support(self) -> Support:
        steps, sites, lines = self._steps, self._accesses.sites, self._lines()
        if max(len(sites), len(steps.points), len(self._variables)) > journal.MAX_NUMBER:
            raise Untraceable(f"it has over {journal.MAX_NUMBER:,} statements or accesses")
        enums = {
            "ON": journal.Event,
            "STOP": journal.Stop,
            "ORDER": journal.Order,
            "COUNTER": journal.Counter,
            "IS": journal.Trait,
            "SAMPLER": journal.Sampling,
        }
        constants: dict[str, object] = {
            "VARIABLES": len(self._variables),
            "LOOPS": len(steps.loops),
            "LINE_WORDS": (words := len(lines) // 32 + 1),
            **{f"{word}_{e.name}": e.value for word, enum in enums.items() for e in enum},
            **{name: value for name, value in vars(journal).items() if type(value) is int},
        }
        accesses = zip(sites, self._flows.flows, self._flows.traits, strict=True)
        tables = (
            _table("sites", ((s.skip, _size(f.type_, s.size), f.sink, +t) for s, f, t in accesses))
            + _table("points", ((lines[each.at], each.sink) for each in steps.points))
            + _table("variables", ((_size(v.type_), int(v.is_set)) for v in self._variables))
        )
        fields = _FIELDS.format(
            words=words,
            variables=len(self._variables),
            loops=len(steps.loops),
            pending=journal.MAX_PENDING,
        )
        monitor = MonitorProbe(self._accesses, self._checks).support()
        buffers = ", ".join(f"cllab_{name}" for name in journal.BUFFERS)
        return Support(
            (*monitor.buffers, *journal.BUFFERS),
            monitor.fields + fields,
            f"{monitor.prologue}cllab_open(cllab, {buffers}); ",
            f"#define cllab_touch cllab_checked_touch\n{monitor.header}\n#undef cllab_touch\n"
            f"{defines(constants)}{tables}{_JOURNAL}",
        )

    def _lines(self) -> dict[At, int]:
        return {at: n for n, at in enumerate(sorted({each.at for each in self._steps.points}))}


def _size(type_: CType | None, size: int | None = None) -> object:
    """As C, since a driver's pointers into one space may be narrower than libclang's."""
    if type_ and type_.kind == "pointer":
        return f"sizeof({'' if type_.space == 'generic' else f'__{type_.space} '}char *)"
    return type_.size if type_ and size is None else size


def _table(name: str, rows: Iterable[tuple[object, ...]]) -> str:
    words = "".join(f"{word}, " for row in rows for word in row)
    return f"static __constant uint cllab_{name}_table[] = {{{words}0}};\n"
