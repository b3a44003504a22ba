"""The recursion without a channel, where one vector stands for a whole level.

A speaker raises the listener before it to the power `rationality`, and all else that happens to
a table scales its rows or its columns. So, with power = rationality^n,

    Sn(u|m) ∝ truth(u,m)^power · weight(u)
    normaliser(u) = Σ_m P(m) · Sn(u|m) / weight(u), which is the listener's
    log next weight(u) = −rationality · (log normaliser(u) + cost(u))

A factor common to either vector cancels. The batch must be one that `is_factored`.
"""

from collections.abc import Iterator
from itertools import count
from typing import NamedTuple, Protocol

import numpy as np

from sacrsa_gym.probability import Floats
from sacrsa_gym.rsa.accelerators.batch import RecursionBatch, Tables
from sacrsa_gym.rsa.logspace import log


class Factors(NamedTuple):
    """The factors of Sn: `power` `[batch, 1]` and `log_weights` `[batch, u]`."""

    power: Floats
    log_weights: Floats

    def take(self, points: slice) -> "Factors":
        """Some points of the batch."""
        return Factors(self.power[points], self.log_weights[points])


class Kernel(Protocol):
    """The sums over a truth table, in one kind of number."""

    def log_normalisers(self, speaker: Factors, log_prior: Floats) -> Floats:
        """The logarithms of the listener's normalisers, `[batch, u]`, up to a constant."""

    def tables(self, speaker: Factors, log_prior: Floats) -> Tables:
        """The speaker's table and that of the listener who inverts it, in float64."""


def speakers(batch: RecursionBatch, kernel: Kernel) -> Iterator[Factors]:
    """S0, S1, S2, ..."""
    rationality, costs = batch.rationality[:, None], batch.weighted_costs()
    speaker = Factors(np.ones_like(rationality[:1]), np.zeros_like(batch.costs)[None])
    log_prior, is_boolean = log(batch.listener_prior(1)), batch.is_boolean
    yield speaker

    log_normalisers = kernel.log_normalisers(speaker, _log_prior(batch, 0))
    marginal = kernel.log_normalisers(speaker, log_prior) if batch.is_rate_distortion else None
    for level in count(1):
        log_weights = log_normalisers + costs
        log_weights *= -rationality
        if marginal is not None:
            log_weights += marginal
        power = np.ones_like(rationality) if is_boolean else rationality**level
        speaker = Factors(power, log_weights)
        yield speaker

        log_normalisers = kernel.log_normalisers(speaker, log_prior)
        if marginal is not None:
            marginal = log_normalisers + log_weights


def tables(batch: RecursionBatch, kernel: Kernel, speaker: Factors, depth: int) -> Tables:
    """The tables, if the recursion ends with `speaker` at `depth`."""
    return kernel.tables(speaker, _log_prior(batch, depth, is_last=True))


def _log_prior(batch: RecursionBatch, level: int, is_last: bool = False) -> Floats:
    log_prior = log(batch.listener_prior(level, is_last))
    # L0 inverts the truth table itself, which is S0 times each meaning's total truth.
    return log_prior if level else log_prior + log(batch.lexicon.sum(axis=0))
