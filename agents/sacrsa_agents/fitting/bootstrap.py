"""The bootstrap: the same fit on participants or choices that are drawn again."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from sacrsa_agents.fitting.search import CANDIDATES, NEGLIGIBLE, SCOUTED, Peaks, refit
from sacrsa_agents.fitting.space import batches
from sacrsa_agents.fitting.surface import Surface
from sacrsa_gym.probability import Floats

TRIED_BOTH_WAYS = 6  # Resamples.
STEP_LOSS = 0.03  # Nats by which one Newton step may fall short of a climb, on average.


def bootstrap(surface: Surface, peaks: Peaks, rows: pd.DataFrame, size: int, seed: int) -> Floats:
    """Estimates [resample, parameter], from the participants or the choices of `rows` redrawn."""
    rng = np.random.default_rng(seed)
    candidates, step = peaks.distinct(CANDIDATES).points, None
    if size and surface.likelihood.size > SCOUTED and len(surface.space.axes):
        # With many scenes a climb is slow, but a resample's peak is mostly one known step away.
        step = _NewtonStep(surface, peaks)
        trial = replace(surface, counts=next(_resamples(rows, TRIED_BOTH_WAYS, rng)))
        stepped = step(trial.counts)
        climbed = refit(trial, np.vstack([candidates, stepped]))
        if (climbed.heights - trial.heights_for(stepped, climbed.rows)).mean() >= STEP_LOSS:
            step = None
    points = [
        step(counts) if step else refit(replace(surface, counts=counts), candidates).points
        for counts in _resamples(rows, size, rng)
    ]
    return surface.space.values(np.vstack([candidates[:0], *points]))


def _resamples(rows: pd.DataFrame, size: int, rng: np.random.Generator) -> Iterator[Floats]:
    """Batches of counts [resample, cell], from as many participants or choices drawn again."""
    from scipy.sparse import coo_array

    person, names = pd.factorize(rows["participant"])
    by_person = coo_array((rows["count"].to_numpy(), (person, rows["cell"].to_numpy()))).tocsr()
    counts = by_person.sum(axis=0)
    for batch in batches(size, max(by_person.shape) // 4):
        many, people, total = batch.stop - batch.start, len(names), counts.sum()
        if people > 1:
            yield rng.multinomial(people, np.full(people, 1 / people), many) @ by_person
        else:
            draws = max(1, round(total))
            yield rng.multinomial(draws, counts / total, many) * (total / draws)


class _NewtonStep:
    """A resample's estimates, by one Newton step from the best peak at each depth.

    The derivatives at those peaks serve every resample, so a step does not call the model.
    """

    def __init__(self, surface: Surface, peaks: Peaks) -> None:
        tops = peaks.distinct(1)
        self._surface, axes = surface, surface.space.axes
        self._points = tops.points[tops.behind() < 10 * NEGLIGIBLE]
        self._logs, self._scores = surface.scores(self._points)
        nudge = np.where(self._points[:, axes, None] < 0.5, 1e-4, -1e-4)
        around = self._points[:, None] + nudge * np.eye(self._points.shape[1])[axes]
        around = around.reshape(-1, around.shape[-1])
        gradients = surface.slopes(around, np.zeros(len(around), dtype=int))[1]
        here = (self._scores @ surface.counts[0])[:, None]
        curvature = (here - gradients.reshape(-1, len(axes), len(axes))) / nudge
        sizes, directions = np.linalg.eigh((curvature + curvature.mT) / 2)
        self._curvature = directions * np.abs(sizes).clip(min=1)[:, None] @ directions.mT

    def __call__(self, counts: Floats) -> Floats:
        axes = self._surface.space.axes
        gradient = np.moveaxis(self._scores @ counts.T, -1, 0)  # [resample, peak, axis]
        points = np.tile(self._points, (len(counts), 1, 1))
        step, is_stopped = np.zeros(gradient.shape), ~self._surface.movable(points, gradient)
        for _ in axes:  # Where a step reaches the end of a range, the other axes make up for it.
            system = np.where(is_stopped[..., None], np.eye(len(axes)), self._curvature)
            aims = np.where(is_stopped, step, gradient)
            wanted = np.linalg.solve(system, aims[..., None])[..., 0]
            step = wanted.clip(-points[..., axes], 1 - points[..., axes])
            is_stopped |= step != wanted
        points[..., axes] += step
        gains = np.vecdot(gradient - (self._curvature @ step[..., None])[..., 0] / 2, step)
        return points[range(len(counts)), (counts @ self._logs.T + gains).argmax(axis=1)]
