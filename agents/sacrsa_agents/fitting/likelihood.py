"""The log-likelihood, Σ count · log P(answer), and its derivatives.

A *dataset* is one count for each cell: the choices as they were made, a resample of them, a
training fold or one participant's. Many datasets share each call of the model.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from sacrsa_agents.fitting.parameters import CUBE, ParameterSpace
from sacrsa_agents.fitting.predictions import Predictions, batches
from sacrsa_gym.probability import Floats, Ints

# A choice that is impossible everywhere then adds a constant, and the rest decide the estimates.
SMALLEST_PROBABILITY = 1e-300
DIFFERENCE_STEP = 1e-7


class Derivatives(NamedTuple):
    """The log-likelihood at each point, its gradient, and the empirical Fisher information."""

    log_likelihood: Floats
    gradient: Floats
    information: Floats


@dataclass(frozen=True)
class Likelihood:
    """The log-likelihood of each dataset in `counts` [dataset, cell], at the points of `space`."""

    predictions: Predictions
    space: ParameterSpace
    counts: Floats

    def of_cells(self, cells: Ints) -> Self:
        """The likelihood of some sorted `cells` alone."""
        return type(self)(self.predictions.of_cells(cells), self.space, self.counts[:, cells])

    def log_probabilities(self, points: Floats) -> Floats:
        """log P(answer), [point, cell]."""
        probabilities = self.predictions(self.space.values(points))
        return np.log(np.fmax(probabilities, SMALLEST_PROBABILITY))

    def at_every(self, points: Floats) -> Floats:
        """The log-likelihood of every dataset at every point, [dataset, point]."""
        parts = batches(len(points), self.counts.shape[1])
        return np.hstack([self.counts @ self.log_probabilities(points[part]).T for part in parts])

    def at(self, points: Floats, datasets: Ints) -> Floats:
        """The log-likelihood at each point, of its own one of the `datasets`."""
        sums = [
            np.vecdot(self.counts[datasets[part]], self.log_probabilities(points[part]))
            for part in batches(len(points), self.counts.shape[1])
        ]
        return np.hstack(sums)

    def reported(self, points: Floats) -> Floats:
        """Each dataset's log-likelihood at its own point, with -inf for an impossible choice."""
        logs = self.log_probabilities(points)
        is_impossible = (self.counts > 0) & (logs <= np.log(SMALLEST_PROBABILITY))
        return np.where(is_impossible.any(axis=1), -np.inf, np.vecdot(self.counts, logs))

    def scores(self, points: Floats) -> tuple[Floats, Floats]:
        """log P(answer) [point, cell], and its derivatives [point, axis, cell]."""
        nearby, steps = neighbours(points, DIFFERENCE_STEP)
        around = np.concatenate([points[:, None], nearby], axis=1)
        logs = self.log_probabilities(np.concatenate(around)).reshape(*around.shape[:2], -1)
        return logs[:, 0], (logs[:, 1:] - logs[:, :1]) / steps

    def derivatives(self, points: Floats, datasets: Ints) -> Derivatives:
        """The derivatives at each point, for its own one of the `datasets`."""
        parts = []
        for part in batches(len(points), self.counts.shape[1] * points.shape[1]):
            logs, scores = self.scores(points[part])
            counts = self.counts[datasets[part]]
            weighted = scores * counts[:, None]
            parts.append((np.vecdot(logs, counts), weighted.sum(axis=-1), weighted @ scores.mT))
        return Derivatives(*map(np.concatenate, zip(*parts, strict=True)))


def neighbours(points: Floats, distance: float) -> tuple[Floats, Floats]:
    """For finite differences: each point moved along each axis, towards the middle of the cube.

    Returns:
        The moved points [point, axis, ...], and the signed steps [point, axis, 1].
    """
    steps = np.where(points[:, CUBE, None] < 0.5, distance, -distance)
    return points[:, None] + steps * np.eye(points.shape[1])[CUBE], steps
