"""What every listener reduces to: partners, each with a table and perhaps a channel."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from sacrsa_gym.games import Game
from sacrsa_gym.probability import Floats, Ints

LearningRule: TypeAlias = Callable[[Floats, Floats], Floats]
"""(weights, counts) -> new weights, each `[utterance just heard, meaning]`."""
DriftRule: TypeAlias = Callable[[int, int, int], Iterable[Ints]]
"""(exchanges before, exchanges after, utterances) -> the pairs that swap meanings in between."""
SceneRule: TypeAlias = Callable[[Ints, Floats], Floats]
"""(meanings `[scene, object]`, the prior that drew them) -> beliefs `[scene, heard, object]`."""


@dataclass(frozen=True)
class Partner:
    """One member of an audience."""

    table: Floats
    """`[heard, meaning]`. A row of zeros is an utterance that means nothing to this partner."""
    weight: float = 1.0
    """How often it is met, relative to the others."""
    channel: Floats | None = None
    """`[intended, heard]`, or None for perfect hearing."""
    learn: LearningRule | None = None
    """How it learns from being shown the meaning, or None if it does not."""
    drift: DriftRule | None = None
    """How it changes by itself, or None if it does not."""
    in_scenes: SceneRule | None = None
    """How it reasons among the objects present. With None, it only rules out those absent."""
    held_out: bool = False
    """True if only the held-out split meets it."""
    together: bool = False
    """True if it listens at the same time as the others."""
    open_seat: bool = False
    """True for a stand-in, whose table an agent may replace with that of its own listener."""

    def through_channel(self, by_heard: Floats) -> Floats:
        """The mean of a quantity `[..., heard, :]`, for each intended utterance."""
        return by_heard if self.channel is None else self.channel @ by_heard


class Listener(ABC):
    """The base of the built-in listeners. A user's listener is any callable like `__call__`.

    Example:
        >>> class Deaf(Listener):
        ...     def partners(self, game, expected):
        ...         return [Partner(np.tile(game.prior, (len(game.utterances), 1)))]
        >>> Deaf()(Game([[1, 0]], prior=[3, 1]))
        array([[0.75, 0.25]])
    """

    @abstractmethod
    def partners(self, game: Game, expected: Floats | None) -> list[Partner]:
        """Who listens in `game`, when they expect the channel `expected[intended, heard]`."""

    def count_partners(self) -> int:
        """How long that list is, which is known before any table is built."""
        return 1

    def __call__(self, game: Game) -> Floats:
        """The chance of each guess, `[utterance, meaning]`, averaged over noise and partners."""
        met = [partner for partner in self.partners(game, None) if not partner.held_out]
        tables = [partner.through_channel(partner.table) for partner in met]
        return np.average(tables, axis=0, weights=[partner.weight for partner in met])


def distinct_channels(partners: list[Partner]) -> dict[int, Floats | None]:
    """Each channel once, under its `id`: a whole population often shares one."""
    return {id(partner.channel): partner.channel for partner in partners}
