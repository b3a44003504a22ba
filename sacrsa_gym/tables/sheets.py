"""What a workbook's XML shows and its values do not: stale formulas and stray cells."""

import posixpath
import re
import zipfile
from xml.etree import ElementTree

MAX_AREA = 60_000_000  # A little more than the largest game.

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c\s[^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>')
_FORMULA_CELL = re.compile(rb"<(?:\w+:)?c\b([^>]*)>\s*(<(?:\w+:)?f\b.*?)</(?:\w+:)?c>", re.DOTALL)
_HAS_FORMULA = re.compile(rb"[<:]f[ >/]")
_VALUE = re.compile(rb"<(?:\w+:)?v\b[^>/]*>[^<]")
_TRUE, _FALSE = ("1", "true"), ("0", "false")


def sheet_xml(archive: zipfile.ZipFile, name: str) -> bytes:
    """The part of the archive that holds the sheet called `name`."""
    sheet = next(s for s in _book(archive).iterfind(".//{*}sheet") if s.get("name") == name)
    link = next(value for key, value in sheet.items() if key.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(one.attrib["Target"] for one in links if one.get("Id") == link)
    return archive.read(posixpath.normpath(posixpath.join("/xl", target))[1:])


def awaits_calculation(archive: zipfile.ZipFile) -> bool:
    """Whether the workbook says that its formulas' stored values are not to be trusted."""
    return any(
        settings.get("fullCalcOnLoad") in _TRUE
        or settings.get("calcCompleted") in _FALSE
        or (settings.get("calcMode") == "manual" and settings.get("calcOnSave") in _FALSE)
        for settings in _book(archive).iterfind("{*}calcPr")
    )


def check_formulas(xml: bytes, are_stale: bool) -> None:
    """Refuse a formula whose value is missing or stale. It would read as a blank or as 0."""
    if not _HAS_FORMULA.search(xml):
        return
    for cell in _FORMULA_CELL.finditer(xml):
        attributes, content = cell.groups()
        if are_stale or not (_VALUE.search(content) or b't="str"' in attributes):
            place = b"".join(re.findall(rb'\br="(\w+)"', attributes)).decode()
            raise ValueError(
                f"cell {place}: the formula has never been calculated, or its value is stale. "
                "Recalculate the file in a spreadsheet program and save it."
            )


def check_extent(xml: bytes) -> None:
    """Refuse a sheet that is large only for a stray cell, before its blanks fill the memory."""
    row_in_column: dict[bytes, bytes] = {}
    column_in_row: dict[bytes, bytes] = {}
    for column, row in map(re.Match.groups, _FILLED_CELL.finditer(xml)):
        row_in_column[column], column_in_row[row] = row, column
    if not row_in_column:
        return
    last_column, last_row = max(row_in_column, key=_column_number), max(column_in_row, key=int)
    width, height = _column_number(last_column), int(last_row)
    stretch_across, stretch_down = width / len(row_in_column), height / len(column_in_row)
    if width * height > 1_000_000 and stretch_across * stretch_down > 10:
        if stretch_across > stretch_down:
            place = last_column + row_in_column[last_column]
        else:
            place = column_in_row[last_row] + last_row
        raise ValueError(f"cell {place.decode()} lies far from the table. Delete it.")
    if width * height > MAX_AREA:
        raise ValueError(f"it is too large: {height:,} × {width:,} is over {MAX_AREA:,} cells.")


def _book(archive: zipfile.ZipFile) -> ElementTree.Element:
    return ElementTree.fromstring(archive.read("xl/workbook.xml"))


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("@")) * 26**place for place, letter in enumerate(letters[::-1]))
