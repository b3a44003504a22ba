"""Labelled tables for notebooks."""

from collections.abc import Iterable, Sequence
from html import escape

from sacrsa_gym.probability import Floats
from sacrsa_gym.tables import printable

MAX_ROWS, MAX_COLUMNS, MAX_LABEL_LENGTH = 20, 12, 60


def html_table(values: Floats, rows: Sequence[str], columns: Sequence[str], caption: str) -> str:
    """The top left of a labelled table as HTML, with all text escaped."""
    if len(rows) > MAX_ROWS or len(columns) > MAX_COLUMNS:
        rows, columns = rows[:MAX_ROWS], columns[:MAX_COLUMNS]
        caption += f" (first {len(rows)} × {len(columns)} of {len(values):,} × {len(values[0]):,})"
    head = _row(map(_heading, ["", *columns]))
    body = "".join(
        _row([_heading(label), *(f"<td>{value:.3g}</td>" for value in row[:MAX_COLUMNS])])
        for label, row in zip(rows, values, strict=False)
    )
    return (
        f"<table><caption>{escape(caption)}</caption>"
        f"<thead>{head}</thead><tbody>{body}</tbody></table>"
    )


def _row(cells: Iterable[str]) -> str:
    return f"<tr>{''.join(cells)}</tr>"


def _heading(label: str) -> str:
    if len(label) > MAX_LABEL_LENGTH:
        label = label[:MAX_LABEL_LENGTH] + "…"
    # The classes stop notebooks from typesetting a label such as "$5 or $6" as a formula.
    return f'<th class="tex2jax_ignore mathjax_ignore">{escape(printable(label))}</th>'
