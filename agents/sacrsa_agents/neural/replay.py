"""A replay buffer: the latest transitions, sampled uniformly."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from sacrsa_agents.core.checkpoint import field
from sacrsa_agents.core.learner import Transitions
from sacrsa_agents.core.spaces import Array, Spaces
from sacrsa_gym import checks

_MASKS = ("masks", "next_masks")


class Batch(NamedTuple):
    """Transitions with the sample as the last axis. Masks of None allow everything."""

    observations: Tensor
    actions: Tensor
    rewards: Tensor
    next_observations: Tensor
    terminated: Tensor
    masks: Tensor | None = None
    next_masks: Tensor | None = None


class ReplayBuffer:
    """A ring that takes memory only as it fills. `stored` counts all that it was ever given."""

    def __init__(self, spaces: Spaces, capacity: int) -> None:
        self.capacity, self.stored = capacity, 0
        self.lowest, self.highest = math.inf, -math.inf  # Of all the rewards that it was given.
        self._spaces = spaces
        self._columns: dict[str, Array] = {
            "observations": np.zeros((0, spaces.n_features), np.float32),
            "actions": np.zeros(0, np.int64)
            if spaces.discrete
            else np.zeros((0, spaces.n_actions), np.float32),
            "rewards": np.zeros(0, np.float32),
            "next_observations": np.zeros((0, spaces.n_features), np.float32),
            "terminated": np.zeros(0, bool),
        }

    def __len__(self) -> int:
        return min(self.stored, self.capacity)

    def add(self, transitions: Transitions) -> None:
        for observations in transitions.observations, transitions.next_observations:
            if not np.isfinite(observations).all():
                raise ValueError("env gave an observation that is NaN or infinite in float32.")
        count = len(transitions.rewards)
        self._make_room(min(self.stored + count, self.capacity))
        if transitions.masks is not None or transitions.next_masks is not None:
            self._keep_masks()
        places = np.arange(self.stored, self.stored + count)[-self.capacity :] % self.capacity
        for name, column in self._columns.items():
            values = getattr(transitions, name)
            column[places] = True if values is None else values[-self.capacity :]
        self.stored += count
        self.lowest = float(transitions.rewards.min(initial=self.lowest))
        self.highest = float(transitions.rewards.max(initial=self.highest))

    def sample(self, size: int, rng: np.random.Generator, device: torch.device) -> Batch:
        places = (rng.random(size) * len(self)).astype(np.int64)  # Thrice as fast as integers().
        rows = (column.take(places, axis=0).T for column in self._columns.values())
        return Batch(*(torch.from_numpy(values).to(device) for values in rows))

    def state(self) -> dict[str, Array]:
        held = {name: column[: len(self)] for name, column in self._columns.items()}
        extremes = np.array([self.lowest, self.highest])
        return {"stored": np.array(self.stored, np.int64), "extremes": extremes, **held}

    def restore(self, state: Mapping[str, Array]) -> None:
        self.stored = checks.integer("stored", field(state, "stored", (), np.int64).item())
        if self.stored:
            extremes = checks.numbers("extremes", field(state, "extremes", (2,), np.float64))
            self.lowest, self.highest = sorted(extremes.tolist())
        if "masks" in state:
            self._keep_masks()
        for name, column in self._columns.items():
            self._columns[name] = field(state, name, (len(self), *column.shape[1:]), column.dtype)
            if not np.isfinite(self._columns[name]).all():
                raise ValueError(f"its buffer's {name} are not finite")
        if self._spaces.discrete:
            checks.numbers("actions", self._columns["actions"], 0, self._spaces.n_actions - 1)
        if "masks" in state and not all(self._columns[name].any(axis=1).all() for name in _MASKS):
            raise ValueError("its buffer holds a mask that allows nothing")

    def _make_room(self, size: int) -> None:
        if size > len(self._columns["rewards"]):
            rows = min(2 * size, self.capacity)
            for name, column in self._columns.items():
                self._columns[name] = np.empty((rows, *column.shape[1:]), column.dtype)
                self._columns[name][: len(column)] = column

    def _keep_masks(self) -> None:
        """Masks cost nothing until the first one arrives."""
        if "masks" not in self._columns:
            shape = (len(self._columns["rewards"]), self._spaces.n_actions)
            self._columns |= {name: np.ones(shape, bool) for name in _MASKS}
