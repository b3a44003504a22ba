"""Simulated experiments, from a recursion that is written apart from the package's.

People name a target by its size, its colour or both, as in Degen et al. (2020). A word has its
semantic value where it is true, and 1 minus that where it is false.
"""

import itertools

import numpy as np
import pandas as pd

SIZES, COLOURS = ["big", "small"], ["blue", "red", "green", "brown"]
OBJECTS = [f"{size}_{colour}" for size in SIZES for colour in COLOURS]
UTTERANCES = SIZES + COLOURS + OBJECTS

RANGES = {
    "rationality": (0, 40),
    "size": (0.5, 1),
    "colour": (0.5, 1),
    "size_cost": (0, 1),
    "colour_cost": (0, 1),
}
TRUE = {"rationality": 9.0, "size": 0.8, "colour": 0.95, "size_cost": 0.1, "colour_cost": 0.05}


def mentions(words: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Whether each utterance has one of `words` [utterance], and is true [utterance, object]."""
    said, has = (
        np.array([[word in label.split("_") for word in words] for label in labels])
        for labels in (UTTERANCES, OBJECTS)
    )
    return said.any(axis=1), said @ has.T


(HAS_SIZE, SIZE_IS_TRUE), (HAS_COLOUR, COLOUR_IS_TRUE) = mentions(SIZES), mentions(COLOURS)


def lexicon(size, colour, size_cost=0.0, colour_cost=0.0, xp=np):
    """The semantic values [utterance, object] and the costs, in NumPy or JAX."""
    by_size = xp.where(HAS_SIZE[:, None], xp.where(SIZE_IS_TRUE, size, 1 - size), 1)
    by_colour = xp.where(HAS_COLOUR[:, None], xp.where(COLOUR_IS_TRUE, colour, 1 - colour), 1)
    return by_size * by_colour, size_cost * HAS_SIZE + colour_cost * HAS_COLOUR


def model(size, colour, size_cost=0.0, colour_cost=0.0):
    """The same, as `fit` takes it."""
    from sacrsa_gym import Game

    truth, costs = lexicon(size, colour, size_cost, colour_cost)
    return Game(truth, costs=costs, utterances=UTTERANCES, meanings=OBJECTS)


def production(rng, scenes, trials, rationality, **values) -> pd.DataFrame:
    """Trials in distinct scenes of three or more objects, from a speaker with L0 ∝ exp(value)."""
    every = (
        itertools.combinations_with_replacement(range(len(OBJECTS)), n) for n in itertools.count(3)
    )
    pool = list(itertools.islice(itertools.chain.from_iterable(every), max(450, scenes)))
    truth, costs = lexicon(**values)
    rows = []
    for number in rng.permutation(len(pool))[:scenes]:
        present = list(pool[number])
        target = rng.integers(len(present))
        offered = np.flatnonzero(lexicon(1, 1)[0][:, present].any(axis=1))
        weights = np.exp(truth[np.ix_(offered, present)])
        literal = weights[:, target] / weights.sum(axis=1)
        speaker = np.exp(rationality * (np.log(literal) - costs[offered]))
        scene = "|".join(OBJECTS[place] for place in present)
        alternatives = "|".join(UTTERANCES[place] for place in offered)
        for said in rng.choice(offered, trials // scenes, p=speaker / speaker.sum()):
            rows.append((scene, alternatives, OBJECTS[present[target]], UTTERANCES[said]))
    return pd.DataFrame(rows, columns=["scene", "alternatives", "meaning", "utterance"])


def plain_rsa(game, rationality, depth, cost_weight, lapse):
    """The speaker and the listener of a game, with lapses."""

    def rows(table):
        return table / table.sum(axis=1, keepdims=True)

    speaker, listener = rows(game.truth.T), rows(game.truth * game.prior)
    for _ in range(depth):
        speaker = rows(listener.T**rationality * np.exp(-rationality * cost_weight * game.costs))
        listener = rows(speaker.T * game.prior)
    return [(1 - lapse) * table + lapse / table.shape[1] for table in (speaker, listener)]


def both_tasks(rng, game, size, rationality=2.0, depth=1, cost_weight=1.0, lapse=0.1):
    """Counts of `size` answers to every question of a game, or their means if `rng` is None."""
    tables = plain_rsa(game, rationality, depth, cost_weight, lapse)
    said, heard = (
        size * table if rng is None else rng.multinomial(size, table) for table in tables
    )
    rows = [
        (task, meaning, utterance, count)
        for m, meaning in enumerate(game.meanings)
        for u, utterance in enumerate(game.utterances)
        for task, count in (("production", said[m, u]), ("comprehension", heard[u, m]))
    ]
    return pd.DataFrame(rows, columns=["task", "meaning", "utterance", "count"])
