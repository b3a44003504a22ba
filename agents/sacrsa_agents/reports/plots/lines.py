"""What the plots share: new axes, their style, and lines with intervals."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import TypeVar

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, NullLocator

from sacrsa_agents.intervals import margin
from sacrsa_agents.reports.plots.labels import add_legend

# Okabe and Ito's colours, which colour-blind readers can tell apart, and two more.
COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00"),
    *("#56b4e9", "#5e3c99", "#8c510a", "#222222"),
)
GREY = "#8a9099"
MOST_LINES = 200

T = TypeVar("T")


def new_axes(width: float = 6.4, height: float = 4.0) -> Axes:
    """Axes on a pyplot figure of that size in inches, so that notebooks and `show` find it."""
    from matplotlib import pyplot  # It picks a window system, which the report must not need.

    return pyplot.subplots(figsize=(width, height), layout="constrained")[1]


def style(ax: Axes, xlabel: str, ylabel: str) -> None:
    """Axis titles, a faint grid and no box."""
    ax.set_xlabel(xlabel, parse_math=False, usetex=False, fontsize=9)
    ax.set_ylabel(ylabel, parse_math=False, usetex=False, fontsize=9)
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["bottom", "left"]].set_color(GREY)
    ax.tick_params(color=GREY, labelsize=8)
    ax.grid(color="#e8eaed", linewidth=0.6)
    ax.set_axisbelow(True)


def logarithmic_from_zero(ax: Axes, axis: str, linear_below: float) -> None:
    """A logarithmic "x" or "y" axis that still shows 0, labelled 0.01, 1, 10k."""
    scale, ticks = (ax.set_xscale, ax.xaxis) if axis == "x" else (ax.set_yscale, ax.yaxis)
    # The margin keeps log(1000) from rounding down, which would add a tick at 100, on top of 0.
    scale("symlog", linthresh=linear_below * (1 + 1e-9), linscale=0.6)
    thousands = EngFormatter(sep="", usetex=False, useMathText=False)
    ticks.set_major_formatter(lambda value, _: thousands(value) if value >= 1e3 else f"{value:.3g}")
    ticks.set_minor_locator(NullLocator())


def mean_and_interval(values: pd.Series, x: pd.Series) -> pd.DataFrame:
    """The `mean` of the values at each x, and its 95% interval from `low` to `high`."""
    groups = values.groupby(x)
    mean, error = groups.mean(), margin(groups.std(), groups.count())
    return pd.DataFrame({"mean": mean, "low": mean - error, "high": mean + error})


def draw_lines(
    ax: Axes,
    lines: Mapping[str, pd.DataFrame],
    levels: Mapping[str, float] | None = None,
    *,
    title: str = "",
    marker: str = "",
) -> None:
    """Frames like `mean_and_interval`'s as lines, `levels` as dashes, and a legend beside them.

    More lines than there are colours are shaded in their order, without intervals, and the legend
    names an even sample of them.
    """
    labels = list(lines)
    drawn, few = even_sample(labels, MOST_LINES), len(labels) <= len(COLOURS)
    colours = COLOURS if few else colormaps["viridis"](np.linspace(0, 0.9, len(drawn)))
    handles = {}
    for index, (label, colour) in enumerate(zip(drawn, colours, strict=False)):
        line = lines[label]
        marks = "o" if len(line) == 1 else marker
        (handles[label],) = ax.plot(
            line.index, line["mean"], color=colour, lw=0.8, marker=marks, ms=3.5, label=label
        )
        if few:
            # Agents can agree exactly. Gaps in a line show the ones beneath it.
            beneath = sum(_same(line, lines[other]) for other in drawn[:index])
            handles[label].set(lw=1.7, linestyle=(0, (2.5, 2.5 * beneath)) if beneath else "-")
            ax.fill_between(line.index, line["low"], line["high"], color=colour, alpha=0.12, lw=0)
    named = even_sample(drawn, len(COLOURS))
    if not few:
        title = f"{title}\n{len(named)} of {len(labels):,} named".strip()
    for (label, level), dashes in zip((levels or {}).items(), cycle(["--", ":"]), strict=False):
        handles[label] = ax.axhline(level, color="#555b63", linestyle=dashes, lw=1, label=label)
        named.append(label)
    beside = {"loc": "upper left", "bbox_to_anchor": (1, 1), "alignment": "left"}
    add_legend(ax, [handles[label] for label in named], named, title=title, **beside)


def _same(one: pd.DataFrame, other: pd.DataFrame) -> bool:
    return one.index.equals(other.index) and np.allclose(one["mean"], other["mean"], 0.01, 1e-5)


def even_sample(items: Sequence[T], most: int) -> list[T]:
    """At most `most` items, evenly spaced from the first to the last."""
    return [items[i] for i in np.linspace(0, len(items) - 1, min(most, len(items)), dtype=int)]
