"""The partners of one environment, stacked into arrays."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from sacrsa_gym.games import Game
from sacrsa_gym.listeners.listener import Partner, distinct_channels
from sacrsa_gym.listeners.reasoning import Mirror
from sacrsa_gym.listeners.registry import ListenerLike, as_listener
from sacrsa_gym.probability import Floats, Ints, normalise
from sacrsa_gym.sampling import RowSampler


class Audience:
    """Who hears an utterance, what they hear, and what they make of it.

    The audience owns its tables, so a listener object can be shared among environments.
    Methods that take utterances take one or an array of them.
    """

    def __init__(self, listener: ListenerLike, game: Game, held_out: bool = False) -> None:
        listener = as_listener(listener)
        everyone = listener.partners(game, None)
        self.has_held_out = any(partner.held_out for partner in everyone)
        chosen = [one for one in everyone if one.held_out == (held_out and self.has_held_out)]

        self.tables = np.array([partner.table for partner in chosen], order="C")
        """`[partner, heard, meaning]`, as they now stand."""
        self._partners = [replace(one, table=np.empty(0)) for one in chosen]
        self.weights = normalise(np.array([partner.weight for partner in chosen]))
        self.together = len(chosen) > 1 and all(partner.together for partner in chosen)
        self.is_mirror = isinstance(listener, Mirror)
        self.learns = any(partner.learn for partner in chosen)
        if self.learns:
            self._first_tables = self.tables.copy()
            self._evidence = self.tables.copy()

        self._size = len(game.utterances)
        self._partner = RowSampler(self.weights[None]) if len(chosen) > 1 else None
        self._channel = None
        if any(partner.channel is not None for partner in chosen):
            distinct = distinct_channels(chosen)
            channels = [np.eye(self._size) if one is None else one for one in distinct.values()]
            places = {key: place for place, key in enumerate(distinct)}
            self._channel = RowSampler(np.concatenate(channels))
            self._first_row = self._size * np.array([places[id(one.channel)] for one in chosen])
        self.is_certain = self._partner is None and self._channel is None
        """Whether there is one partner, who hears what is said."""

    @property
    def partners(self) -> list[Partner]:
        """Each partner, with its table as it now stands."""
        pairs = zip(self._partners, self.tables, strict=True)
        return [replace(partner, table=table) for partner, table in pairs]

    def draw_partner(self, uniform: Any) -> Any:
        """The partner that a number in [0, 1) picks."""
        return 0 if self._partner is None else self._partner.draw(0, uniform)

    def heard(self, partner: Any, utterance: Any, uniform: Any) -> Any:
        """What `partner` hears, given a number in [0, 1)."""
        if self._channel is None:
            return utterance
        return self._channel.draw(self._first_row[partner] + utterance, uniform)

    def mean(self, measure: Callable[[Floats], Floats] = np.asarray) -> Floats:
        """The mean over partners and noise of `measure(table)`, for each intended utterance."""
        total: Any = 0.0
        for weight, partner in zip(self.weights, self.partners, strict=True):
            total += weight * partner.through_channel(measure(partner.table))
        return total

    def guesses(self) -> Floats:
        """`[partner, utterance, meaning]`: each partner's chance of each guess, over its noise."""
        return np.stack([one.through_channel(one.table) for one in self.partners])

    def learn(self, partner: Any, heard: Any, meaning: Any) -> tuple[Ints, Ints]:
        """Show partners what was meant. Returns the index of the rows of `tables` that changed."""
        row, meaning = np.broadcast_arrays(partner * self._size + heard, meaning)
        rows, place = np.unique(row, return_inverse=True)
        width = self.tables.shape[-1]
        cells = place.ravel() * width + meaning.ravel()
        counts = np.bincount(cells, minlength=len(rows) * width).reshape(-1, width).astype(float)
        owners = rows // self._size
        evidence = self._evidence.reshape(-1, width)
        for owner in set(owners.tolist()):
            if rule := self._partners[owner].learn:
                own = owners == owner
                evidence[rows[own]] = rule(evidence[rows[own]], counts[own])
        self.tables.reshape(-1, width)[rows] = normalise(evidence[rows])
        return owners, rows % self._size

    def forget(self) -> None:
        """Undo all learning."""
        self.tables[:] = self._evidence[:] = self._first_tables

    def require_fixed(self, environment: str) -> None:
        """Refuse listeners that change, in an environment whose optimum assumes that they don't."""
        if self.learns or self.is_mirror:
            raise ValueError(
                f"{environment} needs a listener that stays the same. "
                "Learning and mirror listeners belong in RSAReferential-v0."
            )
