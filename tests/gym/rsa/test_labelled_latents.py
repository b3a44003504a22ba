"""Latents from pandas frames and series, whose order need not be the game's."""

import numpy as np
import pandas as pd
import pytest

from sacrsa_gym import Game, solve
from sacrsa_gym.rsa import Latents

GAME = Game(np.ones((2, 3)), utterances=["fine", "great"], meanings=["bad", "fair", "good"])
U, M, C = GAME.utterances, GAME.meanings, ["kind", "frank"]


def assert_same(labelled, plain):
    ours, theirs = solve(GAME, 2, latents=labelled), solve(GAME, 2, latents=plain)
    np.testing.assert_allclose(ours.joint, theirs.joint)
    assert ours.latents.features == theirs.latents.features
    assert ours.latents.variables == theirs.latents.variables


@pytest.mark.parametrize("seed", range(5))
def test_every_argument_is_matched_by_its_labels(seed):
    rng = np.random.default_rng(seed)

    def series(values, labels):
        return pd.Series(values, labels).sample(frac=1, random_state=rng)

    def frame(values, rows, columns):
        table = pd.DataFrame(values, rows, columns).sample(frac=1, random_state=rng)
        return table if columns is None else table.sample(frac=1, axis=1, random_state=rng)

    truth, seen = rng.random((2, 2, 3)), rng.dirichlet([1, 1], (2, 3))
    questions, values = [[0, 0, 1], [0, 1, 1]], [-1, 0, 2]
    named = {"variables": {"goal": C}, "features": {"stars": [1, 3, 5]}}
    plain = Latents([1, 2], truth, questions, [0.5, 1], [2, 0], values, seen, **named)
    labelled = Latents(
        pd.Series([1, 2], C),
        [frame(truth[0], U, M), [series(row, M) for row in truth[1]]],
        (series(answers, M) for answers in questions),
        series([0.5, 1], C),
        series([2, 0], C),
        series(values, M),
        [frame(table, M, None) for table in seen],
        variables={"goal": series(C, C)},
        features={"stars": series([1, 3, 5], M)},
    )
    assert_same(labelled, plain)


def test_the_functions_of_cross_may_return_labels():
    def crossed(stars):
        return Latents.cross({"least": [3, 5]}, truth=lambda least: [stars > 0, stars >= least])

    assert_same(crossed(pd.Series([5, 3, 1], M[::-1])), crossed(np.array([1, 3, 5])))


def test_later_changes_to_a_series_do_not_reach_the_latents():
    values = pd.Series([2.0, 0, -1], M[::-1])
    latents = Latents([1], values=values)
    values[:] = 0
    assert solve(GAME, latents=latents).latents.values.tolist() == [-1, 0, 2]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Latents([1], values=pd.Series(1, ["bad", "fair", "god"])), "values.*'good'"),
        (lambda: Latents([1], [pd.DataFrame(1, M, U)]), "truth.*transpose"),
        (lambda: Latents([1], questions=[dict.fromkeys(M, 0)]), "must be a list"),
        (lambda: Latents.cross({"goal": pd.Series([3, 1], C)}), "to_dict"),
    ],
)
def test_labels_that_cannot_be_matched_are_refused(make, message):
    with pytest.raises(ValueError, match=message):
        solve(GAME, latents=make())
