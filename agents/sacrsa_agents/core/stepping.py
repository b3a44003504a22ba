"""Gathering transitions from a single environment, or from a vector environment."""

from collections.abc import Callable
from typing import Any, TypeAlias

import gymnasium as gym
import numpy as np
from gymnasium.vector import VectorEnv

from sacrsa_agents.core.copies import Copies
from sacrsa_agents.core.masks import MaskReader, join
from sacrsa_agents.core.spaces import Array, Spaces, stack
from sacrsa_agents.core.transitions import Transitions, as_rewards, concatenate
from sacrsa_gym.probability import Bools, Ints

Act: TypeAlias = Callable[[Array, Bools | None, Ints], Array]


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


class VectorStepper:
    """Each run owns an equal, contiguous group of the copies."""

    def __init__(self, env: VectorEnv[Any, Any, Any], spaces: Spaces, runs: int) -> None:
        self.spaces = spaces
        self._copies = Copies(env, spaces.encode)
        self._group = env.num_envs // runs
        self._runs = np.arange(runs).repeat(self._group)
        self._actions: Array = np.empty(0)

    def reset(self, seed: Any) -> None:
        """Start an episode in every copy."""
        self._copies.reset(seed)

    def collect(self, act: Act, steps: int) -> Transitions:
        """Enough steps of all copies to give each run `steps`, if none of them only resets."""
        return concatenate([self._step(act) for _ in range(-(-steps // self._group))])

    def _step(self, act: Act) -> Transitions:
        copies, runs = self._copies, self._runs
        observations, masks, idle = copies.observations, copies.masks, copies.idle
        if idle is None:
            self._actions = act(observations, masks, runs)
        else:  # An idle copy ignores its action, so it repeats the last.
            self._actions = self._actions.copy()
            busy_masks = None if masks is None else masks[~idle]
            self._actions[~idle] = act(observations[~idle], busy_masks, runs[~idle])
        rewards, terminated, _, after, masks_after, _ = copies.step(
            self.spaces.decode(self._actions)
        )
        batch = Transitions(
            observations, self._actions, rewards, after, terminated, masks, masks_after, runs
        )
        return batch if idle is None else batch.select(~idle)
