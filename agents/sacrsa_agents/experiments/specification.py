"""What a sweep is asked to run: its keys, its TOML file, and what the names in them stand for."""

import inspect
import math
import os
import re
import tomllib
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, is_dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from sacrsa_agents.experiments.digests import game_digest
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
Grid: TypeAlias = dict[str, list[Any]]
"""The values of each of `PROBLEM_KEYS`. None stands for the default."""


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

    def grids(self) -> Iterator[tuple[dict[str, str], Grid]]:
        """For each entry of `problems`, its name as a column, and the values of its keys."""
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


@dataclass(frozen=True)
class Sources:
    """Where names are looked up. What comes back needs no file, so any worker can be sent it.

    Attributes:
        folder: What relative paths start from.
        modules: Those that module:name may refer to, or None for any. A sweep file gets only the
            ones that its user names, since opening a file must not run code.
    """

    folder: Path = Path()
    modules: Collection[str] | None = None

    def code(self, value: Any) -> Any:
        """The object that module:name stands for. Any other value stands for itself."""
        if not (isinstance(value, str) and re.fullmatch(r"[A-Za-z_][\w.]*:[A-Za-z_]\w*", value)):
            return value
        module = value.partition(":")[0]
        if self.modules is not None and module not in self.modules:
            raise ValueError(
                f"{value!r} is Python code, which a sweep file may not import by itself. "
                f"If you trust it, add --import {module} (from Python, imports=[{module!r}])."
            )
        return imported(value)

    def game(self, game: Any) -> Game:
        """Whatever `game=` takes, or a table with one of the kinds in `GAME_MAKERS`."""
        if isinstance(game, Mapping) and isinstance(game.get("kind"), str):
            kind, options = split_kind("games", game)
            make = GAME_MAKERS[checks.one_of("kind of game", kind, GAME_MAKERS)]
            checks.known_settings(f"{kind} game", make, options)
            try:
                return make(**options)
            except TypeError as error:
                raise ValueError(f"In the {kind} game: {error}.") from error
        if isinstance(game, Mapping) and isinstance(game.get("file"), str | os.PathLike):
            return as_game({**game, "file": self._located(game["file"])})
        return as_game(self._located(game, CATALOGUE))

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

    def _located(self, value: Any, names: Collection[str] = ()) -> Any:
        if isinstance(value, str) and value not in names and Path(value).suffix:
            value = Path(value)
        return self.folder / Path(value).expanduser() if isinstance(value, os.PathLike) else value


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
