"""Whether a wrapper changes the problem. Its kind decides, or else a trial of a copy of it."""

import contextlib
import copy
import io
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorWrapper

from sacrsa_gym.envs.dynamics import Dynamics
from sacrsa_gym.envs.single import SingleEnv
from sacrsa_gym.envs.vector import VectorEnv
from sacrsa_gym.probability import choose

LIBRARIES = ("gymnasium.", "stable_baselines3.")
# These leave the problem as it is. Some write files or open windows, so they must not be tried.
HARMLESS = {
    "DictInfoToList",
    "FlattenObservation",  # It shows an index as a one-hot row, and so does `bare_policy`.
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


def refuse_changes(env: Any, dynamics: Dynamics, trial_steps: int) -> None:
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
        with contextlib.redirect_stdout(io.StringIO()):
            changed = _trial(wrapper, dynamics, trial_steps)
    except Exception as error:  # Its code is the user's, and may raise anything.
        return f"may change the problem (a copy of it failed with {error!r})"
    return changed and f"changes the {changed}"


def _trial(wrapper: Any, dynamics: Dynamics, steps: int) -> str | None:
    """What differs when a copy of `wrapper` and the bare environment get the same actions."""
    bare, inner = _bare(wrapper, dynamics), _bare(wrapper, dynamics)
    wrapped, paid = _copy_around(wrapper, inner), _rewards_paid_by(inner)
    if wrapped.action_space != bare.action_space:
        return "actions"
    copies, rng = getattr(bare, "num_envs", 1), np.random.default_rng(0)
    plain, changed = (_outcome(env, *env.reset(seed=0)) for env in (bare, wrapped))
    for _ in range(max(steps // copies, 2 * dynamics.horizon) + 1):
        for part in plain:
            if not _same(plain[part], changed[part]):
                return part
        if isinstance(bare, SingleEnv) and plain["length of episodes"]:
            plain, changed = (_outcome(env, *env.reset()) for env in (bare, wrapped))
            continue
        action = _random_action(bare, plain["action masks"], rng)
        plain, changed = (_stepped(env, action.copy()) for env in (bare, wrapped))
        # A bonus that is 0 all through the trial still makes a new number of the reward.
        if _same(plain["rewards"], changed["rewards"]) and changed["rewards"] is not paid[-1]:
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


def _stepped(env: Any, action: Any) -> dict[str, Any]:
    observation, reward, terminated, truncated, info = env.step(action)
    ending = np.where(terminated, 1, 2 * np.asarray(truncated))
    return _outcome(env, observation, info, reward, ending)


def _outcome(
    env: Any, observation: Any, info: Any, reward: Any = 0, ending: Any = 0
) -> dict[str, Any]:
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
