"""The folder of a sweep. Runs go into one SQLite file, in transactions of whole jobs."""

import json
import os
import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout
from safetensors import SafetensorError

from sacrsa_agents.experiments.records import Record, Row, inflate, pack, unpack
from sacrsa_gym import Game
from sacrsa_gym.probability import Ints

VERSION = 1
DATABASE = "runs.sqlite"
DERIVED = ("results.csv", "summary.csv", "curves.csv", "sweep.json", "report.html")
_TABLES = {
    "manifest": "(content BLOB)",
    "games": "(name BLOB, labels BLOB, arrays BLOB)",
    "packages": "(name TEXT, version TEXT, PRIMARY KEY (name, version))",
    "records": "(setting INT, first_seed INT, error TEXT, arrays BLOB, "
    "PRIMARY KEY (setting, first_seed))",
}
_PATIENCE = 600  # Seconds that a writer and a reader of the same sweep wait for each other.


class Store:
    """A sweep's manifest (what is to be run), its games, and the records of finished runs."""

    def __init__(self, database: sqlite3.Connection, place: str) -> None:
        self._database = database
        self.place = place

    def manifest(self) -> dict[str, Any] | None:
        """What `begin` was given, or None if nothing has begun."""
        with self.reading():
            ((version,),) = self._database.execute("PRAGMA user_version")
            kinds = dict(self._database.execute("SELECT name, type FROM sqlite_master"))
        if version > VERSION:
            raise ValueError(
                f"{self.place} holds results of version {version}; this sacrsa reads version "
                f"{VERSION}. Upgrade sacrsa."
            )
        if not kinds:
            return None
        with self.reading():
            if any(kinds.get(name) != "table" for name in _TABLES):
                raise ValueError("it has other tables")
            ((content,),) = self._database.execute("SELECT content FROM manifest")
            return dict(_from_json(content))

    def begin(self, manifest: Mapping[str, Any], games: Mapping[str, Game]) -> None:
        """Lay out an empty store."""
        with self._transaction() as database:
            for name, columns in _TABLES.items():
                database.execute(f"CREATE TABLE {name} {columns}")
            database.execute(f"PRAGMA user_version = {VERSION}")
            database.execute("INSERT INTO manifest VALUES (?)", [_to_json(manifest)])
            database.executemany(
                "INSERT INTO games VALUES (?, ?, ?)", (_game_row(*item) for item in games.items())
            )

    def add(self, rows: Iterable[Row], packages: Iterable[tuple[str, str]]) -> None:
        """Store all of these records or none, with the versions of the packages that made them."""
        with self._transaction() as database:
            database.executemany("INSERT OR IGNORE INTO records VALUES (?, ?, ?, ?)", rows)
            database.executemany("INSERT OR IGNORE INTO packages VALUES (?, ?)", packages)

    def forget_failures(self) -> None:
        """Make failed runs count as not yet run."""
        with self._transaction() as database:
            database.execute("DELETE FROM records WHERE error != ''")

    def records(self) -> Iterator[Record]:
        """Every record, in an order that does not depend on when it ended."""
        query = "SELECT * FROM records ORDER BY setting, first_seed"
        return (Record.from_row(row) for row in self._database.execute(query))

    def finished(self) -> dict[int, Ints]:
        """The seeds that each setting has a record for."""
        seeds: dict[int, list[Ints]] = {}
        with self.reading():
            for record in self.records():
                seeds.setdefault(record.setting, []).append(record.seeds)
        return {setting: np.concatenate(parts) for setting, parts in seeds.items()}

    def games(self) -> dict[str, Game]:
        """The games as they were when the sweep began."""
        return {
            _from_json(name): Game(**_from_json(labels), **unpack(arrays))
            for name, labels, arrays in self._database.execute("SELECT * FROM games")
        }

    def packages(self) -> dict[str, str]:
        """Each package's version; several, if workers or sittings differed."""
        versions: dict[str, list[str]] = {}
        for name, version in self._database.execute("SELECT * FROM packages ORDER BY 1, 2"):
            versions.setdefault(str(name), []).append(version)
        return {name: ", ".join(each) for name, each in versions.items()}

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Turn whatever a damaged file makes the enclosed code raise into one clear error."""
        formats = (sqlite3.Error, zlib.error, SafetensorError, RecursionError)
        try:
            yield
        except (*formats, ValueError, LookupError, TypeError) as error:
            raise ValueError(
                f"{self.place} is damaged, or is not a sweep's store ({error}). "
                "Restore it from a copy, or run the sweep into another folder."
            ) from error

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._database:
                self._database.execute("BEGIN IMMEDIATE")
                yield self._database
        except sqlite3.Error as error:
            raise ValueError(
                f"Cannot write {self.place}: {error}. The runs stored so far are safe. "
                "Once it can be written and the disk has room, the same command resumes."
            ) from error


@contextmanager
def claim(folder: str | os.PathLike[str] | None) -> Iterator[Store]:
    """The store in `folder`, which no other sweep may use meanwhile. None keeps it in memory."""
    if folder is None:
        with closing(sqlite3.connect(":memory:")) as database:
            yield Store(database, "the results in memory")
        return
    folder = Path(folder).expanduser()
    with ExitStack() as stack:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            _check_nothing_in_the_way(folder)
            stack.enter_context(FileLock(folder / ".lock", blocking=False))
            store = stack.enter_context(_open(folder, "rwc"))
        except Timeout:
            raise ValueError(
                f"Another sweep is running in {folder}. Let it end, or choose another folder."
            ) from None
        except OSError as error:
            reason = "it is a file" if folder.is_file() else error.strerror
            raise ValueError(
                f"Cannot write results in {folder}: {reason}. Choose another folder."
            ) from None
        yield store


@contextmanager
def visit(folder: str | os.PathLike[str]) -> Iterator[Store]:
    """The store in `folder`, for reading. Its sweep may still be running."""
    folder = Path(folder).expanduser()
    if not (folder / DATABASE).is_file():
        raise ValueError(
            f"{folder} is not a folder with {DATABASE} in it. Give the folder that a sweep or "
            "a comparison wrote."
        )
    # Opened for writing where that is allowed, so that SQLite can undo a half-written record.
    with _open(folder, "rw") as store:
        yield store


@contextmanager
def _open(folder: Path, mode: str) -> Iterator[Store]:
    path = folder / DATABASE
    try:
        address = f"{path.resolve().as_uri()}?mode={mode}"
        database = sqlite3.connect(address, uri=True, timeout=_PATIENCE)
    except sqlite3.Error as error:
        raise ValueError(f"Cannot open {path}: {error}. Check its permissions.") from None
    with closing(database):
        yield Store(database, str(path))


def _check_nothing_in_the_way(folder: Path) -> None:
    database = folder / DATABASE
    if database.exists() and database.stat().st_size:
        return
    if taken := [name for name in DERIVED if (folder / name).exists()]:
        raise ValueError(
            f"{folder} already holds {taken[0]}, with no stored runs to go with it. "
            "Move that file, or choose another folder."
        )


def _game_row(name: str, game: Game) -> tuple[bytes, bytes, bytes]:
    labels = {"utterances": game.utterances, "meanings": game.meanings}
    arrays = {"truth": game.truth, "prior": game.prior, "costs": game.costs}
    return _to_json(name), _to_json(labels), pack(arrays)


def _to_json(value: object) -> bytes:
    return zlib.compress(json.dumps(value).encode())


def _from_json(content: bytes) -> Any:
    return json.loads(inflate(content))
