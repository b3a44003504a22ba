"""Scores that the scripts on SAC share. Their agents train several seeds at once."""

from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike, NDArray


def mean_returns(agent: Any, task: str, episodes: int = 100, seed: int = 0) -> NDArray[Any]:
    """Each run's mean return in greedy episodes. All runs meet the same starting states."""
    limit = gym.spec(task).max_episode_steps or 200
    envs = gym.make_vec(task, num_envs=episodes, max_episode_steps=limit)
    returns = np.zeros((len(agent.temperature), episodes))
    for run, own in enumerate(returns):
        observations, _ = envs.reset(seed=seed)
        playing = np.ones(episodes, dtype=bool)
        while playing.any():
            actions, _ = agent.predict(observations, deterministic=True)
            observations, rewards, terminated, truncated, _ = envs.step(actions[run])
            own += rewards * playing
            playing &= ~(terminated | truncated)
    return returns.mean(axis=1)


def over_seeds(values: ArrayLike, digits: int) -> str:
    """The mean, and the range in brackets."""
    mean, low, high = (f"{of(values):,.{digits}f}" for of in (np.mean, np.min, np.max))
    return f"{mean} ({low} to {high})"
