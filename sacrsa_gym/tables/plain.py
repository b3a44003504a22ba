"""The fast path for wide CSV lines that hold a label and then only plain numbers."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

_LABEL = re.compile(r'(?:"([^"]+)"|([^",]+)),')
_NOT_NUMBERS = '"[{n'  # JSON also has text, lists, objects and null.


class PlainRow(Sequence[str]):
    """A row of text cells that is split only on demand. `numbers` are the cells after the label."""

    def __init__(self, label: str, text: str, numbers: NDArray[Any]) -> None:
        self._label, self._text, self.numbers = label, text, numbers

    @classmethod
    def parse(cls, line: str) -> Self | None:
        """The row, or None if the line needs the general reader."""
        label = _LABEL.match(line)
        if label is None:
            return None
        text = line[label.end() :].rstrip()
        numbers = _digits(text)
        if numbers is None:
            numbers = _decimals(text)
        return None if numbers is None else cls(label[1] or label[2], text, numbers)

    @cached_property
    def _cells(self) -> list[str]:
        return [self._label, *self._text.split(",")]

    def __len__(self) -> int:
        return len(self.numbers) + 1

    def __getitem__(self, index: Any) -> Any:
        if index == 0:
            return self._label
        if index == len(self.numbers):  # Where costs usually stand.
            return self._text.rpartition(",")[2]
        return self._cells[index]

    def __iter__(self) -> Iterator[str]:
        yield self._label
        yield from self._text.split(",")


def _digits(text: str) -> NDArray[Any] | None:
    if len(text) % 2 == 0 or text[1:2] != "," or not text.isascii():
        return None
    characters = np.frombuffer(text.encode(), np.uint8)
    digits = characters[::2] - np.uint8(ord("0"))
    return digits if digits.max() < 10 and (characters[1::2] == ord(",")).all() else None


def _decimals(text: str) -> NDArray[np.float64] | None:
    """Plain numbers are valid JSON, and this parser is exact and four times as fast as float()."""
    from pydantic_core import from_json

    if not text or any(character in text for character in _NOT_NUMBERS):
        return None
    try:
        return np.fromiter(from_json(f"[{text}]", allow_inf_nan=False), np.float64)
    except (ValueError, OverflowError):
        return None
