"""What the names that a user writes stand for, and what values are called in the results."""

import inspect
import json
import os
import pkgutil
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import is_dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from sacrsa_agents.evaluation.digests import digest, game_digest, name_of
from sacrsa_gym import Game, checks, grammar_game
from sacrsa_gym.games import CATALOGUE, as_game
from sacrsa_gym.listeners import LISTENERS, Listener, as_listener, register_listener
from sacrsa_gym.listeners.custom import Custom, checked_table
from sacrsa_gym.probability import Floats
from sacrsa_gym.tables import names_file

LONGEST_CELL = 60
HOW_TO_NAME_CODE = "For `make` in agent.py here, write agent:make."
GAME_MAKERS: dict[str, Callable[..., Game]] = {"random": Game.random, "grammar": grammar_game}

Columns: TypeAlias = dict[str, Any]
"""Values as the results show them, such as `{"listener": "noisy", "listener.noise": 0.1}`."""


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
        if not (isinstance(value, str) and re.fullmatch(r"[A-Za-z_][\w.]*:[A-Za-z_][\w.]*", value)):
            return value
        module, _, name = value.partition(":")
        if self._modules is not None and module not in self._modules:
            raise ValueError(
                f"{value!r} is Python code, which a sweep file may not import by itself. "
                f"If you trust it, add --import {module} (from Python, imports=[{module!r}])."
            )
        if self._modules is not None and "." in name:  # It could reach into any other module.
            raise ValueError(f"In a sweep file, {value!r} must name something in {module} itself.")
        return imported(value)

    def game(self, given: Any) -> tuple[Game | None, Columns]:
        """Whatever `game=` takes, or a table with a kind in `GAME_MAKERS`; and its columns.

        The column `game` alone tells games apart, since it is their key in the results.
        """
        if given is None:
            return None, {"game": None}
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
        """`value`, with any path in it started from the sweep's folder. `names` are no paths."""
        if names_file(value):
            return {**value, "file": self._located(value["file"])}
        if isinstance(value, str) and value not in names and Path(value).suffix:
            value = Path(value)
        return self._folder / Path(value).expanduser() if isinstance(value, os.PathLike) else value


def imported(name: str) -> Any:
    """A module, or module:name. Whatever its code raises becomes one message."""
    try:
        return pkgutil.resolve_name(name)
    except Exception as error:
        raise ValueError(
            f"Cannot import {name!r}: {type(error).__name__}: {error}. {HOW_TO_NAME_CODE}"
        ) from error


def split_kind(key: str, value: Any) -> tuple[Any, dict[str, Any]]:
    """A bare name, or a table with "kind", as the name and the rest."""
    if not isinstance(value, Mapping):
        return value, {}
    if "kind" not in value:
        raise ValueError(f"Each table in {key} needs a 'kind'; this one has only {list(value)}.")
    return value["kind"], {name: item for name, item in value.items() if name != "kind"}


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


@contextmanager
def blaming(columns: Columns) -> Iterator[None]:
    """Say which part of the sweep an error belongs to. It may come from a user's own code."""
    try:
        yield
    except Exception as error:
        problem = error if isinstance(error, ValueError) else f"{type(error).__name__}: {error}."
        listed = any(str(columns[key]).startswith("[") for key in columns.keys() - {"reference"})
        hint = " To try several values, write {each = [...]}." if listed else ""
        raise ValueError(f"In {label(columns, list(columns))}: {problem}{hint}") from error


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
