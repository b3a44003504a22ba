"""Scores that the scripts on neural agents share."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np


def mean_return(agent: Any, task: str, episodes: int = 100, seed: int = 0) -> float:
    """The mean return of greedy episodes. Every agent meets the same starting states."""
    envs = gym.make_vec(task, num_envs=episodes)
    observations, _ = envs.reset(seed=seed)
    playing, returns = np.ones(episodes, dtype=bool), np.zeros(episodes)
    while playing.any():
        actions, _ = agent.predict(observations, deterministic=True)
        observations, rewards, terminated, truncated, _ = envs.step(actions)
        returns += rewards * playing
        playing &= ~(terminated | truncated)
    return float(returns.mean())


def over_seeds(values: Sequence[float], digits: int) -> str:
    """The mean, and the range in brackets."""
    return f"{np.mean(values):.{digits}f} ({min(values):.{digits}f} to {max(values):.{digits}f})"
