"""A device's peak rates, and kernels measured against them."""

from cllab.tools.roofline.chart import Roofline, roofline

__all__ = ["Roofline", "roofline"]
