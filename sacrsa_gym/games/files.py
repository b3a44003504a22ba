"""Which reader a game's file needs."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sacrsa_gym.games.documents import read_document, read_object
from sacrsa_gym.games.long import long_header, read_long
from sacrsa_gym.games.wide import WideReader
from sacrsa_gym.tables import TableLike, read_table
from sacrsa_gym.tables.decoding import read_bytes
from sacrsa_gym.tables.json_records import parse_json
from sacrsa_gym.tables.table import records_table


def read_game(
    source: TableLike,
    columns: Mapping[str, Any] | None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> dict[str, Any]:
    """The arguments of `Game` in a file or a frame."""
    if not isinstance(source, str | os.PathLike):
        table = read_table(_with_corner(source))
    elif Path(source).suffix.lower() != ".json":
        table = read_table(source, sheet, encoding)
    else:
        document = parse_json(read_bytes(source), str(source), encoding, read_object)
        is_records = isinstance(document, list) and all(isinstance(x, dict) for x in document)
        if not (is_records or columns):
            try:
                return read_document(document)
            except (ValueError, RecursionError, OverflowError) as error:
                raise ValueError(f"{source}: {error}") from None
        table = records_table(document, str(source))
    header = long_header(table, columns or {})
    return read_long(table, header) if header else WideReader(table).read()


def _with_corner(frame: Any) -> Any:
    """The frame, with the names of both its axes where a file has its corner cell."""
    import pandas as pd

    if not isinstance(frame, pd.DataFrame) or frame.columns.name is None:
        return frame
    if isinstance(frame.index, pd.RangeIndex | pd.MultiIndex):  # The labels are elsewhere.
        return frame
    return frame.rename_axis(index=f"{frame.index.name or ''} / {frame.columns.name}")
