import gymnasium as gym
import numpy as np
import pytest
from scipy.special import logsumexp


class Maze(gym.Env):
    """Random moves, rewards and masks, cut off after three steps. Both spaces start off zero."""

    def __init__(self, seed=0, states=4, actions=3, slip=0.0):
        rng = np.random.default_rng(seed)
        self.rewards = rng.normal(size=(states, actions))
        self.moves = rng.integers(states, size=(states, actions))
        self.ends = rng.random((states, actions)) < 0.25
        self.masks = rng.random((states, actions)) < 0.7
        self.masks[np.arange(states), rng.integers(actions, size=states)] = True
        self.slip = slip  # The chance of landing in the first state instead.
        self.observation_space = gym.spaces.Discrete(states, start=10)
        self.action_space = gym.spaces.Discrete(actions, start=-1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state, self.time = self.np_random.integers(len(self.moves)), 0
        return self.state + 10, {"action_mask": self.masks[self.state].astype(np.int8)}

    def step(self, action):
        cell = self.state, action + 1
        assert self.action_space.contains(action)
        assert self.masks[cell], "a masked action was taken"
        self.state = 0 if self.np_random.random() < self.slip else self.moves[cell]
        self.time += 1
        info = {"action_mask": self.masks[self.state].astype(np.int8)}
        return self.state + 10, self.rewards[cell], bool(self.ends[cell]), self.time == 3, info

    def exact_q(self, temperature, gamma):
        q = np.zeros(self.rewards.shape)
        for _ in range(60):
            values = temperature * logsumexp(q / temperature, b=self.masks, axis=1)
            future = (1 - self.slip) * values[self.moves] + self.slip * values[0]
            q = self.rewards + gamma * ~self.ends * future
        return q


@pytest.fixture(scope="session")
def maze():
    return Maze
