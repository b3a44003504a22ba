"""Grids over the signal space [-1, 1]^d that are fine enough for a given density.

Gauss-Legendre grids serve a broad density. One that is narrow, or that piles up at a bound, gets
a grid that is even in artanh(signal) and zooms in on its mass.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from sacrsa_gym.envs.quadrature import combinations, gauss_legendre
from sacrsa_gym.probability import Floats, soft_maximum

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
        self.actions: Any = self.points.astype(dtype, copy=False)
        """The points as a policy is shown them."""
        self.volumes = combinations(widths).prod(axis=-1)


class GridDensity(NamedTuple):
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


LogDensity: TypeAlias = Callable[[Grid], Floats]


@lru_cache(2 * len(NODES))
def even_grid(count: int, dimensions: int) -> Grid:
    """The Gauss-Legendre grid. Its actions are float32, like the environment's."""
    nodes, weights = gauss_legendre(count)
    return Grid([nodes] * dimensions, [weights] * dimensions, np.float32)


def finer_samples(log_density: LogDensity, dimensions: int) -> Iterator[tuple[GridDensity, float]]:
    """Ever dearer samples that may resolve a density, each with the error to allow in its total."""
    for count in NODES:
        sample = _sample(log_density, even_grid(count, dimensions))
        if not sample.is_resolved():
            break
        yield sample, 1e-4
    window, sample = _zoom(log_density, dimensions)
    yield sample, 1e-4
    yield _sample(log_density, _window_grid(window, CLOSE_NODES)), 1e-3


def sample_closely(log_density: LogDensity, dimensions: int) -> GridDensity:
    """A fine sample of a smooth density whose total is not known."""
    sample = _sample(log_density, even_grid(NODES[-1], dimensions))
    if sample.is_resolved():
        return sample
    return _sample(log_density, _window_grid(_zoom(log_density, dimensions)[0], CLOSE_NODES))


def _zoom(log_density: LogDensity, dimensions: int) -> tuple[Floats, GridDensity]:
    """The window `[axis, 2]` of artanh(signal) that holds the mass, and the last sample taken."""
    window = np.tile([-REACH, REACH], (dimensions, 1))
    for _ in range(MOST_ZOOMS):
        sample = _sample(log_density, _window_grid(window, ZOOM_NODES))
        has_mass = sample.marginals() > NEGLIGIBLE
        empty = np.column_stack([has_mass.argmax(axis=1), has_mass[:, ::-1].argmax(axis=1)])
        cut = np.maximum(empty - 1, 0) / ZOOM_NODES  # From each end, leaving a cell to spare.
        window = window + cut * [1, -1] * np.diff(window)
        if cut.sum(axis=1).max() < 0.5:
            break
    return window, sample


def _window_grid(window: Floats, count: int) -> Grid:
    """The midpoint rule in artanh(signal). It needs float64 to come close to the bounds."""
    step = np.diff(window) / count
    signals = np.tanh(window[:, :1] + step * (np.arange(count) + 0.5))
    return Grid(list(signals), list(step * (1 - signals) * (1 + signals)), np.float64)


def _sample(log_density: LogDensity, grid: Grid) -> GridDensity:
    log_mass = np.maximum(log_density(grid) + np.log(grid.volumes), -1e300)
    mass, log_total = soft_maximum(log_mass, 1.0)
    return GridDensity(grid, mass, float(log_total))
