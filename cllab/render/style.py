"""The look that all figures share. The colours are Okabe and Ito's colour-blind-safe set."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.colorbar import Colorbar
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

BLUE = "#0072B2"
SKY = "#56B4E9"
GREEN = "#009E73"
YELLOW = "#F0E442"
ORANGE = "#E69F00"
VERMILION = "#D55E00"
PINK = "#CC79A7"
INK = "#222222"
GREY = "#8A8A8A"
FAINT = "#E4E4E4"

DPI = 100
# For any text of a user's: a dollar sign must not start a formula.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}


def new_figure(width: float, height: float) -> Figure:
    """A figure on white whatever the theme, so that a saved notebook reads the same anywhere."""
    return Figure(figsize=(width, height), dpi=DPI, facecolor="white", layout="compressed")


def tidy(axes: Axes) -> None:
    axes.set_facecolor("white")
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(GREY)
    axes.tick_params(color=GREY, labelcolor=INK, labelsize=9, length=3)


def frame(axes: Axes) -> None:
    axes.grid(False)
    axes.spines[:].set(visible=True, color=GREY, linewidth=0.5)


def colour_bar(figure: Figure, image: AxesImage, panels: list[Axes], label: str) -> Colorbar:
    bar = figure.colorbar(image, ax=panels, pad=0.03, aspect=22)
    bar.ax.spines["outline"].set(edgecolor=GREY, linewidth=0.5)
    bar.ax.tick_params(which="both", color=GREY, labelcolor=INK, labelsize=9)
    bar.set_label(label, fontsize=9, color=INK)
    return bar


def legend_below(figure: Figure, handles: list[Any]) -> None:
    if handles:
        figure.legend(
            handles=handles,
            loc="outside lower center",
            ncols=len(handles),
            frameon=False,
            fontsize=9,
            labelcolor=INK,
            handlelength=1.2,
        )
