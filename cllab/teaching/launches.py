"""A case's launches, as one kernel or program makes them: the same on every device."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cllab.api.kernel import Kernel
from cllab.api.launch import Launch
from cllab.engine.binding.binder import bind_one
from cllab.engine.binding.ranges import RangeRequest
from cllab.engine.devices.backend import Backend
from cllab.model.errors import ArgumentError, DeviceError
from cllab.model.ndrange import NDRange, Sizes, format_sizes
from cllab.model.signature import Param
from cllab.teaching.cases import Case, Stage, checked_range
from cllab.teaching.declarations import is_narrower, naming, narrowing_advice, redeclaring
from cllab.teaching.definition import Exercise
from cllab.tools.groups import with_wide_group

_MOST_ITEMS = 64  # in a group that grading chooses: every device takes that many
_USES_GROUPS = re.compile(r"\b(get_(local|group|num_groups)\w*|(__)?local|barrier)\b")


@dataclass(frozen=True)
class StageLaunch:
    """One stage, with its kernel and the work-group that its run, check and map all use."""

    exercise: Exercise
    case: Case
    stage: Stage
    kernel: Kernel
    backend: Backend

    @property
    def params(self) -> dict[str, Param]:
        return {param.name: param for param in self.kernel.built(self.backend).signature.params}

    @property
    def asked(self) -> NDRange:
        return checked_range(self.exercise.name, self.stage.over, self.stage.local)

    @property
    def launch(self) -> Launch:
        request = RangeRequest(self.asked.sizes, self._group())
        return Launch(self.kernel, request, backend=self.backend)

    def source_of(self, parameter: str) -> str | None:
        """The name of the case's value that a parameter takes, unless the stage has its own."""
        given = self.stage.args.get(parameter, parameter)
        return given if isinstance(given, str) else None

    def arguments(self, values: Mapping[str, Any]) -> dict[str, Any]:
        offered = self._offered(values)
        return {name: offered[name] for name in self.params}

    def refusal(self, values: Mapping[str, Any]) -> str:
        """What the student has to change before it can run. A fault of the exercise is raised."""
        self._check_device()
        offered, params = self._offered(values), self.params
        if problem := naming(params, offered, exact=not self.case.stages):
            return problem
        for slot in self.kernel.built(self.backend).slots:
            try:
                bind_one(slot, value := offered[slot.param.name])
            except ArgumentError:
                if is_narrower(slot.param, value) and not self.exercise.wide:
                    raise ArgumentError(
                        f"Exercise {self.exercise.name} cannot grade a kernel that takes "
                        f'"{slot.param}". Its author should know: '
                        + narrowing_advice(self.source_of(slot.name) or slot.name, value)
                    ) from None
                return redeclaring(slot.param, value)
        if (required := self._required()) and (*self._group(), 1, 1)[:3] != required:
            return (
                f"The exercise runs {self.asked}, which groups of {format_sizes(required)} do not "
                "fit. Remove reqd_work_group_size."
            )
        return ""

    def group_note(self) -> str:
        """For a kernel that depends on a work-group which the exercise does not promise."""
        if self.stage.local is not None or self._required():
            return ""
        program = self.kernel.program
        code = program.front_end.lowered(self.kernel.name, program.build_on(self.backend))
        if not any(_USES_GROUPS.search(text) for text in code.texts):
            return ""
        return (
            "The exercise promises no size of work-group, so the kernel has to be right with any. "
            f"This case ran in groups of {format_sizes(self._group())}. A work-item's place in "
            "the whole range is get_global_id."
        )

    def description(self, values: Mapping[str, Any]) -> str:
        offered = self._offered(values)
        shown = [name for name in offered if name in self.params or not self.case.stages]
        numbers = [f"{name} = {offered[name]!s}" for name in shown if np.isscalar(offered[name])]
        return f"{self.asked}{', with ' if numbers else ''}{', '.join(numbers)}"

    def _offered(self, values: Mapping[str, Any]) -> dict[str, Any]:
        own = {n: values[v] if isinstance(v, str) else v for n, v in self.stage.args.items()}
        return {**values, **own}

    def _required(self) -> Sizes | None:
        return self.kernel.built(self.backend).signature.required_local

    def _group(self) -> Sizes:
        asked = self.asked
        if asked.local:
            return asked.local
        required = (self._required() or ())[: len(asked.sizes)]
        if required and not replace(asked, local=required).is_uneven:
            return required
        if self.case.coalesced or self.case.conflict_free:  # these are about whole warps
            return with_wide_group(asked, _MOST_ITEMS, [_MOST_ITEMS] * 3).local or ()
        # Several groups along each axis, or a local id would pass for a global one.
        most = round(_MOST_ITEMS ** (1 / len(asked.sizes)))
        return tuple(
            max(side for side in range(1, max(min(most, size // 2), 1) + 1) if size % side == 0)
            for size in asked.sizes
        )

    def _check_device(self) -> None:
        info, local = self.backend.info, self.asked.local or ()
        too_wide = any(s > most for s, most in zip(local, info.max_group_shape, strict=False))
        if too_wide or math.prod(local) > info.max_group_size:
            raise DeviceError(
                f"Exercise {self.exercise.name} needs groups of {format_sizes(local)}, which are "
                f"too large for {info.name}.",
                "Choose another device, or ask its author for groups of at most 256 work-items.",
            )
