"""The arguments of `Game` in a file or a frame: which reader its form needs."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sacrsa_gym.games.documents import read_document
from sacrsa_gym.games.long import long_header, read_long
from sacrsa_gym.games.saving import was_saved
from sacrsa_gym.games.wide import read_wide
from sacrsa_gym.tables.files import decode, read_bytes
from sacrsa_gym.tables.json_records import is_records, parse_json
from sacrsa_gym.tables.table import Table, file_table, frame_table, records_table

if TYPE_CHECKING:
    from pandas import DataFrame


def read_file(
    path: str | os.PathLike[str],
    columns: Mapping[str, Any] | None,
    sheet: str | None,
    encoding: str | None,
) -> dict[str, Any]:
    """The arguments of `Game` in a file. The parameters are those of `Game.load`."""
    data, source = read_bytes(path), os.fspath(path)
    if Path(path).suffix.lower() != ".json":
        return _read_table(file_table(data, source, sheet, encoding), columns, was_saved(data))
    document = parse_json(decode(data, source, encoding), source)
    if columns or is_records(document):
        return _read_table(records_table(document, source), columns)
    try:
        return read_document(document)
    except ValueError as error:
        raise ValueError(f"{source}: {error}") from None


def read_frame(frame: "DataFrame", columns: Mapping[str, Any] | None) -> dict[str, Any]:
    """The arguments of `Game` in a frame. The names of its two axes count as a corner cell."""
    import pandas as pd

    if isinstance(frame, pd.DataFrame) and frame.columns.name is not None:
        index_has_labels = not isinstance(frame.index, pd.RangeIndex | pd.MultiIndex)
        if index_has_labels:
            frame = frame.rename_axis(index=f"{frame.index.name or ''} / {frame.columns.name}")
    return _read_table(frame_table(frame), columns)


def _read_table(
    table: Table, columns: Mapping[str, Any] | None, is_saved: bool = False
) -> dict[str, Any]:
    header = long_header(table, columns or {})
    return read_long(table, header) if header else read_wide(table, is_saved)
