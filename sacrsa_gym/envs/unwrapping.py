"""From whatever environment a user holds to the `Dynamics` that the scores describe.

Scores are those of the bare environment, so a wrapper that changes the problem is refused.
"""

import contextlib
import re
from collections.abc import Iterator
from typing import Any, TypeAlias

import gymnasium as gym
import numpy as np
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv, VectorWrapper

from sacrsa_gym.envs.dynamics import Dynamics
from sacrsa_gym.envs.wrapper_trial import find_change

AnyEnv: TypeAlias = gym.Env[Any, Any] | gym.vector.VectorEnv[Any, Any, Any]

TRIAL_STEPS = 2_000
LIBRARIES = ("gymnasium.", "stable_baselines3.")
# These leave the problem as it is. Some write files or open windows, so they must not be tried.
HARMLESS = {
    "DictInfoToList",
    "FlattenObservation",  # It shows an index as a one-hot row, and so does `regret`.
    "HumanRendering",
    "Monitor",
    "OrderEnforcing",
    "PassiveEnvChecker",
    "RecordEpisodeStatistics",
    "RecordVideo",
    "RenderCollection",
}
# These exist to change the problem, and may do it too rarely or too late for a trial to see.
TRANSFORMERS = {
    "rewards": (gym.RewardWrapper, gym.vector.VectorRewardWrapper),
    "observations": (gym.ObservationWrapper, gym.vector.VectorObservationWrapper),
    "actions": (gym.ActionWrapper, gym.vector.VectorActionWrapper),
}
# These transformers apply one linear map, so a trial shows whether it is the identity.
LINEAR = {"DtypeObservation", "RescaleAction", "RescaleObservation"}


def dynamics_of(env: AnyEnv) -> Dynamics:
    """The rules behind an environment, if neither a wrapper nor a copy has others."""
    inner: Any = getattr(env, "unwrapped", env)
    if isinstance(inner, SyncVectorEnv | AsyncVectorEnv) and "reward_floor" in inner.metadata:
        dynamics = _shared_by_copies(inner)
    else:
        dynamics = getattr(inner, "dynamics", None)
    if not isinstance(dynamics, Dynamics):
        raise ValueError(f"env must be one of sacrsa's environments, from gym.make; got {env!r}.")
    _refuse_changes(env, dynamics, TRIAL_STEPS)
    return dynamics


def _refuse_changes(env: Any, dynamics: Dynamics, trial_steps: int) -> None:
    """Refuse the outermost wrapper of `env` that makes another problem than `dynamics`."""
    while isinstance(env, gym.Wrapper | VectorWrapper):
        if change := _change(env, dynamics, trial_steps):
            raise ValueError(
                f"The wrapper {type(env).__name__} {change}, and exact scores hold only for the "
                "bare environment. Leave the wrapper out, or score the bare problem by passing an "
                "environment without it."
            )
        env = env.env


def _change(wrapper: Any, dynamics: Dynamics, trial_steps: int) -> str | None:
    """What a wrapper does to the problem, if anything. Its kind decides, or else a trial."""
    kind = type(wrapper)
    library_name = kind.__name__ if kind.__module__.startswith(LIBRARIES) else None
    if library_name in HARMLESS:
        return None
    if library_name == "TimeLimit":
        is_too_short = wrapper._max_episode_steps < dynamics.horizon
        return "changes the length of episodes" if is_too_short else None
    for part, transformers in TRANSFORMERS.items():
        if isinstance(wrapper, transformers) and library_name not in LINEAR:
            return f"changes the {part}"
    try:
        changed = find_change(wrapper, dynamics, trial_steps)
    except Exception as error:  # Its code is the user's, and may raise anything.
        return f"may change the problem (a copy of it failed with {error!r})"
    return changed and f"changes the {changed}"


def _shared_by_copies(envs: Any) -> Any:
    """The dynamics of the copies in a sync or async vector environment."""
    first, *others = envs.get_attr("dynamics")
    if others and first.audience.memory:
        raise ValueError(
            "Each copy in a sync or async vector environment changes a listener of its own. "
            "Score one copy, or use gym.make_vec's default, whose copies share the listener."
        )
    if not all(_is_same_problem(first, other) for other in others):
        raise ValueError(
            "The copies in this vector environment differ in their game, listener or settings, "
            "so they have no one score. Score each by itself."
        )
    for one in _wrapped_copies(envs):
        _refuse_changes(one, first, TRIAL_STEPS // min(envs.num_envs, 8))
    return first


def _is_same_problem(one: Dynamics, other: Dynamics) -> bool:
    return (
        (type(one), one.settings, one.game) == (type(other), other.settings, other.game)
        and np.array_equal(one.audience.weights, other.audience.weights)
        and np.array_equal(one.audience.guesses(), other.audience.guesses())
    )


def _wrapped_copies(envs: Any) -> Iterator[AnyEnv]:
    if isinstance(envs, SyncVectorEnv):
        yield from envs.envs
        return
    # An async copy lives in another process. If it has wrappers to try, its like is made here.
    for make, description in zip(envs.env_fns, envs.call("__str__"), strict=True):
        if set(re.findall(r"<(\w+)", description.partition("<SingleEnv")[0])) - HARMLESS:
            with contextlib.closing(make()) as env:
                yield env
