"""The listeners that infer latent variables."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sacrsa_gym import Game, normalise, solve
from sacrsa_gym.listeners.lexical_uncertainty import LexicalUncertainty, narrowings
from sacrsa_gym.listeners.reasoning import Latent


def test_the_default_latents_are_those_of_the_catalogues_game():
    game = Game.named("hyperbole").replace(costs=None)
    assert_allclose(Latent(rationality=2)(game), solve(game, 2, latents="hyperbole").listener)
    with pytest.raises(ValueError, match="needs latents"):
        Latent()(Game.named("scalar"))


def test_a_word_that_is_true_in_no_lexicon_means_nothing():
    latents = {"weights": [1, 1], "truth": [[[1, 0], [0, 0]], [[1, 1], [0, 0]]]}
    assert_allclose(Latent(latents)(Game(np.eye(2))), [[2 / 3, 1 / 3], [0, 0]])


@pytest.mark.parametrize(("shape", "depth"), [((2, 5), 5), ((3, 4), 8), ((2, 3), 60)])
def test_lexical_uncertainty_favours_no_meaning_of_a_symmetric_game(shape, depth):
    table = LexicalUncertainty(rationality=4, depth=depth)(Game(np.ones(shape)))
    assert_allclose(table, 1 / shape[1], atol=1e-7)


def test_lexical_uncertainty_averages_the_speakers_of_every_narrowing():
    game = Game([[1, 0.5, 0], [0, 0, 0], [0.3, 1, 1]], prior=[3, 2, 1], costs=[0, 0, 1])
    masks = np.reshape(list(itertools.product([0, 1], repeat=9)), (-1, 3, 3))
    lexica = [one for one in np.unique(masks * game.truth, axis=0) if one[[0, 2]].any(axis=1).all()]
    said = sum(solve(game.replace(truth=one), 3).speaker.T * one.any(axis=0) for one in lexica)
    assert_allclose(LexicalUncertainty(rationality=3)(game), normalise(said * game.prior))


def test_too_many_narrowings_are_sampled_only_when_asked():
    game = Game.random(12, 10, density=0.5, seed=0)
    with pytest.raises(ValueError, match="samples=1000"):
        LexicalUncertainty()(game)
    np.testing.assert_array_equal(LexicalUncertainty(samples=64)(game) > 0, game.truth > 0)
    assert len(narrowings(np.ones((2, 2)), samples=64, seed=0)) == 9
