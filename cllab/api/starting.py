"""Starting the workers that a first launch needs, before most of cllab is imported."""

import importlib

from cllab.analysis.service import reader
from cllab.runtime.spares import head_start


def start_workers(*, is_default: bool = True) -> None:
    """`is_default` says that the best device is the one that will be used."""
    if head_start.begin(is_urgent=is_default):
        reader.start()
        importlib.import_module("cllab.api.building")  # while there is nothing to do but wait
