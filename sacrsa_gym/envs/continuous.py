"""RSAContinuous-v0: say a point in a signal space."""

from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from sacrsa_gym import checks
from sacrsa_gym.envs.dynamics import (
    Dynamics,
    Optimum,
    Policy,
    check_cells,
    one_hot,
    one_temperature,
    unit_box,
)
from sacrsa_gym.envs.quadrature import (
    best_squashed_gaussian,
    blurred,
    blurred_grid,
    gauss_legendre,
    grid,
)
from sacrsa_gym.envs.rendering import View
from sacrsa_gym.games import GameLike
from sacrsa_gym.listeners import ListenerLike
from sacrsa_gym.probability import Floats, entropy, soft_maximum

VOWELS = {"truth": np.eye(5).tolist(), "utterances": list("ieaou"), "meanings": list("ieaou")}
RADIUS = 0.7
NODES = (48, 96, 192, 384)  # Along each axis; a narrow policy needs a finer grid.


class Continuous(Dynamics):
    """Each utterance of the game has a prototype in [-1, 1]^d, and its category overlaps the next.

    Observation: the meaning, one-hot. Action: a signal in [-1, 1]^d. The listener hears it with
    Gaussian `noise`, and weighs its beliefs for each utterance by nearness to the prototype.
    Reward: as in RSAReferential-v0, less `effort` · |signal|² and the cost of what was heard.
    Start: a meaning drawn from the prior. End: after one step.
    """

    def __init__(
        self,
        game: GameLike = VOWELS,
        listener: ListenerLike = "literal",
        reward: str = "log",
        reward_floor: float = -20.0,
        dimensions: int = 2,
        width: float = 0.3,
        noise: float = 0.1,
        effort: float = 1.0,
        split: str = "train",
    ) -> None:
        super().__init__(game, listener, reward, reward_floor, split)
        self.audience.require_fixed("RSAContinuous-v0")
        self.dimensions = checks.integer("dimensions", dimensions, 1, 2)
        self.width = checks.number("width", width, 0.1, 10)
        self.noise = checks.number("noise", noise, 0.01, 2)
        self.effort = checks.number("effort", effort, low=0)
        utterances, self._meanings = self.game.truth.shape
        if self.dimensions == 1:
            self.prototypes = np.linspace(-RADIUS, RADIUS, utterances)[:, None]
        else:
            angles = np.linspace(0, 2 * np.pi, utterances, endpoint=False)
            self.prototypes = RADIUS * np.stack([np.sin(angles), np.cos(angles)], axis=-1)
        self._tables = np.stack([one.through_channel(one.table) for one in self.audience.partners])
        self.observation_space = unit_box(self._meanings)
        self.action_space = spaces.Box(-1, 1, (self.dimensions,), np.float32)
        self.step_draws = 4
        # The heard signals that the noise is summed over: finer than it and than any boundary.
        reach, spacing = 1 + 6 * self.noise, min(self.noise / 2, self.width**2 / 4)
        self._heard_axis = np.arange(-reach, reach + spacing, spacing)
        self._q_tables: dict[int, Floats] = {}

    def observe(self, state: Any) -> Any:
        return one_hot(state, self._meanings)

    def step(self, state: Any, action: Any, uniform: Any) -> tuple[Any, Any, Any, Any]:
        # Box and Muller's transform: two uniform numbers make two normal ones.
        radius, angle = np.sqrt(-2 * np.log1p(-uniform[2])), 2 * np.pi * uniform[3]
        normal = np.array([radius * np.cos(angle), radius * np.sin(angle)]).T
        categories = self._categories(action + self.noise * normal[..., : self.dimensions])
        beliefs = self._tables[self.audience.draw_partner(uniform[1]), :, state]
        score, understood = self.judge((categories * beliefs).sum(axis=-1), uniform[0])
        return state, score - categories @ self.game.costs - self._effort(action), True, understood

    def _categories(self, heard: Floats) -> Floats:
        """`[..., utterance]`: how well a heard signal fits each prototype."""
        nearness = heard @ self.prototypes.T - (self.prototypes**2).sum(axis=-1) / 2
        return soft_maximum(nearness, self.width**2)[0]

    def _effort(self, signal: Floats) -> Floats:
        return self.effort * (signal**2).sum(axis=-1)

    @cached_property
    def _on_hearing(self) -> Floats:
        """`[2, meaning, *heard axes]`: the mean reward before effort, and the chance of success."""
        points = max(len(self._heard_axis), NODES[-1]) ** self.dimensions
        check_cells(
            "The quadrature grid",
            points * max(self.game.truth.shape),
            "Raise width and noise, or use a smaller game.",
        )
        categories = self._categories(grid(self._heard_axis, self.dimensions))
        total: Any = 0.0
        for weight, table in zip(self.audience.weights, self._tables, strict=True):
            belief = (categories @ table).T
            total += weight * np.stack([self.score(belief) - categories @ self.game.costs, belief])
        return total.reshape(2, self._meanings, *[len(self._heard_axis)] * self.dimensions)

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

    def _best_values(self, count: int, temperature: float) -> Floats:
        """temperature · log ∫ exp(Q / temperature), for each meaning."""
        return soft_maximum(
            self._on_nodes(count)[0] + temperature * self._log_cells(count), temperature
        )[1]

    def q(self, observations: ArrayLike, actions: ArrayLike) -> Floats:
        """The mean reward of each row of `actions`."""
        meanings, signals = np.argmax(observations, axis=-1), np.asarray(actions, dtype=np.float64)
        q = -self._effort(signals)
        for meaning in np.unique(meanings):
            own = meanings == meaning
            q[own] += blurred(
                self._on_hearing[0, meaning], self._heard_axis, signals[own], self.noise
            )
        return q

    def optimum(self, temperature: Floats, gamma: float) -> Optimum:
        scale = _positive(temperature)
        values = self._best_values(NODES[-1], scale)

        def log_density(observations: ArrayLike, actions: ArrayLike) -> Floats:
            return (
                self.q(observations, actions) - values[np.argmax(observations, axis=-1)]
            ) / scale

        return Optimum(log_density, self.q, self.prior @ values)

    def regret(self, policy: Policy, temperature: Floats, gamma: float) -> Any:
        scale, (count, mass) = _positive(temperature), self._masses(policy)
        value = (mass * self._on_nodes(count)[0]).sum(axis=-1)
        value += scale * (entropy(mass) + mass @ self._log_cells(count))
        return np.maximum(self.prior @ (self._best_values(NODES[-1], scale) - value), 0.0)

    def success(self, policy: Policy) -> Any:
        count, mass = self._masses(policy)
        return self.prior @ (mass * self._on_nodes(count)[1]).sum(axis=-1)

    def best_gaussian_regret(self, temperature: float = 1.0) -> float:
        """The regret of the best tanh-squashed diagonal Gaussian: the floor for SAC."""
        scale, count = _positive(checks.numbers("temperature", temperature)), NODES[-1]
        tables = self._on_nodes(count)[0].reshape(-1, *[count] * self.dimensions)
        values = [best_squashed_gaussian(q, scale) for q in tables]
        return float(self.prior @ (self._best_values(count, scale) - values))

    def _masses(self, policy: Policy) -> tuple[int, Floats]:
        """The policy's mass `[meaning, node]`, on the first grid where it integrates to 1."""
        if not callable(policy):
            raise ValueError(
                "policy must be a function (observations, actions) -> log-densities here."
            )
        for count in NODES:
            signals = grid(gauss_legendre(count)[0], self.dimensions).astype(np.float32)
            seen = (self.observe(np.full(len(signals), one)) for one in range(self._meanings))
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

    def view(self, state: Any, action: Any | None) -> View:
        if action is None:
            return View(self.game.meanings, state, self.prior)
        belief = self._categories(action) @ np.tensordot(self.audience.weights, self._tables, 1)
        nearest = self.game.utterances[self._categories(action).argmax()]
        said = f"({', '.join(f'{x:+.2f}' for x in action)}), nearest to {nearest}"
        return View(self.game.meanings, state, belief, said, "Before noise, the listener believes:")


def _positive(temperature: Floats) -> float:
    return checks.number(
        "With continuous actions, temperature", one_temperature(temperature), low=1e-4
    )
