"""A sweep spelled out as settings, with every check that can be made before anything runs."""

import inspect
import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec, load_env_creator

from sacrsa_agents.core.traits import Traits, declares_traits, table_cells
from sacrsa_agents.exact import ExactSpeaker
from sacrsa_agents.experiments.labels import Columns, Namer, blaming, code_digest, digest, label
from sacrsa_agents.experiments.specification import Sources, Specification, bounded, split_kind
from sacrsa_agents.measures import is_pair
from sacrsa_agents.plugin import build_agent, calls_back
from sacrsa_agents.registry import SPEAKERS, TWO_PLAYER_GAMES, imported
from sacrsa_gym import Game, checks, optimum
from sacrsa_gym.envs import ENVIRONMENTS, harmless_floor
from sacrsa_gym.policies import probability_function

MAX_STEPS = 10**10
STEPS_PER_CELL = 40
CALLBACK_COPIES = 16


@dataclass(frozen=True, eq=False)
class Environment:
    """How any worker makes an environment: from Gymnasium's spec, or a two-player game's class."""

    maker: Any
    arguments: dict[str, Any]

    def make(self, copies: int | None = 1, **changes: Any) -> Any:
        """A fresh vector environment, or a single one if `copies` is None."""
        arguments = self.arguments | changes
        if not isinstance(self.maker, EnvSpec):
            return self.maker(**arguments)
        if copies is None:
            return gym.make(self.maker, **arguments)
        return gym.make_vec(self.maker, num_envs=copies, **arguments)


@dataclass(frozen=True, eq=False)
class Speaker:
    """An entry of `agents`. `options` are the keys of its table that are meant for the sweep."""

    maker: Any
    settings: dict[str, Any]
    options: dict[str, Any]
    columns: Columns
    digest: str

    @property
    def name(self) -> str:
        return self.columns["agent"]

    @property
    def is_exact(self) -> bool:
        return isinstance(self.maker, type) and issubclass(self.maker, ExactSpeaker)


@dataclass(frozen=True)
class Problem:
    """An environment and an objective. `digests` are hashes of what the `columns` do not show."""

    environment: Environment
    objective: dict[str, Any]
    columns: Columns
    digests: dict[str, str]
    game: Game | None
    metadata: dict[str, Any]
    usual_steps: int


@dataclass(frozen=True)
class Setting:
    """One speaker on one problem."""

    problem: Problem
    speaker: Speaker
    traits: Traits

    @property
    def steps(self) -> int:
        given = self.speaker.options.get("steps") or self.problem.columns.get("steps")
        usual = self.traits.steps or self.problem.usual_steps
        return 0 if self.speaker.is_exact else given or usual

    def build(self, env: Any, temperature: Any, seed: Any) -> Any:
        """An untrained agent, for problems of this temperature: a number, or one for each run."""
        temperature = temperature + self.traits.least_temperature * (temperature == 0)
        arguments = self.problem.objective | {"temperature": temperature} | self.speaker.settings
        if arguments["reference"] is not None and not declares_traits(self.speaker.maker):
            arguments["reference"] = probability_function(arguments["reference"], env, "reference")
        return build_agent(self.speaker.maker, env, seed=seed, **arguments)


def settings_of(
    specification: Specification, sources: Sources, default_agents: Iterable[str] = SPEAKERS
) -> list[Setting]:
    """Every setting of a sweep. Any mistake in it raises ValueError here."""
    namer, settings = Namer(), list[Setting]()
    misfits: dict[str, tuple[Any, Columns]] = {}
    for name, grid in specification.grids():
        named = grid["agents"][0] is not None
        entries = grid["agents"] if named else list(default_agents)
        speakers = [_speaker(entry, specification.device, sources, namer) for entry in entries]
        for environment, env, columns in _environments(grid, sources, namer):
            fitting = {one: _traits(one, environment, env) for one in speakers}
            taking = {k: v for k, v in fitting.items() if v and (named or v.by_default)}
            if not taking:
                raise _misfit(speakers[0].name, env, columns)
            misfits |= {one.name: (env, columns) for one in speakers if named and one not in taking}
            for problem in _problems(environment, env, name | columns, grid, sources, namer):
                for speaker, traits in taking.items():
                    if named or traits.takes_reference or "reference" not in problem.columns:
                        settings.append(Setting(problem, speaker, traits))
                bounded(len(settings))
    for unused in misfits.keys() - {setting.speaker.name for setting in settings}:
        raise _misfit(unused, *misfits[unused])
    return settings


