"""RSA's listener as a partner: its table for a whole game, and its reasoning within a scene."""

import math
from dataclasses import dataclass, field

import numpy as np

from sacrsa_gym.games import Game
from sacrsa_gym.listeners.listener import Partner
from sacrsa_gym.probability import Floats, Ints
from sacrsa_gym.rsa import Latents, solve
from sacrsa_gym.rsa.recursion import Recursion

MOST_ERROR_GROWTH = 1e8  # Rounding error that grows less than this stays below 1e-6.
MOST_KEPT_CELLS = 10_000_000


def rsa_partner(
    game: Game,
    rationality: float,
    depth: int | None,
    channel: Floats | None,
    latents: Latents | None = None,
) -> Partner:
    """The partner who is RSA's listener at `depth`, and expects `channel`."""
    reasoner = Reasoner(game, rationality, depth, channel, latents)
    # A literal listener draws no inference from what else is present.
    return Partner(reasoner.table(game, latents), in_scenes=None if depth == 0 else reasoner)


@dataclass(frozen=True, eq=False)
class Reasoner:
    """Plays each scene as a game of its own, whose meanings are the objects present."""

    game: Game
    rationality: float
    depth: int | None
    channel: Floats | None
    latents: Latents | None
    _solved: dict[bytes, Floats] = field(default_factory=dict)

    def table(self, game: Game, latents: Latents | None) -> Floats:
        """`[heard, meaning]`, with zeros for an utterance that it never expects to hear."""
        expected = game.truth @ game.prior
        if latents is not None and latents.truth is not None:
            expected = latents.weights @ (latents.truth @ game.prior)
        if self.channel is not None:
            expected = expected @ self.channel
        rsa = solve(game, self.rationality, self.depth, channel=self.channel, latents=latents)
        return rsa.listener * (expected > 0)[:, None]

    def __call__(self, scenes: Ints, prior: Floats) -> Floats:
        """`[scene, heard, object]`, for scenes `[scene, object]` that were drawn from `prior`."""
        # Presence has used up the prior, unless this listener's own differs from it.
        salience = self.game.prior[scenes] / prior[scenes]
        growth = (self.depth or math.inf) * math.log(2 * max(self.rationality, 1))
        if self.depth is None or self.latents is not None or growth > math.log(MOST_ERROR_GROWTH):
            return np.array([self._solve(*pair) for pair in zip(scenes, salience, strict=True)])
        truth = self.game.truth.T[scenes].mT
        rsa = Recursion(truth, salience, self.game.costs, self.rationality, channel=self.channel)
        return np.exp(rsa.log_tables(self.depth)[1])

    def _solve(self, scene: Ints, salience: Floats) -> Floats:
        """One scene's table, with the guarantees of `solve`, which are slow to give."""
        if (key := scene.tobytes()) in self._solved:
            return self._solved[key]
        truth, latents = self.game.truth[:, scene], self._latents_in(scene)
        lexica = truth if latents is None or latents.truth is None else latents.truth
        table = np.zeros(truth.shape)
        if lexica.any():  # Or it knows no word for anything here.
            lexicon = truth if truth.any() else lexica.max(axis=0)
            table = self.table(Game(lexicon, salience, self.game.costs), latents)
        if len(self._solved) * table.size < MOST_KEPT_CELLS:
            self._solved[key] = table
        return table

    def _latents_in(self, scene: Ints) -> Latents | None:
        if (whole := self.latents) is None:
            return None
        axis_of_meanings = {"truth": -1, "questions": -1, "values": -1, "observation": -2}
        parts = {
            name: array.take(scene, axis)
            for name, axis in axis_of_meanings.items()
            if (array := getattr(whole, name)) is not None
        }
        goals = {"informativeness": whole.informativeness, "social": whole.social}
        return Latents(whole.weights, belief=whole.belief, **(parts | goals))
