"""From what users pass as `listener=` to a `Listener`, alone or as the base of another."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias, cast

from numpy.typing import ArrayLike

from sacrsa_gym import checks
from sacrsa_gym.games import Game, GameLike, as_game
from sacrsa_gym.listeners.custom import Custom
from sacrsa_gym.listeners.listener import Listener, Partner
from sacrsa_gym.probability import Floats
from sacrsa_gym.tables import names_file

ListenerLike: TypeAlias = (
    str | os.PathLike[str] | Mapping[str, Any] | Callable[[Game], Any] | ArrayLike
)

LISTENERS: dict[str, Callable[..., Any]] = {}


def register_listener(name: str, listener: Callable[..., Any]) -> None:
    """Let `listener=name` and `{"kind": name, ...}` stand for `listener`.

    Args:
        name: Any name but that of a built-in listener.
        listener: A function `(game, **settings) -> table[utterance, meaning]`, or a class that
            takes the settings and whose instances are called with the game.

    Example:
        >>> register_listener("credulous", lambda game: game.truth / game.truth.sum(1)[:, None])
        >>> as_listener("credulous")(Game([[1, 1]], prior=[9, 1]))
        array([[0.5, 0.5]])
        >>> del LISTENERS["credulous"]
    """
    if not (isinstance(name, str) and name and callable(listener)):
        raise ValueError("register_listener takes a name, then a function or a class.")
    taken = LISTENERS.get(name)
    if taken is not listener and getattr(taken, "__module__", "").startswith("sacrsa_gym."):
        raise ValueError(f"{name!r} is a built-in listener; choose another name.")
    LISTENERS[name] = listener


def as_listener(listener: ListenerLike) -> Listener:
    """The listener that a `listener=` argument stands for.

    Args:
        listener: A name in `LISTENERS`; a dict of `kind`, such a name, and its settings; a table
            `[utterance, meaning]`, as an array, a data frame or a file; or a function from a game
            to a table. `help(LISTENERS[name])` gives the settings of each kind.

    Returns:
        A `Listener`. Called with a game, it gives the chance of each guess, `[utterance, meaning]`.

    Example:
        >>> as_listener({"kind": "pragmatic", "depth": 1})(Game([[1, 1], [0, 1]]))[0].round(2)
        array([0.75, 0.25])
    """
    if isinstance(listener, Listener):
        return listener
    if isinstance(listener, str) and (listener in LISTENERS or not Path(listener).suffix):
        listener = {"kind": listener}
    if isinstance(listener, str | os.PathLike) or names_file(listener):
        return Custom(as_game(cast("GameLike", listener)))
    if not isinstance(listener, Mapping):
        return Custom(listener)
    settings = dict(listener)
    if "kind" not in settings:
        raise ValueError(f"A listener dict needs a 'kind', one of: {', '.join(LISTENERS)}.")
    kind = checks.one_of("listener", settings.pop("kind"), LISTENERS)
    factory = LISTENERS[kind]
    if isinstance(factory, type):
        checks.known_settings(f"{kind} listener", factory, settings)
        return as_listener(factory(**settings))
    checks.known_settings(f"{kind} listener", partial(factory, None), settings)
    return Custom(partial(factory, **settings) if settings else factory)


@dataclass(frozen=True)
class Modified(Listener):
    """A listener who is `base` in all but one respect."""

    base: ListenerLike = "literal"

    def count_partners(self) -> int:
        return as_listener(self.base).count_partners()


def partners_of(base: ListenerLike, game: Game, expected: Floats | None) -> list[Partner]:
    """The partners of a listener that is part of another."""
    partners = as_listener(base).partners(game, expected)
    if partners[0].open_seat:
        raise ValueError("A listener whose seat is open, such as the mirror, stands alone.")
    return partners
