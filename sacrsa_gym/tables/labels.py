"""Labels that stay text: in cells, where an apostrophe marks them, and wherever they are shown."""

import re
from collections.abc import Callable

_FORMULA = re.compile(r"[=+@]|-(?!\d+(\.\d+)?\Z)")
_ERROR_VALUE = re.compile(r"#(N/A|[A-ZÀ-Ý¡¿][A-ZÀ-Ý/0_]{2,}[!?])|Err:5\d\d")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")

ERROR_VALUE = "a spreadsheet's error stands where a label belongs. Mend its formula."


def printable(text: str) -> str:
    """`text` with control characters spelled out. Terminals obey them, and SVG forbids them."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def is_error_value(cell: str) -> bool:
    """Whether a cell shows a spreadsheet's error, such as #REF!."""
    return bool(_ERROR_VALUE.fullmatch(cell))


def protect(label: str, is_reserved: Callable[[str], bool] = is_error_value) -> str:
    """The cell for `label`, which is neither a formula nor a reserved word.

    Each test ignores the label's own apostrophes, so no two labels share a cell.
    """
    core = label.strip("'")
    if core != core.strip():
        return f"'{label}'"
    return f"'{label}" if _FORMULA.match(core) or is_reserved(core) else label


def restore(cell: str, is_reserved: Callable[[str], bool] = is_error_value) -> str:
    """The label in `cell`, without stray spaces. A word such as 'tis keeps its apostrophe."""
    cell = cell.strip()
    if cell.startswith("'"):
        for label in (cell[1:], cell[1:-1]):
            if protect(label, is_reserved) == cell:
                return label
    return cell
