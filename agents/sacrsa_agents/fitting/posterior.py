"""The posterior under a prior that is flat within each parameter's range.

A flat prior needs two ends. Where the user left a range open, its start range doubles until the
likelihood at the ends is negligible or has levelled off. An open depth ends where the search did.
"""

from dataclasses import replace

import numpy as np

from sacrsa_agents.fitting.importance_sampling import WeightedDraws, importance_sample
from sacrsa_agents.fitting.likelihood import Likelihood
from sacrsa_agents.fitting.optimiser import LEVEL, NEGLIGIBLE, PLAUSIBLE, Candidates
from sacrsa_agents.fitting.parameters import Parameter
from sacrsa_agents.fitting.profile_likelihood import profile


class Posterior:
    """The posterior of one dataset, whose likelihood has these `maxima`.

    Attributes:
        space: The parameters, with the ranges of the prior.
        unbounded: The open parameters whose range ends where the likelihood is still plausible.
    """

    def __init__(self, likelihood: Likelihood, maxima: Candidates) -> None:
        self.space, self.unbounded = likelihood.space, []
        if self.space["depth"].is_open:
            depth = replace(self.space["depth"], high=int(maxima.deepest()), start_range=None)
            self.space = self.space.replacing(depth)
        best = maxima.best_at_each_depth().within(NEGLIGIBLE)
        for parameter in likelihood.space.axes:
            if parameter.start_range:
                ends = (_end(likelihood, best, parameter, end) for end in parameter.start_range)
                (low, high), drops = zip(*ends, strict=True)
                closed = replace(parameter, low=low, high=high, start_range=None)
                self.space = self.space.replacing(closed)
                if min(drops) < PLAUSIBLE:
                    self.unbounded.append(parameter.name)
        modes = maxima.best_at_each_depth(3).within(2 * NEGLIGIBLE).points
        self._modes = self.space.points(likelihood.space.values(modes))
        self._likelihood = replace(likelihood, space=self.space)

    def sample(self, effective_size: float, seed: int) -> WeightedDraws:
        """Weighted points of `space`, which are worth `effective_size` independent draws."""
        return importance_sample(self._likelihood, self._modes, effective_size, seed)


def _end(
    likelihood: Likelihood, best: Candidates, parameter: Parameter, end: float
) -> tuple[float, float]:
    """Where a doubling `end` stops, and how many nats the profile likelihood has dropped there."""
    if end == 0:
        return end, NEGLIGIBLE
    axis, highest = likelihood.space.axis(parameter), best.log_likelihoods.max()
    furthest_maximum = (parameter.value(best.points[:, axis]) * np.sign(end)).max()

    def drop_at(value: float) -> float:
        found = profile(likelihood, best, axis, parameter.coordinate(value), goal=highest)
        return min(highest - found.log_likelihoods.max(), NEGLIGIBLE)

    drop = drop_at(end)
    while parameter.low < 2 * end < parameter.high:
        is_past_the_maxima = abs(end) > furthest_maximum
        if is_past_the_maxima and drop == NEGLIGIBLE:
            break
        next_drop = drop_at(2 * end)
        if abs(next_drop - drop) < LEVEL and (is_past_the_maxima or drop < LEVEL):
            break
        end, drop = 2 * end, next_drop
    return end, drop