def _speaker(entry: Any, device: str | None, sources: Sources, namer: Namer) -> Speaker:
    columns = namer.columns("agent", entry)
    with blaming(columns):
        kind, settings = split_kind("agents", entry)
        if not callable(maker := sources.code(kind)):
            maker = imported(SPEAKERS[checks.one_of("agent", kind, SPEAKERS)])
        elif declares_traits(maker):  # One of ours, given as itself, goes by its usual name.
            names = (name for name, path in SPEAKERS.items() if path.endswith(f":{maker.__name__}"))
            columns["agent"] = next(names, columns["agent"])
        if "seed" in settings:
            raise ValueError("seed is set for all agents at once, not among one agent's settings.")
        options = {"label": str(settings.pop("label"))} if "label" in settings else {}
        speaker = Speaker(maker, settings, options, columns, code_digest(maker))
        if speaker.is_exact and settings:
            raise ValueError(f"{kind} is computed, so it takes no settings; remove {[*settings]}.")
        for key, most in (("steps", MAX_STEPS), ("num_envs", 100_000)):
            if key in settings:
                speaker.options[key] = checks.count(key, settings.pop(key), 1, most)
        if device is not None and "device" in inspect.signature(maker).parameters:
            settings.setdefault("device", device)
    return speaker


def _environments(
    grid: dict[str, list[Any]], sources: Sources, namer: Namer
) -> Iterator[tuple[Environment, Any, Columns]]:
    """Each environment, one that is made from it so that any mistake shows, and its columns."""
    for game in grid["game"]:
        parts: dict[str, Any] = {} if game is None else {"game": sources.game(game)}
        game_columns = namer.game_columns(game, parts["game"]) if parts else {"game": None}
        for listener in grid["listener"]:
            with blaming(listener_columns := namer.columns("listener", listener)):
                ears = {} if listener is None else {"listener": sources.listener(listener)}
            for entry in grid["environment"]:
                columns = game_columns | namer.columns("environment", entry) | listener_columns
                with blaming(columns):
                    environment, defaults = _environment(entry, parts | ears)
                    yield environment, environment.make(), columns | defaults


def _environment(entry: Any, parts: dict[str, Any]) -> tuple[Environment, Columns]:
    """The environment, and the names of the game and listener that it has if given none."""
    kind, options = split_kind("environments", entry)
    if checks.one_of("environment", kind, ENVIRONMENTS | TWO_PLAYER_GAMES) in TWO_PLAYER_GAMES:
        maker = rules = imported(TWO_PLAYER_GAMES[kind])
    else:
        maker = gym.spec(ENVIRONMENTS[kind])
        rules = load_env_creator(maker.kwargs["dynamics"])
    accepted, defaults = inspect.signature(rules).parameters, {}
    for name in options.keys() & {"game", "listener"}:
        raise ValueError(f"{name} is not an option of the environment; give it apart.")
    for name in options | parts:
        checks.one_of("option", name, [one for one in accepted if one != "split"])
    for name in accepted.keys() & {"game", "listener"} - parts.keys():
        default = accepted[name].default
        defaults[name] = default if isinstance(default, str) else f"default {kind} {name}"
    return Environment(maker, options | parts), defaults


def _heard(environment: Environment, env: Any) -> str:
    """A digest of the listener's answers."""
    if is_pair(env.metadata):
        return ""
    envs = [env, environment.make(split="held_out")] if env.metadata["has_held_out"] else [env]
    partners = [partner for one in envs for partner in one.dynamics.audience.partners]
    # Rounded, since another machine's arithmetic may differ in the last digits.
    return digest((one.weight * one.through_channel(one.table)).round(9) for one in partners)


def _reference_digest(reference: Any, environment: Environment) -> str:
    """Its answers at some first states. The optimum's value stands in for all the later ones."""
    env = environment.make(256)
    value = optimum(env, reference=reference).value
    observations, info = env.reset(seed=0)
    answers = probability_function(reference, env)(observations, info["action_mask"])
    return digest([answers.round(6), value.round(6)])


