"""Scenes for RSAContext-v0: which objects there are, and which scenes training never shows."""

import itertools

import numpy as np

from sacrsa_gym.games import Game
from sacrsa_gym.probability import Bools, Floats, Ints
from sacrsa_gym.sampling import Sampler

SCENES = 100_000
FEWEST_OF_A_TARGET = 8
MOST_HELD_OUT = 2_048
HELD_OUT_SHARE = 0.2

ATTRIBUTES = (
    ("small", "medium", "large"),
    ("red", "green", "blue"),
    ("plain", "striped", "dotted"),
    ("circle", "square", "star"),
)


def generated_objects() -> Game:
    """Every combination of four attributes, with a word for each value."""
    objects = list(itertools.product(*ATTRIBUTES))
    words = list(itertools.chain(*ATTRIBUTES))
    truth = [[word in features for features in objects] for word in words]
    return Game(truth, utterances=words, meanings=[" ".join(features) for features in objects])


def draw_scenes(prior: Floats, distractors: int, seed: int) -> tuple[Ints, Ints]:
    """Training and held-out scenes, `[scene, object]`. The target is first, and sorts them.

    No scene is in both, in any order of its distractors.
    """
    rng = np.random.default_rng(seed)
    counts = np.where(prior > 0, np.maximum(np.rint(SCENES * prior), FEWEST_OF_A_TARGET), 0)
    targets = np.repeat(np.arange(len(prior)), counts.astype(int))
    others = Sampler(prior).draw(rng.random((len(targets), distractors)))
    objects = np.column_stack([targets, others])

    is_held_out = _hold_out(objects, counts, rng)
    held_out = objects[is_held_out]
    place = _running_total(np.ones(len(held_out)), held_out[:, 0])
    held_out = held_out[place <= np.maximum(MOST_HELD_OUT * prior[held_out[:, 0]], 1)]
    return objects[~is_held_out], held_out


def _hold_out(objects: Ints, counts: Floats, rng: np.random.Generator) -> Bools:
    """Which scenes to hold out: about a fifth of each target's, and never all of them."""
    # A sum of random keys ignores order. Scenes whose sums collide only share a side.
    as_target, as_distractor = rng.integers(2**64, size=(2, len(counts)), dtype=np.uint64)
    keys = as_target[objects[:, 0]] + as_distractor[objects[:, 1:]].sum(axis=1, dtype=np.uint64)
    _, first, kind, repeats = np.unique(
        keys, return_index=True, return_inverse=True, return_counts=True
    )
    target = objects[first, 0]
    share = repeats / counts[target]

    # The keys put a target's kinds of scene in random order. Any that is too common goes last.
    order = np.lexsort((np.maximum(share, HELD_OUT_SHARE), target))
    share, target = share[order], target[order]
    is_first = _running_total(np.ones(len(order)), target) == 1
    chosen = np.empty(len(order), dtype=bool)
    chosen[order] = (_running_total(share, target) <= HELD_OUT_SHARE) | (is_first & (share < 1))
    return chosen[kind]


def _running_total(values: Floats, groups: Ints) -> Floats:
    """The cumulative sum, begun anew in each of the sorted `groups`."""
    totals = values.cumsum()
    return totals - (totals - values)[groups.searchsorted(groups)]
