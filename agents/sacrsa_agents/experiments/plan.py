"""A sweep spelled out as settings, each one speaker on one problem, and the manifest of them."""

import inspect
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec, load_env_creator

from sacrsa_agents.core.traits import Traits, declares_traits, table_cells
from sacrsa_agents.exact import is_exact
from sacrsa_agents.experiments.digests import (
    code_digest,
    game_digest,
    listener_digest,
    reference_digest,
)
from sacrsa_agents.experiments.specification import (
    MAX_STEPS,
    Columns,
    Names,
    Specification,
    bounded,
    label,
    split_kind,
)
from sacrsa_agents.measures import is_pair, notes_on
from sacrsa_agents.plugin import build_agent, calls_back, takes_keyword
from sacrsa_agents.registry import SPEAKERS, TWO_PLAYER_GAMES, imported
from sacrsa_gym import Game, checks, optimum
from sacrsa_gym.envs import ENVIRONMENTS, harmless_floor
from sacrsa_gym.policies import probability_function

MAX_RUNS = 20_000_000
STEPS_PER_CELL = 40  # Of a table, in the default budget.
FEW_COPIES = 16
FEWEST_STEPS_A_COPY = 64
BATCHED = "Runs that train together are each charged the seconds of the whole batch."


@dataclass(frozen=True)
class Problem:
    """An environment and an objective. `digests` are hashes of what the `columns` do not show.

    In any worker, `make(copies)` gives a fresh vector environment, and `make(None)` a single one.
    """

    make: partial[Any]
    objective: dict[str, Any]
    columns: Columns
    digests: dict[str, str]
    game: Game | None
    metadata: dict[str, Any]
    usual_steps: int


@dataclass(frozen=True, eq=False)
class Speaker:
    """An entry of `agents`. Its `label`, `steps` and `num_envs` are for the sweep, if given."""

    maker: Any
    settings: dict[str, Any]
    columns: Columns
    digest: str
    label: str | None
    steps: int | None
    num_envs: int | None

    @property
    def name(self) -> str:
        return self.columns["agent"]


