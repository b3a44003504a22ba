"""One exchange as text or as a picture: what was meant, what was said, what was understood."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sacrsa_gym.probability import Floats
from sacrsa_gym.tables import printable

RENDER_MODES = ("ansi", "rgb_array")
MOST_BARS = 8
LABEL_LENGTH = 30
WIDTH, HEIGHT, LINE = 512, 336, 26
INK, FAINT, ACCENT = "#1c2430", "#b4bdc9", "#2a6fdb"


@dataclass(frozen=True)
class View:
    """A speaker who means `labels[target]`, and the listener's mean belief over the labels."""

    labels: Sequence[str]
    target: int
    belief: Floats
    said: str | None = None
    note: str = ""

    def heading(self) -> list[str]:
        said = "nothing yet" if self.said is None else f'"{self.said}"'
        lines = [
            f"Means: {self.labels[self.target]}",
            f"Says:  {said}",
            self.note or "The listener believes:",
        ]
        return [_plain(line, 2 * LABEL_LENGTH) for line in lines]

    def bars(self) -> list[tuple[str, float, bool]]:
        """Label, belief and whether it is the target, for the target and its nearest rivals."""
        rank = np.where(np.arange(len(self.labels)) == self.target, -np.inf, -self.belief)
        shown = sorted(np.argsort(rank, kind="stable")[:MOST_BARS])
        return [
            (_plain(self.labels[i], LABEL_LENGTH), self.belief[i], i == self.target) for i in shown
        ]


def render(view: View, mode: str) -> Any:
    """Text if `mode` is "ansi", and otherwise pixels `[row, column, colour]`."""
    return _text(view) if mode == "ansi" else _picture(view)


def _text(view: View) -> str:
    bars = view.bars()
    width = max(len(label) for label, _, _ in bars)
    lines = [
        f"{'>' if is_target else ' '} {label:<{width}} {belief:4.0%} {'#' * round(20 * belief)}"
        for label, belief, is_target in bars
    ]
    return "\n".join([*view.heading(), *lines]) + "\n"


def _picture(view: View) -> NDArray[np.uint8]:
    from PIL import Image, ImageDraw

    image = Image.new("RGB", (WIDTH, HEIGHT), "white")
    draw = ImageDraw.Draw(image)
    for row, line in enumerate(view.heading()):
        draw.text((16, 14 + LINE * row), line, INK, _font())
    bars = view.bars()
    left = 26 + min(260, max(draw.textlength(label, _font()) for label, _, _ in bars))
    for row, (label, belief, is_target) in enumerate(bars):
        middle, right = 116 + LINE * row, left + belief * (WIDTH - 64 - left)
        draw.text((left - 10, middle), label, ACCENT if is_target else INK, _font(), anchor="rm")
        draw.rectangle((left, middle - 9, right, middle + 9), ACCENT if is_target else FAINT)
        draw.text((right + 6, middle), f"{belief:.0%}", INK, _font(), anchor="lm")
    return np.array(image)


@cache
def _font() -> Any:
    import matplotlib
    from PIL import ImageFont

    # Pillow's own font has only Latin letters; this one has Greek, Cyrillic and IPA too.
    return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), 14)


def _plain(text: str, length: int) -> str:
    text = printable(text)
    return text if len(text) <= length else text[: length - 1] + "…"
