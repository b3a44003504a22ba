import gymnasium as gym
import numpy as np
import pytest

from sacrsa_gym import BayesianSpeaker, optimum, regret, success

ID = "RSARepeated-v0"


def test_scores_match_sampled_returns(game, fixed_listener, make_vec, play):
    envs = make_vec(
        "Repeated", 20_000, game=game, listener=fixed_listener, rounds=3, reward="probability"
    )
    policy = BayesianSpeaker(envs, temperature=0.2).action_probabilities
    returns, successes = play(envs, policy, 0.2, 0.9)
    expected = optimum(envs, 0.2, 0.9).value - regret(envs, policy, 0.2, 0.9)
    assert returns.mean() == pytest.approx(expected, abs=0.015)
    assert successes.mean() / 3 == pytest.approx(success(envs, policy), abs=0.015)


def test_the_bayesian_speaker_adapts_and_stays_under_the_bound():
    env = gym.make(ID)
    policy, best = BayesianSpeaker(env).action_probabilities, optimum(env)
    by_round = env.dynamics.success_by_round(policy)
    assert by_round[0] == pytest.approx(env.dynamics.best_blind_success(1.0), abs=0.01)
    assert (np.diff(by_round[:6]) > 0).all()
    assert by_round.mean() > env.dynamics.best_blind_success() + 0.1
    assert best.is_upper_bound
    assert regret(env, policy) > 1


def test_with_one_partner_each_round_is_the_referential_game(game):
    best = optimum(gym.make(ID, game=game, listener="noisy", rounds=7))
    assert not best.is_upper_bound
    assert best.value == pytest.approx(
        7 * optimum(gym.make("RSAReferential-v0", game=game, listener="noisy")).value
    )


def test_the_observation_counts_guesses_and_the_partner_stays():
    members = [np.eye(4), np.roll(np.eye(4), 1, axis=1)]
    env = gym.make(ID, listener={"kind": "population", "members": members})
    guesses = set()
    for seed in range(8):
        seen, _ = env.reset(seed=seed)
        for _ in range(10):
            seen, _, ended, _, _ = env.step(2)
        assert (ended, seen[4], seen[5:].max()) == (True, 1, 10)
        guesses.add(divmod(seen[5:].argmax(), 5))
    assert guesses == {(2, 2), (2, 3)}