def _problems(
    environment: Environment,
    env: Any,
    described: Columns,
    grid: dict[str, list[Any]],
    sources: Sources,
    namer: Namer,
) -> Iterator[Problem]:
    """The environment with each objective and budget."""
    game, heard = env.lexicon if is_pair(env.metadata) else env.game, _heard(environment, env)
    usual_steps = max(env.metadata["default_steps"], STEPS_PER_CELL * table_cells(env))

    @cache
    def floored(temperature: float) -> tuple[Environment, Columns]:
        if "reward_floor" not in env.metadata:
            return environment, {}
        floor = environment.arguments.get("reward_floor", harmless_floor(env, temperature))
        column = {"reward_floor": floor}
        return replace(environment, arguments=environment.arguments | column), column

    for steps, gamma, given in product(grid["steps"], grid["gamma"], grid["reference"]):
        reference, columns, digests = sources.code(given), {}, {"listener": heard, "reference": ""}
        if gamma is not None:
            columns["gamma"] = checks.number("gamma", gamma, 0, 1)
        if reference is not None:
            with blaming(named := namer.columns("reference", given)):
                digests["reference"] = _reference_digest(reference, environment)
            columns |= named
        if steps is not None:
            columns["steps"] = checks.count("steps", steps, 1, MAX_STEPS)
        for asked in grid["temperature"]:
            asked = env.metadata["temperature"] if asked is None else asked
            heat = {"temperature": checks.number("temperature", asked, low=0)}
            if asked == 0 and not is_pair(env.metadata):
                optimum(env, 0)  # Not every environment has one.
            # Runs train together only if they share a floor, so it suits the next power of two.
            suited, floor = floored(2.0 ** math.ceil(math.log2(max(asked, 1))))
            objective = heat | {"gamma": columns.get("gamma", 1.0), "reference": reference}
            row = described | heat | columns | floor
            yield Problem(suited, objective, row, digests, game, env.metadata, usual_steps)


def _traits(speaker: Speaker, environment: Environment, env: Any) -> Traits | None:
    """How the speaker trains in this environment, or None if it does not fit."""
    name, traits = speaker.name, None
    if declares_traits(speaker.maker):
        traits = speaker.maker.traits(env, speaker.settings)
    elif not is_pair(env.metadata):
        traits = Traits(name)  # It gets a single environment, unless it has our agents' interface.
        with suppress(Exception):
            vector, arguments = environment.make(CALLBACK_COPIES), {"temperature": 1.0, "seed": 0}
            if calls_back(build_agent(speaker.maker, vector, **arguments | speaker.settings)):
                traits = Traits(name, CALLBACK_COPIES)
    if traits is None:
        return None
    words = [traits.title, label(speaker.columns, list(speaker.columns)[1:])]
    shares = env.metadata.get("independent_copies", True) and "temperature" not in speaker.settings
    return replace(
        traits,
        title=speaker.options.get("label", " ".join(filter(None, words))),
        copies=speaker.options.get("num_envs", traits.copies),
        runs=traits.runs if shares else 1,
    )


def _misfit(agent: str, env: Any, columns: Columns) -> ValueError:
    fitting = [name for name, path in SPEAKERS.items() if imported(path).traits(env, {})]
    return ValueError(
        f"{agent} does not fit the {columns['environment']} environment. "
        f"Choose from: {', '.join(fitting)}."
    )


def try_agents(settings: list[Setting]) -> None:
    """Build an agent for each value of each agent setting: not for each combination of them."""
    tried: set[object] = set()
    temperatures = [one.problem.columns["temperature"] for one in settings]
    ends = {min(temperatures), max(temperatures)}
    for setting in settings:
        speaker, problem = setting.speaker, setting.problem.columns
        where = (speaker.name, problem["environment"], setting.problem.metadata.get("open_seat"))
        objective = (problem.get("gamma", 1) == 1, "reference" in problem)
        values = [*speaker.columns.items(), *ends & {problem["temperature"]}, objective]
        if not speaker.is_exact and (new := {(where, value) for value in values} - tried):
            tried |= new
            with blaming(speaker.columns):
                env = setting.problem.environment.make(setting.traits.copies)
                setting.build(env, problem["temperature"], 0)
