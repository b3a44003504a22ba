"""Damped Fisher scoring: from many starts at once, each to its nearest maximum of the likelihood.

    step = (information + damping · I)⁻¹ · gradient

All starts take their steps in the same arrays. So a thousand resamples, or every participant, cost
one call of the model a step, where a library's optimiser would take one each.
"""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from sacrsa_agents.fitting.likelihood import Likelihood
from sacrsa_agents.fitting.parameters import CUBE, DEPTH
from sacrsa_gym.probability import Bools, Floats, Ints

MOST_STEPS = 200

# Differences in log-likelihood, in nats.
ROUGH = 0.01  # Maxima that are closer than this count as one.
LEVEL = 0.1  # A likelihood that changes by less has levelled off.
PLAUSIBLE = 1.92  # Half of the 95% point of chi-squared with one degree of freedom.
NEGLIGIBLE = 10.0


class Candidates(NamedTuple):
    """Points that may be a maximum, each with the number of its dataset and its log-likelihood."""

    datasets: Ints
    points: Floats
    log_likelihoods: Floats

    def where(self, chosen: Bools | Ints) -> Self:
        return type(self)(self.datasets[chosen], self.points[chosen], self.log_likelihoods[chosen])

    def joined(self, other: Self) -> Self:
        return type(self)(*(np.r_[ours, theirs] for ours, theirs in zip(self, other, strict=True)))

    def deepest(self) -> float:
        return float(self.points[:, DEPTH].max())

    def shortfall(self) -> Floats:
        """How many nats each lies below the highest of its dataset."""
        highest = np.full(self.datasets.max() + 1, -np.inf)
        np.maximum.at(highest, self.datasets, self.log_likelihoods)
        return highest[self.datasets] - self.log_likelihoods

    def within(self, nats: float) -> Self:
        """Those that come within so many nats of the highest of their dataset."""
        return self.where(self.shortfall() < nats)

    def best(self) -> Self:
        """Each dataset's highest. Of depths that are as good up to rounding, the shallowest."""
        top = self.within(1e-8)
        top = top.where(np.lexsort((-top.log_likelihoods, top.points[:, DEPTH], top.datasets)))
        return top.where(np.unique(top.datasets, return_index=True)[1])

    def best_at_each_depth(self, most: int = 1) -> Self:
        """The `most` highest for each dataset and depth, with one of any that are equally high."""
        order = np.lexsort((-self.log_likelihoods, self.points[:, DEPTH], self.datasets))
        datasets, points, log_likelihoods = ranked = self.where(order)
        depths = points[:, DEPTH]
        is_first = np.r_[True, (datasets[1:] != datasets[:-1]) | (depths[1:] != depths[:-1])]
        is_distinct = is_first | (np.diff(log_likelihoods, prepend=0) < -ROUGH)
        number = is_distinct.cumsum()
        rank = number - np.maximum.accumulate(number * is_first)
        return ranked.where(is_distinct & (rank < most))


def climb(
    likelihood: Likelihood,
    datasets: Ints,
    starts: Floats,
    tolerance: Callable[[Candidates], Floats],
    held: Ints | None = None,
) -> Candidates:
    """The maximum above each start, at that start's depth.

    Args:
        likelihood: What to maximise.
        datasets: Each start's dataset.
        starts: Points.
        tolerance: Gives, from where all climbs stand, the gain in nats below which each one stops.
        held: For each start, an axis along which it stays where it is. By default there is none.
    """
    points, identity = starts.copy(), np.eye(len(likelihood.space.axes))
    may_move = True if held is None else identity[held] == 0
    log_likelihood, gradient, information = here = likelihood.derivatives(points, datasets)
    reached = Candidates(datasets, points, log_likelihood)  # Its arrays are updated in place.
    damping = 1e-6 * likelihood.counts.sum(axis=1).clip(min=1)[datasets]
    for _ in range(MOST_STEPS):
        is_free = may_move & ~presses_on_an_end(points, gradient)
        curvature = information * is_free[:, None] * is_free[..., None]
        ridge = damping[:, None] + 1e-12 * curvature.diagonal(axis1=1, axis2=2)
        curvature += ridge[..., None] * identity
        step = np.linalg.solve(curvature, (gradient * is_free)[..., None])[..., 0]
        expected_gain = np.vecdot(gradient, step) / 2

        moving = np.flatnonzero(expected_gain > tolerance(reached))
        if not len(moving):
            break
        proposals, step, expected_gain = points[moving], step[moving], expected_gain[moving]
        proposals[:, CUBE] = (proposals[:, CUBE] + step).clip(0, 1)
        there = likelihood.derivatives(proposals, datasets[moving])
        gain = there.log_likelihood - log_likelihood[moving]
        for kept, new in zip((points, *here), (proposals, *there), strict=True):
            kept[moving[gain > 0]] = new[gain > 0]

        # After a poor step, add twice the curvature along it, which cuts it to a third.
        along_step = 2 * expected_gain / np.vecdot(step, step)
        is_good = gain > expected_gain / 4
        damping[moving] += np.where(is_good, -0.75 * damping[moving], 2 * along_step)
    return reached


def presses_on_an_end(points: Floats, gradient: Floats) -> Bools:
    """The axes [..., axis] along which a point is at an end, and the gradient leads outside."""
    return np.where(gradient > 0, points[..., CUBE] >= 1, points[..., CUBE] <= 0)
