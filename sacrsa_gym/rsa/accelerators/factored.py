"""The recursion without a channel, where one vector stands for a whole level.

A speaker raises the listener before it to the power `rationality`, and all else that happens to
a table scales its rows or its columns. So, with power = rationality^n,

    Sn(u|m) ∝ truth(u,m)^power · weight(u)
    normaliser(u) = Σ_m P(m) · Sn(u|m) / weight(u), which is the listener's
    log next weight(u) = −rationality · (log normaliser(u) + cost(u))

A factor common to either vector cancels. The batch must be one that `is_factored`.
"""

from collections.abc import Iterator
from functools import cached_property
from itertools import count
from typing import Literal, NamedTuple, Protocol

import numpy as np

from sacrsa_gym.probability import Bools, Floats
from sacrsa_gym.rsa.accelerators.batch import RecursionBatch, Tables
from sacrsa_gym.rsa.accelerators.rows import Rows
from sacrsa_gym.rsa.logspace import LOWEST_EXPONENT, SMALLEST_SUM, exp, log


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


class FloatKernel:
    """The `Kernel` in float64, for one truth table and a batch of a given size.

    Where the power is 1, as it always is for Boolean truth, each sum is a product with the truth
    table. Otherwise, and again wherever a sum has underflowed, `Rows` scales each row first.
    """

    def __init__(self, truth: Floats, batch: int) -> None:
        self.truth, self.batch = truth, batch
        # NumPy is quick only along a long innermost axis: the batch's, or else a row's.
        self.order: Literal["C", "F"] = "F" if batch > min(32, len(truth)) else "C"

    def log_normalisers(self, speaker: Factors, log_prior: Floats) -> Floats:
        speaker, prior = self._rescaled(speaker), np.exp(log_prior)
        if (speaker.power == 1).all():
            weights = speaker.log_weights.clip(LOWEST_EXPONENT, 0.0)
            totals = self._product(np.exp(weights, out=weights), self.truth)
            underflowed = _raise_underflows(totals)
            normalisers = self._product(np.divide(prior, totals, out=totals), self.truth.T)
            underflowed |= _raise_underflows(normalisers)
            logs = np.log(normalisers, out=normalisers)
        elif self._by_meaning.is_sparse:
            return self._log_normalisers_safely(speaker, log_prior)
        else:
            frequency = self._by_meaning.mixture(*speaker, prior)
            underflowed = _raise_underflows(frequency)
            logs = np.log(frequency, out=frequency) - speaker.log_weights
        if underflowed.any():
            points = _span(underflowed)
            logs[points] = self._log_normalisers_safely(speaker.take(points), log_prior)
        return logs

    def tables(self, speaker: Factors, log_prior: Floats) -> Tables:
        speaker, prior = self._rescaled(speaker), np.exp(log_prior)
        table = self._speaker_table(speaker)
        frequency = (prior @ table.T).T if self.order == "F" else prior @ table
        underflowed = _raise_underflows(frequency)
        listener = table.mT * prior
        listener /= frequency[..., None]
        if underflowed.any():
            part = speaker.take(points := _span(underflowed))
            logs = log_prior - self._by_meaning.log_totals(*part)
            listener[points] = self._by_utterance.distributions(part.power, logs)
        return Tables(table, listener)

    def _speaker_table(self, speaker: Factors) -> Floats:
        if (speaker.power == 1).all():
            weights = exp(speaker.log_weights)
            totals = self._product(weights, self.truth)
            underflowed = _raise_underflows(totals)
            if not (underflowed.any() and self._by_meaning.is_sparse):
                table = np.multiply(self.truth, weights[..., None], order=self.order).mT
                table /= totals[..., None]
                if underflowed.any():
                    points = _span(underflowed)
                    table[points] = self._by_meaning.distributions(*speaker.take(points))
                return table
        return self._by_meaning.distributions(*speaker)

    def _log_normalisers_safely(self, speaker: Factors, log_prior: Floats) -> Floats:
        logs = log_prior - self._by_meaning.log_totals(*speaker)
        return self._by_utterance.log_totals(speaker.power, logs)

    def _rescaled(self, speaker: Factors) -> Factors:
        """The same speaker, with 1 as its largest weight."""
        largest = speaker.log_weights.max(axis=1, keepdims=True)
        return Factors(speaker.power, np.subtract(speaker.log_weights, largest, order=self.order))

    def _product(self, rows: Floats, matrix: Floats) -> Floats:
        return (matrix.T @ rows.T).T if self.order == "F" else rows @ matrix

    @cached_property
    def _by_meaning(self) -> Rows:
        return Rows(self.truth.T, self.batch, self.order)

    @cached_property
    def _by_utterance(self) -> Rows:
        return Rows(self.truth, self.batch, self.order)


def _raise_underflows(sums: Floats) -> Bools:
    """Raise sums that underflowed, to be safe to divide by. Returns which points had any."""
    underflowed: Bools = sums.min(axis=1) < SMALLEST_SUM
    if underflowed.any():
        sums.clip(SMALLEST_SUM, np.inf, out=sums)
    return underflowed


def _span(points: Bools) -> slice:
    """From the first of some points to the last. In a sweep they lie together, at its high end."""
    return slice(points.argmax(), len(points) - points[::-1].argmax())
