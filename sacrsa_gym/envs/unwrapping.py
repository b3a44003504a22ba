"""From whatever environment a user holds to the `Dynamics` that the scores describe.

Scores are those of the bare environment, so a wrapper that changes the problem is refused.
Whether one does is found by trial: a copy of it plays beside the bare environment.
"""

import contextlib
import copy
import io
import re
from collections.abc import Iterator
from typing import Any, TypeAlias

import gymnasium as gym
import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorWrapper

from sacrsa_gym.envs.dynamics import Dynamics
from sacrsa_gym.envs.single import SingleEnv
from sacrsa_gym.envs.vector import VectorEnv
from sacrsa_gym.probability import choose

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
                    change = _change_made_by(env, dynamics, steps)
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


def _change_made_by(wrapper: Any, dynamics: Dynamics, steps: int) -> str | None:
    """What differs when a copy of `wrapper` and the bare environment get the same actions."""
    if (
        isinstance(wrapper, gym.wrappers.TimeLimit)
        and wrapper._max_episode_steps < dynamics.horizon
    ):
        return "length of episodes"
    bare, inner = _bare(wrapper, dynamics), _bare(wrapper, dynamics)
    wrapped = copy.deepcopy(wrapper, {id(wrapper.env): inner, id(wrapper.unwrapped): inner})
    if wrapped.action_space != bare.action_space:
        return "actions"
    copies, rng = getattr(bare, "num_envs", 1), np.random.default_rng(0)
    parts = ("observations", "rewards", "length of episodes", "action masks")
    plain, changed = (_outcome(*env.reset(seed=0)) for env in (bare, wrapped))
    for _ in range(max(steps // copies, 2 * dynamics.horizon) + 1):
        for part, own, other in zip(parts, plain, changed, strict=True):
            if np.shape(own) != np.shape(other) or not _same(own, other):
                return part
        if isinstance(bare, SingleEnv) and plain[2]:
            plain, changed = (_outcome(*env.reset()) for env in (bare, wrapped))
        else:
            action = _random_action(bare, plain[3], rng)
            plain, changed = (_stepped(env, action.copy()) for env in (bare, wrapped))
    return None


def _bare(wrapper: Any, dynamics: Dynamics) -> Any:
    """A new environment of the form that `wrapper` wraps. It leaves the user's as it is."""
    dynamics = copy.deepcopy(dynamics) if dynamics.audience.memory else dynamics
    if isinstance(wrapper, gym.Wrapper):
        return SingleEnv(dynamics)
    mode = wrapper.metadata["autoreset_mode"]
    mode = AutoresetMode.NEXT_STEP if mode is AutoresetMode.DISABLED else mode
    return VectorEnv(dynamics, wrapper.num_envs, mode)


def _random_action(env: Any, masks: Any, rng: np.random.Generator) -> Any:
    if env.action_space.dtype.kind == "f":
        return rng.uniform(-1, 1, env.action_space.shape).astype(np.float32)
    weights = masks + 0.1 * masks.mean(axis=-1, keepdims=True)  # Masked ones too, now and then.
    return choose(weights, rng.random(masks.shape[:-1]))


def _stepped(env: Any, action: Any) -> tuple[Any, ...]:
    observation, reward, terminated, truncated, info = env.step(action)
    return _outcome(observation, info, reward, np.where(terminated, 1, 2 * np.asarray(truncated)))


def _outcome(observation: Any, info: Any, reward: Any = 0, ending: Any = 0) -> tuple[Any, ...]:
    return observation, reward, ending, info.get("action_mask", 0)


def _same(own: Any, other: Any) -> bool:
    return bool((np.abs(own - np.asarray(other)) <= 1e-6 * np.abs(own)).all())  # Admits float32.
