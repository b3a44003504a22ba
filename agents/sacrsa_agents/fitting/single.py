"""One scene as a game of its own, for what only `solve` can do: more digits, limits, variants."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sacrsa_agents.fitting.lexica import Lexicon
from sacrsa_gym.games import Game
from sacrsa_gym.probability import Floats, Ints, normalise
from sacrsa_gym.rsa import ConvergenceError, Latents, PrecisionError, solve
from sacrsa_gym.rsa.latent_steps import LatentArrays


def solved(
    game: Game | None,
    variant: dict[str, Any],
    depth: int | None,
    rationality: Floats,
    weight: Floats,
) -> tuple[Any, Any]:
    """The tables from `solve` at each point: 0 if there is no game, and NaN where it gives up."""
    if game is None:
        return 0.0, 0.0
    try:
        solution = solve(game, rationality, depth, cost_weight=weight, **variant)
    except (ConvergenceError, PrecisionError):
        if len(rationality) == 1:
            nothing = np.full((1, *game.truth.shape), np.nan)
            return nothing.mT, nothing
        halves = zip(np.array_split(rationality, 2), np.array_split(weight, 2), strict=True)
        speakers, listeners = zip(*(solved(game, variant, depth, *x) for x in halves), strict=True)
        return np.concatenate(speakers), np.concatenate(listeners)
    return solution.speaker, solution.listener


def cut_down(
    lexicon: Lexicon, utterances: Ints, objects: Ints
) -> tuple[Game | None, dict[str, Any]]:
    """One scene as arguments of `solve`. It is no game if nothing in it can be described."""
    game, variant = lexicon.game, dict(lexicon.variant)
    truth, prior = game.truth[np.ix_(utterances, objects)], lexicon.prior[objects]
    labels = [game.utterances[place] for place in utterances]
    if not (truth @ prior).any():
        return None, {}
    variant.pop("rationality", None)
    if "channel" in variant:
        variant["channel"] = normalise(np.asarray(variant["channel"])[np.ix_(*[utterances] * 2)])
    if "word_costs" in variant:
        words = " ".join(labels).split()
        variant["word_costs"] = {w: c for w, c in variant["word_costs"].items() if w in words}
    if "latents" in variant:
        cut = vars(cut_latents([variant["latents"]], utterances[:, None], objects[:, None]))
        variant["latents"] = Latents(**{k: v[0] if np.ndim(v) else v for k, v in cut.items()})
    return Game(truth, prior, game.costs[utterances], labels), variant


def cut_latents(latents: Sequence[Latents], utterances: Ints, objects: Ints) -> LatentArrays:
    """Each point's latents in each scene, along one leading axis."""
    u, m, scenes = utterances.T[:, :, None], objects.T, objects.shape[1]

    def cut(name: str, *index: Ints, axis: int = 2) -> Any:
        """A field at `index`, which starts at `axis` of [point, ...]. With none, all is kept."""
        if getattr(latents[0], name) is None:
            return None
        array = np.stack([getattr(one, name) for one in latents])
        if not index:
            return np.tile(array, (scenes, 1))
        by_scene = np.moveaxis(array[(slice(None),) * axis + index], axis, 0)
        return by_scene.reshape(-1, *by_scene.shape[2:])

    answers = cut("questions", m)
    return LatentArrays(
        cut("weights"),
        cut("truth", u, m[:, None]),
        # The answers are numbered again, each by the first object that gives it.
        None if answers is None else (answers[..., None] == answers[..., None, :]).argmax(axis=-1),
        cut("informativeness"),
        cut("social"),
        cut("values", m, axis=1),
        cut("observation", m),
        latents[0].belief,
    )
