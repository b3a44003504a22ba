"""Listeners that change as they listen, and the memory that an audience keeps for them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sacrsa_gym import checks
from sacrsa_gym.games import Game
from sacrsa_gym.listeners.listener import Partner
from sacrsa_gym.listeners.registry import Modified, partners_of
from sacrsa_gym.probability import Floats, Ints, normalise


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


class Memory:
    """Keeps `tables[partner, heard, meaning]` up to date, in place.

    Each row of a table is its evidence, normalised. The evidence starts as the table itself.
    """

    def __init__(self, tables: Floats, partners: list[Partner]) -> None:
        self._tables, self._partners = tables, partners
        self._first, self._evidence, self._exchanges = tables.copy(), tables.copy(), 0
        self._learns = any(partner.learn for partner in partners)
        self._drifts = [(place, one.drift) for place, one in enumerate(partners) if one.drift]

    def update(self, partner: Any, heard: Any, meaning: Any) -> None:
        """Take in one exchange, or an array of them."""
        if self._learns:
            self._learn(partner, heard, meaning)
        before, self._exchanges = self._exchanges, self._exchanges + np.size(meaning)
        for place, drift in self._drifts:
            for pair in drift(before, self._exchanges, self._tables.shape[1]):
                for rows in (self._tables[place], self._evidence[place]):
                    rows[pair] = rows[pair[::-1]]

    def forget(self) -> None:
        """Go back to the first tables."""
        self._tables[:] = self._evidence[:] = self._first
        self._exchanges = 0

    def save(self) -> Floats:
        """The first tables and the evidence; for partners who drift, also the exchanges so far."""
        clock = [np.full(self._first.shape, self._exchanges)] if self._drifts else []
        return np.stack([self._first, self._evidence, *clock])

    def restore(self, saved: Floats) -> None:
        """Take up what `save` gave, unless it came from some other listener."""
        if saved.shape != self.save().shape or not np.allclose(saved[0], self._first, atol=0):
            return
        first, self._evidence[:], *clock = checks.numbers("The listener's memory", saved, low=0)
        self._exchanges = int(clock[0].max()) if clock else 0
        # Normalising a row that has learned nothing could change its last digits.
        untaught = (self._evidence == first).all(axis=-1, keepdims=True) | (not self._learns)
        self._tables[:] = np.where(untaught, self._evidence, normalise(self._evidence))

    def _learn(self, partner: Any, heard: Any, meaning: Any) -> None:
        _, size, width = self._tables.shape
        row, meaning = np.broadcast_arrays(partner * size + heard, meaning)
        rows, place = np.unique(row, return_inverse=True)
        cells = place.ravel() * width + meaning.ravel()
        counts = np.bincount(cells, minlength=len(rows) * width).reshape(-1, width).astype(float)
        owners, evidence = rows // size, self._evidence.reshape(-1, width)
        for owner in set(owners.tolist()):
            if rule := self._partners[owner].learn:
                own = owners == owner
                evidence[rows[own]] = rule(evidence[rows[own]], counts[own])
        self._tables.reshape(-1, width)[rows] = normalise(evidence[rows])
