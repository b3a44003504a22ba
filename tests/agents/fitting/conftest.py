import numpy as np
import pandas as pd
import pytest

from sacrsa_gym import Game


def plain_rsa(game, rationality, depth, cost_weight, lapse):
    """The textbook recursion, written apart from the package's solver."""

    def rows(table):
        return table / table.sum(axis=1, keepdims=True)

    speaker, listener = rows(game.truth.T), rows(game.truth * game.prior)
    for _ in range(depth):
        speaker = rows(listener.T**rationality * np.exp(-rationality * cost_weight * game.costs))
        listener = rows(speaker.T * game.prior)
    return [(1 - lapse) * table + lapse / table.shape[1] for table in (speaker, listener)]


@pytest.fixture
def simulate():
    """Counts for every question of a game: sampled, or their expectations if `rng` is None."""

    def counts(game, size, rng=None, *, rationality=2.0, depth=1, cost_weight=1.0, lapse=0.1):
        speaker, listener = plain_rsa(game, rationality, depth, cost_weight, lapse)
        said, heard = (
            size * t if rng is None else rng.multinomial(size, t) for t in (speaker, listener)
        )
        rows = [
            (task, meaning, utterance, count)
            for m, meaning in enumerate(game.meanings)
            for u, utterance in enumerate(game.utterances)
            for task, count in (("production", said[m, u]), ("comprehension", heard[u, m]))
        ]
        return pd.DataFrame(rows, columns=["task", "meaning", "utterance", "count"])

    return counts


@pytest.fixture
def costly():
    return Game.named("example").replace(prior=[4, 1, 2, 3], costs=[0.0, 1.0, 0.4, 0.2, 0.7])


@pytest.fixture
def shapes():
    return Game(
        [[1, 1, 0], [0, 0, 1], [1, 0, 1], [0, 1, 0]],
        utterances=["blue", "green", "square", "circle"],
        meanings=["blue square", "blue circle", "green square"],
    )


@pytest.fixture
def heard_blue():
    """Hearing "blue" at depth 1, RSA picks the square with odds of (1 + 2^rationality) to 2."""

    def counts(square, circle, green=0):
        meanings = ["blue square", "blue circle", "green square"]
        return pd.DataFrame(
            {"task": "comprehension", "utterance": "blue", "meaning": meanings}
        ).assign(count=[square, circle, green])

    return counts
