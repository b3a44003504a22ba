"""Rows from CSV and TSV text, whatever the file's name says about its delimiter."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain

from sacrsa_gym.tables.decoding import encoding_of, undecodable
from sacrsa_gym.tables.numbers import number_in
from sacrsa_gym.tables.plain import PlainRow

_DELIMITERS = "\t;,|"
_WIDE_LINE = 50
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
    lines = sample.splitlines()[:60]
    delimiter = _delimiter(lines)
    is_wide = delimiter == "," and max(line.count(",") for line in lines) > _WIDE_LINE
    return delimiter, _rows(text, delimiter, is_wide, source)


def _delimiter(lines: list[str]) -> str:
    """The delimiter that yields the most whole cells; csv.Sniffer is misled by titles and 0,5."""

    def whole_cells(delimiter: str) -> int:
        rows = (line.split(delimiter, 12)[:12] for line in lines if delimiter in line.strip())
        return sum(
            count * (2 if number_in(cell) is not None else set(cell).isdisjoint(_DELIMITERS))
            for cell, count in Counter(map(str.strip, chain.from_iterable(rows))).items()
        )

    best = max(_DELIMITERS, key=whole_cells)
    return best if whole_cells(best) else " "


def _rows(
    text: Iterable[str], delimiter: str, is_wide: bool, source: str
) -> Iterator[Sequence[str]]:
    split = partial(csv.reader, delimiter=delimiter, skipinitialspace=True, strict=True)
    lines = _unpadded(text, delimiter)
    wide_rows = (PlainRow.parse(line) or next(split(chain([line], lines))) for line in lines)
    done = 0
    try:
        for cells in wide_rows if is_wide else split(lines):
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
