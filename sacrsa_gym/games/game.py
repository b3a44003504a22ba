"""A reference game: what each utterance is true of, how likely each meaning is, what words cost."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from sacrsa_gym import checks
from sacrsa_gym.games.catalogue import CATALOGUE
from sacrsa_gym.probability import normalise


class Game:
    """A game with `truth[utterance, meaning]` in [0, 1]. The prior is normalised."""

    def __init__(
        self,
        truth: ArrayLike,
        prior: ArrayLike | None = None,
        costs: ArrayLike | None = None,
        utterances: Iterable[object] | None = None,
        meanings: Iterable[object] | None = None,
    ) -> None:
        self.truth = checks.numbers("truth", truth, 0, 1)
        rows, columns = self.truth.shape
        self.prior = normalise(
            np.ones(columns) if prior is None else checks.numbers("prior", prior)
        )
        self.costs = np.zeros(rows) if costs is None else checks.numbers("costs", costs)
        self.utterances = tuple(map(str, utterances or (f"u{i + 1}" for i in range(rows))))
        self.meanings = tuple(map(str, meanings or (f"m{i + 1}" for i in range(columns))))

    def replace(self, **changes: Any) -> Self:
        """A copy with some arguments changed."""
        return type(self)(**{**vars(self), **changes})

    @classmethod
    def named(cls, name: str) -> Self:
        """A game from the catalogue."""
        return cls(**CATALOGUE[checks.one_of("game", name, CATALOGUE)])

    @classmethod
    def random(
        cls, n_utterances: int, n_meanings: int, density: float = 0.1, seed: int = 0
    ) -> Self:
        """A Boolean game in which every utterance and every meaning has a true cell."""
        rng = np.random.default_rng(seed)
        truth = rng.random((n_utterances, n_meanings)) < density
        empty = np.flatnonzero(~truth.any(axis=1))
        truth[empty, rng.integers(n_meanings, size=len(empty))] = True
        empty = np.flatnonzero(~truth.any(axis=0))
        truth[rng.integers(n_utterances, size=len(empty)), empty] = True
        return cls(truth)


GameLike: TypeAlias = Game | str | os.PathLike[str] | Mapping[str, Any]


def as_game(game: GameLike) -> Game:
    """The game that a `game=` argument stands for."""
    if isinstance(game, Game):
        return game
    return Game(**game) if isinstance(game, Mapping) else Game.named(str(game))
