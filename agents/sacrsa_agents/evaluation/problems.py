"""Problems: an environment that any worker can make again, and an objective on it."""

import inspect
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec, load_env_creator

from sacrsa_agents.core.traits import table_cells
from sacrsa_agents.evaluation.digests import listener_digest, reference_digest
from sacrsa_agents.evaluation.measures import is_pair
from sacrsa_agents.evaluation.names import Columns, Names, blaming, split_kind
from sacrsa_gym import Game, checks, optimum
from sacrsa_gym.envs import ENVIRONMENTS, harmless_floor
from sacrsa_gym.signalling import SignallingGame

TWO_PLAYER_GAMES = {"signalling": SignallingGame}
MAX_STEPS = 10**10
STEPS_PER_CELL = 40  # Of a table, in the default budget.


@dataclass(frozen=True)
class Environment:
    """One kind of environment, with its options, its game and its listener.

    Attributes:
        make: `make(copies)` gives a fresh vector environment, and `make(None)` a single one.
        example: One that is made already, so that mistakes show before anything runs.
        columns: The environment as the results show it.
    """

    make: partial[Any]
    example: Any
    columns: Columns


@dataclass(frozen=True)
class Problem:
    """An environment and an objective.

    Attributes:
        make: As in `Environment`, with a reward floor that suits the temperature.
        usual_steps: The budget where none is given.
        digests: Hashes of what the `columns` do not show.
    """

    make: partial[Any]
    metadata: dict[str, Any]
    game: Game | None
    temperature: float
    gamma: float
    reference: Any
    usual_steps: int
    columns: Columns
    digests: dict[str, str]


def environments_of(grid: Mapping[str, list[Any]], names: Names) -> Iterator[Environment]:
    """Each "game" with each "listener" in each "environment". None stands for the default."""
    for given_game in grid["game"]:
        game, game_columns = names.game(given_game)
        for given_listener in grid["listener"]:
            listener_columns = names.columns("listener", given_listener)
            with blaming(listener_columns):
                listener = None if given_listener is None else names.listener(given_listener)
            for entry in grid["environment"]:
                columns = game_columns | names.columns("environment", entry) | listener_columns
                with blaming(columns):
                    make, defaults = _maker(entry, game=game, listener=listener)
                    environment = Environment(make, make(), columns | defaults)
                yield environment


def problems_of(
    environment: Environment, grid: Mapping[str, list[Any]], names: Names
) -> Iterator[Problem]:
    """The environment with each of "steps", "gamma", "reference" and "temperature"."""
    env, metadata = environment.example, environment.example.metadata
    game = env.lexicon if is_pair(metadata) else env.game
    usual_steps = max(metadata["default_steps"], STEPS_PER_CELL * table_cells(env))
    temperatures = [_temperature(asked, env) for asked in grid["temperature"]]
    makers = _with_floors(environment, temperatures)
    listener = "" if is_pair(metadata) else listener_digest(env, environment.make)

    for steps, gamma, given_reference in product(grid["steps"], grid["gamma"], grid["reference"]):
        reference, digests = names.code(given_reference), {"listener": listener, "reference": ""}
        given: Columns = {}
        if gamma is not None:
            given["gamma"] = checks.number("gamma", gamma, 0, 1)
        if reference is not None:
            reference_columns = names.columns("reference", given_reference)
            with blaming(reference_columns):
                digests["reference"] = reference_digest(reference, environment.make)
            given |= reference_columns
        if steps is not None:
            given["steps"] = checks.count("steps", steps, 1, MAX_STEPS)
        for temperature, make in zip(temperatures, makers, strict=True):
            columns = environment.columns | {"temperature": temperature} | given
            if "reward_floor" in make.keywords:
                columns["reward_floor"] = make.keywords["reward_floor"]
            yield Problem(
                make=make,
                metadata=metadata,
                game=game,
                temperature=temperature,
                gamma=given.get("gamma", 1.0),
                reference=reference,
                usual_steps=usual_steps,
                columns=columns,
                digests=digests,
            )


def _maker(entry: Any, **parts: Any) -> tuple[partial[Any], Columns]:
    """What makes an entry of `environments`, and the defaults of its `parts` that are None."""
    kind, options = split_kind("environments", entry)
    if checks.one_of("environment", kind, [*ENVIRONMENTS, *TWO_PLAYER_GAMES]) in ENVIRONMENTS:
        spec: Any = gym.spec(ENVIRONMENTS[kind])
        rules: Any = load_env_creator(spec.kwargs["dynamics"])
    else:
        spec = rules = TWO_PLAYER_GAMES[kind]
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


def _temperature(asked: Any, env: Any) -> float:
    if asked is None:
        return float(env.metadata["temperature"])
    temperature = checks.number("temperature", asked, low=0)
    if temperature == 0 and not is_pair(env.metadata):
        optimum(env, 0)  # This raises where there is none.
    return temperature


def _with_floors(environment: Environment, temperatures: list[float]) -> list[partial[Any]]:
    """For each temperature, `make` with a reward floor that is low enough, unless it has one.

    Runs train together only if they share a `make`, so each floor suits the next power of two.
    """
    make, env = environment.make, environment.example
    if "reward_floor" in make.keywords or "reward_floor" not in env.metadata:
        return [make] * len(temperatures)
    powers = [2.0 ** math.ceil(math.log2(max(one, 1))) for one in temperatures]
    makers = {power: partial(make, reward_floor=harmless_floor(env, power)) for power in {*powers}}
    return [makers[power] for power in powers]
