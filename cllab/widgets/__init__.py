"""Interactive views for Jupyter. Each leaves a picture behind in a saved notebook."""

from cllab.widgets.controls import Slider
from cllab.widgets.live_view import live

__all__ = ["Slider", "live"]
