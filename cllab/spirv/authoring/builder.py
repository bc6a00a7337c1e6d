"""Modules written from Python."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from cllab.model.errors import SpirvError
from cllab.spirv.binary import literals
from cllab.spirv.binary.decoder import Id
from cllab.spirv.binary.encoder import look_up
from cllab.spirv.binary.grammar import TERMINATORS, GrammarEntry
from cllab.spirv.binary.writer import ModuleWriter, fixed_section
from cllab.spirv.module import Module

_SIZE_VECTORS = (
    *("GlobalInvocationId", "LocalInvocationId", "WorkgroupId", "GlobalSize", "GlobalOffset"),
    *("WorkgroupSize", "EnqueuedWorkgroupSize", "NumWorkgroups"),
)
_SIZES = ("GlobalLinearId", "LocalInvocationIndex")


@dataclass(frozen=True, eq=False, repr=False)
class Operand:
    """A type, value, label or function of one Builder. `type` is a value's type."""

    type: "Operand | None"
    id: Id
    op: str
    operands: tuple[Any, ...]
    writer: ModuleWriter

    def __repr__(self) -> str:
        if self.op.startswith("OpType") and self.op != "OpTypeStruct":
            return f"{self.op[6:]}({', '.join(map(str, self.operands))})"
        return f"%{self.id}"


Params = Mapping[str, Operand] | Sequence[Operand]


@dataclass
class _FunctionBody:
    """The function being written."""

    name: str
    variables: list[int] = field(default_factory=list)  # they must open the first block
    code: list[int] = field(default_factory=list)
    in_block: bool = True


