"""Which reader or writer a game's file needs."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sacrsa_gym import checks
from sacrsa_gym.games.documents import read_json, write_json
from sacrsa_gym.games.long import long_header, read_long
from sacrsa_gym.games.wide import WideReader, wide_rows
from sacrsa_gym.tables import TableLike, read_table
from sacrsa_gym.tables.writing import write_cells

if TYPE_CHECKING:
    from sacrsa_gym.games.game import Game


def read_game(
    source: TableLike, sheet: str | None = None, encoding: str | None = None
) -> dict[str, Any]:
    """The arguments of `Game` in a file or a frame."""
    if isinstance(source, str | os.PathLike) and Path(source).suffix.lower() == ".json":
        return read_json(source, encoding)
    table = read_table(source, sheet, encoding)
    header = long_header(table)
    return read_long(table, header) if header else WideReader(table).read()


def write_game(path: str | os.PathLike[str], game: "Game") -> None:
    """Write the format that the path's ending names."""
    ending = Path(path).suffix.lower()
    checks.one_of(f"ending of {path}:", ending, [".csv", ".tsv", ".xlsx", ".json"])
    if ending == ".json":
        write_json(path, game)
    elif ending == ".xlsx":
        from sacrsa_gym.tables.workbooks import write_workbook

        write_workbook(path, wide_rows(game, formulas=False))
    else:
        # Excel reads UTF-8 only behind a byte-order mark, which other readers would rather not see.
        is_ascii = all(map(str.isascii, game.utterances + game.meanings))
        write_cells(path, wide_rows(game, formulas=True), "utf-8" if is_ascii else "utf-8-sig")
