"""Gathering transitions from a single environment.

Wrapping it as a vector of one copy would give the same steps, in over twice the time.
"""

from typing import Any

import gymnasium as gym
import numpy as np

from sacrsa_agents.core.masks import MaskReader, join
from sacrsa_agents.core.spaces import Array, Spaces, stack
from sacrsa_agents.core.transitions import Act, Transitions, as_rewards
from sacrsa_gym.probability import Bools


class SingleStepper:
    """Keeps plain values while it steps, and builds arrays once at the end."""

    def __init__(self, env: gym.Env[Any, Any], spaces: Spaces) -> None:
        self.env, self.spaces = env, spaces
        self._reader = MaskReader(env)

    def reset(self, seed: Any) -> None:
        """Start an episode."""
        self._observation, self._mask = self._read(*self.env.reset(seed=seed))

    def collect(self, act: Act, steps: int) -> Transitions:
        """The next `steps` steps."""
        run = np.zeros(1, dtype=np.int64)
        taken = []
        for _ in range(steps):
            observation, mask = self._observation, self._mask
            action = act(observation, mask, run)
            decoded = self.spaces.decode(action)[0]
            after, reward, terminated, truncated, info = self.env.step(
                decoded.item() if self.spaces.discrete else decoded
            )
            if not terminated:  # Nothing is backed up from a terminal observation.
                self._observation, self._mask = self._read(after, info)
            after, mask_after = self._observation, self._mask
            reward = np.asarray(reward).item()  # Some environments give an array of one number.
            taken.append((observation, action, reward, after, bool(terminated), mask, mask_after))
            if terminated or truncated:
                self.reset(None)
        observations, actions, rewards, afters, ends, masks, masks_after = zip(*taken, strict=True)
        return Transitions(
            np.concatenate(observations),
            np.concatenate(actions),
            as_rewards(rewards),
            np.concatenate(afters),
            np.array(ends),
            join(masks, [1] * steps),
            join(masks_after, [1] * steps),
            np.zeros(steps, dtype=np.int64),
        )

    def _read(self, observation: Any, info: dict[str, Any]) -> tuple[Array, Bools | None]:
        batch = stack(self.spaces.observation, [observation])
        return self.spaces.encode(batch), self._reader.current(info)
