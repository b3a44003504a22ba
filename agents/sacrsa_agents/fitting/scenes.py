"""RSA in many scenes at many values of the parameters, as one leading axis of the recursion.

That axis is last in memory. NumPy then sums over a scene's few objects as fast as it adds arrays.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from sacrsa_agents.fitting.lexica import CONVENTIONS, Lexicon
from sacrsa_agents.fitting.single import cut_down, cut_latents, solved
from sacrsa_agents.fitting.space import CONVERGED, COST_WEIGHT, DEPTH, RATIONALITY
from sacrsa_gym.probability import Floats, Ints, normalise
from sacrsa_gym.rsa.logspace import exp
from sacrsa_gym.rsa.recursion import Recursion

# Each level can multiply a rounding error by the rationality. Up to this factor it cannot show.
HARMLESS_GROWTH = 1e9


class Scenes(NamedTuple):
    """Scenes of one shape and one variant: `lexicon` [scene], and places in that lexicon's game,
    `utterances` [utterance, scene] and `objects` [object, scene].
    """

    lexicon: Ints
    utterances: Ints
    objects: Ints


class Stack:
    """The lexica at some points, end to end, so that one look-up serves scenes of any game.

    `truth`, `prior`, `costs` and `rationality` are [entry, point].
    """

    def __init__(self, lexica: Sequence[Sequence[Lexicon]]) -> None:
        self.lexica = lexica
        self.truth, self.prior, self.costs = (
            np.concatenate(arrays).reshape(len(lexica), -1).T
            for arrays in zip(
                *((x.game.truth.ravel(), x.prior, x.game.costs) for at in lexica for x in at),
                strict=True,
            )
        )
        self.rationality = np.array(
            [[x.variant.get("rationality", np.nan) for x in at] for at in lexica]
        ).T
        heights, self._widths = np.array([x.game.truth.shape for x in lexica[0]]).T
        self._starts = [n.cumsum() - n for n in (heights * self._widths, self._widths, heights)]

    def entries(self, scenes: Scenes) -> tuple[Ints, Ints, Ints]:
        """Where to look up truth [utterance, object, scene], the prior and the costs."""
        truth, prior, costs = (starts[scenes.lexicon] for starts in self._starts)
        rows = truth + scenes.utterances * self._widths[scenes.lexicon]
        return rows[:, None] + scenes.objects, prior + scenes.objects, costs + scenes.utterances


def tables(
    scenes: Scenes, stack: Stack, places: Ints, values: Floats
) -> tuple[Floats, Floats, Floats]:
    """The speaker [..., object, utterance], the listener [..., utterance, object] and the costs.

    The leading axis runs through the scenes, and within each through `values` [point, parameter],
    which have one depth. `places` says where each point's lexica are in `stack`.
    """
    truth, prior, costs = (
        _leading(array[:, places].take(entries, axis=0))
        for array, entries in zip(
            (stack.truth, stack.prior, stack.costs), stack.entries(scenes), strict=True
        )
    )
    own = stack.rationality[:, places][scenes.lexicon]
    rationality = np.where(np.isnan(own), values[:, RATIONALITY], own).ravel()
    cost_weight = np.tile(values[:, COST_WEIGHT], len(scenes.lexicon))
    first = stack.lexica[places[0]][scenes.lexicon[0]]
    recursion = Recursion(truth, prior, costs, rationality, cost_weight, **first.conventions)
    if "latents" in first.variant:
        latents = [stack.lexica[place][scenes.lexicon[0]].variant["latents"] for place in places]
        recursion = replace(
            recursion, latents=cut_latents(latents, scenes.utterances, scenes.objects)
        )

    depth = values[0, DEPTH]
    if depth < CONVERGED and first.variant.keys() <= {*CONVENTIONS, "latents", "rationality"}:
        speaker, listener = _recurse(recursion, int(depth))
        doubtful = _doubtful(recursion, int(depth))
    else:
        speaker, listener = np.zeros(truth.mT.shape), np.zeros(truth.shape)
        doubtful = np.arange(len(truth))

    alike = defaultdict(list)
    for row in doubtful.tolist():
        alike[row // len(places), places[row % len(places)]].append(row)
    for (scene, place), rows in alike.items():
        lexicon = stack.lexica[place][scenes.lexicon[scene]]
        game, variant = cut_down(lexicon, scenes.utterances[:, scene], scenes.objects[:, scene])
        level = None if depth == CONVERGED else int(depth)
        found = solved(game, variant, level, rationality[rows], cost_weight[rows])
        speaker[rows], listener[rows] = found
    return speaker, listener, cost_weight[:, None] * costs


def _leading(array: Floats) -> Floats:
    """[scene · point, ...] from [..., scene, point], with no copy."""
    return np.moveaxis(array.reshape(*array.shape[:-2], -1), -1, 0)


def _recurse(recursion: Recursion, depth: int) -> tuple[Floats, Floats]:
    """The two tables, with the rows that the formulas leave undefined filled as by `solve`."""
    speaker, listener = map(exp, recursion.log_tables(depth))
    silent, unheard = speaker.max(axis=-1) == 0, listener.max(axis=-1) == 0
    if silent.any() or unheard.any():
        lexicon = recursion.lexicon
        described, is_true = lexicon.max(axis=-2) > 0, lexicon.max(axis=-1) > 0
        literal = np.where(described[..., None], lexicon.mT, is_true[..., None, :])
        speaker = np.where(silent[..., None], normalise(literal), speaker)
        prior = normalise(recursion.prior * (described | ~silent))
        listener = np.where(unheard[..., None], prior[..., None, :], listener)
    return speaker, listener


def _doubtful(recursion: Recursion, depth: int) -> Ints:
    """Where rounding may break a tie, since opposite errors in the truth values lead far apart."""
    risky = np.flatnonzero(recursion.rationality > HARMLESS_GROWTH ** (1 / max(depth, 1)))
    if recursion.latents is not None or not len(risky):
        return risky
    names = "truth", "prior", "costs", "rationality", "cost_weight"
    arrays: dict[str, Any] = {n: np.asfortranarray(getattr(recursion, n)[risky]) for n in names}
    part = replace(recursion, **arrays)
    # Identical rows or columns round alike and stay tied, so they are given the same error.
    rows, columns = (
        (table * np.sqrt(np.arange(2, 2 + table.shape[-1]))).sum(axis=-1) + weights
        for table, weights in ((part.truth, part.costs), (part.truth.mT, part.prior))
    )
    error = 1e-14 * np.sin(1e3 * rows[..., None] * columns[..., None, :])
    up, down = (_recurse(replace(part, truth=part.truth * (1 + e)), depth) for e in (error, -error))
    gaps = [np.abs(one - other).max(axis=(1, 2)) for one, other in zip(up, down, strict=True)]
    return risky[np.maximum(*gaps) > 1e-5]
