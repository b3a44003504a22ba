"""How a sweep's values are written down: as tidy columns, as short labels and as digests."""

import dis
import hashlib
import inspect
import json
import os
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from numbers import Number
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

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


def digest(arrays: Iterable[ArrayLike], text: str = "") -> str:
    """A short hash of arrays and text."""
    found = hashlib.sha256(text.encode(errors="backslashreplace"))
    for array in arrays:
        found.update(np.ascontiguousarray(array, dtype=np.float64).data)
    return found.hexdigest()[:16]


def game_digest(game: Game) -> str:
    """A hash of everything in a game."""
    return digest([game.truth, game.prior, game.costs], repr((game.utterances, game.meanings)))


def code_digest(maker: Any) -> str:
    """A hash of a user's own agent, so that runs from before and after an edit are not mixed."""
    if str(getattr(maker, "__module__", "")).startswith("sacrsa_agents."):
        return ""
    return digest([], "\n".join(_definitions(maker, set())))


def _definitions(value: Any, seen: set[int]) -> Iterator[str]:
    """The source of a user's class or function, and of the code and the constants that it names."""
    if isinstance(value, str | Number | tuple):
        yield json.dumps(value, default=_name, skipkeys=True)
    elif isinstance(value, partial):
        yield from _definitions((value.args, value.keywords), seen)
        yield from _definitions(value.func, seen)
    elif inspect.isclass(value) or inspect.isfunction(value):
        if id(value) in seen or (seen and _is_installed(value)):
            return
        seen.add(id(value))
        with suppress(OSError, TypeError):  # What is typed at a prompt has no source.
            yield inspect.getsource(value)
        for part in _parts(value):
            yield from _definitions(part, seen)


def _parts(code: Any) -> list[Any]:
    """A class's bases and methods, or what a function reads from outside and never assigns."""
    if inspect.isclass(code):
        return [*code.__bases__, *filter(inspect.isfunction, vars(code).values())]
    outer = inspect.getclosurevars(code)
    assigned = {one.argval for one in dis.get_instructions(code) if "STORE" in one.opname}
    named = sorted({**outer.globals, **outer.nonlocals}.items())
    return [*(code.__defaults__ or ()), *(part for name, part in named if name not in assigned)]


def _is_installed(code: Any) -> bool:
    file = getattr(inspect.getmodule(code), "__file__", None) or ""
    return code.__module__.startswith("sacrsa_") or file.startswith((sys.prefix, sys.base_prefix))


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
    if isinstance(value, partial):
        return _name(value.func)
    return getattr(value, "__name__", type(value).__name__)


def _identity(value: Any) -> int:
    """What tells apart two values of one name: nothing, for data, whose name spells it out."""
    return 0 if isinstance(value, np.ndarray | np.generic | os.PathLike) else id(value)
