"""Whether a wrapper changes the problem: a copy of it plays beside the bare environment."""

import copy
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode

from sacrsa_gym.envs.dynamics import Dynamics
from sacrsa_gym.envs.single import SingleEnv
from sacrsa_gym.envs.vector import VectorEnv
from sacrsa_gym.probability import choose


def change_made_by(wrapper: Any, dynamics: Dynamics, steps: int) -> str | None:
    """What differs when a copy of `wrapper` and the bare environment get the same actions."""
    if (
        isinstance(wrapper, gym.wrappers.TimeLimit)
        and wrapper._max_episode_steps < dynamics.horizon
    ):
        return "length of episodes"
    bare, wrapped = _bare(wrapper, dynamics), _copy_around(wrapper, _bare(wrapper, dynamics))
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


def _copy_around(wrapper: Any, env: Any) -> Any:
    """A copy of `wrapper` that wraps `env`. What it writes to an open file goes nowhere."""
    twin = object.__new__(type(wrapper))
    stand_ins = {id(wrapper): twin, id(wrapper.env): env, id(wrapper.unwrapped): env}
    for name, value in vars(wrapper).items():
        try:
            vars(twin)[name] = copy.deepcopy(value, dict(stand_ins))
        except TypeError:  # Files, locks and connections cannot be copied.
            from unittest.mock import MagicMock

            vars(twin)[name] = MagicMock()
    return twin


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
