"""Listeners built on other listeners."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from sacrsa_gym import checks
from sacrsa_gym.exchange import noisy_channel
from sacrsa_gym.games import Game
from sacrsa_gym.listeners.listener import Listener, Partner, SceneRule, distinct_channels, in_series
from sacrsa_gym.listeners.reasoning import Literal, Unknown
from sacrsa_gym.listeners.registry import ListenerLike, as_listener
from sacrsa_gym.probability import Bools, Floats, Ints, normalise

MOST_MEMBERS = 10_000
MOST_PARTNERS = 50_000
MOST_POPULATION_CELLS = 100_000_000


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


@dataclass(frozen=True)
class Modified(Listener):
    """A listener who is `base` in all but one respect."""

    base: ListenerLike = "literal"

    def count_partners(self) -> int:
        return as_listener(self.base).count_partners()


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
        noise = np.asarray(self.noise, dtype=np.float64)
        if noise.ndim == 0:
            channel = noisy_channel(size, float(noise))
        elif noise.ndim == 2:
            channel = checks.distributions("noise", noise, (size, size), "[intended, heard]")
        else:
            raise ValueError("noise must be one number, or a matrix [intended, heard].")
        if self.aware:
            expected = in_series(expected, channel)
        return _behind(channel, _partners_of(self.base, game, expected))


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
        heard = in_series(expected, channel)
        partners = _partners_of(self.base, game.replace(truth=game.truth * known), heard)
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
        partners = _partners_of(self.base, game, expected)
        return [replace(partner, learn=self.learn) for partner in partners]

    def learn(self, weights: Floats, counts: Floats) -> Floats:
        """A Dirichlet posterior in which the base table counts as `strength` exchanges a word."""
        kept = (1 - self.forgetting) ** counts.sum(axis=1, keepdims=True)
        return kept * weights + counts / self.strength


@dataclass(frozen=True)
class Population(Listener):
    """Several listeners: one drawn for each episode, or all addressed together.

    Args:
        members: A list of listeners. By default, `size` listeners of the kind "unknown".
        size: How many of those training meets, if there are no `members`. By default, 8.
        held_out: How many only `split="held_out"` meets: the last of `members`, or that many
            beyond `size`. By default, 0.
        weights: How often each member is met. By default, equally often.
        together: Whether RSAReferential-v0 addresses all and pays their mean. By default, False.
        seed: Draws the unknown listeners. By default, 0.

    Example:
        >>> Population([np.eye(2), np.eye(2)[::-1]], weights=[3, 1])(Game(np.ones((2, 2))))
        array([[0.75, 0.25],
               [0.25, 0.75]])
    """

    members: Sequence[ListenerLike] | None = None
    size: int | None = None
    held_out: int = 0
    weights: ArrayLike | None = None
    together: bool = False
    seed: int = 0

    def partners(self, game: Game, expected: Floats | None) -> list[Partner]:
        cells = self.count_partners() * game.truth.size
        members = self._members()
        met = len(members) - checks.integer("held_out", self.held_out, 0, len(members) - 1)
        weights = np.ones(len(members))
        if self.weights is not None:
            weights = checks.numbers("weights", self.weights, low=1e-12)
            if weights.shape != (len(members),):
                raise ValueError(
                    f"weights must hold one number for each of {len(members)} members."
                )
        shares = np.concatenate([normalise(weights[:met]), normalise(weights[met:])])
        together = checks.flag("together", self.together)
        everyone = []
        for place, member in enumerate(members):
            checks.cells("The population", cells, "Use fewer members.", MOST_POPULATION_CELLS)
            partners = _partners_of(member, game, expected)
            cells += sum(
                one.size for one in distinct_channels(partners).values() if one is not None
            )
            everyone += [
                replace(
                    partner,
                    weight=partner.weight * shares[place],
                    held_out=partner.held_out or place >= met,
                    together=together,
                )
                for partner in partners
            ]
        return everyone

    def count_partners(self) -> int:
        count, members = 0, self._members()
        repeats = Counter(map(id, members))  # Each is counted once, or nesting takes for ever.
        for key, member in {id(member): member for member in members}.items():
            count += repeats[key] * as_listener(member).count_partners()
            if count > MOST_PARTNERS:
                raise ValueError(
                    f"A population may have {MOST_PARTNERS:,} listeners, counting those of "
                    "populations within it. Use fewer members."
                )
        return count

    def _members(self) -> Sequence[ListenerLike]:
        if self.members is not None:
            if self.size is not None:
                raise ValueError("Give a population either members or a size, not both.")
            if not isinstance(self.members, list | tuple) or not self.members:
                raise ValueError("members must be a list of one or more listeners.")
            return self.members
        size = checks.integer("size", 8 if self.size is None else self.size, 1, MOST_MEMBERS)
        held_out = checks.integer("held_out", self.held_out, 0, MOST_MEMBERS)
        # Two streams, so that populations of any size are scored on the same held-out members.
        streams = np.random.SeedSequence(checks.integer("seed", self.seed)).spawn(2)
        seeds = [*streams[0].generate_state(size), *streams[1].generate_state(held_out)]
        return [Unknown(int(seed)) for seed in seeds]


def _partners_of(base: ListenerLike, game: Game, expected: Floats | None) -> list[Partner]:
    partners = as_listener(base).partners(game, expected)
    if partners[0].open_seat:
        raise ValueError("A listener whose seat is open, such as the mirror, stands alone.")
    return partners


def _behind(channel: Floats | None, partners: list[Partner]) -> list[Partner]:
    joined = {key: in_series(channel, inner) for key, inner in distinct_channels(partners).items()}
    return [replace(one, channel=joined[id(one.channel)]) for one in partners]


def _guess_unless_known(known: Bools, rule: SceneRule, scenes: Ints, prior: Floats) -> Floats:
    return np.where(known, rule(scenes, prior), 1 / scenes.shape[-1])


def _check_channel(size: int) -> None:
    checks.cells(f"A channel among {size:,} utterances", size**2, "Use fewer utterances.")
