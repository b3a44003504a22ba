"""Where a wide table starts in a file that may have titles, margins, notes and row numbers."""

from dataclasses import dataclass

from sacrsa_gym.games.headings import is_reserved, is_unclear, names_weights, side_of, sides_of
from sacrsa_gym.tables.numbers import are_row_numbers, number_in
from sacrsa_gym.tables.table import Table

_NOTES = {"note", "notes", "comment", "comments", "remark", "remarks", "gloss", "description"}


@dataclass(frozen=True)
class Header:
    """The header of a wide table.

    Attributes:
        table: The table.
        line: The header's row number.
        cells: Its cells.
        label_column: The column of the rows' labels.
        columns: The other columns, but for notes and row numbers.
    """

    table: Table
    line: int
    cells: list[str]
    label_column: int
    columns: list[int]

    @property
    def corner(self) -> str:
        """The cell above the rows' labels."""
        return self.cells[self.label_column]

    def error(self, line: int, column: int, problem: str) -> ValueError:
        """An error that names a cell and its heading."""
        heading = self.cells[column] if column < len(self.cells) else ""
        return self.table.error(line, column, problem, heading)


def find_header(table: Table) -> Header:
    """The header of a table that has labels down one side."""
    filled = [[column for column, cell in enumerate(cells) if cell] for _, cells in table.head]
    first = min((columns[0] for columns in filled if len(columns) > 1), default=0)
    line, cells = _header_row(table, first)
    check_above(table, line)

    def holds_text(column: int) -> bool:
        return any(cell and number_in(cell) is None for cell in table.head_column(line, column))

    def holds_labels(column: int) -> bool:
        # Over numbers, "object" or "word" is itself a label, and only a reserved word is a corner.
        return bool(side_of(names[column])) and (holds_text(column) or is_reserved(names[column]))

    # R's write.table leaves out the corner, so every row is one cell longer than the header.
    below, first_cells = table.head_below(line), table.head_column(line, first)
    are_longer = all(len(row) == len(cells) + 1 for row in below) and any(row[-1] for row in below)
    has_corner = any(sides_of(cells[first])) and not all(map(str.isdigit, first_cells))
    if are_longer and cells[-1] and not has_corner:
        cells = ["", *cells]
    names = [cell.casefold() for cell in cells]

    # The labels stand first, unless the rows are numbered or the columns were reordered.
    is_numbered = are_row_numbers(names[first], first_cells)
    label_column = first
    if is_numbered or not (any(sides_of(names[first])) or holds_text(first)):
        if is_numbered and not names[first] and holds_text(first + 1):
            label_column = first + 1
        others = (column for column in range(len(names)) if column != first)
        label_column = next(filter(holds_labels, others), label_column)

    ignored = {label_column, first} if is_numbered else {label_column}
    ignored |= {
        column for column, name in enumerate(names) if name in _NOTES and holds_text(column)
    }
    columns = [column for column in range(len(cells)) if column not in ignored]
    header = Header(table, line, cells, label_column, columns)
    if is_unclear(header.corner):
        problem = "the rows could be either. Write 'utterance' or 'meaning' in the corner."
        raise header.error(line, label_column, problem)
    return header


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


def _header_row(table: Table, first: int) -> tuple[int, list[str]]:
    """The first of the widest rows of labels, down to the first row of numbers.

    `first` is the table's first column. A title is narrower than the header, or has no corner.
    """
    best, best_width = None, 0.0
    for line, cells in table.head:
        corner, *rest = cells[first:] or [""]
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
