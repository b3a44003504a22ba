"""A labelled table as a heatmap."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis
from matplotlib.image import AxesImage
from numpy.typing import ArrayLike
from rich.cells import cell_len

from sacrsa_agents.reports.plots.drawing import CHARACTER_WIDTH, GREY, as_typed, new_axes, shorten
from sacrsa_gym import checks
from sacrsa_gym.probability import Floats, Ints
from sacrsa_gym.tables import printable

# Lengths are in points, 72 to the inch.
SMALLEST_FONT, LARGEST_FONT = 6.0, 9.0
LINE_HEIGHT = 1.25
LETTER = CHARACTER_WIDTH * LARGEST_FONT
MARGINS = (46, 24)  # For a colour bar and a title.
LABEL_WIDTH = 40  # Characters on a line.
MOST_LABELS = 200  # On one side. A new figure grows no further.
MOST_NUMBERS = 400


def plot_table(
    table: ArrayLike,
    rows: Sequence[object] | None = None,
    columns: Sequence[object] | None = None,
    *,
    ax: Axes | None = None,
    **colours: Any,
) -> Axes:
    """Plot a speaker, a listener, a truth table or Q-values as a heatmap.

    Large cells show their numbers, and small ones get a colour bar. A new figure has room for 200
    labels a side. Axes with less room show every second label, every third, and so on.

    Args:
        table: A matrix or a DataFrame.
        rows: The labels of the rows. By default a DataFrame's own, or else their numbers.
            A DataFrame that has these labels is put in their order.
        columns: Likewise for the columns.
        ax: The Matplotlib axes to draw on. By default, those of a new figure.
        colours: `cmap`, `vmin` and `vmax`, for `imshow`. By default, blues from 0 up.

    Returns:
        The axes.

    >>> ax = plot_table([[1, 0], [0.25, 0.75]], ["some", "all"], ["part", "whole"])
    >>> [label.get_text() for label in ax.get_yticklabels()]
    ['some', 'all']
    """
    frame = table if isinstance(table, pd.DataFrame) else pd.DataFrame(_matrix(table))
    rows = _labels("rows", frame.index if rows is None else rows, len(frame.index))
    columns = _labels("columns", frame.columns if columns is None else columns, len(frame.columns))
    values = _matrix(checks.by_label(table, rows, columns))
    ax = new_axes(*table_size(rows, columns)) if ax is None else ax
    (width, height), characters = _room(ax, rows, columns)

    finite = values[np.isfinite(values)]
    defaults: dict[str, Any] = {
        "cmap": colormaps["Blues"].with_extremes(bad="#d9d9d9"),
        "vmin": 0 if (finite >= 0).all() else None,
        "vmax": None if finite.any() else 1,
        "aspect": "auto",
        "interpolation": "none" if max(values.shape) <= MOST_LABELS else "antialiased",
    }
    image = ax.imshow(values, **defaults | colours)
    ax.grid(False)
    ax.spines[:].set_color(GREY)
    ax.tick_params(length=2, color=GREY)
    _label_axis(ax.yaxis, rows, height, characters[0])
    _label_axis(ax.xaxis, columns, width, characters[1])
    if values.size <= MOST_NUMBERS and width / len(columns) >= 22 and height / len(rows) >= 11:
        _write_numbers(ax, image, values, min(LARGEST_FONT, width / len(columns) / 3.4))
    else:
        bar = ax.figure.colorbar(image, cax=ax.inset_axes((1 + 6 / width, 0, 7 / width, 1)))
        bar.ax.spines[:].set_visible(False)
        bar.ax.tick_params(length=2, color=GREY, labelsize=7)
    return ax


def table_size(rows: Sequence[str], columns: Sequence[str]) -> tuple[float, float]:
    """The inches that a heatmap needs in order to show these labels."""
    sides = np.array([_side(len(columns)), _side(len(rows))])
    width, height = (sides + _characters(rows, columns) * LETTER + MARGINS) / 72
    return width, height


def _room(ax: Axes, rows: list[str], columns: list[str]) -> tuple[Floats, Ints]:
    """The width and height that the cells will have, and the characters left of and below them."""
    points = 72 / ax.figure.dpi
    place, characters = ax.get_subplotspec(), _characters(rows, columns)
    if place is None or ax.figure.get_layout_engine() is None:
        return np.array(ax.bbox.size) * points, characters
    # A layout engine will take the labels' room out of the axes' share of the figure.
    spans = len(place.rowspan), len(place.colspan)
    whole = np.divide(spans, place.get_geometry()[:2])[::-1] * ax.figure.bbox.size * points
    characters = np.minimum(characters, 0.6 * whole / LETTER).astype(np.int64)
    return np.maximum(whole - characters * LETTER - MARGINS, 0.2 * whole), characters


def _characters(rows: Sequence[str], columns: Sequence[str]) -> Ints:
    """The length of a line of the rows' labels, and of the columns'."""
    longest = [_longest(map(printable, labels)) for labels in (rows, columns)]
    return np.minimum(longest, LABEL_WIDTH)


def _side(count: int) -> float:
    """Cells shrink from 36 points, as they grow in number, to one line of small text."""
    return max(min(36.0 * count, 130.0 + 15 * count, 320.0), 7.6 * min(count, MOST_LABELS), 90.0)


def _matrix(table: ArrayLike) -> Floats:
    values = checks.floats("table", table)
    if values.ndim != 2 or not values.size:
        raise ValueError(
            f"table must have rows and columns; it has shape {values.shape}. "
            "From a batch, pick one table, such as table[0]."
        )
    return values


def _labels(name: str, labels: Any, count: int) -> list[str]:
    if len(labels) != count:
        raise ValueError(
            f"{name} has {len(labels)} labels for the table's {count} {name}. Speakers are "
            "[meaning, utterance]; listeners and truth tables are [utterance, meaning]."
        )
    return [str(label) for label in labels]


def _longest(labels: Iterable[str]) -> int:
    return max(cell_len(line) for label in labels for line in label.split("\n"))


def _label_axis(axis: Axis, labels: list[str], length: float, characters: int) -> None:
    """Label every place that has room, along an axis of `length` points."""
    most = min(MOST_LABELS, max(1.0, length / (SMALLEST_FONT * LINE_HEIGHT)))
    step = math.ceil(len(labels) / most)
    room = length * step / len(labels)
    size = float(np.clip(room / LINE_HEIGHT, SMALLEST_FONT, LARGEST_FONT))
    lines = int(np.clip(room / (size * LINE_HEIGHT) - 0.1, 1, 3))
    shown = shorten(labels[::step], characters, lines)
    look: dict[str, Any] = {"fontsize": size, **as_typed()}
    if isinstance(axis, XAxis) and _longest(shown) * CHARACTER_WIDTH * size > 0.9 * room:
        # Slanted words read more easily than upright ones, but slanted sentences leave the figure.
        slant = room >= 2 * size * LINE_HEIGHT and max(map(len, shown)) <= 16
        look.update(rotation=45 if slant else 90, rotation_mode="anchor", ha="right", va="center")
    axis.set_ticks(range(0, len(labels), step), shown, **look)


def _write_numbers(ax: Axes, image: AxesImage, values: Floats, size: float) -> None:
    lightness = image.to_rgba(values)[..., :3] @ [0.3, 0.59, 0.11]
    largest = np.abs(values[np.isfinite(values)]).max(initial=0)
    # Cells that would read 0.00 stay empty, so that the others stand out.
    for row, column in np.argwhere(~(np.abs(values) <= 0.005 * min(largest, 1))):
        value = values[row, column]
        ax.text(
            column,
            row,
            f"{value:.2f}" if largest >= 0.1 and abs(value) < 10 else f"{value:.3g}",
            color="white" if lightness[row, column] < 0.55 else "#1c2128",
            fontsize=size,
            ha="center",
            va="center",
            in_layout=False,
        )
