"""`factored.Kernel` in float64, where nearly all of `solve`'s time goes.

Each job is done the quickest way, and then again more safely at those points of the batch where
a sum has underflowed.
"""

from typing import Any, Literal

import numpy as np

from sacrsa_gym.probability import Floats
from sacrsa_gym.rsa.factored import Speaker
from sacrsa_gym.rsa.logspace import LOWEST_EXPONENT, SMALLEST_SUM, exp
from sacrsa_gym.rsa.model import Tables
from sacrsa_gym.rsa.rows import Rows

_CELLS_AT_ONCE = 400_000


class FloatKernel:
    """Sums over one truth table, for a batch of a given size."""

    def __init__(self, truth: Floats, batch: int) -> None:
        self.truth = truth
        # NumPy is quick only along a long innermost axis: the batch's, or else a row's.
        self.order: Literal["C", "F"] = "F" if batch > min(32, len(truth)) else "C"
        self.by_meaning = Rows(truth.T, batch, self.order)
        self.by_utterance = Rows(truth, batch, self.order)

    def evidence(self, speaker: Speaker, log_prior: Floats) -> Floats:
        power, appeal = speaker.power, self._below_zero(speaker.appeal)
        if not (power == 1).all():
            return self._evidence_by_rows(power, appeal, log_prior)
        weights = appeal.clip(LOWEST_EXPONENT, 0.0)
        totals = self._product(np.exp(weights, out=weights), self.truth)
        lost = _lift(totals)
        evidence = self._product(np.divide(np.exp(log_prior), totals, out=totals), self.truth.T)
        lost |= _lift(evidence)
        np.log(evidence, out=evidence)
        if points := _points(lost):
            evidence[points] = self._evidence_by_rows(power[points], appeal[points], log_prior)
        return evidence

    def tables(self, speaker: Speaker, log_prior: Floats) -> Tables:
        power, appeal = speaker.power, self._below_zero(speaker.appeal)
        table, prior = self._speaker_table(power, appeal), np.exp(log_prior)
        marginal = (prior @ table.T).T if self.order == "F" else prior @ table
        lost = _lift(marginal)
        if self.order == "F" and self.by_meaning.is_sparse:
            listener, cells = np.zeros(table.mT.shape, order="F"), np.array(self.truth.nonzero())
            for u, m in np.array_split(cells, 1 + table.size // _CELLS_AT_ONCE, axis=1):
                listener[:, u, m] = table[:, m, u] * prior[m] / marginal[:, u]
        else:
            listener = table.mT * prior
            listener /= marginal[..., None]
        if points := _points(lost):
            logs = log_prior - self.by_meaning.log_totals(power[points], appeal[points])
            listener[points] = self.by_utterance.distributions(power[points], logs)
        return Tables(table, listener)

    def _speaker_table(self, power: Floats, appeal: Floats) -> Floats:
        if not (power == 1).all():
            return self.by_meaning.distributions(power, appeal)
        weights = exp(appeal)
        totals = self._product(weights, self.truth)
        lost = _lift(totals)
        if lost.any() and self.by_meaning.is_sparse:  # Quicker than mending a dense table.
            return self.by_meaning.distributions(power, appeal)
        table = np.multiply(self.truth, weights[..., None], order=self.order).mT
        table /= totals[..., None]
        if points := _points(lost):
            table[points] = self.by_meaning.distributions(power[points], appeal[points])
        return table

    def _evidence_by_rows(self, power: Floats, appeal: Floats, log_prior: Floats) -> Floats:
        if self.by_meaning.is_sparse:
            return self._evidence_in_logs(power, appeal, log_prior)
        marginal = self.by_meaning.mixture(power, appeal, np.exp(log_prior))
        lost = _lift(marginal)
        evidence = np.log(marginal, out=marginal)
        evidence -= appeal
        if points := _points(lost):
            evidence[points] = self._evidence_in_logs(power[points], appeal[points], log_prior)
        return evidence

    def _evidence_in_logs(self, power: Floats, appeal: Floats, log_prior: Floats) -> Floats:
        logs = log_prior - self.by_meaning.log_totals(power, appeal)
        return self.by_utterance.log_totals(power, logs)

    def _below_zero(self, appeal: Floats) -> Floats:
        return np.subtract(appeal, appeal.max(axis=1, keepdims=True), order=self.order)

    def _product(self, rows: Floats, matrix: Floats) -> Floats:
        return (matrix.T @ rows.T).T if self.order == "F" else rows @ matrix


def _lift(sums: Floats) -> Any:
    """Which points have a sum that underflowed. Those sums are raised, to be safe to divide by."""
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
