"""What the training loop asks of an algorithm, and what it hands over."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from sacrsa_agents.core.reference import Reference
from sacrsa_agents.core.spaces import Array, Spaces
from sacrsa_agents.core.temperature import Temperature
from sacrsa_agents.core.transitions import Transitions
from sacrsa_gym.probability import Bools, Floats, Ints


@dataclass(frozen=True)
class Task:
    """The first argument of a learner's constructor; its settings are the rest."""

    spaces: Spaces
    temperature: Temperature
    gamma: float
    reference: Reference
    seeds: tuple[int, ...]  # One for each run.
    device: str

    @property
    def metadata(self) -> Mapping[str, Any]:
        """The environment's."""
        return self.spaces.metadata

    @property
    def copies_a_run(self) -> int:
        """How many copies of the environment each run has."""
        return self.spaces.copies // len(self.seeds)


class Learner(Protocol):
    """An algorithm. The loop acts and stores until `next_update`, then updates.

    `store(a); store(b)` must equal storing both at once, and only `act`, `store` and `update` may
    change what `state` returns: then a run is the same however it is cut up or inspected. The masks
    that it is given are the environment's: the zeros of `task.reference` are for it to add.

    For discrete actions it also has `probabilities(observations, masks)` and
    `q_values(observations)`, each [run, observation, action]. For a Box it has
    `sample(observations, rng)`, where no `rng` means the central action, and `log_density` and
    `q_values` of (observations, actions); actions are in the environment's units.

    A learner may also have `settings`, a dataclass that checkpoints record in full; `fixed`, the
    names of the settings that `load` cannot change; and `session()`, a context manager that is
    entered around each `learn`.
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

    def restore(self, state: Mapping[str, Array], version: int) -> None:
        """Take back what `state` gave in that format. `checkpoint.field` checks each array."""
