"""Maximum likelihood: a grid finds the hills, and one array program climbs them all."""

from dataclasses import dataclass

import numpy as np

from sacrsa_agents.fitting.model import COST_WEIGHT, DEPTH, RATIONALITY, Model, batches
from sacrsa_agents.fitting.space import Space
from sacrsa_gym.probability import Floats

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


@dataclass(frozen=True)
class Search:
    """The log-likelihood of `model` over `space`."""

    model: Model
    space: Space

    def survey(self, counts: Floats) -> Survey:
        """The global maximum, with the other peaks and enough of the slopes to see their shape."""
        starts = np.concatenate([self._starts(depth, counts) for depth in self.space.depths])
        peaks, heights = self._climb(starts, counts[None], tolerance=1e-10)
        best = peaks[_first_best(heights)]
        lines = np.tile(best, (len(self.space.axes), 201, 1))
        lines[range(len(lines)), :, self.space.axes] = np.linspace(0, 1, 201)
        points = np.vstack([peaks, starts, *lines])
        heights = np.r_[heights, self._heights(points[len(peaks) :], counts)]
        order = np.r_[_first_best(heights), np.argsort(-heights, kind="stable")]
        return Survey(points[order], heights[order])

    def refit(self, survey: Survey, counts: Floats) -> Floats:
        """The best point for each row of `counts`, which are resamples of the surveyed ones."""
        starts, heights = [], []
        for depth in self.space.depths:
            here = survey.points[:, DEPTH] == depth
            distinct = np.unique(-survey.heights[here].round(1), return_index=True)[1]
            candidates = survey.points[here][distinct[:STARTS_PER_DEPTH]]
            scores = counts @ self._log_probabilities(candidates).T
            starts.append(candidates[scores.argmax(axis=1)])
            heights.append(scores.max(axis=1))
        points, tops = np.stack(starts, axis=1), np.stack(heights, axis=1)
        hopeful = tops >= tops.max(axis=1, keepdims=True) - HOPELESS
        points[hopeful], tops[hopeful] = self._climb(
            points[hopeful], counts[hopeful.nonzero()[0]], tolerance=1e-4
        )
        return points[range(len(points)), _first_best(tops)]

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

    def _climb(self, starts: Floats, counts: Floats, tolerance: float) -> tuple[Floats, Floats]:
        """The peak above each start and its height, for one row of `counts` or one a start."""
        counts = np.broadcast_to(counts, (len(starts), counts.shape[1]))
        points, heights = zip(
            *(
                self._levenberg_marquardt(starts[batch].copy(), counts[batch], tolerance)
                for batch in batches(*counts.shape)
            ),
            strict=True,
        )
        return np.concatenate(points), np.concatenate(heights)

    def _levenberg_marquardt(
        self, points: Floats, counts: Floats, tolerance: float
    ) -> tuple[Floats, Floats]:
        """Damped Fisher scoring, until a step promises fewer than `tolerance` nats."""
        axes = self.space.axes
        logs = self._log_probabilities(points)
        damping = 1e-6 * counts.sum(axis=1)
        live = np.arange(len(points) if len(axes) else 0)
        for _ in range(MOST_STEPS):
            if not len(live):
                break
            gradient, information = self._derivatives(points[live], logs[live], counts[live])
            damped = information + damping[live, None, None] * np.eye(len(axes))
            step = (np.linalg.pinv(damped, hermitian=True) @ gradient[..., None])[..., 0]
            promise = (gradient * step).sum(axis=1) / 2

            trial = points[live]
            trial[:, axes] = (trial[:, axes] + step).clip(0, 1)
            trial_logs = self._log_probabilities(trial)
            gain = ((trial_logs - logs[live]) * counts[live]).sum(axis=1)
            better = gain > 0
            points[live[better]], logs[live[better]] = trial[better], trial_logs[better]

            # After a poor step, damp at least as much as the curvature along it, to halve it.
            curvature = 2 * promise / np.maximum((step**2).sum(axis=1), 1e-300)
            damping[live] = np.where(
                gain > promise / 4, damping[live] / 4, damping[live] + 2 * curvature
            )
            live = live[promise > tolerance]
        return points, (logs * counts).sum(axis=1)

    def _derivatives(self, points: Floats, logs: Floats, counts: Floats) -> tuple[Floats, Floats]:
        """The gradient and the empirical Fisher information, without axes that press on a bound."""
        axes = self.space.axes
        place = points[:, axes]
        nudge = np.where(place < 0.5, NUDGE, -NUDGE)[..., None]
        nudged = points[:, None] + nudge * np.eye(points.shape[1])[axes]
        nearby = self._log_probabilities(nudged.reshape(-1, points.shape[1]))
        scores = (nearby.reshape(*place.shape, -1) - logs[:, None]) / nudge
        gradient = (scores @ counts[..., None])[..., 0]
        free = np.where(gradient > 0, place < 1, place > 0)
        scores *= free[..., None]
        return gradient * free, (scores * counts[:, None]) @ scores.mT

    def _heights(self, points: Floats, counts: Floats) -> Floats:
        parts = batches(len(points), len(counts))
        return np.concatenate([self._log_probabilities(points[part]) @ counts for part in parts])

    def _log_probabilities(self, points: Floats) -> Floats:
        return np.log(np.maximum(self.model(self.space.parameters(points)), SMALLEST_PROBABILITY))


def _first_best(heights: Floats) -> np.intp:
    """The first of the highest, up to rounding: of equally good depths, the shallowest."""
    return (heights >= heights.max(axis=-1, keepdims=True) - 1e-8).argmax(axis=-1)
