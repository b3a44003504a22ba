"""What a sweep is asked to run: its keys, its TOML file, and the names of its values."""

import inspect
import json
import math
import os
import re
import tomllib
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, is_dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from sacrsa_agents.experiments.digests import digest, game_digest, name_of
from sacrsa_agents.registry import imported
from sacrsa_gym import Game, checks, grammar_game
from sacrsa_gym.games import CATALOGUE, as_game
from sacrsa_gym.listeners import LISTENERS, Listener, as_listener, register_listener
from sacrsa_gym.listeners.custom import Custom, checked_table
from sacrsa_gym.probability import Floats

FILE_VERSION = 1
MAX_FILE_BYTES = 10_000_000
MAX_SETTINGS = 100_000
MAX_SEEDS = 1_000_000
MAX_STEPS = 10**10
MAX_NESTING = 20
LONGEST_CELL = 60
GAME_MAKERS: dict[str, Callable[..., Game]] = {"random": Game.random, "grammar": grammar_game}

# Each key of one problem, and the sweep's key that gives its values where the problem has none.
PROBLEM_KEYS = {
    "game": "games",
    "listener": "listeners",
    "environment": "environments",
    "steps": "steps",
    "gamma": "gamma",
    "reference": "reference",
    "temperature": "temperatures",
    "agents": "agents",
}

Columns: TypeAlias = dict[str, Any]
"""Values as the results show them, such as `{"listener": "noisy", "listener.noise": 0.1}`."""


@dataclass(frozen=True)
class Specification:
    """The keys of a sweep, as `sweep` describes them."""

    games: Any = None
    environments: Any = "referential"
    listeners: Any = None
    agents: Any = None
    temperatures: Any = None
    gamma: Any = None
    reference: Any = None
    steps: Any = None
    problems: Any = None
    seeds: Any = 5
    target: float = 0.01
    evaluations: int = 40
    device: str | None = None

    def grids(self) -> Iterator[tuple[Columns, dict[str, list[Any]]]]:
        """For each entry of `problems`, its name, and the values of each of `PROBLEM_KEYS`.

        None stands for a key's default.
        """
        shared = {one: _axis(key, getattr(self, key)) for one, key in PROBLEM_KEYS.items()}
        for entry in [{}] if self.problems is None else _listed(self.problems, "problems"):
            if not isinstance(entry, Mapping):
                raise ValueError(f"Each of problems must be a table, not {entry!r}.")
            for key in entry:
                checks.one_of("key of a problem", key, ["name", *PROBLEM_KEYS])
            own = {key: _axis(key, entry[key]) for key in entry.keys() & shared.keys()}
            bounded(math.prod(map(len, (shared | own).values())))
            yield {"name": str(entry["name"])} if "name" in entry else {}, shared | own

    def seed_list(self) -> list[int]:
        """The seeds, checked."""
        if not _is_list(self.seeds):
            return list(range(checks.integer("seeds", self.seeds, 1, MAX_SEEDS)))
        checks.integer("The number of seeds", len(self.seeds), 1, MAX_SEEDS)
        seeds = [checks.integer("Each of seeds", seed, 0, 2**32 - 1) for seed in self.seeds]
        if len(set(seeds)) < len(seeds):
            raise ValueError("seeds repeats a seed, which would count one run twice.")
        return seeds


