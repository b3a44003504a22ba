"""Users' labels in Matplotlib: shown as typed, and shortened to fit."""

import textwrap
from collections import Counter
from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.font_manager import fontManager
from rich.cells import cell_len

from sacrsa_gym.tables import printable

CHARACTER_WIDTH = 0.6  # Of the font size, on average.

# Matplotlib's own font lacks most Asian scripts. These come with Linux, macOS and Windows.
WIDER_FONTS = (
    *("Noto Sans CJK JP", "WenQuanYi Micro Hei", "Noto Sans Devanagari", "Noto Sans Thai"),
    *("Arial Unicode MS", "Microsoft YaHei", "Malgun Gothic", "Nirmala UI", "Leelawadee UI"),
)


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
