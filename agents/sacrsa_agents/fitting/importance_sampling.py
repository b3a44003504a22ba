"""Draws from the posterior, and the marginal likelihood, by adaptive importance sampling.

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

from sacrsa_agents.fitting.likelihood import Likelihood
from sacrsa_agents.fitting.parameters import CUBE, DEPTH, ParameterSpace
from sacrsa_gym.probability import Floats

RUNS = 4
FREEDOM = 7  # The degrees of freedom of the Student-t densities.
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
    """A density over the cube, at the depth of the point `centre`.

    SciPy has one too, but importing scipy.stats takes longer than most posteriors.
    """

    centre: Floats
    cholesky: np.ndarray  # Of the scale matrix.

    def draw(self, size: int, rng: np.random.Generator) -> Floats:
        normal = rng.standard_normal((size, len(self.cholesky))) @ self.cholesky.T
        points = np.tile(self.centre, (size, 1))
        points[:, CUBE] += normal * np.sqrt(FREEDOM / rng.chisquare(FREEDOM, (size, 1)))
        return points

    def density(self, points: Floats) -> Floats:
        k = len(self.cholesky)
        whitened = (points[:, CUBE] - self.centre[CUBE]) @ np.linalg.inv(self.cholesky).T
        log_volume = np.log(self.cholesky.diagonal()).sum() + k / 2 * math.log(FREEDOM * math.pi)
        peak = math.exp(math.lgamma((FREEDOM + k) / 2) - math.lgamma(FREEDOM / 2) - log_volume)
        shape = (1 + np.vecdot(whitened, whitened) / FREEDOM) ** (-(FREEDOM + k) / 2)
        return peak * shape * (points[:, DEPTH] == self.centre[DEPTH])


def importance_sample(
    likelihood: Likelihood, modes: Floats, effective_size: float, seed: int
) -> WeightedDraws:
    """Weighted points from the posterior, which are worth `effective_size` independent draws.

    Raises:
        PosteriorError: The runs still disagree after the last round.
    """
    space = likelihood.space
    if not space.axes:  # At most the depth is free, and a sum over it is exact.
        points = space.depths()[:, None]
        return WeightedDraws.of(points, likelihood.at_every(points)[0], len(points))
    first = _first_components(likelihood, modes)
    runs = [_Run(likelihood, first, rng) for rng in np.random.default_rng(seed).spawn(RUNS)]
    for round_ in range(1, MOST_ROUNDS + 1):
        for run in runs:
            component = _next_component(run.sample(), around_heaviest=round_ % 2 == 0)
            run.add(component, round(FIRST_ROUND * 1.1**round_))
        points = np.vstack([run.points for run in runs])
        log_weights = np.hstack([run.log_weights() for run in runs])
        together = WeightedDraws.of(points, log_weights, sum(run.drawn for run in runs))
        problem = _disagreement(space, together, [run.sample() for run in runs])
        if not problem and together.effective_size >= effective_size:
            return together
    problem = problem or f"are worth only {together.effective_size:,.0f} independent draws"
    raise PosteriorError(
        f"After {len(points):,} points, {RUNS} independent runs {problem}. The posterior over "
        f"{', '.join(parameter.name for parameter in space.free)} may have a long ridge or many "
        "peaks. Fix a parameter that trades against another, or narrow the ranges."
    )


class _Run:
    """The `points` that one run has drawn inside the cube, with what their weights need."""

    def __init__(
        self, likelihood: Likelihood, first: list[tuple[StudentT, int]], rng: np.random.Generator
    ) -> None:
        self._likelihood, self._rng = likelihood, rng
        self._components: list[tuple[StudentT, int]] = []
        self.points, self.drawn = np.empty((0, len(likelihood.space.axes) + 1)), 0
        # At each point: log(likelihood · prior), and q times the number drawn.
        self._log_target, self._mixture = np.empty(0), np.empty(0)
        for component, size in first:
            self.add(component, size)

    def log_weights(self) -> Floats:
        return self._log_target - np.log(self._mixture / self.drawn)

    def sample(self) -> WeightedDraws:
        return WeightedDraws.of(self.points, self.log_weights(), self.drawn)

    def add(self, component: StudentT, size: int) -> None:
        """Draw from one more component. Every point is weighed against the whole mixture."""
        points = component.draw(size, self._rng)
        points = points[((points[:, CUBE] >= 0) & (points[:, CUBE] <= 1)).all(axis=1)]
        self._components.append((component, size))
        self._mixture += size * component.density(self.points)
        self.drawn += size
        if len(points):
            mixture = sum(n * each.density(points) for each, n in self._components)
            log_prior = self._likelihood.space.log_prior(points)
            log_target = self._likelihood.at_every(points)[0] + log_prior
            self.points = np.vstack([self.points, points])
            self._mixture = np.append(self._mixture, mixture)
            self._log_target = np.append(self._log_target, log_target)


def _first_components(likelihood: Likelihood, modes: Floats) -> list[tuple[StudentT, int]]:
    """Laplace's approximation at each mode, and a wide density that can find what it misses.

    Each comes with the number of points to draw from it.
    """
    identity = np.eye(len(likelihood.space.axes))
    _, gradient, information = likelihood.derivatives(modes, np.zeros(len(modes), dtype=int))
    # At an end of its range a parameter falls off as its gradient says. 12 is the cube's precision.
    precisions = information + (gradient[..., None] ** 2 / 2 + 12) * identity
    components = []
    for mode, precision in zip(modes, precisions, strict=True):
        laplace = StudentT(mode, np.linalg.cholesky(np.linalg.inv(precision) + 1e-14 * identity))
        wide = StudentT(np.append(np.full(len(identity), 0.5), mode[DEPTH]), identity / 3)
        components += [(laplace, round(0.8 * FIRST_ROUND)), (wide, round(0.3 * FIRST_ROUND))]
    return components


def _next_component(sample: WeightedDraws, around_heaviest: bool) -> StudentT:
    """A density fitted to the points at the heaviest one's depth, or only to those near it."""
    centre = sample.points[sample.weights.argmax()].copy()
    at_depth = sample.points[:, DEPTH] == centre[DEPTH]
    points, weights = sample.points[at_depth, CUBE], sample.weights[at_depth]
    axes = points.shape[1]
    # Cut the largest weights, or a few points would decide the shape.
    weights = weights.clip(max=np.sort(weights)[-5 * axes :][0]) + 1e-300
    mean = np.average(points, axis=0, weights=weights)
    scale = _covariance(points - mean, weights)
    if around_heaviest:
        offsets = points - centre[CUBE]
        by_distance = np.vecdot(offsets @ np.linalg.inv(scale), offsets).argsort()
        nearest = by_distance[: max(10 * axes, len(points) // 4)]
        scale = _covariance(offsets[nearest], weights[nearest] + weights[nearest].mean() / 10)
    else:
        centre[CUBE] = mean
    return StudentT(centre, np.linalg.cholesky(scale))


def _covariance(offsets: Floats, weights: Floats) -> Floats:
    """The weighted covariance of `offsets` from a centre, made safely positive definite."""
    matrix = offsets.T * weights @ offsets / weights.sum()
    return matrix + np.diag(1e-6 * matrix.diagonal() + 1e-14)


def _disagreement(space: ParameterSpace, together: WeightedDraws, runs: list[WeightedDraws]) -> str:
    """What the runs disagree about, if anything."""

    def moments(sample: WeightedDraws, axis: int) -> Floats:
        values = space.axes[axis].value(sample.points[:, axis])
        mean = sample.weights @ values
        return np.array([mean, np.sqrt(sample.weights @ (values - mean) ** 2)])

    joint = [moments(together, axis) for axis in range(len(space.axes))]
    for run in runs:
        gap = abs(run.log_marginal_likelihood - together.log_marginal_likelihood)
        if gap > AGREEMENT:
            return f"disagree on the log marginal likelihood by {gap:.2f}"
        for axis, (mean, deviation) in enumerate(joint):
            gap = np.abs(moments(run, axis) - (mean, deviation)).max() / deviation
            if gap > AGREEMENT:
                return f"disagree on {space.axes[axis].name} by {gap:.2f} deviations"
    return ""
