"""A problem is a game, an environment and a listener."""

import inspect
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import load_env_creator

from sacrsa_agents.experiments.grid import Grid, kind_and_settings
from sacrsa_agents.experiments.naming import Columns, columns_of, digest, label, told_apart
from sacrsa_agents.experiments.sources import Sources
from sacrsa_gym import Game, checks
from sacrsa_gym.envs import ENVIRONMENTS


@dataclass(frozen=True)
class Problem:
    """What a worker needs to make the environment, and what making it once has shown."""

    environment: str
    spec: gym.envs.registration.EnvSpec
    arguments: dict[str, Any]
    columns: Columns = field(default_factory=dict)
    listener_digest: str = ""

    def make(self, copies: int = 1, **changes: Any) -> Any:
        """A fresh vector environment."""
        return gym.make_vec(self.spec, num_envs=copies, **{**self.arguments, **changes})


@dataclass(frozen=True)
class Traits:
    """What planning needs to know of a problem's environment."""

    game: Game
    cells: int | None
    """States × actions, if the states can be listed."""
    indexed: bool
    independent: bool
    mirror: bool
    held_out: bool


def problems_of(grid: Grid, sources: Sources) -> Iterator[tuple[Problem, Traits]]:
    """Each problem of the grid. Each is made once, so that any mistake in it shows now."""
    games, environments, listeners = map(grid.axis, ("games", "environments", "listeners"))
    named_games = list(zip(games, _game_columns(games), strict=True))
    named_listeners = list(zip(listeners, told_apart("listener", listeners), strict=True))
    named_environments = list(
        zip(environments, told_apart("environment", environments), strict=True)
    )
    for game_spec, game_columns in named_games:
        game = None if game_spec is None else sources.game(game_spec)
        for listener_spec, listener_columns in named_listeners:
            with blaming(listener_columns):
                listener = None if listener_spec is None else sources.listener(listener_spec)
            for environment, environment_columns in named_environments:
                columns = game_columns | environment_columns | listener_columns
                yield _problem(environment, game, listener, columns)


@contextmanager
def blaming(columns: Columns) -> Iterator[None]:
    """Say which part of the grid an error belongs to. It may come from a user's own code."""
    try:
        yield
    except Exception as error:
        problem = error if isinstance(error, ValueError) else f"{type(error).__name__}: {error}."
        listed = any(str(value).startswith("[") for value in columns.values())
        hint = " To try several values, write {each = [...]}." if listed else ""
        place = label(columns, [key for key, value in columns.items() if value is not None])
        raise ValueError(f"In {place}: {problem}{hint}") from error


def _problem(
    environment: Any, game: Any, listener: Any, columns: Columns
) -> tuple[Problem, Traits]:
    kind, options = kind_and_settings("environments", environment)
    spec = gym.spec(ENVIRONMENTS[checks.one_of("environment", kind, ENVIRONMENTS)])
    accepted = _arguments(spec.kwargs["dynamics"])
    given = {"game": game, "listener": listener}
    for name, value in given.items():
        if value is None:
            default = accepted[name].default
            columns[name] = default if isinstance(default, str) else f"default {kind} {name}"
    with blaming(columns):
        for name in options:
            if name in given:
                raise ValueError(f"{name} is not an option of the environment; give it apart.")
            checks.one_of("option", name, [n for n in accepted if n not in (*given, "split")])
        arguments = options | {name: value for name, value in given.items() if value is not None}
        problem = Problem(kind, spec, arguments)
        env = problem.make().unwrapped
        has_held_out = env.metadata["has_held_out"]
        envs = [env, problem.make(split="held_out").unwrapped] if has_held_out else [env]
    partners = [partner for one in envs for partner in one.dynamics.audience.partners]
    # Rounded, since another machine's arithmetic may differ in the last digits.
    heard = digest((one.weight * one.through_channel(one.table)).round(9) for one in partners)
    states, actions = env.single_observation_space, env.single_action_space
    indexed = isinstance(states, gym.spaces.Discrete)
    listed = kind in ("referential", "sequence")
    traits = Traits(
        env.game,
        gym.spaces.flatdim(states) * gym.spaces.flatdim(actions) if listed else None,
        indexed,
        env.metadata["independent_copies"],
        env.mirror is not None,
        has_held_out,
    )
    return Problem(kind, spec, arguments, columns, heard), traits


@cache
def _arguments(dynamics: str) -> Mapping[str, inspect.Parameter]:
    return inspect.signature(load_env_creator(dynamics)).parameters


def _game_columns(games: list[Any]) -> list[Columns]:
    """The column `game` alone tells games apart, since it is their key in the results."""
    described = [columns_of("game", _described(game)) for game in games]
    names = [
        f"{one['game']} ({label(one, list(one)[1:])})" if len(one) > 1 else one["game"]
        for one in described
    ]
    return [one | name for one, name in zip(described, told_apart("game", names), strict=True)]


def _described(game: Any) -> Any:
    is_content = isinstance(game, Mapping) and not isinstance(game.get("kind"), str)
    return "game" if is_content or isinstance(game, Game) or hasattr(game, "columns") else game
