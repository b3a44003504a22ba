"""Scenes for RSAContext-v0: which objects there are, and which scenes training never shows."""

import itertools

import numpy as np

from sacrsa_gym.games import Game
from sacrsa_gym.probability import Floats, Ints
from sacrsa_gym.sampling import Sampler

SCENES = 100_000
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
    """Training and held-out scenes, `[scene, object]` with the target first.

    No scene is in both, in any order of its distractors.
    """
    rng = np.random.default_rng(seed)
    scenes = Sampler(prior).draw(rng.random((SCENES, 1 + distractors)))
    # A sum of random keys ignores order. Scenes whose sums collide only share a side.
    as_target, as_distractor = rng.integers(2**64, size=(2, len(prior)), dtype=np.uint64)
    keys = as_target[scenes[:, 0]] + as_distractor[scenes[:, 1:]].sum(axis=1, dtype=np.uint64)
    distinct, kind = np.unique(keys, return_inverse=True)
    held_out = rng.permutation(len(distinct))[kind] < round(HELD_OUT_SHARE * len(distinct))
    return scenes[~held_out], scenes[held_out][:MOST_HELD_OUT]
