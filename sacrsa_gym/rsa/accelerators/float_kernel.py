"""The sums of the factored recursion in float64: quickly, and then again wherever they underflow.

Where the power is 1, as it always is for Boolean truth, each sum is a product with the truth table.
Otherwise, and wherever that has underflowed, each row is first divided by its largest term.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Literal

import numpy as np

from sacrsa_gym.probability import Bools, Floats
from sacrsa_gym.rsa.accelerators.batch import Tables
from sacrsa_gym.rsa.accelerators.factored import Factors
from sacrsa_gym.rsa.logspace import LOWEST_EXPONENT, SMALLEST_SUM, exp, log

Order = Literal["C", "F"]

_TERMS_AT_ONCE = 200_000  # They fit in the processor's cache.
_LOWEST_FLOAT = np.finfo(float).min  # Unlike -inf, it can be subtracted from a row of -inf.


class FloatKernel:
    """`factored.Kernel` for one truth table and a batch of a given size."""

    def __init__(self, truth: Floats, batch: int) -> None:
        self.truth, self.batch = truth, batch
        # NumPy is quick only along a long innermost axis: the batch's, or else a row's.
        self.order: Order = "F" if batch > min(32, len(truth)) else "C"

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
            return self._safe_log_normalisers(speaker, log_prior)
        else:
            frequency = self._by_meaning.mixture(*speaker, prior)
            underflowed = _raise_underflows(frequency)
            logs = np.log(frequency, out=frequency) - speaker.log_weights
        if lost := _span(underflowed):
            logs[lost] = self._safe_log_normalisers(speaker.take(lost), log_prior)
        return logs

    def tables(self, speaker: Factors, log_prior: Floats) -> Tables:
        speaker, prior = self._rescaled(speaker), np.exp(log_prior)
        table = self._speaker_table(speaker)
        frequency = (prior @ table.T).T if self.order == "F" else prior @ table
        underflowed = _raise_underflows(frequency)
        listener = table.mT * prior
        listener /= frequency[..., None]
        if lost := _span(underflowed):
            part = speaker.take(lost)
            logs = log_prior - self._by_meaning.log_totals(*part)
            listener[lost] = self._by_utterance.distributions(part.power, logs)
        return Tables(table, listener)

    def _speaker_table(self, speaker: Factors) -> Floats:
        if (speaker.power != 1).any():
            return self._by_meaning.distributions(*speaker)
        weights = exp(speaker.log_weights)
        totals = self._product(weights, self.truth)
        lost = _span(_raise_underflows(totals))
        if lost and self._by_meaning.is_sparse:  # Doing it all safely is then quicker than mending.
            return self._by_meaning.distributions(*speaker)
        table = np.multiply(self.truth, weights[..., None], order=self.order).mT
        table /= totals[..., None]
        if lost:
            table[lost] = self._by_meaning.distributions(*speaker.take(lost))
        return table

    def _safe_log_normalisers(self, speaker: Factors, log_prior: Floats) -> Floats:
        logs = log_prior - self._by_meaning.log_totals(*speaker)
        return self._by_utterance.log_totals(speaker.power, logs)

    def _rescaled(self, speaker: Factors) -> Factors:
        """The same speaker, with 1 as its largest weight."""
        largest = speaker.log_weights.max(axis=1, keepdims=True)
        return Factors(speaker.power, np.subtract(speaker.log_weights, largest, order=self.order))

    def _product(self, rows: Floats, matrix: Floats) -> Floats:
        return (matrix.T @ rows.T).T if self.order == "F" else rows @ matrix

    @cached_property
    def _by_meaning(self) -> "ScaledRows":
        return ScaledRows(self.truth.T, self.batch, self.order)

    @cached_property
    def _by_utterance(self) -> "ScaledRows":
        return ScaledRows(self.truth, self.batch, self.order)


def _raise_underflows(sums: Floats) -> Bools:
    """Raise sums that underflowed, to be safe to divide by. Returns which points had any."""
    underflowed: Bools = sums.min(axis=1) < SMALLEST_SUM
    if underflowed.any():
        sums.clip(SMALLEST_SUM, np.inf, out=sums)
    return underflowed


def _span(points: Bools) -> slice | None:
    """From the first of some points to the last. In a sweep they lie together, at its high end."""
    return slice(points.argmax(), len(points) - points[::-1].argmax()) if points.any() else None


class ScaledRows:
    """The weights truth[i, j]^power · exp(logs[j]), with each row divided by its largest.

    `power` is `[batch, 1]` and `logs` is `[batch, j]`. A sparse table keeps only the true cells of
    each row, padded with false ones to one width.
    """

    def __init__(self, truth: Floats, batch: int, order: Order) -> None:
        self.shape, self.order = truth.shape, order
        is_false = truth == 0
        width = truth.shape[1] - is_false.sum(axis=1).min()
        self.is_sparse = 3 * width <= truth.shape[1]
        if self.is_sparse:
            self.columns = np.argsort(is_false, axis=1, kind="stable")[:, :width].copy(order)
            truth = np.take_along_axis(truth, self.columns, axis=1)
        height = max(1, _TERMS_AT_ONCE // (batch * truth.shape[1]))
        blocks = [slice(start, start + height) for start in range(0, len(truth), height)]
        self.blocks = [(rows, log(np.asarray(truth[rows], order=order))) for rows in blocks]

    def log_totals(self, power: Floats, logs: Floats) -> Floats:
        """The logarithm of each row's total, `[batch, i]`."""
        totals = np.empty((len(logs), self.shape[0]), order=self.order)
        for rows, weights, log_scale in self._weights(power, logs):
            totals[:, rows] = np.log(self._totals(weights)) + log_scale[..., 0]
        return totals

    def distributions(self, power: Floats, logs: Floats) -> Floats:
        """Each row over its total, `[batch, i, j]`."""
        blank = np.zeros if self.is_sparse else np.empty
        table = blank((len(logs), *self.shape), order=self.order)
        for rows, weights, _ in self._weights(power, logs):
            weights *= weights > 2 * np.exp(LOWEST_EXPONENT)
            totals = np.maximum(self._totals(weights), 1.0)[..., None]
            if self.is_sparse:
                weights /= totals
                table[:, np.arange(self.shape[0])[rows, None], self.columns[rows]] = weights
            else:
                np.divide(weights, totals, out=table[:, rows])
        return table

    def mixture(self, power: Floats, logs: Floats, shares: Floats) -> Floats:
        """`shares @ distributions`, `[batch, j]`, for a table that is not sparse."""
        mixture = np.zeros(logs.shape, order=self.order)
        for rows, weights, _ in self._weights(power, logs):
            factors = shares[rows] / self._totals(weights)
            if self.order == "C":
                mixture += (factors[:, None] @ weights)[:, 0]
            else:
                mixture += np.einsum("bi,bij->bj", factors, weights)
        return mixture

    def _totals(self, weights: Floats) -> Floats:
        """The sum of each row, as a product."""
        rows = weights.reshape(-1, weights.shape[2], order=self.order)
        return (rows @ np.ones(weights.shape[2])).reshape(weights.shape[:2], order=self.order)

    def _weights(self, power: Floats, logs: Floats) -> Iterator[tuple[slice, Floats, Floats]]:
        """Each block of rows, its scaled weights `[batch, row, column]`, and their log scale."""
        power = np.maximum(power, SMALLEST_SUM)  # What is false stays so at power 0.
        logs = np.asarray(logs, order=self.order)
        for rows, log_truth in self.blocks:
            terms = self._log_weights(power, logs, rows, log_truth)
            log_scale = terms.max(axis=2, keepdims=True, initial=_LOWEST_FLOAT)
            terms -= log_scale
            yield rows, np.exp(terms.clip(LOWEST_EXPONENT, 0.0, out=terms), out=terms), log_scale

    def _log_weights(self, power: Floats, logs: Floats, rows: slice, log_truth: Floats) -> Floats:
        """power · log truth + logs, in whichever way is quickest for the layout."""
        if self.is_sparse:
            columns = self.columns[rows]
            terms = logs.take(columns, 1) if self.order == "C" else logs.T.take(columns.T, 0).T
            terms += log_truth if (power == 1).all() else power[..., None] * log_truth
        elif self.order == "C":
            terms = power[..., None] * log_truth
            terms += logs[:, None]
        else:  # As a product of rank 2 for each column: (log truth, 1) times (power, logs).
            left, right = np.ones((*log_truth.T.shape, 2)), np.empty((len(logs.T), 2, len(logs)))
            left[..., 0], right[:, 0], right[:, 1] = log_truth.T, power.T, logs.T
            terms = (left @ right).T
        return terms
