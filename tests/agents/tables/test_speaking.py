"""Tables on RSAReferential-v0, against its exact optimum."""

import gymnasium as gym
import numpy as np
import pytest

from sacrsa_agents import DiscreteSAC
from sacrsa_gym import Game, optimum, regret, solve, success
from sacrsa_gym.probability import entropy

UNAWARE = {"kind": "noisy", "aware": False}


def make(copies=64, **settings):
    return gym.make_vec("RSAReferential-v0", copies, **settings)


@pytest.mark.parametrize("reward", ["log", "probability", "success"])
@pytest.mark.parametrize("listener", ["literal", "pragmatic", "noisy", "unknown"])
@pytest.mark.parametrize(("game", "steps"), [("example", 2000), (Game.random(50, 40), 60_000)])
def test_defaults_reach_the_optimum(game, steps, listener, reward):
    envs = make(500, game=game, listener=listener, reward=reward)
    assert regret(envs, DiscreteSAC(envs).learn(steps).policy_table()) <= 0.01


@pytest.mark.parametrize(("listener", "steps"), [("literal", 60_000), ("noisy", 1_200_000)])
def test_defaults_reach_the_optimum_of_a_large_game(listener, steps):
    envs = make(4096, game=Game.random(200, 200), listener=listener)
    assert regret(envs, DiscreteSAC(envs).learn(steps).policy_table()) <= 0.01


def test_a_single_environment_teaches_the_rsa_speaker():
    env = gym.make("RSAReferential-v0")
    speaker = solve(env.unwrapped.game).speaker
    np.testing.assert_allclose(DiscreteSAC(env).learn(200).policy_table(), speaker, atol=1e-8)


def test_bad_luck_is_forgiven_and_q_is_not_underestimated():
    envs = make(100 * 16, listener=UNAWARE)
    agent = DiscreteSAC(envs, seed=range(100)).learn(10_000)
    best = optimum(envs)
    errors = (agent.q_values(np.arange(4)) - best.q)[:, best.policy > 0.01]
    assert abs(errors.mean()) < 0.02  # The smaller of two half-samples would be 0.13 too low.
    assert regret(envs, agent.policy_table()).max() < 0.03


@pytest.mark.parametrize("temperature", [1e-3, 1e3])
def test_extreme_temperatures(temperature):
    envs = make(game=Game.named("example").replace(costs=[0, 0.5, 0.1, 0.2, 0.3]))
    policy = DiscreteSAC(envs, temperature).learn(500).policy_table()
    np.testing.assert_allclose(policy, optimum(envs, temperature).policy, atol=1e-9)


@pytest.mark.parametrize("game", [Game.random(2000, 5), Game([[1]]), Game([[1, 0], [0, 0]])])
@pytest.mark.parametrize("truthful", [False, True])
def test_extreme_games(game, truthful):
    envs = make(1000, game=game, truthful=truthful)
    agent = DiscreteSAC(envs).learn(20_000)
    assert regret(envs, agent.policy_table()) < 1e-9
    assert envs.single_action_space.contains(agent.predict(0)[0])


def test_a_learning_listener_is_followed_and_its_language_kept():
    def trained(**settings):
        envs = make(8, listener={"kind": "learning", "forgetting": 0.01})
        return envs, DiscreteSAC(envs, 0.3, **settings).learn(4000).policy_table()

    envs, policy = trained()
    assert regret(envs, policy, 0.3) < 0.01
    assert success(envs, policy) > 0.9
    assert regret(*trained(learning_rate=0), 0.3) > regret(envs, policy, 0.3)


@pytest.mark.parametrize(("truthful", "target"), [(False, 1.4), (False, 0.5), (True, 0.9)])
def test_a_tuned_temperature_settles_at_its_target(truthful, target):
    agent = DiscreteSAC(make(truthful=truthful), target_entropy=target).learn(10_000)
    assert entropy(agent.policy_table()).mean() == pytest.approx(target, abs=0.01)
    assert np.ptp(np.log(agent.history["temperature"][-5:])) < 0.02


def test_the_automatic_target_is_half_the_entropy_that_masks_allow():
    agent = DiscreteSAC(make(truthful=True), "auto").learn(10_000)
    assert entropy(agent.policy_table()).mean() == pytest.approx(0.997 / 2, abs=0.01)


def test_an_unreachable_target_is_refused():
    with pytest.raises(ValueError, match="out of reach"):
        DiscreteSAC(make(), target_entropy=np.log(5))
    with pytest.raises(ValueError, match=r"1\.577\d* is out of reach.* (0\.9|1)"):
        DiscreteSAC(make(truthful=True), target_entropy=0.98 * np.log(5)).learn(1000)


@pytest.mark.parametrize("name", ["RSAReferential-v0", "RSASequence-v0"])
@pytest.mark.parametrize(("form", "copies"), [(None, 1), (None, 400), ("sync", 2)])
def test_a_run_is_the_same_alone_and_in_a_batch(name, form, copies):
    def learn(seed, temperature, runs):
        same_step = {"autoreset_mode": gym.vector.AutoresetMode.SAME_STEP} if form else None
        envs = gym.make_vec(name, runs * copies, form, same_step, listener="noisy")
        return DiscreteSAC(envs, temperature, seed).learn(100 + 4 * copies)

    batch, alone = learn([4, 7, 7], [1.0, 1.0, 0.5], runs=3), learn(7, 0.5, runs=1)
    np.testing.assert_array_equal(batch.policy_table()[2], alone.policy_table())
    np.testing.assert_array_equal(
        np.array(batch.history["entropy"])[:, 2], alone.history["entropy"]
    )
    assert not np.array_equal(batch.q_values(0)[0], batch.q_values(0)[1])
    assert batch.predict([0, 1])[0].shape == (3, 2)
