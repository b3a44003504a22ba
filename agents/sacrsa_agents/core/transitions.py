"""What stepping an environment yields, and learners store."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from sacrsa_agents.core import masks
from sacrsa_agents.core.spaces import Array
from sacrsa_gym.probability import Bools, Floats, Ints

Act: TypeAlias = Callable[[Array, Bools | None, Ints], Array]
"""A learner's `act`: from observations, their masks and their runs, to actions."""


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

    def select(self, chosen: Bools) -> "Transitions":
        """The chosen steps."""
        columns: list[Any] = [None if column is None else column[chosen] for column in self]
        return Transitions(*columns)


def as_rewards(given: Any) -> Floats:
    """An environment's rewards as a new, flat, checked array."""
    rewards = np.array(given, dtype=np.float64).ravel()
    if not np.isfinite(rewards).all():
        raise ValueError("env gave a reward that is NaN or infinite; rewards must be finite.")
    return rewards


def concatenate(batches: Sequence[Transitions]) -> Transitions:
    """Several batches as one."""
    if len(batches) == 1:
        return batches[0]
    sizes = [len(batch.runs) for batch in batches]
    columns: list[Any] = [
        masks.join(column, sizes) if name.endswith("masks") else np.concatenate(column)
        for name, column in zip(Transitions._fields, zip(*batches, strict=True), strict=True)
    ]
    return Transitions(*columns)
