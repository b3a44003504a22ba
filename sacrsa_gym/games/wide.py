"""A game as a table: utterances in rows, meanings in columns, a prior row and a cost column."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from sacrsa_gym.games.header import CORNERS, TRANSPOSED, Header, find_header, is_truth_value
from sacrsa_gym.games.limits import check_size
from sacrsa_gym.probability import Floats
from sacrsa_gym.tables import Table, protect, restore
from sacrsa_gym.tables.numbers import number_in, text_of
from sacrsa_gym.tables.table import Row

if TYPE_CHECKING:
    from pandas import DataFrame

    from sacrsa_gym.games.game import Game

PRIOR, COST = {"prior", "priors"}, {"cost", "costs"}
RESERVED = PRIOR | COST | TRANSPOSED | {"utterance", "utterances"}

_BLANK_WEIGHT = {"prior": None, "costs": 0.0}


def read_wide(table: Table) -> dict[str, Any]:
    """The arguments of `Game`."""
    return _WideReader(table, find_header(table)).read()


class _WideReader:
    """Reads rows and columns alike, and names them only at the end, as the corner says."""

    def __init__(self, table: Table, header: Header) -> None:
        self.table, self.header = table, header
        self.transposed = header.corner in TRANSPOSED
        self.row_words, column_words = (COST, PRIOR) if self.transposed else (PRIOR, COST)
        self.first = header.label_column + 1
        self.columns: dict[str, int] = {}
        self.weight_column: int | None = None
        self.unnamed = list(range(header.label_column)) if header.cells[0] else []
        for column, cell in enumerate(header.cells[self.first :], self.first):
            if not cell:
                self.unnamed.append(column)
            elif cell.casefold() in column_words and self.weight_column is None:
                self.weight_column = column
            elif cell.casefold() in column_words or restore(cell, RESERVED) in self.columns:
                raise self.error(header.line, column, "the label is repeated. Rename one of them.")
            else:
                self.columns[restore(cell, RESERVED)] = column
        if not self.columns:
            raise self.error(header.line, self.first, "the table needs a column of truth values.")
        self.places = list(self.columns.values())
        self.contiguous = self.places[-1] - self.places[0] + 1 == len(self.places)

    def read(self) -> dict[str, Any]:
        lines: dict[str, int] = {}
        truth: list[Floats] = []
        weight_cells: list[Any] = []
        weight_row: Row | None = None
        for line, cells in self.rows():
            text = text_of(cells[self.first - 1])
            label = restore(text, RESERVED)
            if text.casefold() in self.row_words and weight_row is None:
                weight_row = line, cells
                continue
            if text.casefold() in self.row_words or label in lines:
                raise self.error(line, self.first - 1, f"{text!r} is repeated. Rename one of them.")
            if not label:
                raise self.error(line, self.first - 1, "the row has no label. Write one.")
            lines[label] = line
            check_size(len(lines), len(self.places), self.table.source)
            truth.append(self.numbers(line, cells, high=1, blank=0))
            if self.weight_column is not None:
                weight_cells.append(cells[self.weight_column])
        self.check_row_labels(lines)

        across, down = ("costs", "prior") if self.transposed else ("prior", "costs")
        game: dict[str, Any] = {
            "truth": np.array(truth),
            "utterances": lines,
            "meanings": self.columns,
        }
        if self.transposed:
            game = {"truth": game["truth"].T, "utterances": self.columns, "meanings": lines}
        if weight_row:
            game[across] = self.numbers(*weight_row, high=math.inf, blank=_BLANK_WEIGHT[across])
        if (column := self.weight_column) is not None:
            game[down] = self.table.numbers.read(
                weight_cells,
                lambda index, problem: self.error([*lines.values()][index], column, problem),
                low=0,
                blank=_BLANK_WEIGHT[down],
            )
        return game

    def rows(self) -> Iterator[Row]:
        """The rows below the header, each as long as the header."""
        width, previous = len(self.header.cells), self.header.line
        for line, cells in self.table.rows_below(previous):
            for column in (*self.unnamed, *range(width, len(cells))):
                if column < len(cells) and text_of(cells[column]):
                    raise self.error(
                        line,
                        column,
                        f"{text_of(cells[column])[:60]!r} has no heading in row {self.header.line}. "
                        "Add one, or quote any cell that holds a comma.",
                    )
            if not any(map(text_of, cells[self.first :])):
                if text_of(cells[0]).startswith("#") and len(cells) == 1:
                    continue
                if len(cells) <= self.first or line > previous + 1:
                    raise self.error(
                        line,
                        self.first,
                        "the row has no values. Delete it if it is a note, or else write a 0.",
                    )
            # A row that spells out its zeros has lost cells; one that does not may just end early.
            if len(cells) <= self.places[-1] and "0" in map(text_of, cells[self.first :]):
                raise self.error(line, len(cells), "the row ends early. Write the missing values.")
            yield line, cells + [""] * (width - len(cells))
            previous = line

    def numbers(self, line: int, cells: list[Any], high: float, blank: float | None) -> Floats:
        places = self.places
        chosen = (
            cells[places[0] : places[-1] + 1] if self.contiguous else [cells[i] for i in places]
        )

        def error(index: int, problem: str) -> ValueError:
            if line == self.table.head[:2][-1][0] or self.header.corner not in CORNERS:
                if all(text_of(cell) and number_in(text_of(cell)) is None for cell in chosen):
                    problem += (
                        f" If this row is the header, delete the title in row {self.header.line}."
                    )
            return self.error(line, places[index], problem)

        return self.table.numbers.read(chosen, error, 0, high, blank)

    def check_row_labels(self, lines: dict[str, int]) -> None:
        if not lines:
            raise ValueError(f"{self.table.source} has no rows of truth values below its header.")
        corner = self.header.corner
        if corner and corner not in CORNERS and all(map(is_truth_value, lines)):
            raise self.error(
                self.header.line,
                self.first - 1,
                "this column holds truth values, where labels belong. Add a first column of "
                "labels, or write 'utterance' in the corner if these are the labels.",
            )

    def error(self, line: int, column: int, problem: str) -> ValueError:
        heading = "".join(self.header.cells[column : column + 1])
        return self.table.error(line, column, problem, heading)


def wide_rows(game: "Game", formulas: bool) -> Iterator[list[Any]]:
    """The table that `read_wide` reads back as `game`. `formulas`: could a cell become one?"""

    def cell(label: str) -> str:
        reads_back = restore(label, RESERVED) == label and label.casefold() not in RESERVED
        return label if reads_back and not formulas else protect(label, RESERVED)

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
    return pd.DataFrame(np.array([*values.values()]), pd.Index(values, name=corner), columns)


def plain_numbers(row: Floats) -> list[float]:
    """A row of truth values, as whole numbers if it is Boolean."""
    whole = row.astype(np.int8)
    return (whole if (whole == row).all() else row).tolist()
