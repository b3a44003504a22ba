import gymnasium as gym
import numpy as np
import pytest

from sacrsa_gym import Game, normalise, optimum, regret, solve, success
from sacrsa_gym.envs.policy_iteration import backup, evaluate, improve

ID = "RSASequence-v0"
HALF = np.full((1, 1), 0.5)


def random_policy(model, seed=0):
    return normalise(np.random.default_rng(seed).random(model.rewards.shape) * model.allowed)


@pytest.mark.parametrize("reward", ["log", "success"])
def test_exact_scores_match_sampled_returns(
    game, fixed_listener, reward, make_vec, play, assert_mean
):
    envs = make_vec(
        "Sequence",
        20_000,
        game=game,
        listener=fixed_listener,
        reward=reward,
        truthful=reward == "log",
    )
    best = optimum(envs, 0.5, gamma=0.9)
    for table in (best.policy, random_policy(envs.dynamics.model)):
        returns, successes = play(envs, lambda seen, _, table=table: table[seen], 0.5, 0.9)
        assert_mean(returns, best.value - regret(envs, table, 0.5, gamma=0.9))
        assert_mean(successes, success(envs, table))


def test_the_optimum_is_a_softmax_over_whole_messages(game):
    def total(said, meaning):
        belief = normalise(game.prior * game.truth[said].prod(axis=0))[meaning]
        ending = max(belief, np.exp(-20)) * np.exp(-(game.costs[said] + 0.5).sum())
        longer = sum(total([*said, word], meaning) for word in range(5)) if len(said) < 3 else 0
        return ending + longer

    expected = game.prior @ np.log([total([], meaning) for meaning in range(4)])
    assert optimum(gym.make(ID, game=game)).value == pytest.approx(expected)


def test_one_slot_is_the_referential_game_with_silence(game):
    q = optimum(gym.make(ID, game=game, max_utterances=1, word_cost=0, listener="noisy")).q
    np.testing.assert_allclose(
        q[:, :-1], optimum(gym.make("RSAReferential-v0", game=game, listener="noisy")).q
    )
    np.testing.assert_allclose(q[:, -1], np.log(game.prior))


def test_soft_evaluation_converges_from_anywhere(game):
    model = gym.make(ID, game=game).dynamics.model
    policy = random_policy(model)
    exact = evaluate(model, policy, HALF, 0.9)
    q = np.random.default_rng(1).normal(size=exact.shape) * 100
    for _ in range(model.horizon):
        gap, q = np.abs(q - exact).max(), backup(model, q, policy, HALF, 0.9)
        assert np.abs(q - exact).max() <= 0.9 * gap
    np.testing.assert_allclose(q, exact, atol=1e-12)


@pytest.mark.parametrize("seed", range(5))
def test_soft_improvement_never_lowers_q(seed):
    env = gym.make(ID, game=Game.random(4, 5, 0.5, seed), listener="noisy", truthful=seed % 2 == 1)
    model = env.dynamics.model
    q = evaluate(model, random_policy(model, seed), HALF, 0.9)
    for _ in range(model.horizon):
        before, q = q, evaluate(model, improve(model, q, HALF), HALF, 0.9)
        assert (q >= before - 1e-12).all()
    np.testing.assert_allclose(q, optimum(env, 0.5, 0.9).q)


def test_a_single_episode_pays_for_each_word_and_the_final_belief():
    env = gym.make(
        ID, game=Game([[1, 1, 0], [1, 0, 1]], prior=[1, 1e-9, 1e-9]), observation="one_hot"
    )
    env.reset(seed=0)
    seen, reward, ended, _, _ = env.step(1)
    assert (seen.tolist(), reward, ended) == ([1, 0, 0, 0, 1, 0, 0], -0.5, False)
    assert env.step(2)[1:3] == (
        pytest.approx(np.log(solve(env.game, depth=0).listener[1, 0])),
        True,
    )


def test_refusals():
    with pytest.raises(ValueError, match="Lower max_utterances"):
        gym.make(ID, game=Game.random(200, 200), max_utterances=4)
    with pytest.raises(ValueError, match="stays the same"):
        gym.make(ID, listener="learning")
