"""The debugger's answers, as users hold them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from cllab.model.dialect import Language, worded
from cllab.model.steps import DebugArray, Origin, Step
from cllab.render.debug import text
from cllab.render.view import Outputs, Picture, paragraph, stacked


class Steps(tuple[Step, ...]):
    """One work-item's steps, in order. It shows itself as a table."""

    def __repr__(self) -> str:
        return text.steps_table(self).text

    def _repr_html_(self) -> str:
        return text.steps_table(self).html


@dataclass(frozen=True, repr=False)
class Why(Origin):
    """Where an element came from. It shows itself as a sentence and a picture of its inputs."""

    arrays: Mapping[str, DebugArray]
    language: Language = "opencl"

    @property
    def sentences(self) -> list[str]:
        """The answer in words."""
        return [worded(each, self.language) for each in text.origin_sentences(self, self.arrays)]

    @cached_property
    def masks(self) -> dict[str, NDArray[np.bool_]]:
        """For each array that has any of `inputs`, which of its elements they are."""
        masks: dict[str, NDArray[np.bool_]] = {}
        for name, index in self.inputs:
            if name not in masks:
                masks[name] = np.zeros(self.arrays[name].shape, bool)
            masks[name].flat[index] = True
        return masks

    def show(self) -> Picture:
        """The inputs, marked on their arrays, beside the element itself."""
        from cllab.render.debug.origin_map import draw

        return draw(self, self.arrays)

    def __repr__(self) -> str:
        return "\n".join(self.sentences)

    def _ipython_display_(self) -> None:
        words = stacked(*map(paragraph, self.sentences))
        Outputs(repr(self), words, self.show() if self.inputs else None).display()
