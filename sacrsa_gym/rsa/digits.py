"""The same recursions with as many digits as they need, from python-flint."""

import math
from dataclasses import replace
from fractions import Fraction
from itertools import islice
from typing import Any

import numpy as np
from flint import arb, arb_mat, ctx

from sacrsa_gym.probability import Floats
from sacrsa_gym.rsa import factored, recursion
from sacrsa_gym.rsa.logspace import exp, log
from sacrsa_gym.rsa.model import Model, Tables

LARGEST_DENOMINATOR = 1_000_000


def recurse(model: Model, depth: int, bits: int) -> Tables:
    """The tables at `depth` for a batch of one, computed with `bits` binary digits."""
    with ctx.workprec(bits):
        arrays = {
            name: value for name, value in vars(model).items() if isinstance(value, np.ndarray)
        }
        precise = replace(model, **{name: _numbers(array) for name, array in arrays.items()})
        if model.channel is not None:
            return recursion.recurse(precise, depth, _midpoints)
        sums = _PreciseSums(model.truth), _PreciseSums(model.truth.T)
        last = next(islice(factored.levels(precise, *sums), depth, None))
        return factored.tables(precise, last, *sums)


def steps(model: Model, depth: int, bits: Floats) -> float:
    """Roughly the work of `recurse` over a whole batch, in steps of a few microseconds."""
    cells, true_cells = model.truth.size, np.count_nonzero(model.truth)
    if model.channel is not None:
        each_level = cells * (4 + len(model.truth) / 4)
    else:
        each_level = cells / 200 + true_cells / 20 if model.is_boolean() else 2 * true_cells
    each_level += 20 + sum(model.truth.shape)
    return (4 * cells + depth * each_level * (1 + (bits / 600) ** 1.6)).sum()


class _PreciseSums:
    """`factored.Sums` for a batch of one. These numbers never underflow, so any sum is safe."""

    def __init__(self, truth: Floats) -> None:
        self.shape, self.cells = truth.shape, truth.nonzero()
        values, self.kinds = np.unique(truth[self.cells], return_inverse=True)
        self.log_values = log(_numbers(values))
        self.matrix = arb_mat(truth.astype(int).tolist()) if (values == 1).all() else None

    def log_totals(self, logs: Floats, power: Floats) -> Floats:
        if self.matrix is None:
            totals = self._weights_and_totals(logs, power)[1]
        else:
            totals = np.array((self.matrix * arb_mat(exp(logs).T.tolist())).entries())
        return log(np.where(totals > 0, totals, 1))[None]

    def distributions(self, logs: Floats, power: Floats) -> Floats:
        weights, totals = self._weights_and_totals(logs, power)
        table = np.zeros(self.shape)
        table[self.cells] = weights / np.where(totals > 0, totals, 1)[self.cells[0]]
        return table[None]

    def _weights_and_totals(self, logs: Floats, power: Floats) -> tuple[Floats, Floats]:
        rows, columns = self.cells
        weights = exp(power[0] * self.log_values)[self.kinds] * exp(logs[0])[columns]
        totals = np.zeros(self.shape[0], dtype=object)
        np.add.at(totals, rows, weights)
        return weights, totals


def _numbers(array: Floats) -> Any:
    values, places = np.unique(array, return_inverse=True)
    return np.array([_as_meant(value) for value in values.tolist()])[places].reshape(array.shape)


def _as_meant(value: float) -> arb:
    """The simple fraction that `value` was rounded from, if any: 0.1 + 0.2 must tie with 0.3."""
    fraction = Fraction(value).limit_denominator(LARGEST_DENOMINATOR)
    if abs(float(fraction) - value) > 4 * math.ulp(value) or fraction == 0:
        return arb(value)
    return (arb(fraction.numerator) / fraction.denominator).mid()


# flint's own error bounds grow faster than the errors, and it drops the digits that they cover.
_midpoints = np.vectorize(lambda value: arb(value).mid(), otypes=[object])
