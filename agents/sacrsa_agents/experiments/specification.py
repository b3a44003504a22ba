"""What a sweep is asked to run: its keys, its TOML file, and the settings that they spell out."""

import math
import os
import tomllib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from sacrsa_agents.evaluation.names import Columns, Names, blaming, imported
from sacrsa_agents.evaluation.problems import Environment, environments_of, problems_of
from sacrsa_agents.evaluation.speakers import SPEAKERS, names_that_fit, read_speaker
from sacrsa_agents.evaluation.training import Setting
from sacrsa_gym import checks

FILE_VERSION = 1
MAX_FILE_BYTES = 10_000_000
MAX_SETTINGS = 100_000
MAX_SEEDS = 1_000_000
MAX_NESTING = 20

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

    def settings(self, names: Names, default_agents: Iterable[str] = SPEAKERS) -> list[Setting]:
        """Each speaker on each problem that it fits. Any mistake raises ValueError here."""
        settings: list[Setting] = []
        misfits: dict[str, Environment] = {}
        for name_column, grid in self._grids():
            are_named = grid["agents"][0] is not None
            entries = grid["agents"] if are_named else default_agents
            speakers = [read_speaker(entry, names, self.device) for entry in entries]
            for environment in environments_of(grid, names):
                fitting = {}
                for speaker in speakers:
                    traits = speaker.traits_in(environment)
                    if traits and (are_named or traits.by_default):
                        fitting[speaker] = traits
                    elif are_named:
                        misfits[speaker.name] = environment
                if not fitting:
                    raise _misfit(speakers[0].name, environment)
                named = replace(environment, columns=name_column | environment.columns)
                for problem in problems_of(named, grid, names):
                    for speaker, traits in fitting.items():
                        if are_named or traits.takes_reference or problem.reference is None:
                            settings.append(Setting(problem, speaker, traits))
                    _check_count(len(settings))
        for unused in misfits.keys() - {setting.speaker.name for setting in settings}:
            raise _misfit(unused, misfits[unused])
        return settings

    def seed_list(self) -> list[int]:
        """The seeds, checked."""
        if not _is_list(self.seeds):
            return list(range(checks.integer("seeds", self.seeds, 1, MAX_SEEDS)))
        checks.integer("The number of seeds", len(self.seeds), 1, MAX_SEEDS)
        seeds = [checks.integer("Each of seeds", seed, 0, 2**32 - 1) for seed in self.seeds]
        if len(set(seeds)) < len(seeds):
            raise ValueError("seeds repeats a seed, which would count one run twice.")
        return seeds

    def _grids(self) -> Iterator[tuple[Columns, dict[str, list[Any]]]]:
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
            _check_count(math.prod(map(len, (shared | own).values())))
            yield {"name": str(entry["name"])} if "name" in entry else {}, shared | own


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


def try_agents(settings: list[Setting]) -> None:
    """Build an agent for each value of each agent setting: not for each combination of them."""
    tried: set[object] = set()
    temperatures = [one.problem.temperature for one in settings]
    extremes = {min(temperatures), max(temperatures)}
    for setting in settings:
        speaker, problem = setting.speaker, setting.problem
        where = (speaker.name, problem.columns["environment"], problem.metadata.get("open_seat"))
        objective = (problem.gamma == 1, problem.reference is None)
        values = [*speaker.columns.items(), *(extremes & {problem.temperature}), objective]
        untried = {(where, value) for value in values} - tried
        if untried and not speaker.is_exact:
            tried |= untried
            with blaming(speaker.columns):
                setting.build(problem.make(setting.copies), problem.temperature, seed=0)


def _misfit(agent: str, environment: Environment) -> ValueError:
    return ValueError(
        f"{agent} does not fit the {environment.columns['environment']} environment. "
        f"Choose from: {', '.join(names_that_fit(environment))}."
    )


def _check_count(settings: int) -> None:
    """Refuse a sweep of too many settings, before they are spelled out."""
    if settings > MAX_SETTINGS:
        raise ValueError(
            f"The grid has {min(settings, 10**18):,} settings or more; the limit is "
            f"{MAX_SETTINGS:,}. Split it into several sweeps."
        )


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
    _check_count(len(value))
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
            _check_count(len(variants))
        return variants
    items = value.items() if isinstance(value, Mapping) else enumerate(value)
    options = [_variants(item, f"{place}.{key}", depth + 1) for key, item in items]
    _check_count(math.prod(map(len, options)))
    if isinstance(value, list):
        return [list(chosen) for chosen in product(*options)]
    return [dict(zip(value, chosen, strict=True)) for chosen in product(*options)]
