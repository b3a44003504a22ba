"""From what users pass as `listener=` to a `Listener`."""

import os
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from numpy.typing import ArrayLike

from sacrsa_gym import checks
from sacrsa_gym.games import Game
from sacrsa_gym.listeners.custom import Custom
from sacrsa_gym.listeners.listener import Listener

ListenerLike: TypeAlias = (
    str | os.PathLike[str] | Mapping[str, Any] | Callable[[Game], Any] | ArrayLike
)

LISTENERS: dict[str, Callable[..., Any]] = {}


def register_listener(name: str, listener: Callable[..., Any]) -> None:
    """Let `listener=name` and `{"kind": name, ...}` stand for `listener`.

    `listener` is a function `(game, **settings) -> table`, or a class that takes the settings
    and whose instances are called with the game.
    """
    if not (isinstance(name, str) and name and callable(listener)):
        raise ValueError("register_listener takes a name, then a function or a class.")
    taken = LISTENERS.get(name)
    if taken is not listener and getattr(taken, "__module__", "").startswith("sacrsa_gym."):
        raise ValueError(f"{name!r} is a built-in listener; choose another name.")
    LISTENERS[name] = listener


def as_listener(listener: ListenerLike) -> Listener:
    """The listener that a name, a dict with `kind`, a file, a table or a callable stands for."""
    if isinstance(listener, Listener):
        return listener
    if isinstance(listener, str) and (listener in LISTENERS or not Path(listener).suffix):
        listener = {"kind": listener}
    if isinstance(listener, str | os.PathLike):
        return Custom(Game.load(listener))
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
