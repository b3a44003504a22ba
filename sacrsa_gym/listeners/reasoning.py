"""Listeners that reason with RSA."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from sacrsa_gym import checks
from sacrsa_gym.games import Game
from sacrsa_gym.listeners.listener import Listener, Partner
from sacrsa_gym.probability import Floats
from sacrsa_gym.rsa import solve

MOST_LISTED_LEXICA = 512
DRAWN_LEXICA = 64


def rsa_listener(
    game: Game, rationality: float, depth: int | None, channel: Floats | None
) -> Floats:
    """RSA's listener, with zeros for an utterance that it never expects to hear."""
    expected = game.truth @ game.prior
    if channel is not None:
        expected = expected @ channel
    return solve(game, rationality, depth, channel=channel).listener * (expected > 0)[:, None]


@dataclass(frozen=True)
class Literal(Listener):
    """Takes words at face value: RSA's L0."""

    def partners(self, game: Game, expected: Floats | None) -> list[Partner]:
        return [Partner(rsa_listener(game, 1.0, 0, expected))]


@dataclass(frozen=True)
class Pragmatic(Listener):
    """Reasons about the speaker: RSA's listener at some depth and rationality."""

    depth: int | None = 1
    rationality: float = 1.0

    def __post_init__(self) -> None:
        checks.number("rationality", self.rationality, low=0)

    def partners(self, game: Game, expected: Floats | None) -> list[Partner]:
        return [Partner(rsa_listener(game, self.rationality, self.depth, expected))]


@dataclass(frozen=True)
class Mirror(Literal):
    """SAC-RSA's own critic; literal until an agent shows it one."""


@dataclass(frozen=True)
class Unknown(Listener):
    """Has a hidden lexicon, prior and depth, drawn from its own seed."""

    seed: int = 0
    variation: float = 0.3
    shuffle: bool = False

    def __post_init__(self) -> None:
        checks.integer("seed", self.seed)
        checks.number("variation", self.variation, 0, 1)
        checks.flag("shuffle", self.shuffle)

    def partners(self, game: Game, expected: Floats | None) -> list[Partner]:
        # The key keeps this stream apart from that of a game or an episode with the same seed.
        rng = np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=(0x1157,)))
        # A changed cell takes the value of a random cell, so the lexicon keeps its density.
        changed = rng.random(game.truth.shape) < self.variation
        truth = game.truth.copy()
        truth[changed] = rng.choice(game.truth.ravel(), size=changed.sum())
        undescribed = ~truth.any(axis=0)
        truth[:, undescribed] = game.truth[:, undescribed]
        if self.shuffle:
            truth = rng.permutation(truth)
        prior = game.prior * rng.gamma(shape=4, size=len(game.prior))
        hidden = game.replace(truth=truth, prior=prior)
        return [Partner(rsa_listener(hidden, 1.0, int(rng.integers(3)), expected))]


@dataclass(frozen=True)
class LexicalUncertainty(Listener):
    """Is unsure which of several lexica the speaker uses."""

    lexica: Sequence[ArrayLike] | None = None
    depth: int = 1
    rationality: float = 1.0
    seed: int = 0

    def __post_init__(self) -> None:
        checks.integer("depth", self.depth, low=1)
        checks.number("rationality", self.rationality, low=0)
        checks.integer("seed", self.seed)

    def partners(self, game: Game, expected: Floats | None) -> list[Partner]:
        speakers = np.zeros(game.truth.shape)
        for lexicon in self._lexica(game):
            if (lexicon @ game.prior).any():
                speaker = solve(
                    game.replace(truth=lexicon), self.rationality, channel=expected
                ).speaker
                speakers += speaker.T * lexicon.any(axis=0)
        if not speakers.any():
            raise ValueError("No lexicon in lexica describes a meaning that the prior allows.")
        # L1 ∝ prior · mean speaker is the literal listener of a game with that speaker for truth.
        averaged = game.replace(truth=speakers / speakers.max())
        return [Partner(rsa_listener(averaged, self.rationality, self.depth - 1, expected))]

    def _lexica(self, game: Game) -> Iterable[Floats]:
        if self.lexica is None:
            return _refinements(game.truth, np.random.default_rng(self.seed))
        lexica = checks.numbers("lexica", self.lexica, 0, 1)  # type: ignore[arg-type]
        if lexica.shape[1:] != game.truth.shape:
            raise ValueError(
                f"lexica must be a list of truth tables of shape {game.truth.shape}, "
                f"[utterance, meaning]; it has shape {lexica.shape}."
            )
        return lexica


def _refinements(truth: Floats, rng: np.random.Generator) -> Iterator[Floats]:
    """Lexica that narrow each utterance to some of its meanings: all of them, or a sample."""
    true = truth > 0
    count = np.count_nonzero(true)
    spoken = true.any(axis=1)
    choices = 2.0 ** np.minimum(true.sum(axis=1)[spoken], 64) - 1
    if np.log(choices).sum() <= np.log(MOST_LISTED_LEXICA):
        subsets = [list(itertools.product((0, 1), repeat=row.sum()))[1:] for row in true[spoken]]
        for kept in itertools.product(*subsets):
            lexicon = truth.copy()
            lexicon[true] *= np.concatenate(kept)
            yield lexicon
        return
    for _ in range(DRAWN_LEXICA):
        lexicon = truth.copy()
        lexicon[true] *= rng.integers(2, size=count)
        while (emptied := spoken & ~lexicon.any(axis=1)).any():
            lexicon[emptied] = truth[emptied] * rng.integers(2, size=truth[emptied].shape)
        yield lexicon
