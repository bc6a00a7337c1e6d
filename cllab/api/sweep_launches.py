"""A sweep's launches, which take the same arrays whichever vector type a configuration has."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from cllab.api.kernel import Kernel
from cllab.api.launch import Launch
from cllab.engine.binding.arguments import Slot
from cllab.engine.binding.binder import bind_one
from cllab.engine.binding.markers import bare
from cllab.engine.binding.parameters import in_order
from cllab.engine.binding.ranges import RangeRequest
from cllab.engine.devices.selection import active_backend
from cllab.engine.devices.work import Run
from cllab.engine.memory.shapes import Shape
from cllab.model.errors import ArgumentError
from cllab.model.ndrange import NDRange
from cllab.tools.tune.problem import Plan, Values, split_keys
from cllab.tools.tune.vectors import VectorLauncher, own_shape

_MOST_EACH = 1024  # elements that one work-item is taken to cover


class VectorLaunch(Launch, VectorLauncher):
    """A launch of `sweep.kernel`."""


class VectorKernel(Kernel):
    """`sweep.kernel`. It takes the arrays that the sweep took, whichever configuration won."""

    def over(self, *sizes: Any, **settings: Any) -> Launch:
        launch = VectorLaunch(self, RangeRequest())
        vars(launch).update(vars(super().over(*sizes, **settings)))
        return launch

    def __call__(self, /, *args: object, **by_name: object) -> Run:
        return self.over()(*args, **by_name)


class BestLaunch(VectorLaunch):
    """`sweep.best`. Its range suits the arrays of the sweep, so it refuses those of other sizes."""

    def __init__(self, kernel: Kernel, plan: Plan, fixed: Values) -> None:
        super().__init__(kernel, plan.request)
        self._tuned_on = {**fixed, **plan.values}
        self._chosen = plan.values.keys()  # the arguments that are part of the configuration
        numbers = {int(n) for n in self._tuned_on.values() if isinstance(n, int | np.integer)}
        self._sizing = {n for n in numbers if n > 1 and self._made_the_range(n)}

    def adapted(
        self, request: RangeRequest, values: Sequence[object]
    ) -> tuple[RangeRequest, Sequence[object]]:
        built = self.kernel.built(active_backend())
        tuned = in_order(built.signature, *split_keys(self._tuned_on))
        for slot, value, original in zip(built.slots, values, tuned, strict=True):
            if slot.param.space in ("global", "constant"):
                shape, wanted = _shape(slot, value), _shape(slot, original)
                if shape is not None and wanted is not None and not _fits(shape, wanted):
                    raise self._refusal(slot, f"has shape {shape}", f"shape {wanted}")
            elif isinstance(value, int | np.integer) and isinstance(original, int | np.integer):
                is_chosen = self._chosen & {slot.position, slot.param.name, slot.param.keyword}
                outgrows = value > original and int(original) in self._sizing
                if outgrows or (is_chosen and value != original):
                    raise self._refusal(slot, f"is {value}", f"{original}")
        return super().adapted(request, values)

    def _made_the_range(self, number: int) -> bool:
        """Whether a size seems to be a share of it, perhaps rounded up, or up to whole groups."""
        sizes = self.request.sizes or ()
        if any(size > 1 and not number % size for size in sizes):
            return True
        shapes = filter(None, map(own_shape, self._tuned_on.values()))
        if number > max(map(math.prod, shapes), default=0):
            return False  # it counts no array's elements
        shares = {-(-number // each) for each in range(1, _MOST_EACH + 1)}
        return any(
            size > 1 and size in (share, -(-share // side) * side if share > side else 0)
            for size, side in zip(sizes, self.request.local or (1, 1, 1), strict=False)
            for share in shares
        )

    def _refusal(self, slot: Slot, given: str, wanted: str) -> ArgumentError:
        sizes, local = self.request.sizes, self.request.local
        had = f"{NDRange(sizes, None)}" if sizes else "a range"
        group = f", local={local[0] if len(local) == 1 else local}" if local else ""
        group += ", round_up=True" if self.request.rounds_up else ""
        return ArgumentError(
            f"{slot.where} {given}, but sweep.best has {had}, chosen for {wanted}. "
            f"Give the range for this size with sweep.kernel.over(...{group})(...), or tune again. "
            "sweep.best_config has the winner's defines."
        )


def without_data(values: Values) -> Values:
    """Arguments of the same shapes, which keep no array alive."""
    arrays = {key: bare(value) for key, value in values.items()}
    return {
        key: np.broadcast_to(0, value.shape) if isinstance(value, np.ndarray) else value
        for key, value in arrays.items()
    }


def _shape(slot: Slot, value: object) -> Shape | None:
    shape = own_shape(value)
    return bind_one(slot, value).array_shape if shape is None else shape


def _fits(shape: Shape, wanted: Shape) -> bool:
    one_is_flat = 1 in (len(shape), len(wanted))
    return shape == wanted or (one_is_flat and math.prod(shape) == math.prod(wanted))
