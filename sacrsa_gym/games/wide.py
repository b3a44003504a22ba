"""A game as a table: utterances in rows, meanings in columns, a prior row and a cost column."""

import math
from collections.abc import Collection, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sacrsa_gym.games.header import CORNERS, TRANSPOSED, find_header, is_truth_value
from sacrsa_gym.games.limits import MAX_CELLS, check_size
from sacrsa_gym.probability import Floats
from sacrsa_gym.tables import Table, protect, restore
from sacrsa_gym.tables.labels import keyword
from sacrsa_gym.tables.numbers import number_in, text_of
from sacrsa_gym.tables.plain import PlainRow
from sacrsa_gym.tables.table import Row

if TYPE_CHECKING:
    from pandas import DataFrame

    from sacrsa_gym.games.game import Game

_PRIOR, _COST, _TOTAL = {"prior", "priors"}, {"cost", "costs"}, {"total", "totals", "sum"}
_LIKE_WEIGHTS = {
    *(*_PRIOR, "prior probability", "prior probabilities", "prior prob", "p(m)", "p(meaning)"),
    *(*_COST, "utterance cost", "utterance costs", "cost(u)", "c(u)"),
}
_RESERVED = _LIKE_WEIGHTS | _TOTAL | TRANSPOSED | {"utterance", "utterances"}
_BLANK_WEIGHT = {"prior": None, "costs": 0.0}


class WideReader:
    """Reads rows and columns alike, and names them only at the end, as the corner says."""

    def __init__(self, table: Table) -> None:
        self._table, self._header = table, find_header(table)
        self._transposed = self._header.corner in TRANSPOSED
        self._row_words, column_words = (_COST, _PRIOR) if self._transposed else (_PRIOR, _COST)
        self._columns: dict[str, int] = {}
        self._weight_column: int | None = None
        self._unnamed: list[int] = []
        for column, cell in enumerate(self._header.cells):
            label, is_weight = restore(cell, _RESERVED), cell.casefold() in column_words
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
        truth: list[NDArray[Any]] = []
        weight_cells, weight_row = [], None
        for line, cells in self._rows():
            text = text_of(cells[label_column])
            label, is_weight = restore(text, _RESERVED), text.casefold() in self._row_words
            if not label:
                raise self._error(line, label_column, "the row has no label. Write one.")
            if not is_weight:
                self._check_label(line, label_column, text)
            if is_weight and weight_row is None:
                weight_row = line, cells
                continue
            if is_weight or lines.setdefault(label, line) != line:
                self._check_row_labels(lines)
                raise self._error(line, label_column, f"{text[:60]!r} is repeated. Rename one.")
            check_size(len(lines), len(self._places), self._table.source)
            row = self._truth(line, cells)
            if keyword(text) in _TOTAL and _holds_totals(row, truth):
                raise self._error(line, label_column, "the row holds totals. Delete it.")
            truth.append(row)
            if weight_column is not None:
                weight_cells.append(cells[weight_column])
        self._check_row_labels(lines)
        table = np.array(truth)
        for index, column in enumerate(self._places):
            is_total = keyword(self._header.cells[column]) in _TOTAL
            if is_total and _holds_totals(table[:, index], table.T[:index]):
                raise self._error(self._header.line, column, "the column holds totals. Delete it.")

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

    def _truth(self, line: int, cells: Sequence[Any]) -> NDArray[Any]:
        if isinstance(cells, PlainRow) and self._is_contiguous and self._places[0] == 1:
            row = cells.numbers[: len(self._places)]
            if row.min() >= 0 and row.max() <= 1:
                return row
        return self._numbers(line, cells, high=1, blank=0)

    def _numbers(self, line: int, cells: Sequence[Any], high: float, blank: float | None) -> Floats:
        values = self._values(cells)

        def error(index: int, problem: str) -> ValueError:
            if all(text and number_in(text) is None for text in map(text_of, values)):
                problem += f" If this row is the header, delete row {self._header.line}."
            return self._error(line, self._places[index], problem)

        return self._table.numbers.read(values, error, 0, high, blank)

    def _check_label(self, line: int, column: int, text: str) -> None:
        """Refuse weights that are misplaced or misnamed, since they would pass for truth values."""
        if keyword(text) in _LIKE_WEIGHTS:
            problem = (
                f"{text[:60]!r} looks like a prior or costs. Write 'prior' among the utterances "
                "and 'cost' among the meanings, with 'meaning' in the corner only if the rows are "
                "meanings. If it is a label, put an apostrophe before it."
            )
            raise self._error(line, column, problem)

    def _check_row_labels(self, labels: Collection[str]) -> None:
        if not labels:
            raise ValueError(f"{self._table.source} has no rows of truth values below its header.")
        if self._header.corner not in {"", *CORNERS} and all(map(is_truth_value, labels)):
            raise self._error(
                self._header.line,
                self._header.label_column,
                "this column holds truth values, where labels belong. Add a first column of "
                "labels, or write 'utterance' in the corner if these are the labels.",
            )

    def _error(self, line: int, column: int, problem: str) -> ValueError:
        heading = "".join(self._header.cells[column : column + 1])
        if line > self._header.line and self._header.cells[-1].casefold() == "value":
            problem += " For long form, call the columns utterance, meaning and value."
        return self._table.error(line, column, problem, heading)


def _holds_totals(values: Floats, earlier: ArrayLike) -> bool:
    return not values.any() or np.allclose(values, np.sum(earlier, 0))


def wide_rows(game: "Game", formulas: bool) -> Iterator[list[Any]]:
    """The table that `WideReader` reads back as `game`. `formulas`: could a cell become one?"""

    def cell(label: str) -> str:
        reads_back = restore(label, _RESERVED) == label and keyword(label) not in _RESERVED
        return label if reads_back and not formulas else protect(label, _RESERVED)

    has_costs = int(game.costs.any())
    yield ["utterance", *map(cell, game.meanings), *["cost"] * has_costs]
    for label, truth, cost in zip(game.utterances, game.truth, game.costs.tolist(), strict=True):
        yield [cell(label), *plain_numbers(truth), *[cost] * has_costs]
    if (game.prior != 1 / len(game.prior)).any():
        yield ["prior", *game.prior.tolist(), *[None] * has_costs]


def wide_frame(game: "Game") -> "DataFrame":
    """The same table in pandas, with the labels as its index and columns."""
    import pandas as pd

    rows = wide_rows(game, formulas=False)
    corner, *columns = next(rows)
    values = {label: np.array(numbers, np.float64) for label, *numbers in rows}
    return pd.DataFrame(
        np.array([*values.values()]),
        pd.Index([*values], name=corner),
        pd.Index(columns, name="meaning"),  # So that frame.T reads as the transposed form.
    )


def plain_numbers(row: Floats) -> list[float]:
    """A row of truth values, as whole numbers if it is Boolean."""
    whole = row.astype(np.int8)
    return (whole if (whole == row).all() else row).tolist()
