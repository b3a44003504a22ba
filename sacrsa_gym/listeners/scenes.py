"""How RSA's listener reasons within a scene: a game whose meanings are the objects present."""

import math
from dataclasses import replace

import numpy as np

from sacrsa_gym.probability import Bools, Floats, Ints, normalise
from sacrsa_gym.rsa.recursion import Recursion
from sacrsa_gym.rsa.solver import accurate_tables

MOST_ERROR_GROWTH = 1e8  # Rounding error that grows less than this stays below 1e-6.
CHUNK_CELLS = 500_000
MOST_KEPT_CELLS = 10_000_000


class SceneReasoner:
    """The `SceneRule` of the listener at `depth` in the recursion of a whole game."""

    def __init__(self, recursion: Recursion, depth: int | None) -> None:
        self._recursion, self._depth = recursion, depth
        self._solved: dict[bytes, Floats] = {}

    def __call__(self, scenes: Ints, prior: Floats) -> Floats:
        """`[scene, heard, object]`, for scenes `[scene, object]` that were drawn from `prior`."""
        distinct, places = np.unique(scenes, axis=0, return_inverse=True)
        depth, growth = self._depth, math.log(2 * max(float(self._recursion.rationality), 1))
        if depth is None or depth * growth > math.log(MOST_ERROR_GROWTH):
            return np.array([self._solve(scene, prior) for scene in distinct])[places]

        # The scenes are a leading axis. With many latent values, even a few make large arrays.
        cells = self._recursion.cells * scenes.shape[1] // len(prior)
        size = max(1, CHUNK_CELLS // cells)
        chunks = np.split(distinct, range(size, len(distinct), size))
        logs = [self._within(chunk, prior).log_tables(depth).listener for chunk in chunks]
        return np.exp(np.concatenate(logs))[places]

    def _within(self, scenes: Ints, prior: Floats) -> Recursion:
        """The recursion among the objects `[..., object]`."""
        whole = self._recursion
        return replace(
            whole,
            truth=whole.truth.T[scenes].mT,
            # Presence has used up the prior, unless this listener's own differs from it.
            prior=whole.prior[scenes] / prior[scenes],
            latents=whole.latents and whole.latents.among(scenes),
        )

    def _solve(self, scene: Ints, prior: Floats) -> Floats:
        """One scene's table, with the guarantees of `solve`, which are slow to give."""
        if (key := scene.tobytes()) in self._solved:
            return self._solved[key]
        recursion = self._within(scene, prior)
        truth = np.ascontiguousarray(recursion.truth)  # As in a `Game`, for the same rounding.
        recursion = replace(recursion, truth=truth, prior=normalise(recursion.prior))
        table = np.zeros(recursion.truth.shape)
        if recursion.lexicon.any():  # Or it knows no word for anything here.
            _, listener, _ = accurate_tables(recursion, self._depth)
            table = listener * may_be_heard(recursion)[:, None]
        if len(self._solved) * table.size < MOST_KEPT_CELLS:
            self._solved[key] = table
        return table


def may_be_heard(recursion: Recursion) -> Bools:
    """Which utterances the listener ever expects to hear. The others mean nothing to it."""
    said = recursion.lexicon @ recursion.prior
    return (said if recursion.channel is None else said @ recursion.channel) > 0
