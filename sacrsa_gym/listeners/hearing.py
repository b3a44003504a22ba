"""Listeners who mishear, or know only some of the words."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from sacrsa_gym import checks
from sacrsa_gym.exchange import noisy_channel
from sacrsa_gym.games import Game
from sacrsa_gym.listeners.listener import Partner, SceneRule, distinct_channels
from sacrsa_gym.listeners.registry import Modified, partners_of
from sacrsa_gym.probability import Bools, Floats, Ints, normalise


@dataclass(frozen=True)
class Noisy(Modified):
    """Mishears: a noise level or a confusion matrix over any base listener.

    Args:
        base: Who interprets what is heard. By default, "literal".
        noise: The chance of hearing an utterance at random, or a matrix `[intended, heard]`.
            By default, 0.1.
        aware: Whether it allows for the noise. By default, True.

    Example:
        >>> Noisy(noise=0.2, aware=False)(Game(np.eye(2)))
        array([[0.9, 0.1],
               [0.1, 0.9]])
    """

    noise: float | ArrayLike = 0.1
    aware: bool = True

    def __post_init__(self) -> None:
        checks.numbers("noise", self.noise, 0, 1)
        checks.flag("aware", self.aware)

    def partners(self, game: Game, expected: Floats | None) -> list[Partner]:
        size = len(game.utterances)
        _check_channel(size)
        noise = checks.by_label(self.noise, game.utterances, game.utterances, "noise")
        noise = checks.numbers("noise", noise)
        if noise.ndim == 0:
            channel = noisy_channel(size, float(noise))
        elif noise.ndim == 2:
            channel = checks.distributions("noise", noise, (size, size), "[intended, heard]")
        else:
            raise ValueError("noise must be one number, or a matrix [intended, heard].")
        if self.aware:
            expected = _in_series(expected, channel)
        return _behind(channel, partners_of(self.base, game, expected))


@dataclass(frozen=True)
class Limited(Modified):
    """Knows only part of the vocabulary, or hears through a narrow channel.

    Args:
        base: Who interprets the words that it knows. By default, "literal".
        vocabulary: Those words, or how many to draw. On any other it guesses by the prior.
            By default it knows half of them, or all if `capacity` is given.
        capacity: The words fall into this many groups, within which they sound alike.
            By default, it tells all apart.
        seed: Draws the known words and the groups. By default, 0.

    Example:
        >>> Limited(vocabulary=["u1"])(Game(np.eye(2)))
        array([[1. , 0. ],
               [0.5, 0.5]])
    """

    vocabulary: int | Sequence[str] | None = None
    capacity: int | None = None
    seed: int = 0

    def partners(self, game: Game, expected: Floats | None) -> list[Partner]:
        size = len(game.utterances)
        order = np.random.default_rng(checks.integer("seed", self.seed)).permutation(size)
        known = np.zeros((size, 1), dtype=bool)
        known[self._known_words(game, order)] = True
        if not (game.truth @ game.prior)[known[:, 0]].any():
            raise ValueError("vocabulary needs a word that is true of a meaning the prior allows.")
        channel = None
        if self.capacity is not None:
            _check_channel(size)
            group = order % checks.integer("capacity", self.capacity, low=1)
            channel = normalise((group[:, None] == group).astype(np.float64))
        # The base reasons without the unknown words, so they give rise to no implicature.
        heard = _in_series(expected, channel)
        partners = partners_of(self.base, game.replace(truth=game.truth * known), heard)
        partners = [
            replace(
                one,
                table=np.where(known, one.table, game.described_prior),
                in_scenes=one.in_scenes and partial(_guess_unless_known, known, one.in_scenes),
            )
            for one in partners
        ]
        return _behind(channel, partners)

    def _known_words(self, game: Game, order: Ints) -> Ints | list[int]:
        if self.vocabulary is None:
            count = len(order) if self.capacity is not None else (len(order) + 1) // 2
        elif isinstance(self.vocabulary, Collection) and not isinstance(self.vocabulary, str):
            words = [str(word) for word in self.vocabulary]
            return checks.positions("vocabulary word", words, game.utterances, "the game")
        else:
            count = checks.integer(
                "vocabulary (or else a list of words)", self.vocabulary, 1, len(order)
            )
        meaningful_first = np.argsort((game.truth @ game.prior)[order] == 0, kind="stable")
        return order[meaningful_first][:count]


def _in_series(first: Floats | None, second: Floats | None) -> Floats | None:
    """The channel made of one channel after another."""
    if first is None or second is None:
        return second if first is None else first
    return first @ second


def _behind(channel: Floats | None, partners: list[Partner]) -> list[Partner]:
    """The partners, with `channel` before the one that each already has."""
    joined = {key: _in_series(channel, inner) for key, inner in distinct_channels(partners).items()}
    return [replace(one, channel=joined[id(one.channel)]) for one in partners]


def _guess_unless_known(known: Bools, rule: SceneRule, scenes: Ints, prior: Floats) -> Floats:
    return np.where(known, rule(scenes, prior), 1 / scenes.shape[-1])


def _check_channel(size: int) -> None:
    checks.cells(f"A channel among {size:,} utterances", size**2, "Use fewer utterances.")
