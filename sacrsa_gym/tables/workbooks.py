"""Rows from and to xlsx workbooks."""

import io
import os
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from sacrsa_gym import checks
from sacrsa_gym.tables import sheets
from sacrsa_gym.tables.files import MAX_BYTES, atomic_write, how_to_give
from sacrsa_gym.tables.numbers import number_in, text_of

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

MAX_COLUMNS, MAX_TEXT = 16_384, 32_767  # Excel's own limits.

_DAMAGED_ZIP = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError)
_DAMAGED_XML = (SyntaxError, KeyError, StopIteration)


def is_workbook(data: bytes) -> bool:
    """Whether `data` is a zip archive, as an xlsx file is, whatever the file is called."""
    return data.startswith(b"PK\3\4")


def read_workbook(data: bytes, source: str, name: str | None) -> Iterator[list[Any]]:
    """The rows of the sheet called `name`, or else of the only visible one that holds a table."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
        if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
            raise ValueError(f"it is too large, at over {MAX_BYTES:,} bytes unpacked.")
        if "xl/workbook.xml" not in archive.namelist():
            raise ValueError("it is not in the xlsx format. Save it as xlsx or CSV.")
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        names = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        if name is not None:
            names = [checks.one_of("sheet", name, book.sheet_names)]
        tables = []
        for each in names:
            xml = sheets.sheet_xml(archive, each)
            sheets.check_extent(xml)
            if _holds_table(sheet := book.get_sheet_by_name(each, load_merged_cells=True)):
                sheets.check_formulas(xml, sheets.awaits_calculation(archive))
                tables.append(sheet)
    except (CalamineError, ValueError, *_DAMAGED_ZIP, *_DAMAGED_XML) as error:
        raise ValueError(f"Cannot read the workbook {source}: {error}") from None
    if len(tables) > 1:
        raise ValueError(
            f"{source} has tables on the sheets {[table.name for table in tables]}. "
            f"Choose one. {how_to_give('sheet', tables[0].name, source)}"
        )
    return (row for table in tables for row in _rows(table))


def _holds_table(sheet: "CalamineSheet") -> bool:
    """A lone line of text is a note. A lone line of numbers may be a prior, so it counts."""
    if min(sheet.height, sheet.width) > 1:
        return True
    return sum(isinstance(cell, float) for row in sheet.to_python() for cell in row) > 1


def _rows(sheet: "CalamineSheet") -> Iterator[list[Any]]:
    """A merged number fills its range. Merged text fills only downwards, as it may be a title."""
    margin = [""] * (sheet.start or (0, 0))[1]  # Keeps the columns' numbers.
    merged_ranges = defaultdict(list)
    for (top, left), (bottom, right) in sheet.merged_cell_ranges:
        for row in range(top, min(bottom, sheet.total_height) + 1):
            merged_ranges[row].append((top, left, right))
    above: list[Any] = []
    rows: Iterator[list[Any]] = sheet.iter_rows(preserve_errors=True)
    for row, cells in enumerate(rows):
        line = margin + cells
        for top, left, right in merged_ranges[row]:
            if left < len(line):
                line[left] = line[left] if row == top else above[left]
                if number_in(text_of(line[left])) is not None:
                    line[left : right + 1] = [line[left] for _ in line[left : right + 1]]
        yield line
        above = line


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
