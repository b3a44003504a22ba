"""Maximum likelihood: scattered points find the hills, and one batch of climbs finds their tops."""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from sacrsa_agents.fitting.space import DEPTH, LIMITS
from sacrsa_agents.fitting.surface import Surface
from sacrsa_gym.probability import Bools, Floats, Ints

PLAUSIBLE = 1.92  # Nats: half of the 95% point of chi-squared with one degree of freedom.
NEGLIGIBLE = 10.0  # Nats.
LEVEL = 0.1  # Nats: a likelihood that changes by less has levelled off.
ROUGH = 0.01  # Nats: the precision of the first climbs.

SCOUTED = 4_000  # Truth values. Hills are looked for in a sample of the scenes, of about this size.
CANDIDATES = 8  # The peaks at each depth from which a refit picks its start.
POINTS_PER_AXIS = 64
ON_A_LINE = 33


class Peaks(NamedTuple):
    """The ends of climbs: each one's row of counts, its point and its height."""

    rows: Ints
    points: Floats
    heights: Floats

    def __or__(self, other: Self) -> Self:
        return type(self)(*(np.r_[ours, theirs] for ours, theirs in zip(self, other, strict=True)))

    def where(self, chosen: Bools | Ints) -> Self:
        return type(self)(self.rows[chosen], self.points[chosen], self.heights[chosen])

    def behind(self) -> Floats:
        """How many nats each lies below its row's highest."""
        return _behind(self.rows, self.heights)

    def best(self) -> Self:
        """Each row's highest. Of depths that are equally good up to rounding, the shallowest."""
        order = np.lexsort((-self.heights, self.points[:, DEPTH], self.behind() > 1e-8, self.rows))
        return self.where(order[np.unique(self.rows[order], return_index=True)[1]])

    def distinct(self, most: int) -> Self:
        """The `most` highest for each row and depth, with one of those that are equally high."""
        peaks = self.where(np.lexsort((-self.heights, self.points[:, DEPTH], self.rows)))
        depths = peaks.points[:, DEPTH]
        is_first = np.r_[True, (np.diff(peaks.rows) != 0) | (depths[1:] != depths[:-1])]
        is_new = is_first | (np.diff(peaks.heights, prepend=0) < -ROUGH)
        rank = is_new.cumsum() - np.maximum.accumulate(is_new.cumsum() * is_first)
        return peaks.where(is_new & (rank < most))


def find_peaks(surface: Surface) -> tuple[Surface, Peaks]:
    """The peaks of each row of counts, and the surface with every depth that was tried.

    If the depth was left open, the search goes deeper for as long as that may matter.
    """
    scout = _sample(surface)
    peaks = _at_depths(surface, scout, surface.space.depths, np.arange(len(surface.counts)))
    depth = surface.space.parameters[DEPTH]
    while depth.usual and depth.high < LIMITS["depth"][1]:
        tops = peaks.distinct(1)
        last = np.flatnonzero(tops.points[:, DEPTH] == depth.high)
        is_changing = np.abs(tops.heights[last] - tops.heights[last - 1]) > LEVEL
        rows = tops.rows[last[is_changing & (tops.behind()[last] < PLAUSIBLE)]]
        if not len(rows):
            break
        depth = replace(depth, high=depth.high + 1)
        peaks |= _at_depths(surface, scout, np.r_[depth.high], rows)
    return replace(surface, space=surface.space.with_(depth)), peaks


def refit(surface: Surface, candidates: Floats) -> Peaks:
    """The best point for each row, if its counts are close to those that gave the `candidates`."""
    heights, depths = surface.heights(candidates), candidates[:, DEPTH]
    chosen = np.transpose(
        [np.where(depths == depth, heights, -np.inf).argmax(axis=1) for depth in np.unique(depths)]
    )
    rows = np.arange(len(heights)).repeat(chosen.shape[1])
    starts = Peaks(rows, candidates[chosen.ravel()], heights[rows, chosen.ravel()])
    starts = starts.where(starts.behind() < NEGLIGIBLE)
    return _climb(surface, starts.rows, starts.points, 3e-4).best()


