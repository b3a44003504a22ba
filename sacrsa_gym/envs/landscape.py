"""Exact scores of a one-step task whose action is a point, heard with Gaussian noise."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from sacrsa_gym import checks
from sacrsa_gym.envs.dynamics import Optimum, one_hot
from sacrsa_gym.envs.quadrature import (
    best_squashed_gaussian,
    blurred,
    blurred_grid,
    gauss_legendre,
    grid,
)
from sacrsa_gym.policies import Policy
from sacrsa_gym.probability import Floats, entropy, soft_maximum

NODES = (48, 96, 192, 384)  # Along each axis; a narrow policy needs a finer grid.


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
        self._q_tables: dict[int, Floats] = {}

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
                self._on_hearing[0, meaning], self._heard_axis, signals[own], self.noise
            )
        return q[()]

    def optimum(self, temperature: float) -> Optimum:
        values = self._best_values(temperature)

        def log_density(observations: ArrayLike, actions: ArrayLike) -> Floats:
            q = self.q(observations, actions)
            return (q - values[np.argmax(observations, axis=-1)]) / temperature

        return Optimum(log_density, self.q, self.prior @ values)

    def regret(self, policy: Policy, temperature: float) -> float:
        count, mass = self._masses(policy)
        value = (mass * self._on_nodes(count)[0]).sum(axis=-1)
        value += temperature * (entropy(mass) + mass @ self._log_cells(count))
        return np.maximum(self.prior @ (self._best_values(temperature) - value), 0.0)

    def success(self, policy: Policy) -> float:
        count, mass = self._masses(policy)
        return self.prior @ (mass * self._on_nodes(count)[1]).sum(axis=-1)

    def best_gaussian_regret(self, temperature: float) -> float:
        tables = self._on_nodes(NODES[-1])[0].reshape(-1, *[NODES[-1]] * self.dimensions)
        values = [best_squashed_gaussian(q, temperature) for q in tables]
        return float(self.prior @ (self._best_values(temperature) - values))

    def _on_nodes(self, count: int) -> Floats:
        """`[2, meaning, node]`: Q and the chance of success."""
        if count not in self._q_tables:
            nodes = gauss_legendre(count)[0]
            centres = [nodes] * self.dimensions
            values = blurred_grid(self._on_hearing, self._heard_axis, centres, self.noise)
            values = values.reshape(2, self._meanings, -1)
            values[0] -= self._effort(grid(nodes, self.dimensions))
            self._q_tables[count] = values
        return self._q_tables[count]

    def _log_cells(self, count: int) -> Floats:
        return np.log(grid(gauss_legendre(count)[1], self.dimensions)).sum(axis=-1)

    def _best_values(self, temperature: float) -> Floats:
        """temperature · log ∫ exp(Q / temperature), for each meaning."""
        q, log_cells = self._on_nodes(NODES[-1])[0], self._log_cells(NODES[-1])
        return soft_maximum(q + temperature * log_cells, temperature)[1]

    def _masses(self, policy: Policy) -> tuple[int, Floats]:
        """The policy's mass `[meaning, node]`, on the first grid where it integrates to 1."""
        if not callable(policy):
            raise ValueError(
                "policy must be a function (observations, actions) -> log-densities here."
            )
        for count in NODES:
            signals = grid(gauss_legendre(count)[0], self.dimensions).astype(np.float32)
            seen = (
                one_hot(np.full(len(signals), one), self._meanings) for one in range(self._meanings)
            )
            log_density = np.array([policy(one, signals) for one in seen], dtype=np.float64)
            if (
                log_density.shape != (self._meanings, len(signals))
                or not np.isfinite(log_density.max(axis=-1)).all()
            ):
                raise ValueError("policy must return one log-density, not NaN, for each action.")
            mass, log_total = soft_maximum(log_density + self._log_cells(count), 1.0)
            if np.abs(log_total).max() < 1e-4:
                break
        return count, mass
