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
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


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
    """Reads the numbers of one file.

    1.234 may be a decimal or a thousand. It is a decimal if the file's other numbers have that
    decimal mark, so the reader remembers the marks that it has seen. If it has seen none, it goes
    by `usual_mark`. Any other such number is refused.
    """

    def __init__(self, usual_mark: str = ".") -> None:
        self._usual_mark = usual_mark
        self._marks: set[str] = set()

    def read(
        self,
        cells: Sequence[Any],
        error: Callable[[int, str], ValueError],
        low: float = 0,
        high: float = math.inf,
        blank: float | None = None,
    ) -> Floats:
        """`cells` as finite numbers from `low` to `high`.

        A blank cell is refused, unless `blank` stands for it. `error(index, problem)` makes the
        error that names a bad cell.
        """
        texts = list(map(text_of, cells))
        distinct = dict.fromkeys(texts)
        doubtful = set(filter(_MAYBE_THOUSANDS.fullmatch, distinct) if high >= 1000 else ())
        for text in filter(_NUMBER.fullmatch, distinct.keys() - doubtful):
            self._marks.update(_marks_in(text))
        numbers = {}
        for text in distinct:
            try:
                if text in doubtful:
                    self._check_mark(text)
                numbers[text] = _number(text, low, high, blank)
            except ValueError as problem:
                raise error(texts.index(text), str(problem)) from None
        return np.array([numbers[text] for text in texts], np.float64)

    def truth_values(self, cells: Sequence[Any], error: Callable[[int, str], ValueError]) -> Floats:
        """`cells` as numbers from 0 to 1, where a blank is 0.

        A game has millions of them, and NumPy reads those that a program wrote much faster.
        """
        with suppress(TypeError, ValueError, OverflowError):
            values = np.fromiter(cells, np.float64)
            has_underscore = "_" in "".join(cell for cell in cells if isinstance(cell, str))
            if ((values >= 0) & (values <= 1)).all() and not has_underscore:  # It reads 0_1 as 1.
                if (values % 1).any():
                    self._marks.add(".")
                return values
        return self.read(cells, error, high=1, blank=0)

    def _check_mark(self, text: str) -> None:
        [mark] = _marks_in(text)
        if (self._marks or {self._usual_mark}) != {mark}:
            raise ValueError(
                f"{text!r} could be a decimal or thousands. "
                f"Write {text}0 for the decimal, or {text.replace(mark, '')}."
            )


def _marks_in(text: str) -> set[str]:
    return {".", ","}.intersection(text)


def _number(text: str, low: float, high: float, blank: float | None) -> float:
    if not text:
        if blank is None:
            raise ValueError("the cell is blank. Write a number.")
        return blank
    value = number_in(text)
    if value is None or not math.isfinite(value):
        raise ValueError(f"{text[:60]!r} is not a number. Write one such as 1, 0 or 0.5.")
    if value < low:
        raise ValueError(
            f"{text} is {'negative' if low == 0 else 'too small'}. Write at least {low:g}."
        )
    if value > high:
        raise ValueError(f"{text} is too large. Write a number from {low:g} to {high:g}.")
    return value
