"""The posterior and the marginal likelihood, by adaptive importance sampling.

A run draws points from a mixture q of Student-t densities, and weighs each by

    w = likelihood · prior / q

The weighted points stand for the posterior, and the mean weight is the marginal likelihood. Each
round adds a component where the weights show that q is too thin, after Raftery and Bao's
incremental mixture importance sampling. A run that has missed part of the posterior cannot know
it, so several run apart, and they must agree.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sacrsa_agents.fitting.space import DEPTH
from sacrsa_agents.fitting.surface import Surface
from sacrsa_gym.probability import Floats, Ints

RUNS = 4
FREEDOM = 7  # Of the Student-t densities.
FIRST_ROUND = 200  # Points. Each later round has a tenth more.
MOST_ROUNDS = 36
# How far a run may lie from the runs together: its means in posterior deviations, its deviations
# as a share, and its log marginal likelihood in nats.
AGREEMENT = 0.15


class PosteriorError(ValueError):
    """The posterior could not be sampled reliably, so no draws are given.

    Example:
        >>> import pandas as pd
        >>> from sacrsa_agents import fit
        >>> false = pd.DataFrame({"meaning": ["green_square"], "utterance": "blue"})
        >>> try:
        ...     fit(false, "frank_goodman", task="production", depth=1, lapse=0).posterior()
        ... except PosteriorError as error:
        ...     print(str(error)[:22])
        There is no posterior.
    """


class WeightedDraws(NamedTuple):
    """Points, their weights, which sum to 1, and the logarithm of the weights' original mean."""

    points: Floats
    weights: Floats
    log_marginal_likelihood: float

    @classmethod
    def of(cls, points: Floats, log_weights: Floats, drawn: int) -> "WeightedDraws":
        total = np.logaddexp.reduce(log_weights)
        return cls(points, np.exp(log_weights - total), float(total - np.log(drawn)))

    @property
    def effective_size(self) -> float:
        return float(1 / (self.weights @ self.weights))

    def draws(self, size: int, rng: np.random.Generator) -> Floats:
        """Equally weighted points, by systematic resampling, in random order."""
        marks = (rng.random() + rng.permutation(size)) / size
        return self.points[self.weights.cumsum().searchsorted(marks).clip(max=len(self.points) - 1)]


@dataclass(frozen=True)
class StudentT:
    """A density over the continuous axes, at the depth of the point `centre`."""

    centre: Floats
    axes: Ints
    root: np.ndarray  # The Cholesky factor of the scale matrix.

    def draw(self, size: int, rng: np.random.Generator) -> Floats:
        normal = rng.standard_normal((size, len(self.axes))) @ self.root.T
        points = np.tile(self.centre, (size, 1))
        points[:, self.axes] += normal * np.sqrt(FREEDOM / rng.chisquare(FREEDOM, (size, 1)))
        return points

    def density(self, points: Floats) -> Floats:
        k = len(self.axes)
        whitened = (points[:, self.axes] - self.centre[self.axes]) @ np.linalg.inv(self.root).T
        volume = np.log(self.root.diagonal()).sum() + k / 2 * math.log(FREEDOM * math.pi)
        height = math.exp(math.lgamma((FREEDOM + k) / 2) - math.lgamma(FREEDOM / 2) - volume)
        shape = (1 + np.vecdot(whitened, whitened) / FREEDOM) ** (-(FREEDOM + k) / 2)
        return height * shape * (points[:, DEPTH] == self.centre[DEPTH])


def sample(surface: Surface, peaks: Floats, effective_size: float, seed: int) -> WeightedDraws:
    """Weighted points from the posterior, which are worth `effective_size` independent draws.

    Raises:
        PosteriorError: The runs still disagree after the last round.
    """
    space = surface.space
    if not len(space.axes):  # Only the depth is free, and a sum over it is exact.
        points = np.tile(peaks[0], (len(space.depths), 1))
        points[:, DEPTH] = space.depths
        return WeightedDraws.of(points, surface.heights(points)[0], len(points))
    runs = [_Run(surface, rng) for rng in np.random.default_rng(seed).spawn(RUNS)]
    for component, share in _first_components(surface, peaks):
        for run in runs:
            run.add(component, math.ceil(share * FIRST_ROUND))
    for round_ in range(1, MOST_ROUNDS + 1):
        for run in runs:
            run.adapt(round(FIRST_ROUND * 1.1**round_), around_heaviest=round_ % 2 == 0)
        samples = [run.sample() for run in runs]
        points = np.vstack([run.points for run in runs])
        log_weights = np.hstack([run.log_weights() for run in runs])
        together = WeightedDraws.of(points, log_weights, sum(run.drawn for run in runs))
        problem = _disagreement(surface, together, samples)
        if not problem and together.effective_size >= effective_size:
            return together
    problem = problem or f"are worth only {together.effective_size:,.0f} independent draws"
    raise PosteriorError(
        f"After {len(points):,} points, {RUNS} independent runs {problem}. The posterior over "
        f"{', '.join(space.names[axis] for axis in space.free)} may have a long ridge or many "
        "peaks. Fix a parameter that trades against another, or narrow the ranges."
    )


