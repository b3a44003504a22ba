"""The log-likelihood as a surface over the unit cube, and a climb to its nearest peak.

Every climb of a batch takes its steps in the same arrays. So many starts, a thousand resamples or
every participant cost one call of the model a step, where a library's optimiser takes one each.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from sacrsa_agents.fitting.likelihood import Likelihood
from sacrsa_agents.fitting.space import Space, batches
from sacrsa_gym.probability import Bools, Floats, Ints

# A choice that is impossible everywhere then adds a constant, and the rest decide the estimates.
SMALLEST_PROBABILITY = 1e-300
NUDGE = 1e-7  # The step of the finite differences.
MOST_STEPS = 200

Tolerance = Callable[[Floats], Floats | float]


@dataclass(frozen=True)
class Surface:
    """The log-likelihood over `space` of each row of `counts` [row, cell]: its height, in nats."""

    likelihood: Likelihood
    space: Space
    counts: Floats

    def among(self, cells: Ints) -> Self:
        """The surface of some sorted `cells` alone."""
        return type(self)(self.likelihood.among(cells), self.space, self.counts[:, cells])

    def logs(self, points: Floats) -> Floats:
        """Log-probabilities [point, cell]."""
        chances = self.likelihood(self.space.names, self.space.values(points))
        return np.log(np.fmax(chances, SMALLEST_PROBABILITY))

    def heights(self, points: Floats) -> Floats:
        """Every row's height at each point, [row, point]."""
        parts = batches(len(points), self.counts.shape[1])
        return np.hstack([self.counts @ self.logs(points[part]).T for part in parts])

    def heights_for(self, points: Floats, rows: Ints) -> Floats:
        """The height at each point for its own one of the `rows`."""
        parts = batches(len(points), self.counts.shape[1])
        return np.hstack([np.vecdot(self.counts[rows[p]], self.logs(points[p])) for p in parts])

    def scores(self, points: Floats) -> tuple[Floats, Floats]:
        """Log-probabilities [point, cell], and their derivatives [point, axis, cell]."""
        axes, width = self.space.axes, points.shape[1]
        nudge = np.where(points[:, axes, None] < 0.5, NUDGE, -NUDGE)
        here = points[:, None]
        around = np.concatenate([here, here + nudge * np.eye(width)[axes]], axis=1)
        logs = self.logs(around.reshape(-1, width)).reshape(*around.shape[:2], -1)
        return logs[:, 0], (logs[:, 1:] - logs[:, :1]) / nudge

    def slopes(self, points: Floats, rows: Ints) -> list[Floats]:
        """Each point's height, gradient and empirical Fisher information, for its own row."""
        parts = []
        for batch in batches(len(points), self.counts.shape[1] * (len(self.space.axes) + 1)):
            logs, scores = self.scores(points[batch])
            counts = self.counts[rows[batch]]
            weighted = scores * counts[:, None]
            parts.append((np.vecdot(logs, counts), weighted.sum(axis=-1), weighted @ scores.mT))
        return [np.concatenate(arrays) for arrays in zip(*parts, strict=True)]

    def movable(self, points: Floats, gradient: Floats) -> Bools:
        """The axes [point, axis] along which the gradient does not press on an end of the range."""
        place = points[..., self.space.axes]
        return np.where(gradient > 0, place < 1, place > 0)

    def climb(
        self, starts: Floats, rows: Ints, tolerance: Tolerance, held: Ints | None = None
    ) -> tuple[Floats, Floats]:
        """The peak above each start, and its height, by damped Fisher scoring.

        Args:
            starts: Points [start, parameter].
            rows: Each start's row of counts.
            tolerance: From all the heights, the gain in nats below which a step is not taken.
            held: For each start, a parameter that stays where it is.
        """
        axes, points = self.space.axes, starts.copy()
        may_move = True if held is None else axes != held[:, None]
        heights, gradient, information = self.slopes(points, rows)
        damping = 1e-6 * self.counts.sum(axis=1).clip(min=1)[rows]
        for _ in range(MOST_STEPS if len(axes) else 0):
            free = self.movable(points, gradient) & may_move
            damped = information * free[:, None] * free[..., None]
            ridge = damping[:, None] + 1e-12 * damped.diagonal(axis1=1, axis2=2)
            damped += ridge[..., None] * np.eye(len(axes))
            steps = np.linalg.solve(damped, (gradient * free)[..., None])[..., 0]
            promises = np.vecdot(gradient, steps) / 2
            live = np.flatnonzero(promises > tolerance(heights))
            if not len(live):
                break
            trial, step, promise = points[live], steps[live], promises[live]
            trial[:, axes] = (trial[:, axes] + step).clip(0, 1)
            found = trial, *self.slopes(trial, rows[live])
            gain = found[1] - heights[live]
            for kept, new in zip((points, heights, gradient, information), found, strict=True):
                kept[live[gain > 0]] = new[gain > 0]
            # After a poor step, add twice the curvature along it, which cuts it to a third.
            curvature = 2 * promise / np.vecdot(step, step)
            damping[live] += np.where(gain > promise / 4, -0.75 * damping[live], 2 * curvature)
        return points, heights
