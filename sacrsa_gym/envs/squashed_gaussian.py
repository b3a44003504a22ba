"""The best that SAC's kind of policy can do: tanh of a diagonal Gaussian, found by search."""

import numpy as np

from sacrsa_gym.envs.quadrature import combinations, legendre_grid
from sacrsa_gym.probability import Floats, entropy, soft_maximum


def best_squashed_gaussian(q: Floats, temperature: float) -> float:
    """The highest soft value of tanh of a diagonal Gaussian, for `q` on Gauss-Legendre nodes."""
    from scipy.optimize import minimize

    line = legendre_grid(len(q), dimensions=1)
    nodes, log_cell = line.axes[0], np.log(line.volumes)
    unsquashed = np.arctanh(nodes)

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
    coarse = combinations([np.linspace(-2.5, 2.5, 41), np.linspace(-4, 0.5, 19)])
    masses, bonuses = along_axis(*coarse.T)
    if q.ndim == 1:
        values = masses @ q + bonuses
    else:
        values = masses @ q @ masses.T + bonuses + bonuses[:, None]
    start = coarse[list(np.unravel_index(values.argmax(), values.shape))]
    return -float(minimize(loss, start.ravel(), bounds=[(-6, 6), (-8, 2)] * q.ndim).fun)
