"""The partners of one environment, stacked into arrays."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sacrsa_gym.exchange import Channel
from sacrsa_gym.games import Game
from sacrsa_gym.listeners.changing import Memory
from sacrsa_gym.listeners.custom import checked_table
from sacrsa_gym.listeners.listener import Partner, distinct_channels
from sacrsa_gym.listeners.registry import ListenerLike, as_listener
from sacrsa_gym.probability import Floats, Ints, normalise
from sacrsa_gym.sampling import RowSampler


class Audience:
    """Who hears an utterance, what they hear, and what they make of it.

    The audience owns its tables, so a listener object can be shared among environments.
    Methods that take utterances take one or an array of them.

    Args:
        listener: Anything that `as_listener` takes.
        game: The game that is played.
        held_out: Whether to seat the held-out partners, if there are any. By default, False.

    Example:
        >>> audience = Audience("literal", Game([[1, 1], [0, 1]]))
        >>> partner, heard = audience.address(0, uniform=[0.5])
        >>> print(audience.belief(partner, heard, meaning=1))
        0.5
    """

    def __init__(self, listener: ListenerLike, game: Game, held_out: bool = False) -> None:
        everyone = as_listener(listener).partners(game, None)
        self.has_held_out = any(partner.held_out for partner in everyone)
        chosen = [one for one in everyone if one.held_out == (held_out and self.has_held_out)]

        self.tables = np.array([partner.table for partner in chosen], order="C")
        """`[partner, heard, meaning]`, as they now stand."""
        self._partners = [replace(one, table=np.empty(0)) for one in chosen]
        self.weights = normalise(np.array([partner.weight for partner in chosen]))
        self.together = len(chosen) > 1 and all(partner.together for partner in chosen)
        self.open_seat = chosen[0].open_seat
        self.drifts = any(partner.drift for partner in chosen)
        remembers = self.drifts or any(partner.learn for partner in chosen)
        self.memory = Memory(self.tables, self._partners) if remembers else None
        self.changes = remembers or self.open_seat
        self.derived: dict[str, Any] = {}
        """What an environment has worked out from the tables. It is emptied when they change."""

        self._game, (self._size, self._width) = game, game.truth.shape
        self._partner = RowSampler(self.weights[None]) if len(chosen) > 1 else None
        self._channel = None
        if any(partner.channel is not None for partner in chosen):
            self._channel, self._first_row = _stacked_channels(chosen, self._size)
        self._is_certain = self._partner is None and self._channel is None
        self.draws = 0 if self._is_certain else 1 + (len(chosen) if self.together else 1)
        """How many uniform numbers `address` takes."""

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
        return self._channel.hear(self._first_row[partner] + utterance, uniform)

    def address(self, utterance: Any, uniform: Any) -> tuple[Any, Any]:
        """Who listens, and what they hear, from the numbers after `uniform[0]`.

        A crowd that listens together adds a first axis.
        """
        if self._is_certain:
            return 0, utterance
        if self.together:
            everyone = np.arange(len(self.weights)).reshape(-1, *(1,) * np.ndim(utterance))
            return everyone, self.heard(everyone, utterance, np.asarray(uniform[2:]))
        partner = self.draw_partner(uniform[1])
        return partner, self.heard(partner, utterance, uniform[2])

    def belief(self, partner: Any, heard: Any, meaning: Any) -> Any:
        """The probability that `partner` gives `meaning`."""
        row = heard if self._partner is None else partner * self._size + heard
        cell = row * self._width + meaning
        # One exchange gets a Python number, which is quicker to use.
        return self.tables.item(cell) if type(cell) is int else self.tables.take(cell)

    def mean(self, measure: Callable[[Floats], Floats] = np.asarray) -> Floats:
        """The mean over partners and noise of `measure(table)`, for each intended utterance."""
        total: Any = 0.0
        for weight, partner in zip(self.weights, self.partners, strict=True):
            total += weight * partner.through_channel(measure(partner.table))
        return total

    def guesses(self) -> Floats:
        """`[partner, utterance, meaning]`: each partner's chance of each guess, over its noise."""
        return np.stack([one.through_channel(one.table) for one in self.partners])

    def seat(self, table: ArrayLike) -> None:
        """Fill an open seat with `table[utterance, meaning]`."""
        if not self.open_seat:
            raise ValueError("This listener's seat is taken. listener='mirror' leaves it open.")
        self.tables[0] = checked_table(table, self._game)
        self.derived.clear()

    def remember(self, partner: Any, heard: Any, meaning: Any) -> None:
        """Let partners learn from an exchange, or drift."""
        if self.memory:
            self.memory.update(partner, heard, meaning)
            self.derived.clear()

    def restore(self, saved: Floats | None) -> None:
        """Take up what `memory.save` gave, if it suits these partners."""
        if self.memory and saved is not None:
            self.memory.restore(saved)
            self.derived.clear()

    def forget(self) -> None:
        """Undo all learning and drift."""
        if self.memory:
            self.memory.forget()
            self.derived.clear()

    def require_fixed(self, environment: str) -> None:
        """Refuse listeners that change, in an environment whose optimum assumes that they don't."""
        if self.changes:
            raise ValueError(
                f"{environment} needs a listener that stays the same. "
                "Learning, drifting and mirror listeners belong in RSAReferential-v0."
            )


def _stacked_channels(partners: list[Partner], size: int) -> tuple[Channel, Ints]:
    """The distinct channels one below another, and the row at which each partner's begins."""
    distinct = distinct_channels(partners)
    channels = [np.eye(size) if one is None else one for one in distinct.values()]
    first_row = {key: place * size for place, key in enumerate(distinct)}
    first_rows = np.array([first_row[id(partner.channel)] for partner in partners])
    return Channel(np.concatenate(channels)), first_rows
