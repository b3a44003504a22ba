"""A sweep's manifest: all that decides its numbers, as JSON, which its store keeps beside the runs.

A stored sweep may grow but not change, so the manifest also says how two sweeps differ.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from sacrsa_agents.evaluation.digests import game_digest
from sacrsa_agents.evaluation.measures import notes_on
from sacrsa_agents.evaluation.names import Columns, label
from sacrsa_agents.evaluation.training import Setting
from sacrsa_agents.experiments.specification import Specification
from sacrsa_gym import Game, checks

MAX_RUNS = 20_000_000
BATCHED = "Runs that train together are each charged the seconds of the whole batch."
_NUMBERED = ("game", "listener", "reference", "agent")  # Columns that may end in "#2".

Manifest: TypeAlias = Mapping[str, Any]


def manifest_of(specification: Specification, settings: list[Setting]) -> Manifest:
    """The seeds, the target, a row and the digests of each setting, and the notes for readers."""
    seeds = specification.seed_list()
    if len(settings) * len(seeds) > MAX_RUNS:
        raise ValueError(
            f"The sweep has {len(settings) * len(seeds):,} runs; the limit is {MAX_RUNS:,}. "
            "Split it into several sweeps."
        )
    labels, in_common = _problem_labels([setting.problem.columns for setting in settings])
    rows = [
        {
            "problem": problem,
            "speaker": setting.traits.title,
            "exact": setting.speaker.is_exact,
            **{key: value for key, value in setting.problem.columns.items() if key != "steps"},
            **setting.speaker.columns,
            "budget": setting.steps,
        }
        for setting, problem in zip(settings, labels, strict=True)
    ]
    for (problem, speaker), count in Counter((r["problem"], r["speaker"]) for r in rows).items():
        if count > 1:
            raise ValueError(
                f"The sweep repeats {speaker} on {problem}. List each value once, and give each "
                "agent a label of its own."
            )
    notes = [in_common and f"In every problem: {in_common}."]
    for one in settings:
        notes += [one.traits.note, *notes_on(one.problem.metadata)]
        if one.steps and one.traits.runs > 1 and len(seeds) > 1:
            notes.append(BATCHED)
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


def matches(stored: Manifest, asked: Manifest) -> list[int]:
    """For each stored setting, the number of the same one among those asked for, or else -1."""
    unmatched = defaultdict(list)
    for number, row in enumerate(asked["settings"]):
        unmatched[_identity(row)].append(number)
    numbers = []
    for old, row in enumerate(stored["settings"]):
        # Unnamed games, and functions of one name, are told apart by their digests.
        alike, digests = unmatched[_identity(row)], _digests(stored, old).items()
        same = (at for at, new in enumerate(alike) if digests <= _digests(asked, new).items())
        numbers.append(alike.pop(next(same, 0)) if alike else -1)
    return numbers


def first_difference(
    stored: Manifest, asked: Manifest, numbers: list[int], is_mended: bool
) -> str | None:
    """The first thing that the stored sweep has and the one asked for lacks.

    `numbers` are their `matches`. A user's agent may have other code only if it `is_mended`.
    """
    for old, (row, new) in enumerate(zip(stored["settings"], numbers, strict=True)):
        if new < 0:
            return _nearest_difference(row, asked["settings"])
        for key, digest in _digests(stored, old).items():
            if _digests(asked, new).get(key) != digest and not (key == "agent" and is_mended):
                return f"the {key} {row[key]!r} has changed since they ran"
    if missing := set(stored["seeds"]) - set(asked["seeds"]):
        return f"it has seed {min(missing)}, which this one lacks"
    for key in ("target", "evaluations"):
        if stored[key] != asked[key]:
            return f"it has {key} {stored[key]} where this one has {asked[key]}"
    return None


def from_version_1(manifest: dict[str, Any]) -> dict[str, Any]:
    """Version 1 had digests of listeners alone, and one default floor. Its records are the same."""
    manifest["digests"] = [{"listener": one} for one in manifest.pop("listener_digests")]
    for row, digests in zip(manifest["settings"], manifest["digests"], strict=True):
        row["reward_floor"] = row.get("environment.reward_floor", -20.0)
        # These were scored in another way, so they open but must not be joined by new runs.
        if row.keys() & {"agent.gamma", "agent.target_entropy"} or row["environment"] == "context":
            digests["environment"] = "version 1"
    return manifest


def _problem_labels(all_columns: list[Columns]) -> tuple[list[str], str]:
    """Each problem's name, with what tells it from others of that name; and what all share."""
    problems = list(map(_worth_a_label, all_columns))
    by_name: dict[str | None, list[Columns]] = defaultdict(list)
    for problem in problems:
        by_name[problem.get("name")].append(problem)
    shown = {name: ["name", *_varying(alike)] for name, alike in by_name.items()}
    if shown.get(None) == ["name"]:  # A lone problem with no name is described in full.
        shown[None] = list(by_name[None][0])
    not_shared = [*shown[None], *_varying(problems)] if None in shown else list(problems[0])
    in_common = label(problems[0], [key for key in problems[0] if key not in not_shared])
    return [label(problem, shown[problem.get("name")]) for problem in problems], in_common


def _worth_a_label(columns: Columns) -> Columns:
    """Without what follows from the rest: the floor, a game's arguments and unnamed defaults."""
    unnamed = {key for key in ("game", "listener") if str(columns[key]).startswith("default ")}
    left_out = {"reward_floor", *unnamed}
    return {k: v for k, v in columns.items() if k not in left_out and not k.startswith("game.")}


def _varying(rows: Sequence[Columns]) -> list[str]:
    """The columns in which the rows differ."""
    keys = dict.fromkeys(key for row in rows for key in row)
    return [key for key in keys if any(row.get(key) != rows[0].get(key) for row in rows)]


def _nearest_difference(row: dict[str, Any], others: list[dict[str, Any]]) -> str:
    """How a stored setting differs from the most similar one of `others`."""
    old = _identity(row)
    # The floor follows the temperature, so it counts only if nothing else differs.
    new = min(
        map(_identity, others), key=lambda one: len(dict(one ^ old).keys() - {"reward_floor"})
    )
    keys = [key for key in [*row, *dict(new)] if key in dict(old ^ new)]
    if not keys:
        return f"it has {row['speaker']} on {row['problem']}, which this one lacks"
    had, has = dict(old).get(keys[0]), dict(new).get(keys[0])
    fix = " (the environment's table can set it)" if keys[0] == "reward_floor" else ""
    return f"it has {keys[0]} {had!r} where this one has {has!r}{fix}"


def _identity(row: dict[str, Any]) -> frozenset[tuple[str, Any]]:
    """A setting's columns, without what depends on the other settings: labels, and "#2"."""
    derived = ("problem", "speaker", "exact", "environment.reward_floor")
    return frozenset(
        (key, re.sub(r" #\d+$", "", str(value)) if key in _NUMBERED else value)
        for key, value in ({"gamma": 1} | row).items()
        if key not in derived
    )


def _digests(manifest: Manifest, number: int) -> dict[str, str | None]:
    game = manifest["games"].get(manifest["settings"][number]["game"])
    return {"game": game} | manifest["digests"][number]
