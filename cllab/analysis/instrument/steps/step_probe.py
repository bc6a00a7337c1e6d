"""The probe that marks the end of each statement, and each declaration, store, call and turn."""

from clang.cindex import Type

from cllab.analysis.graphs import reachable
from cllab.analysis.instrument.checks.control_flow import condition_of, for_head
from cllab.analysis.instrument.reached import EditedUnit, ReachedCode
from cllab.analysis.instrument.rewriter import Support
from cllab.analysis.instrument.steps.c_types import spelled
from cllab.analysis.instrument.steps.plan import At, Call, Loop, Point
from cllab.analysis.instrument.steps.routes import Routes
from cllab.analysis.instrument.steps.statements import (
    BARRIERS,
    LoopText,
    Role,
    body_of,
    is_assignment,
    label_of,
    loops_in,
    role_of,
)
from cllab.analysis.instrument.steps.variables import VariableTable
from cllab.analysis.parse import syntax
from cllab.analysis.parse.syntax import Kind, Node, TypeKind, offset_of, span
from cllab.model.steps import StepKind

_JUMPS = (Kind.BREAK, Kind.CONTINUE, Kind.GOTO)


class StepProbe:
    """It must see each node before any other probe, so that a step ends after all else."""

    def __init__(self, code: ReachedCode, variables: VariableTable, routes: Routes) -> None:
        self._code, self._variables, self._routes = code, variables, routes
        self.points: list[Point] = []
        self.loops: list[Loop] = []
        self.calls: list[Call] = []
        self.function = -1  # that is in hand, as are these
        self._unit, self._path = code.kernel.unit, ""
        self._loops: dict[int, LoopText] = {}
        self._endings: dict[Node, str] = {}  # the step that follows a variable's declaration

    def visit(self, node: Node, unit: EditedUnit, path: str) -> None:
        self._unit, self._path = unit, path
        if node.parent is node:
            self._begin(node)
        role = role_of(node, unit.edits.text)
        if role and not unit.is_users(node):  # it makes no step
            role = ""
        elif role == "condition":
            self._condition(node)
        elif role:
            self._statement(node, role)
        if node.kind == Kind.VARIABLE:
            self._declaration(node)
        elif self._routes.stores(node):
            self._store(node, is_whole=role not in ("", "condition"))
        elif self._code.own_callee(node):
            self._call(node)
        elif self._code.builtin(node) in BARRIERS:
            unit.edits.wrap(node, f"(cllab_barrier(cllab, {max(len(self.points) - 1, 0)}), ", ")")

    def support(self) -> Support:
        return Support()

    def _at(self, node: Node) -> At:
        return self._unit.number, self._unit.line(node)

    def _begin(self, body: Node) -> None:
        self.function += 1
        function, edits = self._code.functions[self.function], self._unit.edits
        self._loops = dict(enumerate(loops_in(function.nodes, edits.text), len(self.loops)))
        for loop in self._loops.values():
            is_label = loop.node.kind == Kind.LABEL
            inside = function.nodes if is_label else reachable([loop.node], lambda n: n.children)
            places = [node.children[0] for node in inside if is_assignment(node)]
            places += [c for node in inside if node.kind == Kind.ASSEMBLY for c in node.children]
            assigned = [*map(self._variables.named_by, places)]
            assigned += [
                self._variables.number(n.cursor) for n in inside if n.kind == Kind.VARIABLE
            ]
            numbers = frozenset(each for each in assigned if each is not None)
            self.loops.append(Loop(self._at(loop.node), self.function, numbers))

        hooks = [f"cllab_put(cllab, CLLAB_ON_ENTER, {self.function}, 0, 0, 0)"]
        for number, each in enumerate(self._variables):
            if each.function == self.function and each.position is not None:
                hooks.append(self._declared(number))
        if self.function:
            line = edits.line(offset_of(function.cursor.location))
            hooks.append(self._step("call", body, (function.opening - 1,) * 2, line=line))
        edits.insert(function.opening, "".join(f"{hook}; " for hook in hooks))

    def _step(
        self,
        kind: StepKind,
        node: Node,
        extent: tuple[int, int] | None = None,
        *,
        line: int = 0,
        rank: int | None = None,
        is_test: bool = False,
        outcome: str = "0",
    ) -> str:
        """Numbers a point, and gives the call that ends it."""
        start, end = extent or span(node.cursor)
        self.points.append(
            Point(
                kind,
                (self._unit.number, line or self._unit.edits.line(start)),
                self.function,
                self._variables.in_scope(self.function, start, end),
                self._loops_round(start),
                start if rank is None else rank,
                self._routes.sink(node),
                is_test,
            )
        )
        return f"cllab_step(cllab, {len(self.points) - 1}, {self._path}, {outcome})"

    def _loops_round(self, offset: int) -> tuple[int, ...]:
        return tuple(n for n, loop in self._loops.items() if loop.start <= offset < loop.end)

    def _condition(self, node: Node) -> None:
        """A for's condition ranks after its advance, so that both are in one visit to the line."""
        parent, edits = node.parent, self._unit.edits
        rank = span(body_of(parent).cursor)[0] - 1 if parent.kind == Kind.FOR else None
        is_test = parent.kind != Kind.SWITCH
        hook = self._step("condition", node, rank=rank, is_test=is_test, outcome="@")
        before, after = hook.split("@")
        if is_test:
            edits.wrap(node, f"{before}!!(", f"){after}")
        else:
            type_ = self._spelled(node, node.cursor.type.get_canonical())
            edits.wrap(node, f"({type_}){before}(long)(", f"){after}")

    def _statement(self, node: Node, role: Role) -> None:
        edits, kind = self._unit.edits, node.kind
        self._loop(node)
        if kind < Kind.ATTRIBUTED:
            waits = self._code.builtin(node.bare()) in BARRIERS
            rank = span(node.parent.cursor)[0] if role == "advance" else None
            step = self._step("barrier" if waits else "statement", node, rank=rank)
            edits.wrap(node, "(", f", {step})")
        elif kind == Kind.DECLARATIONS:
            if own := [each for each in node.children if _is_private_data(each)]:
                self._endings[own[-1]] = self._step("statement", node)
        elif kind == Kind.RETURN and node.children:
            type_ = self._code.functions[self.function].cursor.result_type
            self._then(node.children[0], type_, self._step("return", node))
        elif kind == Kind.RETURN or kind in _JUMPS:
            step = self._step("return" if kind == Kind.RETURN else "statement", node)
            self._before(node, step + self._going_back(node))
        elif kind == Kind.ASSEMBLY:
            edits.wrap(node, "do { ", f"; {self._step('statement', node)}; }} while (0)")

    def _before(self, statement: Node, hook: str) -> None:
        self._unit.edits.insert(span(statement.cursor)[0], f" if ({hook}, 0) {{}} else ")

    def _then(self, value: Node, type_: Type, hook: str) -> None:
        """Calls a hook once a value is worked out, and keeps the value."""
        if syntax.type_kind(type_.get_canonical()) == TypeKind.VOID:
            self._unit.edits.wrap(value, "(", f", (void){hook})")
        else:
            before = f"({{ {self._spelled(value, type_)} cllab_kept = ("
            self._unit.edits.wrap(value, before, f"); {hook}; cllab_kept; }})")

    def _spelled(self, node: Node, type_: Type) -> str:
        if not (name := spelled(type_)):
            raise self._unit.refusal(node, "it passes on a value whose type has no name")
        return name

    def _loop(self, node: Node) -> None:
        """An attribute has to stay next to its loop."""
        inner = node.children[-1] if node.kind == Kind.ATTRIBUTED and node.children else node
        number = next((n for n, loop in self._loops.items() if loop.node is inner), None)
        if number is None or node.parent.kind == Kind.ATTRIBUTED:
            return
        if inner.kind == Kind.LABEL:
            self._before(inner.children[-1], f"cllab_label(cllab, {number})")
            return
        edits = self._unit.edits
        self._before(node, f"cllab->loops[{number}].turns = 0")
        self._before(body_of(inner), f"cllab_turn(cllab, {number})")
        if not condition_of(inner, edits.text):
            at, rank = for_head(inner, edits.text)[1], span(body_of(inner).cursor)[0] - 1
            step = self._step("condition", inner, (at, at), rank=rank, is_test=True, outcome="1")
            edits.insert(at, f"{step}, ")

    def _going_back(self, jump: Node) -> str:
        name = label_of(jump, self._unit.edits.text) if jump.kind == Kind.GOTO else None
        for loop in self._loops.values():
            is_its_label = loop.node.kind == Kind.LABEL and loop.node.cursor.spelling == name
            if is_its_label and loop.start < span(jump.cursor)[0]:
                return ", cllab->goes_back = 1"
        return ""

    def _declared(self, number: int) -> str:
        name = self._variables[number].cursor.spelling.encode().decode("latin-1")
        return f"cllab_declared(cllab, {number}, (ulong)&{name})"

    def _declaration(self, node: Node) -> None:
        """It adds a declarator, since the next one may use the variable already."""
        number, edits = self._variables.number(node.cursor), self._unit.edits
        hooks = [] if number is None else [self._declared(number)]
        hooks += [self._endings.pop(node)] if node in self._endings else []
        if hooks:
            end, depth = edits.extent(node)[1], 0
            while depth > 0 or edits.text[end] not in ",;":  # attributes may come between
                depth += (edits.text[end] == "(") - (edits.text[end] == ")")
                end += 1
            other = f"cllab_after_{end}"
            edits.insert(end, f", *{other} = (__typeof__({other}))(size_t)({', '.join(hooks)})")

    def _store(self, node: Node, *, is_whole: bool) -> None:
        """A whole statement's store is recorded by its step."""
        if not is_whole:
            self._routes.pass_on(node, self._unit.edits.text)
            hook = f"cllab_written(cllab, {self._routes.sink(node)})"
            self._then(node, node.cursor.type, hook)

    def _call(self, call: Node) -> None:
        arguments = tuple(self._routes.sink(each, is_argument=True) for each in call.children[1:])
        result = self._routes.route(call, self._unit.edits.text)
        hook = f"cllab_put(cllab, CLLAB_ON_CALL, {len(self.calls)}, 0, 0, 0)"
        loops = self._loops_round(span(call.cursor)[0])
        self.calls.append(Call(self._at(call), self.function, arguments, result, loops))
        self._unit.edits.wrap(call, f"({hook}, ", ")")


def _is_private_data(node: Node) -> bool:
    if node.kind != Kind.VARIABLE or syntax.space_of(node.cursor.type) != "private":
        return False
    return node.type_kind != TypeKind.SAMPLER
