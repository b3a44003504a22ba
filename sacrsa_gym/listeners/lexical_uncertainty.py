"""The listener who is unsure of the speaker's lexicon, and the lexica that it considers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from sacrsa_gym import checks
from sacrsa_gym.games import Game
from sacrsa_gym.listeners.listener import Listener, Partner
from sacrsa_gym.listeners.reasoning import Latent
from sacrsa_gym.probability import Floats
from sacrsa_gym.rsa import Latents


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
        given = checks.by_label(self.lexica, game.utterances, game.meanings, "A lexicon")
        lexica = checks.numbers("lexica", given, 0, 1)
        if lexica.shape[1:] != game.truth.shape:
            raise ValueError(
                f"lexica must be a list of truth tables of shape {game.truth.shape}, "
                f"[utterance, meaning]; it has shape {lexica.shape}."
            )
        return lexica


def narrowings(truth: Floats, samples: int | None, seed: int) -> Floats:
    """Lexica `[lexicon, utterance, meaning]` that narrow each utterance to some of its meanings.

    All of them, unless there are more than `samples`.
    """
    widths = np.count_nonzero(truth, axis=1)
    choices = [2**width - 1 for width in widths.tolist() if width]
    digits = sum(map(math.log10, choices))
    count = math.prod(choices) if digits < 100 else 10**100  # Any more is as far out of reach.
    most = checks.MOST_CELLS // truth.size
    if samples is not None and samples < count:
        checks.cells("The sampled lexica", samples * truth.size, f"Use at most samples={most}.")
        rng = np.random.default_rng(seed)
        return np.array([_random_narrowing(truth, rng) for _ in range(samples)])
    checks.cells(
        f"The 10^{digits:,.0f} or so ways to narrow this game's utterances",
        count * truth.size,
        "Give lexical_uncertainty the lexica that matter, or ask for an approximation with "
        f"samples={min(most, 1000)}.",
    )
    lexica, numbers = np.tile(truth, (count, 1, 1)), np.arange(count)
    # Each utterance takes one digit of a lexicon's number, and that digit's bits pick its meanings.
    for utterance in np.flatnonzero(widths):
        numbers, digit = np.divmod(numbers, 2 ** widths[utterance] - 1)
        is_kept = ((digit[:, None] + 1) >> np.arange(widths[utterance])) & 1
        lexica[:, utterance, truth[utterance] > 0] *= is_kept
    return lexica


def _random_narrowing(truth: Floats, rng: np.random.Generator) -> Floats:
    lexicon = truth.copy()
    lexicon[truth > 0] *= rng.integers(2, size=np.count_nonzero(truth))
    while (emptied := truth.any(axis=1) & ~lexicon.any(axis=1)).any():
        lexicon[emptied] = truth[emptied] * rng.integers(2, size=truth[emptied].shape)
    return lexicon
