"""RSA's listener as a partner: its table for a whole game, and its reasoning within a scene."""

import math
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from sacrsa_gym.games import Game
from sacrsa_gym.listeners.listener import Partner
from sacrsa_gym.probability import Floats, Ints
from sacrsa_gym.rsa import Latents, solve
from sacrsa_gym.rsa.latent_steps import LatentArrays
from sacrsa_gym.rsa.latents import AXES
from sacrsa_gym.rsa.recursion import Recursion

MOST_ERROR_GROWTH = 1e8  # Rounding error that grows less than this stays below 1e-6.
CHUNK_CELLS = 500_000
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
        distinct, places = np.unique(scenes, axis=0, return_inverse=True)
        return self._tables(distinct, prior)[places]

    def _tables(self, scenes: Ints, prior: Floats) -> Floats:
        # Presence has used up the prior, unless this listener's own differs from it.
        salience = self.game.prior[scenes] / prior[scenes]
        depth, growth = self.depth, math.log(2 * max(self.rationality, 1))
        if depth is None or depth * growth > math.log(MOST_ERROR_GROWTH):
            return np.array([self._solve(*pair) for pair in zip(scenes, salience, strict=True)])

        # With many latent values, even a few scenes make large arrays.
        shape = len(self.game.utterances), scenes.shape[1]
        cells = math.prod(shape) if self.latents is None else self.latents.cells(*shape)
        size = max(1, CHUNK_CELLS // cells)
        chunks = [slice(start, start + size) for start in range(0, len(scenes), size)]
        return np.concatenate([self._recurse(scenes[i], salience[i], depth) for i in chunks])

    def _recurse(self, scenes: Ints, salience: Floats, depth: int) -> Floats:
        rsa = Recursion(
            self.game.truth.T[scenes].mT,
            salience,
            self.game.costs,
            self.rationality,
            channel=self.channel,
            latents=self.latents and LatentArrays(**_among(self.latents, scenes)),
        )
        return np.exp(rsa.log_tables(depth).listener)

    def _solve(self, scene: Ints, salience: Floats) -> Floats:
        """One scene's table, with the guarantees of `solve`, which are slow to give."""
        if (key := scene.tobytes()) in self._solved:
            return self._solved[key]
        truth = self.game.truth[:, scene]
        latents = self.latents and Latents(**_among(self.latents, scene))
        lexica = truth if latents is None or latents.truth is None else latents.truth
        table = np.zeros(truth.shape)
        if lexica.any():  # Or it knows no word for anything here.
            lexicon = truth if truth.any() else lexica.max(axis=0)
            table = self.table(Game(lexicon, salience, self.game.costs), latents)
        if len(self._solved) * table.size < MOST_KEPT_CELLS:
            self._solved[key] = table
        return table


def _among(latents: Latents, scenes: Ints) -> dict[str, Any]:
    """The latents' arrays for the objects `[..., object]`, with the same leading axes."""
    arrays = {one.name: getattr(latents, one.name) for one in fields(LatentArrays)}
    for name, axes in AXES.items():
        if "meaning" in axes and arrays[name] is not None:
            axis = axes.index("meaning")
            by_object = np.moveaxis(arrays[name], axis, 0)[scenes]
            arrays[name] = np.moveaxis(by_object, scenes.ndim - 1, axis - len(axes))
    if (answers := arrays["questions"]) is not None:  # Each is numbered by its first object.
        arrays["questions"] = (answers[..., :, None] == answers[..., None, :]).argmax(axis=-1)
    return arrays
