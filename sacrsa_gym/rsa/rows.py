"""The weights truth[i, j]^power · exp(logs[j]), each row scaled so that it cannot underflow."""

from collections.abc import Iterator
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from sacrsa_gym.probability import Floats, Ints
from sacrsa_gym.rsa.logspace import LOWEST_EXPONENT, SMALLEST_SUM, largest, log

_TERMS_IN_CACHE = 80_000


class _Block(NamedTuple):
    """Some rows. If `is_sparse`, only their true columns, padded with false ones to one width."""

    rows: slice
    columns: Ints | None
    log_truth: Floats


class Rows:
    """Works through a truth table in blocks. `logs` is `[batch, j]` and `power` `[batch, 1]`."""

    def __init__(self, truth: Floats, batch: int, order: Literal["C", "F"]) -> None:
        self.truth, self.batch, self.order = truth, batch, order

    @cached_property
    def is_sparse(self) -> bool:
        """Whether picking out the true cells is worth its cost."""
        return 3 * self._widest <= self.truth.shape[1]

    def log_totals(self, power: Floats, logs: Floats) -> Floats:
        """The logarithm of each row's total, `[batch, i]`."""
        totals = np.empty((len(logs), len(self.truth)), order=self.order)
        for block, weights, log_scale in self._weights(power, logs):
            np.add(np.log(weights.sum(axis=2)), log_scale[..., 0], out=totals[:, block.rows])
        return totals

    def distributions(self, power: Floats, logs: Floats) -> Floats:
        """Each row over its total, `[batch, i, j]`."""
        table = np.zeros((len(logs), *self.truth.shape), order=self.order)
        for block, weights, _ in self._weights(power, logs):
            weights *= weights > 2 * np.exp(LOWEST_EXPONENT)
            weights /= np.maximum(weights.sum(axis=2, keepdims=True), 1.0)
            if block.columns is None:
                table[:, block.rows] = weights
            else:
                rows = np.arange(len(self.truth))[block.rows, None]
                table[:, rows, block.columns] = weights
        return table

    def mixture(self, power: Floats, logs: Floats, shares: Floats) -> Floats:
        """`shares @ distributions`, `[batch, j]`, for a table that is not sparse."""
        mixture = np.zeros(logs.shape, order=self.order)
        for block, weights, _ in self._weights(power, logs):
            mixture += np.einsum("bi,bij->bj", shares[block.rows] / weights.sum(axis=2), weights)
        return mixture

    def _weights(self, power: Floats, logs: Floats) -> Iterator[tuple[_Block, Floats, Floats]]:
        """Each block's weights `[batch, row, column]` over each row's largest, and its log."""
        logs, is_plain = np.asarray(logs, order=self.order), (power == 1).all()
        power = np.maximum(power, SMALLEST_SUM)[..., None]  # What is false stays so at power 0.
        terms, right = np.empty(0), None
        if self.order == "F" and not (is_plain or self.is_sparse):
            right = np.stack(np.broadcast_arrays(power[:, 0].T, logs.T), axis=1)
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
            elif right is not None:
                # The same sum as below, as a product of rank 2, which is five times as fast.
                left = np.ones((*block.log_truth.T.shape, 2))
                left[..., 0] = block.log_truth.T
                np.matmul(left, right, out=terms.T)
            else:
                np.multiply(power, block.log_truth, out=terms)
                terms += picked
            log_scale = largest(terms, axis=2)
            terms -= log_scale
            yield block, np.exp(terms.clip(LOWEST_EXPONENT, 0.0, out=terms), out=terms), log_scale

    @cached_property
    def _widest(self) -> int:
        return int(np.count_nonzero(self.truth, axis=1).max())

    @cached_property
    def _blocks(self) -> list[_Block]:
        width = self._widest if self.is_sparse else self.truth.shape[1]
        height, blocks = max(1, _TERMS_IN_CACHE // (self.batch * width)), []
        for start in range(0, len(self.truth), height):
            rows = slice(start, start + height)
            truth, columns = self.truth[rows], None
            if self.is_sparse:
                true_first = np.argsort(truth == 0, axis=1, kind="stable")
                columns = np.array(true_first[:, :width], order=self.order)
                truth = np.take_along_axis(truth, columns, axis=1)
            blocks.append(_Block(rows, columns, log(np.asarray(truth, order=self.order))))
        return blocks
