"""From whatever environment a user holds to the `Dynamics` that the scores describe.

Scores are those of the bare environment, so a wrapper that changes the problem is refused.
"""

import contextlib
import io
import re
from collections.abc import Iterator
from typing import Any, TypeAlias

import gymnasium as gym
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv, VectorWrapper

from sacrsa_gym.envs.dynamics import Dynamics
from sacrsa_gym.envs.wrapper_trial import change_made_by

AnyEnv: TypeAlias = gym.Env[Any, Any] | gym.vector.VectorEnv[Any, Any, Any]

TRIAL_STEPS = 2_000
# These only watch. Some write files or open windows, so they must not be tried.
OBSERVERS = {
    "DictInfoToList",
    "HumanRendering",
    "Monitor",
    "OrderEnforcing",
    "PassiveEnvChecker",
    "RecordEpisodeStatistics",
    "RecordVideo",
    "RenderCollection",
}
LIBRARIES = ("gymnasium.", "stable_baselines3.")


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


def _shared_by_copies(envs: Any) -> Any:
    first, *others = envs.get_attr("dynamics")
    if others and first.audience.memory:
        raise ValueError(
            "Each copy in a sync or async vector environment changes a listener of its own. "
            "Score one copy, or use gym.make_vec's default, whose copies share the listener."
        )
    if not all(first.is_same_problem(other) for other in others):
        raise ValueError(
            "The copies in this vector environment differ in their game, listener or settings, "
            "so they have no one score. Score each by itself."
        )
    for one in _wrapped_copies(envs):
        _refuse_changes(one, first, TRIAL_STEPS // min(envs.num_envs, 8))
    return first


def _wrapped_copies(envs: Any) -> Iterator[AnyEnv]:
    if isinstance(envs, SyncVectorEnv):
        yield from envs.envs
        return
    # An async copy lives in another process. If it has wrappers to try, its like is made here.
    for make, description in zip(envs.env_fns, envs.call("__str__"), strict=True):
        if set(re.findall(r"<(\w+)", description.partition("<SingleEnv")[0])) - OBSERVERS:
            with contextlib.closing(make()) as env:
                yield env


def _refuse_changes(env: Any, dynamics: Dynamics, steps: int) -> None:
    while isinstance(env, gym.Wrapper | VectorWrapper):
        name = type(env).__name__
        if not (name in OBSERVERS and type(env).__module__.startswith(LIBRARIES)):
            try:
                with contextlib.redirect_stdout(io.StringIO()):
                    change = change_made_by(env, dynamics, steps)
                fault = change and f"changes the {change}"
            except Exception as error:  # Its code is the user's, and may raise anything.
                fault = f"may change the problem (a copy of it failed with {error!r})"
            if fault:
                raise ValueError(
                    f"The wrapper {name} {fault}, and exact scores hold only for the bare "
                    "environment. Leave the wrapper out, or score the bare problem by passing an "
                    "environment without it."
                )
        env = env.env
