"""How far the data let each parameter go, while the others adjust: its profile likelihood."""

from dataclasses import replace

import numpy as np

from sacrsa_agents.fitting.search import LEVEL, NEGLIGIBLE, PLAUSIBLE, Peaks
from sacrsa_agents.fitting.space import DEPTH, Space
from sacrsa_agents.fitting.surface import Surface
from sacrsa_gym.probability import Bools, Floats, Ints

TIED = 1e-3  # Nats.
STEEP = 100.0  # Nats. Where the curvature at a peak foretells such a drop, no tie is looked for.
FAR_APART = 0.05  # Of a parameter's usual range, on the search's scale.


def profile(surface: Surface, starts: Peaks, axes: Ints, places: Floats, goal: Floats) -> Peaks:
    """Move each start to its place on its axis, and climb the others towards the height `goal`."""
    points = starts.points.copy()
    points[range(len(points)), axes] = places

    def tolerance(heights: Floats) -> Floats:
        return np.where(heights >= goal, np.inf, 1e-6 + 0.01 * (goal - heights))

    return Peaks(starts.rows, *surface.climb(points, starts.rows, tolerance, held=axes))


def unidentified(surface: Surface, peaks: Peaks) -> Bools:
    """The parameters [row, parameter] of which distant values are as likely as the best."""
    space, best = surface.space, peaks.best()
    far = FAR_APART * np.ptp(space.usual[:, space.axes], axis=0)
    tied = peaks.where(peaks.behind() < TIED)
    is_open = np.zeros(best.points.shape, dtype=bool)
    is_open[tied.rows[tied.points[:, DEPTH] != best.points[tied.rows, DEPTH]], DEPTH] = True
    for number, parameter in enumerate(space.parameters):
        if parameter.usual and number != DEPTH:  # The best of an open range may lie beyond reach.
            values = np.abs(space.values(best.points)[:, number])
            is_open[:, number] = (values > 0) & np.isin(values, [-parameter.low, parameter.high])
    if len(space.axes):
        tied |= _ties_beside(surface, best, 1.01 * far)
        distances = np.abs(tied.points[:, space.axes] - best.points[tied.rows][:, space.axes])
        peak, axis = np.nonzero(distances > far)
        is_open[tied.rows[peak], space.axes[axis]] = True
    return is_open


def _ties_beside(surface: Surface, best: Peaks, distances: Floats) -> Peaks:
    """Points as high as the `best`, at these distances from it on either side along each axis."""
    axes = surface.space.axes
    information = surface.slopes(best.points, best.rows)[2]
    sizes, directions = np.linalg.eigh(information)
    sizes = (sizes - 1e-9 * sizes[:, -1:]).clip(min=1)  # A ridge's 0 is blurred by rounding.
    variances = np.vecdot(directions**2, 1 / sizes[:, None])
    may_tie = distances**2 / (2 * variances) < STEEP
    row, axis, side = np.nonzero(np.dstack([may_tie, may_tie]))
    if not len(row):
        return best
    places = best.points[row, axes[axis]] + distances[axis] * (2 * side - 1)
    goal = best.heights[row] - TIED
    beside = profile(surface, best.where(row), axes[axis], places.clip(0, 1), goal)
    return beside.where(beside.heights >= goal)


def reach(surface: Surface, peaks: Peaks, axis: int, drop: float) -> tuple[float, float]:
    """The least and the greatest value of a parameter within `drop` nats of the best."""
    near = peaks.where(peaks.behind() < drop)
    inside = near.where(near.points[:, axis].argsort()[[0, -1]])
    if axis != DEPTH:  # Try the ends of the range, and then bisect.
        goal, outside = np.full(2, peaks.heights.max() - drop), np.array([0.0, 1.0])
        places = outside.copy()
        for _ in range(13):
            found = profile(surface, inside, np.full(2, axis), places, goal)
            holds = found.heights >= goal
            inside.points[holds], outside[~holds] = found.points[holds], places[~holds]
            places = (inside.points[:, axis] + outside) / 2
    low, high = surface.space.values(inside.points)[:, axis].tolist()
    return low, high


def closed(surface: Surface, peaks: Peaks) -> tuple[Space, list[str]]:
    """The space with a range for each open parameter, and those that the data leave unbounded.

    A flat prior needs ranges. The usual one doubles until the likelihood at its ends is negligible,
    or has levelled off.
    """
    space, ranges, unbounded = surface.space, [], []
    tops = peaks.distinct(1)
    tops = tops.where(tops.behind() < NEGLIGIBLE)
    for axis in space.axes:
        parameter = space.parameters[axis]
        if parameter.usual:
            low, high = (_end(surface, tops, axis, value) for value in parameter.usual)
            ranges.append(replace(parameter, low=low[0], high=high[0], usual=None))
            if min(low[1], high[1]) < PLAUSIBLE:
                unbounded.append(parameter.name)
    return space.with_(*ranges), unbounded


def _end(surface: Surface, tops: Peaks, axis: int, value: float) -> tuple[float, float]:
    """Where a doubling `value` stops, and how many nats the profile has dropped there."""
    values, highest = surface.space.values(tops.points), tops.heights.max()
    furthest, each = (values[:, axis] * np.sign(value)).max(), np.ones(len(values), dtype=int)

    def drop(at: float) -> float:
        values[:, axis] = at
        places = surface.space.points(values)[:, axis]
        heights = profile(surface, tops, axis * each, places, highest * each).heights
        return min(highest - heights.max(), NEGLIGIBLE)

    here = drop(value) if value else NEGLIGIBLE
    parameter = surface.space.parameters[axis]
    while value and parameter.low < 2 * value < parameter.high:
        is_past_the_peaks = abs(value) > furthest
        if is_past_the_peaks and here == NEGLIGIBLE:
            break
        further = drop(2 * value)
        if (is_past_the_peaks or here < LEVEL) and abs(further - here) < LEVEL:
            break
        value, here = 2 * value, further
    return value, here
