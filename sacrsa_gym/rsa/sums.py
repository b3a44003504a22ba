"""Sums against a truth table in float64, where nearly all of `solve`'s time goes."""

from collections.abc import Iterator
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from sacrsa_gym.probability import Floats, Ints
from sacrsa_gym.rsa.logspace import LOWEST_EXPONENT, SMALLEST_SUM, exp, largest, log

_TERMS_IN_CACHE = 50_000


class _Block(NamedTuple):
    """Some rows, cut down to their true columns and padded with false ones to one width."""

    rows: slice
    columns: Ints | None  # None keeps every column, where most are true.
    log_truth: Floats


class FloatSums:
    """`factored.Sums` for a batch of a given size.

    Where the powers leave the truth table as it is, the totals are one matrix product. Otherwise,
    or if that underflows, each row is summed about its own largest term.
    """

    def __init__(self, truth: Floats, is_boolean: bool, batch: int) -> None:
        self.truth, self.is_boolean, self.batch = truth, is_boolean, batch
        self.is_empty = ~truth.any(axis=1)
        # NumPy is quick only along a long last axis in memory: the batch's, or else a row's.
        self.order: Literal["C", "F"] = "F" if batch >= min(truth.shape[1], 32) else "C"

    def log_totals(self, logs: Floats, power: Floats) -> Floats:
        logs = np.asarray(logs, order=self.order)
        logs = logs - logs.max(axis=1, keepdims=True)
        if not (self.is_boolean or (power == 1).all()):
            return self._log_totals_by_row(logs, power)
        weights = logs.clip(LOWEST_EXPONENT, 0.0)
        np.exp(weights, out=weights)
        totals = (self.truth @ weights.T).T if self.order == "F" else weights @ self.truth.T
        totals[:, self.is_empty] = 1.0
        lost = np.flatnonzero(totals.min(axis=1) < SMALLEST_SUM)
        np.log(totals.clip(SMALLEST_SUM, np.inf, out=totals), out=totals)
        if len(lost):
            if lost[-1] - lost[0] < 2 * len(lost):  # A slice is far cheaper than its indices.
                lost = slice(lost[0], lost[-1] + 1)
            totals[lost] = self._log_totals_by_row(logs[lost], np.ones((1, 1)))
        return totals

    def distributions(self, logs: Floats, power: Floats) -> Floats:
        table = np.zeros((len(logs), *self.truth.shape))
        for block, terms, _ in self._terms(logs - logs.max(axis=1, keepdims=True), power):
            weights = exp(terms)
            weights /= np.maximum(weights.sum(axis=2, keepdims=True), 1.0)
            if block.columns is None:
                table[:, block.rows] = weights
            else:
                table[:, block.rows][:, np.arange(weights.shape[1])[:, None], block.columns] = (
                    weights
                )
        return table

    def _log_totals_by_row(self, logs: Floats, power: Floats) -> Floats:
        totals = np.empty((len(logs), len(self.truth)), order=self.order)
        for block, terms, top in self._terms(logs, power):
            np.exp(terms.clip(LOWEST_EXPONENT, 0.0, out=terms), out=terms)
            totals[:, block.rows] = np.log(np.maximum(terms.sum(axis=2), 1.0)) + top[..., 0]
        return totals

    def _terms(self, logs: Floats, power: Floats) -> Iterator[tuple[_Block, Floats, Floats]]:
        """Each block's log-weights `[batch, row, column]` less each row's largest, and that."""
        logs = np.asarray(logs, order=self.order)
        power = np.maximum(power, SMALLEST_SUM)[..., None]  # What is false stays so at power 0.
        for block in self._blocks:
            if block.columns is None:
                terms = logs[:, None]
            elif self.order == "F":
                terms = logs.T.take(block.columns.T, axis=0).T
            else:
                terms = logs.take(block.columns, axis=1)
            log_truth = block.log_truth
            if not self.is_boolean:
                log_truth = np.multiply(power, log_truth, order=self.order)
            terms = np.add(terms, log_truth, order=self.order)
            top = largest(terms, axis=2)
            terms -= top
            yield block, terms, top

    @cached_property
    def _blocks(self) -> list[_Block]:
        is_true = self.truth > 0
        counts = np.count_nonzero(is_true, axis=1)
        height = max(1, int(_TERMS_IN_CACHE / (self.batch * max(counts.mean(), 1))))
        blocks = []
        for start in range(0, len(counts), height):
            rows = slice(start, start + height)
            width, truth, columns = max(1, counts[rows].max()), self.truth[rows], None
            if 2 * width <= truth.shape[1]:
                columns = np.argsort(~is_true[rows], axis=1, kind="stable")[:, :width]
                columns = np.array(columns, order=self.order)
                truth = np.take_along_axis(truth, columns, axis=1)
            blocks.append(_Block(rows, columns, log(np.asarray(truth, order=self.order))))
        return blocks
