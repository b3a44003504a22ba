"""Frames, series and dicts as the arguments of `Game`."""

import numpy as np
import pandas as pd
import pytest

from sacrsa_gym import Game

GAME = Game([[1, 1], [0, 1]], [3, 1], [0, 2], ["some", "all"], ["not all", "all"])
FRAME = pd.DataFrame(GAME.truth, GAME.utterances, GAME.meanings)


@pytest.mark.parametrize("seed", range(10))
def test_the_order_of_labelled_arguments_does_not_matter(seed):
    rng = np.random.default_rng(seed)
    game = Game(rng.random((4, 3)), rng.random(3), rng.random(4), ["a", "b", "c", "d"], range(3))
    rows, columns = rng.permutation(4), rng.permutation(3)
    shuffled = {
        "truth": pd.DataFrame(game.truth, game.utterances, [0, 1, 2]).iloc[rows, columns],
        "prior": pd.Series(game.prior).iloc[columns],
        "costs": pd.Series(game.costs, game.utterances).iloc[rows],
    }
    assert Game(**shuffled, utterances=game.utterances, meanings=game.meanings) == game
    assert game.replace(**shuffled) == game
    assert game.replace(prior=dict(shuffled["prior"]), costs=dict(shuffled["costs"])) == game


def test_a_frame_brings_its_labels():
    assert Game(FRAME, {"all": 1, "not all": 3}, {"all": 2}) == GAME
    with pytest.raises(ValueError, match="from_frame"):
        Game(GAME.replace(costs=None).to_frame())


def test_other_labels_and_the_default_index_are_read_by_position():
    assert Game(pd.DataFrame(GAME.truth)) == Game(GAME.truth)
    assert Game(FRAME, utterances=["x", "y"]).truth.tolist() == GAME.truth.tolist()
    assert Game(FRAME, pd.Series([3, 1]), meanings=[1, 0]).prior.tolist() == [0.75, 0.25]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"prior": pd.Series({"all": 1, "not al": 3})}, "'not al'. Did you mean 'not all'"),
        ({"prior": pd.Series({"All": 1, "Not_all": 3})}, "unknown label 'All'"),
        ({"prior": pd.Series({1.0: 1, 0.0: 3}), "meanings": [0, 1]}, "unknown label '0.0'"),
        ({"prior": pd.Series({"all": 1})}, "prior lacks the label 'not all'"),
        ({"prior": {"all": 1}}, "no weight for 'not all'"),
        ({"costs": {"most": 1}}, "Unknown label in costs 'most'"),
        ({"costs": pd.Series(1, ["all", "some", "all"])}, "repeated"),
        ({"truth": FRAME.T}, "transpose it"),
    ],
)
def test_labels_that_nearly_match_are_refused(changes, message):
    with pytest.raises(ValueError, match=message):
        GAME.replace(**changes)
