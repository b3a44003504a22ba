"""Labels that stay text: in cells, where an apostrophe marks them, and wherever they are shown."""

import re
from collections.abc import Collection

_FORMULA = re.compile(r"[=+@]|-(?!\d+(\.\d+)?\Z)")
_QUALIFIER = re.compile(r" ?:\Z| \([^()]*\)\Z")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """`text` with control characters spelled out. Terminals obey them, and SVG forbids them."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def keyword(heading: str) -> str:
    """A heading without its case, colon or unit: "Cost (syllables)" is "cost"."""
    return _QUALIFIER.sub("", heading.casefold())


def protect(label: str, reserved: Collection[str] = ()) -> str:
    """The cell for `label`, which is neither a formula nor one of the `reserved` words.

    Each test ignores the label's own apostrophes, so no two labels share a cell.
    """
    core = label.strip("'")
    if core != core.strip():
        return f"'{label}'"
    return f"'{label}" if _FORMULA.match(core) or keyword(core) in reserved else label


def restore(cell: str, reserved: Collection[str] = ()) -> str:
    """The label in `cell`, without stray spaces. A word such as 'tis keeps its apostrophe."""
    cell = cell.strip()
    if cell.startswith("'"):
        for label in (cell[1:], cell[1:-1]):
            if protect(label, reserved) == cell:
                return label
    return cell
