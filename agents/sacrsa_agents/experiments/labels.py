"""How a sweep's values are written down: as tidy columns, and as short labels."""

import json
import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np

from sacrsa_agents.experiments.digests import digest, game_digest, name_of
from sacrsa_gym import Game

Columns: TypeAlias = dict[str, Any]
LONGEST_VALUE = 60


def columns_of(name: str, value: Any) -> Columns:
    """`{"kind": "noisy", "noise": 0.1}` as the columns `name` and `name.noise`, and so on down."""
    if not isinstance(value, Mapping) or "kind" not in value:
        return {name: _cell(value)}
    columns = {name: _cell(value["kind"])}
    for key, item in value.items():
        if key != "kind":
            columns |= columns_of(f"{name}.{key}", item)
    return columns


class Namer:
    """Gives values their columns. Those that differ but look alike, as lambdas do, are numbered."""

    def __init__(self) -> None:
        self._numbers: dict[str, dict[str, int]] = {}

    def columns(self, name: str, value: Any) -> Columns:
        identity = json.dumps(value, default=_identity, skipkeys=True)
        return self._numbered(name, columns_of(name, value), identity)

    def game_columns(self, given: Any, game: Game) -> Columns:
        """The column `game` alone tells games apart, since it is their key in the results."""
        has_kind = isinstance(given, Mapping) and isinstance(given.get("kind"), str)
        is_named = has_kind or isinstance(given, str | os.PathLike | list)
        columns = columns_of("game", given if is_named else "game")
        if has_kind:
            columns["game"] += f" ({label(columns, list(columns)[1:])})"
        return self._numbered("game", columns, game_digest(game))

    def _numbered(self, name: str, columns: Columns, identity: str) -> Columns:
        alike = self._numbers.setdefault(repr(sorted(columns.items())), {})
        number = alike.setdefault(identity, len(alike) + 1)
        return columns if number == 1 else columns | {name: f"{columns[name]} #{number}"}


def differences(rows: Sequence[Columns]) -> list[str]:
    """The columns in which the rows differ."""
    keys = dict.fromkeys(key for row in rows for key in row)
    return [key for key in keys if any(row.get(key) != rows[0].get(key) for row in rows)]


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
        listed = any(str(value).startswith("[") for value in columns.values())
        hint = " To try several values, write {each = [...]}." if listed else ""
        raise ValueError(f"In {label(columns, list(columns))}: {problem}{hint}") from error


def _cell(value: Any) -> Any:
    """A value that JSON and a spreadsheet can hold. A long one is cut, and ends in its hash."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | bool | int | float):
        return value
    if not isinstance(value, list | tuple | dict | np.ndarray):
        return name_of(value)
    text = json.dumps(value, default=name_of, ensure_ascii=False, skipkeys=True)
    return text if len(text) <= LONGEST_VALUE else f"{text[:20]}… #{digest([], text)[:8]}"


def _identity(value: Any) -> int:
    """What tells apart two values of one name: nothing, for data, whose name spells it out."""
    return 0 if isinstance(value, np.ndarray | np.generic | os.PathLike) else id(value)
