"""Rows from CSV and TSV text, whatever the file's name says about its delimiter."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from sacrsa_gym.tables.decoding import encoding_of, undecodable
from sacrsa_gym.tables.numbers import number_in

_DELIMITERS = "\t;,|"
_QUOTED = re.compile(r'(?<![^\s;,|])"(?:[^"]|"")*+(?:"|\Z)')


def read_delimited(
    data: bytes, source: str, encoding: str | None
) -> tuple[str, Iterator[Sequence[str]]]:
    """The delimiter, and the rows one at a time."""
    text = io.TextIOWrapper(io.BytesIO(data), encoding_of(data, source, encoding), newline="")
    try:
        sample = _QUOTED.sub("quoted", text.read(1 << 16))
    except UnicodeError:
        raise undecodable(source) from None
    if "\0" in sample:
        raise undecodable(source)
    text.seek(0)
    delimiter = _delimiter(sample.splitlines()[:60])
    return delimiter, _rows(text, delimiter, source)


def _delimiter(lines: list[str]) -> str:
    """The delimiter that yields the most whole cells; csv.Sniffer is misled by titles and 0,5."""

    def whole_cells(delimiter: str) -> int:
        rows = (line.split(delimiter, 12)[:12] for line in lines if delimiter in line.strip())
        return sum(
            count * (2 if number_in(cell) is not None else set(cell).isdisjoint(_DELIMITERS))
            for cell, count in Counter(map(str.strip, chain.from_iterable(rows))).items()
        )

    def even_rows(delimiter: str) -> int:
        widths = Counter(line.count(delimiter) for line in lines if delimiter in line)
        return max(widths.values(), default=0)

    # A bar may also join a list within a cell. It then misses the header, which another splits.
    bar_is_inside = even_rows("|") < max(map(even_rows, "\t;,"))
    best = max("\t;," if bar_is_inside else _DELIMITERS, key=whole_cells)
    return best if whole_cells(best) else " "


def _rows(text: Iterable[str], delimiter: str, source: str) -> Iterator[Sequence[str]]:
    lines, done = _unpadded(text, delimiter), 0
    try:
        for cells in csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True):
            yield cells
            done += 1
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
        end = line.rfind('"') + 1  # Most of a wide line comes after its last quote.
        is_padded = end and not inside_quotes and '" ' in line[: end + 1]
        yield quoted.sub(r"\1", line) if is_padded else line
        inside_quotes ^= line.count('"', 0, end) % 2 == 1
