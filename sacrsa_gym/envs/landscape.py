"""Exact scores of a one-step task whose action is a point, heard with Gaussian noise."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sacrsa_gym import checks
from sacrsa_gym.envs.grids import NODES, Grid, GridDensity, even_grid, finer_samples, sample_closely
from sacrsa_gym.envs.objective import Optimum, soft_value
from sacrsa_gym.envs.observations import one_hot
from sacrsa_gym.envs.quadrature import best_squashed_gaussian, blurred, blurred_grid
from sacrsa_gym.policies import Policy
from sacrsa_gym.probability import Floats

REWARD, SUCCESS = 0, 1


class Landscape:
    """Q over the signal space, for each meaning.

    `on_hearing[2, meaning, *axes]` holds the mean reward before `effort`, and the chance of
    success, for each heard signal on the grid of `axis`.
    """

    def __init__(
        self,
        on_hearing: Floats,
        axis: Floats,
        noise: float,
        effort: Callable[[Floats], Floats],
        prior: Floats,
    ) -> None:
        self._on_hearing, self._heard_axis, self.noise = on_hearing, axis, noise
        self._effort, self.prior = effort, prior
        self._meanings, self.dimensions = len(prior), on_hearing.ndim - 2
        self._asked: list[int] = np.flatnonzero(prior).tolist()
        self._best: dict[float, Floats] = {}

    def q(self, observations: ArrayLike, actions: ArrayLike) -> Floats:
        """The mean reward of each pair of one-hot observation and signal."""
        meanings = checks.rows("observations", observations, self._meanings).argmax(axis=-1)
        signals = checks.rows("actions", actions, self.dimensions)
        if meanings.shape != signals.shape[:-1]:
            raise ValueError("Give one row of actions for each row of observations.")
        q = np.array(-self._effort(signals))
        for meaning in np.unique(meanings):
            own = meanings == meaning
            q[own] += blurred(
                self._on_hearing[REWARD, meaning], self._heard_axis, signals[own], self.noise
            )
        return q[()]

    def optimum(self, temperature: float) -> Optimum:
        values = self._best_values(temperature)

        def log_density(observations: ArrayLike, actions: ArrayLike) -> Floats:
            q = self.q(observations, actions)
            return (q - values[np.argmax(observations, axis=-1)]) / temperature

        return Optimum(log_density, self.q, self.prior @ values)

    def regret(self, policy: Policy, temperature: float) -> Any:
        values = np.zeros(self._meanings)
        for meaning in self._asked:
            grid, mass, _ = self._sample(policy, meaning)
            # A density's entropy is minus the KL of its masses from the cells' volumes.
            values[meaning] = soft_value(self._q_on(grid, meaning), mass, temperature, grid.volumes)
        return np.maximum(self.prior @ (self._best_values(temperature) - values), 0.0)

    def success(self, policy: Policy) -> Any:
        chances = np.zeros(self._meanings)
        for meaning in self._asked:
            grid, mass, _ = self._sample(policy, meaning)
            chances[meaning] = mass @ self._over_noise(SUCCESS, grid, meaning)
        return self.prior @ chances

    def best_gaussian_regret(self, temperature: float) -> float:
        grid = even_grid(NODES[-1], self.dimensions)
        tables = (self._q_on(grid, meaning).reshape(grid.shape) for meaning in self._asked)
        values = [best_squashed_gaussian(q, temperature) for q in tables]
        lost = self._best_values(temperature)[self._asked] - values
        return max(float(self.prior[self._asked] @ lost), 0.0)

    def _over_noise(self, measure: int, grid: Grid, meaning: int) -> Floats:
        on_hearing = self._on_hearing[measure, meaning]
        return blurred_grid(on_hearing, self._heard_axis, grid.axes, self.noise).ravel()

    def _q_on(self, grid: Grid, meaning: int) -> Floats:
        return self._over_noise(REWARD, grid, meaning) - self._effort(grid.points)

    def _best_values(self, temperature: float) -> Floats:
        """temperature · log ∫ exp(Q / temperature), for each meaning."""

        def log_weight(meaning: int, grid: Grid) -> Floats:
            return self._q_on(grid, meaning) / temperature

        if temperature not in self._best:
            weights = (partial(log_weight, meaning) for meaning in range(self._meanings))
            log_totals = [sample_closely(one, self.dimensions).log_total for one in weights]
            self._best = {temperature: temperature * np.array(log_totals)}
        return self._best[temperature]

    def _sample(self, policy: Policy, meaning: int) -> GridDensity:
        """The policy on the first grid that finds all of its mass."""
        if not callable(policy):
            raise ValueError(
                "policy must be a function (observations, actions) -> log-densities here."
            )
        log_density, before = partial(self._log_density, policy, meaning), -np.inf
        for sample, tolerance in finer_samples(log_density, self.dimensions):
            # A steady total above 1 hides no mass: that density only lacks its normaliser.
            is_steady = sample.log_total > 0 and abs(sample.log_total - before) < 1e-6
            if abs(sample.log_total) < tolerance or is_steady:
                return sample
            before = sample.log_total
        raise ValueError(
            f"For meaning {meaning}, the policy's density integrates to "
            f"{np.exp(min(before, 700)):.4g} over the actions, not to 1. Normalise it. If it is "
            "normalised, it is too close to the bounds or too spiky to be scored: a tanh-Gaussian "
            "needs a deviation below 5, and a density computed in float64."
        )

    def _log_density(self, policy: Any, meaning: int, grid: Grid) -> Floats:
        seen = np.tile(one_hot(meaning, self._meanings), (len(grid.points), 1))
        with np.errstate(all="ignore"):
            answer = np.asarray(policy(seen, grid.actions), dtype=np.float64)
        # Next to a bound, a float32 density may overflow. Any mass lost there is noticed.
        broken = ~(answer < np.inf)
        if answer.shape != (len(seen),) or (np.abs(grid.points[broken]).max(axis=-1) < 0.999).any():
            raise ValueError("policy must return one log-density, not NaN, for each action.")
        return np.where(broken, -np.inf, answer)
