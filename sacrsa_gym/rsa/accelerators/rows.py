"""The weights truth[i, j]^power · exp(logs[j]), each row scaled so that it cannot underflow."""

from collections.abc import Iterator
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from sacrsa_gym.probability import Floats, Ints
from sacrsa_gym.rsa.logspace import LOWEST_EXPONENT, SMALLEST_SUM, log

_DENSE_TERMS_AT_ONCE = 200_000
_SPARSE_TERMS_AT_ONCE = 80_000  # Smaller blocks need less padding.
_LOWEST_FLOAT = np.finfo(float).min  # Unlike -inf, it can be subtracted from a row of -inf.


class _Block(NamedTuple):
    """Some rows. If `is_sparse`, only their true columns, padded with false ones to one width."""

    rows: slice | Ints
    columns: Ints | None
    log_truth: Floats


class Rows:
    """Works through a truth table in blocks. `logs` is `[batch, j]` and `power` `[batch, 1]`."""

    def __init__(self, truth: Floats, batch: int, order: Literal["C", "F"]) -> None:
        self.truth, self.batch, self.order = truth, batch, order

    @cached_property
    def is_sparse(self) -> bool:
        """Whether picking out the true cells is worth its cost."""
        return 3 * int(self._widths.max()) <= self.truth.shape[1]

    def log_totals(self, power: Floats, logs: Floats) -> Floats:
        """The logarithm of each row's total, `[batch, i]`."""
        totals = np.empty((len(logs), len(self.truth)), order=self.order)
        for block, weights, log_scale in self._weights(power, logs):
            totals[:, block.rows] = np.log(self._totals(weights)) + log_scale[..., 0]
        return totals

    def distributions(self, power: Floats, logs: Floats) -> Floats:
        """Each row over its total, `[batch, i, j]`."""
        blank = np.zeros if self.is_sparse else np.empty
        table = blank((len(logs), *self.truth.shape), order=self.order)
        for block, weights, _ in self._weights(power, logs):
            weights *= weights > 2 * np.exp(LOWEST_EXPONENT)
            totals = np.maximum(self._totals(weights), 1.0)[..., None]
            if block.columns is None:
                np.divide(weights, totals, out=table[:, block.rows])
            else:
                weights /= totals
                table[:, np.c_[block.rows], block.columns] = weights
        return table

    def mixture(self, power: Floats, logs: Floats, shares: Floats) -> Floats:
        """`shares @ distributions`, `[batch, j]`, for a table that is not sparse."""
        mixture = np.zeros(logs.shape, order=self.order)
        for block, weights, _ in self._weights(power, logs):
            factors = shares[block.rows] / self._totals(weights)
            if self.order == "C":
                mixture += (factors[:, None] @ weights)[:, 0]
            else:
                mixture += np.einsum("bi,bij->bj", factors, weights)
        return mixture

    def _totals(self, weights: Floats) -> Floats:
        """The sum of each row, as a product, which is up to three times as fast."""
        rows = weights.reshape(-1, weights.shape[2], order=self.order)
        return (rows @ np.ones(weights.shape[2])).reshape(weights.shape[:2], order=self.order)

    def _weights(self, power: Floats, logs: Floats) -> Iterator[tuple[_Block, Floats, Floats]]:
        """Each block's weights `[batch, row, column]` over each row's largest, and its log."""
        logs, is_plain = np.asarray(logs, order=self.order), (power == 1).all()
        power = np.maximum(power, SMALLEST_SUM)[..., None]  # What is false stays so at power 0.
        terms, factors = np.empty(0), None
        if self.order == "F" and not (is_plain or self.is_sparse):
            factors = np.empty((logs.shape[1], 2, len(logs)))
            factors[:, 0], factors[:, 1] = power.ravel(), logs.T
        for block in self._blocks:
            if terms.shape[1:] != block.log_truth.shape:  # Reused memory stays in the cache.
                terms = np.empty((len(logs), *block.log_truth.shape), order=self.order)
            if block.columns is None:
                picked = logs[:, None]
            elif self.order == "F":
                picked = logs.T.take(block.columns.T, axis=0).T
            else:
                picked = logs.take(block.columns, axis=1)
            if is_plain:
                np.add(picked, block.log_truth, out=terms)
            elif factors is not None:
                # The same sum as below, as a product of rank 2, which is five times as fast.
                truth_and_one = np.ones((*block.log_truth.T.shape, 2))
                truth_and_one[..., 0] = block.log_truth.T
                np.matmul(truth_and_one, factors, out=terms.T)
            else:
                np.multiply(power, block.log_truth, out=terms)
                terms += picked
            log_scale = terms.max(axis=2, keepdims=True, initial=_LOWEST_FLOAT)
            terms -= log_scale
            yield block, np.exp(terms.clip(LOWEST_EXPONENT, 0.0, out=terms), out=terms), log_scale

    @cached_property
    def _widths(self) -> Ints:
        widths: Ints = (self.truth > 0).sum(axis=1)
        return widths

    @cached_property
    def _blocks(self) -> list[_Block]:
        if not self.is_sparse:
            parts = self._parts(_DENSE_TERMS_AT_ONCE, self.truth.shape[1])
            return [self._block(rows, None, self.truth[rows]) for rows in parts]
        # Rows of like width go together, to need less padding.
        narrow_first, is_false, blocks = self._widths.argsort(), self.truth == 0, []
        for part in self._parts(_SPARSE_TERMS_AT_ONCE, self._widths.max()):
            rows = narrow_first[part]
            true_first = np.argsort(is_false[rows], axis=1, kind="stable")
            columns = np.array(true_first[:, : self._widths[rows[-1]]], order=self.order)
            blocks.append(self._block(rows, columns, self.truth[rows[:, None], columns]))
        return blocks

    def _parts(self, terms: int, width: int) -> list[slice]:
        height = max(1, terms // (self.batch * width))
        return [slice(start, start + height) for start in range(0, len(self.truth), height)]

    def _block(self, rows: slice | Ints, columns: Ints | None, truth: Floats) -> _Block:
        return _Block(rows, columns, log(np.asarray(truth, order=self.order)))
