"""Tables with one record a row, read by the names of their columns."""

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

import numpy as np

from sacrsa_gym.probability import Floats
from sacrsa_gym.tables.labels import ERROR_VALUE, is_error_value, restore
from sacrsa_gym.tables.numbers import are_row_numbers, holds_numbers, text_of
from sacrsa_gym.tables.table import Row, Table, TableLike, as_table, padded


class Columns:
    """The `rows` of a table, under a `header` whose headings are in lower case.

    Attributes:
        source: What errors call the table.
        names: The headings that are not blank.
        lines: Each row's number in the file.
    """

    def __init__(self, table: Table, header: Row, rows: Iterable[Row]) -> None:
        self._table, self.source = table, table.source
        self._header_line, headings = header
        # R's write.table numbers the rows, and leaves out the heading of that column.
        first_rows = enumerate(table.head_below(self._header_line), start=1)
        is_from_r = all(len(row) == len(headings) + 1 and row[0] == str(i) for i, row in first_rows)
        self._headings = ["", *headings] if is_from_r else headings
        self.names = [name for name in headings if name]
        self.lines: list[int] = []
        self._rows: list[Sequence[Any]] = []
        width = len(self._headings)
        for line, cells in rows:
            if len(cells) > width and any(map(text_of, cells[width:])):
                problem = "the row is longer than the header. Quote cells that hold commas."
                raise table.error(line, width, problem)
            self.lines.append(line)
            self._rows.append(padded(cells, width))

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
        texts = list(map(_label_of, self.cells(name)))
        labels = {}
        for text in dict.fromkeys(texts):
            if is_error_value(text):
                raise self.error(texts.index(text), name, ERROR_VALUE)
            if (label := restore(text) or blank) is None:
                raise self.error(texts.index(text), name, "the cell is blank. Write a label.")
            labels[text] = label
        return [labels[text] for text in texts]

    def numbers(
        self, name: str, low: float = -math.inf, high: float = math.inf, blank: float | None = None
    ) -> Floats:
        """A column as numbers. A blank cell is an error, unless `blank` stands for it."""
        return self._table.numbers.read(self.cells(name), self._error_in(name), low, high, blank)

    def truth_values(self, name: str) -> Floats:
        """A column as numbers from 0 to 1. A blank cell is 0."""
        return self._table.numbers.truth_values(self.cells(name), self._error_in(name))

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

    def _error_in(self, name: str) -> Callable[[int, str], ValueError]:
        return lambda index, problem: self.error(index, name, problem)


def _label_of(cell: object) -> str:
    """A cell as text. A list, in JSON or in a frame, becomes a|b."""
    if isinstance(cell, (list, tuple, np.ndarray)):
        return "|".join(map(text_of, cell))
    return text_of(cell)


def read_columns(
    source: TableLike,
    *required: str | tuple[str, ...],
    sheet: str | None = None,
    encoding: str | None = None,
    advice: str = "Add or rename a column.",
) -> Columns:
    """The columns of a file or a frame, below the first row that has the `required` names.

    A tuple lists a name and then its synonyms. The column gets the name, whichever it had.
    If a column is missing, the error ends with the `advice`.
    """
    table = as_table(source, sheet, encoding)
    choices = [(names,) if isinstance(names, str) else names for names in required]

    def missing(cells: list[str]) -> list[tuple[str, ...]]:
        return [names for names in choices if set(names).isdisjoint(map(str.casefold, cells))]

    for line, cells in table.head:
        if not missing(cells):
            headings = [cell.casefold() for cell in cells]
            for names in choices:
                used = next(name for name in names if name in headings)
                headings[headings.index(used)] = names[0]
            return Columns(table, (line, headings), table.rows_below(line))

    # A header is wider than a title, but its corner may be blank.
    widths = {line: sum(map(bool, cells)) for line, cells in table.head}
    narrowest = max(2, max(widths.values()) - 1)
    line, cells = min(
        table.head, key=lambda row: (len(missing(row[1])), widths[row[0]] < narrowest)
    )
    lacking = ", and no ".join(
        " or ".join(map(repr, dict.fromkeys(names))) + " column" for names in missing(cells)
    )
    raise ValueError(
        f"{table.source} has no {lacking}. "
        f"Row {line} has {[cell[:30] for cell in cells if cell][:12]}. {advice}"
    )
