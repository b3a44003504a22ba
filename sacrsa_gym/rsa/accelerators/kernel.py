"""`factored.Kernel` in float64.

Where the power is 1, as it always is for Boolean truth, each sum is a product with the truth
table. Otherwise, and again wherever a sum has underflowed, `rows` scales each row first.
"""

from functools import cached_property
from typing import Literal

import numpy as np

from sacrsa_gym.probability import Bools, Floats
from sacrsa_gym.rsa.accelerators.batch import Tables
from sacrsa_gym.rsa.accelerators.factored import Factors
from sacrsa_gym.rsa.accelerators.rows import Rows
from sacrsa_gym.rsa.logspace import LOWEST_EXPONENT, SMALLEST_SUM, exp


class FloatKernel:
    """Sums over one truth table, for a batch of a given size."""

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
            if totals.min() >= SMALLEST_SUM:
                table = np.multiply(self.truth, weights[..., None], order=self.order).mT
                return np.divide(table, totals[..., None], out=table)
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
