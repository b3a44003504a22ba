"""Distributions as rows of an array. Leading axes are batches, and nothing returns NaN."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]


def normalise(weights: ArrayLike) -> Floats:
    """Rows scaled to sum to 1. A row of zeros stays zero.

    Args:
        weights: Numbers of at least 0, with any leading axes.

    Returns:
        A new array of the same shape.

    Example:
        >>> normalise([[1, 3], [0, 0]])
        array([[0.25, 0.75],
               [0.  , 0.  ]])
    """
    weights = np.asanyarray(weights)
    totals = weights.sum(axis=-1, keepdims=True)
    return weights / np.where(totals > 0, totals, 1.0)


def log(values: Floats) -> Floats:
    """The logarithm, with log 0 = -inf and no warning."""
    with np.errstate(divide="ignore"):
        return np.log(values)


def entropy(rows: Floats) -> Floats:
    """The entropy of each row, in nats."""
    return -(rows * np.log(np.where(rows > 0, rows, 1.0))).sum(axis=-1)


def soft_maximum(q: Floats, temperature: float | Floats) -> tuple[Floats, Floats]:
    """The policy that maximises E[q] + temperature · entropy in each row, and that maximum.

    An entry of -inf is never chosen; each row needs a finite one. Temperature 0 shares a row
    among its best entries. An array of temperatures broadcasts against `q[..., :1]`.
    """
    best = q.max(axis=-1, keepdims=True)
    with np.errstate(over="ignore"):
        weights = np.exp((q - best) / np.maximum(temperature, np.finfo(np.float64).tiny))
    totals = weights.sum(axis=-1, keepdims=True)
    weights /= totals
    return weights, (best + temperature * np.log(totals))[..., 0]


def choose(rows: Floats, uniform: Floats) -> Ints:
    """One index from each row of weights, given one number in [0, 1) for each row."""
    cumulative = rows.cumsum(axis=-1)
    return (cumulative <= np.asarray(uniform)[..., None] * cumulative[..., -1:]).sum(axis=-1)