def _at_depths(surface: Surface, scout: Surface, depths: Floats, rows: Ints) -> Peaks:
    peaks = _climb(scout, *_starts(scout, depths, rows), ROUGH)
    # A threshold has no slope to climb, and a plateau can hide a hill, so look along each axis.
    for _ in range(4 if len(scout.space.axes) else 0):
        best = peaks.distinct(1)
        best = best.where(best.behind() < PLAUSIBLE)
        seen = _along_each_axis(scout, best)
        is_higher = seen.heights > best.heights + ROUGH
        if not is_higher.any():
            break
        peaks |= _climb(scout, seen.rows[is_higher], seen.points[is_higher], ROUGH)
    tops = peaks.distinct(3)
    tops = tops.where(
        np.isin(tops.heights, tops.distinct(1).heights) | (tops.behind() < NEGLIGIBLE)
    )
    polished = _climb(surface, tops.rows, tops.points, 1e-10 if scout is surface else 1e-6)
    return polished | peaks if scout is surface else polished


def _starts(surface: Surface, depths: Floats, rows: Ints) -> tuple[Ints, Floats]:
    """For each row and depth, the best scattered point in each stretch of each axis."""
    axes = surface.space.axes
    scattered = surface.space.scatter(max(1, POINTS_PER_AXIS * len(axes)))
    points = np.tile(scattered, (len(depths), 1, 1))
    points[..., DEPTH] = depths[:, None]
    heights = surface.heights(points.reshape(-1, points.shape[-1]))[rows]
    heights = heights.reshape(len(rows), *points.shape[:2])

    is_start = np.arange(len(scattered)) == heights.argmax(axis=-1, keepdims=True)
    for axis in axes:
        for stretch in np.array_split(scattered[:, axis].argsort(), 4 if len(axes) < 4 else 2):
            best = stretch[heights[..., stretch].argmax(axis=-1, keepdims=True)]
            np.put_along_axis(is_start, best, True, axis=-1)
    row, depth, point = is_start.nonzero()
    return rows[row], points[depth, point]


def _along_each_axis(surface: Surface, peaks: Peaks) -> Peaks:
    """For each peak, the highest point on the lines that pass through it."""
    axes = surface.space.axes
    lines = np.tile(peaks.points[:, None, None], (1, len(axes), ON_A_LINE, 1))
    lines[:, range(len(axes)), :, axes] = np.linspace(0, 1, ON_A_LINE)
    each = len(axes) * ON_A_LINE
    points, rows = lines.reshape(-1, lines.shape[-1]), peaks.rows.repeat(each)
    heights = surface.heights_for(points, rows)
    highest = heights.reshape(-1, each).argmax(axis=1) + np.arange(0, len(rows), each)
    return Peaks(rows, points, heights).where(highest)


def _climb(surface: Surface, rows: Ints, starts: Floats, precision: float) -> Peaks:
    """Climb each row's highest hill to within `precision`, and those far below it less exactly."""
    tops = surface.climb(starts, rows, lambda heights: precision + 0.01 * _behind(rows, heights))
    return Peaks(rows, *tops)


def _behind(rows: Ints, heights: Floats) -> Floats:
    tops = np.full(rows.max() + 1, -np.inf)
    np.maximum.at(tops, rows, heights)
    return tops[rows] - heights


def _sample(surface: Surface) -> Surface:
    """The surface of a random share of the scenes, if there are so many that this saves time."""
    options, share = surface.likelihood.options, SCOUTED / max(surface.likelihood.size, 1)
    scenes = np.random.default_rng(0).permutation(np.unique(options.scene))
    chosen = scenes[: max(100, round(share * len(scenes)))]
    if len(chosen) > len(scenes) / 2:
        return surface
    return surface.among(np.unique(options.cell[np.isin(options.scene, chosen)]))
