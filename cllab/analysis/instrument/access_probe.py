"""The probe that sends each of a kernel's accesses to memory through `cllab_touch`."""

import re
from dataclasses import replace
from itertools import starmap

from clang.cindex import Cursor

from cllab.analysis.instrument import stand_ins
from cllab.analysis.instrument.number_types import number_type
from cllab.analysis.instrument.places import (
    access_at,
    lane_at,
    pointee,
    pointer_space,
    unbracketed,
    unconverted,
)
from cllab.analysis.instrument.plan import (
    AccessSite,
    Caveat,
    PointerSpace,
    Storage,
    Untraceable,
)
from cllab.analysis.instrument.reached import EditedUnit, ReachedCode
from cllab.analysis.instrument.rewriter import Support
from cllab.analysis.instrument.storage import StorageTable
from cllab.analysis.parse.syntax import Kind, Node, TypeKind, offset_of, span
from cllab.analysis.source.renaming import users_name
from cllab.model.accesses import Operation

MAX_NESTING = 8  # of accesses within accesses: each level doubles the text that the driver reads

_COMPARISONS = ("==", "!=", "<", ">", "<=", ">=", "-")
VECTOR_MOVE = re.compile(r"v(load|store)(a?)(?:_half)?(\d*)(?:_rt[eznp])?")
ATOMIC = re.compile(r"atom(?:ic)?_(\w+?)(?:_explicit)?")
_PLAIN_ATOMICS: dict[str, Operation] = {
    "load": "read",
    "store": "write",
    "init": "write",
    "flag_clear": "write",
}
_SECOND_RESULTS = ("fract", "frexp", "lgamma_r", "modf", "remquo", "sincos")
_WARP_EXCHANGES = ("cuda_warp_", "cuda_block_")  # their memory is not the user's
_NEEDS_REAL_POINTERS = ("to_global", "to_local", "to_private", "get_fence", "enqueue_kernel")


