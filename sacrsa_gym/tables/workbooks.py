"""Rows from and to xlsx workbooks."""

import io
import os
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from sacrsa_gym import checks
from sacrsa_gym.tables import sheets
from sacrsa_gym.tables.decoding import MAX_BYTES
from sacrsa_gym.tables.numbers import number_in, text_of
from sacrsa_gym.tables.writing import atomic_write

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

MAX_COLUMNS, MAX_TEXT = 16_384, 32_767  # Excel's own limits.

_DAMAGED_ZIP = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError)
_DAMAGED_XML = (SyntaxError, KeyError, StopIteration)
_SAVED_MARKS = (b'<pane xSplit="1" ySplit="1"', b't="inlineStr"><is><t>utterance</t>')


def read_workbook(data: bytes, source: str, name: str | None) -> tuple[Iterator[list[Any]], bool]:
    """The rows of the named sheet, or of the only visible sheet that holds a table, and whether
    `write_workbook` wrote it.
    """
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
        tables, is_saved = [], False
        for each in names:
            xml = sheets.sheet_xml(archive, each)
            sheets.check_extent(xml)
            if _holds_table(sheet := book.get_sheet_by_name(each, load_merged_cells=True)):
                sheets.check_formulas(xml, sheets.awaits_calculation(archive))
                tables.append(sheet)
                is_saved = all(mark in xml for mark in _SAVED_MARKS)
    except (CalamineError, ValueError, *_DAMAGED_ZIP, *_DAMAGED_XML) as error:
        raise ValueError(f"Cannot read the workbook {source}: {error}") from None
    if len(tables) > 1:
        raise ValueError(
            f"{source} has tables on the sheets {[table.name for table in tables]}. "
            "Hide all but one, or pass sheet=."
        )
    return (row for table in tables for row in _rows(table)), is_saved


def _holds_table(sheet: "CalamineSheet") -> bool:
    """A lone line of text is a note. A lone line of numbers may be a prior, so it counts."""
    if min(sheet.height, sheet.width) > 1:
        return True
    return sum(isinstance(cell, float) for row in sheet.to_python() for cell in row) > 1


def _rows(sheet: "CalamineSheet") -> Iterator[list[Any]]:
    """A merged number fills its range. Merged text fills only downwards, as it may be a title."""
    margin = [""] * (sheet.start or (0, 0))[1]  # Keeps the columns' numbers.
    waiting = sorted(sheet.merged_cell_ranges, reverse=True)
    merged: list[tuple[int, range, Any]] = []
    rows: Iterator[list[Any]] = sheet.iter_rows(preserve_errors=True)
    for row, cells in enumerate(rows):
        line = margin + cells
        while waiting and waiting[-1][0][0] <= row:
            (_, left), (bottom, right) = waiting.pop()
            for value in line[left : left + 1]:
                last = left if number_in(text_of(value)) is None else min(right, len(line) - 1)
                merged.append((bottom, range(left, last + 1), value))
        merged = [entry for entry in merged if entry[0] >= row]
        for _, columns, value in merged:
            line[columns.start : columns.stop] = [value] * len(columns)
        yield line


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
