"""What the plots share: axes and their style, lines with intervals, and users' labels as typed."""

import textwrap
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any, TypeVar

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.font_manager import fontManager
from matplotlib.ticker import EngFormatter, NullLocator
from rich.cells import cell_len

from sacrsa_gym.tables import printable

# Okabe and Ito's colours, which colour-blind readers can tell apart, and two more.
COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00"),
    *("#56b4e9", "#5e3c99", "#8c510a", "#222222"),
)
GREY = "#8a9099"
MOST_LINES = 200
CHARACTER_WIDTH = 0.6  # Of the font size, on average.

# Matplotlib's own font lacks most Asian scripts. These come with Linux, macOS and Windows.
WIDER_FONTS = (
    *("Noto Sans CJK JP", "WenQuanYi Micro Hei", "Noto Sans Devanagari", "Noto Sans Thai"),
    *("Arial Unicode MS", "Microsoft YaHei", "Malgun Gothic", "Nirmala UI", "Leelawadee UI"),
)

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


def as_typed() -> dict[str, Any]:
    """Text properties under which `$a$` is not mathematics and other scripts find a font."""
    installed = set(fontManager.get_font_names())
    families = [*mpl.rcParams["font.family"], *(name for name in WIDER_FONTS if name in installed)]
    return {"parse_math": False, "usetex": False, "fontfamily": families}


def shorten(labels: Sequence[object], width: int, lines: int = 1) -> list[str]:
    """Each label on at most `lines` lines of `width` characters.

    A long one loses its middle, since sentences often begin alike. Labels that would then look
    the same are numbered.
    """
    texts = [printable(str(label)) for label in labels]
    short = [_fit(text, width, lines) for text in texts]
    look_alikes = Counter(dict(zip(texts, short, strict=True)).values())
    return [
        _fit(f"{number}: {text}", width, lines) if look_alikes[fitted] > 1 else fitted
        for number, (text, fitted) in enumerate(zip(texts, short, strict=True), start=1)
    ]


def add_legend(
    ax: Axes, handles: Sequence[Artist], labels: Sequence[object], **options: Any
) -> None:
    """A legend that keeps every label. Matplotlib would drop one that begins with `_`."""
    legend = ax.legend(handles, ["."] * len(handles), frameon=False, fontsize=8, **options)
    for text, label in zip(legend.get_texts(), shorten(labels, 30, lines=2), strict=True):
        text.set(text=label, **as_typed())
    legend.get_title().set(fontsize=8, **as_typed())


def name_places(ax: Axes, labels: Sequence[object]) -> None:
    """Name the places 0, 1, ... of the x axis, or as many of them as fit."""
    places = range(0, len(labels), -(-len(labels) // 12))
    texts = shorten([labels[place] for place in places], 22)
    slant: dict[str, Any] = {"rotation": 30, "ha": "right", "rotation_mode": "anchor"}
    crowded = len(texts) * max(map(cell_len, texts)) > 40
    ax.set_xticks(places, texts, **as_typed(), **(slant if crowded else {}))
    ax.set_xlim(-0.5, len(labels) - 0.5)


def _fit(text: str, width: int, lines: int) -> str:
    # A Chinese character or an emoji is as wide as two letters.
    width = max(3, width * len(text) // max(cell_len(text), len(text), 1))
    if len(text) <= width:
        return text
    room = width * lines
    while True:
        cut = text if len(text) <= room else f"{text[: room // 2]}…{text[-((room - 1) // 2) :]}"
        wrapped = textwrap.wrap(cut, width)
        if len(wrapped) <= lines:
            return "\n".join(wrapped)
        room -= 1
