"""A sweep as data: its keys, its TOML file, and the grid that they spell out."""

import math
import os
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from sacrsa_gym import checks

FILE_VERSION = 1
MAX_FILE_BYTES = 10_000_000
MAX_SETTINGS = 100_000
MAX_SEEDS = 1_000_000
MAX_STEPS = 10**10
MAX_NESTING = 20


@dataclass(frozen=True)
class Grid:
    """Every combination of the first six fields is a setting, which runs once for each seed.

    Each of the six takes one value or a list. Inside a table, `{"each": [...]}` in place of a
    value makes one table for each.

    Attributes:
        games: Whatever `game=` takes, or `{"kind": "random", ...}` for `Game.random`.
        environments: Short names, or tables with "kind" and the environment's options.
        listeners: Whatever `listener=` takes.
        agents: Names, classes or "module:name", or tables with "kind" and the agent's settings.
            By default, those that fit each environment.
        temperatures: Weights of the entropy.
        steps: Environment steps for each run. The default depends on the environment.
        seeds: How many, counted from 0, or a list.
        target: The regret whose steps and seconds are recorded.
        evaluations: How many times, at most, each run is scored while it trains.
    """

    games: Any = None
    environments: Any = "referential"
    listeners: Any = None
    agents: Any = None
    temperatures: Any = 1.0
    steps: Any = None
    seeds: Any = 5
    target: float = 0.01
    evaluations: int = 40

    def axis(self, name: str) -> list[Any]:
        """The values along one of the first six fields."""
        values = _listed(getattr(self, name))
        if not values:
            raise ValueError(f"{name} is empty. Give at least one, or leave it out.")
        check_count(sum(_count(value, name) for value in values))
        return [variant for value in values for variant in _variants(value)]

    def seed_list(self) -> tuple[int, ...]:
        """The seeds, checked."""
        if not _is_list(self.seeds):
            return tuple(range(checks.integer("seeds", self.seeds, 1, MAX_SEEDS)))
        checks.integer("The number of seeds", len(self.seeds), 1, MAX_SEEDS)
        seeds = tuple(checks.integer("Each of seeds", seed, 0, 2**32 - 1) for seed in self.seeds)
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


def kind_and_settings(axis: str, value: Any) -> tuple[Any, dict[str, Any]]:
    """A bare name, or a table with "kind", as the name and the rest."""
    if not isinstance(value, Mapping):
        return value, {}
    if "kind" not in value:
        raise ValueError(f"Each table in {axis} needs a 'kind'; this one has only {list(value)}.")
    return value["kind"], {key: item for key, item in value.items() if key != "kind"}


def checked_steps(steps: Any) -> int | None:
    """A budget of steps, which may be written as 1e5, or None for the default."""
    return None if steps is None else checks.count("steps", steps, 1, MAX_STEPS)


def check_count(*lengths: int) -> None:
    """Refuse a grid with axes of these lengths before it is spelled out."""
    if (settings := min(math.prod(lengths), 10**18)) > MAX_SETTINGS:
        raise ValueError(
            f"The grid has {settings:,} settings or more; the limit is {MAX_SETTINGS:,}. "
            "Split it into several sweeps."
        )


def _is_list(value: object) -> bool:
    return isinstance(value, list | tuple | range) or (
        isinstance(value, np.ndarray) and value.ndim == 1
    )


def _listed(value: Any) -> list[Any]:
    if not _is_list(value):
        return [value]
    check_count(len(value))
    return value.tolist() if isinstance(value, np.ndarray) else list(value)


def _count(value: Any, place: str, depth: int = 0) -> int:
    """How many variants `value` has. This is also where the use of "each" is checked."""
    if depth > MAX_NESTING:
        raise ValueError(f"{place} is nested more than {MAX_NESTING} deep.")
    if isinstance(value, list):
        return math.prod(_count(item, place, depth + 1) for item in value)
    if not isinstance(value, Mapping):
        return 1
    if not _is_each(value):
        return math.prod(_count(item, f"{place}.{key}", depth + 1) for key, item in value.items())
    if not (_is_list(value["each"]) and len(value["each"])):
        raise ValueError(f"{place}: each must be a list of values, as in {{each = [0.1, 0.2]}}.")
    return sum(_count(item, place, depth + 1) for item in _listed(value["each"]))


def _variants(value: Any) -> Iterator[Any]:
    if isinstance(value, list):
        yield from map(list, product(*map(_variants, value)))
    elif not isinstance(value, Mapping):
        yield value
    elif _is_each(value):
        for item in _listed(value["each"]):
            yield from _variants(item)
    else:
        for items in product(*map(_variants, value.values())):
            yield dict(zip(value, items, strict=True))


def _is_each(table: Mapping[Any, Any]) -> bool:
    return len(table) == 1 and "each" in table
