"""A tiny deterministic environment in which every state is a fork: go left or go right.

An action is a point in the cube [-1, 1]³, and its first coordinate picks the side. The discrete
form offers the centres of the cube's eight unit cells. Both forms then have the same largest
entropy, log 8, and the same odds of going right, so one set of answers serves both.
"""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from sacrsa_gym.probability import Floats, normalise

CELLS = np.array(list(itertools.product((-0.5, 0.5), repeat=3)))


@dataclass(frozen=True)
class Move:
    """One side of a fork. If the episode ends, `to` is still shown, as its last observation."""

    reward: float
    to: str = "end"
    ending: Literal["terminated", "truncated", None] = "terminated"


@dataclass(frozen=True)
class Fork:
    """A state. An action also earns `slope` times the sum of its coordinates."""

    left: Move
    right: Move
    slope: float = 0.0
    legal: int = len(CELLS)  # The mask allows this many actions, from the first.
    reference: float = 0.0  # The reference policy's log-odds of going right.
    looks_like: str | None = None  # Another state, whose observation this one shows.


class ForkEnv(gym.Env[Any, Any]):
    """Episodes begin at each of `starts` in turn. The environment remembers what was tried."""

    def __init__(
        self, forks: Mapping[str, Fork], starts: Sequence[str], actions: str, observations: str
    ) -> None:
        self.forks = forks
        self.discrete = actions == "discrete"
        self.one_hot = observations == "one_hot"
        self.action_space = (
            gym.spaces.Discrete(len(CELLS))
            if self.discrete
            else gym.spaces.Box(-1.0, 1.0, CELLS.shape[1:])
        )
        self.observation_space = (
            gym.spaces.Box(0.0, 1.0, (len(forks),))
            if self.one_hot
            else gym.spaces.Discrete(len(forks))
        )
        self.tried: list[Floats] = []
        self.masked_actions_taken = 0
        self._starts = itertools.cycle(starts)
        self._state = starts[0]

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self._state = next(self._starts)
        return self.observe(self._state), self._info()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        fork = self.forks[self._state]
        (point,) = self.points(action, count=1)
        self.tried.append(point)
        if self.discrete and action >= fork.legal:
            self.masked_actions_taken += 1
        move = fork.right if point[0] > 0 else fork.left
        self._state = move.to
        reward = float(move.reward + fork.slope * point.sum())
        terminated, truncated = move.ending == "terminated", move.ending == "truncated"
        return self.observe(move.to), reward, terminated, truncated, self._info()

    def observe(self, state: str) -> Any:
        index = list(self.forks).index(self.forks[state].looks_like or state)
        return np.eye(len(self.forks), dtype=np.float32)[index] if self.one_hot else index

    def mask(self, state: str) -> NDArray[np.int8]:
        return (np.arange(len(CELLS)) < self.forks[state].legal).astype(np.int8)

    def action_masks(self) -> NDArray[np.bool_]:
        """The current mask, under the name that MaskablePPO asks for."""
        return self.mask(self._state).astype(bool)

    def reference(self, observations: Any, action_masks: Any = None) -> Floats:
        """The reference policy, `[observation, action]`."""
        states = np.argmax(observations, axis=-1) if self.one_hot else np.asarray(observations)
        log_odds = np.array([fork.reference for fork in self.forks.values()])[states]
        return normalise(np.exp(log_odds[..., None] * CELLS[:, 0]))

    def points(self, actions: Any, count: int) -> Floats:
        """`count` actions as points of the cube."""
        actions = np.asarray(actions)
        if self.discrete:
            whole = actions.dtype.kind in "iu" and actions.size == count
            if whole and actions.min() >= 0 and actions.max() < len(CELLS):
                return CELLS[actions.reshape(count)]
        elif actions.size == count * CELLS.shape[1] and (np.abs(actions) <= 1 + 1e-6).all():
            return actions.reshape(count, -1).astype(np.float64)
        shown = np.array2string(actions, threshold=6)
        raise ValueError(f"expected {count:,} of {self.action_space}, got {shown}")

    def _info(self) -> dict[str, Any]:
        return {"action_mask": self.mask(self._state)} if self.discrete else {}
