"""A game as a table: utterances in rows, meanings in columns, a prior row and a cost column."""

import math
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sacrsa_gym.games import headings
from sacrsa_gym.games.header import find_header, is_truth_value
from sacrsa_gym.games.headings import COST, PRIOR, TOTAL, is_keyword, is_reserved
from sacrsa_gym.games.limits import MAX_CELLS, check_size
from sacrsa_gym.games.long import NAME_THE_COLUMNS
from sacrsa_gym.probability import Floats
from sacrsa_gym.tables import Table, restore
from sacrsa_gym.tables.labels import ERROR_VALUE, is_error_value, keyword
from sacrsa_gym.tables.numbers import number_in, text_of
from sacrsa_gym.tables.table import Row

_BLANK_WEIGHT = {"prior": None, "costs": 0.0}
_NAME_THE_WEIGHTS = (
    "looks like a prior or costs. Write 'prior' among the utterances and 'cost' among the "
    "meanings, with 'meaning' in the corner only if the rows are meanings."
)


class WideReader:
    """Reads rows and columns alike, and names them only at the end, as the corner says."""

    def __init__(self, table: Table) -> None:
        self._table, self._header = table, find_header(table)
        self._is_marked = is_keyword if table.is_saved else is_reserved
        rows, columns = self._header.sides
        self._transposed = rows == "meaning" or (rows is None and columns == "utterance")
        corner = self._header.cells[self._header.label_column]
        if headings.is_unclear(corner):
            problem = "the rows could be either. Write 'utterance' or 'meaning' in the corner."
            raise self._error(self._header.line, self._header.label_column, problem)
        self._row_words, column_words = (COST, PRIOR) if self._transposed else (PRIOR, COST)
        self._columns: dict[str, int] = {}
        self._weight_column: int | None = None
        self._unnamed: list[int] = []
        for column, cell in enumerate(self._header.cells):
            label, is_weight = restore(cell, self._is_marked), cell.casefold() in column_words
            if column in self._header.ignored:
                continue
            if not is_weight:
                self._check_label(self._header.line, column, cell)
            if not cell:
                self._unnamed.append(column)
            elif is_weight and self._weight_column is None:
                self._weight_column = column
            elif is_weight or self._columns.setdefault(label, column) != column:
                raise self._error(self._header.line, column, "the label is repeated. Rename one.")
        if not self._columns:
            raise ValueError(f"{table.source} has no column of truth values.")
        self._places = places = list(self._columns.values())
        if table.size > 1.1 * MAX_CELLS:  # Plainly too large; nearer the limit, rows are counted.
            check_size(table.size // len(self._header.cells), len(places), table.source)
        self._is_contiguous = places[-1] - places[0] + 1 == len(places)

    def read(self) -> dict[str, Any]:
        """The arguments of `Game`."""
        label_column, weight_column = self._header.label_column, self._weight_column
        across, down = ("costs", "prior") if self._transposed else ("prior", "costs")
        game: dict[str, Any] = {}
        lines: dict[str, int] = {}
        truth: list[Floats] = []
        weight_cells, weight_row = [], None
        for line, cells in self._rows():
            text = text_of(cells[label_column])
            label, is_weight = restore(text, self._is_marked), text.casefold() in self._row_words
            if not label:
                raise self._error(line, label_column, "the row has no label. Write one.")
            if not is_weight:
                self._check_label(line, label_column, text)
            if is_weight and weight_row is None:
                weight_row = line, cells
                continue
            if is_weight or lines.setdefault(label, line) != line:
                self._check_row_labels(lines)
                problem = f"{text[:60]!r} is repeated. Rename one. {NAME_THE_COLUMNS}"
                raise self._error(line, label_column, problem)
            check_size(len(lines), len(self._places), self._table.source)
            row = self._numbers(line, cells, high=1, blank=0)
            if keyword(text) in TOTAL and _holds_totals(row, truth):
                raise self._error(line, label_column, "the row holds totals. Delete it.")
            truth.append(row)
            if weight_column is not None:
                weight_cells.append(cells[weight_column])
        self._check_row_labels(lines)
        table = np.array(truth)
        self._check_truth(table, lines)
        if weight_row:
            game[across] = self._numbers(*weight_row, high=math.inf, blank=_BLANK_WEIGHT[across])
        if weight_column is not None:
            game[down] = self._table.numbers.read(
                weight_cells,
                lambda index, problem: self._error(
                    [*lines.values()][index], weight_column, problem
                ),
                low=0,
                blank=_BLANK_WEIGHT[down],
            )
        if self._transposed:
            return game | {"truth": table.T, "utterances": self._columns, "meanings": lines}
        return game | {"truth": table, "utterances": lines, "meanings": self._columns}

    def _rows(self) -> Iterator[Row]:
        """The rows below the header, each as long as the header."""
        width, previous = len(self._header.cells), self._header.line
        for line, given in self._table.rows_below(previous):
            cells = given if len(given) >= width else [*given, *[""] * (width - len(given))]
            for column in (*self._unnamed, *range(width, len(cells))):
                if text := text_of(cells[column]):
                    problem = f"{text[:60]!r} has no heading in row {self._header.line}. Add one"
                    raise self._error(line, column, f"{problem}, or quote cells that hold commas.")
            is_set_apart = len(given) == 1 or line > previous + 1
            if is_set_apart and not any(map(text_of, self._values(cells))):
                if text_of(cells[0]).startswith("#"):
                    continue
                problem = "the row has no values. Delete it if it is a note, or else write a 0."
                raise self._error(line, self._places[0], problem)
            # A row that spells out its zeros has lost cells; one that does not may just end early.
            if len(given) <= self._places[-1] and "0" in map(text_of, self._values(cells)):
                raise self._error(line, len(given), "the row ends early. Write the missing values.")
            yield line, cells
            previous = line

    def _values(self, cells: Sequence[Any]) -> Sequence[Any]:
        if self._is_contiguous:
            return cells[self._places[0] : self._places[-1] + 1]
        return [cells[column] for column in self._places]

    def _numbers(self, line: int, cells: Sequence[Any], high: float, blank: float | None) -> Floats:
        values = self._values(cells)

        def error(index: int, problem: str) -> ValueError:
            if all(text and number_in(text) is None for text in map(text_of, values)):
                problem += f" If this row is the header, delete row {self._header.line}."
            elif index < 2 and "not a number" in problem:
                problem += f" {NAME_THE_COLUMNS}"
            return self._error(line, self._places[index], problem)

        return self._table.numbers.read(values, error, 0, high, blank)

    def _check_label(self, line: int, column: int, text: str) -> None:
        if self._table.is_saved and not is_keyword(text):
            return
        if is_error_value(text):
            raise self._error(line, column, ERROR_VALUE)
        if headings.names_weights(text):
            fix = "If it is a label, put an apostrophe before it."
            raise self._error(line, column, f"{text[:60]!r} {_NAME_THE_WEIGHTS} {fix}")

    def _check_truth(self, truth: Floats, lines: dict[str, int]) -> None:
        """Refuse totals, and weights under another name, which would pass for truth values."""
        header = self._header
        for index, column in enumerate(self._places):
            is_total = keyword(header.cells[column]) in TOTAL
            if is_total and _holds_totals(truth[:, index], truth.T[:index]):
                raise self._error(header.line, column, "the column holds totals. Delete it.")
        if self._table.is_saved or all(header.sides):
            return
        corner = "meaning / utterance" if self._transposed else "utterance / meaning"
        problem = (
            f"this {_NAME_THE_WEIGHTS} If it holds truth values, write {corner!r} in the corner."
        )
        row = headings.suspected_weights(list(lines), truth, may_be_prior=not self._transposed)
        if row is not None:
            raise self._error([*lines.values()][row], header.label_column, problem)
        place = headings.suspected_weights(list(self._columns), truth.T, self._transposed)
        if place is not None:
            raise self._error(header.line, self._places[place], problem)

    def _check_row_labels(self, labels: Collection[str]) -> None:
        if not labels:
            raise ValueError(f"{self._table.source} has no rows of truth values below its header.")
        corner = self._header.cells[self._header.label_column]
        if corner and not any(self._header.sides) and all(map(is_truth_value, labels)):
            raise self._error(
                self._header.line,
                self._header.label_column,
                "this column holds truth values, where labels belong. Add a first column of "
                "labels, or write 'utterance' in the corner if these are the labels.",
            )

    def _error(self, line: int, column: int, problem: str) -> ValueError:
        heading = "".join(self._header.cells[column : column + 1])
        return self._table.error(line, column, problem, heading)


def _holds_totals(values: Floats, earlier: ArrayLike) -> bool:
    return not values.any() or np.allclose(values, np.sum(earlier, 0))