class Names:
    """What the names in one sweep stand for, and what its values are called in the results.

    What it looks up needs no file, so any worker can be sent it.

    Args:
        folder: What relative paths start from.
        modules: Those that module:name may refer to, or None for any. A sweep file gets only the
            ones that its user names, since opening a file must not run code.
    """

    def __init__(self, folder: Path = Path(), modules: Collection[str] | None = None) -> None:
        self._folder, self._modules = folder, modules
        self._numbers: dict[str, dict[str, int]] = {}

    def code(self, value: Any) -> Any:
        """The object that module:name stands for. Any other value stands for itself."""
        if not (isinstance(value, str) and re.fullmatch(r"[A-Za-z_][\w.]*:[A-Za-z_]\w*", value)):
            return value
        module = value.partition(":")[0]
        if self._modules is not None and module not in self._modules:
            raise ValueError(
                f"{value!r} is Python code, which a sweep file may not import by itself. "
                f"If you trust it, add --import {module} (from Python, imports=[{module!r}])."
            )
        return imported(value)

    def game(self, given: Any) -> tuple[Game, Columns]:
        """Whatever `game=` takes, or a table with a kind in `GAME_MAKERS`; and its columns.

        The column `game` alone tells games apart, since it is their key in the results.
        """
        if isinstance(given, Mapping) and isinstance(given.get("kind"), str):
            kind, options = split_kind("games", given)
            make = GAME_MAKERS[checks.one_of("kind of game", kind, GAME_MAKERS)]
            checks.known_settings(f"{kind} game", make, options)
            try:
                game = make(**options)
            except TypeError as error:
                raise ValueError(f"In the {kind} game: {error}.") from error
            columns = _flattened("game", given)
            columns["game"] += f" ({label(columns, list(columns)[1:])})"
        else:
            is_named = isinstance(given, str | os.PathLike | list)
            if isinstance(given, Mapping) and isinstance(given.get("file"), str | os.PathLike):
                game = as_game({**given, "file": self._located(given["file"])})
            else:
                game = as_game(self._located(given, CATALOGUE))
            columns = _flattened("game", given if is_named else "game")
        return game, self._numbered("game", columns, game_digest(game))

    def listener(self, given: Any) -> Listener:
        """A listener that depends on no file and no registered name, at any depth."""
        kind = given.get("kind") if isinstance(given, Mapping) else given
        if (found := self.code(kind)) is not kind:
            if isinstance(found, Listener) or not callable(found):
                return self.listener(found)
            register_listener(str(kind), found)
            given = given if isinstance(given, Mapping) else {"kind": kind}
        listener: Any = as_listener(self._located(given, LISTENERS))
        if isinstance(listener, Custom):
            return Custom(_Answers(listener.source))
        parts = inspect.signature(type(listener)).parameters if is_dataclass(listener) else {}
        if "base" in parts:
            return replace(listener, base=self.listener(listener.base))
        if "members" in parts and isinstance(listener.members, list | tuple):
            return replace(listener, members=[self.listener(one) for one in listener.members])
        return listener

    def columns(self, key: str, value: Any) -> Columns:
        """A value's columns. Values that differ but look alike, as lambdas do, are numbered."""

        def identity(part: Any) -> int:  # Data need none, since their columns spell them out.
            return 0 if isinstance(part, np.ndarray | np.generic | os.PathLike) else id(part)

        spelled = json.dumps(value, default=identity, skipkeys=True)
        return self._numbered(key, _flattened(key, value), spelled)

    def _numbered(self, key: str, columns: Columns, identity: str) -> Columns:
        alike = self._numbers.setdefault(repr(sorted(columns.items())), {})
        number = alike.setdefault(identity, len(alike) + 1)
        return columns if number == 1 else columns | {key: f"{columns[key]} #{number}"}

    def _located(self, value: Any, names: Collection[str] = ()) -> Any:
        if isinstance(value, str) and value not in names and Path(value).suffix:
            value = Path(value)
        return self._folder / Path(value).expanduser() if isinstance(value, os.PathLike) else value


def read_specification(
    file: str | os.PathLike[str] | None, keys: dict[str, Any], imports: Sequence[str]
) -> tuple[Specification, Names]:
    """The sweep in `file`, if there is one, with `keys` in place of its own."""
    imports = [imports] if isinstance(imports, str) else imports
    if file is not None:
        keys = read_keys(file) | keys
    for key in keys.keys() & {"rationality", "rationalities"}:
        raise ValueError(f"In place of {key}, give the temperature: 1 / rationality.")
    checks.known_settings("sweep", Specification, keys)
    for module in imports:
        imported(module)
    return Specification(**keys), Names() if file is None else Names(Path(file).parent, imports)


