"""Listeners that reason with RSA."""

from dataclasses import dataclass, replace

import numpy as np

from sacrsa_gym import checks
from sacrsa_gym.games import Game
from sacrsa_gym.listeners.listener import Listener, Partner
from sacrsa_gym.listeners.scenes import SceneReasoner, may_be_heard
from sacrsa_gym.probability import Floats
from sacrsa_gym.rsa import Latents, solve
from sacrsa_gym.rsa.latents import MODELS, LatentsLike, as_latents, models_for
from sacrsa_gym.rsa.recursion import Recursion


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
        return [replace(rsa_partner(game, 1.0, 0, expected), open_seat=True)]


def rsa_partner(
    game: Game,
    rationality: float,
    depth: int | None,
    channel: Floats | None,
    latents: Latents | None = None,
) -> Partner:
    """The partner who is RSA's listener at `depth`, and expects `channel`."""
    listener = solve(game, rationality, depth, channel=channel, latents=latents).listener
    recursion = Recursion(
        game.truth, game.prior, game.costs, rationality, channel=channel, latents=latents
    )
    # A literal listener draws no inference from what else is present.
    in_scenes = None if depth == 0 else SceneReasoner(recursion, depth)
    return Partner(listener * may_be_heard(recursion)[:, None], in_scenes=in_scenes)
