"""The recursion of one game at a batch of parameter values, and its tables."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from sacrsa_gym.probability import Bools, Floats, Ints
from sacrsa_gym.rsa.logspace import exp
from sacrsa_gym.rsa.recursion import Level, Recursion

Points = Ints | Bools | list[int] | slice
"""An index along the batch."""


class Tables(NamedTuple):
    """Speakers `[batch, m, u]` and listeners `[batch, u, m]`. An undefined row is all zeros."""

    speaker: Floats
    listener: Floats

    @classmethod
    def zeros(cls, batch: int, utterances: int, meanings: int) -> Self:
        """Tables to be filled in."""
        return cls(np.zeros((batch, meanings, utterances)), np.zeros((batch, utterances, meanings)))

    @classmethod
    def from_logs(cls, level: Level) -> Self:
        """The probabilities of a level, in float64. The literal pair is a batch of one."""
        return cls(*(np.array(exp(logs), float, copy=None, ndmin=3) for logs in level))

    def put(self, points: Points, source: "Tables") -> None:
        """Overwrite some points of the batch."""
        self.speaker[points], self.listener[points] = source

    def take(self, points: Points) -> "Tables":
        """Some points of the batch."""
        return Tables(self.speaker[points], self.listener[points])

    def distance(self, other: "Tables") -> Floats:
        """The largest difference in any probability, at each point of the batch."""
        return np.maximum(*(abs(a - b).max(axis=(1, 2)) for a, b in zip(self, other, strict=True)))

    def padded(self, utterances: Bools, meanings: Bools) -> "Tables":
        """The tables of a trimmed batch, with zeros where these masks are false."""
        whole = Tables.zeros(len(self.speaker), len(utterances), len(meanings))
        rows, columns = np.ix_(utterances, meanings)
        whole.speaker[:, columns.T, rows.T] = self.speaker
        whole.listener[:, rows, columns] = self.listener
        return whole


@dataclass(frozen=True)
class RecursionBatch(Recursion):
    """A recursion whose one leading axis is that of `rationality` and `cost_weight`."""

    rationality: Floats
    cost_weight: Floats

    @classmethod
    def of(cls, recursion: Recursion) -> Self:
        """The recursion of one game, with its two parameters, which have one shape, flattened."""
        arguments = {field.name: getattr(recursion, field.name) for field in fields(Recursion)}
        for name in ("rationality", "cost_weight"):
            arguments[name] = np.ravel(arguments[name])
        return cls(**arguments)

    def __len__(self) -> int:
        return len(self.rationality)

    def take(self, points: Points) -> Self:
        """Some points of the batch."""
        return replace(
            self, rationality=self.rationality[points], cost_weight=self.cost_weight[points]
        )

    @cached_property
    def is_boolean(self) -> bool:
        """Whether every truth value is 0 or 1."""
        return np.count_nonzero(self.lexicon == 1) == np.count_nonzero(self.lexicon > 0)

    @property
    def is_factored(self) -> bool:
        """Whether `factored` applies, given that `trimmed` has made this batch."""
        return self.channel is None and self.latents is None and bool(self.listener_prior(1).all())

    def trimmed(self) -> tuple[Self, Bools, Bools]:
        """The batch without what takes no part in it, and the utterances and meanings kept."""
        possible = self.listener_prior(0) > 0
        utterances, meanings = self.lexicon @ possible > 0, self.lexicon.any(axis=0) & possible
        if self.channel is not None or self.latents is not None:  # What is false may be said.
            utterances[:] = meanings[:] = True
        if meanings.all() and utterances.all():
            return self, utterances, meanings
        truth = self.truth[np.ix_(utterances, meanings)]
        kept = replace(self, truth=truth, prior=self.prior[meanings], costs=self.costs[utterances])
        return kept, utterances, meanings
