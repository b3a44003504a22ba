"""Listeners that change as they listen."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from sacrsa_gym import checks
from sacrsa_gym.games import Game
from sacrsa_gym.listeners.composite import Modified, partners_of
from sacrsa_gym.listeners.listener import Listener, Partner
from sacrsa_gym.listeners.reasoning import Literal
from sacrsa_gym.probability import Floats, Ints


@dataclass(frozen=True)
class Learning(Modified):
    """Is shown the meaning after each exchange and updates, so that conventions form.

    Args:
        base: Who it is at first. By default, "literal".
        strength: How many exchanges a word the base's table is worth. By default, 100.
        forgetting: The share of a word's evidence lost each time that it is heard. By default, 0.

    Example:
        >>> Learning(strength=2).learn(np.array([[0.5, 0.5]]), counts=np.array([[1.0, 0.0]]))
        array([[1. , 0.5]])
    """

    strength: float = 100.0
    forgetting: float = 0.0

    def __post_init__(self) -> None:
        checks.number("strength", self.strength, low=1e-6)
        checks.number("forgetting", self.forgetting, 0, 1)

    def partners(self, game: Game, expected: Floats | None) -> list[Partner]:
        partners = partners_of(self.base, game, expected)
        return [replace(partner, learn=self.learn) for partner in partners]

    def learn(self, weights: Floats, counts: Floats) -> Floats:
        """A Dirichlet posterior in which the base table counts as `strength` exchanges a word."""
        kept = (1 - self.forgetting) ** counts.sum(axis=1, keepdims=True)
        return kept * weights + counts / self.strength


@dataclass(frozen=True)
class Drifting(Modified):
    """Changes by itself: now and then, two words swap meanings.

    Args:
        base: Who it is at first. By default, "literal".
        period: The exchanges between swaps, counted over all copies. By default, 1,000.
        seed: Draws the words that swap. By default, 0.

    Example:
        >>> import gymnasium as gym, sacrsa_gym
        >>> env = gym.make("RSAReferential-v0", game=Game(np.eye(2)), listener=Drifting(period=1))
        >>> _ = env.reset(seed=0), env.step(0)
        >>> sacrsa_gym.optimum(env, temperature=0).policy
        array([[0., 1.],
               [1., 0.]])
    """

    period: int = 1_000
    seed: int = 0

    def __post_init__(self) -> None:
        checks.integer("period", self.period, low=1)
        checks.integer("seed", self.seed)

    def partners(self, game: Game, expected: Floats | None) -> list[Partner]:
        partners = partners_of(self.base, game, expected)
        if any(partner.drift for partner in partners):
            raise ValueError("The base of a drifting listener must not drift itself.")
        return [replace(partner, drift=self.swaps) for partner in partners]

    def swaps(self, before: int, after: int, utterances: int) -> Iterator[Ints]:
        """The pairs of words that swap while the count of exchanges goes from one to the other."""
        for number in range(before // self.period, after // self.period):
            yield np.random.default_rng([self.seed, number]).permutation(utterances)[:2]


@dataclass(frozen=True)
class Mirror(Listener):
    """SAC-RSA's own critic. Its seat is open, and it is literal until an agent takes the seat.

    Example:
        >>> import gymnasium as gym, sacrsa_gym
        >>> env = gym.make("RSAReferential-v0", game=Game([[1, 1], [0, 1]]), listener="mirror")
        >>> env.unwrapped.seat(np.eye(2))
        >>> print(sacrsa_gym.success(env, np.eye(2)))
        1.0
    """

    def partners(self, game: Game, expected: Floats | None) -> list[Partner]:
        return [replace(one, open_seat=True) for one in Literal().partners(game, expected)]
