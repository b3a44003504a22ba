"""From the names in a grid to games, listeners and classes that any worker can be sent."""

import inspect
import os
import pkgutil
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, is_dataclass, replace
from pathlib import Path
from typing import Any

from sacrsa_agents.experiments.naming import game_digest
from sacrsa_gym import Game, checks
from sacrsa_gym.games import CATALOGUE, as_game
from sacrsa_gym.listeners import LISTENERS, Listener, as_listener, register_listener
from sacrsa_gym.listeners.custom import Custom, checked_table
from sacrsa_gym.probability import Floats

_CODE = re.compile(r"[A-Za-z_][\w.]*:[A-Za-z_]\w*")


def names_code(value: object) -> bool:
    """Whether `value` has the form module:name."""
    return isinstance(value, str) and _CODE.fullmatch(value) is not None


@dataclass(frozen=True)
class Sources:
    """Where names are looked up.

    Attributes:
        folder: What relative paths start from.
        modules: Those that module:name may refer to, or None for any. A sweep file gets only the
            ones that its user names, since opening a file must not run code.
    """

    folder: Path = Path()
    modules: Collection[str] | None = None

    def code(self, name: str) -> Any:
        """The object that module:name stands for."""
        module = name.partition(":")[0]
        if self.modules is not None and module not in self.modules:
            raise ValueError(
                f"{name!r} is Python code, which a sweep file may not import by itself. "
                f"If you trust it, add --import {module} (from Python, imports=[{module!r}])."
            )
        return imported(name)

    def game(self, game: Any) -> Game:
        """Whatever `game=` takes, or a table of the kind "random"."""
        if isinstance(game, Mapping) and isinstance(game.get("kind"), str):
            settings = dict(game)
            checks.one_of("kind of game", settings.pop("kind"), ["random"])
            checks.known_settings("random game", Game.random, settings)
            if missing := {"n_utterances", "n_meanings"} - settings.keys():
                raise ValueError(f"A random game needs {' and '.join(sorted(missing))}.")
            return Game.random(**settings)
        return as_game(self._located(game, CATALOGUE))

    def listener(self, spec: Any) -> Listener:
        """A listener that depends on no file and no registered name, at any depth."""
        kind: Any = spec.get("kind") if isinstance(spec, Mapping) else spec
        if names_code(kind):
            found = self.code(kind)
            if isinstance(found, Listener) or not callable(found):
                return self.listener(found)
            register_listener(kind, found)
            spec = spec if isinstance(spec, Mapping) else {"kind": kind}
        listener: Any = as_listener(self._located(spec, LISTENERS))
        if isinstance(listener, Custom):
            return Custom(Answers(listener.source))
        parts = inspect.signature(type(listener)).parameters if is_dataclass(listener) else {}
        if "base" in parts:
            return replace(listener, base=self.listener(listener.base))
        if "members" in parts and isinstance(listener.members, list | tuple):
            return replace(listener, members=[self.listener(one) for one in listener.members])
        return listener

    def _located(self, value: Any, names: Collection[str]) -> Any:
        if isinstance(value, str) and value not in names and Path(value).suffix:
            value = Path(value)
        return self.folder / Path(value).expanduser() if isinstance(value, os.PathLike) else value


def imported(name: str) -> Any:
    """A module, or module:name. Whatever its code raises becomes one message."""
    try:
        return pkgutil.resolve_name(name)
    except Exception as error:
        raise ValueError(
            f"Cannot import {name!r}: {type(error).__name__}: {error}. "
            "For `make` in agent.py here, write agent:make."
        ) from error


class Answers:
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

    def __deepcopy__(self, memo: object) -> "Answers":
        return self  # Gymnasium deep-copies an environment's arguments.