class Builder:
    """Writes a module instruction by instruction, with the Kernel and Addresses capabilities.

        b = spirv.Builder()
        with b.kernel("answer", {"x": b.type_pointer(b.type_int())}) as (x,):
            b.store(x, 42)
        module = b.build()

    `addressing` and `memory_model` are the operands of its OpMemoryModel. Equal types and constants
    are declared once, each instruction goes to its own section, and capabilities that follow from a
    type or an instruction are added.
    """

    def __init__(self, addressing: str = "Physical64", memory_model: str = "OpenCL") -> None:
        self._writer = ModuleWriter()
        self._size_bits = 32 if addressing == "Physical32" else 64
        self._declared: dict[Id, Operand] = {}
        self._built_ins: dict[str, Operand] = {}
        self._variables: list[Operand] = []
        self._entries: list[tuple[Operand, str]] = []
        self._body: _FunctionBody | None = None
        self.capability("Addresses", "Kernel")
        self.emit("OpMemoryModel", addressing, memory_model)

    def capability(self, *names: str) -> None:
        """Declares capabilities by their `names`, as in `capability("Float64")`."""
        for name in names:
            self._writer.require(name)

    def type_void(self) -> Operand:
        """The type of a function that returns nothing."""
        return self.emit("OpTypeVoid")

    def type_bool(self) -> Operand:
        """The type of a condition."""
        return self.emit("OpTypeBool")

    def type_int(self, bits: int = 32) -> Operand:
        """An integer type of so many `bits`. It has no sign."""
        return self.emit("OpTypeInt", bits, 0)

    def type_float(self, bits: int = 32) -> Operand:
        """A floating-point type of so many `bits`."""
        return self.emit("OpTypeFloat", bits)

    def type_vector(self, component: Operand, lanes: int) -> Operand:
        """A vector of `lanes` of a `component` type: `type_vector(f32, 4)`."""
        return self.emit("OpTypeVector", component, lanes)

    def type_array(self, element: Operand, length: int) -> Operand:
        """An array of `length` of an `element` type: `type_array(f32, 64)`."""
        return self.emit("OpTypeArray", element, self.constant(self.type_int(), length))

    def type_pointer(self, pointee: Operand, storage: str = "CrossWorkgroup") -> Operand:
        """A pointer to a `pointee` type in a `storage` class, by default global memory."""
        return self.emit("OpTypePointer", storage, pointee)

    def type_struct(self, members: Params, *, name: str = "", packed: bool = False) -> Operand:
        """A new struct each time, since it has its own names and packing."""
        struct = self.emit("OpTypeStruct", *_types(members))
        self._name(struct, name)
        for position, member in enumerate(_names(members)):
            if member:
                self.emit("OpMemberName", struct, position, member)
        if packed:
            self.emit("OpDecorate", struct, "CPacked")
        return struct

    def constant(self, type_: Operand, value: Any) -> Operand:
        """A number or bool; a sequence for a vector, array or struct; None for all zeros."""
        if value is None:
            return self.emit("OpConstantNull", type_)
        if type_.op not in ("OpTypeVector", "OpTypeArray", "OpTypeStruct"):
            return self._scalar("OpConstant", type_, value)
        types = _constituents(type_)
        if not hasattr(value, "__len__") or len(value) != len(types):
            raise SpirvError(f"A constant of {type_} takes {len(types)} values, not {value!r}.")
        return self.emit("OpConstantComposite", type_, *map(self.constant, types, value))

    def spec_constant(self, type_: Operand, default: Any, spec_id: int, name: str = "") -> Operand:
        """A constant that `defines` can set later, by its `spec_id` or its `name`.

        gain = b.spec_constant(f32, 1.0, spec_id=0, name="GAIN")
        """
        constant = self._scalar("OpSpecConstant", type_, default)
        self.emit("OpDecorate", constant, "SpecId", spec_id)
        self._name(constant, name)
        return constant

    def builtin(self, name: str) -> Operand:
        """The variable of a built-in such as "GlobalInvocationId". `load` gives its value."""
        if look_up("BuiltIn", name) not in self._built_ins:
            type_ = self.type_int(self._size_bits if name in _SIZE_VECTORS + _SIZES else 32)
            type_ = self.type_vector(type_, 3) if name in _SIZE_VECTORS else type_
            variable = self._built_ins[name] = self.variable(type_, "Input")
            self.emit("OpDecorate", variable, "BuiltIn", name)
            self.emit("OpDecorate", variable, "Constant")
            self.emit(
                "OpDecorate", variable, "LinkageAttributes", f"__spirv_BuiltIn{name}", "Import"
            )
        return self._built_ins[name]

    def variable(
        self, type_: Operand, storage: str = "Function", initial: Operand | None = None
    ) -> Operand:
        """A pointer to a new variable of this type."""
        pointer = self.type_pointer(type_, storage)
        return self.emit("OpVariable", pointer, storage, *filter(None, [initial]))

    def load(self, pointer: Operand, *, align: int | None = None) -> Operand:
        """The value at a `pointer`. `align` promises an alignment, in bytes."""
        return self.emit("OpLoad", _pointee("load", pointer), pointer, *_aligned(align))

    def store(self, pointer: Operand, value: Operand, *, align: int | None = None) -> None:
        """Writes a `value`, which may be a Python number, at a `pointer` of alignment `align`."""
        wanted = _pointee("store", pointer)
        value = value if isinstance(value, Operand) else self.constant(wanted, value)
        if value.type is not wanted:
            raise SpirvError(f"store: the pointer is to {wanted}, but the value is {value.type}.")
        self.emit("OpStore", pointer, value, *_aligned(align))

    def opencl(self, name: str, result_type: Operand, *operands: Any) -> Operand:
        """An instruction of the OpenCL.std set: `opencl("fmax", f32, x, y)`."""
        imported = self.emit("OpExtInstImport", "OpenCL.std")
        return self.emit("OpExtInst", result_type, imported, name, *operands)

    def forward(self, type_: Operand | None = None) -> Operand:
        """An id to use now and define later: a label for `block`, or a `result=` for `emit`."""
        return Operand(type_, self._writer.new_id(), "", (), self._writer)

    def block(self, label: Operand) -> None:
        """Starts the block of a label from `forward`. The last one must have ended."""
        self.emit("OpLabel", result=label)

    def branch(self, target: Operand) -> None:
        """Ends the block with a jump to `target`, a label from `forward`."""
        self.emit("OpBranch", target)

    def branch_if(self, condition: Operand, then: Operand, otherwise: Operand) -> None:
        """Ends the block with a jump to the label `then` if `condition`, or else to `otherwise`."""
        self.emit("OpBranchConditional", condition, then, otherwise)

    def declare(self, name: str, returns: Operand, params: Params) -> Operand:
        """A function that another module exports. Call it with OpFunctionCall."""
        function, _, words = self._open(name, returns, params)
        self._writer.sections["imports"] += words + self._writer.encode("OpFunctionEnd")
        self.emit("OpDecorate", function, "LinkageAttributes", name, "Import")
        return function

    @contextmanager
    def function(
        self, name: str, returns: Operand, params: Params, *, export: bool = False
    ) -> Iterator[tuple[Operand, tuple[Operand, ...]]]:
        """Gives the function and its parameters, in its first block. Void ones need no return."""
        if self._body:
            raise SpirvError(
                f"{name} cannot start inside {self._body.name}: functions do not nest."
            )
        function, values, words = self._open(name, returns, params)
        words += self._writer.encode("OpLabel", self._writer.new_id())
        body = self._body = _FunctionBody(name)
        try:
            yield function, values
            if body.in_block and returns.op != "OpTypeVoid":
                raise SpirvError(f"{name} must end with OpReturnValue or a branch.")
            if body.in_block:
                self.emit("OpReturn")
        finally:
            self._body = None
        end = self._writer.encode("OpFunctionEnd")
        self._writer.sections["functions"] += words + body.variables + body.code + end
        if export:
            self.emit("OpDecorate", function, "LinkageAttributes", name, "Export")

    @contextmanager
    def kernel(
        self, name: str, params: Params, *, local: tuple[int, int, int] | None = None
    ) -> Iterator[tuple[Operand, ...]]:
        """Writes an entry point in a `with` block, and gives its parameters.

            with b.kernel("answer", {"x": b.type_pointer(b.type_int())}) as (x,):
                b.store(x, 42)

        `params` are their types, by name. `local` is a work-group size that it requires.
        """
        with self.function(name, self.type_void(), params) as (function, values):
            yield values
        self._entries.append((function, name))
        if local:
            self.emit("OpExecutionMode", function, "LocalSize", *local)

    def emit(self, op: str, *operands: Any, result: Operand | None = None) -> Operand:
        """Any core instruction, with its operands in the specification's order, less the result.

        An enumerant is its name, followed by its parameters. A pair is a tuple. A mask is one name,
        or a dict of names and their parameters: `{"Volatile": (), "Aligned": 4}`.
        """
        entry = look_up("core", op)
        plain = [self._plain(operand) for operand in operands]
        typed = entry.has_value
        if typed and not (operands and getattr(operands[0], "op", "").startswith("OpType")):
            raise SpirvError(f"{entry} takes the type of its result first.")
        type_ = operands[0] if typed else None
        words = _literal_words(entry, operands)
        if result is None and _is_shared(entry):
            id_ = self._writer.declare(entry, *plain, literal_words=words)
            return self._declared.setdefault(
                id_, Operand(type_, id_, entry, operands, self._writer)
            )
        id_ = Id(0)
        if any(slot.kind == "IdResult" for slot in entry.slots):
            id_ = self._plain(result) if result else self._writer.new_id()
            plain.insert(typed, id_)
        made = Operand(type_, id_, entry, operands, self._writer)
        self._place(made, entry, self._writer.encode(entry, *plain, literal_words=words))
        return made

    def build(self) -> Module:
        """The module so far, in the lowest version of SPIR-V that has its instructions."""
        if self._body:
            raise SpirvError(f"{self._body.name} is still open. Build after its with block.")
        writer = copy.copy(self._writer)
        writer.sections = {name: list(words) for name, words in writer.sections.items()}
        version = writer.lowest_version
        # Before SPIR-V 1.4, an entry point lists only its inputs.
        listed = [v.id for v in self._variables if version >= (1, 4) or v.operands[1] == "Input"]
        for function, name in self._entries:
            writer.add("OpEntryPoint", "Kernel", function.id, name, *listed)
        return Module(writer.finish(version))

    def _place(self, made: Operand, op: GrammarEntry, words: list[int]) -> None:
        body, section = self._body, fixed_section(op)
        if op == "OpVariable" and made.operands[1] != "Function":
            self._variables.append(made)
            section = "declarations"
        elif op == "OpExtension":
            self._writer.extensions.add(made.operands[0])
        if section or (op in ("OpUndef", "OpLine", "OpNoLine") and not body):
            self._writer.sections[section or "declarations"] += words
        elif body is None:
            raise SpirvError(f"{op} belongs in a function: use it in `with builder.kernel(...)`.")
        elif op == "OpVariable":
            body.variables += words
        elif body.in_block == (op == "OpLabel"):
            raise SpirvError(
                "End the block with a branch or a return before starting another."
                if body.in_block
                else f"{op} comes after the end of a block. Start one with builder.block(label)."
            )
        else:
            body.code += words
            body.in_block = op not in TERMINATORS

    def _plain(self, operand: Any) -> Any:
        if isinstance(operand, tuple):
            return tuple(map(self._plain, operand))
        if isinstance(operand, Mapping):
            return {name: self._plain(value) for name, value in operand.items()}
        if isinstance(operand, Operand) and operand.writer is not self._writer:
            raise SpirvError(f"{operand} was made by another Builder.")
        return operand.id if isinstance(operand, Operand) else operand

    def _name(self, target: Operand, name: str) -> None:
        if name:
            self.emit("OpName", target, name)

    def _scalar(self, op: str, type_: Operand, value: Any) -> Operand:
        kind = type_.op.removeprefix("OpType")
        if kind not in ("Bool", "Int", "Float"):
            raise SpirvError(f"{type_} is not a type that has constants, but for None.")
        width = 1 if kind == "Bool" else type_.operands[0]
        bits = literals.to_bits(kind, width, value, "The constant")
        return (
            self.emit(f"{op}{bool(bits)}", type_) if kind == "Bool" else self.emit(op, type_, bits)
        )

    def _open(
        self, name: str, returns: Operand, params: Params
    ) -> tuple[Operand, tuple[Operand, ...], list[int]]:
        signature = self.emit("OpTypeFunction", returns, *_types(params))
        function = self.forward(returns)
        values = tuple(map(self.forward, _types(params)))
        words = self._writer.encode("OpFunction", returns.id, function.id, "None", signature.id)
        self._name(function, name)
        for value, type_, param_name in zip(values, _types(params), _names(params), strict=True):
            words += self._writer.encode("OpFunctionParameter", type_.id, value.id)
            self._name(value, param_name)
        return function, values, words


