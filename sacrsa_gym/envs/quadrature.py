"""Integrals over the signal space [-1, 1]^d, for d of 1 or 2: of a density, and over noise.

Gauss-Legendre grids serve a broad density. One that is narrow, or that piles up at a bound, gets
a grid that is even in artanh(signal) and zooms in on its mass.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import NamedTuple, TypeAlias

import numpy as np

from sacrsa_gym.probability import Floats, normalise, soft_maximum

NODES = (48, 96, 192, 384)  # Along each axis.
ZOOM_NODES, CLOSE_NODES = 96, 1024
REACH = 18.0  # Past this, float64 cannot tell tanh from 1.
MOST_ZOOMS = 12
MOST_IN_A_SLICE = 0.35  # Of the mass. A density with more is narrower than the grid.
NEGLIGIBLE = 1e-10


class Grid:
    """Every combination of the nodes on each axis, and the volume of the cell around each."""

    def __init__(self, axes: Sequence[Floats], widths: Sequence[Floats], dtype: type) -> None:
        self.axes, self.shape = axes, tuple(map(len, axes))
        self.points = combinations(axes)
        self.volumes = combinations(widths).prod(axis=-1)
        self.dtype = dtype
        """The precision in which a policy is shown the points."""


LogDensity: TypeAlias = Callable[[Grid], Floats]


class Integral(NamedTuple):
    """A density on a grid: each cell's share of the mass, and the log of the total."""

    grid: Grid
    mass: Floats
    log_total: float

    def marginals(self) -> Floats:
        """`[axis, node]`: the mass in each slice of the grid."""
        mass = self.mass.reshape(self.grid.shape)
        return mass[None] if mass.ndim == 1 else np.stack([mass.sum(axis=1), mass.sum(axis=0)])

    def is_resolved(self) -> bool:
        return bool(self.marginals().max() < MOST_IN_A_SLICE)


def finer_integrals(log_density: LogDensity, dimensions: int) -> Iterator[tuple[Integral, float]]:
    """A density on ever dearer grids, each with the error to allow in its total."""
    for count in NODES:
        integral = _integrate(log_density, legendre_grid(count, dimensions))
        if not integral.is_resolved():
            break
        yield integral, 1e-4
    window, integral = _zoom(log_density, dimensions)
    yield integral, 1e-4
    yield _integrate(log_density, _window_grid(window, CLOSE_NODES)), 1e-3


def log_normaliser(log_density: LogDensity, dimensions: int) -> float:
    """The log of the integral of a smooth density, on a fine grid."""
    integral = _integrate(log_density, legendre_grid(NODES[-1], dimensions))
    if not integral.is_resolved():
        window, _ = _zoom(log_density, dimensions)
        integral = _integrate(log_density, _window_grid(window, CLOSE_NODES))
    return integral.log_total


def mean_over_noise(values: Floats, axis: Floats, points: Floats, deviation: float) -> Floats:
    """The mean of `values`, given on the grid of `axis`, under Gaussian noise about each point."""
    means = []
    for some in np.split(points, range(512, len(points), 512)):
        # Points often lie on a grid themselves, so each distinct coordinate is weighed once.
        centres, places = zip(*(np.unique(one, return_inverse=True) for one in some.T), strict=True)
        means.append(means_on_grid(values, axis, centres, deviation)[places])
    return np.concatenate(means)


def means_on_grid(
    values: Floats, axis: Floats, centres: Sequence[Floats], deviation: float
) -> Floats:
    """As `mean_over_noise`, about every combination of `centres`."""
    # This is the trapezoid rule, whose error falls exponentially for a Gaussian.
    for along_axis in centres:
        exponent = -0.5 * ((axis - along_axis[:, None]) / deviation) ** 2
        weights = normalise(np.exp(np.maximum(exponent, -100)))  # Subnormal weights are slow.
        values = values.T @ weights.T  # This sums over the first axis, and adds a last one.
    return values


@cache
def legendre_grid(count: int, dimensions: int) -> Grid:
    """The Gauss-Legendre grid. Its actions are float32, like the environment's."""
    from scipy.special import roots_legendre

    nodes, weights = roots_legendre(count)
    return Grid([nodes] * dimensions, [weights] * dimensions, np.float32)


def combinations(axes: Sequence[Floats]) -> Floats:
    """`[point, dimension]`: every combination of one value from each axis."""
    return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(axes))


def _zoom(log_density: LogDensity, dimensions: int) -> tuple[Floats, Integral]:
    """The window `[axis, 2]` of artanh(signal) that holds the mass, and the last integral."""
    window = np.tile([-REACH, REACH], (dimensions, 1))
    for _ in range(MOST_ZOOMS):
        integral = _integrate(log_density, _window_grid(window, ZOOM_NODES))
        has_mass = integral.marginals() > NEGLIGIBLE
        empty = np.column_stack([has_mass.argmax(axis=1), has_mass[:, ::-1].argmax(axis=1)])
        cut = np.maximum(empty - 1, 0) / ZOOM_NODES  # From each end, leaving a cell to spare.
        window = window + cut * [1, -1] * np.diff(window)
        if cut.sum(axis=1).max() < 0.5:
            break
    return window, integral


def _window_grid(window: Floats, count: int) -> Grid:
    """The midpoint rule in artanh(signal). It needs float64 to come close to the bounds."""
    step = np.diff(window) / count
    signals = np.tanh(window[:, :1] + step * (np.arange(count) + 0.5))
    return Grid(list(signals), list(step * (1 - signals) * (1 + signals)), np.float64)


def _integrate(log_density: LogDensity, grid: Grid) -> Integral:
    log_mass = np.maximum(log_density(grid) + np.log(grid.volumes), -1e300)
    mass, log_total = soft_maximum(log_mass, 1.0)
    return Integral(grid, mass, float(log_total))
