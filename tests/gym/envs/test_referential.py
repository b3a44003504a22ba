from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest

from sacrsa_gym import Game, optimum, regret, solve
from sacrsa_gym.sampling import RowSampler, Sampler

ID = "RSAReferential-v0"


def test_the_default_optimum_is_the_first_pragmatic_speaker():
    np.testing.assert_allclose(optimum(gym.make(ID)).policy[1], [0.2, 0.6, 0, 0.2, 0], atol=1e-8)


def test_a_truthful_optimum_is_rsa_at_each_temperature(game):
    temperatures = np.array([0.01, 0.5, 1, 100])
    env = gym.make(ID, game=game, listener="pragmatic", truthful=True)
    best = optimum(env, temperatures)
    logits = np.log(solve(game).listener.T + 1e-300) - game.costs
    expected = np.exp(
        (logits - logits.max(axis=1, keepdims=True)) / temperatures[:, None, None]
    ) * (game.truth.T > 0)
    np.testing.assert_allclose(
        best.policy, expected / expected.sum(axis=2, keepdims=True), atol=1e-9
    )
    np.testing.assert_allclose(regret(env, best.policy, temperatures), 0, atol=1e-12)


def test_regret_is_temperature_times_divergence(game):
    env, uniform = gym.make(ID, game=game, listener="noisy"), np.full((4, 5), 0.2)
    divergence = (uniform * np.log(uniform / optimum(env, 0.3).policy)).sum(axis=1)
    assert regret(env, uniform, 0.3) == pytest.approx(0.3 * game.prior @ divergence)


def test_ignoring_the_mask_earns_the_floor_and_never_looks_optimal(game):
    env = gym.make(ID, game=game, truthful=True, reward="probability", reward_floor=-7)
    meaning, info = env.reset(seed=0)
    assert info["action_mask"].dtype == np.int8
    np.testing.assert_array_equal(env.action_masks(), game.truth[:, meaning] > 0)
    assert env.step(4)[1] == -7
    assert regret(env, np.full((4, 5), 0.2), temperature=1000) > 1e-3


def test_ignoring_the_mask_of_a_meaning_never_asked_for_costs_nothing():
    env = gym.make(ID, game=Game([[1, 1], [1, 0], [0, 0]], prior=[1, 0]), truthful=True)
    policy = [[0.5, 0.5, 0], [1 / 3] * 3]
    assert regret(env, policy, temperature=1000) == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("name", ["Referential", "Sequence"])
@pytest.mark.parametrize("temperature", [0, 1, 10, 1000])
def test_regret_grows_from_0_without_a_jump_as_a_policy_leaves_the_mask(name, temperature):
    env = gym.make(f"RSA{name}-v0", truthful=True)
    best = optimum(env, temperature).policy
    shares = np.array([0, 1e-300, 1e-12, 1e-4, 1e-2, 0.5])[:, None, None]
    regrets = regret(env, (1 - shares) * best + shares / best.shape[1], temperature)
    assert regrets[:3].max() < 1e-9 * (1 + temperature)
    assert (np.diff(regrets[2:]) > 0).all()


@pytest.mark.parametrize("truthful", [False, True])
def test_final_infos_describe_the_episode_that_ended(game, truthful, make_vec):
    envs = make_vec(copies=50, game=game, truthful=truthful)
    masks = envs.reset(seed=0)[1]["action_mask"]
    infos = envs.step(np.ones(50, dtype=int))[-1]
    assert set(infos["final_info"]) == {"action_mask", "_action_mask", "is_success", "_is_success"}
    np.testing.assert_array_equal(infos["final_info"]["action_mask"], masks)
    np.testing.assert_array_equal(infos["final_info"]["is_success"], infos["is_success"])


def test_meanings_follow_the_prior_and_undescribed_ones_never_come(make_vec):
    envs = make_vec(game=Game([[1, 0, 1, 1]], prior=[3, 4, 0, 1]))
    shares = np.bincount(envs.reset(seed=0)[0]) / envs.num_envs
    np.testing.assert_array_equal(shares[1:3], 0)
    assert shares[0] == pytest.approx(0.75, abs=0.01)


def test_samplers_invert_the_distribution_function_to_its_ends():
    weights = np.random.default_rng(0).random(300) ** 8 * (np.arange(300) % 299 > 0)
    uniform = np.append(np.random.default_rng(1).random(50_000), 0)
    expected = (weights.cumsum() / weights.sum()).searchsorted(uniform, "right")
    np.testing.assert_array_equal(Sampler(weights).draw(uniform), expected)
    assert RowSampler(np.tile([0.0, 1, 0], (5000, 1))).draw(4000, 1 - 2**-53) == 1


def test_a_disabled_autoreset_is_enforced(make_vec):
    envs = make_vec(copies=2, autoreset_mode="Disabled")
    envs.reset(seed=0)
    envs.step([0, 0])
    envs.reset(options={"reset_mask": [True, False]})
    with pytest.raises(gym.error.ResetNeeded):
        envs.step([0, 0])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"reward": "logs"}, "Did you mean 'log'"),
        ({"truthfull": True}, "Did you mean 'truthful'"),
        ({"truthful": "false"}, "true or false"),
        ({"reward_floor": -np.inf}, "finite"),
        ({"reward_floor": np.float32(-np.inf)}, "finite"),
        ({"reward_floor": -(10**400)}, "finite"),
        ({"split": "held_out"}, "needs something held out"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        gym.make(ID, **settings)


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        (np.full((5, 4), 0.25), r"shape \(4, 5\)"),
        (np.ones((4, 5)), "sums to 5"),
        (SimpleNamespace(predict=print), "Give it a method action_probabilities"),
        (np.full((4, 5), np.nan), "nan"),
    ],
)
def test_bad_policies_are_named(policy, message):
    with pytest.raises(ValueError, match=message):
        regret(gym.make(ID), policy)


def test_steps_are_counted_over_episodes_and_resets_are_not():
    env = gym.make("RSAReferential-v0")
    for seed in range(3):
        env.reset(seed=seed)
        env.step(0)
    assert env.unwrapped.steps_taken == 3
