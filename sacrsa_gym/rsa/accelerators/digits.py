"""The same recursions with as many digits as they need, from python-flint."""

import math
from dataclasses import replace
from fractions import Fraction
from itertools import islice
from typing import Any

import numpy as np
from flint import arb, arb_mat, ctx

from sacrsa_gym.probability import Floats, Ints
from sacrsa_gym.rsa.accelerators import factored
from sacrsa_gym.rsa.accelerators.batch import RecursionBatch, Tables
from sacrsa_gym.rsa.accelerators.factored import Factors
from sacrsa_gym.rsa.latent_steps import LatentArrays
from sacrsa_gym.rsa.logspace import exp, log

LARGEST_DENOMINATOR = 1_000_000
_ARRAYS = ("truth", "prior", "costs", "rationality", "cost_weight", "channel")


def recurse(batch: RecursionBatch, depth: int, bits: int) -> Tables:
    """The tables at `depth` for a batch of one, computed with `bits` binary digits."""
    with ctx.workprec(bits):
        arrays = {name: getattr(batch, name) for name in _ARRAYS}
        precise = replace(batch, **_precise(arrays))
        if batch.latents is not None:
            latents = LatentArrays(**_precise(batch.latents.arrays()), belief=batch.latents.belief)
            precise = replace(precise, latents=latents)
        if not batch.is_factored:
            return Tables.from_logs(precise.log_tables(depth, _midpoints))
        kernel = _PreciseKernel(precise)
        last = next(islice(factored.speakers(precise, kernel), depth, None))
        return factored.tables(precise, kernel, last, depth)


def work(batch: RecursionBatch, depth: int, bits: Floats) -> float:
    """Roughly the work of `recurse` over a whole batch, in steps of a few microseconds."""
    cells, true_cells = batch.lexicon.size, int(np.count_nonzero(batch.lexicon))
    if not batch.is_factored:
        each_level = cells * (4 + (batch.channel is not None) * len(batch.lexicon) / 4)
    else:
        each_level = cells / 200 + true_cells / 20 if batch.is_boolean else true_cells
    each_level += 20 + sum(batch.lexicon.shape)
    once = 0 if batch.latents is None else 8 * batch.cells
    return (4 * cells + (once + depth * each_level) * (1 + (bits / 600) ** 1.6)).sum()


class _PreciseKernel:
    """`factored.Kernel` for a batch of one. These numbers never underflow, so any sum is safe."""

    def __init__(self, batch: RecursionBatch) -> None:
        self.shape = batch.lexicon.shape
        self.u, self.m = np.nonzero(batch.lexicon > 0)
        self.log_truth = log(batch.lexicon[self.u, self.m])
        self.matrix = arb_mat(batch.lexicon.tolist()) if batch.is_boolean else None
        self.transposed = None if self.matrix is None else self.matrix.transpose()

    def log_normalisers(self, speaker: Factors, log_prior: Floats) -> Floats:
        if self.matrix is None:
            joint = self._said(speaker) * exp(log_prior)[self.m]
            return log(_totals(joint, self.u)) - _midpoints(speaker.log_weights)
        totals = _product(self.transposed, exp(speaker.log_weights[0]))
        return log(_product(self.matrix, exp(log_prior) / totals))[None]

    def tables(self, speaker: Factors, log_prior: Floats) -> Tables:
        said = self._said(speaker)
        joint = said * exp(log_prior)[self.m]
        marginal = _totals(joint, self.u)
        tables = Tables.zeros(1, *self.shape)
        tables.speaker[0, self.m, self.u] = said
        tables.listener[0, self.u, self.m] = joint / np.where(marginal > 0, marginal, 1)[self.u]
        return tables

    def _said(self, speaker: Factors) -> Floats:
        """S(u|m) at each true cell."""
        weights = exp(speaker.power[0] * self.log_truth + speaker.log_weights[0, self.u])
        return weights / _totals(weights, self.m)[self.m]


def _totals(values: Floats, groups: Ints) -> Floats:
    totals = np.zeros(groups.max() + 1, dtype=object)
    np.add.at(totals, groups, values)
    return totals


def _product(matrix: Any, vector: Floats) -> Floats:
    return np.array((matrix * arb_mat(len(vector), 1, vector.tolist())).entries())


def _precise(arrays: dict[str, Any]) -> dict[str, Any]:
    """The arrays of floats in flint's numbers, and the rest as they are."""
    return {
        name: _numbers(array) if array is not None and array.dtype == float else array
        for name, array in arrays.items()
    }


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
