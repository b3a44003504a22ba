"""Where a game's table starts in a file that may have titles, margins and row numbers."""

from typing import NamedTuple

from sacrsa_gym.tables import Table
from sacrsa_gym.tables.numbers import number_in

TRANSPOSED = {"meaning", "meanings"}
CORNERS = TRANSPOSED | {"utterance", "utterances", "word", "words", "message", "expression"}


class Header(NamedTuple):
    """The header's row number, the column of the row labels, and the header's cells."""

    line: int
    label_column: int
    cells: list[str]

    @property
    def corner(self) -> str:
        return self.cells[self.label_column].casefold()


def find_header(table: Table) -> Header:
    """The widest row of labels above the first row of numbers."""
    filled = [[i for i, cell in enumerate(cells) if cell] for _, cells in table.head]
    margin = min((columns[0] for columns in filled if len(columns) > 1), default=0)
    best, best_score = None, 0.0
    for line, cells in table.head:
        corner, *rest = cells[margin:] or [""]
        headings = [cell for cell in rest if cell]
        all_numbers = all(number_in(cell) is not None for cell in headings)
        if not headings:
            continue
        if corner.casefold() in CORNERS and len(headings) >= best_score + all_numbers * bool(best):
            score = len(headings) + 0.5
        elif not corner or not all_numbers:
            score = len(headings)
        else:  # Meanings may be called 0, 1, 2 and 3, but this row is more likely to be data.
            score = 0 if all(map(is_truth_value, headings)) else max(len(headings) - 1.5, 0.5)
        if score > best_score:
            best, best_score = Header(line, margin, cells), score
        if all_numbers and len(headings) > 1:
            break
    if best is None:
        raise ValueError(
            f"{table.source} has no header, or its meanings look like truth values. Start the "
            "table with a row that has 'utterance' in the corner and then a label for each meaning."
        )
    return _past_row_numbers(best, [cells for line, cells in table.head if line > best.line])


def is_truth_value(text: str) -> bool:
    value = number_in(text)
    return value is not None and 0 <= value <= 1


def _past_row_numbers(header: Header, below: list[list[str]]) -> Header:
    """Allow for what R and pandas add to a table, or leave out."""
    line, column, cells = header
    one_longer = all(len(row) == len(cells) + 1 for row in below) and any(row[-1] for row in below)
    numbered = all(len(row) > column + 1 and row[column].isdigit() for row in below)
    if one_longer and cells[-1] and (header.corner not in CORNERS or numbered):
        cells = ["", *cells]  # R's write.table has no corner cell.
    if numbered and not cells[column]:
        has_text = all(row[column + 1] and number_in(row[column + 1]) is None for row in below)
        if cells[column + 1].casefold() in CORNERS or (has_text and len(cells) > column + 2):
            column += 1
    return Header(line, column, cells)
