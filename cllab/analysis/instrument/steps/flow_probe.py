"""The probe that sees private variables read and written, and says where each access leads."""

import re
from dataclasses import replace

from cllab.analysis.accesses.uses import whole_place
from cllab.analysis.instrument.access_probe import VECTOR_MOVE, AccessProbe
from cllab.analysis.instrument.places import access_at, lane_at, pointee, root_of, unbracketed
from cllab.analysis.instrument.plan import AccessSite, NumberType
from cllab.analysis.instrument.reached import EditedUnit, ReachedCode
from cllab.analysis.instrument.rewriter import Support
from cllab.analysis.instrument.steps.c_types import described, element_of
from cllab.analysis.instrument.steps.journal import PIXEL_BYTES, Trait
from cllab.analysis.instrument.steps.pixels import (
    PixelAccess,
    kernel_parameters,
    pixel_access,
    record_pixel,
)
from cllab.analysis.instrument.steps.plan import CType, Flow, Route
from cllab.analysis.instrument.steps.routes import Routes
from cllab.analysis.instrument.steps.statements import is_assignment
from cllab.analysis.instrument.steps.variables import VariableTable
from cllab.analysis.parse.syntax import ARRAY_KINDS, Kind, Node

_FROM_OTHERS = re.compile(r"((intel_)?sub|work)_group_(?!barrier)\w+|cuda_warp_(read|ballot)")
_PLACES = (Kind.REFERENCE, Kind.MEMBER, Kind.SUBSCRIPT)


class FlowProbe:
    """It runs `accesses` itself, so as to know which node each site is at."""

    def __init__(
        self, code: ReachedCode, accesses: AccessProbe, variables: VariableTable, routes: Routes
    ) -> None:
        self._code, self._accesses = code, accesses
        self._variables, self._routes = variables, routes
        self._function = -1
        self._in_lanes: set[Node] = set()  # vectors of which one lane is accessed
        self.unseen_images: set[int] = set()  # that it may write to without a record
        self.flows: list[Flow] = []
        self.traits: list[Trait] = []
        self.elements: dict[int, CType] = {}  # by array

    def visit(self, node: Node, unit: EditedUnit, path: str) -> None:
        self._function += node.parent is node
        accesses, text = self._accesses, unit.edits.text
        first, unfollowed = len(accesses.sites), len(accesses.unfollowed)
        accesses.visit(node, unit, path)
        named = len(accesses.sites) == first and self._add_private(node, text)
        for number in range(first, len(accesses.sites)):
            self._describe(node, number, text, Trait.NAMED if named else Trait(0))
        if array := accesses.storage.number(node):
            self.elements[array] = element_of(node.cursor.type)

        name, at = self._code.builtin(node), (unit.number, unit.line(node))
        if pixel := pixel_access(self._code, node):
            self._add_pixel(pixel, unit)
        elif name.startswith("write_image"):
            self.unseen_images |= kernel_parameters(self._code, node.children[1])
        elif name.startswith("read_image"):
            self._routes.lose(node, text, f"the pixels that {name} reads", at)
        elif _FROM_OTHERS.fullmatch(name):
            name = "a warp function" if name.startswith("cuda_") else name
            self._routes.lose(node, text, f"what {name} brings from other work-items", at)
        elif len(accesses.unfollowed) > unfollowed:
            self._routes.lose(node, text, f"what {name} does with its pointer", at)
        elif node.parent.kind == Kind.ASSEMBLY:
            self._routes.lose_in(node.parent, "what inline assembly works out", at)

    def support(self) -> Support:
        return self._accesses.support()

    def _add_pixel(self, pixel: PixelAccess, unit: EditedUnit) -> None:
        call, text, sites = pixel.call, unit.edits.text, self._accesses.sites
        record_pixel(pixel, unit, len(sites))
        site = AccessSite("global", "write" if pixel.writes else "read", PIXEL_BYTES, PIXEL_BYTES)
        sites.append(replace(site, unit=unit.number, line=unit.line(call)))
        route, sink = self._routes.route(call, text), self._routes.owner(call, text)
        type_ = described(pixel.value.cursor.type)
        self.flows.append(Flow(self._function, route, sink, type_))
        self.traits.append(Trait(0) if pixel.writes else Trait.READS)

    def _add_private(self, node: Node, text: str) -> bool:
        """Adds an access that `accesses` passes over, and says whether it names a variable."""
        root, is_behind = root_of(node)
        if (is_behind or root.kind == Kind.REFERENCE) and (lane := lane_at(node, private=True)):
            self._accesses.add_lane(node, lane)
            self._in_lanes.add(unbracketed(node.children[0]))
            return not is_behind
        if node not in self._in_lanes and (site := self._named_access(node, text)):
            self._accesses.add(node, site)
            return True
        return False

    def _named_access(self, node: Node, text: str) -> AccessSite | None:
        number = self._variables.named_by(node) if node.kind in _PLACES else None
        if number is None:
            return None
        site = access_at(node, text, named=True)
        if node.type_kind in ARRAY_KINDS and self._variables[number].type_.kind == "pointer":
            site = _pointer_access(node)
        is_needless = site and site.operation == "read"
        return None if is_needless and number not in self._variables.holding_data else site

    def _describe(self, node: Node, number: int, text: str, traits: Trait) -> None:
        site, name = self._accesses.sites[number], self._code.builtin(node)
        sink, route = self._routes.owner(node, text), self._routes.route(node, text)
        type_ = None if name else described(node.cursor.type, decays=True)
        if type_ and (site.size != type_.size or site.indirect):
            type_ = None
        if name.startswith("async"):
            traits, route = traits | Trait.COPIED, Route(sink)
        elif self._routes.stores(node) and not site.atomic:
            route = Route(sink)
        elif route and "half" in name:
            route = route._replace(aligned=False)
        if name:
            type_ = _moved_type(node, name, site)
        elif site.operation == "write" and _is_unknown_lane(node):
            site = self._accesses.sites[number] = replace(site, operation="update")
        # What an atomic reads is not known until it is done.
        if site.operation == "read" or (site.operation == "update" and not site.atomic):
            traits |= Trait.READS
        self.flows.append(Flow(self._function, route, sink, type_))
        self.traits.append(traits)


def _pointer_access(parameter: Node) -> AccessSite | None:
    """Of a parameter that was declared as an array, and is a pointer."""
    used = parameter
    while used.parent.kind == Kind.PARENTHESES:
        used = used.parent
    if is_assignment(used.parent) and used is used.parent.children[0]:
        return AccessSite("private", "write" if used.parent.operator == "=" else "update", 8, 8)
    return None if used.parent.operator == "&" else AccessSite("private", "read", 8, 8)


def _is_unknown_lane(vector: Node) -> bool:
    """As in `v.xy[k] = x`, which keeps the other lanes."""
    whole = unbracketed(whole_place(vector))
    return whole is not vector and whole.kind == Kind.SUBSCRIPT and vector.is_vector


def _moved_type(call: Node, name: str, site: AccessSite) -> CType | None:
    """Of what a built-in reads or writes through its pointer."""
    pointer = next(filter(pointee, call.children[1:]), None)
    plain = pointer and pointer.cursor.type.get_canonical()
    if not plain or pointer is None:
        return None
    is_array = pointer.type_kind in ARRAY_KINDS
    element = described(plain.element_type if is_array else plain.get_pointee())
    if VECTOR_MOVE.fullmatch(name) and element.number:
        number = NumberType(element.number.scalar, site.size // element.size)
        return CType("number", str(number), site.size, number)
    return element
