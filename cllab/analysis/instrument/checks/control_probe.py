"""The probe for barriers, loops, the range, and calls that must not really happen."""

import re

from cllab.analysis.graphs import reachable
from cllab.analysis.instrument.checks.control_flow import (
    LOOPS,
    condition_of,
    deciding,
    for_head,
    is_branch,
)
from cllab.analysis.instrument.checks.monitor import VOTE_BITS
from cllab.analysis.instrument.checks.table import CheckTable
from cllab.analysis.instrument.reached import EditedUnit, ReachedCode
from cllab.analysis.instrument.rewriter import Support
from cllab.analysis.parse import syntax
from cllab.analysis.parse.syntax import Kind, Node, span
from cllab.model.assertion import MARKER

_WHOLE_GROUP = re.compile(
    r"barrier|wait_group_events|(async_)?work_group_\w+|cuda_(warp_meet|block_\w+)"
)
_WHOLE_SUB_GROUP = re.compile(r"(intel_)?sub_group_(barrier|all|any|broadcast|(reduce|scan)_\w+)")
_OF_RANGE = re.compile(
    r"get_(global_(id|size|offset|linear_id)|group_id|num_groups|enqueued_local_size)"
)
_WARP_BARRIER = "cuda_warp_barrier"
_FENCES = "CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE"


