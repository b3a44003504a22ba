"""The profile likelihood: how far the data let one parameter go while the others adjust.

It tells which parameters the data do not identify, and gives intervals where the bootstrap cannot.
"""

import numpy as np

from sacrsa_agents.fitting.likelihood import Likelihood
from sacrsa_agents.fitting.optimiser import Candidates, climb
from sacrsa_agents.fitting.parameters import CUBE, DEPTH, Parameter
from sacrsa_gym.probability import Floats, Ints

TIED = 1e-3  # Nats.
FAR_APART = 0.05  # As a share of the start box.


def profile(
    likelihood: Likelihood,
    starts: Candidates,
    axis: int | Ints,
    coordinate: Floats,
    goal: float | Floats,
) -> Candidates:
    """Hold each start at a `coordinate` on its `axis`, and climb along the other axes.

    A climb stops once its log-likelihood reaches the `goal`, or is clearly going to fall short.
    """
    points, axes = starts.points.copy(), np.broadcast_to(axis, len(starts.points))
    points[range(len(points)), axes] = coordinate

    def tolerance(now: Candidates) -> Floats:
        missing = goal - now.log_likelihoods
        return np.where(missing > 0, 1e-6 + 0.01 * missing, np.inf)

    return climb(likelihood, starts.datasets, points, tolerance, held=axes)


def profile_interval(
    likelihood: Likelihood, maxima: Candidates, parameter: Parameter, drop: float
) -> tuple[float, float]:
    """The least and the greatest value of a parameter that come within `drop` nats of the best."""
    axis, near = likelihood.space.axis(parameter), maxima.within(drop)
    inside = near.where(near.points[:, axis].argsort()[[0, -1]])
    if axis != DEPTH:  # Try the ends of the range, and then bisect.
        goal, outside = maxima.log_likelihoods.max() - drop, np.array([0.0, 1.0])
        tried = outside.copy()
        for _ in range(13):
            found = profile(likelihood, inside, axis, tried, goal)
            holds = found.log_likelihoods >= goal
            inside.points[holds], outside[~holds] = found.points[holds], tried[~holds]
            tried = (inside.points[:, axis] + outside) / 2
    low, high = likelihood.space.values(inside.points)[parameter.name].tolist()
    return low, high


def unidentified(likelihood: Likelihood, maxima: Candidates) -> list[list[str]]:
    """For each dataset, the parameters of which distant values are as likely as the best."""
    space, best, tied = likelihood.space, maxima.best(), maxima.within(TIED)
    low, high = space.start_box()
    far = FAR_APART * (high - low)
    if space.axes:
        tied = tied.joined(_ties_beside(likelihood, best, 1.01 * far))
    from_best = best.points[tied.datasets]
    is_far = np.abs(tied.points[:, CUBE] - from_best[:, CUBE]) > far
    differs = np.column_stack([is_far, tied.points[:, DEPTH] != from_best[:, DEPTH]])
    is_unidentified = np.zeros(best.points.shape, dtype=bool)
    np.logical_or.at(is_unidentified, tied.datasets, differs)

    for axis, parameter in enumerate(space.axes):
        if parameter.is_open:  # At the far end of an open range, the maximum lies beyond reach.
            value = parameter.value(best.points[:, axis])
            is_unidentified[:, axis] |= (value != 0) & np.isin(
                value, [parameter.low, parameter.high]
            )
    return [[one.name for one in space.free if row[space.axis(one)]] for row in is_unidentified]


def without_effect(likelihood: Likelihood) -> list[str]:
    """The free parameters that change no prediction, as tried at a few scattered points."""
    space = likelihood.space
    points, axes = space.scatter(4), np.arange(len(space.axes))
    if space["lapse"].is_free:  # Where everyone lapses, nothing else has an effect.
        points[:, space.axis(space["lapse"])] /= 2
    for point in points:
        mirrored = np.where(np.eye(len(point), dtype=bool)[axes], 1 - point, point)
        logs = likelihood.log_probabilities(np.vstack([point, mirrored]))
        axes = axes[np.abs(logs[1:] - logs[0]).max(axis=1) <= 1e-11]
    return [space.axes[axis].name for axis in axes]


def _ties_beside(likelihood: Likelihood, best: Candidates, distances: Floats) -> Candidates:
    """Points as likely as the `best`, at these distances from it on either side along each axis."""
    dataset, axis, side = np.indices((len(best.points), len(distances), 2)).reshape(3, -1)
    starts = best.where(dataset)
    coordinates = best.points[dataset, axis] + np.where(side, distances[axis], -distances[axis])
    goal = starts.log_likelihoods - TIED
    beside = profile(likelihood, starts, axis, coordinates.clip(0, 1), goal)
    return beside.where(beside.log_likelihoods >= goal)
