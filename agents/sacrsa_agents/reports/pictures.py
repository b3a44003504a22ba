"""Plots as pictures inside a page."""

import base64
import io
import warnings
from collections.abc import Callable
from dataclasses import dataclass

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

PIXELS_PER_INCH = 96
STROKES = {"-": "solid", ":": "dotted"}
WIDE, NARROW = (4.3, 2.7), (3.7, 2.6)  # Inches, such that text is still legible on a phone.


@dataclass(frozen=True)
class Key:
    """An entry of a legend."""

    label: str
    colour: str
    stroke: str


@dataclass(frozen=True)
class Picture:
    """An SVG image as a data address. The page sets its legend as text, which wraps on a phone."""

    caption: str
    address: str
    width: int
    legend_title: str
    legend: list[Key]


@dataclass(frozen=True)
class Gallery:
    """Pictures that belong side by side. `kind` is their class in the style sheet."""

    title: str
    text: str
    kind: str
    pictures: list[Picture]


def picture(caption: str, draw: Callable[..., object], size: tuple[float, float]) -> Picture:
    """What `draw(ax=...)` puts on new axes, always in Matplotlib's default style."""
    # Text stays text in the SVG, so the browser's fonts supply the glyphs that Matplotlib lacks.
    svg = {"svg.fonttype": "none", "svg.hashsalt": "sacrsa"}
    with style.context(["default", svg]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(size, layout="constrained")
        ax = figure.subplots()
        draw(ax=ax)
        title, keys = _take_legend(ax)
        image = io.BytesIO()
        figure.savefig(image, format="svg", metadata={"Date": None, "Creator": None})
    address = f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"
    return Picture(caption, address, round(size[0] * PIXELS_PER_INCH), title, keys)


def _take_legend(ax: Axes) -> tuple[str, list[Key]]:
    """Remove the legend from the axes, and return its title and its entries."""
    legend = ax.get_legend()
    if legend is None:
        return "", []
    legend.remove()
    return legend.get_title().get_text(), [
        Key(
            str(line.get_label()),
            to_hex(line.get_color()),
            STROKES.get(str(line.get_linestyle()), "dashed"),
        )
        for line in legend.legend_handles
        if isinstance(line, Line2D)
    ]
