"""`--live`: a control for each of a kernel's numbers, and its output drawn as they move."""

import argparse
from typing import Any

import numpy as np
from IPython.core.error import UsageError
from IPython.display import display

from cllab.api.kernel import Kernel
from cllab.api.program import Program
from cllab.engine.devices.selection import active_backend
from cllab.engine.memory.adoption import readable
from cllab.engine.memory.array import Array
from cllab.ipython.cell_launch import CellLaunch, chosen_kernel
from cllab.ipython.picture_flags import picture_options, to_draw
from cllab.ipython.tool_flags import named_kernel, run_tools
from cllab.model.advice import called_from


def live_from_cell(program: Program, flags: argparse.Namespace, namespace: dict[str, Any]) -> None:
    # Widgets take half a second to import, which other cells need not pay.
    from cllab.widgets.kernel_controls import kernel_controls
    from cllab.widgets.live_view import CLOCKS, FIRST_INPUTS, Live
    from cllab.widgets.pair_frames import make_painter

    if flags.expect:
        raise UsageError("--expect compares one launch, and --live makes many. Leave one out.")
    painter = make_painter(**picture_options(flags, namespace))
    kernel = chosen_kernel(program, named_kernel(flags))
    source = kernel.program.front_end.text
    controls, inputs = kernel_controls(kernel.built(active_backend()).signature, source, namespace)
    first = {name: FIRST_INPUTS[name] for name in inputs}
    first |= {name: control.value for name, control in controls.items()}
    cell = CellLaunch.prepare(program, flags, namespace | first)
    if not run_tools(cell.launch, cell.args, cell.expected, flags):
        return
    keeps_state = any(name in inputs for name in CLOCKS)
    replay = _Replay(cell, _shown(kernel, flags.show), flags.kind, keeps_state)
    reset = replay.reset if replay.keeps_state else None
    display(Live(replay, controls, inputs, painter, reset=reset))


class _Replay:
    """Launches on copies of what the kernel writes, so that no variable changes between cells."""

    def __init__(self, cell: CellLaunch, shown: str, kind: str | None, keeps_state: bool) -> None:
        params = cell.kernel.params
        self.keeps_state = keeps_state
        self._launch = cell.launch
        self._shown, self._params, self._kind = shown, params, kind
        self._originals = {
            id(arg): np.array(readable(arg))
            for param, arg in zip(params, cell.args, strict=True)
            if param.written and isinstance(arg, np.ndarray | Array)
        }
        self._copies = {key: original.copy() for key, original in self._originals.items()}
        self._args = {
            param.keyword: self._copies.get(id(arg), arg)
            for param, arg in zip(params, cell.args, strict=True)
        }

    def reset(self) -> None:
        for key, original in self._originals.items():
            self._copies[key][...] = original

    def __call__(self, /, **values: Any) -> Any:
        if not self.keeps_state:
            self.reset()
        with called_from("cell"):
            self._launch(*(self._args | values).values())
        return to_draw(self._args[self._shown], self._shown, self._params, self._kind)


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
