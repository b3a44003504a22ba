"""One stream of rows, from a CSV, TSV, xlsx or JSON file or a pandas frame."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from sacrsa_gym import checks
from sacrsa_gym.tables.delimited import find_delimiter, read_delimited
from sacrsa_gym.tables.files import decode, names_file, read_bytes
from sacrsa_gym.tables.json_records import parse_json, parse_json_lines, record_rows
from sacrsa_gym.tables.numbers import NumberReader, text_of
from sacrsa_gym.tables.workbooks import is_workbook, read_workbook

if TYPE_CHECKING:
    from pandas import DataFrame

TableLike: TypeAlias = "str | os.PathLike[str] | Mapping[str, Any] | DataFrame"
Row: TypeAlias = tuple[int, Sequence[Any]]

HEAD_ROWS = 50


class Table:
    """The rows that are not empty, each with its number as a spreadsheet shows it.

    Rows are read on demand, since a large table would not fit in memory as cells of text.

    Attributes:
        source: What errors call the table.
        head: The first rows as stripped text, for finding the header.
        numbers: The reader of its numbers.
        size: About how many cells there are, or 0 if that is not known in advance.
    """

    def __init__(
        self,
        source: str,
        rows: Iterable[Sequence[Any]],
        first_line: int = 1,
        usual_mark: str = ".",
        size: int = 0,
    ) -> None:
        self.source, self.size = source, size
        self.numbers = NumberReader(usual_mark)
        self._rest = (row for row in enumerate(rows, first_line) if any(map(text_of, row[1])))
        self._first = list(islice(self._rest, HEAD_ROWS))
        self.head = [(line, list(map(text_of, cells))) for line, cells in self._first]
        if not self.head:
            raise ValueError(f"{source} holds no table. It needs a header and a row below it.")

    def rows_below(self, line: int) -> Iterator[Row]:
        """All the rows after row `line` of the head. They can be read once."""
        return chain((row for row in self._first if row[0] > line), self._rest)

    def head_below(self, line: int) -> list[list[str]]:
        """The rows of the head after row `line`."""
        return [cells for number, cells in self.head if number > line]

    def head_column(self, line: int, column: int) -> list[str]:
        """One column of `head_below(line)`."""
        return [padded(cells, column + 1)[column] for cells in self.head_below(line)]

    def error(self, line: int, column: int, problem: str, heading: str = "") -> ValueError:
        """An error that names a cell. `column` counts from 0 here, and from 1 in the message."""
        named = f" ({heading[:60]!r})" if heading else ""
        return ValueError(f"{self.source}, row {line}, column {column + 1}{named}: {problem}")


def padded(cells: Sequence[Any], width: int) -> Sequence[Any]:
    """A row with blanks added, if it ends before `width` cells."""
    return cells if len(cells) >= width else [*cells, *[""] * (width - len(cells))]


def as_table(source: TableLike, sheet: str | None, encoding: str | None) -> Table:
    """The table in a file, in a frame, or in a dict of a "file" and its "sheet" or "encoding"."""
    if isinstance(source, str | os.PathLike):
        return file_table(read_bytes(source), os.fspath(source), sheet, encoding)
    if isinstance(source, Mapping) and names_file(source):
        for key in source:
            checks.one_of("file setting", key, ["file", "sheet", "encoding"])
        sheet, encoding = source.get("sheet", sheet), source.get("encoding", encoding)
        return as_table(source["file"], sheet, encoding)
    return frame_table(source)


def file_table(data: bytes, source: str, sheet: str | None, encoding: str | None) -> Table:
    """The table in the contents of the file that is called `source`."""
    if is_workbook(data):
        name = source if sheet is None else f"{source} (sheet {sheet!r})"
        return Table(name, read_workbook(data, source, sheet))
    if sheet is not None:
        raise ValueError(f"{source} is not an xlsx workbook, so it has no sheet {sheet!r}.")
    text, ending = decode(data, source, encoding), Path(source).suffix.lower()
    if ending == ".json":
        return records_table(parse_json(text, source), source)
    if ending in (".jsonl", ".ndjson"):
        return records_table(parse_json_lines(text, source), source)
    delimiter = find_delimiter(text, source)
    rows = read_delimited(text, delimiter, source)
    usual_mark = "," if delimiter == ";" else "."
    return Table(source, rows, usual_mark=usual_mark, size=text.count(delimiter))


def records_table(document: object, source: str) -> Table:
    """JSON records as a table. The header is row 0, so a row's number is its record's."""
    return Table(source, record_rows(document, source), first_line=0)


def frame_table(frame: object) -> Table:
    """A pandas frame as `to_csv` would write it, with its index in the first columns."""
    import pandas as pd

    if not isinstance(frame, pd.DataFrame):
        raise ValueError(f"Expected a path or a pandas DataFrame, not {type(frame).__name__}.")
    parts = (part.astype(object).to_numpy(na_value="") for part in (frame.index.to_frame(), frame))
    rows = ([*labels, *cells] for labels, cells in zip(*parts, strict=True))
    return Table("The frame", chain([[*frame.index.names, *frame.columns]], rows))