class _Run:
    """The points of one run that fell inside the ranges, with what their weights need."""

    def __init__(self, surface: Surface, rng: np.random.Generator) -> None:
        self._surface, self._rng = surface, rng
        self._components: list[tuple[StudentT, int]] = []
        self.points, self.drawn = np.empty((0, len(surface.space.names))), 0
        self._log_target, self._mixture = np.empty(0), np.empty(0)

    def log_weights(self) -> Floats:
        return self._log_target - np.log(self._mixture / self.drawn)

    def sample(self) -> WeightedDraws:
        return WeightedDraws.of(self.points, self.log_weights(), self.drawn)

    def add(self, component: StudentT, size: int) -> None:
        """Draw from one more component. Every point is weighed against the whole mixture."""
        surface, axes = self._surface, component.axes
        points = component.draw(size, self._rng)
        points = points[((points[:, axes] >= 0) & (points[:, axes] <= 1)).all(axis=1)]
        self._components.append((component, size))
        self._mixture += size * component.density(self.points)
        self.drawn += size
        if len(points):
            mixture = sum(n * each.density(points) for each, n in self._components)
            log_target = surface.heights(points)[0] + surface.space.log_density(points)
            self.points = np.vstack([self.points, points])
            self._mixture = np.r_[self._mixture, mixture]
            self._log_target = np.r_[self._log_target, log_target]

    def adapt(self, size: int, around_heaviest: bool) -> None:
        """Add a component fitted to the points at the heaviest one's depth, or to those near it."""
        axes, (points, weights, _) = self._surface.space.axes, self.sample()
        centre = points[weights.argmax()].copy()
        at_depth = points[:, DEPTH] == centre[DEPTH]
        places, weights = points[at_depth][:, axes], weights[at_depth]
        # Cut the largest weights, or a few points would decide the shape.
        weights = weights.clip(max=np.sort(weights)[-5 * len(axes) :][0]) + 1e-300
        mean = np.average(places, axis=0, weights=weights)
        scale = _scatter(places - mean, weights)
        if around_heaviest:
            offsets = places - centre[axes]
            order = np.vecdot(offsets @ np.linalg.inv(scale), offsets).argsort()
            nearest = order[: max(10 * len(axes), len(order) // 4)]
            scale = _scatter(offsets[nearest], weights[nearest] + weights[nearest].mean() / 10)
        else:
            centre[axes] = mean
        self.add(StudentT(centre, axes, np.linalg.cholesky(scale)), size)


def _first_components(surface: Surface, peaks: Floats) -> list[tuple[StudentT, float]]:
    """Laplace's approximation at each peak, and a wide density that can find what it misses."""
    axes, unit = surface.space.axes, np.eye(len(surface.space.axes))
    _, gradient, information = surface.slopes(peaks, np.zeros(len(peaks), dtype=int))
    # At an end of its range a parameter falls off as its gradient says, and none leaves the cube.
    precisions = information + (gradient[..., None] ** 2 / 2 + 12) * unit
    components = []
    for peak, precision in zip(peaks, precisions, strict=True):
        middle = np.where(np.isin(np.arange(len(peak)), axes), 0.5, peak)
        root = np.linalg.cholesky(np.linalg.inv(precision) + 1e-14 * unit)
        components += [(StudentT(peak, axes, root), 0.8), (StudentT(middle, axes, unit / 3), 0.3)]
    return components


def _scatter(offsets: Floats, weights: Floats) -> Floats:
    matrix = offsets.T * weights @ offsets / weights.sum()
    return matrix + np.diag(1e-6 * matrix.diagonal() + 1e-14)


def _disagreement(surface: Surface, together: WeightedDraws, samples: list[WeightedDraws]) -> str:
    """What the runs disagree about, if anything."""
    space = surface.space

    def moments(sample: WeightedDraws) -> tuple[Floats, Floats]:
        values = space.values(sample.points)[:, space.axes]
        mean = sample.weights @ values
        return mean, np.sqrt(sample.weights @ (values - mean) ** 2)

    mean, deviation = moments(together)
    for one in samples:
        gap = abs(one.log_marginal_likelihood - together.log_marginal_likelihood)
        if gap > AGREEMENT:
            return f"disagree on the log marginal likelihood by {gap:.2f}"
        gaps = np.abs(np.subtract(moments(one), (mean, deviation))).max(axis=0) / deviation
        for axis in np.flatnonzero(gaps > AGREEMENT):
            return f"disagree on {space.names[space.axes[axis]]} by {gaps[axis]:.2f} deviations"
    return ""
