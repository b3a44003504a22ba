"""A replay buffer for each run, on the device: the latest transitions, sampled uniformly."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from sacrsa_agents.core.checkpoint import field
from sacrsa_agents.core.spaces import Array, Spaces
from sacrsa_agents.sac.streams import Streams
from sacrsa_agents.sac.training import to_device
from sacrsa_gym import checks
from sacrsa_gym.probability import Ints


class Batch(NamedTuple):
    """Transitions (s, a, r, s′, d). Each part is [run, sample, width], in float32.

    A discrete action is its index. `log_reference` is log reference(·|s), with −inf for the
    actions that it or the mask rules out. For Box actions it has width 0.
    """

    observations: Tensor
    actions: Tensor
    rewards: Tensor
    next_observations: Tensor
    terminated: Tensor
    log_reference: Tensor
    next_log_reference: Tensor


def places_in_run(runs: Ints) -> Ints:
    """For each row, how many earlier rows belong to the same run.

    >>> places_in_run(np.array([0, 1, 0, 0, 1])).tolist()
    [0, 0, 1, 2, 1]
    """
    order = runs.argsort(kind="stable")
    places = np.empty_like(runs)
    places[order] = np.arange(len(runs)) - runs[order].searchsorted(runs[order])
    return places


class ReplayBuffer:
    """A ring of `capacity` rows for each run, which takes memory only as it fills.

    A row holds the parts of a `Batch` side by side, so that storing is one copy to the device and
    sampling is one look-up.
    """

    def __init__(self, spaces: Spaces, runs: int, capacity: int, device: torch.device) -> None:
        features = spaces.n_features
        action, choices = (1, spaces.n_actions) if spaces.discrete else (spaces.n_actions, 0)
        self.widths, self.capacity = [features, action, 1, features, 1, choices, choices], capacity
        self.rows = torch.zeros(runs, 0, sum(self.widths), device=device)
        self.stored = np.zeros(runs, np.int64)  # All that each run was ever given.
        self._sizes = torch.zeros(runs, 1, dtype=torch.int64, device=device)
        self._runs = torch.arange(runs, device=device)[:, None]

    def add(self, runs: Ints, parts: Sequence[Array]) -> None:
        """Store transitions, given as the parts of a `Batch`. `runs` says whose each row is."""
        rows = np.column_stack(parts).astype(np.float32)
        numbers = self.stored[runs] + places_in_run(runs)
        self.stored += np.bincount(runs, minlength=len(self.stored))
        kept = numbers >= self.stored[runs] - self.capacity  # Later rows may replace earlier ones.
        self._resize()
        places = runs * self.rows.shape[1] + numbers % self.capacity
        device = self.rows.device
        self.rows.flatten(0, 1)[to_device(places[kept], device)] = to_device(rows[kept], device)

    def sample(self, size: int, streams: Streams) -> Tensor:
        """`size` rows of each run, [run, sample, width], drawn with replacement."""
        return self.rows[self._runs, streams.integers(self._sizes, size)]

    def unpack(self, rows: Tensor) -> Batch:
        """The parts of sampled rows."""
        return Batch(*rows.split(self.widths, dim=-1))

    def mean_sizes(self) -> Tensor:
        """The mean absolute row of each run, [run, 1, width]. Unused rows are zeros."""
        return self.rows.abs().sum(dim=1, keepdim=True) / self._sizes[..., None]

    def state(self) -> dict[str, Array]:
        return {
            "stored": self.stored.copy(),
            "rows": self.rows[:, : self.stored.max()].cpu().numpy(),
        }

    def restore(self, state: Mapping[str, Array]) -> None:
        self.stored = field(state, "stored", self.stored.shape, np.int64)
        checks.numbers("stored", self.stored, low=0)
        size = min(self.stored.max(), self.capacity)
        rows = field(state, "rows", (len(self.stored), size, sum(self.widths)), np.float32)
        self._check(self.unpack(torch.from_numpy(rows)))
        self.rows = to_device(rows, self.rows.device)
        self._resize()

    def _check(self, held: Batch) -> None:
        if not all(part.isfinite().all() for part in held[:5]):
            raise ValueError("its buffer holds a number that is not finite")
        if choices := self.widths[-1]:
            checks.numbers("actions", held.actions.numpy(), 0, choices - 1)
            if not all(part.amax(dim=-1).isfinite().all() for part in held[5:]):
                raise ValueError("its buffer holds a mask that allows nothing")

    def _resize(self) -> None:
        sizes = np.minimum(self.stored, self.capacity)
        self._sizes.copy_(to_device(sizes[:, None], self._sizes.device))
        if sizes.max() > self.rows.shape[1]:
            more = min(2 * sizes.max(), self.capacity) - self.rows.shape[1]
            self.rows = torch.nn.functional.pad(self.rows, (0, 0, 0, more))
