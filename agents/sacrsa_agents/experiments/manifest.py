"""A sweep's manifest: all that decides its numbers, as JSON, and whether it extends another."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from sacrsa_agents.experiments.labels import Columns, differences, game_digest, label
from sacrsa_agents.experiments.settings import Setting
from sacrsa_agents.experiments.specification import Specification
from sacrsa_agents.experiments.store import Store
from sacrsa_agents.measures import notes_on
from sacrsa_gym import Game, checks

MAX_RUNS = 20_000_000
BATCHED = "Runs that train together are each charged the seconds of the whole batch."


def describe_sweep(specification: Specification, settings: list[Setting]) -> dict[str, Any]:
    """The manifest."""
    seeds = specification.seed_list()
    if len(settings) * len(seeds) > MAX_RUNS:
        raise ValueError(
            f"The sweep has {len(settings) * len(seeds):,} runs; the limit is {MAX_RUNS:,}. "
            "Split it into several sweeps."
        )
    problems = [_worth_a_label(setting.problem.columns) for setting in settings]
    by_name: dict[str | None, list[Columns]] = {}
    for problem in problems:
        by_name.setdefault(problem.get("name"), []).append(problem)
    # A label gives the problem's name, and what tells it from others of that name.
    keys = {name: ["name", *differences(alike)] for name, alike in by_name.items()}
    if keys.get(None) == ["name"]:
        keys[None] = list(by_name[None][0])
    rows = [
        {
            "problem": label(problem, keys[problem.get("name")]),
            "speaker": setting.traits.title,
            "exact": setting.speaker.is_exact,
            **{key: value for key, value in setting.problem.columns.items() if key != "steps"},
            **setting.speaker.columns,
            "budget": setting.steps,
        }
        for setting, problem in zip(settings, problems, strict=True)
    ]
    for (problem, speaker), count in Counter((r["problem"], r["speaker"]) for r in rows).items():
        if count > 1:
            raise ValueError(
                f"The sweep repeats {speaker} on {problem}. List each value once, and give each "
                "agent a label of its own."
            )
    shared = [key for key in problems[0] if key not in ["name", *differences(problems)]]
    in_common = label(problems[0], [key for key in shared if key not in keys.get(None, shared)])
    notes = [in_common and f"In every problem: {in_common}."]
    for one in settings:
        notes += [one.traits.note, *notes_on(one.problem.metadata)]
        notes += [BATCHED] * (one.steps > 0 and one.traits.runs > 1 and len(seeds) > 1)
    return {
        "seeds": seeds,
        "target": checks.number("target", specification.target, low=0),
        "evaluations": checks.integer("evaluations", specification.evaluations, 1, 10_000),
        "games": {name: game_digest(game) for name, game in games_of(settings).items()},
        "settings": rows,
        "digests": [one.problem.digests | {"agent": one.speaker.digest} for one in settings],
        "notes": list(filter(None, dict.fromkeys(notes))),
    }


def games_of(settings: list[Setting]) -> dict[str, Game]:
    """The games, by name."""
    problems = (setting.problem for setting in settings)
    return {one.columns["game"]: one.game for one in problems if one.game is not None}


def numbers_in(
    asked: Mapping[str, Any], stored: Mapping[str, Any], store: Store, is_mended: bool
) -> list[int]:
    """The number that each stored setting has in the sweep asked for, which must contain them all.

    The code of a user's agent may have changed only if it `is_mended`.
    """
    places = {_identity(row): number for number, row in enumerate(asked["settings"])}
    with store.reading():
        numbers = [places.get(_identity(row), -1) for row in stored["settings"]]
        difference = _difference(stored, asked, numbers, is_mended)
    if difference:
        raise ValueError(
            f"{store.place} holds the runs of a different sweep: {difference}. Nothing was "
            "changed. A sweep may add seeds and settings to a folder; for any other change, choose "
            "another folder, or delete this one to start again."
        )
    return numbers


def _worth_a_label(columns: Columns) -> Columns:
    """Without what follows from the rest: the floor, a game's arguments and unnamed defaults."""
    unnamed = {key for key in ("game", "listener") if str(columns[key]).startswith("default ")}
    left_out = {"reward_floor", *unnamed}
    return {k: v for k, v in columns.items() if k not in left_out and not k.startswith("game.")}


def _identity(row: Columns) -> frozenset[tuple[str, Any]]:
    """A setting's columns, without its labels, which depend on the other settings."""
    derived = ("problem", "speaker", "exact", "environment.reward_floor")
    return frozenset(item for item in ({"gamma": 1} | row).items() if item[0] not in derived)


def _difference(
    stored: Mapping[str, Any], asked: Mapping[str, Any], numbers: list[int], is_mended: bool
) -> str | None:
    for name, digest in stored["games"].items():
        if asked["games"].get(name, digest) != digest:
            return f"the game {name!r} has changed since they ran"
    for row, digests, number in zip(stored["settings"], stored["digests"], numbers, strict=True):
        if number < 0:
            old = _identity(row)
            new = min(map(_identity, asked["settings"]), key=lambda one: len(one ^ old))
            key = next(key for key in [*row, *dict(new)] if key in dict(old ^ new))
            return f"it has {key} {dict(old).get(key)!r} where this one has {dict(new).get(key)!r}"
        for key, digest in digests.items():
            if asked["digests"][number].get(key) != digest and not (key == "agent" and is_mended):
                return f"the {key} {row[key]!r} has changed since they ran"
    if missing := set(stored["seeds"]) - set(asked["seeds"]):
        return f"it has seed {min(missing)}, which this one lacks"
    for key in ("target", "evaluations"):
        if stored[key] != asked[key]:
            return f"it has {key} {stored[key]} where this one has {asked[key]}"
    return None
