"""The problems of a sweep: each environment that it names, with each objective and budget."""

import inspect
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec, load_env_creator

from sacrsa_agents.core.traits import table_cells
from sacrsa_agents.experiments.digests import digest
from sacrsa_agents.experiments.labels import Columns, Namer, blaming
from sacrsa_agents.experiments.specification import MAX_STEPS, Grid, Sources, split_kind
from sacrsa_agents.measures import is_pair
from sacrsa_agents.registry import TWO_PLAYER_GAMES, imported
from sacrsa_gym import Game, checks, optimum
from sacrsa_gym.envs import ENVIRONMENTS, harmless_floor
from sacrsa_gym.policies import probability_function

STEPS_PER_CELL = 40  # Of a table, in the default budget.


@dataclass(frozen=True, eq=False)
class Environment:
    """How any worker makes an environment: from Gymnasium's spec, or a two-player game's class."""

    maker: Any
    arguments: dict[str, Any]
    columns: Columns

    def make(self, copies: int | None = 1, **changes: Any) -> Any:
        """A fresh vector environment, or a single one if `copies` is None."""
        arguments = self.arguments | changes
        if not isinstance(self.maker, EnvSpec):
            return self.maker(**arguments)
        if copies is None:
            return gym.make(self.maker, **arguments)
        return gym.make_vec(self.maker, num_envs=copies, **arguments)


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


def environments_of(
    grid: Grid, sources: Sources, namer: Namer
) -> Iterator[tuple[Environment, Any]]:
    """Each environment, and one that is made from it, so that any mistake shows."""
    for game in grid["game"]:
        found = None if game is None else sources.game(game)
        game_columns = {"game": None} if found is None else namer.game_columns(game, found)
        for listener in grid["listener"]:
            with blaming(listener_columns := namer.columns("listener", listener)):
                hearer = None if listener is None else sources.listener(listener)
            for entry in grid["environment"]:
                columns = game_columns | namer.columns("environment", entry) | listener_columns
                with blaming(columns):
                    environment = _environment(entry, columns, game=found, listener=hearer)
                    env = environment.make()
                yield environment, env


def problems_in(
    environment: Environment, env: Any, grid: Grid, sources: Sources, namer: Namer
) -> Iterator[Problem]:
    """The environment with each budget, gamma, reference and temperature."""
    game = env.lexicon if is_pair(env.metadata) else env.game
    usual_steps = max(env.metadata["default_steps"], STEPS_PER_CELL * table_cells(env))
    temperatures = [_temperature(asked, env) for asked in grid["temperature"]]
    floored = _with_floors(environment, env, temperatures)
    listener_digest = _listener_digest(environment, env)

    for steps, gamma, given in product(grid["steps"], grid["gamma"], grid["reference"]):
        reference, reference_digest, columns = sources.code(given), "", {}
        if gamma is not None:
            columns["gamma"] = checks.number("gamma", gamma, 0, 1)
        if reference is not None:
            with blaming(reference_columns := namer.columns("reference", given)):
                reference_digest = _reference_digest(reference, environment)
            columns |= reference_columns
        if steps is not None:
            columns["steps"] = checks.count("steps", steps, 1, MAX_STEPS)
        objective = {"gamma": columns.get("gamma", 1.0), "reference": reference}
        digests = {"listener": listener_digest, "reference": reference_digest}
        for temperature, own in zip(temperatures, floored, strict=True):
            row = environment.columns | {"temperature": temperature} | columns | own.columns
            aim = objective | {"temperature": temperature}
            yield Problem(own, aim, row, digests, game, env.metadata, usual_steps)


def _environment(entry: Any, columns: Columns, **parts: Any) -> Environment:
    """An entry of `environments`, with its `parts`: the game and the listener, each maybe None."""
    kind, options = split_kind("environments", entry)
    if checks.one_of("environment", kind, ENVIRONMENTS | TWO_PLAYER_GAMES) in TWO_PLAYER_GAMES:
        maker = rules = imported(TWO_PLAYER_GAMES[kind])
    else:
        maker = gym.spec(ENVIRONMENTS[kind])
        rules = load_env_creator(maker.kwargs["dynamics"])
    accepted = inspect.signature(rules).parameters
    for name, part in parts.items():
        if name in options:
            raise ValueError(f"{name} is not an option of the environment; give it apart.")
        if part is not None:
            options[name] = part
        elif name in accepted:
            usual = accepted[name].default
            columns = columns | {name: usual if type(usual) is str else f"default {kind} {name}"}
    for name in options:
        checks.one_of("option", name, [one for one in accepted if one != "split"])
    return Environment(maker, options, columns)


def _temperature(asked: Any, env: Any) -> float:
    if asked is None:
        return float(env.metadata["temperature"])
    temperature = checks.number("temperature", asked, low=0)
    if temperature == 0 and not is_pair(env.metadata):
        optimum(env, 0)  # This raises where there is none.
    return temperature


def _with_floors(
    environment: Environment, env: Any, temperatures: list[float]
) -> list[Environment]:
    """For each temperature, the environment with a reward floor that is low enough for it.

    Runs train together only if they share a floor, so each suits the next power of two.
    """
    if "reward_floor" not in env.metadata:
        return [environment] * len(temperatures)
    powers = [2.0 ** math.ceil(math.log2(max(one, 1))) for one in temperatures]
    by_power = {}
    for power in set(powers):
        floor = environment.arguments.get("reward_floor", harmless_floor(env, power))
        by_power[power] = replace(
            environment,
            arguments=environment.arguments | {"reward_floor": floor},
            columns=environment.columns | {"reward_floor": floor},
        )
    return [by_power[power] for power in powers]


def _listener_digest(environment: Environment, env: Any) -> str:
    """A hash of the listener's answers, rounded since machines differ in the last digits."""
    if is_pair(env.metadata):
        return ""
    envs = [env, environment.make(split="held_out")] if env.metadata["has_held_out"] else [env]
    partners = [partner for one in envs for partner in one.dynamics.audience.partners]
    return digest((one.weight * one.through_channel(one.table)).round(9) for one in partners)


def _reference_digest(reference: Any, environment: Environment) -> str:
    """A hash of its answers at some first states. The optimum's value stands for later ones."""
    env = environment.make(256)
    value = optimum(env, reference=reference).value
    observations, info = env.reset(seed=0)
    answers = probability_function(reference, env)(observations, info["action_mask"])
    return digest([answers.round(6), value.round(6)])
