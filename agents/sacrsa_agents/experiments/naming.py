"""Names for the values in a grid: tidy columns, short labels and digests."""

import hashlib
import json
import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from sacrsa_gym import Game

Columns: TypeAlias = dict[str, Any]
LONGEST_VALUE = 60


def columns_of(name: str, value: Any) -> Columns:
    """`{"kind": "noisy", "noise": 0.1}` as the columns `name` and `name.noise`, and so on down."""
    if not isinstance(value, Mapping):
        return {name: _cell(value)}
    if "kind" not in value:
        return {name: _cell(dict(value))}
    columns = {name: _cell(value["kind"])}
    for key, item in value.items():
        if key != "kind":
            columns |= columns_of(f"{name}.{key}", item)
    return columns


def told_apart(name: str, values: Iterable[Any]) -> list[Columns]:
    """The columns of each value. Those that would be equal, as two lambdas are, get a number."""
    described = [columns_of(name, value) for value in values]
    seen: Counter[str] = Counter()
    for columns in described:
        key = repr(sorted(columns.items()))
        seen[key] += 1
        if seen[key] > 1:
            columns[name] = f"{columns[name]} #{seen[key]}"
    return described


def differences(rows: Sequence[Columns]) -> list[str]:
    """The columns in which the rows differ."""
    keys = dict.fromkeys(key for row in rows for key in row)
    return [key for key in keys if any(row.get(key) != rows[0].get(key) for row in rows)]


def label(columns: Columns, keys: Sequence[str]) -> str:
    """Those of `keys` that `columns` has, as "noisy, noise=0.1"."""
    leaves = Counter(key.rpartition(".")[2] for key in keys)
    parts = []
    for key in keys:
        if key in columns:
            value, leaf = columns[key], key.rpartition(".")[2]
            text = f"{value:.10g}" if isinstance(value, float) else str(value)
            speaks_for_itself = key in ("game", "environment", "listener")
            parts.append(
                text if speaks_for_itself else f"{key if leaves[leaf] > 1 else leaf}={text}"
            )
    return ", ".join(parts)


def digest(arrays: Iterable[ArrayLike], text: str = "") -> str:
    """A short hash of arrays and text."""
    found = hashlib.sha256(text.encode(errors="backslashreplace"))
    for array in arrays:
        found.update(np.ascontiguousarray(array, dtype=np.float64).data)
    return found.hexdigest()[:16]


def game_digest(game: Game) -> str:
    """A hash of everything in a game."""
    return digest([game.truth, game.prior, game.costs], repr((game.utterances, game.meanings)))


def _cell(value: Any) -> Any:
    """A value that JSON and a spreadsheet can hold. A long one is cut, and ends in its hash."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | bool | int | float):
        return value
    if not isinstance(value, list | tuple | dict | np.ndarray):
        return _name(value)
    text = json.dumps(value, default=_name, ensure_ascii=False, skipkeys=True)
    return text if len(text) <= LONGEST_VALUE else f"{text[:20]}… #{digest([], text)[:8]}"


def _name(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return getattr(value, "__name__", type(value).__name__)
