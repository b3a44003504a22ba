"""`factored.Kernel` in float64, where nearly all of `solve`'s time goes.

Each job is done the quickest way, and then again more safely at those points of the batch where
a sum has underflowed.
"""

from typing import Any, Literal

import numpy as np

from sacrsa_gym.probability import Floats
from sacrsa_gym.rsa.accelerators.batch import Tables
from sacrsa_gym.rsa.accelerators.factored import Factors
from sacrsa_gym.rsa.accelerators.rows import Rows
from sacrsa_gym.rsa.logspace import LOWEST_EXPONENT, SMALLEST_SUM, exp

_CELLS_AT_ONCE = 400_000


class FloatKernel:
    """Sums over one truth table, for a batch of a given size."""

    def __init__(self, truth: Floats, batch: int) -> None:
        self.truth = truth
        # NumPy is quick only along a long innermost axis: the batch's, or else a row's.
        self.order: Literal["C", "F"] = "F" if batch > min(32, len(truth)) else "C"
        self.by_meaning = Rows(truth.T, batch, self.order)
        self.by_utterance = Rows(truth, batch, self.order)

    def log_normalisers(self, speaker: Factors, log_prior: Floats) -> Floats:
        power, log_weights = speaker.power, self._below_zero(speaker.log_weights)
        if not (power == 1).all():
            return self._log_normalisers_by_rows(power, log_weights, log_prior)
        weights = log_weights.clip(LOWEST_EXPONENT, 0.0)
        totals = self._product(np.exp(weights, out=weights), self.truth)
        lost = _raise_underflows(totals)
        log_normalisers = self._product(
            np.divide(np.exp(log_prior), totals, out=totals), self.truth.T
        )
        lost |= _raise_underflows(log_normalisers)
        np.log(log_normalisers, out=log_normalisers)
        if points := _points(lost):
            log_normalisers[points] = self._log_normalisers_by_rows(
                power[points], log_weights[points], log_prior
            )
        return log_normalisers

    def tables(self, speaker: Factors, log_prior: Floats) -> Tables:
        power, log_weights = speaker.power, self._below_zero(speaker.log_weights)
        table, prior = self._speaker_table(power, log_weights), np.exp(log_prior)
        marginal = (prior @ table.T).T if self.order == "F" else prior @ table
        lost = _raise_underflows(marginal)
        if self.order == "F" and self.by_meaning.is_sparse:
            listener, cells = np.zeros(table.mT.shape, order="F"), np.array(self.truth.nonzero())
            for u, m in np.array_split(cells, 1 + table.size // _CELLS_AT_ONCE, axis=1):
                listener[:, u, m] = table[:, m, u] * prior[m] / marginal[:, u]
        else:
            listener = table.mT * prior
            listener /= marginal[..., None]
        if points := _points(lost):
            logs = log_prior - self.by_meaning.log_totals(power[points], log_weights[points])
            listener[points] = self.by_utterance.distributions(power[points], logs)
        return Tables(table, listener)

    def _speaker_table(self, power: Floats, log_weights: Floats) -> Floats:
        if not (power == 1).all():
            return self.by_meaning.distributions(power, log_weights)
        weights = exp(log_weights)
        totals = self._product(weights, self.truth)
        lost = _raise_underflows(totals)
        if lost.any() and self.by_meaning.is_sparse:  # Quicker than mending a dense table.
            return self.by_meaning.distributions(power, log_weights)
        table = np.multiply(self.truth, weights[..., None], order=self.order).mT
        table /= totals[..., None]
        if points := _points(lost):
            table[points] = self.by_meaning.distributions(power[points], log_weights[points])
        return table

    def _log_normalisers_by_rows(
        self, power: Floats, log_weights: Floats, log_prior: Floats
    ) -> Floats:
        if self.by_meaning.is_sparse:
            return self._log_normalisers_in_logs(power, log_weights, log_prior)
        marginal = self.by_meaning.mixture(power, log_weights, np.exp(log_prior))
        lost = _raise_underflows(marginal)
        log_normalisers = np.log(marginal, out=marginal)
        log_normalisers -= log_weights
        if points := _points(lost):
            log_normalisers[points] = self._log_normalisers_in_logs(
                power[points], log_weights[points], log_prior
            )
        return log_normalisers

    def _log_normalisers_in_logs(
        self, power: Floats, log_weights: Floats, log_prior: Floats
    ) -> Floats:
        logs = log_prior - self.by_meaning.log_totals(power, log_weights)
        return self.by_utterance.log_totals(power, logs)

    def _below_zero(self, log_weights: Floats) -> Floats:
        return np.subtract(log_weights, log_weights.max(axis=1, keepdims=True), order=self.order)

    def _product(self, rows: Floats, matrix: Floats) -> Floats:
        return (matrix.T @ rows.T).T if self.order == "F" else rows @ matrix


def _raise_underflows(sums: Floats) -> Any:
    """Raise sums that underflowed, to be safe to divide by. Returns which points had any."""
    lost = sums.min(axis=1) < SMALLEST_SUM
    if lost.any():
        sums.clip(SMALLEST_SUM, np.inf, out=sums)
    return lost


def _points(lost: Any) -> tuple[Any, ...]:
    """An index that covers the lost points, or () if there are none."""
    indices = lost.nonzero()[0]
    if len(indices) and indices[-1] - indices[0] < 2 * len(indices):
        return (slice(indices[0], indices[-1] + 1),)  # Far cheaper than the indices.
    return (indices,) if len(indices) else ()
