"""The same fit on other counts: the bootstrap, held-out data, and each participant."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from sacrsa_agents.fitting.profiles import unidentified
from sacrsa_agents.fitting.search import NEGLIGIBLE, SCOUTED, Peaks, find_peaks, refit
from sacrsa_agents.fitting.space import batches
from sacrsa_agents.fitting.surface import SMALLEST_PROBABILITY, Surface
from sacrsa_gym.probability import Floats

CANDIDATES = 8  # The peaks at each depth from which a resample picks its start.
TRIED_BOTH_WAYS = 6  # Resamples.
STEP_LOSS = 0.03  # Nats by which one Newton step may fall short of a climb, on average.


def bootstrap(surface: Surface, peaks: Peaks, rows: pd.DataFrame, size: int, seed: int) -> Floats:
    """Estimates [resample, parameter], from the participants or the choices of `rows` redrawn."""
    rng = np.random.default_rng(seed)
    candidates = peaks.distinct(CANDIDATES)
    estimate = partial(_climbed, surface, candidates.points)
    if size and surface.likelihood.size > SCOUTED and len(surface.space.axes):
        # With many scenes a climb is slow, but a resample's peak is mostly one known step away.
        stepped, trial = _NewtonStep(surface, peaks), next(_resamples(rows, TRIED_BOTH_WAYS, rng))
        check = partial(replace(surface, counts=trial).heights_for, rows=np.arange(len(trial)))
        if (check(estimate(trial)) - check(stepped(trial))).mean() < STEP_LOSS:
            estimate = partial(stepped)
    points = map(estimate, _resamples(rows, size, rng))
    return surface.space.values(np.vstack([peaks.points[:0], *points]))


def held_out(surface: Surface, peaks: Peaks, rows: pd.DataFrame, folds: int, seed: int) -> float:
    """The log-likelihood of each fold under a fit to the others, summed over the folds."""
    rng = np.random.default_rng(seed)
    person, names = pd.factorize(rows["participant"])
    counts = rows["count"].to_numpy()
    if len(names) > 1:
        folds = min(folds, len(names))
        shares = np.eye(folds)[rng.permutation(len(names))[person] % folds] * counts[:, None]
    else:
        whole = np.ceil(counts).astype(int)
        shares = rng.multinomial(whole, np.full(folds, 1 / folds)) * (counts / whole)[:, None]
    tests = np.array([np.bincount(rows["cell"], share) for share in shares.T])
    training = replace(surface, counts=(surface.counts - tests).clip(min=0))
    logs = surface.logs(refit(training, peaks.distinct(CANDIDATES).points).points)
    is_possible = logs[tests > 0].min() > np.log(SMALLEST_PROBABILITY)
    return float(np.vecdot(logs, tests).sum()) if is_possible else -np.inf


def each_participant(surface: Surface, rows: pd.DataFrame) -> pd.DataFrame:
    """A row for each participant: estimates, `log_likelihood`, `choices` and `unidentified`."""
    person, names = pd.factorize(rows["participant"])
    scenes = rows.groupby(person)["scene"].nunique().mean() / rows["scene"].nunique()
    # A batch solves every scene for everyone, which is a waste if people saw different ones.
    is_wasteful = surface.likelihood.size * (1 - scenes) > SCOUTED / 4
    width = 10**9 if is_wasteful else 10 * surface.counts.shape[1]
    tables = []
    for batch in batches(len(names), width):
        theirs = (batch.start <= person) & (person < batch.stop)
        cells, cell = np.unique(rows["cell"][theirs], return_inverse=True)
        counts = np.zeros((batch.stop - batch.start, len(cells)))
        np.add.at(counts, (person[theirs] - batch.start, cell), rows["count"][theirs])
        own, peaks = find_peaks(replace(surface.among(cells), counts=counts))
        best, parameters = peaks.best(), np.array(own.space.names)
        lowest = np.where(counts > 0, own.logs(best.points), 0).min(axis=1)
        table = pd.DataFrame(own.space.values(best.points), names[batch], parameters).assign(
            log_likelihood=np.where(lowest > np.log(SMALLEST_PROBABILITY), best.heights, -np.inf),
            choices=counts.sum(axis=1),
            unidentified=[", ".join(parameters[row]) for row in unidentified(own, peaks)],
        )
        tables.append(table)
    return pd.concat(tables).rename_axis("participant")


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


def _climbed(surface: Surface, candidates: Floats, counts: Floats) -> Floats:
    return refit(replace(surface, counts=counts), candidates).points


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
            wanted = np.linalg.solve(system, np.where(is_stopped, step, gradient)[..., None])[
                ..., 0
            ]
            step = wanted.clip(-points[..., axes], 1 - points[..., axes])
            is_stopped |= step != wanted
        points[..., axes] += step
        gains = np.vecdot(gradient - (self._curvature @ step[..., None])[..., 0] / 2, step)
        return points[range(len(counts)), (counts @ self._logs.T + gains).argmax(axis=1)]