class ControlProbe:
    """With `detailed`, every condition can be logged."""

    def __init__(self, code: ReachedCode, checks: CheckTable, *, detailed: bool) -> None:
        self._code, self._checks, self._detailed = code, checks, detailed
        callers: dict[str, list[str]] = {}
        for function in code.functions:
            for node in function.nodes:
                name = code.own_callee(node) or (self._is_barrier(node) and "barrier()")
                callers.setdefault(name or "", []).append(function.cursor.spelling)
        waiting = set(reachable(["barrier()"], lambda name: callers.get(name, ())))
        self._has_sub_groups = any(map(_WHOLE_SUB_GROUP.fullmatch, code.builtins))
        self._has_barriers = len(waiting) > 1
        self._deciding = {
            node
            for function in code.functions
            if function.cursor.spelling in waiting
            for node in deciding(
                function.nodes,
                function.unit.edits.text,
                lambda each: self._is_barrier(each) or code.own_callee(each) in waiting,
            )
        }

    def visit(self, node: Node, unit: EditedUnit, path: str) -> None:
        if name := self._code.builtin(node):
            self._call(node, unit, path, name)
        elif node.kind == Kind.GOTO:
            self._jump(node, unit)
        elif node.kind in LOOPS:
            self._loop(node, unit)
        elif condition := condition_of(node, unit.edits.text):
            if node in self._deciding:
                self._decision(node, condition, unit)
            if node.kind == Kind.IF and self._has_sub_groups:
                self._intention(node, unit, path)
            if node.kind in (Kind.IF, Kind.SWITCH):
                self._log(condition, unit, is_number=node.kind == Kind.SWITCH)

    def support(self) -> Support:
        return Support()

    def _is_barrier(self, node: Node) -> bool:
        name = self._code.builtin(node)
        return name == _WARP_BARRIER or bool(_WHOLE_GROUP.fullmatch(name))

    def _log(self, condition: Node, unit: EditedUnit, *, is_number: bool = False) -> None:
        if self._detailed:
            site = self._checks.add("condition", unit, condition)
            unit.edits.wrap(
                condition, f"cllab_condition(cllab, {site}, {'' if is_number else '!!'}(", "))"
            )

    def _loop(self, loop: Node, unit: EditedUnit) -> None:
        before, after = "((", ") && !cllab_is_spent(cllab))"
        if loop.parent.kind != Kind.ATTRIBUTED:  # a pragma cannot follow an attribute
            unit.edits.insert(span(loop.cursor)[0], " CLLAB_ROLLED ")
        if loop in self._deciding:
            before, after = f"CLLAB_LOOP({self._checks.add('decision', unit, loop)}, (", "))"
        if condition := condition_of(loop, unit.edits.text):
            unit.edits.wrap(condition, before, after)
            self._log(condition, unit)
        else:
            unit.edits.insert(for_head(loop, unit.edits.text)[1], f"{before}1{after}")

    def _jump(self, jump: Node, unit: EditedUnit) -> None:
        """A loop made of goto can be left only by returning, which must skip no barrier."""
        label = jump.target
        goes_back = label is not None and span(label)[0] < span(jump.cursor)[0]
        function = next(each for each in self._code.functions if jump in each.nodes).cursor
        is_void = syntax.type_kind(function.result_type) == syntax.TypeKind.VOID
        if goes_back and is_void and not self._has_barriers:
            unit.edits.wrap(jump, "if (cllab_is_spent(cllab)) return; else ", "")

    def _intention(self, branch: Node, unit: EditedUnit, path: str) -> None:
        """Logs who is sure to reach a sub-group function, since PoCL may send all there or none."""
        condition, *sides = branch.children
        for side, test in zip(sides, ("", "!"), strict=False):
            nodes = reachable([side], lambda node: node.children)
            calls = [n for n in nodes if _WHOLE_SUB_GROUP.fullmatch(self._code.builtin(n))]
            if calls and not any(map(is_branch, nodes)):
                name = f"{self._code.builtin(calls[0])}()"  # so that it is taken for no barrier
                site, goes = (
                    self._checks.add("sub-group", unit, calls[0], name=name),
                    f"{test}cllab_c",
                )
                # The rest count as sub-groups of one. A branch here would be merged with the next.
                size = f"1 + {goes} * (get_sub_group_size() - 1)"
                log = f"cllab_log(cllab, {site}, get_sub_group_id(), {size}, 2 * {path} + {goes})"
                unit.edits.wrap(condition, "({ bool cllab_c = (", f"); {log}; cllab_c; }})")

    def _decision(self, node: Node, condition: Node, unit: EditedUnit) -> None:
        agree = f"cllab_agree(cllab, {self._checks.add('decision', unit, node)}, "
        if node.kind != Kind.SWITCH:
            unit.edits.wrap(condition, f"{agree}!!(", "))")
            return
        # The vote is on which case to take. Number 0 stands for a value that has none.
        values = _case_values(node)
        if None in values or len(values) >> VOTE_BITS:
            raise unit.refusal(node, "a barrier depends on a switch that cannot be followed")
        other = next(value for value in range(len(values) + 1) if value not in values)
        cases = list(enumerate(values, 1))
        vote = "".join(f"cllab_on == (__typeof__(cllab_on)){v}L ? {n} : " for n, v in cases)
        back = "".join(f"cllab_case == {n} ? {value}L : " for n, value in cases)
        type_ = condition.cursor.type.get_canonical().spelling
        unit.edits.wrap(
            condition,
            f"({{ {type_} cllab_on = (",
            f"); uint cllab_case = {agree}{vote}0); ({type_})({back}{other}); }})",
        )

    def _call(self, call: Node, unit: EditedUnit, path: str, name: str) -> None:
        edits, checks = unit.edits, self._checks
        start, end = span(call.children[0].cursor)
        if _OF_RANGE.fullmatch(name):
            comma = ", " * (len(call.children) > 1)
            edits.replace(start, edits.text.index("(", end) + 1, f"cllab_{name}(cllab{comma}")
        elif name == "printf":  # its arguments stay, as the operands of commas
            after = ", 0)"
            if MARKER in edits.text[slice(*span(call.children[1].cursor))]:
                after = f", cllab_note(cllab, {checks.add('assertion', unit, call)}, 0, 0, 0), 0)"
            edits.wrap(call, "(", after)
            edits.replace(start, end, "")
        elif name == "__builtin_trap":
            site = checks.add("trap", unit, call)
            edits.replace(*span(call.cursor), f"cllab_note(cllab, {site}, 0, 0, 0)")
        elif _WHOLE_GROUP.fullmatch(name):
            site, fences, after = checks.add("barrier", unit, call, name=name), "0", ")"
            if name.endswith("barrier"):
                fences = self._text(call.children[1], unit)
            elif name == "wait_group_events":
                fences, after = _FENCES, f", barrier({_FENCES}))"
            edits.wrap(call, f"(cllab_arrive(cllab, {site}, {path}, {fences}), ", after)
            if name.startswith("async") and "wait_group_events" not in self._code.builtins:
                site = checks.add("unwaited", unit, call)
                edits.wrap(call, f"(cllab_note(cllab, {site}, 0, 0, 0), ", ")")
        elif name == _WARP_BARRIER:  # the whole group waits, but that orders only each warp
            site = checks.add("sub-group", unit, call, name=name)
            edits.wrap(call, f"(cllab_log(cllab, {site}, CLLAB_LOCAL_ITEM / 32, 1, {path}), ", ")")
        elif _WHOLE_SUB_GROUP.fullmatch(name):
            site = checks.add("sub-group", unit, call, name=name)
            who = "get_sub_group_id(), get_sub_group_size()"
            edits.wrap(call, f"(cllab_log(cllab, {site}, {who}, {path}), ", ")")

    def _text(self, fences: Node, unit: EditedUnit) -> str:
        """Flags that take a call or an access to work out are taken to be both."""
        text = " ".join(unit.edits.text[slice(*span(fences.cursor))].split())
        return text if syntax.integer_value(fences.cursor) is not None else _FENCES


def _case_values(switch: Node) -> list[int | None]:
    inside = reachable(
        [switch], lambda n: n.children if n is switch or n.kind != Kind.SWITCH else ()
    )
    cases = [each for each in inside if each.kind == Kind.CASE]
    return [
        syntax.integer_value(c.children[0].cursor) if len(c.children) == 2 else None for c in cases
    ]
