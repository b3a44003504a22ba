"""One stream of rows, from a CSV, TSV, xlsx or JSON file or a pandas frame."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from sacrsa_gym.tables.decoding import read_bytes
from sacrsa_gym.tables.delimited import read_delimited
from sacrsa_gym.tables.json_records import JSON_ENDINGS, parse_json, record_rows
from sacrsa_gym.tables.numbers import NumberReader, text_of
from sacrsa_gym.tables.workbooks import read_workbook

if TYPE_CHECKING:
    from pandas import DataFrame

TableLike: TypeAlias = "str | os.PathLike[str] | DataFrame"
Row: TypeAlias = tuple[int, Sequence[Any]]

HEAD_ROWS = 50

_SAVED_HEADER = re.compile(rb'(\xef\xbb\xbf)?"utterance"([,\t]("[^"]*+")++)++\r\n')


class Table:
    """The rows that are not empty, each with its number as a spreadsheet shows it.

    Rows are read on demand, since a large table would not fit in memory as text. `head` holds
    the first few as stripped text, for finding the header. `size` is about how many cells
    there are, or 0 if that is not known in advance. `is_saved` says that the file is laid out just
    as `Game.save` writes it, so that its labels need no second guess.
    """

    def __init__(
        self,
        source: str,
        rows: Iterable[Sequence[Any]],
        delimiter: str = ",",
        size: int = 0,
        first_line: int = 1,
        is_saved: bool = False,
    ) -> None:
        self.source, self.size, self.is_saved = source, size, is_saved
        self.numbers = NumberReader(delimiter)
        self._rest = (row for row in enumerate(rows, first_line) if any(map(text_of, row[1])))
        self._first = list(islice(self._rest, HEAD_ROWS))
        self.head = [(line, list(map(text_of, cells))) for line, cells in self._first]
        if not self.head:
            raise ValueError(f"{source} holds no table. It needs a header and a row below it.")

    def rows_below(self, line: int) -> Iterator[Row]:
        """The rows after row `line` of the head. They can be read once."""
        return chain((row for row in self._first if row[0] > line), self._rest)

    def error(self, line: int, column: int, problem: str, heading: str = "") -> ValueError:
        """An error that names a cell. `column` counts from 0 here, and from 1 in the message."""
        named = f" ({heading[:60]!r})" if heading else ""
        return ValueError(f"{self.source}, row {line}, column {column + 1}{named}: {problem}")


def read_table(table: TableLike, sheet: str | None = None, encoding: str | None = None) -> Table:
    """Start reading a file or a frame. A frame is read as `to_csv` would write it."""
    if not isinstance(table, str | os.PathLike):
        return Table("The frame", _frame_rows(table))
    source, data = os.fspath(table), read_bytes(table)
    if data.startswith(b"PK\3\4"):
        cells, is_saved = read_workbook(data, source, sheet)
        return Table(source, cells, is_saved=is_saved)
    if sheet is not None:
        raise ValueError(f"{source} is not an xlsx workbook, so it has no sheet {sheet!r}.")
    if Path(source).suffix.lower() in JSON_ENDINGS:
        return records_table(parse_json(data, source, encoding), source)
    delimiter, rows = read_delimited(data, source, encoding)
    return Table(source, rows, delimiter, data.count(delimiter.encode()), is_saved=_is_saved(data))


def records_table(document: object, source: str) -> Table:
    """JSON records as a table. The header is row 0, so a row's number is its record's."""
    return Table(source, record_rows(document, source), first_line=0)


def _is_saved(data: bytes) -> bool:
    """Whether the header, and the rows at both ends, are written just as `Game.save` writes them.

    R on Windows comes close, but puts 1 beside 0.5 where a saved row has 1.0.
    """
    header = _SAVED_HEADER.match(data)
    if not header:
        return False
    cost = rb'[,\t](\d*[.e][^,\t\r]+|"")' if header[0].endswith(b'"cost"\r\n') else b""
    row = re.compile(rb'("[^"]*+")++(([,\t][01])+|([,\t]\d+[.e][^,\t\r]++)+)%b\r\n' % cost)
    end, last_row = header.end(), b'""' + data[data.rfind(b'"', 0, -4) + 1 :]
    for _ in range(HEAD_ROWS):
        if not (found := row.match(data, end)):
            return end == len(data)
        end = found.end()
    return bool(row.fullmatch(last_row))


def _frame_rows(frame: "DataFrame") -> Iterator[list[Any]]:
    import pandas as pd

    if not isinstance(frame, pd.DataFrame):
        raise ValueError(f"Expected a path or a pandas DataFrame, not {type(frame).__name__}.")
    yield [*frame.index.names, *frame.columns]
    labels = frame.index.to_frame().to_numpy(object, na_value="").tolist()
    step = max(1, 1_000_000 // (frame.shape[1] + 1))  # Cells as objects take 32 bytes each.
    for start in range(0, len(frame), step):
        block = frame.iloc[start : start + step].astype(object).to_numpy(na_value="").tolist()
        yield from map(list.__add__, labels[start : start + step], block)
