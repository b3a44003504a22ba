"""Rows from and to CSV and TSV text. The text says what its delimiter is, not the file's name."""

import csv
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from sacrsa_gym.tables.files import atomic_write, not_text
from sacrsa_gym.tables.labels import protect

_LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n|\Z)")  # str.splitlines also ends lines within labels.
_QUOTED_CELL = re.compile(r'(?<![^\s;,|])("(?:[^"]++|"")*+(?:"|\Z)) *')


def find_delimiter(text: str, source: str) -> str:
    """The delimiter that splits the most lines into equally many cells; a space if none does.

    `csv.Sniffer` will not do: it fails on a title line, and takes the spaces in sentences.
    """
    sample = _QUOTED_CELL.sub("quoted", text[:65_536])
    if "\0" in sample:
        raise not_text(source)
    lines = [line for line in sample.splitlines()[:60] if line.strip(" \t;|,")]

    def even_lines(delimiter: str) -> int:
        widths = Counter(line.count(delimiter) for line in lines if delimiter in line.strip())
        return max(widths.values(), default=0)

    best = max("\t;|,", key=even_lines)  # A comma loses a tie, since it may be a decimal mark.
    return best if even_lines(best) else " "


def read_delimited(text: str, delimiter: str, source: str) -> Iterator[list[str]]:
    """The rows, one at a time."""
    # Strict parsing reports an unclosed quote, but would also refuse spaces after a closed one.
    if delimiter != " " and '" ' in text:
        text = _QUOTED_CELL.sub(r"\1", text)
    lines, row = map(re.Match.group, _LINE.finditer(text)), 1
    try:
        for cells in csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True):
            yield cells
            row += 1
    except csv.Error as error:
        raise ValueError(
            f"{source}, row {row}: {error}. Check that each quotation mark is closed."
        ) from None


def write_csv(path: str | os.PathLike[str], rows: Iterable[Iterable[object]]) -> None:
    """Write `rows`, header first. Text is protected; None and NaN become blank cells."""
    write_delimited(path, (map(_cell, row) for row in rows))


def write_delimited(
    path: str | os.PathLike[str], rows: Iterable[Iterable[object]], encoding: str = "utf-8"
) -> None:
    """Write cells that are already protected, with tabs if the path ends in .tsv."""
    delimiter = "\t" if Path(path).suffix.lower() == ".tsv" else ","
    with (
        atomic_write(path) as temporary,
        temporary.open("w", encoding=encoding, newline="") as file,
    ):
        # Quoted text stays one cell in a spreadsheet that splits at semicolons.
        csv.writer(file, delimiter=delimiter, quoting=csv.QUOTE_NONNUMERIC).writerows(rows)


def _cell(value: object) -> object:
    return protect(value) if isinstance(value, str) else value if value == value else None
