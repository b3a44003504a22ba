"""The folder of a sweep: one SQLite file of runs, which only a larger sweep may add to."""

import json
import os
import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np
from filelock import FileLock, Timeout
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors import numpy as safetensors

from sacrsa_agents.experiments.manifest import Manifest, first_difference, from_version_1, matches
from sacrsa_gym import Game
from sacrsa_gym.probability import Floats, Ints

VERSION = 2
DATABASE = "runs.sqlite"
DERIVED = ("results.csv", "summary.csv", "curves.csv", "sweep.json", "report.html")
MAX_BYTES = 1_000_000_000  # SQLite's own limit on one value.
_TABLES = {
    "manifest": "(content BLOB)",
    "games": "(name BLOB, labels BLOB, arrays BLOB)",
    "packages": "(name TEXT, version TEXT, PRIMARY KEY (name, version))",
    "records": "(setting INT, first_seed INT, error TEXT, arrays BLOB, "
    "PRIMARY KEY (setting, first_seed))",
}
_PARTS = ("values", "curves", "seed_curves", "tables")
_PATIENCE = 600  # Seconds that a writer and a reader of the same sweep wait for each other.

Row: TypeAlias = tuple[int, int, str, bytes]
"""The setting, the first seed, the error and the arrays."""


@dataclass(frozen=True)
class Record:
    """The runs of one setting that trained together.

    Attributes:
        values: One number a seed, for each measure and time that applies.
        curves: For each metric, three rows: the steps, the mean over these seeds and the sum of
            squares about it. Intervals need no more, and the size does not grow with the seeds.
        seed_curves: For each metric, [step, seed], where they are kept.
        tables: What the report shows of the first seed, where it is kept.
    """

    setting: int
    seeds: Ints
    values: Mapping[str, Floats] = field(default_factory=dict)
    curves: Mapping[str, Floats] = field(default_factory=dict)
    seed_curves: Mapping[str, Floats] = field(default_factory=dict)
    tables: Mapping[str, Floats] = field(default_factory=dict)
    error: str = ""

    def to_row(self) -> Row:
        arrays = {f"{part}.{k}": v for part in _PARTS for k, v in getattr(self, part).items()}
        return self.setting, int(self.seeds[0]), self.error, _pack({"seeds": self.seeds, **arrays})

    @classmethod
    def from_row(cls, row: Row) -> Self:
        setting, _, error, content = row
        arrays = _unpack(content)
        seeds = arrays.pop("seeds")
        parts: dict[str, Any] = {part: {} for part in _PARTS}
        for key, array in arrays.items():
            part, _, name = key.partition(".")
            parts[part][name] = array
        return cls(setting, seeds, error=error, **parts)


