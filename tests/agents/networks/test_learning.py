"""Short training runs, held against exact answers."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from numpy.testing import assert_allclose
from scipy.special import logsumexp, softmax

from sacrsa_agents import SAC, DiscreteSAC
from sacrsa_gym import grammar_game, regret, success

REWARDS = np.array([[0.0, 1.0, 0.5], [2.0, 1.0, 5.0]])
STATES = np.eye(2, dtype=np.float32)
SMALL = {"net_arch": [16], "batch_size": 64}


@pytest.mark.parametrize(
    ("mode", "cut"),
    [
        (AutoresetMode.NEXT_STEP, False),
        (AutoresetMode.NEXT_STEP, True),
        (AutoresetMode.SAME_STEP, True),
    ],
)
def test_q_is_exact_with_masks_truncation_and_autoreset(mode, cut, chain):
    masks = np.array([[1, 1, 1], [1, 1, 0]], dtype=bool)  # The best reward is out of bounds.
    envs = SyncVectorEnv([lambda: chain(REWARDS, masks, cut)] * 4, autoreset_mode=mode)
    agent = DiscreteSAC(envs, temperature=0.8, gamma=0.9, **SMALL).learn(700)
    exact = REWARDS + np.array([[0.9 * 0.8 * logsumexp(REWARDS[1, :2] / 0.8)], [0]])
    assert_allclose(agent.q_values(STATES)[masks], exact[masks], atol=0.05)
    policy = softmax(np.where(masks, exact, -np.inf) / 0.8, axis=1)
    assert_allclose(agent.policy_table(), policy, atol=0.02)


def test_the_lower_twin_does_not_underestimate_noisy_rewards(chain):
    envs = SyncVectorEnv([lambda: chain(REWARDS / 4, noise=1.0)] * 64)
    agent, errors = DiscreteSAC(envs, 1.0, gamma=1.0, net_arch=[16]).learn(4_000), []
    exact = REWARDS / 4 + np.array([[logsumexp(REWARDS[1] / 4)], [0]])
    agent.learn(2_000, callback=lambda _: errors.append(agent.q_values(STATES) - exact))
    # Taking the lower of two noisy samples would cost 0.56 a step.
    assert abs(np.mean(errors)) < 0.08


def test_one_legal_action_gives_finite_weights_and_no_entropy(chain):
    agent = DiscreteSAC(chain(REWARDS, [[0, 1, 0], [1, 0, 0]]), **SMALL).learn(210)
    assert all(weights.isfinite().all() for weights in agent.learner.sac.parameters())
    assert agent.policy_table().tolist() == [[0, 1, 0], [1, 0, 0]]
    assert set(agent.history["entropy"]) == {0}


def test_two_thousand_actions(chain):
    agent = DiscreteSAC(chain(np.random.default_rng(0).normal(size=(2, 2_000))), **SMALL)
    assert_allclose(agent.learn(110).policy_table().sum(axis=1), 1, atol=1e-12)


def test_the_temperature_is_fixed_unless_it_is_tuned_to_a_reachable_target(chain):
    assert DiscreteSAC(chain(REWARDS), 0.7, **SMALL).learn(120).temperature == 0.7
    tuned = DiscreteSAC(chain(REWARDS), target_entropy=0.4, learning_rate=0.02, **SMALL)
    assert np.mean(tuned.learn(700).history["entropy"][-100:]) == pytest.approx(0.4, abs=0.03)


def test_auto_stops_at_twice_the_default_temperature_on_other_environments(chain):
    default, auto, aimed = (
        DiscreteSAC(chain([[1, -1], [1, -1]]), learning_rate=0.1, **SMALL, **tuning).learn(200)
        for tuning in ({}, {"temperature": "auto"}, {"target_entropy": np.log(2) / 2})
    )
    assert auto.temperature == pytest.approx(2 * default.temperature)
    assert aimed.temperature > 3 * default.temperature


def test_log_rewards_with_one_hot_observations():
    envs = gym.make_vec("RSAReferential-v0", num_envs=64, observation="one_hot")
    assert regret(envs, DiscreteSAC(envs).learn(4_000).policy_table()) < 0.01


def test_large_dense_observations():
    embeddings = np.random.default_rng(0).normal(0, 30, (4, 128)).astype(np.float32)
    envs = gym.wrappers.vector.TransformObservation(
        gym.make_vec("RSAReferential-v0", num_envs=64, autoreset_mode=AutoresetMode.NEXT_STEP),
        lambda meanings: embeddings[meanings],
        gym.spaces.Box(-np.inf, np.inf, (64, 128)),
        gym.spaces.Box(-np.inf, np.inf, (128,)),
    )
    policy = DiscreteSAC(envs, **SMALL).learn(4_000).action_probabilities(embeddings)
    assert regret(envs.unwrapped, policy) < 0.02


def test_small_rewards_are_learned_and_generalise_from_features():
    game = grammar_game({name: [f"{name}{value}" for value in range(4)] for name in "abc"})
    settings = {"game": game, "observation": "features", "reward": "probability", "held_out": 0.25}
    settings["reward_floor"] = -1
    agent = DiscreteSAC(gym.make_vec("RSASentence-v0", 256, **settings), 0.05).learn(20_000)
    assert regret(gym.make("RSASentence-v0", split="held_out", **settings), agent) < 0.15


def test_a_learning_listener_is_followed_and_not_taught_to_babble():
    envs = gym.make_vec(
        "RSAReferential-v0", num_envs=64, listener="learning", observation="one_hot"
    )
    policy = DiscreteSAC(envs).learn(6_000).policy_table()
    assert regret(envs, policy) < 0.01
    assert success(envs, policy) > 0.45  # Chance is 0.25.


def test_context_generalises_to_held_out_scenes():
    agent = DiscreteSAC(gym.make_vec("RSAContext-v0", num_envs=256)).learn(7_000)
    assert regret(gym.make("RSAContext-v0", split="held_out"), agent.action_probabilities) < 0.05


def test_repeated_beats_any_speaker_that_ignores_feedback():
    envs = gym.make_vec("RSARepeated-v0", num_envs=256)
    agent, dynamics = DiscreteSAC(envs).learn(10_000), envs.unwrapped.dynamics
    rounds = dynamics.success_by_round(agent.action_probabilities)
    assert rounds[0] < rounds[2] < rounds[-1]
    assert rounds.mean() > dynamics.best_blind_success(0.0)


def test_continuous_nears_the_best_squashed_gaussian():
    envs = gym.make_vec("RSAContinuous-v0", num_envs=256, dimensions=1)
    floor = envs.unwrapped.dynamics.best_gaussian_regret(1.0)
    assert regret(envs, SAC(envs).learn(14_000).log_density) < floor + 0.02


def draws(agent, state, count=4_000):
    return agent.predict(np.tile(STATES[state], (count, 1)))[0]


def test_the_deviation_follows_the_state(bowls):
    agent = SAC(SyncVectorEnv([bowls] * 16), 1.0, batch_size=128).learn(4_000)
    for state in (0, 1):
        assert_allclose(draws(agent, state).mean(axis=0), bowls.centres[state], atol=0.15)
        assert_allclose(draws(agent, state).std(axis=0), bowls.widths[state], rtol=0.25)


def test_a_constant_deviation_is_learned_but_ignores_the_state(bowls):
    actor = SAC(bowls(), 1.0, constant_deviation=True, **SMALL).learn(200).learner.sac.actor
    (mean,), (log_deviation,) = actor.gaussian(torch.eye(2)[None])
    assert (mean[0] != mean[1]).all()
    assert (log_deviation[0] == log_deviation[1]).all()
    assert (log_deviation < 0).all()


def test_the_density_integrates_to_one_on_uneven_bounds_and_describes_the_draws(bowls):
    agent = SAC(bowls(), 1.0, **SMALL).learn(200)
    nodes, weights = np.polynomial.legendre.leggauss(150)
    points = np.stack(np.meshgrid(3.5 * (nodes + 1), (nodes - 1) / 2), axis=-1).reshape(-1, 2)
    density = np.exp(agent.log_density(np.tile(STATES[0], (len(points), 1)), points))
    mass = density * np.outer(weights, weights).ravel() * 3.5 / 2
    assert mass.sum() == pytest.approx(1, abs=1e-3)
    assert_allclose(mass @ points, draws(agent, 0).mean(axis=0), atol=0.06)
    assert agent.log_density(STATES[0], [7.1, -0.5]) == -np.inf
    assert np.isfinite(agent.log_density(STATES[0], [7.0, -1.0]))
