import copy
import json
import pickle

import numpy as np
import pytest

from sacrsa_gym.games import Game, as_game


def test_defaults_and_normalised_prior():
    game = Game([[True, False], [1, 0.5]], prior=[3, 1])
    assert game.truth.tolist() == [[1, 0], [1, 0.5]]
    assert game.prior.tolist() == [0.75, 0.25]
    assert game.costs.tolist() == [0, 0]
    assert (game.utterances, game.meanings) == (("u1", "u2"), ("m1", "m2"))


@pytest.mark.parametrize("weight", [1e308, 5e-324])
def test_extreme_priors_are_normalised(weight):
    assert Game([[1, 1]], prior=[weight, weight]).prior.tolist() == [0.5, 0.5]


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda g: pickle.loads(pickle.dumps(g))]
)
def test_a_game_and_its_copies_cannot_change(clone):
    truth = np.eye(2)
    original = Game(truth, prior=[1, 2])
    truth[0, 0] = 0
    game = clone(original)
    assert game.truth[0, 0] == 1
    assert {game} == {original}
    for array in (game.truth, game.prior, game.costs):
        with pytest.raises(ValueError, match="WRITEABLE"):
            array.setflags(write=True)
    with pytest.raises(AttributeError):
        game.prior = np.ones(2)


@pytest.mark.parametrize(
    "change",
    [
        {"truth": [[1, 1], [0, 1]]},
        {"prior": [1, 2]},
        {"costs": [0, 1]},
        {"utterances": ["a", "b"]},
        {"meanings": ["a", "b"]},
    ],
)
def test_every_argument_counts_in_equality(change):
    game = Game(np.eye(2))
    assert game.replace() == game != game.replace(**change)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"truth": [[1, 0], [-1, 1]]}, r"truth\[1, 0\] is -1"),
        ({"truth": [[1, np.nan], [0, 1]]}, r"truth\[0, 1\] is nan"),
        ({"truth": [[1, 0], [1]]}, "rows of one length"),
        ({"truth": [1, 0]}, "shape is"),
        ({"truth": [[]]}, "shape is"),
        ({"truth": np.zeros((2, 2))}, "0 everywhere"),
        ({"prior": [1]}, "one number for each meaning"),
        ({"prior": [0, 0]}, "no weight"),
        ({"truth": [[1, 0], [1, 0]], "prior": [0, 1]}, "no weight"),
        ({"costs": [0, np.inf]}, r"costs\[1\] is inf"),
        ({"utterances": ["a", "a"]}, r"utterances\[1\] repeats 'a'"),
        ({"utterances": "ab"}, "list of labels"),
        ({"meanings": {"a", "b"}}, "list of labels"),
        ({"meanings": ["a", ""]}, r"meanings\[1\] is empty"),
        ({"meanings": ["a"]}, "has 1 labels"),
        ({"cost": [0, 1]}, "Did you mean 'costs'"),
    ],
)
def test_bad_arguments_are_named(change, message):
    with pytest.raises(ValueError, match=message):
        Game(np.eye(2)).replace(**change)


def test_random_games_are_seeded_covered_and_as_dense_as_asked():
    assert Game.random(9, 7, seed=1) == Game.random(9, 7, seed=1) != Game.random(9, 7, seed=2)
    sparse = Game.random(30, 20, density=0).truth
    assert sparse.any(axis=0).all()
    assert sparse.any(axis=1).all()
    assert Game.random(200, 200, density=0.3).truth.mean() == pytest.approx(0.3, abs=0.01)


@pytest.mark.parametrize("shape", [(10**6, 10**6), (1, 10**7)])
def test_huge_games_are_refused_before_they_are_built(shape):
    with pytest.raises(ValueError, match="too large"):
        Game.random(*shape)
    with pytest.raises(ValueError, match="too large"):
        Game(np.broadcast_to(True, shape))


def test_everything_that_stands_for_a_game(tmp_path):
    game = Game.named("horn")
    game.save(path := tmp_path / "horn.csv")
    plain = json.loads(json.dumps(game.to_dict()))
    for form in (game, "horn", path, str(path), plain, game.to_frame(), game.to_frame().T):
        assert as_game(form) == game


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ("scaler", "Did you mean 'scalar'"),
        ("missing.csv", "Cannot read missing.csv"),
        ([[1, 0]], r"Game\(truth\)"),
        ({"truth": [[1]], "priors": [1]}, "Did you mean 'prior'"),
    ],
)
def test_what_is_not_a_game(form, message):
    with pytest.raises(ValueError, match=message):
        as_game(form)


def test_notebook_table_is_escaped_and_capped():
    page = Game([[1]], costs=[2], utterances=["<script>\u202e"])._repr_html_()
    assert "<script>" not in page
    assert page.count(r"&lt;script&gt;\u202e") == 2
    page = Game.random(300, 200)._repr_html_()
    assert page.count("<td>") == 20 * 12
    assert "of 300 × 200" in page
