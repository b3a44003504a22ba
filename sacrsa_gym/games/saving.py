"""A game's arguments as a file or a frame that reads back the same."""

import io
import json
import os
import re
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from sacrsa_gym import checks
from sacrsa_gym.games.documents import FORMAT, VERSION
from sacrsa_gym.games.headings import is_keyword, is_reserved
from sacrsa_gym.probability import Floats
from sacrsa_gym.tables.delimited import write_delimited
from sacrsa_gym.tables.files import atomic_write
from sacrsa_gym.tables.labels import protect, restore
from sacrsa_gym.tables.workbooks import is_workbook, write_workbook

if TYPE_CHECKING:
    from pandas import DataFrame

# R on Windows comes close to this, but puts 1 beside 0.5 where a saved row has 1.0.
_SAVED_TEXT = re.compile(
    rb"""
    (?:\xef\xbb\xbf)? "utterance" (?: (?P<cost>[,\t]"cost"(?=\r\n)) | [,\t] (?:"[^"]*+")++ )++ \r\n
    (?: (?:"[^"]*+")++                                                # A label, and then
        (?: (?:[,\t][01](?![.e]))++ (?(cost) [,\t]\d++[.e][^,\t\r]++)  # Booleans and the cost,
          | (?:[,\t]\d++[.e][^,\t\r]++)++ (?:[,\t]"")?                # or decimals.
        ) \r\n
    )*+
    """,
    re.VERBOSE,
)
_SAVED_SHEET = "xl/worksheets/sheet1.xml"
_SAVED_SHEET_MARKS = (b'<pane xSplit="1" ySplit="1"', b't="inlineStr"><is><t>utterance</t>')


class Arguments(NamedTuple):
    """The checked arguments of a `Game`."""

    truth: Floats
    prior: Floats
    costs: Floats
    utterances: tuple[str, ...]
    meanings: tuple[str, ...]


def write_game(path: str | os.PathLike[str], game: Arguments) -> None:
    """Write the format that the path's ending names."""
    ending = Path(path).suffix.lower()
    checks.one_of(f"ending of {path}:", ending, [".csv", ".tsv", ".xlsx", ".json"])
    if ending == ".json":
        _write_json(path, game)
    elif ending == ".xlsx":
        write_workbook(path, _wide_rows(game, is_keyword, formulas=False))
    else:
        # Excel reads UTF-8 only behind a byte-order mark, which other readers would rather not see.
        is_ascii = all(map(str.isascii, game.utterances + game.meanings))
        rows = _wide_rows(game, is_keyword, formulas=True)
        write_delimited(path, rows, "utf-8" if is_ascii else "utf-8-sig")


def was_saved(data: bytes) -> bool:
    """Whether a table that can be read is written just as `write_game` writes one.

    Then all its labels are labels, even one such as "prior_prob", which has no apostrophe there.
    """
    if not is_workbook(data):
        return bool(_SAVED_TEXT.fullmatch(data))
    archive = zipfile.ZipFile(io.BytesIO(data))
    if [name for name in archive.namelist() if "worksheets/" in name] != [_SAVED_SHEET]:
        return False
    with archive.open(_SAVED_SHEET) as sheet:
        start = sheet.read(4096)
    return all(mark in start for mark in _SAVED_SHEET_MARKS)


def wide_frame(game: Arguments) -> "DataFrame":
    """The table in pandas, with the labels as its index and columns."""
    import pandas as pd

    rows = _wide_rows(game, is_reserved, formulas=False)
    corner, *columns = next(rows)
    values = {label: np.array(numbers, np.float64) for label, *numbers in rows}
    return pd.DataFrame(
        np.array([*values.values()]),
        pd.Index([*values], name=corner),
        pd.Index(columns, name="meaning"),  # So that frame.T reads as the transposed form.
    )


def _wide_rows(
    game: Arguments, is_marked: Callable[[str], bool], formulas: bool
) -> Iterator[list[Any]]:
    """The table that `read_wide` reads back as `game`. `formulas`: could a cell become one?"""

    def cell(label: str) -> str:
        reads_back = restore(label, is_marked) == label and not is_marked(label)
        return label if reads_back and not formulas else protect(label, is_marked)

    has_costs = int(game.costs.any())
    yield ["utterance", *map(cell, game.meanings), *["cost"] * has_costs]
    for label, truth, cost in zip(game.utterances, game.truth, game.costs.tolist(), strict=True):
        yield [cell(label), *_plain_numbers(truth), *[cost] * has_costs]
    if (game.prior != 1 / len(game.prior)).any():
        yield ["prior", *game.prior.tolist(), *[None] * has_costs]


def _write_json(path: str | os.PathLike[str], game: Arguments) -> None:
    """Write the versioned form, with one line for each row of the truth table."""
    fields = {
        "format": FORMAT,
        "version": VERSION,
        "utterances": game.utterances,
        "meanings": game.meanings,
        "prior": game.prior.tolist(),
        "costs": game.costs.tolist(),
    }
    with atomic_write(path) as temporary, temporary.open("w", encoding="utf-8") as file:
        file.write("{\n")
        for name, value in fields.items():
            file.write(f'  "{name}": {json.dumps(value)},\n')
        for index, row in enumerate(game.truth):
            file.write(",\n    " if index else '  "truth": [\n    ')
            file.write(json.dumps(_plain_numbers(row), separators=(",", ":")))
        file.write("\n  ]\n}\n")


def _plain_numbers(row: Floats) -> list[float]:
    """A row of truth values, as whole numbers if it is Boolean."""
    whole = row.astype(np.int8)
    return (whole if (whole == row).all() else row).tolist()
