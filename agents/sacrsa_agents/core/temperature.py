"""The weight of the entropy bonus: fixed, or tuned until the policy has a target entropy."""

from collections.abc import Mapping

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import ArrayLike

from sacrsa_agents.core.checkpoint import field
from sacrsa_agents.core.spaces import Array, Spaces
from sacrsa_gym import checks
from sacrsa_gym.probability import Bools, Floats, Ints

LOWEST, HIGHEST = 1e-6, 1e6
STEPS_TO_JUDGE_A_TARGET = 500


class Temperature:
    """`values` holds one temperature a run; `value` is that of the only run.

    It is tuned if `target_entropy` is given, or if `temperature` is "auto". The target of "auto" is
    half the entropy of a uniform choice among the legal actions, or for a Box, minus its dimension
    in units of its half-widths.
    """

    def __init__(
        self, temperature: ArrayLike, target_entropy: float | None, spaces: Spaces, runs: int = 1
    ) -> None:
        automatic = isinstance(temperature, str)
        if automatic:
            checks.one_of("temperature", temperature, ["auto"])
        start = checks.numbers("temperature", 1.0 if automatic else temperature, LOWEST, HIGHEST)
        self.values = np.broadcast_to(start, runs).copy()
        self.tuned = automatic or target_entropy is not None
        self._spaces = spaces
        self._target = target_entropy
        self.choices = np.zeros((2, runs))  # Steps seen, and their total log count of actions.
        if target_entropy is not None:
            checks.number("target_entropy", target_entropy)
            if spaces.discrete and target_entropy <= 0:
                raise ValueError(f"target_entropy must be above 0, not {target_entropy}.")
            self._refuse_target_above(self.ceiling)

    @property
    def value(self) -> float:
        return float(self.values[0])

    @property
    def ceiling(self) -> Floats:
        """The entropy of the uniform policy, averaged over the masks seen so far."""
        action = self._spaces.action
        if isinstance(action, Box):
            return np.full_like(self.values, np.log(action.high - action.low).sum())
        steps, total = self.choices
        return np.where(steps > 0, total / np.maximum(steps, 1), np.log(self._spaces.n_actions))

    @property
    def target(self) -> Floats:
        if self._target is not None:
            return np.full_like(self.values, self._target)
        if self._spaces.discrete:
            return self.ceiling / 2
        return self.ceiling - self._spaces.n_actions * (1 + np.log(2))

    def adapt(self, entropy: float | Floats, rate: float | Floats) -> None:
        """If tuned, move the log-temperature by `rate` times the missing entropy, at most by 1."""
        if self.tuned:
            step = np.clip(rate * (self.target - entropy), -1, 1)
            self.values = np.clip(self.values * np.exp(step), LOWEST, HIGHEST)

    def note_masks(self, masks: Bools | None, runs: Ints) -> None:
        """Masks lower the entropy within reach, and chasing more would never end."""
        if self.tuned and self._spaces.discrete:
            legal = self._spaces.n_actions if masks is None else masks.sum(axis=-1)
            np.add.at(self.choices[0], runs, 1.0)
            np.add.at(self.choices[1], runs, np.log(legal))

    def check_reachable(self) -> None:
        if self._target is not None and self.choices[0].min() >= STEPS_TO_JUDGE_A_TARGET:
            self._refuse_target_above(self.ceiling)

    def state(self) -> dict[str, Array]:
        return {"values": self.values, "choices": self.choices}

    def restore(self, state: Mapping[str, Array]) -> None:
        values = field(state, "values", self.values.shape, np.float64)
        self.values = checks.numbers("temperature", values, LOWEST, HIGHEST)
        self.choices = field(state, "choices", self.choices.shape, np.float64)

    def _refuse_target_above(self, ceiling: Floats) -> None:
        if (self.target >= ceiling).any():
            raise ValueError(
                f"target_entropy {self._target:g} is out of reach: a uniform choice among the "
                f"legal actions has about {ceiling.min():.3g} nats. Choose a lower target."
            )
