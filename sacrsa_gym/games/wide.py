"""A game as a table: utterances in rows, meanings in columns, a prior row and a cost column.

Its transpose is read by the same code. `_Edge` holds the labels along either edge.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from sacrsa_gym.games import headings
from sacrsa_gym.games.header import Header, find_header, is_truth_value
from sacrsa_gym.games.limits import MAX_CELLS, check_size
from sacrsa_gym.games.long import NAME_THE_COLUMNS
from sacrsa_gym.probability import Floats
from sacrsa_gym.tables.labels import ERROR_VALUE, is_error_value, restore
from sacrsa_gym.tables.numbers import number_in, text_of
from sacrsa_gym.tables.table import Row, Table, padded

_NAME_THE_WEIGHTS = (
    "looks like a prior or costs. Write 'prior' among the utterances and 'cost' among the "
    "meanings, with 'meaning' in the corner only if the rows are meanings."
)


class _Cell(NamedTuple):
    line: int
    column: int
    value: Any


class _Edge:
    """The labels of the rows or of the columns. Among them may be one of the `weight_words`.

    Attributes:
        labels: The cell of each utterance or meaning.
        weights_heading: The cell that says "prior" or "cost", if there is one.
        weights: The cells of that row or column.
    """

    def __init__(self, header: Header, weight_words: set[str], is_saved: bool) -> None:
        self._header, self._weight_words, self._is_saved = header, weight_words, is_saved
        self.labels: dict[str, _Cell] = {}
        self.weights_heading: _Cell | None = None
        self.weights: list[_Cell] = []

    def add(self, cell: _Cell) -> None:
        """Take the next label. Refuse one that is repeated, or that is likely no label at all."""
        text = cell.value
        is_weights = text.casefold() in self._weight_words
        if is_weights and self.weights_heading is None:
            self.weights_heading = cell
            return
        label = restore(text, headings.is_keyword if self._is_saved else headings.is_reserved)
        if is_weights or label in self.labels:
            hint = f" {NAME_THE_COLUMNS}" if cell.line > self._header.line else ""
            raise self._error(cell, f"{text[:60]!r} is repeated. Rename one.{hint}")
        if not self._is_saved or headings.is_keyword(text):
            if is_error_value(text):
                raise self._error(cell, ERROR_VALUE)
            if headings.names_weights(text):
                fix = "If it is a label, put an apostrophe before it."
                raise self._error(cell, f"{text[:60]!r} {_NAME_THE_WEIGHTS} {fix}")
        self.labels[label] = cell

    def refuse_totals(self, truth: Floats) -> None:
        """Refuse totals, which would pass for truth values. `truth` has a row for each label."""
        for index, cell in enumerate(self.labels.values()):
            if headings.keyword(cell.value) in headings.TOTAL:
                values = truth[index]
                if not values.any() or np.allclose(values, truth[:index].sum(axis=0)):
                    kind = "row" if cell.line > self._header.line else "column"
                    raise self._error(cell, f"the {kind} holds totals. Delete it.")

    def refuse_hidden_weights(self, truth: Floats, corner: str) -> None:
        """Likewise for weights under another name. `corner` would say that there are none."""
        may_be_prior = self._weight_words == headings.PRIOR
        suspect = headings.suspected_weights(list(self.labels), truth, may_be_prior)
        if suspect is not None:
            fix = f"If it holds truth values, write {corner!r} in the corner."
            raise self._error(self.labels[suspect], f"this {_NAME_THE_WEIGHTS} {fix}")

    def read_weights(self, blank: float | None) -> Floats | None:
        """The prior or the costs, if the table has them."""
        if not self.weights:
            return None
        return self._header.table.numbers.read(
            [cell.value for cell in self.weights],
            lambda index, problem: self._error(self.weights[index], problem),
            blank=blank,
        )

    def _error(self, cell: _Cell, problem: str) -> ValueError:
        return self._header.error(cell.line, cell.column, problem)


def read_wide(table: Table, is_saved: bool) -> dict[str, Any]:
    """The arguments of `Game`. If the table `is_saved`, by `Game.save`, its labels are trusted."""
    header = find_header(table)
    row_side, column_side = headings.sides_of(header.corner)
    is_transposed = row_side == "meaning" or (row_side is None and column_side == "utterance")
    utterances = _Edge(header, headings.PRIOR, is_saved)
    meanings = _Edge(header, headings.COST, is_saved)
    if is_transposed:
        truth = _read_cells(header, rows=meanings, columns=utterances).T
    else:
        truth = _read_cells(header, rows=utterances, columns=meanings)
    for edge, by_label in (utterances, truth), (meanings, truth.T):
        edge.refuse_totals(by_label)
        if not (is_saved or (row_side and column_side)):
            corner = "meaning / utterance" if is_transposed else "utterance / meaning"
            edge.refuse_hidden_weights(by_label, corner)
    return {
        "truth": truth,
        "prior": utterances.read_weights(blank=None),
        "costs": meanings.read_weights(blank=0),
        "utterances": list(utterances.labels),
        "meanings": list(meanings.labels),
    }


def _read_cells(header: Header, rows: _Edge, columns: _Edge) -> Floats:
    """The truth values `[row, column]`. The labels and the weights go to the two edges."""
    table = header.table
    for column in header.columns:
        if header.cells[column]:
            columns.add(_Cell(header.line, column, header.cells[column]))
    places = [cell.column for cell in columns.labels.values()]
    if not places:
        raise ValueError(f"{table.source} has no column of truth values.")
    if table.size > 1.1 * MAX_CELLS:  # Plainly too large; nearer the limit, rows are counted.
        check_size(table.size // len(header.cells), len(places), table.source)

    truth = []
    for line, cells in _full_rows(header, places):
        label = _Cell(line, header.label_column, text_of(cells[header.label_column]))
        if not label.value:
            raise header.error(line, label.column, "the row has no label. Write one.")
        if label.value in rows.labels:  # The likelier cause comes first.
            _check_label_column(header, rows.labels)
        rows.add(label)
        if label is rows.weights_heading:
            rows.weights = [_Cell(line, column, cells[column]) for column in places]
            continue
        check_size(len(rows.labels), len(places), table.source)
        truth.append(_truth_values(header, line, cells, places))
        if heading := columns.weights_heading:
            columns.weights.append(_Cell(line, heading.column, cells[heading.column]))
    if not truth:
        raise ValueError(f"{table.source} has no rows of truth values below its header.")
    _check_label_column(header, rows.labels)
    return np.array(truth)


def _check_label_column(header: Header, labels: Iterable[str]) -> None:
    """Refuse a table that has no labels, whose first truth values would be taken for them."""
    names_no_side = header.corner and not any(headings.sides_of(header.corner))
    if names_no_side and all(map(is_truth_value, labels)):
        problem = (
            "this column holds truth values, where labels belong. Add a first column of "
            "labels, or write 'utterance' in the corner if these are the labels."
        )
        raise header.error(header.line, header.label_column, problem)


def _full_rows(header: Header, places: list[int]) -> Iterator[Row]:
    """The rows below the header, padded to its length. Truth values stand at `places`."""
    width, previous = len(header.cells), header.line
    unnamed = [column for column in header.columns if not header.cells[column]]
    for line, given in header.table.rows_below(header.line):
        cells = padded(given, width)
        for column in (*unnamed, *range(width, len(cells))):
            if text := text_of(cells[column]):
                problem = f"{text[:60]!r} has no heading in row {header.line}. Add one"
                raise header.error(line, column, f"{problem}, or quote cells that hold commas.")
        is_set_apart = len(given) == 1 or line > previous + 1
        if is_set_apart and not any(text_of(cells[column]) for column in places):
            if text_of(cells[0]).startswith("#"):
                continue
            problem = "the row has no values. Delete it if it is a note, or else write a 0."
            raise header.error(line, places[0], problem)
        # A row that spells out its zeros has lost cells; one that does not may just end early.
        if len(given) <= places[-1] and any(text_of(cells[column]) == "0" for column in places):
            raise header.error(line, len(given), "the row ends early. Write the missing values.")
        yield line, cells
        previous = line


def _truth_values(header: Header, line: int, cells: Sequence[Any], places: list[int]) -> Floats:
    """One row's. Text among them suggests that the table was taken for the wrong form."""
    values = [cells[column] for column in places]

    def error(index: int, problem: str) -> ValueError:
        if all(text and number_in(text) is None for text in map(text_of, values)):
            problem += f" If this row is the header, delete row {header.line}."
        elif index < 2 and "not a number" in problem:
            problem += f" {NAME_THE_COLUMNS}"
        return header.error(line, places[index], problem)

    return header.table.numbers.truth_values(values, error)
