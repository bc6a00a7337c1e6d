"""Sweeping a kernel's defines and local sizes for the fastest that is right."""

from cllab.tools.tune.sweep import Sweep
from cllab.tools.tune.tuning import tune

__all__ = ["Sweep", "tune"]
