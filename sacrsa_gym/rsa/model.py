"""One variant of RSA on one game, at a batch of parameter values."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from sacrsa_gym.probability import Bools, Floats


class Tables(NamedTuple):
    """Speakers `[batch, m, u]` and listeners `[batch, u, m]`. An undefined row is all zeros."""

    speaker: Floats
    listener: Floats

    def put(self, points: Any, source: "Tables") -> None:
        """Overwrite some points of the batch."""
        self.speaker[points], self.listener[points] = source

    def take(self, points: Any) -> "Tables":
        """Some points of the batch."""
        return Tables(self.speaker[points], self.listener[points])

    def distance(self, other: "Tables") -> Floats:
        """The largest difference in any probability, at each point of the batch."""
        return np.maximum(*(abs(a - b).max(axis=(1, 2)) for a, b in zip(self, other, strict=True)))


@dataclass(frozen=True)
class Model:
    """The checked arguments of `solve`. `rationality` and `cost_weight` are `[batch]`."""

    truth: Floats
    prior: Floats
    costs: Floats
    channel: Floats | None
    prior_in: str
    rate_distortion: bool
    rationality: Floats
    cost_weight: Floats

    def take(self, points: Any) -> Self:
        """The model at some points of its batch."""
        return replace(
            self, rationality=self.rationality[points], cost_weight=self.cost_weight[points]
        )

    @cached_property
    def is_boolean(self) -> bool:
        """Whether every truth value is 0 or 1."""
        return np.count_nonzero(self.truth == 1) == np.count_nonzero(self.truth > 0)

    @property
    def is_factored(self) -> bool:
        """Whether `factored` applies, given that `trimmed` has made this model."""
        return self.channel is None and bool(self.listener_prior(1).all())

    def trimmed(self) -> tuple[Self, Bools, Bools]:
        """The model without what takes no part in it, and the utterances and meanings kept."""
        possible = self.listener_prior(0) > 0
        utterances, meanings = self.truth @ possible > 0, self.truth.any(axis=0) & possible
        if self.channel is not None:  # Any utterance may be heard, and then said for any meaning.
            utterances[:] = meanings[:] = True
        if meanings.all() and utterances.all():
            return self, utterances, meanings
        truth = self.truth[np.ix_(utterances, meanings)]
        kept = replace(self, truth=truth, prior=self.prior[meanings], costs=self.costs[utterances])
        return kept, utterances, meanings

    def listener_prior(self, level: int, is_last: bool = False) -> Floats:
        """The weights that the listener at `level` gives to meanings."""
        is_pragmatic = level > 0 and (is_last or self.prior_in != "last")
        knows_prior = self.prior_in == "all" or is_pragmatic
        return self.prior if knows_prior else np.ones_like(self.prior)

    def weighted_costs(self) -> Floats:
        """Costs `[batch, u]` above the cheapest. A speaker responds only to differences."""
        costs = (self.costs[:, None] * self.cost_weight).T
        return costs - costs.min(axis=1, keepdims=True)

    def blank_tables(self) -> Tables:
        """Tables of zeros for the whole batch."""
        batch, (utterances, meanings) = len(self.rationality), self.truth.shape
        return Tables(
            np.zeros((batch, meanings, utterances)), np.zeros((batch, utterances, meanings))
        )
