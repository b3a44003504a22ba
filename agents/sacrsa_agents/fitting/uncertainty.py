"""How well the data pin each parameter down: intervals, ties and the ends of ranges."""

from dataclasses import dataclass, field

import numpy as np

from sacrsa_agents.fitting.choices import Choices
from sacrsa_agents.fitting.model import DEPTH, PARAMETERS, batches
from sacrsa_agents.fitting.search import Search, Survey
from sacrsa_agents.fitting.space import Space
from sacrsa_gym.probability import Floats

TIED = 1e-3  # Nats.
FAR_APART = 0.05  # Of a parameter's range, on the search's scale.
PLAUSIBLE = 1.92  # Nats: half of the 95% point of chi-squared with one degree of freedom.


@dataclass
class Uncertainty:
    """The fields of `Fit` that have these names."""

    intervals: dict[str, tuple[float, float]] = field(default_factory=dict)
    unidentified: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def bootstrap(search: Search, survey: Survey, choices: Choices, size: int, seed: int) -> Floats:
    """Estimates [resample, parameter]."""
    rng = np.random.default_rng(seed)
    parts = batches(size, max(len(choices.counts), choices.participants))
    resamples = (choices.resample(rng, part.stop - part.start) for part in parts)
    points = search.refit(survey, resamples) if size else ()
    return search.space.parameters(np.vstack([survey.points[:0], *points]))


def assess(space: Space, survey: Survey, resamples: Floats) -> Uncertainty:
    """Percentile intervals, and a note on each free parameter that the data leave open."""
    result = Uncertainty()
    values = space.parameters(survey.points)
    behind = survey.heights[0] - survey.heights
    for axis in np.flatnonzero(space.low < space.high):
        name, estimate = PARAMETERS[axis], values[0, axis]
        is_open = np.ptp(survey.points[behind < TIED, axis]) > FAR_APART
        at_end = estimate in (space.low[axis], space.high[axis])
        if is_open:
            tied = values[behind < TIED, axis]
            result.unidentified.append(name)
            result.notes.append(
                f"These data do not identify {name}: values from {tied.min():.3g} to "
                f"{tied.max():.3g} fit equally well. Fix it or a parameter that it trades against, "
                "or add conditions that tell its values apart."
            )
        elif at_end and estimate not in _natural_ends(name):
            result.notes.append(
                f"{name} is at the end of its range, {estimate:g}. A wider range may fit better."
            )
        if len(resamples):
            ends = np.quantile(resamples[:, axis], [0.025, 0.975], method="inverted_cdf")
            if is_open or (at_end and axis != DEPTH):
                # Resamples can all agree here, on a tie or a bound, however little the data say.
                ends = np.r_[ends, values[behind < PLAUSIBLE, axis]]
            result.intervals[name] = (float(ends.min()), float(ends.max()))
    return result


def _natural_ends(name: str) -> tuple[int, ...]:
    return (0, 1) if name in ("depth", "lapse") else (0,)
