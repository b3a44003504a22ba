"""Integrals over the signal space [-1, 1]^d, for d of 1 or 2."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from sacrsa_gym.probability import Floats, entropy, normalise, soft_maximum


@cache
def gauss_legendre(count: int) -> tuple[Floats, Floats]:
    """Nodes and weights along one axis."""
    from scipy.special import roots_legendre

    return roots_legendre(count)


def combinations(axes: Sequence[Floats]) -> Floats:
    """`[point, dimension]`: every combination of one value from each axis."""
    return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(axes))


def gaussian_weights(centres: Floats, axis: Floats, deviation: float) -> Floats:
    """`[centre, axis]`: the trapezoid rule for a Gaussian, whose error falls exponentially."""
    exponent = -0.5 * ((axis - centres[:, None]) / deviation) ** 2
    return normalise(np.exp(np.maximum(exponent, -100)))  # Subnormal weights are slow.


def blurred(values: Floats, axis: Floats, points: Floats, deviation: float) -> Floats:
    """The mean of `values`, given on the grid of `axis`, under Gaussian noise about each point."""
    means = []
    for some in np.split(points, range(512, len(points), 512)):
        # Points often lie on a grid themselves, so each distinct coordinate is weighed once.
        centres, places = zip(*(np.unique(one, return_inverse=True) for one in some.T), strict=True)
        means.append(blurred_grid(values, axis, centres, deviation)[places])
    return np.concatenate(means)


def blurred_grid(
    values: Floats, axis: Floats, centres: Sequence[Floats], deviation: float
) -> Floats:
    """As `blurred`, about every combination of `centres`. Leading axes of `values` are batches."""
    if len(centres) == 2:
        values = gaussian_weights(centres[0], axis, deviation) @ values
    return values @ gaussian_weights(centres[-1], axis, deviation).T


def best_squashed_gaussian(q: Floats, temperature: float) -> float:
    """The highest soft value of tanh of a diagonal Gaussian, for `q` on Gauss-Legendre nodes."""
    from scipy.optimize import minimize

    nodes, weights = gauss_legendre(len(q))
    unsquashed, log_cell = np.arctanh(nodes), np.log(weights)

    def along_axis(mean: Floats, log_deviation: Floats) -> tuple[Floats, Floats]:
        """The mass at each node, and the entropy bonus."""
        distance = (unsquashed - mean[..., None]) / np.exp(log_deviation[..., None])
        mass = soft_maximum(log_cell - distance**2 / 2 - np.log1p(-(nodes**2)), 1.0)[0]
        return mass, temperature * (entropy(mass) + mass @ log_cell)

    def loss(parameters: Floats) -> float:
        masses, bonuses = along_axis(*parameters.reshape(-1, 2).T)
        value = q
        for mass in masses:
            value = mass @ value
        return -float(value + bonuses.sum())

    # Q may have several peaks: try a coarse family on each axis, then polish the best.
    coarse = np.stack(
        np.meshgrid(np.linspace(-2.5, 2.5, 41), np.linspace(-4, 0.5, 19)), axis=-1
    ).reshape(-1, 2)
    masses, bonuses = along_axis(*coarse.T)
    values = (
        masses @ q + bonuses if q.ndim == 1 else masses @ q @ masses.T + bonuses + bonuses[:, None]
    )
    start = coarse[list(np.unravel_index(values.argmax(), values.shape))]
    return -float(minimize(loss, start.ravel(), bounds=[(-6, 6), (-8, 2)] * q.ndim).fun)