def _types(params: Params) -> list[Operand]:
    return list(params.values() if isinstance(params, Mapping) else params)


def _names(params: Params) -> list[str]:
    return list(params) if isinstance(params, Mapping) else [""] * len(params)


def _is_shared(op: GrammarEntry) -> bool:
    unique = ("OpTypeStruct", "OpTypeForwardPointer")
    return op.startswith(("OpType", "OpConstant", "OpExtInstImport")) and op not in unique


def _literal_words(op: GrammarEntry, operands: Sequence[Any]) -> int:
    type_ = operands[0] if operands else None
    if op == "OpSwitch":
        type_ = getattr(type_, "type", None)
    is_number = isinstance(type_, Operand) and type_.op in ("OpTypeInt", "OpTypeFloat")
    return (type_.operands[0] + 31) // 32 if type_ and is_number else 1


def _constituents(composite: Operand) -> Sequence[Operand]:
    if composite.op == "OpTypeStruct":
        return composite.operands
    element, count = composite.operands
    return [element] * int(count.operands[1] if isinstance(count, Operand) else count)


def _pointee(verb: str, pointer: Operand) -> Operand:
    type_ = getattr(pointer, "type", None)
    if type_ is None or type_.op != "OpTypePointer":
        raise SpirvError(f"{verb} needs a pointer, but {pointer} is {type_ or 'not a value'}.")
    pointee: Operand = type_.operands[1]
    return pointee


def _aligned(align: int | None) -> tuple[Any, ...]:
    return () if align is None else ("Aligned", align)
