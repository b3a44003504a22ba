"""Where a game's table starts in a file that may have titles, margins, notes and row numbers."""

from typing import NamedTuple

from sacrsa_gym.games.headings import is_reserved, names_weights, side_of, sides_of
from sacrsa_gym.tables import Table
from sacrsa_gym.tables.numbers import are_row_numbers, number_in

_NOTES = {"note", "notes", "comment", "comments", "remark", "remarks", "gloss", "description"}


class Header(NamedTuple):
    """The header's row number and cells, the column of row labels, and columns to pass over."""

    line: int
    cells: list[str]
    label_column: int
    ignored: set[int]

    @property
    def sides(self) -> tuple[str | None, str | None]:
        """What the corner calls the rows and the columns."""
        return sides_of(self.cells[self.label_column])


def find_header(table: Table) -> Header:
    """The header of a table that has labels down one side."""
    filled = [[i for i, cell in enumerate(cells) if cell] for _, cells in table.head]
    margin = min((columns[0] for columns in filled if len(columns) > 1), default=0)
    line, cells = _header_row(table, margin)
    below = [row for number, row in table.head if number > line]

    def holds_text(column: int) -> bool:
        return any(row[column] and number_in(row[column]) is None for row in below if row[column:])

    def is_corner(column: int) -> bool:
        # Beside a column of numbers, "object" or "word" over more numbers is one more label.
        return bool(side_of(names[column])) and (holds_text(column) or is_reserved(names[column]))

    numbered = all(row[margin:] and row[margin].isdigit() for row in below)
    one_longer = all(len(row) == len(cells) + 1 for row in below) and any(row[-1] for row in below)
    if one_longer and cells[-1] and (numbered or not any(sides_of(cells[margin]))):
        cells = ["", *cells]  # R's write.table has no corner cell.
    names = [cell.casefold() for cell in cells]
    ignored = {i for i, name in enumerate(names) if name in _NOTES and holds_text(i)}
    label_column = margin
    counts_rows = numbered and are_row_numbers(names[margin], [row[margin] for row in below])
    if (counts_rows or not any(sides_of(names[margin]))) and not holds_text(margin):
        # The labels stand further right: the columns were reordered, or R or pandas numbered rows.
        named = [i for i, name in enumerate(names) if i != margin and is_corner(i)]
        if counts_rows and not names[margin] and not named and holds_text(margin + 1):
            named = [margin + 1]
        label_column = named[0] if named else margin
        if counts_rows:
            ignored.add(margin)
    check_above(table, line)
    return Header(line, cells, label_column, ignored | {label_column})


def check_above(table: Table, header_line: int) -> None:
    """Refuse weights above the header, where they would pass for a title."""
    for line, cells in table.head:
        label, *rest = filter(None, cells)
        numbers = [cell for cell in rest if number_in(cell) is not None]
        if line < header_line and numbers and names_weights(label):
            problem = "weights stand above the header. Move them into the table."
            raise table.error(line, cells.index(label), problem)


def is_truth_value(text: str) -> bool:
    """Whether `text` spells a number in [0, 1]."""
    value = number_in(text)
    return value is not None and 0 <= value <= 1


def _header_row(table: Table, margin: int) -> tuple[int, list[str]]:
    """The first of the widest rows of labels, down to the first row of numbers."""
    best, best_width = None, 0.0
    for line, cells in table.head:
        corner, *rest = cells[margin:] or [""]
        headings = [cell for cell in rest if cell]
        if not headings:
            continue
        all_numbers = all(number_in(cell) is not None for cell in headings)
        width: float = len(headings)
        if any(sides_of(corner)) and (width > best_width or not all_numbers):
            width += 0.5  # Wins a tie with a title.
        elif corner and all_numbers:  # Meanings may be called 0, 1, 2, but this is likely data.
            width = 0 if all(map(is_truth_value, headings)) else max(width - 1.5, 0.5)
        if width > best_width:
            best, best_width = (line, cells), width
        if all_numbers and len(headings) > 1:
            break
    if best is None:
        raise ValueError(
            f"{table.source} has no header, or its meanings look like truth values. Start the "
            "table with a row that has 'utterance' in the corner and then a label for each meaning."
        )
    return best
