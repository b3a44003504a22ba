"""What must hold of any listener."""

import copy

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given, settings
from hypothesis import strategies as st

from sacrsa_gym import Game, as_listener, normalise, optimum, regret, success

ID = "RSAReferential-v0"
POLICY = normalise(np.random.default_rng(0).random((4, 5)))


@pytest.mark.parametrize("truthful", [False, True])
@pytest.mark.parametrize("reward", ["log", "probability", "success"])
def test_exact_scores_match_sampled_rewards(
    game, listener, reward, truthful, make_vec, play, assert_mean
):
    envs = make_vec(game=game, listener=listener, reward=reward, truthful=truthful)
    best = optimum(envs, 0.5)
    expected = [(best.policy, best.value, success(envs, best.policy))]
    expected.append((POLICY, best.value - regret(envs, POLICY, 0.5), success(envs, POLICY)))
    for table, value, chance in expected:
        returns, successes = play(envs, lambda seen, _, table=table: table[seen], 0.5)
        assert_mean(returns, value)
        assert_mean(successes, chance)


def test_single_environment_is_one_copy_of_the_vector(game, listener, make_vec):
    env = gym.make(ID, game=game, listener=listener)
    envs = make_vec(copies=1, game=game, listener=listener, autoreset_mode="disabled")
    for episode in range(60):
        seed = 5 if episode == 0 else None
        assert env.reset(seed=seed)[0] == envs.reset(seed=seed)[0][0]
        one, many = env.step(episode % 5), envs.step([episode % 5])
        assert one[1] == pytest.approx(many[1][0])
        assert one[4]["is_success"] == many[4]["is_success"][0]


@pytest.mark.filterwarnings("error")
def test_passes_the_environment_checker(game, listener):
    check_env(gym.make(ID, game=game, listener=listener).unwrapped, skip_render_check=True)


def test_environments_do_not_affect_each_other(game, listener):
    listener = as_listener(listener)
    used, idle = (gym.make(ID, game=game, listener=listener) for _ in range(2))
    twin, before = copy.deepcopy(used), optimum(idle).q
    for _ in range(20):
        used.reset()
        used.step(0)
    np.testing.assert_array_equal(optimum(idle).q, before)
    np.testing.assert_array_equal(optimum(twin).q, before)
    np.testing.assert_allclose(listener(game), idle.unwrapped.dynamics.audience.mean())


def compositions(leaves):
    def wrap(base):
        return st.one_of(
            st.fixed_dictionaries(
                {
                    "kind": st.just("noisy"),
                    "base": base,
                    "noise": st.sampled_from([0, 0.2, 1]),
                    "aware": st.booleans(),
                }
            ),
            st.fixed_dictionaries({"kind": st.just("learning"), "base": base}),
            st.fixed_dictionaries(
                {
                    "kind": st.just("population"),
                    "members": st.lists(base, min_size=1, max_size=3),
                    "together": st.booleans(),
                }
            ),
        )

    return st.recursive(st.sampled_from(leaves), wrap, max_leaves=4)


def awkward_game(seed):
    rng = np.random.default_rng(seed)
    shape = rng.integers(1, 5, size=2)
    truth = rng.choice([0, 0, 0.3, 1], size=shape)
    prior = rng.choice([0.0, 1, 5], size=shape[1])
    truth[0, 0] = prior[0] = 1
    return Game(truth, prior, rng.choice([0, 2], size=shape[0]))


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    st.integers(0, 10**6),
    compositions(
        ["literal", "pragmatic", "unknown", "limited", {"kind": "limited", "capacity": 2}]
    ),
    st.sampled_from([0, 1e-3, 1, 1e3]),
    st.booleans(),
)
def test_any_composition_on_any_game_gives_sound_scores(seed, listener, temperature, truthful):
    game = awkward_game(seed)
    env = gym.make(ID, game=game, listener=listener, truthful=truthful)
    meaning, _ = env.reset(seed=seed)
    assert game.prior[meaning] > 0 < game.truth[:, meaning].max()
    assert np.isfinite(env.step(0)[1])

    best = optimum(env, temperature)
    np.testing.assert_allclose(best.policy.sum(axis=1), 1)
    assert np.isfinite(best.q).all()
    assert regret(env, best.policy, temperature) < 1e-9
    assert (as_listener(listener)(game).sum(axis=1) < 1 + 1e-9).all()
    # The value is worked out here, since `regret` clips at 0 and could hide a better policy.
    allowed = env.unwrapped.dynamics.model.allowed
    other = normalise(np.random.default_rng(seed).random(allowed.shape) * allowed)
    gains = best.q - temperature * np.log(other + ~allowed)
    value = env.unwrapped.dynamics.prior @ (other * gains).sum(axis=1)
    assert regret(env, other, temperature) == pytest.approx(best.value - value, abs=1e-9)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), compositions(["literal", "pragmatic"]))
def test_relabelling_permutes_the_optimum(seed, listener):
    game, rng = awkward_game(seed), np.random.default_rng(seed)
    words, meanings = map(rng.permutation, game.truth.shape)
    shuffled = Game(game.truth[words][:, meanings], game.prior[meanings], game.costs[words])
    plain, moved = (optimum(gym.make(ID, game=one, listener=listener)) for one in (game, shuffled))
    np.testing.assert_allclose(moved.policy, plain.policy[meanings][:, words], atol=1e-9)
