"""RSA in many scenes at many values of the parameters, as two leading axes of the recursion.

The arrays are in Fortran order, so those axes are last in memory. NumPy then sums over a scene's
few objects as fast as it adds arrays. What the plain recursion cannot do goes to `solve`, one scene
at a time: limits, channels, incremental RSA, and ties that need more digits.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from sacrsa_agents.fitting.model import CONVENTIONS, ModelGame
from sacrsa_agents.fitting.parameters import CONVERGED, Values
from sacrsa_gym import checks
from sacrsa_gym.games import Game
from sacrsa_gym.probability import Bools, Floats, Ints, log, normalise
from sacrsa_gym.rsa import ConvergenceError, Latents, PrecisionError, solve, steps
from sacrsa_gym.rsa.latent_steps import LatentArrays
from sacrsa_gym.rsa.recursion import Recursion

# Each level can multiply a rounding error by the rationality. Up to this factor it cannot show.
HARMLESS_GROWTH = 1e9


class Scenes(NamedTuple):
    """Scenes of one shape and one variant: the number of each one's `game` [scene], and indices in
    that game, `utterances` [scene, utterance] and `objects` [scene, object].
    """

    game: Ints
    utterances: Ints
    objects: Ints


class GameArrays:
    """The model's games end to end, so that one look-up serves scenes of any game.

    There is a *version* of the games for each distinct value of the model's own parameters.

    Attributes:
        games: [version][game].
        truth, prior, costs: [entry, version], with the entries of one game after those of another.
        rationality: [game, version]. It is NaN where the model leaves it to the fit.
    """

    def __init__(self, games: Sequence[Sequence[ModelGame]]) -> None:
        self.games = games
        every = [made for version in games for made in version]

        def end_to_end(arrays: list[Any]) -> Floats:
            return np.concatenate(arrays, axis=None).reshape(len(games), -1).T

        self.truth = end_to_end([made.game.truth for made in every])
        self.prior = end_to_end([made.prior for made in every])
        self.costs = end_to_end([made.game.costs for made in every])
        self.rationality = end_to_end([[made.variant.get("rationality", np.nan) for made in every]])
        heights, self._widths = np.array([made.game.truth.shape for made in games[0]]).T
        self._starts = [n.cumsum() - n for n in (heights * self._widths, self._widths, heights)]

    def entries(self, scenes: Scenes) -> tuple[Ints, Ints, Ints]:
        """Where the scenes have truth [object, utterance, scene], the prior and the costs."""
        truth, prior, costs = (starts[scenes.game] for starts in self._starts)
        utterances, objects = scenes.utterances.T, scenes.objects.T
        rows = truth + utterances * self._widths[scenes.game]
        return rows + objects[:, None], prior + objects, costs + utterances


def solve_scenes(
    scenes: Scenes, arrays: GameArrays, versions: Ints, values: Values, is_baseline: bool
) -> tuple[Floats, Floats]:
    """The speaker [point, scene, object, utterance] and listener [point, scene, utterance, object].

    They are NaN where `solve` would raise an error.

    Args:
        scenes: The scenes.
        arrays: The model's games.
        versions: For each point, its version of those games.
        values: The parameters at each point, all with one depth.
        is_baseline: Whether the speaker is the baseline's, who is literal but minds the costs.
    """
    recursion = _recursion(scenes, arrays, versions, values)
    rationality, cost_weight = np.asarray(recursion.rationality), np.asarray(recursion.cost_weight)
    depth = None if values["depth"][0] == CONVERGED else int(values["depth"][0])
    variant = arrays.games[versions[0]][scenes.game[0]].variant
    if depth is not None and variant.keys() <= {*CONVENTIONS, "latents", "rationality"}:
        speaker, listener = recursion.tables(depth)
        needs_solve = _may_break_a_tie(recursion, depth)
    else:
        speaker, listener = np.zeros(recursion.truth.mT.shape), np.zeros(recursion.truth.shape)
        needs_solve = np.ones(rationality.shape, dtype=bool)

    for scene in np.flatnonzero(needs_solve.any(axis=0)):
        for version in np.unique(versions[needs_solve[:, scene]]):
            made = arrays.games[version][scenes.game[scene]]
            alone = _as_game(made, scenes.utterances[scene], scenes.objects[scene])
            at = needs_solve[:, scene] & (versions == version), scene
            speaker[at], listener[at] = _solved(alone, depth, rationality[at], cost_weight[at])

    if is_baseline:
        speaker = np.exp(steps.speaker(log(speaker).mT, 1.0, recursion.weighted_costs()))
    return speaker, listener


def _recursion(scenes: Scenes, arrays: GameArrays, versions: Ints, values: Values) -> Recursion:
    """The games cut down to the scenes, with the leading axes [point, scene]."""
    truth_entries, prior_entries, cost_entries = arrays.entries(scenes)
    truth = arrays.truth[:, versions].take(truth_entries, axis=0).T
    prior = arrays.prior[:, versions].take(prior_entries, axis=0).T
    costs = arrays.costs[:, versions].take(cost_entries, axis=0).T
    models_own = arrays.rationality[:, versions].take(scenes.game, axis=0)
    rationality = np.where(np.isnan(models_own), values["rationality"], models_own).T
    cost_weight = np.tile(values["cost_weight"], (len(scenes.game), 1)).T

    first, latents = arrays.games[versions[0]][scenes.game[0]], None
    if "latents" in first.variant:  # Then all these scenes are of one game.
        games = (arrays.games[version][scenes.game[0]] for version in versions)
        latents = LatentArrays.stack([made.variant["latents"] for made in games])
        with_scene_axis: dict[str, Any] = {k: v[:, None] for k, v in latents.arrays().items()}
        latents = replace(latents, **with_scene_axis).among(scenes.objects, scenes.utterances)
    return Recursion(
        truth, prior, costs, rationality, cost_weight, latents=latents, **first.conventions
    )


def _may_break_a_tie(recursion: Recursion, depth: int) -> Bools:
    """Where rounding may decide, since opposite errors in the truth values lead far apart."""
    is_risky = np.asarray(recursion.rationality) > HARMLESS_GROWTH ** (1 / max(depth, 1))
    if recursion.latents is not None or not is_risky.any():
        return is_risky
    names = "truth", "prior", "costs", "rationality", "cost_weight"
    arrays: dict[str, Any] = {n: np.asfortranarray(getattr(recursion, n)[is_risky]) for n in names}
    risky = replace(recursion, **arrays)

    # Identical rows or columns round alike and stay tied, so the error is a hash of their contents.
    def hashed(rows: Floats, weights: Floats) -> Floats:
        return (rows * np.sqrt(np.arange(2, 2 + rows.shape[-1]))).sum(axis=-1) + weights

    utterances, objects = hashed(risky.truth, risky.costs), hashed(risky.truth.mT, risky.prior)
    error = 1e-14 * np.sin(1e3 * utterances[..., None] * objects[..., None, :])
    up = replace(risky, truth=risky.truth * (1 + error)).tables(depth)
    down = replace(risky, truth=risky.truth * (1 - error)).tables(depth)
    gaps = [np.abs(one - other).max(axis=(1, 2)) for one, other in zip(up, down, strict=True)]
    is_risky[is_risky.nonzero()] = np.maximum(*gaps) > 1e-5
    return is_risky


def _as_game(made: ModelGame, utterances: Ints, objects: Ints) -> ModelGame | None:
    """One scene as a game of its own, or None if nothing in it can be described."""
    game, variant = made.game, dict(made.variant)
    truth, prior = game.truth[np.ix_(utterances, objects)], made.prior[objects]
    labels = [game.utterances[index] for index in utterances]
    if not (truth @ prior).any():
        return None
    variant.pop("rationality", None)
    if "channel" in variant:
        channel = np.asarray(checks.by_label(variant["channel"], game.utterances, game.utterances))
        variant["channel"] = normalise(channel[np.ix_(utterances, utterances)])
    if "word_costs" in variant:
        words = " ".join(labels).split()
        variant["word_costs"] = {w: c for w, c in variant["word_costs"].items() if w in words}
    if "latents" in variant:
        latents = variant["latents"].among(objects, utterances)
        variant["latents"] = Latents(**latents.arrays(), belief=latents.belief)
    return ModelGame(Game(truth, prior, game.costs[utterances], labels), prior, variant)


def _solved(
    scene: ModelGame | None, depth: int | None, rationality: Floats, cost_weight: Floats
) -> tuple[Floats | float, Floats | float]:
    """The tables from `solve` at each point: 0 if there is no game, and NaN where it gives up."""
    if scene is None:
        return 0.0, 0.0
    try:
        solution = solve(scene.game, rationality, depth, cost_weight=cost_weight, **scene.variant)
    except (ConvergenceError, PrecisionError):
        if len(rationality) == 1:
            nothing = np.full((1, *scene.game.truth.shape), np.nan)
            return nothing.mT, nothing
        halves = zip(np.array_split(rationality, 2), np.array_split(cost_weight, 2), strict=True)
        speakers, listeners = zip(*(_solved(scene, depth, *half) for half in halves), strict=True)
        return np.concatenate(speakers), np.concatenate(listeners)
    return solution.speaker, solution.listener
