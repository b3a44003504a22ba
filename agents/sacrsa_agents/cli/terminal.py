"""Printing, such that users' labels stay text and wide tables stay readable."""

import re
from collections.abc import Iterable, Iterator, Sequence

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

WRAP_WIDTH = 28
_GAP = 2
_NUMBER = re.compile(r"[-+>\d\[]|\Z")


def plain(text: object) -> Text:
    """`text` with no markup, and with control characters spelled out instead of obeyed."""
    from sacrsa_gym.tables import printable  # It brings NumPy, which --help does without.

    return Text(printable(str(text)))


def say(text: str, *, error: bool = False) -> None:
    """Print one line. It is not broken to fit, so that paths and commands can be copied."""
    Console(stderr=error).print(plain(text), soft_wrap=True)


def show_table(
    title: str, header: Sequence[str], rows: Iterable[Sequence[object]], labels: int = 1
) -> None:
    """Print a table. Columns that do not fit continue below, beside the first `labels` again."""
    console = Console()
    columns = [[plain(cell) for cell in column] for column in zip(header, *rows, strict=True)]
    if title:
        console.print(plain(title), style="bold")
    for part in _parts([_width(column) for column in columns], console.width, labels):
        shown = [columns[index] for index in part]
        headings = (_heading(columns[index], is_label=index < labels) for index in part)
        table = Table(
            *headings, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1)
        )
        for row in zip(*(column[1:] for column in shown), strict=True):
            table.add_row(*row)
        console.print(table)
        console.print()


def _heading(column: list[Text], is_label: bool) -> Column:
    numeric = not is_label and all(_NUMBER.match(cell.plain) for cell in column[1:])
    if numeric:
        return Column(column[0], justify="right", overflow="fold", width=_width(column))
    return Column(column[0], overflow="fold")


def _width(column: list[Text]) -> int:
    """The room that a column needs: headings wrap between words, and long cells anywhere."""
    heading = column[0].plain
    pieces = [heading[:8], *heading.split(), *(cell.plain for cell in column[1:])]
    return min(max(map(cell_len, pieces), default=1), WRAP_WIDTH)


def _parts(widths: list[int], room: int, labels: int) -> Iterator[list[int]]:
    part = list(range(labels))
    for index in range(labels, len(widths)):
        if len(part) > labels and sum(widths[i] + _GAP for i in part) + widths[index] > room:
            yield part
            part = part[:labels]
        part.append(index)
    yield part
