"""RSAContinuous-v0: say a point in a signal space."""

from functools import cached_property, partial
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from sacrsa_gym import checks
from sacrsa_gym.envs import quadrature
from sacrsa_gym.envs.dynamics import Dynamics
from sacrsa_gym.envs.objective import Objective, Optimum, soft_value
from sacrsa_gym.envs.observations import one_hot, unit_box
from sacrsa_gym.envs.quadrature import NODES, Grid, Integral
from sacrsa_gym.envs.rendering import View
from sacrsa_gym.envs.squashed_gaussian import best_squashed_gaussian
from sacrsa_gym.games import GameLike
from sacrsa_gym.listeners import ListenerLike
from sacrsa_gym.policies import Policy
from sacrsa_gym.probability import Floats, soft_maximum

VOWELS = {"truth": np.eye(5).tolist(), "utterances": list("ieaou"), "meanings": list("ieaou")}
RADIUS = 0.7
REWARD, SUCCESS = 0, 1


class Continuous(Dynamics):
    """Each utterance of the game has a prototype in [-1, 1]^d, and its category overlaps the next.

    Observation: The meaning, one-hot.
    Action: A signal in [-1, 1]^d. The listener hears it with Gaussian noise, and weighs its
        beliefs for each utterance by nearness to the prototype.
    Reward: By default, the log of the listener's belief in the meaning, less
        `effort` · |signal|² and the cost of what was heard.
    Episode: One step, with a meaning drawn from the prior.

    Args:
        game: A `Game`, a catalogue name, a file, a dict or a data frame. By default, five vowels.
        listener: Anything that `as_listener` takes. By default, "literal".
        dimensions: d, which is 1 or 2. By default, 2.
        width: The deviation of each category, from 0.1 to 10. By default, 0.3.
        noise: The deviation of the noise, from 0.01 to 2. By default, 0.1.
        effort: The price of a signal's squared length. By default, 1.

    Example:
        >>> import gymnasium as gym, sacrsa_gym
        >>> best = sacrsa_gym.optimum(gym.make("RSAContinuous-v0", dimensions=1))
        >>> best.q(np.eye(5)[[0, 0]], [[-0.7], [0.0]]).round(1)  # At its prototype, and at rest.
        array([-1. , -3.5])
    """

    step_draws = 4
    exact_speakers = ("optimum", "best-gaussian")
    default_steps = 20_000

    def __init__(
        self,
        game: GameLike = VOWELS,
        listener: ListenerLike = "literal",
        reward: str = "log",
        reward_floor: float | None = None,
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
        if self.dimensions == 1:
            self.prototypes = np.linspace(-RADIUS, RADIUS, self.n_utterances)[:, None]
        else:
            angles = np.linspace(0, 2 * np.pi, self.n_utterances, endpoint=False)
            self.prototypes = RADIUS * np.stack([np.sin(angles), np.cos(angles)], axis=-1)
        self._tables, self.cells_per_step = self.audience.guesses(), self.n_utterances
        self._asked: list[int] = np.flatnonzero(self.prior).tolist()
        self._last_best: dict[float, Floats] = {}
        # The heard signals that the noise is summed over: finer than it and than any boundary.
        reach, spacing = 1 + 6 * self.noise, min(self.noise / 2, self.width**2 / 4)
        self._heard_axis = np.arange(-reach, reach + spacing, spacing)
        self.observation_space = unit_box(self.n_meanings)
        self.action_space = spaces.Box(-1, 1, (self.dimensions,), np.float32)

    def observe(self, state: Any) -> Any:
        return one_hot(state, self.n_meanings)

    def step(self, state: Any, action: Any, uniform: Any) -> tuple[Any, Any, Any, Any]:
        # Box and Muller's transform: two uniform numbers make two normal ones.
        radius, angle = np.sqrt(-2 * np.log1p(-uniform[2])), 2 * np.pi * uniform[3]
        normal = np.array([radius * np.cos(angle), radius * np.sin(angle)]).T
        categories = self._categories(action + self.noise * normal[..., : self.dimensions])
        beliefs = self._tables[self.audience.draw_partner(uniform[1]), :, state]
        belief = (categories * beliefs).sum(axis=-1)
        understood = uniform[0] < belief
        cost = categories @ self.game.costs + self._effort(action)
        reward = self.payoff.settle(self.payoff.score(belief), understood, cost)
        return state, reward, True, understood

    def view(self, state: Any, action: Any | None) -> View:
        if action is None:
            return View(self.game.meanings, state, self.prior)
        categories = self._categories(action)
        belief = self.audience.weights @ (categories @ self._tables)
        nearest = self.game.utterances[categories.argmax()]
        said = f"({', '.join(f'{x:+.2f}' for x in action)}), nearest to {nearest}"
        return View(self.game.meanings, state, belief, said, "Before noise, the listener believes:")

    def least_value(self) -> float:
        # At its prototype, no category fits better than an utterance's own.
        return super().least_value() - np.log(len(self.prototypes)) - self.effort * RADIUS**2

    def _categories(self, heard: Floats) -> Floats:
        """`[..., utterance]`: how well a heard signal fits each prototype."""
        nearness = heard @ self.prototypes.T - (self.prototypes**2).sum(axis=-1) / 2
        return soft_maximum(nearness, self.width**2)[0]

    def _effort(self, signal: Floats) -> Floats:
        return self.effort * (signal**2).sum(axis=-1)

    # The scores are integrals: over the noise for Q, and then over the signal for V.

    def optimum(self, objective: Objective) -> Optimum:
        temperature = _positive_temperature(objective)
        values = self._best_values(temperature)

        def log_density(observations: ArrayLike, actions: ArrayLike) -> Floats:
            q = self.q(observations, actions)
            return (q - values[np.argmax(observations, axis=-1)]) / temperature

        return Optimum(log_density, self.q, self.prior @ values)

    def regret(self, policy: Policy, objective: Objective) -> Any:
        temperature = _positive_temperature(objective)
        best, values = self._best_values(temperature), np.zeros(self.n_meanings)
        for meaning in self._asked:
            grid, mass, _ = self._integrate(policy, meaning)
            # A density's entropy is minus the KL of its masses from the cells' volumes.
            values[meaning] = soft_value(self._q_on(grid, meaning), mass, temperature, grid.volumes)
        return np.maximum(self.prior @ (best - values), 0.0)

    def success(self, policy: Policy) -> Any:
        chances = np.zeros(self.n_meanings)
        for meaning in self._asked:
            grid, mass, _ = self._integrate(policy, meaning)
            chances[meaning] = mass @ self._over_noise(SUCCESS, grid, meaning)
        return self.prior @ chances

    def checked_table(self, table: Any, name: str) -> Policy:
        raise ValueError(
            f"{name} must be a function (observations, actions) -> log-densities here."
        )

    def q(self, observations: ArrayLike, actions: ArrayLike) -> Floats:
        """The mean reward of each pair of one-hot observation and signal."""
        meanings = checks.rows("observations", observations, self.n_meanings).argmax(axis=-1)
        signals = checks.rows("actions", actions, self.dimensions)
        if meanings.shape != signals.shape[:-1]:
            raise ValueError("Give one row of actions for each row of observations.")
        q = np.array(-self._effort(signals))
        for meaning in np.unique(meanings):
            own, rewards = meanings == meaning, self._on_hearing[REWARD, meaning]
            q[own] += quadrature.mean_over_noise(
                rewards, self._heard_axis, signals[own], self.noise
            )
        return q[()]

    def best_gaussian_regret(self, temperature: float = 1.0) -> float:
        """The regret of the best tanh-squashed diagonal Gaussian: the floor for SAC."""
        temperature = _positive_temperature(Objective(checks.numbers("temperature", temperature)))
        best, values = self._best_values(temperature), np.zeros(self.n_meanings)
        grid = quadrature.legendre_grid(NODES[-1], self.dimensions)
        for meaning in self._asked:
            q = self._q_on(grid, meaning).reshape(grid.shape)
            values[meaning] = best_squashed_gaussian(q, temperature)
        return max(float(self.prior @ (best - values)), 0.0)

    @cached_property
    def _on_hearing(self) -> Floats:
        """`[REWARD or SUCCESS, meaning, *heard signal]`: the mean over partners, before effort."""
        heard = [self._heard_axis] * self.dimensions
        cells = max(len(heard[0]), NODES[-1]) ** self.dimensions * max(self.game.truth.shape)
        checks.cells("The quadrature grid", cells, "Raise width and noise, or use a smaller game.")
        categories = self._categories(quadrature.combinations(heard))

        def reward_and_success(partner: int) -> Floats:
            belief = (categories @ self._tables[partner]).T
            reward = self.payoff.pay(self.payoff.score(belief), categories @ self.game.costs)
            return np.stack([reward, belief]).reshape(2, self.n_meanings, *map(len, heard))

        return self.mean_over_partners(reward_and_success, cells)

    def _over_noise(self, measure: int, grid: Grid, meaning: int) -> Floats:
        on_hearing = self._on_hearing[measure, meaning]
        return quadrature.means_on_grid(on_hearing, self._heard_axis, grid.axes, self.noise).ravel()

    def _q_on(self, grid: Grid, meaning: int) -> Floats:
        return self._over_noise(REWARD, grid, meaning) - self._effort(grid.points)

    def _best_values(self, temperature: float) -> Floats:
        """V = temperature · log ∫ exp(Q / temperature), for each meaning."""

        def best_value(meaning: int) -> float:
            return temperature * quadrature.log_normaliser(
                lambda grid: self._q_on(grid, meaning) / temperature, self.dimensions
            )

        if (
            temperature not in self._last_best
        ):  # It takes ten times as long as the rest of a regret.
            self._last_best = {temperature: np.array([*map(best_value, range(self.n_meanings))])}
        return self._last_best[temperature]

    def _integrate(self, policy: Policy, meaning: int) -> Integral:
        """The policy on the first grid that finds all of its mass."""
        log_density, before = partial(self._log_density, policy, meaning), -np.inf
        for integral, tolerance in quadrature.finer_integrals(log_density, self.dimensions):
            # A steady total above 1 hides no mass: that density only lacks its normaliser.
            is_steady = integral.log_total > 0 and abs(integral.log_total - before) < 1e-6
            if abs(integral.log_total) < tolerance or is_steady:
                return integral
            before = integral.log_total
        raise ValueError(
            f"For meaning {meaning}, the policy's density integrates to "
            f"{np.exp(min(before, 700)):.4g} over the actions, not to 1. Normalise it. If it is "
            "normalised, it is too close to the bounds or too spiky to be scored: a tanh-Gaussian "
            "needs a deviation below 5, and a density computed in float64."
        )

    def _log_density(self, policy: Any, meaning: int, grid: Grid) -> Floats:
        seen = np.tile(self.observe(meaning), (len(grid.points), 1))
        with np.errstate(all="ignore"):
            answer = checks.floats("A log-density", policy(seen, grid.points.astype(grid.dtype)))
        # Next to a bound, a float32 density may overflow. Any mass lost there is noticed.
        broken = ~(answer < np.inf)
        if answer.shape != (len(seen),) or (np.abs(grid.points[broken]).max(axis=-1) < 0.999).any():
            raise ValueError("policy must return one log-density, not NaN, for each action.")
        return np.where(broken, -np.inf, answer)


def _positive_temperature(objective: Objective) -> float:
    name = "With continuous actions, temperature"
    return checks.number(name, objective.one_temperature(), low=1e-4)