class AccessProbe:
    """With `private`, it follows pointers to private memory too. Those hold real addresses."""

    def __init__(self, code: ReachedCode, *, private: bool = False) -> None:
        self._private = private
        self.storage = StorageTable(code)
        self.sites: list[AccessSite] = []
        self.unfollowed: list[Caveat] = []
        self._code, self._generic = code, False
        self._unit, self._path = code.kernel.unit, ""  # of the node in hand
        self._depths: dict[Node, int] = {}  # how many accesses each node lies in
        self._handled: set[Node] = set()  # parts of an operand that is rewritten already
        parameters = enumerate(code.kernel.cursor.get_arguments())
        self._stand_ins = "".join(starmap(self._stand_in, parameters))

    def visit(self, node: Node, unit: EditedUnit, path: str) -> None:
        self._unit, self._path, sites = unit, path, len(self.sites)
        if node.kind == Kind.BLOCK_LITERAL:
            raise unit.refusal(node, "it uses a block")
        if node.kind == Kind.ASSEMBLY and any(map(_mentions_memory, node.children)):
            raise unit.refusal(node, "its inline assembly is given memory or a pointer")
        if node.kind == Kind.CALL and not self._code.own_callee(node):
            self._call(node)
        elif node.kind == Kind.BINARY and node.operator in _COMPARISONS:
            self._comparison(node)
        elif node.kind in (Kind.IMPLICIT, Kind.CAST) and node not in self._handled:
            self._conversion(node)
        self._access(node)
        self._depths[node] = self._depths.get(node.parent, 0) + (len(self.sites) > sites)
        if self._depths[node] > MAX_NESTING:
            raise unit.refusal(node, f"accesses are nested more than {MAX_NESTING} deep")

    def support(self) -> Support:
        footers = [stand_ins.footer(*each) for each in enumerate(self.storage.pointed_to())]
        if len(self.storage) > stand_ins.MAX_ARRAYS:
            raise Untraceable(f"it uses more than {stand_ins.MAX_ARRAYS} arrays")
        return Support(
            ["sink"],
            stand_ins.FIELDS.format(arrays=len(self.storage)),
            stand_ins.prologue(self.storage, len(footers)) + self._stand_ins,
            stand_ins.header(self.sites, self.storage, len(footers), self._generic, self._private),
            footers,
        )

    def add(self, node: Node, site: AccessSite) -> None:
        """Sends an access by the node in hand through `cllab_touch`."""
        macro = "CLLAB_POINTER" if site.indirect else "CLLAB_OBJECT"
        self._unit.edits.wrap(node, f"{macro}({self._touch(node, site)}, (", "))")

    def add_lane(self, node: Node, site: AccessSite) -> None:
        """As `add`, for `vector[k]`, which has no address as it stands."""
        self.add(node, site)
        vector, space = node.children[0], "" if site.space == "generic" else f"__{site.space}"
        self._unit.edits.wrap(vector, f"(({space} {number_type(node.cursor.type)} *)&(", "))")
        self._handled.add(unbracketed(vector))

    def _stand_in(self, position: int, parameter: Cursor) -> str:
        """Renames a kernel's pointer parameter, and declares a stand-in under its old name."""
        target = pointee(Node(parameter, None))
        if target is None or target[0] == "generic":
            return ""
        declared = (self._unit.number, parameter.location.line)
        name = users_name(parameter.spelling)
        self.storage.append(Storage(name, target[0], position, declared=declared))
        array, start = len(self.storage), offset_of(parameter.location)
        given, end = f"cllab_given_{array}", start + len(parameter.spelling.encode())
        self._unit.edits.replace(start, end, f" {given}")
        return (
            f"cllab->base[{array}] = (ulong){given}; __typeof__({given}) "
            f"{self._unit.edits.text[start:end]} = (__{target[0]} void *)CLLAB_GIVEN({array}); "
        )

    def _access(self, node: Node) -> None:
        edits, variable = self._unit.edits, self.storage.number(node)
        is_place = (variable or node.kind != Kind.REFERENCE) and node not in self._handled
        if is_place and (site := lane_at(node)):
            self.add_lane(node, site)
        elif is_place and (site := access_at(node, edits.text, private=self._private)):
            self.add(node, site)
        if variable:
            stored = self.storage[variable - 1]
            macro = "CLLAB_LOCAL_VARIABLE" if stored.space == "local" else "CLLAB_VARIABLE"
            edits.wrap(node, f"{macro}({variable}, {stored.nbytes}, ", ")")

    def _how(self, node: Node, site: AccessSite) -> str:
        """Numbers a site, and gives the arguments of `cllab_touch` for it."""
        self.sites.append(replace(site, unit=self._unit.number, line=self._unit.line(node)))
        number, writes = len(self.sites) - 1, int(site.operation != "read")
        return f"(cllab_{site.space}, {number}, {site.extent}, {writes}, {self._path})"

    def _touch(self, node: Node, site: AccessSite) -> str:
        return f"{self._hook('touch', site.space)}, {self._how(node, site)}"

    def _hook(self, name: str, space: PointerSpace) -> str:
        self._generic |= space == "generic"
        return f"cllab_{name}_generic" if space == "generic" else f"cllab_{name}"

    def _operand(
        self, node: Node, *, private: bool = False
    ) -> tuple[Node, PointerSpace, int] | None:
        """A pointer that may be a stand-in, with the space and size of what it points to."""
        written = unconverted(node)
        target = pointee(written)
        if target is None or (target[0] == "private" and not private) or _is_literal(written):
            return None
        while node is not written:
            self._handled.add(node)
            node = node.children[0]
        return written, *target

    def _make_real(self, pointer: Node, space: PointerSpace) -> None:
        hook = self._hook("real", space)
        self._unit.edits.wrap(pointer, f"CLLAB_REAL({hook}, cllab_{space}, (", "))")

    def _comparison(self, node: Node) -> None:
        """Two parameters may be one array, though their stand-ins differ."""
        if all(pointee(side) and not _is_literal(side) for side in node.children):
            for pointer, space, _ in filter(None, map(self._operand, node.children)):
                self._make_real(pointer, space)

    def _conversion(self, node: Node) -> None:
        """A GPU moves a local address when it makes it generic, which would spoil a stand-in."""
        if node.type_kind != TypeKind.POINTER or not node.children:
            return
        inner = node.children[-1]
        new, old = pointee(node), pointee(inner)
        if not (new and old) or (node.kind, node.parent.kind) == (Kind.IMPLICIT, Kind.CONDITIONAL):
            return
        if (old[0], new[0]) == ("local", "generic"):
            self._unit.edits.wrap(inner, "(void *)cllab_widen((ulong)(", "), cllab_local)")
        elif (old[0], new[0]) == ("generic", "local"):
            self._unit.edits.wrap(inner, "(ulong)(", ")")

    def _call(self, call: Node) -> None:
        name = call.target.spelling if call.target is not None else ""
        if name in _NEEDS_REAL_POINTERS:
            raise self._unit.refusal(call, f"it calls {name}")
        if name in ("async_work_group_copy", "async_work_group_strided_copy"):
            self._group_copy(call)
        elif move := VECTOR_MOVE.fullmatch(name):
            self._vector_move(call, move)
        elif name not in ("prefetch", "wait_group_events"):
            self._builtin(call, name)

    def _builtin(self, call: Node, name: str) -> None:
        atomic = ATOMIC.fullmatch(name)
        known = bool(atomic) or name in _SECOND_RESULTS
        for position, argument in enumerate(call.children[1:]):
            if not (operand := self._operand(argument, private=known and self._private)):
                continue
            pointer, space, size = operand
            if known:
                operation: Operation = "write"
                if atomic:
                    operation = "update" if position else _PLAIN_ATOMICS.get(atomic[1], "atomic")
                is_atomic = atomic and not position and atomic[1] != "init"
                site = AccessSite(space, operation, size, size, atomic=name if is_atomic else "")
                touch = self._touch(call, site)
                self._unit.edits.wrap(pointer, f"CLLAB_POINTER({touch}, (", "))")
            else:
                self._make_real(pointer, space)
                if not name.startswith(_WARP_EXCHANGES):
                    text = f"what {name} does with its pointer is not traced"
                    self.unfollowed.append(Caveat(text, self._unit.line(call), self._unit.number))

    def _vector_move(self, call: Node, name: re.Match[str]) -> None:
        if operand := self._operand(call.children[-1], private=self._private):
            pointer, space, size = operand
            lanes = int(name[3] or 1)
            step = 4 if name[2] and lanes == 3 else lanes
            operation: Operation = "read" if name[1] == "load" else "write"
            site = AccessSite(space, operation, size * lanes, size * lanes, alignment=size)
            touch = self._touch(call, site)
            before = f"(size_t)0, CLLAB_STEP({touch}, {step}, ("
            self._unit.edits.wrap(call.children[-2], before, ")")
            self._unit.edits.wrap(pointer, "(", "))")

    def _group_copy(self, call: Node) -> None:
        edits, (name, *arguments) = self._unit.edits, call.children
        (to_space, size), (from_space, _) = filter(None, map(pointee, arguments[:2]))
        read = self._how(call, AccessSite(from_space, "read", size, size))
        write = self._how(call, AccessSite(to_space, "write", size, size))
        strided = "GATHER" if to_space == "local" else "SCATTER"
        macro = f"CLLAB_{strided if len(arguments) == 5 else 'COPY_ALL'}"
        start, end = span(name.cursor)
        edits.replace(start, edits.text.index("(", end) + 1, f"{macro}({write}, {read},")
        for argument in arguments:
            edits.wrap(argument, "(", ")")


def _is_literal(pointer: Node) -> bool:
    """A string or a null pointer."""
    while pointer.kind in (Kind.IMPLICIT, Kind.PARENTHESES, Kind.CAST) and pointer.children:
        pointer = pointer.children[-1]
    return pointer.kind in (Kind.STRING, Kind.INTEGER)


def _mentions_memory(operand: Node) -> bool:
    return pointee(operand) is not None or pointer_space(operand.cursor.type) != "private"
