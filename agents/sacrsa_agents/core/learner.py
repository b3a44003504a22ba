"""What the training loop asks of an algorithm, and what it hands over."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from sacrsa_agents.core.spaces import Array, Spaces
from sacrsa_agents.core.temperature import Temperature
from sacrsa_gym.probability import Bools, Floats, Ints


class Transitions(NamedTuple):
    """Real steps in the order they were taken, encoded as `Spaces` describes.

    After a truncation, `next_observations` is the episode's last observation and `terminated` is
    false. Masks of None allow everything; otherwise every row allows some action.
    """

    observations: Array
    actions: Array
    rewards: Floats
    next_observations: Array
    terminated: Bools
    masks: Bools | None
    next_masks: Bools | None
    runs: Ints


@dataclass(frozen=True)
class Task:
    """The first argument of a learner's constructor; its settings are the rest."""

    spaces: Spaces
    temperature: Temperature
    gamma: float
    seeds: tuple[int, ...]  # One for each run.
    device: str
    metadata: Mapping[str, Any]


class Learner(Protocol):
    """An algorithm. The loop acts and stores until `next_update`, then updates.

    `store(a); store(b)` must equal storing both at once, and only `act`, `store` and `update` may
    change what `state` returns: then a run is the same however it is cut up or inspected.

    A learner may also have `settings`, a dataclass that checkpoints record in full, and
    `session()`, a context manager that is entered around each `learn`.
    """

    def next_update(self, steps: int) -> int:
        """The count of environment steps, above `steps`, at which the next update is due."""

    def act(self, observations: Array, masks: Bools | None, runs: Ints) -> Array:
        """The actions that gather data, warm-up included. `runs` says whose each row is."""

    def store(self, transitions: Transitions) -> None:
        """Add to the replay buffer."""

    def update(self, steps: int) -> Mapping[str, float | Floats]:
        """One round of updates after `steps` steps in all; its losses and entropy, by name."""

    def state(self) -> dict[str, Array]:
        """Everything that the rest of the run depends on, random streams included."""

    def restore(self, state: Mapping[str, Array]) -> None:
        """Take back what `state` gave. `checkpoint.field` checks each array."""


class DiscreteLearner(Learner, Protocol):
    """With several runs, the tables that these methods return have a first axis for the run."""

    def probabilities(self, observations: Array, masks: Bools | None) -> Array:
        """The policy, [observation, action]."""

    def q_values(self, observations: Array) -> Array:
        """The critic, [observation, action]."""


class BoxLearner(Learner, Protocol):
    """Actions are [observation, dimension], in the environment's units."""

    def sample(self, observations: Array, rng: np.random.Generator | None) -> Array:
        """Actions drawn from the policy with `rng`, or its central actions without."""

    def log_density(self, observations: Array, actions: Array) -> Array:
        """The policy's log-density at each pair."""

    def q_values(self, observations: Array, actions: Array) -> Array:
        """The critic at each pair."""
