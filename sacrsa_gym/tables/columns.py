"""Tables with one record a row, read by the names of their columns."""

import math
from collections.abc import Collection, Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np

from sacrsa_gym.probability import Floats
from sacrsa_gym.tables.labels import ERROR_VALUE, is_error_value, restore
from sacrsa_gym.tables.numbers import are_row_numbers, holds_numbers, text_of
from sacrsa_gym.tables.table import Row, Table, TableLike, read_table

Name: TypeAlias = str | tuple[str, ...]


class Columns:
    """The rows below a header. Column names are in lower case."""

    def __init__(self, table: Table, header: Row, rows: Iterable[Row]) -> None:
        self._table, (self._header_line, self._headings) = table, header
        self.source = table.source
        self.names = [name for name in self._headings if name]
        self.lines: list[int] = []
        self._rows: list[Sequence[Any]] = []
        width = len(self._headings)
        for line, cells in rows:
            if len(cells) < width:
                cells = [*cells, *[""] * (width - len(cells))]
            elif len(cells) > width and any(map(text_of, cells[width:])):
                raise table.error(
                    line, width, "the row is longer than the header. Quote cells that hold commas."
                )
            self.lines.append(line)
            self._rows.append(cells)

    def __len__(self) -> int:
        return len(self.lines)

    def __contains__(self, name: str) -> bool:
        return name in self.names

    def cells(self, name: str) -> list[Any]:
        """A column as the file has it."""
        column = self._headings.index(name)
        if name in self._headings[column + 1 :]:
            again = self._headings.index(name, column + 1)
            raise self._table.error(self._header_line, again, f"{name!r} is repeated. Rename it.")
        return [row[column] for row in self._rows]

    def labels(self, name: str, blank: str | None = None) -> list[str]:
        """A column as text. A blank cell is an error, unless `blank` stands for it."""
        cells = self.cells(name)
        if set(map(type, cells)) != {str}:
            cells = list(map(_label_of, cells))
        restored = {cell: restore(cell) for cell in set(cells)}
        for cell in filter(is_error_value, restored):
            raise self.error(cells.index(cell), name, ERROR_VALUE)
        labels = list(map(restored.__getitem__, cells))
        if blank is None and "" in labels:
            raise self.error(labels.index(""), name, "the cell is blank. Write a label.")
        return [label or blank for label in labels] if blank else labels

    def numbers(
        self, name: str, low: float = -math.inf, high: float = math.inf, blank: float | None = None
    ) -> Floats:
        """A column as numbers. A blank cell is an error, unless `blank` stands for it."""
        return self._table.numbers.read(
            self.cells(name), lambda i, problem: self.error(i, name, problem), low, high, blank
        )

    def numeric_names(self, besides: Collection[str] = ()) -> list[str]:
        """The headings, `besides` those given, of columns that hold numbers but not row numbers."""
        columns = (
            (name, [row[column] for row in self._rows])
            for column, name in enumerate(self._headings)
            if name not in besides
        )
        return [
            name
            for name, cells in columns
            if holds_numbers(cells) and not are_row_numbers(name, cells)
        ]

    def error(self, index: int, name: str, problem: str) -> ValueError:
        """An error that names entry `index` of a column by its place in the file."""
        return self._table.error(self.lines[index], self._headings.index(name), problem, name)


def _label_of(cell: object) -> str:
    """A cell as text. A list, in JSON or in a frame, becomes a|b."""
    if isinstance(cell, list | tuple | np.ndarray):
        return "|".join(map(text_of, cell))
    return text_of(cell)


def _find_header(table: Table, required: Sequence[Name]) -> Row | None:
    """The first row with every required name. Synonyms, given as a tuple, become the first."""
    choices = [(name,) if isinstance(name, str) else name for name in required]
    for line, cells in table.head:
        headings = list(map(str.casefold, cells))
        if all(any(name in headings for name in synonyms) for synonyms in choices):
            for synonyms in choices:
                used = next(name for name in synonyms if name in headings)
                headings[headings.index(used)] = synonyms[0]
            return line, with_row_names(table, line, headings)
    return None


def with_row_names(table: Table, line: int, headings: list[str]) -> list[str]:
    """The headings of row `line`, after a blank one if R's write.table has left that out."""
    below = enumerate((row for number, row in table.head if number > line), 1)
    is_from_r = all(len(row) == len(headings) + 1 and row[0] == str(i) for i, row in below)
    return ["", *headings] if is_from_r else headings


def read_columns(
    source: TableLike, *required: Name, sheet: str | None = None, encoding: str | None = None
) -> Columns:
    """The columns of a file or a frame, below the first row that has the `required` names."""
    table = read_table(source, sheet, encoding)
    header = _find_header(table, required)
    if header is None:
        wanted = ", ".join(
            name if isinstance(name, str) else " or ".join(name) for name in required
        )
        line, cells = max(table.head, key=lambda row: sum(map(bool, row[1])))
        raise ValueError(
            f"{table.source} needs a header with the columns: {wanted}. "
            f"Row {line} has {[cell[:30] for cell in cells if cell][:12]}. "
            "Rename a column, or map it, as in utterance=word."
        )
    return Columns(table, header, table.rows_below(header[0]))
