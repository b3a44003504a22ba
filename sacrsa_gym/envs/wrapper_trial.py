"""Whether a wrapper changes the problem: a copy of it plays beside the bare environment."""

import contextlib
import copy
import io
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode

from sacrsa_gym.envs.dynamics import Dynamics
from sacrsa_gym.envs.single import SingleEnv
from sacrsa_gym.envs.vector import VectorEnv
from sacrsa_gym.probability import choose


def find_change(wrapper: Any, dynamics: Dynamics, steps: int) -> str | None:
    """The first part of the problem that differs in that many random steps, or None."""
    with contextlib.redirect_stdout(io.StringIO()):
        bare, inner = _bare(wrapper, dynamics), _bare(wrapper, dynamics)
        wrapped, paid = _copy_around(wrapper, inner), _rewards_paid_by(inner)
        if wrapped.action_space != bare.action_space:
            return "actions"
        copies, rng = getattr(bare, "num_envs", 1), np.random.default_rng(0)
        expected, found = _reset(bare, seed=0), _reset(wrapped, seed=0)
        for _ in range(max(steps // copies, 2 * dynamics.horizon) + 1):
            for part in expected:
                if not _same(expected[part], found[part]):
                    return part
            if isinstance(bare, SingleEnv) and expected["length of episodes"]:
                expected, found = _reset(bare), _reset(wrapped)
                continue
            action = _random_action(bare, expected["action masks"], rng)
            expected, found = _step(bare, action.copy()), _step(wrapped, action.copy())
            # A bonus that is 0 all through the trial still makes a new object of the reward.
            if _same(expected["rewards"], found["rewards"]) and found["rewards"] is not paid[-1]:
                return "rewards"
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


def _rewards_paid_by(env: Any) -> list[Any]:
    """A list that receives the very object that each step of `env` returns as its reward."""
    paid, step = [], env.step

    def recorded_step(action: Any) -> Any:
        result = step(action)
        paid.append(result[1])
        return result

    env.step = recorded_step
    return paid


def _random_action(env: Any, masks: Any, rng: np.random.Generator) -> Any:
    if env.action_space.dtype.kind == "f":
        return rng.uniform(-1, 1, env.action_space.shape).astype(np.float32)
    weights = masks + 0.1 * masks.mean(axis=-1, keepdims=True)  # Masked ones too, now and then.
    return choose(weights, rng.random(masks.shape[:-1]))


def _reset(env: Any, **seed: int) -> dict[str, Any]:
    observation, info = env.reset(**seed)
    return _parts(env, observation, info, reward=0, ending=0)


def _step(env: Any, action: Any) -> dict[str, Any]:
    observation, reward, terminated, truncated, info = env.step(action)
    ending = np.where(terminated, 1, 2 * np.asarray(truncated))  # 0 while the episode runs.
    return _parts(env, observation, info, reward, ending)


def _parts(env: Any, observation: Any, info: Any, reward: Any, ending: Any) -> dict[str, Any]:
    """Each part of the problem that a wrapper might change, under its name in an error."""
    masks = info.get("action_mask", 0)
    has_method = "action_mask" in info and hasattr(env, "action_masks")
    return {
        "observations": observation,
        "rewards": reward,
        "length of episodes": ending,
        "action masks": masks,
        "action masks that MaskablePPO reads": env.action_masks() if has_method else masks,
    }


def _same(own: Any, other: Any) -> bool:
    own, other = np.asarray(own, np.float64), np.asarray(other, np.float64)
    return own.shape == other.shape and bool((np.abs(own - other) <= 1e-6 * np.abs(own)).all())
