"""Rows from and to xlsx workbooks."""

import io
import os
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from typing import Any

from sacrsa_gym import checks
from sacrsa_gym.tables.decoding import MAX_BYTES
from sacrsa_gym.tables.writing import atomic_write

MAX_COLUMNS, MAX_TEXT = 16_384, 32_767  # Excel's own limits.

_DAMAGED_ZIP = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError)
_UNCALCULATED = re.compile(
    rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f>[^<]*</f>(?:<v ?/>|<v></v>)?</c>'
)


def read_workbook(data: bytes, source: str, sheet: str | None) -> Iterator[list[Any]]:
    """The rows of the named sheet, or of the only visible sheet that holds a table."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        _check_archive(data)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        names = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        if sheet is not None:
            names = [checks.one_of("sheet", sheet, book.sheet_names)]
        sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
        tables = [s for s in sheets if min(s.height, s.width) > 1]
    except (CalamineError, ValueError, *_DAMAGED_ZIP) as error:
        raise ValueError(f"Cannot read the workbook {source}: {error}") from None
    if len(tables) > 1:
        raise ValueError(
            f"{source} has tables on the sheets {[table.name for table in tables]}. "
            "Hide all but one, or in Python pass sheet=."
        )
    for table in tables:
        margin = [""] * (table.start or (0, 0))[1]  # Keeps the columns' numbers.
        yield from (margin + cells for cells in table.iter_rows(preserve_errors=True))


def _check_archive(data: bytes) -> None:
    """Refuse what would fill the memory, and formulas that would be read as blank cells."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
            raise ValueError(f"it is too large, at over {MAX_BYTES:,} bytes unpacked.")
        for name in archive.namelist():
            xml = archive.read(name) if name.startswith("xl/worksheets/") else b""
            if b"</f>" in xml and (formula := _UNCALCULATED.search(xml)):
                raise ValueError(
                    f"cell {formula[1].decode()}: the formula has never been calculated. "
                    "Open the file in a spreadsheet program and save it."
                )


class _AllDigits(float):
    """XlsxWriter formats numbers to 16 digits, and a float64 needs 17 to come back the same."""

    def __format__(self, specification: str) -> str:
        return repr(self)


def write_workbook(path: str | os.PathLike[str], rows: Iterable[Iterable[Any]]) -> None:
    """Write one sheet, with its first row and column frozen. Text never becomes a formula."""
    from xlsxwriter import Workbook

    with atomic_write(path) as temporary, Workbook(temporary, {"constant_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 1)
        for row, cells in enumerate(rows):
            for column, cell in enumerate(cells):
                if isinstance(cell, str):
                    refused = sheet.write_string(row, column, cell)
                else:
                    refused = cell is not None and sheet.write_number(row, column, _AllDigits(cell))
                if refused:
                    raise ValueError(
                        f"Cannot write {path}: a sheet holds {MAX_COLUMNS:,} columns and "
                        f"{MAX_TEXT:,} characters in a cell. Save as CSV or JSON."
                    )
