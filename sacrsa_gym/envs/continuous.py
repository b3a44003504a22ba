"""RSAContinuous-v0: say a point in a signal space."""

from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces

from sacrsa_gym import checks
from sacrsa_gym.envs.dynamics import Dynamics
from sacrsa_gym.envs.grids import NODES
from sacrsa_gym.envs.landscape import Landscape
from sacrsa_gym.envs.objective import Optimum, one_temperature
from sacrsa_gym.envs.observations import one_hot, unit_box
from sacrsa_gym.envs.quadrature import combinations
from sacrsa_gym.envs.rendering import View
from sacrsa_gym.games import GameLike
from sacrsa_gym.listeners import ListenerLike
from sacrsa_gym.policies import Policy
from sacrsa_gym.probability import Floats, soft_maximum

VOWELS = {"truth": np.eye(5).tolist(), "utterances": list("ieaou"), "meanings": list("ieaou")}
RADIUS = 0.7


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
        utterances, self._meanings = self.game.truth.shape
        if self.dimensions == 1:
            self.prototypes = np.linspace(-RADIUS, RADIUS, utterances)[:, None]
        else:
            angles = np.linspace(0, 2 * np.pi, utterances, endpoint=False)
            self.prototypes = RADIUS * np.stack([np.sin(angles), np.cos(angles)], axis=-1)
        self._tables, self.cells_per_step = self.audience.guesses(), utterances
        self.observation_space = unit_box(self._meanings)
        self.action_space = spaces.Box(-1, 1, (self.dimensions,), np.float32)

    def observe(self, state: Any) -> Any:
        return one_hot(state, self._meanings)

    def step(self, state: Any, action: Any, uniform: Any) -> tuple[Any, Any, Any, Any]:
        # Box and Muller's transform: two uniform numbers make two normal ones.
        radius, angle = np.sqrt(-2 * np.log1p(-uniform[2])), 2 * np.pi * uniform[3]
        normal = np.array([radius * np.cos(angle), radius * np.sin(angle)]).T
        categories = self._categories(action + self.noise * normal[..., : self.dimensions])
        beliefs = self._tables[self.audience.draw_partner(uniform[1]), :, state]
        belief = (categories * beliefs).sum(axis=-1)
        cost = categories @ self.game.costs + self._effort(action)
        reward, understood = self.payoff.settle(belief, uniform[0], cost)
        return state, reward, True, understood

    def least_value(self) -> float:
        # At its prototype, no category fits better than an utterance's own.
        return super().least_value() - np.log(len(self.prototypes)) - self.effort * RADIUS**2

    def _categories(self, heard: Floats) -> Floats:
        """`[..., utterance]`: how well a heard signal fits each prototype."""
        nearness = heard @ self.prototypes.T - (self.prototypes**2).sum(axis=-1) / 2
        return soft_maximum(nearness, self.width**2)[0]

    def _effort(self, signal: Floats) -> Floats:
        return self.effort * (signal**2).sum(axis=-1)

    @cached_property
    def _landscape(self) -> Landscape:
        # The heard signals that the noise is summed over: finer than it and than any boundary.
        reach, spacing = 1 + 6 * self.noise, min(self.noise / 2, self.width**2 / 4)
        axis = np.arange(-reach, reach + spacing, spacing)
        cells = max(len(axis), NODES[-1]) ** self.dimensions * max(self.game.truth.shape)
        checks.cells("The quadrature grid", cells, "Raise width and noise, or use a smaller game.")
        self.check_work(cells)
        categories = self._categories(combinations([axis] * self.dimensions))
        total: Any = 0.0
        for weight, table in zip(self.audience.weights, self._tables, strict=True):
            belief = (categories @ table).T
            total += weight * np.stack(
                [self.payoff.score(belief) - categories @ self.game.costs, belief]
            )
        on_hearing = total.reshape(2, self._meanings, *[len(axis)] * self.dimensions)
        return Landscape(on_hearing, axis, self.noise, self._effort, self.prior)

    def optimum(
        self, temperature: Floats, gamma: float, reference: Policy | None = None
    ) -> Optimum:
        return self._landscape.optimum(_positive(temperature))

    def regret(
        self, policy: Policy, temperature: Floats, gamma: float, reference: Policy | None = None
    ) -> Any:
        return self._landscape.regret(policy, _positive(temperature))

    def success(self, policy: Policy) -> Any:
        return self._landscape.success(policy)

    def best_gaussian_regret(self, temperature: float = 1.0) -> float:
        """The regret of the best tanh-squashed diagonal Gaussian: the floor for SAC."""
        scale = _positive(checks.numbers("temperature", temperature))
        return self._landscape.best_gaussian_regret(scale)

    def view(self, state: Any, action: Any | None) -> View:
        if action is None:
            return View(self.game.meanings, state, self.prior)
        categories = self._categories(action)
        belief = categories @ self.audience.mean()
        nearest = self.game.utterances[categories.argmax()]
        said = f"({', '.join(f'{x:+.2f}' for x in action)}), nearest to {nearest}"
        return View(self.game.meanings, state, belief, said, "Before noise, the listener believes:")


def _positive(temperature: Floats) -> float:
    return checks.number(
        "With continuous actions, temperature", one_temperature(temperature), low=1e-4
    )