class Store:
    """A sweep's manifest (what is to be run), its games, and the records of finished runs.

    They are in the database at `path`, or in memory if that is None.
    """

    def __init__(self, path: Path | None) -> None:
        self.place = "the results in memory" if path is None else str(path)
        # A path and not a URI, which has no form for a Windows network share.
        file = ":memory:" if path is None else path.absolute()
        try:
            self._database = sqlite3.connect(file, timeout=_PATIENCE)
        except sqlite3.Error as error:
            raise ValueError(f"Cannot open {path}: {error}. Check its permissions.") from None

    def close(self) -> None:
        self._database.close()

    def manifest(self) -> Manifest | None:
        """What `prepare` was last given, or None if nothing has begun."""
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
            manifest = dict(_from_json(content))
            return from_version_1(manifest) if version == 1 else manifest

    def prepare(self, manifest: Manifest, games: Mapping[str, Game], is_mended: bool) -> None:
        """Lay the store out for a sweep, which must contain all that is stored.

        The code of a user's agent may have changed only if it `is_mended`.
        """
        if (stored := self.manifest()) == manifest:
            return
        with self.reading():
            numbers = matches(stored, manifest) if stored else []
            difference = stored and first_difference(stored, manifest, numbers, is_mended)
        if difference:
            raise ValueError(
                f"{self.place} holds the runs of a different sweep: {difference}. Nothing was "
                "changed. A sweep may add seeds and settings to a folder; for any other change, "
                "choose another folder, or delete this one to start again."
            )
        with self._transaction() as database:
            for name, columns in _TABLES.items():
                database.execute(f"CREATE TABLE IF NOT EXISTS {name} {columns}")
            database.execute(f"PRAGMA user_version = {VERSION}")
            database.execute("DELETE FROM manifest")
            database.execute("INSERT INTO manifest VALUES (?)", [_to_json(manifest)])
            database.execute("DELETE FROM games")
            for name, game in games.items():
                labels = {"utterances": game.utterances, "meanings": game.meanings}
                arrays = {"truth": game.truth, "prior": game.prior, "costs": game.costs}
                row = _to_json(name), _to_json(labels), _pack(arrays)
                database.execute("INSERT INTO games VALUES (?, ?, ?)", row)
            # Records are renumbered by way of negatives, so that no two settings share a number.
            moves = [(-1 - new, old) for old, new in enumerate(numbers) if new != old]
            database.executemany("UPDATE records SET setting = ? WHERE setting = ?", moves)
            database.execute("UPDATE records SET setting = -1 - setting WHERE setting < 0")

    def add(self, rows: Iterable[Row], packages: Iterable[tuple[str, str]]) -> None:
        """Store all these records or none, with the packages and versions that made them."""
        with self._transaction() as database:
            database.executemany("INSERT INTO records VALUES (?, ?, ?, ?)", rows)
            database.executemany("INSERT OR IGNORE INTO packages VALUES (?, ?)", packages)

    def forget_failures(self) -> None:
        """Make failed runs count as not yet run."""
        with self._transaction() as database:
            database.execute("DELETE FROM records WHERE error != ''")

    def records(self) -> list[Record]:
        """Every record, in an order that does not depend on when it ended."""
        with self.reading():
            rows = self._database.execute("SELECT * FROM records ORDER BY setting, first_seed")
            return [Record.from_row(row) for row in rows]

    def games(self) -> dict[str, Game]:
        """The games as they were when their runs were done."""
        return {
            _from_json(name): Game(**_from_json(labels), **_unpack(arrays))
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
        with closing(Store(None)) as store:
            yield store
        return
    folder = Path(folder).expanduser()
    with ExitStack() as stack:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            _check_nothing_in_the_way(folder)
            stack.enter_context(FileLock(folder / ".lock", blocking=False))
        except Timeout:
            # Where the file system has no locks, the file is the lock, and it outlives a kill.
            raise ValueError(
                f"Another sweep is running in {folder}. Let it end, or choose another folder. If "
                f"that sweep was killed, delete {folder / '.lock'}, and the same command resumes."
            ) from None
        except OSError as error:
            reason = "it is a file" if folder.is_file() else error.strerror
            raise ValueError(
                f"Cannot write results in {folder}: {reason}. Choose another folder."
            ) from None
        yield stack.enter_context(closing(Store(folder / DATABASE)))


def _check_nothing_in_the_way(folder: Path) -> None:
    database = folder / DATABASE
    if database.exists() and database.stat().st_size:
        return
    if taken := [name for name in DERIVED if (folder / name).exists()]:
        raise ValueError(
            f"{folder} already holds {taken[0]}, with no stored runs to go with it. "
            "Move that file, or choose another folder."
        )


def _pack(arrays: Mapping[str, NDArray[Any]]) -> bytes:
    """Named arrays as bytes, with no pickle. Compression brings a checksum with it."""
    plain = safetensors.save({name: np.ascontiguousarray(one) for name, one in arrays.items()})
    return zlib.compress(plain, level=1)


def _unpack(content: bytes) -> dict[str, NDArray[Any]]:
    return safetensors.load(_inflate(content))


def _to_json(value: object) -> bytes:
    return zlib.compress(json.dumps(value).encode())


def _from_json(content: bytes) -> Any:
    return json.loads(_inflate(content))


def _inflate(content: bytes) -> bytes:
    stream = zlib.decompressobj()
    plain = stream.decompress(content, MAX_BYTES)
    if not stream.eof:
        raise zlib.error("a record is cut short or too large")
    return plain
