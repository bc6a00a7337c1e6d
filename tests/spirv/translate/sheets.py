"""Many single instructions in one hand-assembled kernel, each with numpy's answer beside it.

A type is spelt "u32", "f16" or "bool", and a vector "u8x4". Integer operands are unsigned arrays.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

import cllab
from cllab import spirv
from tests.spirv.translate.running import random_array

ITEMS = 64


@dataclass(frozen=True)
class Case:
    code: str  # the instruction; {0} is an operand, {t} the result's type, {out} a second result
    result: str
    operands: tuple[str, ...]
    answer: Callable
    prepare: Callable | None = None  # takes the operands into the instruction's domain
    ulps: float = 0
    absolute: float = 0
    decorations: tuple[str, ...] = ()
    member: int | None = None  # the instruction gives a pair, and this is the half to keep
    out: str = ""  # the type behind {out}; if it is `result`'s and `keeps_out`, that is kept
    keeps_out: bool = False

    def __str__(self):
        words = [word for word in self.code.split() if word[0] not in "{%" and word != "OpExtInst"]
        parts = [*words, *self.decorations, *self.operands, "to", self.kept]
        return "-".join(parts + [str(self.member)] * (self.member is not None)).replace(" ", "-")

    @property
    def kept(self):
        return self.out if self.keeps_out else self.result


def std(name, count, extra=""):
    return " ".join([f"OpExtInst {{t}} %std {name}", *(f"{{{i}}}" for i in range(count)), extra])


def core(name, count):
    return " ".join([f"Op{name} {{t}}", *(f"{{{i}}}" for i in range(count))])


def split(type_):
    scalar, _, lanes = type_.partition("x")
    return scalar, int(lanes or 1)


def like(type_, scalar):
    """Another scalar type, with as many lanes."""
    return scalar + type_.removeprefix(split(type_)[0])


def dtype_of(type_):
    scalar = split(type_)[0]
    return np.dtype("u1" if scalar == "bool" else f"{scalar[0]}{int(scalar[1:]) // 8}")


def signed(array):
    return array.view(f"i{array.itemsize}")


def _stored_lanes(type_):
    return {3: 4}.get(lanes := split(type_)[1], lanes)


def _size(type_):
    return dtype_of(type_).itemsize * _stored_lanes(type_)


class _Assembly:
    def __init__(self):
        self.declared, self.decorations, self.variables, self.code = {}, [], [], []
        self.ends = {"in": 0, "out": 0}

    def declare(self, name, text):
        self.declared.setdefault(name, text)
        return f"%{name}"

    def type(self, name):
        scalar, lanes = split(name)
        if lanes > 1:
            return self.declare(name, f"OpTypeVector {self.type(scalar)} {lanes}")
        kinds = {"u": f"Int {name[1:]} 0", "f": f"Float {name[1:]}", "b": "Bool"}
        return self.declare(name, f"OpType{kinds[name[0]]}")

    def constant(self, type_, value):
        scalar, lanes = split(type_)
        text = f"OpConstant {self.type(type_)} {value}"
        if lanes > 1:
            parts = " ".join([self.constant(scalar, value)] * lanes)
            text = f"OpConstantComposite {self.type(type_)} {parts}"
        return self.declare(f"{type_}_{value}", text)

    def pointer(self, type_, storage="CrossWorkgroup"):
        return self.declare(f"{storage}_{type_}", f"OpTypePointer {storage} {self.type(type_)}")

    def emit(self, text):
        self.code.append(f"%r{len(self.code)} = {text}")
        return f"%r{len(self.code) - 1}"

    def slot(self, buffer, type_):
        """This work-item's element of a new array in a buffer."""
        start = self.constant("u64", self.ends[buffer])
        self.ends[buffer] += 128 * -(-ITEMS * _size(type_) // 128)
        bytes_ = self.emit(f"OpInBoundsPtrAccessChain {self.pointer('u8')} %{buffer} {start}")
        array = bytes_ if type_ == "u8" else self.emit(f"OpBitcast {self.pointer(type_)} {bytes_}")
        return self.emit(f"OpInBoundsPtrAccessChain {self.pointer(type_)} {array} %i")

    def load(self, type_):
        if not type_.startswith("bool"):
            return self.emit(f"OpLoad {self.type(type_)} {self.slot('in', type_)}")
        flags = like(type_, "u8")
        return self.emit(
            f"OpINotEqual {self.type(type_)} {self.load(flags)} {self.constant(flags, 0)}"
        )

    def store(self, type_, value):
        if type_.startswith("bool"):
            type_ = like(type_, "u8")
            choices = f"{self.constant(type_, 1)} {self.constant(type_, 0)}"
            value = self.emit(f"OpSelect {self.type(type_)} {value} {choices}")
        self.code.append(f"OpStore {self.slot('out', type_)} {value}")

    def add(self, case):
        operands, type_, out = list(map(self.load, case.operands)), self.type(case.result), ""
        if case.member is not None:
            type_ = self.declare(f"pair_{case.result}", f"OpTypeStruct {type_} {type_}")
        if case.out:
            out = f"%out{len(self.variables)}"
            self.variables.append(
                f"{out} = OpVariable {self.pointer(case.out, 'Function')} Function"
            )
        value = self.emit(case.code.format(*operands, t=type_, out=out))
        self.decorations += [f"OpDecorate {value} {text}" for text in case.decorations]
        if case.member is not None:
            value = self.emit(f"OpCompositeExtract {self.type(case.result)} {value} {case.member}")
        if case.keeps_out:
            value = self.emit(f"OpLoad {self.type(case.out)} {out}")
        self.store(case.kept, value)

    def text(self, preamble):
        bytes_, ids, size = self.pointer("u8"), self.pointer("u64x3", "Input"), self.type("u64")
        capabilities = "Addresses Kernel Int8 Int16 Int64 Float64 Vector16"
        return "\n".join(
            [
                *(f"OpCapability {name}" for name in capabilities.split()),
                preamble,
                '%std = OpExtInstImport "OpenCL.std"',
                "OpMemoryModel Physical64 OpenCL",
                'OpEntryPoint Kernel %sheet "sheet" %ids',
                "OpDecorate %ids BuiltIn GlobalInvocationId",
                *self.decorations,
                *(f"%{name} = {text}" for name, text in self.declared.items()),
                f"%ids = OpVariable {ids} Input",
                "%void = OpTypeVoid",
                f"%signature = OpTypeFunction %void {bytes_} {bytes_}",
                "%sheet = OpFunction %void None %signature",
                f"%in = OpFunctionParameter {bytes_}",
                f"%out = OpFunctionParameter {bytes_}",
                "%entry = OpLabel",
                *self.variables,
                "%id = OpLoad %u64x3 %ids",
                f"%i = OpCompositeExtract {size} %id 0",
                *self.code,
                "OpReturn",
                "OpFunctionEnd",
            ]
        )


def sheet_module(cases, preamble=""):
    assembly = _Assembly()
    for case in cases:
        assembly.add(case)
    return spirv.assemble(assembly.text(preamble))


def _operands(random, case):
    arrays = []
    for type_ in case.operands:
        array = random_array(random, (dtype_of(type_), (split(type_)[1],)), ITEMS)
        arrays.append(array % 2 == 1 if type_.startswith("bool") else array)
    if not case.prepare:
        return arrays
    prepared = zip(case.prepare(*arrays), arrays, strict=True)
    return [np.asarray(new).astype(old.dtype) for new, old in prepared]


def _padded(array, type_):
    lanes = np.zeros((ITEMS, _stored_lanes(type_)), dtype_of(type_))
    lanes[:, : array.shape[1]] = array
    return lanes.tobytes() + bytes(-lanes.nbytes % 128)


def failures(cases, route, preamble=""):
    """Runs the cases, and describes each whose result is not numpy's."""
    random = np.random.default_rng(6)
    with np.errstate(all="ignore"):
        operands = [_operands(random, case) for case in cases]
    data = b"".join(
        _padded(array, type_)
        for case, arrays in zip(cases, operands, strict=True)
        for array, type_ in zip(arrays, case.operands, strict=True)
    )
    sizes = [128 * -(-ITEMS * _size(case.kept) // 128) for case in cases]
    out = np.zeros(sum(sizes), np.uint8)
    program = cllab.compile(sheet_module(cases, preamble), route=route)
    program.sheet.over(ITEMS, local=1)(np.frombuffer(data, np.uint8).copy(), out)
    found = []
    for case, arrays, part in zip(cases, operands, np.split(out, np.cumsum(sizes)), strict=False):
        stored = part[: ITEMS * _size(case.kept)].view(dtype_of(case.kept)).reshape(ITEMS, -1)
        with np.errstate(all="ignore"):
            found += _differences(case, arrays, stored[:, : split(case.kept)[1]])
    return found


def _differences(case, operands, actual):
    exact = [x.astype(np.float64) if x.dtype.kind == "f" else x for x in operands]
    answer = np.asarray(case.answer(*exact)).reshape(actual.shape)
    if actual.dtype.kind == "f":
        rounded = answer.astype(actual.dtype)
        right = (actual == rounded) | (np.isnan(actual) & np.isnan(rounded))
        if case.ulps or case.absolute:
            # numpy's own doubles are good only to about an ulp.
            ulps = case.ulps + 2 * (actual.dtype == np.float64)
            right |= abs(actual - answer) <= ulps * abs(np.spacing(rounded)) + case.absolute
    else:
        right = actual == (answer.astype(object) % 256**actual.itemsize).astype(actual.dtype)
    return [
        f"{case}: {[x[row].tolist() for x in operands]} gave {actual[row]}, not {answer[row]}"
        for row in np.flatnonzero(~right.all(axis=1))[:1]
    ]
