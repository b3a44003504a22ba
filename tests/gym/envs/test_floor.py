"""The default floor never bends the optimum away from RSA."""

import gymnasium as gym
import numpy as np
import pytest

from sacrsa_gym import Game, optimum, regret, solve
from sacrsa_gym.envs import ENVIRONMENTS, harmless_floor

ID = "RSAReferential-v0"
DEAR = Game([[0, 1], [1, 0]], costs=[3, 24])


def extreme_game(seed):
    rng = np.random.default_rng(seed)
    shape = rng.integers(2, 7, size=2)
    truth = rng.choice([0, 0, 0, 1e-30, 1e-9, 0.3, 1], size=shape)
    prior = rng.choice([0, 1e-40, 1e-12, 1, 5], size=shape[1])
    truth[0, 0] = prior[0] = 1
    return Game(truth, prior, rng.choice([0, 1, 24, 60, 2000], size=shape[0]))


@pytest.mark.parametrize("truthful", [False, True])
def test_the_optimum_is_solves_speaker_in_every_row(truthful):
    for game in [DEAR, Game.random(300, 40), *map(extreme_game, range(100))]:
        env = gym.make(ID, game=game, truthful=truthful)
        for temperature in (1, 0.2):
            expected = solve(game, 1 / temperature).speaker
            np.testing.assert_allclose(optimum(env, temperature).policy, expected, atol=1e-6)


def test_the_optimum_over_sentences_is_solves_speaker_in_every_row():
    sentences = ["a", "a b", "c b", "a b c", "d", "c d"]
    for game in map(extreme_game, range(40)):
        game = game.replace(utterances=sentences[: len(game.costs)])
        best = optimum(gym.make("RSASentence-v0", game=game), 0.5).policy
        np.testing.assert_allclose(best.sentences(), solve(game, 2).speaker, atol=1e-6)


def test_word_by_word_a_meaning_that_is_never_asked_for_is_said_truly():
    game = Game(np.eye(3), prior=[1, 1, 0], utterances=["red hat", "red cup", "blue cup"])
    np.testing.assert_allclose(solve(game, incremental=True).speaker, np.eye(3))


@pytest.mark.parametrize("temperature", [2, 10, 1000])
def test_a_harmless_floor_gives_rsa_at_a_high_temperature(temperature):
    for game in ["scalar", DEAR, *map(extreme_game, range(20))]:
        floor = harmless_floor(gym.make(ID, game=game), temperature)
        best = optimum(gym.make(ID, game=game, reward_floor=floor), temperature)
        np.testing.assert_allclose(best.policy, solve(game, 1 / temperature).speaker, atol=1e-6)


def test_the_floor_of_an_open_seat_suits_the_listener_who_takes_it():
    floor = harmless_floor(gym.make(ID, listener="mirror"), 5)
    env, rsa = gym.make(ID, listener="mirror", reward_floor=floor), solve("example", 0.2, None)
    env.seat(rsa.listener)
    assert regret(env, rsa.speaker, 5) < 1e-5


@pytest.mark.parametrize("name", ["sequence", "context", "repeated", "continuous"])
def test_lowering_the_default_floor_changes_no_optimum(name):
    game = Game([[0, 1, 1], [1, 0, 1e-12]], prior=[1, 1, 1e-3], costs=[3, 40])
    settings = {"game": game, "listener": "literal"}
    usual = gym.make(ENVIRONMENTS[name], **settings)
    lower = gym.make(ENVIRONMENTS[name], **settings, reward_floor=-1000)
    assert optimum(usual).value == pytest.approx(optimum(lower).value, abs=1e-6)


def test_ordinary_games_have_the_usual_floor_and_a_given_one_is_kept():
    assert {gym.make(one).metadata["reward_floor"] for one in ENVIRONMENTS.values()} == {-20}
    assert gym.make(ID, game=DEAR, reward_floor=-20).metadata["reward_floor"] == -20
