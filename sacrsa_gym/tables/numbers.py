"""Numbers as people type them: 0.5, 0,5, 50%, 1/2, TRUE."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from sacrsa_gym.probability import Floats

_WORDS = {
    **dict.fromkeys(["true", "t", "yes", "wahr", "vrai", "verdadero", "vero", "waar", "✓"], 1.0),
    **dict.fromkeys(["false", "f", "no", "falsch", "faux", "falso", "onwaar", "✗"], 0.0),
}
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "–", "?", "."}
_ROW_NUMBERS = {"", "unnamed: 0", "id", "index", "row", "item", "no", "no.", "nr", "#"}
_NUMBER = re.compile(
    r"(?P<digits>[+-]?(?:\d+(?:[.,]\d+|\.)?|[.,]\d+)(?:e[+-]?\d+)?)"
    r"\s*(?:(?P<percent>%)|/\s*(?P<denominator>[1-9]\d*))?"
)
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,'\s])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")


def text_of(cell: object) -> str:
    """A cell without stray spaces. None and NaN are blank, and a spreadsheet's 7.0 is 7."""
    if isinstance(cell, float):
        return "" if math.isnan(cell) else str(cell).removesuffix(".0")
    return "" if cell is None else str(cell).strip()


def number_in(text: str) -> float | None:
    """The number that `text` spells, if any, with either mark read as the decimal mark."""
    text = text.casefold().replace("−", "-")
    if match := _NUMBER.fullmatch(text):
        divisor = 100 if match["percent"] else float(match["denominator"] or 1)
        return float(match["digits"].replace(",", ".")) / divisor
    if match := _GROUPED.fullmatch(text):
        return number_in(text.replace(match[1], ""))
    return _WORDS.get(text)


def holds_numbers(cells: Iterable[object]) -> bool:
    """Whether most of the cells that are not missing spell numbers."""
    texts = [text for text in set(map(text_of, cells)) if text.casefold() not in _MISSING]
    return 2 * sum(number_in(text) is not None for text in texts) > len(texts)


def are_row_numbers(heading: str, cells: Sequence[object]) -> bool:
    """Whether a column only numbers its rows, as R and pandas do."""
    texts = set(map(text_of, cells))
    is_named_so = heading.casefold() in _ROW_NUMBERS
    return is_named_so and len(texts) == len(cells) and all(map(str.isdigit, texts))


class NumberReader:
    """Reads the numbers of one file, and remembers which decimal marks it has seen there."""

    def __init__(self, delimiter: str = ",") -> None:
        self._usual_mark = "," if delimiter == ";" else "."
        self._marks: set[str] = set()

    def read(
        self,
        cells: Sequence[Any],
        error: Callable[[int, str], ValueError],
        low: float = -math.inf,
        high: float = math.inf,
        blank: float | None = None,
    ) -> Floats:
        """`cells` as finite numbers in [low, high]. `error(index, problem)` names a bad cell."""
        if high < 1000 or (self._usual_mark == "." and "," not in self._marks):
            values = _plain(cells)
            if (
                values is not None
                and (np.isfinite(values) & (values >= low) & (values <= high)).all()
            ):
                if not self._marks and high < 1000 and (values % 1).any():
                    self._marks.add(".")
                return values
        try:
            distinct = list(dict.fromkeys(cells))
        except TypeError:  # A list or an object, from JSON or a frame.
            return self.read([text_of(cell) for cell in cells], error, low, high, blank)
        texts = [text_of(cell) for cell in distinct]
        self._note_marks(texts, high)
        known = {}
        for cell, text in zip(distinct, texts, strict=True):
            try:
                known[cell] = self._number(text, low, high, blank)
            except ValueError as problem:
                raise error(cells.index(cell), str(problem)) from None
        return np.fromiter(map(known.__getitem__, cells), np.float64, len(cells))

    def _note_marks(self, texts: list[str], high: float) -> None:
        for mark in {".", ","} - self._marks:
            numbers = (text for text in texts if mark in text and _NUMBER.fullmatch(text))
            if not all(_mark_in_doubt(text, high) for text in numbers):
                self._marks.add(mark)

    def _number(self, text: str, low: float, high: float, blank: float | None) -> float:
        if not text:
            if blank is None:
                raise ValueError("the cell is blank. Write a number.")
            return blank
        value = number_in(text)
        if value is None or not math.isfinite(value):
            raise ValueError(f"{text[:60]!r} is not a number. Write one such as 1, 0 or 0.5.")
        mark = _mark_in_doubt(text, high)
        if mark and (self._marks or {self._usual_mark}) != {mark}:
            raise ValueError(
                f"{text!r} could be a decimal or thousands. "
                f"Write {text}0 for the decimal, or {text.replace(mark, '')}."
            )
        if value < low:
            raise ValueError(
                f"{text} is {'negative' if low == 0 else 'too small'}. Write at least {low:g}."
            )
        if value > high:
            raise ValueError(f"{text} is too large. Write a number from {low:g} to {high:g}.")
        return value


def _mark_in_doubt(text: str, high: float) -> str | None:
    """The mark in text such as 1.234, if it could also separate thousands."""
    match = _MAYBE_THOUSANDS.fullmatch(text)
    return match[1] if match and high >= 1000 else None


def _plain(cells: Sequence[Any]) -> Floats | None:
    """All the cells at once, if they are numbers as a program writes them."""
    with suppress(TypeError):  # Only text can be joined.
        joined = "".join(cells)
        if len(joined) == len(cells) and joined.isascii() and all(cells):
            digits = np.frombuffer(joined.encode(), np.uint8) - np.uint8(ord("0"))
            return digits.astype(np.float64) if (digits < 10).all() else None
        if "_" in joined:  # Python reads 1_0 as 10.
            return None
    try:
        return np.fromiter(map(float, cells), np.float64, len(cells))
    except (TypeError, ValueError, OverflowError):
        return None
