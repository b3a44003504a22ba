import gymnasium as gym
import numpy as np
import pytest
import torch


class Chain(gym.Env):
    """From state 0 to state 1 to the end, with one-hot observations and a table of rewards.

    With `cut`, the first step is truncated, and episodes start in either state.
    """

    def __init__(self, rewards, masks=None, cut=False, noise=0.0):
        self.rewards, self.cut, self.noise = np.array(rewards, dtype=float), cut, noise
        self.masks = np.ones(self.rewards.shape, np.int8) if masks is None else np.int8(masks)
        self.observation_space = gym.spaces.Box(0, 1, (2,), np.float32)
        self.action_space = gym.spaces.Discrete(self.rewards.shape[1])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = int(self.np_random.integers(2)) if self.cut else 0
        return self._observation(), self._info()

    def step(self, action):
        assert self.masks[self.state, action], "a masked action was taken"
        reward = self.rewards[self.state, action] + self.noise * self.np_random.normal()
        ended, self.state = self.state == 1, 1 - self.state
        return self._observation(), reward, ended, self.cut and not ended, self._info()

    def _observation(self):
        return np.eye(2, dtype=np.float32)[self.state]

    def _info(self):
        return {"action_mask": self.masks[self.state].copy()}


class Bowls(gym.Env):
    """One step on uneven bounds. Each state pays -(a - centre)² / (2 width²) in each dimension.

    At temperature 1 the best policy is then a Gaussian of that centre and width.
    """

    centres = np.array([[2.0, -0.5], [4.0, -0.5]])
    widths = np.array([[0.2, 0.1], [0.6, 0.1]])

    def __init__(self):
        self.observation_space = gym.spaces.Box(0, 1, (2,), np.float32)
        self.action_space = gym.spaces.Box(np.float32([0, -1]), np.float32([7, 0]))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = self.np_random.integers(2)
        return np.eye(2, dtype=np.float32)[self.state], {}

    def step(self, action):
        assert self.action_space.contains(action)
        distance = (action - self.centres[self.state]) / self.widths[self.state]
        return np.zeros(2, np.float32), max(-(distance**2).sum() / 2, -20), True, False, {}


@pytest.fixture
def chain():
    return Chain


@pytest.fixture
def bowls():
    return Bowls


@pytest.fixture
def normal():
    """Seeded normal tensors."""
    generator = torch.Generator().manual_seed(0)
    return lambda *shape: torch.randn(*shape, generator=generator)
