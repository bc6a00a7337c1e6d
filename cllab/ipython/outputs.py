"""What a cell's kernel writes to: new zeros, or what an earlier cell made.

No array is ever zeroed: zeros are a new array, which gets the name once the launch has worked.
"""

import contextlib
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from IPython.core.error import UsageError
from numpy.typing import NDArray

from cllab.api.launch import Launch
from cllab.engine.binding.arguments import Argument, Slot
from cllab.engine.binding.binder import bind_one
from cllab.engine.binding.ranges import asked_sizes, infer_sizes, resolve_range
from cllab.engine.build.builds import BuiltKernel
from cllab.engine.devices.printing import held_printing
from cllab.engine.images.image_arguments import blank_pixels
from cllab.engine.memory.shapes import Shape
from cllab.ipython.footprint import works_on_earlier
from cllab.ipython.origins import Layers, Origin, Writer, origin_of, remember
from cllab.model.errors import ArgumentError, Error
from cllab.render.notebook import cell_id, running_shell
from cllab.tools.bench.rehearsal import Benchmark, timing_backend


@dataclass
class Output:
    array: NDArray[Any]
    maker: Writer
    shape: Shape  # in elements
    layers: Layers = ()


class Outputs:
    """`chosen` leaves out the variables that are the user's, which are passed as they are."""

    def __init__(self, launch: Launch, built: BuiltKernel, namespace: dict[str, Any]) -> None:
        self.chosen: dict[str, Output] = {}
        self.notices: list[str] = []
        self._launch, self._built, self._namespace = launch, built, namespace
        origins = {
            slot.position: origin_of(slot.param.keyword, namespace)
            for slot in built.slots
            if can_make(slot)
        }
        slots = [
            slot
            for slot in built.slots
            if origins.get(slot.position) or slot.param.keyword not in namespace
        ]
        self._shape = self._range_shape(slots) if slots else None
        doubts = []
        for slot in sorted(slots, key=lambda slot: slot.param.kind == "image"):  # these may launch
            if not self._settle(slot, origins[slot.position]):
                doubts.append(slot)
        if doubts:
            self._settle_by_trace(doubts)
        for slot in slots:
            name = slot.param.keyword
            # A second sum into the same name looks just like a step that builds on the first.
            if slot.read and name in self.chosen and self.chosen[name].array is namespace.get(name):
                self.notices.append(
                    f"{slot.kernel} goes on from the {name} that {self.chosen[name].maker.kernel} "
                    f"made. del {name} starts from zeros."
                )

    @property
    def arrays(self) -> dict[str, NDArray[Any]]:
        return {name: output.array for name, output in self.chosen.items()}

    def keep(self, namespace: dict[str, Any]) -> None:
        """Call it after the launch."""
        for name, output in self.chosen.items():
            namespace[name] = output.array
            remember(name, output.array, output.maker, output.shape, output.layers)

    def _range_shape(self, slots: list[Slot]) -> Shape | None:
        signature = self._built.signature
        request = self._launch.placed([self._namespace.get(p.keyword) for p in signature.params])
        given = [
            bind_one(slot, self._namespace[slot.param.keyword])
            for slot in self._built.slots
            if slot not in slots
        ]
        if request.like:  # it may be one of the outputs
            given += filter(None, (_bound(s, self._namespace.get(s.param.keyword)) for s in slots))
        elif not (request.sizes or infer_sizes(signature, given)):
            return None
        resolve_range(request, signature, given, self._built.session.info)  # before any is made
        shape = asked_sizes(request, signature, given)[::-1]
        if request.sizes or len(shape) > 1:
            return shape
        # A flat range over a matrix makes a matrix.
        return next((a.shape for a in given if a.shape and math.prod(a.shape) == shape[0]), shape)

    def _settle(self, slot: Slot, origin: Origin | None) -> bool:
        """False where only the kernel's accesses can tell, with the earlier output chosen."""
        name, writer = slot.param.keyword, self._writer(slot)
        if origin is None:
            self._make(slot, self._shape)
            return True
        old, is_own = self._namespace[name], writer.repeats(origin.maker)
        if origin.is_changed():
            if is_own:
                self._explain_changed(slot, old)
            return True
        if is_own:
            self._make(slot, self._shape or origin.shape)
            return True
        bound = _bound(slot, old)
        if not bound or math.prod(bound.shape or ()) != math.prod(origin.shape):
            self._replace(slot, origin.maker, old)  # its elements are of another type
            return True

        layers = origin.layers
        if not slot.read:
            # A rerun starts from what it drew on last time, as if the later cells had not run yet.
            at = next((at for at, (by, _) in enumerate(layers) if writer.repeats(by)), len(layers))
            old = layers[at][1].copy() if layers[at:] else old
            layers = (*layers[:at], (writer, old.copy()))
        self.chosen[name] = Output(old, origin.maker, origin.shape, layers)
        new = self._zeros_if_any(slot)
        if new is None or _is_alike(new, old):
            return True
        if slot.param.kind == "image":
            if not (slot.read or self._draws_outside(slot, new)):
                self._replace(slot, origin.maker, old)
            return True
        return False

    def _arguments(self, variables: dict[str, Any]) -> list[Any]:
        variables = self._namespace | self.arrays | variables
        return [variables.get(slot.param.keyword) for slot in self._built.slots]

    def _draws_outside(self, slot: Slot, new: NDArray[Any]) -> bool:
        """Whether it changes the image outside a smaller range. No trace follows images."""
        old = self.chosen[slot.param.keyword].array
        if new.ndim != old.ndim or any(np.greater(new.shape, old.shape)):
            return False
        try:
            invocation = self._launch.prepare(self._arguments({}), {})
            copies = invocation.copied_values()
            Benchmark(invocation, timing_backend([invocation])).rehearse(copies)
        except Error:
            return False
        changed = np.asarray(copies[slot.position]) != old
        changed[tuple(map(slice, new.shape))] = False
        return bool(changed.any())

    def _settle_by_trace(self, slots: list[Slot]) -> None:
        """The range and an earlier output differ. Runs on copies, with the smaller of the two."""
        assert self._shape
        zeros = {slot.param.keyword: _zeros(slot, self._shape) for slot in slots}
        smaller = {name: min(self.arrays[name], new, key=np.size) for name, new in zeros.items()}
        record = None
        with contextlib.suppress(Error), held_printing():
            record = self._launch.trace(*self._arguments(smaller)).record
        for slot in slots:
            earlier = self.chosen[slot.param.keyword]
            if not works_on_earlier(slot, self._shape, earlier.shape, earlier.maker.kernel, record):
                self._replace(slot, earlier.maker, earlier.array)

    def _explain_changed(self, slot: Slot, old: NDArray[Any]) -> None:
        name, new = slot.param.keyword, self._zeros_if_any(slot)
        changed = f"{name} was changed after this cell made it"
        if not _bound(slot, old) or (new is not None and not _is_alike(new, old)):
            raise UsageError(
                f"{changed}, and it no longer fits the range or the type. To keep it, give it "
                f"another name. Then run del {name}, and this cell again."
            )
        self.notices.append(f"{changed}, so it is passed as it is. del {name} starts from zeros.")

    def _replace(self, slot: Slot, maker: Writer, old: NDArray[Any]) -> None:
        self._make(slot, self._shape)
        self.notices.append(
            f"{slot.param.keyword} starts from zeros: the one that {maker.kernel} made, "
            f"{old.dtype} in shape {old.shape}, does not fit {slot.kernel}."
        )

    def _make(self, slot: Slot, shape: Shape | None) -> None:
        if shape is None:
            raise UsageError(
                f"{slot.kernel} needs a range to make {slot.name} from, as in --over 512,512."
            )
        self.chosen[slot.param.keyword] = Output(_zeros(slot, shape), self._writer(slot), shape)

    def _zeros_if_any(self, slot: Slot) -> NDArray[Any] | None:
        """None where the range gives no shape, as when a flat one scatters points on an image."""
        try:
            return _zeros(slot, self._shape) if self._shape else None
        except Error:
            return None

    def _writer(self, slot: Slot) -> Writer:
        shell, siblings = running_shell(), tuple(self._launch.kernel.program.signatures)
        return Writer(slot.kernel, slot.read, cell_id(shell), shell.execution_count, siblings)


def can_make(slot: Slot) -> bool:
    is_known = slot.param.dtype is not None or slot.param.kind == "image"
    return slot.written and not slot.param.const and is_known and bool(slot.param.name)


def _bound(slot: Slot, value: object) -> Argument | None:
    try:
        return bind_one(slot, value)
    except ArgumentError:
        return None


def _zeros(slot: Slot, shape: Shape) -> NDArray[Any]:
    if slot.param.kind == "image":
        return blank_pixels(slot, shape)
    dtype, lanes = slot.param.dtype, slot.param.lanes
    assert dtype is not None
    slot.session.check_size(math.prod(shape) * dtype.itemsize, slot.where)
    return np.zeros((*shape, lanes) if lanes > 1 else shape, dtype.base)


def _is_alike(new: NDArray[Any], old: NDArray[Any]) -> bool:
    """A flat range covers an array of any shape."""
    is_flat = new.ndim < old.ndim and new.size == old.size
    return new.dtype == old.dtype and (is_flat or new.shape == old.shape)
