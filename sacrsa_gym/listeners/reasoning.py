"""Listeners that reason with RSA."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sacrsa_gym import checks
from sacrsa_gym.games import Game
from sacrsa_gym.listeners.listener import Listener, Partner
from sacrsa_gym.listeners.narrowing import narrowings
from sacrsa_gym.listeners.reasoner import rsa_partner
from sacrsa_gym.probability import Floats
from sacrsa_gym.rsa import Latents
from sacrsa_gym.rsa.latents import MODELS, LatentsLike, as_latents, models_for


@dataclass(frozen=True)
class Literal(Listener):
    """Takes words at face value: RSA's L0.

    Called with a game, it returns its table `[utterance, meaning]`, as every listener does.

    Example:
        >>> Literal()(Game([[1, 1], [0, 1]]))
        array([[0.5, 0.5],
               [0. , 1. ]])
    """

    def partners(self, game: Game, expected: Floats | None) -> list[Partner]:
        return [rsa_partner(game, 1.0, 0, expected)]


@dataclass(frozen=True)
class Pragmatic(Listener):
    """Reasons about the speaker: RSA's listener at some depth and rationality.

    Args:
        depth: The level of recursion, or None for its limit. By default, 1.
        rationality: That of the speaker whom it imagines. By default, 1.

    Example:
        >>> Pragmatic(depth=1)(Game([[1, 1], [0, 1]]))[0].round(2)
        array([0.75, 0.25])
    """

    depth: int | None = 1
    rationality: float = 1.0

    def __post_init__(self) -> None:
        checks.number("rationality", self.rationality, low=0)

    def partners(self, game: Game, expected: Floats | None) -> list[Partner]:
        return [rsa_partner(game, self.rationality, self.depth, expected)]


@dataclass(frozen=True)
class Unknown(Listener):
    """Has a hidden lexicon, prior and depth, drawn from its own seed.

    Args:
        seed: Picks the listener, apart from the seed of the episodes. By default, 0.
        variation: The share of the truth table's cells that it redraws. By default, 0.3.
        shuffle: Whether it also mixes up the words. By default, False.

    Example:
        >>> Unknown(seed=3)(Game.named("scalar")).shape
        (3, 4)
    """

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
        return [rsa_partner(hidden, 1.0, int(rng.integers(3)), expected)]


@dataclass(frozen=True)
class Latent(Listener):
    """Infers the speaker's question, lexicon, goal or knowledge along with the meaning.

    Args:
        latents: `Latents`, a dict of its arguments, or the name of a model in the catalogue.
            By default, the catalogue's latents for the game that is played.
        depth: The level of recursion, from 1. The levels above 1 are plain RSA. By default, 1.
        rationality: That of the speaker whom it imagines. By default, 1.

    Example:
        >>> game = Game.named("hyperbole")
        >>> heard = Latent()(game)[game.utterances.index("10000")]
        >>> heard[game.meanings.index("50 upset")].round(2).item()
        0.19
    """

    latents: LatentsLike | None = None
    depth: int = 1
    rationality: float = 1.0

    def __post_init__(self) -> None:
        checks.integer("depth", self.depth, low=1)
        checks.number("rationality", self.rationality, low=0)

    def partners(self, game: Game, expected: Floats | None) -> list[Partner]:
        given = next(iter(models_for(game)), None) if self.latents is None else self.latents
        if given is None:
            raise ValueError(
                "The latent listener needs latents for this game. Pass them, or play a game that "
                f"has its own: {', '.join(MODELS)}."
            )
        latents = as_latents(given, game)
        return [rsa_partner(game, self.rationality, self.depth, expected, latents)]


@dataclass(frozen=True)
class LexicalUncertainty(Listener):
    """Is unsure which of several lexica the speaker uses.

    It is the latent listener whose one variable is the lexicon.

    Args:
        lexica: Equally likely truth tables. By default, every way to narrow each utterance to
            some of its meanings. A game with too many of those is refused.
        depth: The level of recursion, from 1. The levels above 1 are plain RSA. By default, 1.
        rationality: That of the speaker whom it imagines. By default, 1.
        seed: Picks the sample, if there is one. By default, 0.
        samples: Use a random sample of this many narrowings, if there are more. The listener is
            then an approximation. By default, it uses them all.

    Example:
        >>> LexicalUncertainty(rationality=4, depth=5)(Game.named("horn")).round(2)
        array([[0.99, 0.01],
               [0.  , 1.  ]])
    """

    lexica: Sequence[ArrayLike] | None = None
    depth: int = 1
    rationality: float = 1.0
    seed: int = 0
    samples: int | None = None

    def __post_init__(self) -> None:
        checks.integer("depth", self.depth, low=1)
        checks.number("rationality", self.rationality, low=0)
        checks.integer("seed", self.seed)
        if self.samples is not None:
            checks.integer("samples", self.samples, low=1)
            if self.lexica is not None:
                raise ValueError("samples draws from the default lexica. Leave it out, or lexica.")

    def partners(self, game: Game, expected: Floats | None) -> list[Partner]:
        lexica = self._lexica(game)
        latents = Latents(np.ones(len(lexica)), truth=lexica)
        return Latent(latents, self.depth, self.rationality).partners(game, expected)

    def _lexica(self, game: Game) -> Floats:
        if self.lexica is None:
            return narrowings(game.truth, self.samples, self.seed)
        given: Any = self.lexica
        if isinstance(given, list | tuple):
            given = [checks.by_label(one, game.utterances, game.meanings) for one in given]
        lexica = checks.numbers("lexica", given, 0, 1)
        if lexica.shape[1:] != game.truth.shape:
            raise ValueError(
                f"lexica must be a list of truth tables of shape {game.truth.shape}, "
                f"[utterance, meaning]; it has shape {lexica.shape}."
            )
        return lexica