def read_keys(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The keys of a sweep file."""
    try:
        with Path(path).open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise ValueError(f"it is over {MAX_FILE_BYTES:,} bytes. Put tables in their own files")
        keys = tomllib.loads(content.decode("utf-8-sig"))
    except OSError as error:
        raise ValueError(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise ValueError(f"Cannot read {path} as TOML in UTF-8: {error}.") from None
    version = checks.integer(f"{path}: version", keys.pop("version", FILE_VERSION), low=1)
    if version > FILE_VERSION:
        raise ValueError(
            f"{path} is a sweep file of version {version}; this sacrsa reads version "
            f"{FILE_VERSION}. Upgrade sacrsa."
        )
    return keys


def split_kind(key: str, value: Any) -> tuple[Any, dict[str, Any]]:
    """A bare name, or a table with "kind", as the name and the rest."""
    if not isinstance(value, Mapping):
        return value, {}
    if "kind" not in value:
        raise ValueError(f"Each table in {key} needs a 'kind'; this one has only {list(value)}.")
    return value["kind"], {name: item for name, item in value.items() if name != "kind"}


def bounded(settings: int) -> None:
    """Refuse a sweep of too many settings, before they are spelled out."""
    if settings > MAX_SETTINGS:
        raise ValueError(
            f"The grid has {min(settings, 10**18):,} settings or more; the limit is "
            f"{MAX_SETTINGS:,}. Split it into several sweeps."
        )


def label(columns: Columns, keys: Sequence[str]) -> str:
    """Those of `keys` that `columns` has, as "noisy, noise=0.1"."""
    leaves = Counter(key.rpartition(".")[2] for key in keys)
    parts = []
    for key in keys:
        if (value := columns.get(key)) is not None:
            leaf = key.rpartition(".")[2]
            text = f"{value:.10g}" if isinstance(value, float) else str(value)
            speaks_for_itself = key in ("name", "game", "environment", "listener")
            parts.append(
                text if speaks_for_itself else f"{key if leaves[leaf] > 1 else leaf}={text}"
            )
    return ", ".join(parts)


class _Answers:
    """A user's listener, asked while the sweep is planned. Workers get only what it answered.

    So it is asked once for all runs, and may hold a model, a connection or anything else that
    cannot be sent to another process.
    """

    def __init__(self, source: Callable[[Game], Any] | Any) -> None:
        self._source = source
        self._tables: dict[str, Floats] = {}
        self.learn = getattr(source, "learn", None)

    def __call__(self, game: Game) -> Floats:
        key = game_digest(game)
        if key not in self._tables:
            answer = self._source(game) if callable(self._source) else self._source
            self._tables[key] = checked_table(answer, game)
        return self._tables[key]

    def __getstate__(self) -> dict[str, Any]:
        return {"_tables": self._tables, "learn": self.learn}

    def __deepcopy__(self, memo: object) -> "_Answers":
        return self  # Gymnasium deep-copies an environment's arguments.


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple | range) or getattr(value, "ndim", None) == 1


def _axis(key: str, given: Any) -> list[Any]:
    """The values of a key, with each `{"each": [...]}` spelled out."""
    is_one = key in ("game", "listener", "reference")  # One of these can be a list of rows.
    return _variants({"each": [given] if is_one else _listed(given, key)}, key)


def _listed(value: Any, key: str) -> list[Any]:
    if not _is_list(value):
        return [value]
    if not len(value):
        raise ValueError(f"{key} is empty. Give at least one, or leave it out.")
    bounded(len(value))
    return value.tolist() if isinstance(value, np.ndarray) else list(value)


def _variants(value: Any, place: str, depth: int = 0) -> list[Any]:
    """`value` once for each combination of the "each" lists inside it."""
    if depth > MAX_NESTING:
        raise ValueError(f"{place} is nested more than {MAX_NESTING} deep.")
    if not isinstance(value, list | Mapping):
        return [value]
    if isinstance(value, Mapping) and list(value) == ["each"]:
        if not _is_list(value["each"]):
            raise ValueError(f"{place}: each must be a list of values, as in {{each = [1, 2]}}.")
        variants = []
        for item in _listed(value["each"], place):
            variants += _variants(item, place, depth + 1)
            bounded(len(variants))
        return variants
    items = value.items() if isinstance(value, Mapping) else enumerate(value)
    options = [_variants(item, f"{place}.{key}", depth + 1) for key, item in items]
    bounded(math.prod(map(len, options)))
    if isinstance(value, list):
        return [list(chosen) for chosen in product(*options)]
    return [dict(zip(value, chosen, strict=True)) for chosen in product(*options)]


def _flattened(name: str, value: Any) -> Columns:
    """`{"kind": "noisy", "noise": 0.1}` as the columns `name` and `name.noise`, and so on down."""
    if not isinstance(value, Mapping) or "kind" not in value:
        return {name: _cell(value)}
    columns = {name: _cell(value["kind"])}
    for key, item in value.items():
        if key != "kind":
            columns |= _flattened(f"{name}.{key}", item)
    return columns


def _cell(value: Any) -> Any:
    """A value that JSON and a spreadsheet can hold. A long one is cut, and ends in its hash."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | bool | int | float):
        return value
    if not isinstance(value, list | tuple | dict | np.ndarray):
        return name_of(value)
    text = json.dumps(value, default=name_of, ensure_ascii=False, skipkeys=True)
    return text if len(text) <= LONGEST_CELL else f"{text[:20]}… #{digest([], text)[:8]}"
