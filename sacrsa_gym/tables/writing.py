"""Writing files whole or not at all, with text that stays text in a spreadsheet."""

import csv
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from sacrsa_gym.tables.labels import protect


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A temporary path to write to, which replaces `path` if the block succeeds."""
    target = Path(path).expanduser().resolve()
    temporary = target.with_name(f".{os.urandom(6).hex()}{target.suffix}")
    try:
        if target.exists() and not target.is_file():  # A device or a pipe must not be replaced.
            raise OSError("it is not an ordinary file")
        if not target.parent.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
        temporary.touch()
        try:
            yield temporary
            if target.exists():
                temporary.chmod(target.stat().st_mode)
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise ValueError(f"Cannot write {path}: {error.strerror or error}.") from error


def write_csv(path: str | os.PathLike[str], rows: Iterable[Iterable[object]]) -> None:
    """Write `rows`, header first. Text is protected; None and NaN become blank cells."""
    write_cells(path, (map(_cell, row) for row in rows))


def write_cells(
    path: str | os.PathLike[str], rows: Iterable[Iterable[object]], encoding: str = "utf-8"
) -> None:
    """Write cells that are already protected, with tabs if the path ends in .tsv."""
    delimiter = "\t" if Path(path).suffix.lower() == ".tsv" else ","
    with (
        atomic_write(path) as temporary,
        temporary.open("w", encoding=encoding, newline="") as file,
    ):
        # Quoted text stays one cell in a spreadsheet that splits at semicolons.
        csv.writer(file, delimiter=delimiter, quoting=csv.QUOTE_NONNUMERIC).writerows(rows)


def _cell(value: object) -> object:
    return protect(value) if isinstance(value, str) else value if value == value else None
