"""The model as a function, and what each of its arguments is: a parameter, or a trial's label."""

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from sacrsa_agents.fitting.space import LIMITS
from sacrsa_agents.fitting.trials import Trials
from sacrsa_gym import checks
from sacrsa_gym.games import Game, as_game


def as_function(model: Any, trials: Trials) -> Callable[..., Any]:
    """The model as a function, which it is not yet if it is one game or games by name."""
    if callable(model):
        return model
    if not isinstance(model, Mapping) or not model or model.keys() & {"truth", "file"}:
        return partial(_only, as_game(model))
    games = {str(name): as_game(game) for name, game in model.items()}
    if "game" in trials.names:
        trials.check("game", games)
    elif len(games) == 1:
        return partial(_only, *games.values())
    return partial(_named, games)


def parameters_of(
    arguments: Mapping[str, inspect.Parameter], example: Mapping[str, float], is_function: bool
) -> list[str]:
    """The names in `example` that go to the model. RSA's own four go only if it names them."""
    own = [name for name in example if name not in LIMITS]
    takes_any = any(argument.kind is argument.VAR_KEYWORD for argument in arguments.values())
    for name in own:
        if not is_function:
            raise ValueError(f"{name!r} is free, so the model must be a function that takes it.")
        if name in ("game", "condition"):
            raise ValueError(f"{name!r} is a column of the trials. Call the parameter otherwise.")
        if not takes_any:
            checks.one_of("argument of the model", name, arguments)
    for name, argument in arguments.items():
        is_needed = argument.default is argument.empty and argument.kind is not argument.VAR_KEYWORD
        if is_needed and name not in (*example, "game", "condition"):
            raise ValueError(
                f"The model takes {name!r}. Give it a range, as in free={{{name!r}: (0, 1)}}."
            )
    return [name for name in example if name in own or name in arguments]


def roles_of(arguments: Mapping[str, inspect.Parameter], trials: Trials) -> list[str]:
    """The columns whose label the model takes. An argument with a default is the model's own."""
    source, empty = trials.table.source, inspect.Parameter.empty
    roles = [
        role
        for role in ("game", "condition")
        if role in arguments and (arguments[role].default is empty or role in trials.names)
    ]
    for role in set(roles) - set(trials.names):
        raise ValueError(
            f"{source} has no {role!r} column to say which {role} each row belongs to. "
            f"Add one, or map it, as in {role}=NAME."
        )
    if "game" not in roles and (games := trials.frame["game"].nunique()) > 1:
        raise ValueError(
            f"{source} names {games} games in its {trials.names['game'][0]!r} column, but one game "
            "was given. Give each game under its name, or a model with the argument `game`."
        )
    return roles


def _only(only: Game) -> Game:
    return only


def _named(games: Mapping[str, Game], game: str) -> Game:
    return games[game]
