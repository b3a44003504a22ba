"""Short hashes of what a sweep uses, so that runs from before and after an edit are not mixed."""

import dis
import hashlib
import inspect
import json
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sacrsa_agents.evaluation.plugin import is_library, is_ours
from sacrsa_gym import Game, optimum
from sacrsa_gym.policies import probability_function

_USES = ("LOAD_GLOBAL", "STORE_GLOBAL", "STORE_DEREF")


def digest(arrays: Iterable[ArrayLike], text: str = "") -> str:
    """A hash of arrays and text."""
    found = hashlib.sha256(text.encode(errors="backslashreplace"))
    for array in arrays:
        found.update(np.ascontiguousarray(array, dtype=np.float64).data)
    return found.hexdigest()[:16]


def game_digest(game: Game) -> str:
    """A hash of everything in a game."""
    return digest([game.truth, game.prior, game.costs], repr((game.utterances, game.meanings)))


def listener_digest(env: Any, make: Callable[..., Any]) -> str:
    """A hash of the listener's answers, rounded since machines differ in the last digits."""
    envs = [env, make(split="held_out")] if env.metadata["has_held_out"] else [env]
    partners = [partner for one in envs for partner in one.dynamics.audience.partners]
    return digest((one.weight * one.through_channel(one.table)).round(9) for one in partners)


def reference_digest(reference: Any, make: Callable[..., Any]) -> str:
    """A hash of its answers at some first states. The optimum's value stands for later ones."""
    env = make(256)
    value = optimum(env, reference=reference).value
    observations, info = env.reset(seed=0)
    answers = probability_function(reference, env)(observations, info["action_mask"])
    return digest([answers.round(6), value.round(6)])


def code_digest(maker: Any) -> str:
    """A hash of a user's own agent. Ours have none: the version of sacrsa is recorded."""
    if is_ours(maker):
        return ""
    return digest([], "\n".join(_definitions(maker, set())))


def _definitions(value: Any, seen: set[int]) -> Iterator[str]:
    """The source of a class or function, and of the user's code and the constants that it names.

    Lists and dicts are passed over, since an agent may log into them.
    """
    if isinstance(value, str | Real | tuple):
        yield json.dumps(value, default=name_of, skipkeys=True)
    elif callable(value) and id(value) not in seen and not (seen and _is_from_library(value)):
        seen.add(id(value))
        with suppress(OSError, TypeError):  # Objects have no source, nor what is typed at a prompt.
            yield inspect.getsource(value)
        for part in _parts(value):
            yield from _definitions(part, seen)


def _parts(code: Any) -> list[Any]:
    if isinstance(code, partial):
        return [code.func, code.args, tuple(sorted(code.keywords.items()))]
    if inspect.isclass(code):
        return [*code.__bases__, *filter(inspect.isfunction, vars(code).values())]
    if inspect.ismethod(code):
        return [code.__func__, code.__self__]
    if not inspect.isfunction(code):
        return [type(code)]
    # What it reads from outside. A name that it also assigns is a counter, and no constant.
    uses = {(one.opname, one.argval) for one in dis.get_instructions(code) if one.opname in _USES}
    outer = inspect.getclosurevars(code)
    read = {name: part for name, part in outer.globals.items() if ("LOAD_GLOBAL", name) in uses}
    assigned = {name for use, name in uses if use != "LOAD_GLOBAL"}
    named = sorted({**read, **outer.nonlocals}.items())
    return [*(code.__defaults__ or ()), *(part for name, part in named if name not in assigned)]


def _is_from_library(code: Any) -> bool:
    module = inspect.getmodule(code.func if isinstance(code, partial) else code)
    return is_library(getattr(module, "__name__", ""), getattr(module, "__file__", None) or "")


def name_of(value: Any) -> Any:
    """What stands for a value that JSON cannot hold."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, partial):
        return name_of(value.func)
    return getattr(value, "__name__", type(value).__name__)
