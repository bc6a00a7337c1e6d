"""`--live`: a control for each of a kernel's numbers, and its output drawn as they move."""

import argparse
from typing import Any

import numpy as np
from IPython.core.error import UsageError
from IPython.display import display

from cllab.api.kernel import Kernel
from cllab.api.program import Program
from cllab.engine.binding.binder import bind, bind_one
from cllab.engine.binding.ranges import asked_sizes
from cllab.engine.devices.selection import active_backend
from cllab.engine.memory.adoption import readable
from cllab.engine.memory.array import Array
from cllab.engine.memory.device_data import DeviceData
from cllab.ipython.cell_launch import CellLaunch, chosen_kernel
from cllab.ipython.picture_flags import picture_options, to_draw
from cllab.ipython.tool_flags import named_kernel, run_tools
from cllab.model.advice import called_from
from cllab.model.errors import DataLost
from cllab.render.view import paragraph


def live_from_cell(program: Program, flags: argparse.Namespace, namespace: dict[str, Any]) -> None:
    # Widgets take half a second to import, which other cells need not pay.
    from cllab.widgets.kernel_controls import KernelControls
    from cllab.widgets.live_view import CLOCKS, Live
    from cllab.widgets.pair_frames import make_painter

    if flags.expect:
        raise UsageError("--expect compares one launch, and --live makes many. Leave one out.")
    painter = make_painter(**picture_options(flags, namespace))
    kernel = chosen_kernel(program, named_kernel(flags))
    built = kernel.built(active_backend())
    slots = {slot.param.name: slot for slot in built.slots}
    panel = KernelControls(
        built.signature,
        kernel.program.front_end.text,
        namespace,
        lambda param, value: bind_one(slots[param.name], value),
    )
    for notice in panel.notices:
        display(paragraph(notice))
    cell = CellLaunch.prepare(program, flags, namespace | panel.first_values)
    if panel.needs_range:
        bound = bind(built.signature, built.slots, cell.args)
        panel.fit_range(asked_sizes(cell.launch.placed(cell.args), built.signature, bound))
        values = panel.first_values
        cell.args = [
            values.get(p.keyword, arg) for p, arg in zip(kernel.params, cell.args, strict=True)
        ]
    if not run_tools(cell.launch, cell.args, cell.expected, flags):
        return
    clocks = [name for name in panel.inputs if name in CLOCKS]
    replay = _Replay(cell, _shown(kernel, flags.show), flags.kind, clocks, namespace)
    reset = replay.reset if clocks else None
    display(Live(replay, panel.controls, panel.inputs, painter, reset=reset, is_kernel=True))


class _Replay:
    """Launches on copies of what the kernel writes, so that no variable changes between cells.

    With a clock, each frame goes on from the last. A frame whose clocks have not moved is drawn
    again from what it began with, so that a pause holds still under a slider or the pointer.
    """

    def __init__(
        self,
        cell: CellLaunch,
        shown: str,
        kind: str | None,
        clocks: list[str],
        namespace: dict[str, Any],
    ) -> None:
        params = cell.kernel.params
        self._launch, self._clocks, self._namespace = cell.launch, clocks, namespace
        self._shown, self._params, self._kind = shown, params, kind
        self._originals = {
            id(arg): np.array(readable(arg))
            for param, arg in zip(params, cell.args, strict=True)
            if param.written and isinstance(arg, np.ndarray | Array)
        }
        self._copies = {key: original.copy() for key, original in self._originals.items()}
        self._began_with = self._originals
        self._moment: list[Any] | None = None  # the clocks of the last frame
        self._args = {
            param.keyword: self._copies.get(id(arg), arg)
            for param, arg in zip(params, cell.args, strict=True)
        }

    def reset(self) -> None:
        self._restore(self._originals)
        self._moment = None

    def __call__(self, /, **values: Any) -> Any:
        moment = [values[name] for name in self._clocks]
        if not self._clocks or moment == self._moment:
            self._restore(self._began_with)
        else:
            self._began_with = {key: copy.copy() for key, copy in self._copies.items()}
        with called_from("cell"):
            self._run(values)
        self._moment = None if values.get("pressed") else moment  # what a press draws, stays
        return to_draw(self._args[self._shown], self._shown, self._params, self._kind)

    def _restore(self, arrays: dict[int, Any]) -> None:
        for key, array in arrays.items():
            self._copies[key][...] = array

    def _run(self, values: dict[str, Any]) -> None:
        try:
            self._launch(*(self._args | values).values())
        except DataLost:  # the user may have made the inputs again since
            remade = {
                name: self._namespace.get(name, arg)
                for name, arg in self._args.items()
                if isinstance(arg, DeviceData)
            }
            self._launch(*(self._args | remade | values).values())
            self._args |= remade


def _shown(kernel: Kernel, names: list[str]) -> str:
    arrays = [p for p in kernel.params if p.kind in ("pointer", "image") and p.space != "local"]
    keywords = [param.keyword for param in arrays]
    names = names or [
        p.keyword for p in arrays if p.written and not p.const and p.space == "global"
    ]
    if len(names) != 1 or names[0] not in keywords:
        raise UsageError(
            f"--live draws one of {kernel.name}'s arrays. Choose it with --show: "
            f"{', '.join(keywords) or 'it has none'}."
        )
    return names[0]
