"""Rows from CSV and TSV text, whatever the file's name says about its delimiter."""

import csv
import io
import re
from collections.abc import Iterable, Iterator

from sacrsa_gym.tables.decoding import encoding_of, undecodable
from sacrsa_gym.tables.numbers import number_in

_DELIMITERS = "\t;,|"
_QUOTED = re.compile(r'(?<![^\s;,|])"(?:[^"]|"")*+(?:"|\Z)')


def read_delimited(
    data: bytes, source: str, encoding: str | None
) -> tuple[str, Iterator[list[str]]]:
    """The delimiter, and the rows one at a time."""
    text = io.TextIOWrapper(io.BytesIO(data), encoding_of(data, source, encoding), newline="")
    try:
        sample = _QUOTED.sub("quoted", text.read(1 << 16))
    except UnicodeError:
        raise undecodable(source) from None
    if "\0" in sample:
        raise undecodable(source)
    text.seek(0)
    delimiter = _delimiter(sample.splitlines()[:100])
    return delimiter, _rows(text, delimiter, source)


def _delimiter(lines: list[str]) -> str:
    """The delimiter that yields the most whole cells; csv.Sniffer is misled by titles and 0,5."""

    def whole_cells(delimiter: str) -> int:
        rows = (line.split(delimiter)[:50] for line in lines if delimiter in line.strip())
        return sum(
            2 if number_in(cell) is not None else set(cell).isdisjoint(_DELIMITERS)
            for row in rows
            for cell in map(str.strip, row)
        )

    best = max(_DELIMITERS, key=whole_cells)
    return best if whole_cells(best) else " "


def _rows(text: io.TextIOWrapper, delimiter: str, source: str) -> Iterator[list[str]]:
    lines = _unpadded(text, delimiter)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    done = 0
    try:
        for cells in reader:
            done += 1
            yield cells
    except UnicodeError:
        raise undecodable(source) from None
    except csv.Error as error:
        raise ValueError(
            f"{source}, row {done + 1}: {error}. Check that each quotation mark is closed."
        ) from None


def _unpadded(lines: Iterable[str], delimiter: str) -> Iterator[str]:
    """Strict parsing reports an unclosed quote, but would also refuse spaces after a closed one."""
    quoted = re.compile(rf'("[^"]*")(?: +(?=[{delimiter}\r\n]|\Z))?')
    inside_quotes = False
    for line in lines:
        if '"' not in line:
            yield line
            continue
        yield quoted.sub(r"\1", line) if '" ' in line and not inside_quotes else line
        inside_quotes ^= line.count('"') % 2 == 1
