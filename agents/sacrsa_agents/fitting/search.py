"""Maximum likelihood: a grid finds the hills, and one array program climbs them all."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from sacrsa_agents.fitting.model import COST_WEIGHT, DEPTH, RATIONALITY, Model, batches
from sacrsa_agents.fitting.space import Space
from sacrsa_gym.probability import Floats, Ints

# A choice that is impossible everywhere then adds a constant, and the rest decide the estimates.
SMALLEST_PROBABILITY = 1e-300
NUDGE = 1e-6  # The step of the finite differences.
MOST_STEPS = 200
STARTS_PER_DEPTH = 24  # That a resample chooses from.
HOPELESS = 10.0  # A resample skips depths that start this many nats behind.


@dataclass(frozen=True)
class Survey:
    """Points of the space, best first, and their log-likelihoods."""

    points: Floats
    heights: Floats

    def distinct(self, depth: float) -> Floats:
        """The points at one depth, best first, and only one of those with the same height."""
        here = self.points[:, DEPTH] == depth
        return self.points[here][np.unique(-self.heights[here].round(1), return_index=True)[1]]


@dataclass(frozen=True)
class Search:
    """The log-likelihood of `model` over `space`."""

    model: Model
    space: Space

    def survey(self, counts: Floats) -> Survey:
        """The global maximum, with the other peaks and enough of the slopes to see their shape."""
        starts = np.concatenate([self._starts(depth, counts) for depth in self.space.depths])
        # A hill that lies far below the highest need not be climbed to its very top.
        peaks, heights = self._climb(
            starts,
            np.broadcast_to(counts, (len(starts), len(counts))),
            lambda heights: 1e-10 + 1e-4 * (heights.max() - heights),
        )
        best = peaks[_first_best(heights)]
        lines = np.tile(best, (len(self.space.axes), 201, 1))
        lines[range(len(lines)), :, self.space.axes] = np.linspace(0, 1, 201)
        points = np.vstack([peaks, starts, *lines])
        heights = np.r_[heights, self._heights(points[len(peaks) :], counts)]
        order = np.r_[_first_best(heights), np.argsort(-heights, kind="stable")]
        return Survey(points[order], heights[order])

    def refit(self, survey: Survey, resamples: Iterable[Floats]) -> Iterator[Floats]:
        """The best point for each row of counts, in batches of resamples of the surveyed ones."""
        candidates = [survey.distinct(depth)[:STARTS_PER_DEPTH] for depth in self.space.depths]
        logs = [self._log_probabilities(points) for points in candidates]
        for counts in resamples:
            scores = [counts @ table.T for table in logs]
            starts = [c[s.argmax(axis=1)] for c, s in zip(candidates, scores, strict=True)]
            points = np.stack(starts, axis=1)
            tops = np.stack([table.max(axis=1) for table in scores], axis=1)
            hopeful = tops >= tops.max(axis=1, keepdims=True) - HOPELESS
            points[hopeful], tops[hopeful] = self._climb(
                points[hopeful], counts[hopeful.nonzero()[0]], lambda _: 1e-4
            )
            yield points[range(len(points)), _first_best(tops)]

    def _starts(self, depth: float, counts: Floats) -> Floats:
        """The best grid point at each rationality, and the best at each cost weight."""
        grid = self.space.grid(depth)
        points = grid.reshape(-1, grid.shape[-1])
        heights = self._heights(points, counts)
        index = np.arange(len(points)).reshape(grid.shape[:-1])
        chosen = []
        for axis in (RATIONALITY, COST_WEIGHT):
            slices = np.moveaxis(index, axis, 0).reshape(index.shape[axis], -1)
            chosen.append(slices[range(len(slices)), heights[slices].argmax(axis=1)])
        return points[np.union1d(*chosen)]

    def _climb(
        self, starts: Floats, counts: Floats, tolerance: Callable[[Floats], Floats | float]
    ) -> tuple[Floats, Floats]:
        """The peak above each start and its height, by damped Fisher scoring.

        `counts` has a row for each start. A climb ends when its next step promises fewer nats
        than `tolerance` gives for the current heights.
        """
        axes, points = self.space.axes, starts.copy()
        heights, gradient, information = self._slopes(points, counts, np.arange(len(points)))
        damping = 1e-6 * counts.sum(axis=1)
        for _ in range(MOST_STEPS if len(axes) else 0):
            damped = information + damping[:, None, None] * np.eye(len(axes))
            steps = (np.linalg.pinv(damped, hermitian=True) @ gradient[..., None])[..., 0]
            promises = (gradient * steps).sum(axis=1) / 2
            live = np.flatnonzero(promises > tolerance(heights))
            if not len(live):
                break
            trial, step, promise = points[live], steps[live], promises[live]
            trial[:, axes] = (trial[:, axes] + step).clip(0, 1)
            found = trial, *self._slopes(trial, counts, live)
            gain = found[1] - heights[live]
            for kept, new in zip((points, heights, gradient, information), found, strict=True):
                kept[live[gain > 0]] = new[gain > 0]
            # After a poor step, add twice the curvature along it, which cuts it to a third.
            curvature = 2 * promise / (step**2).sum(axis=1)
            damping[live] += np.where(gain > promise / 4, -0.75 * damping[live], 2 * curvature)
        return points, heights

    def _slopes(self, points: Floats, counts: Floats, rows: Ints) -> list[Floats]:
        """The height, gradient and empirical Fisher information of each point, for its one of the
        `rows` of `counts`. Axes that press on a bound are left out, as zeros.
        """
        axes, width = self.space.axes, points.shape[1]
        parts = []
        for batch in batches(len(points), counts.shape[1] * (len(axes) + 1)):
            here, weights = points[batch, None], counts[rows[batch], None]
            place = here[..., axes].mT
            nudge = np.where(place < 0.5, NUDGE, -NUDGE)
            around = np.concatenate([here, here + nudge * np.eye(width)[axes]], axis=1)
            logs = self._log_probabilities(around.reshape(-1, width)).reshape(*around.shape[:2], -1)
            scores = (logs[:, 1:] - logs[:, :1]) / nudge
            gradient = scores @ weights.mT
            free = np.where(gradient > 0, place < 1, place > 0)
            scores *= free
            height = (logs[:, :1] @ weights.mT).ravel()
            parts.append((height, (gradient * free)[..., 0], (scores * weights) @ scores.mT))
        return [np.concatenate(arrays) for arrays in zip(*parts, strict=True)]

    def _heights(self, points: Floats, counts: Floats) -> Floats:
        parts = batches(len(points), len(counts))
        return np.concatenate([self._log_probabilities(points[part]) @ counts for part in parts])

    def _log_probabilities(self, points: Floats) -> Floats:
        return np.log(np.maximum(self.model(self.space.parameters(points)), SMALLEST_PROBABILITY))


def _first_best(heights: Floats) -> np.intp:
    """The first of the highest, up to rounding: of equally good depths, the shallowest."""
    return (heights >= heights.max(axis=-1, keepdims=True) - 1e-8).argmax(axis=-1)