@dataclass(frozen=True)
class Setting:
    """One speaker on one problem."""

    problem: Problem
    speaker: Speaker
    traits: Traits

    @property
    def steps(self) -> int:
        if is_exact(self.speaker.maker):
            return 0
        given = self.speaker.steps or self.problem.columns.get("steps")
        return given or self.traits.steps or self.problem.usual_steps

    @property
    def copies(self) -> int | None:
        """Of the environment, for one run. Too many would spend a small budget on the warm-up."""
        if self.speaker.num_envs or self.traits.copies is None:
            return self.speaker.num_envs
        return min(self.traits.copies, max(FEW_COPIES, self.steps // FEWEST_STEPS_A_COPY))

    def build(self, env: Any, temperature: Any, seed: Any) -> Any:
        """An untrained agent, for problems of this temperature: a number, or one for each run."""
        temperature = temperature + self.traits.least_temperature * (temperature == 0)
        arguments = self.problem.objective | {"temperature": temperature} | self.speaker.settings
        if arguments["reference"] is not None and not declares_traits(self.speaker.maker):
            arguments["reference"] = probability_function(arguments["reference"], env, "reference")
        return build_agent(self.speaker.maker, env, seed=seed, **arguments)


def settings_of(
    specification: Specification, names: Names, default_agents: Iterable[str] = SPEAKERS
) -> list[Setting]:
    """Every setting of a sweep. Any mistake in it raises ValueError here."""
    settings: list[Setting] = []
    misfits: dict[str, tuple[str, Any]] = {}
    for name_column, grid in specification.grids():
        are_named = grid["agents"][0] is not None
        entries = grid["agents"] if are_named else default_agents
        speakers = [_speaker(entry, specification.device, names) for entry in entries]
        for make, env, columns in _environments(grid, names):
            fitting = {}
            for speaker in speakers:
                traits = _traits(speaker, make, env)
                if traits and (are_named or traits.by_default):
                    fitting[speaker] = traits
                elif are_named:
                    misfits[speaker.name] = columns["environment"], env
            if not fitting:
                raise _misfit(speakers[0].name, columns["environment"], env)
            for problem in _problems(make, env, name_column | columns, grid, names):
                for speaker, traits in fitting.items():
                    if are_named or traits.takes_reference or "reference" not in problem.columns:
                        settings.append(Setting(problem, speaker, traits))
                bounded(len(settings))
    for unused in misfits.keys() - {setting.speaker.name for setting in settings}:
        raise _misfit(unused, *misfits[unused])
    return settings


def manifest_of(specification: Specification, settings: list[Setting]) -> dict[str, Any]:
    """All that decides a sweep's numbers, as JSON: what its store keeps beside the runs."""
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
            "exact": is_exact(setting.speaker.maker),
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


def try_agents(settings: list[Setting]) -> None:
    """Build an agent for each value of each agent setting: not for each combination of them."""
    tried: set[object] = set()
    temperatures = [one.problem.columns["temperature"] for one in settings]
    extremes = {min(temperatures), max(temperatures)}
    for setting in settings:
        speaker, problem = setting.speaker, setting.problem.columns
        where = (speaker.name, problem["environment"], setting.problem.metadata.get("open_seat"))
        objective = (problem.get("gamma", 1) == 1, "reference" in problem)
        values = [*speaker.columns.items(), *(extremes & {problem["temperature"]}), objective]
        untried = {(where, value) for value in values} - tried
        if untried and not is_exact(speaker.maker):
            tried |= untried
            with _blaming(speaker.columns):
                env = setting.problem.make(setting.copies)
                setting.build(env, problem["temperature"], 0)


def _environments(
    grid: dict[str, list[Any]], names: Names
) -> Iterator[tuple[partial[Any], Any, Columns]]:
    """For each environment: what makes it, one that is made so that mistakes show, its columns."""
    for given_game in grid["game"]:
        game, game_columns = (
            (None, {"game": None}) if given_game is None else names.game(given_game)
        )
        for given_listener in grid["listener"]:
            with _blaming(listener_columns := names.columns("listener", given_listener)):
                listener = None if given_listener is None else names.listener(given_listener)
            for entry in grid["environment"]:
                columns = game_columns | names.columns("environment", entry) | listener_columns
                with _blaming(columns):
                    make, defaults = _maker(entry, game=game, listener=listener)
                    env = make()
                yield make, env, columns | defaults


def _maker(entry: Any, **parts: Any) -> tuple[partial[Any], Columns]:
    """What makes an entry of `environments`, and the defaults of its `parts` that are None."""
    kind, options = split_kind("environments", entry)
    if checks.one_of("environment", kind, ENVIRONMENTS | TWO_PLAYER_GAMES) in TWO_PLAYER_GAMES:
        spec = rules = imported(TWO_PLAYER_GAMES[kind])
    else:
        spec = gym.spec(ENVIRONMENTS[kind])
        rules = load_env_creator(spec.kwargs["dynamics"])
    accepted, defaults = inspect.signature(rules).parameters, {}
    for name, part in parts.items():
        if name in options:
            raise ValueError(f"{name} is not an option of the environment; give it apart.")
        if part is not None:
            options[name] = part
        elif name in accepted:
            usual = accepted[name].default
            defaults[name] = usual if type(usual) is str else f"default {kind} {name}"
    for name in options:
        checks.one_of("option", name, [one for one in accepted if one != "split"])
    return partial(_make, spec, **options), defaults


def _make(spec: Any, copies: int | None = 1, /, **options: Any) -> Any:
    if not isinstance(spec, EnvSpec):  # It is the class of a two-player game.
        return spec(**options)
    if copies is None:
        return gym.make(spec, **options)
    return gym.make_vec(spec, num_envs=copies, **options)


def _problems(
    make: partial[Any], env: Any, columns: Columns, grid: dict[str, list[Any]], names: Names
) -> Iterator[Problem]:
    """One environment with each budget, gamma, reference and temperature."""
    game = env.lexicon if is_pair(env.metadata) else env.game
    usual_steps = max(env.metadata["default_steps"], STEPS_PER_CELL * table_cells(env))
    temperatures = [_temperature(asked, env) for asked in grid["temperature"]]
    floors = _floors(make, env, temperatures)
    listener = "" if is_pair(env.metadata) else listener_digest(env, make)

    for steps, gamma, given in product(grid["steps"], grid["gamma"], grid["reference"]):
        reference, digests = names.code(given), {"listener": listener, "reference": ""}
        own: Columns = {}
        if gamma is not None:
            own["gamma"] = checks.number("gamma", gamma, 0, 1)
        if reference is not None:
            with _blaming(reference_columns := names.columns("reference", given)):
                digests["reference"] = reference_digest(reference, make)
            own |= reference_columns
        if steps is not None:
            own["steps"] = checks.count("steps", steps, 1, MAX_STEPS)
        for temperature, (floored, floor) in zip(temperatures, floors, strict=True):
            aim = {
                "gamma": own.get("gamma", 1.0),
                "reference": reference,
                "temperature": temperature,
            }
            row = columns | {"temperature": temperature} | own | floor
            yield Problem(floored, aim, row, digests, game, env.metadata, usual_steps)


def _temperature(asked: Any, env: Any) -> float:
    if asked is None:
        return float(env.metadata["temperature"])
    temperature = checks.number("temperature", asked, low=0)
    if temperature == 0 and not is_pair(env.metadata):
        optimum(env, 0)  # This raises where there is none.
    return temperature


def _floors(
    make: partial[Any], env: Any, temperatures: list[float]
) -> list[tuple[partial[Any], Columns]]:
    """For each temperature, `make` with a reward floor that is low enough, and the floor's column.

    Runs train together only if they share a `make`, so each floor suits the next power of two.
    """
    if "reward_floor" not in env.metadata:
        return [(make, {})] * len(temperatures)
    powers = [2.0 ** math.ceil(math.log2(max(one, 1))) for one in temperatures]
    by_power = {}
    for power in set(powers):
        floor = {"reward_floor": make.keywords.get("reward_floor", harmless_floor(env, power))}
        by_power[power] = partial(make, **floor), floor
    return [by_power[power] for power in powers]


def _speaker(entry: Any, device: str | None, names: Names) -> Speaker:
    columns = names.columns("agent", entry)
    with _blaming(columns):
        kind, settings = split_kind("agents", entry)
        if not callable(maker := names.code(kind)):
            maker = imported(SPEAKERS[checks.one_of("agent", kind, SPEAKERS)])
        elif declares_traits(maker):  # One of ours, given as itself, goes by its usual name.
            usual = (name for name, path in SPEAKERS.items() if path.endswith(f":{maker.__name__}"))
            columns["agent"] = next(usual, columns["agent"])
        if "seed" in settings:
            raise ValueError("seed is set for all agents at once, not among one agent's settings.")
        title = str(settings.pop("label")) if "label" in settings else None
        if is_exact(maker) and settings:
            raise ValueError(f"{kind} is computed, so it takes no settings; remove {[*settings]}.")
        steps, num_envs = (
            checks.count(key, settings.pop(key), 1, most) if key in settings else None
            for key, most in (("steps", MAX_STEPS), ("num_envs", 100_000))
        )
        if device is not None and "device" in inspect.signature(maker).parameters:
            settings.setdefault("device", device)
        return Speaker(maker, settings, columns, code_digest(maker), title, steps, num_envs)


def _traits(speaker: Speaker, make: partial[Any], env: Any) -> Traits | None:
    """How the speaker trains in this environment, or None if it does not fit."""
    if declares_traits(speaker.maker):
        traits = speaker.maker.traits(env, speaker.settings)
    else:
        traits = None if is_pair(env.metadata) else _guessed_traits(speaker, make)
    if traits is None:
        return None
    own_settings = label(speaker.columns, list(speaker.columns)[1:])
    batches = env.metadata.get("independent_copies", True) and "temperature" not in speaker.settings
    return replace(
        traits,
        title=speaker.label or f"{traits.title} {own_settings}".rstrip(),
        runs=traits.runs if batches else 1,
    )


def _guessed_traits(speaker: Speaker, make: partial[Any]) -> Traits:
    """A user's agent gets a single environment, unless it has our agents' interface."""
    if hasattr(speaker.maker, "learn") and not takes_keyword(speaker.maker.learn, "callback"):
        return Traits(speaker.name)  # A class shows this without being built.
    arguments = {"temperature": 1.0, "seed": 0} | speaker.settings
    with suppress(Exception):  # Most refuse a vector environment, each in its own way.
        if calls_back(build_agent(speaker.maker, make(FEW_COPIES), **arguments)):
            return Traits(speaker.name, FEW_COPIES)
    return Traits(speaker.name)


def _misfit(agent: str, environment: str, env: Any) -> ValueError:
    fitting = [name for name, path in SPEAKERS.items() if imported(path).traits(env, {})]
    return ValueError(
        f"{agent} does not fit the {environment} environment. Choose from: {', '.join(fitting)}."
    )


def _problem_labels(all_columns: list[Columns]) -> tuple[list[str], str]:
    """Each problem's name, with what tells it from others of that name; and what all share."""
    problems = list(map(_worth_a_label, all_columns))
    by_name: dict[str | None, list[Columns]] = defaultdict(list)
    for problem in problems:
        by_name[problem.get("name")].append(problem)
    shown = {name: ["name", *_differences(alike)] for name, alike in by_name.items()}
    if shown.get(None) == ["name"]:  # A lone problem with no name is described in full.
        shown[None] = list(by_name[None][0])
    not_shared = [*shown[None], *_differences(problems)] if None in shown else list(problems[0])
    in_common = label(problems[0], [key for key in problems[0] if key not in not_shared])
    return [label(problem, shown[problem.get("name")]) for problem in problems], in_common


def _worth_a_label(columns: Columns) -> Columns:
    """Without what follows from the rest: the floor, a game's arguments and unnamed defaults."""
    unnamed = {key for key in ("game", "listener") if str(columns[key]).startswith("default ")}
    left_out = {"reward_floor", *unnamed}
    return {k: v for k, v in columns.items() if k not in left_out and not k.startswith("game.")}


def _differences(rows: Sequence[Columns]) -> list[str]:
    """The columns in which the rows differ."""
    keys = dict.fromkeys(key for row in rows for key in row)
    return [key for key in keys if any(row.get(key) != rows[0].get(key) for row in rows)]


@contextmanager
def _blaming(columns: Columns) -> Iterator[None]:
    """Say which part of the sweep an error belongs to. It may come from a user's own code."""
    try:
        yield
    except Exception as error:
        problem = error if isinstance(error, ValueError) else f"{type(error).__name__}: {error}."
        listed = any(str(value).startswith("[") for value in columns.values())
        hint = " To try several values, write {each = [...]}." if listed else ""
        raise ValueError(f"In {label(columns, list(columns))}: {problem}{hint}") from error
