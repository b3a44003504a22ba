"""95% intervals by the bootstrap: the same fit on participants or choices that are drawn again."""

from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from sacrsa_agents.fitting.likelihood import Likelihood, neighbours
from sacrsa_agents.fitting.multistart import REFIT_STARTS, SAMPLE_SIZE, refit
from sacrsa_agents.fitting.optimiser import NEGLIGIBLE, PLAUSIBLE, Candidates, presses_on_an_end
from sacrsa_agents.fitting.parameters import CUBE, DEPTH, Values
from sacrsa_agents.fitting.predictions import batches
from sacrsa_agents.fitting.profile_likelihood import profile_interval
from sacrsa_gym.probability import Floats

TRIAL_RESAMPLES = 6
STEP_LOSS = 0.03  # Nats by which one Newton step may fall short of a climb, on average.


def bootstrap(
    likelihood: Likelihood, maxima: Candidates, rows: pd.DataFrame, size: int, seed: int
) -> Values:
    """The estimates from `size` resamples of the participants in `rows`, or else of the choices."""
    rng, step = np.random.default_rng(seed), None
    starts = maxima.best_at_each_depth(REFIT_STARTS).points
    if size and likelihood.predictions.size > SAMPLE_SIZE and likelihood.space.axes:
        # With many scenes a climb is slow, but a resample's maximum is mostly one step away.
        step = _NewtonStep(likelihood, maxima)
        trial = replace(likelihood, counts=next(_resamples(rows, TRIAL_RESAMPLES, rng)))
        stepped = step(trial.counts)
        climbed = refit(trial, np.vstack([starts, stepped]))
        if (climbed.log_likelihoods - trial.at(stepped, climbed.datasets)).mean() >= STEP_LOSS:
            step = None
    points = [
        step(counts) if step else refit(replace(likelihood, counts=counts), starts).points
        for counts in _resamples(rows, size, rng)
    ]
    return likelihood.space.values(np.vstack(points or [starts[:0]]))


def intervals(
    likelihood: Likelihood,
    maxima: Candidates,
    resamples: pd.DataFrame,
    participants: int,
    unidentified: Collection[str],
) -> dict[str, tuple[float, float]]:
    """For each free parameter, the middle 95% of its estimates in the `resamples`.

    On a tie, a plateau or the end of a range, resamples can agree however little the data say.
    There the interval takes in that of the profile likelihood as well.
    """
    tail, best, found = _tail(participants), maxima.best().points[0], {}
    for parameter in likelihood.space.free:
        name, axis = parameter.name, likelihood.space.axis(parameter)
        low, high = np.quantile(resamples[name], [tail, 1 - tail], method="inverted_cdf")
        start_low, start_high = parameter.start_range or (-np.inf, np.inf)
        is_far_out = low < start_low or high > start_high
        is_at_an_end = best[axis] in (0, 1) or low == high
        if name in unidentified or (axis != DEPTH and (is_at_an_end or is_far_out)):
            least, greatest = profile_interval(likelihood, maxima, parameter, PLAUSIBLE)
            low, high = min(low, least), max(high, greatest)
        found[name] = float(low), float(high)
    return found


def _tail(participants: int) -> float:
    """The share of resamples to leave out at each end, as in Hesterberg's expanded percentiles.

    Resamples of a few people vary too little, by as much as a normal falls short of Student's t.
    """
    from scipy.special import ndtr, stdtrit

    if participants == 1:
        return 0.025
    freedom = participants - 1
    return float(ndtr(np.sqrt(participants / freedom) * stdtrit(freedom, 0.025)))


def _resamples(rows: pd.DataFrame, size: int, rng: np.random.Generator) -> Iterator[Floats]:
    """Batches of counts [resample, cell], from as many participants or choices drawn again."""
    from scipy.sparse import coo_array

    person = pd.factorize(rows["participant"])[0]
    by_person = coo_array((rows["count"].to_numpy(), (person, rows["cell"].to_numpy()))).tocsr()
    counts, people = by_person.sum(axis=0), by_person.shape[0]
    total = counts.sum()
    for batch in batches(size, max(by_person.shape) // 4):
        resamples = batch.stop - batch.start
        if people > 1:
            yield rng.multinomial(people, np.full(people, 1 / people), resamples) @ by_person
        else:
            draws = max(1, round(total))  # Counts may be fractions.
            yield rng.multinomial(draws, counts / total, resamples) * (total / draws)


class _NewtonStep:
    """A resample's estimates, by one Newton step from the best maximum at each depth.

    The derivatives at those maxima serve every resample, so a step does not call the model.
    """

    def __init__(self, likelihood: Likelihood, maxima: Candidates) -> None:
        datasets, self._points, _ = maxima.best_at_each_depth().within(10 * NEGLIGIBLE)
        self._logs, self._scores = likelihood.scores(self._points)
        gradient = self._scores @ likelihood.counts[0]
        nearby, steps = neighbours(self._points, 1e-4)
        there = likelihood.derivatives(np.concatenate(nearby), datasets.repeat(nearby.shape[1]))
        hessian = (there.gradient.reshape(*steps.shape[:2], -1) - gradient[:, None]) / steps
        # The curvature is minus the Hessian, made positive definite.
        eigenvalues, vectors = np.linalg.eigh(-(hessian + hessian.mT) / 2)
        self._curvature = vectors * np.abs(eigenvalues).clip(min=1)[:, None] @ vectors.mT

    def __call__(self, counts: Floats) -> Floats:
        """The best point for each row of `counts` [resample, cell]."""
        gradient = np.moveaxis(self._scores @ counts.T, -1, 0)  # [resample, depth, axis]
        points, axes = np.tile(self._points, (len(counts), 1, 1)), gradient.shape[-1]
        step, is_stopped = np.zeros(gradient.shape), presses_on_an_end(points, gradient)
        for _ in range(axes):  # Where a step reaches the end of a range, other axes make up for it.
            matrix = np.where(is_stopped[..., None], np.eye(axes), self._curvature)
            target = np.where(is_stopped, step, gradient)
            unbounded = np.linalg.solve(matrix, target[..., None])[..., 0]
            step = unbounded.clip(-points[..., CUBE], 1 - points[..., CUBE])
            is_stopped |= step != unbounded
        points[..., CUBE] += step
        gain = np.vecdot(gradient - (self._curvature @ step[..., None])[..., 0] / 2, step)
        return points[range(len(counts)), (counts @ self._logs.T + gain).argmax(axis=1)]
