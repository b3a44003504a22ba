"""Labels in cells: an apostrophe marks text that would otherwise be read as something else."""

import re
from collections.abc import Collection

_FORMULA = re.compile(r"[=+@]|-(?!\d+(\.\d+)?\Z)")


def protect(label: str, reserved: Collection[str] = ()) -> str:
    """The cell for `label`, which is neither a formula nor one of the `reserved` words.

    Each test ignores the label's own apostrophes, so no two labels share a cell.
    """
    core = label.strip("'")
    if core != core.strip():
        return f"'{label}'"
    return f"'{label}" if _FORMULA.match(core) or core.casefold() in reserved else label


def restore(cell: str, reserved: Collection[str] = ()) -> str:
    """The label in `cell`, without stray spaces. A word such as 'tis keeps its apostrophe."""
    cell = cell.strip()
    if cell.startswith("'"):
        for label in (cell[1:], cell[1:-1]):
            if protect(label, reserved) == cell:
                return label
    return cell
