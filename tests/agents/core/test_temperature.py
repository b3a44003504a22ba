"""The default temperature, on environments that declare none."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.wrappers import TransformReward

from sacrsa_agents import DiscreteSAC
from sacrsa_agents.baselines import DQN, PPO

TAXI = next(name for name in gym.registry if name.startswith("Taxi"))


def greedy_return(env, agent):
    """The exact mean return within the time limit, from the environment's table of moves."""
    moves, greedy = env.unwrapped.P, agent.policy_table().argmax(axis=-1)
    rows = [(state, *move) for state in moves for move in moves[state][greedy[state]]]
    states, chances, after, rewards, ends = map(np.array, zip(*rows, strict=True))
    values = np.zeros(len(moves))
    for _ in range(env.spec.max_episode_steps or 200):
        values = np.bincount(states, chances * (rewards + ~ends * values[after]))
    return values @ env.unwrapped.initial_state_distrib


@pytest.mark.parametrize(
    ("name", "steps", "least"),
    [("FrozenLake-v1", 50_000, 0.7), (TAXI, 30_000, 7), ("CliffWalking-v1", 5_000, -13)],
)
def test_the_default_solves_toy_text(name, steps, least):
    env = gym.make(name)
    assert greedy_return(env, DiscreteSAC(env).learn(steps)) >= least


@pytest.mark.parametrize("temperature", [None, "auto"])
@pytest.mark.parametrize("name", ["FrozenLake-v1", "CliffWalkingSlippery-v1"])
def test_the_unit_of_reward_changes_nothing(name, temperature):
    small, large = (
        DiscreteSAC(TransformReward(gym.make(name), lambda r, k=k: k * r), temperature).learn(1500)
        for k in (0.001, 1000)
    )
    assert large.temperature == pytest.approx(1e6 * small.temperature)
    np.testing.assert_allclose(large.policy_table(), small.policy_table(), atol=1e-6)


@pytest.mark.parametrize("cls", [PPO, DQN])
def test_the_unit_of_reward_changes_nothing_for_baselines(cls, tmp_path):
    cliffs = [gym.make_vec("CliffWalking-v1", 16) for _ in range(2)]
    small, large = (
        cls(gym.wrappers.vector.TransformReward(envs, lambda r, k=k: k * r)).learn(500)
        for envs, k in zip(cliffs, (2.0**-10, 2.0**10), strict=True)
    )
    large.save(tmp_path / "agent")
    loaded = cls.load(tmp_path / "agent", cliffs[1])
    np.testing.assert_allclose(loaded.policy_table(), small.policy_table(), atol=1e-3)
    if cls is DQN:  # Early rewards must not keep an early scale. Steps pay -1 or -100.
        stored = small.model.replay_buffer.rewards[: small.model.replay_buffer.size()]
        assert set((stored / stored.max()).round(3).flat) == {1, 100}


@pytest.mark.parametrize("cls", [DiscreteSAC, PPO])
def test_the_default_is_a_twentieth_of_a_steady_reward_and_1_in_our_environments(cls):
    steady = TransformReward(gym.make("FrozenLake-v1"), lambda _: -40.0)
    assert cls(steady).learn(256).temperature == pytest.approx(2)
    assert cls(steady, 0.3).learn(256).temperature == 0.3
    assert cls(gym.make("sacrsa_gym:RSAReferential-v0")).learn(256).temperature == 1


@pytest.mark.parametrize("shift", [100, -1e4])
def test_a_shift_of_all_rewards_does_not_drown_their_differences(shift):
    bandit = TransformReward(
        gym.make("sacrsa_gym:RSAReferential-v0", reward="success"), lambda r: r + shift
    )
    bandit.metadata = {}
    assert DiscreteSAC(bandit).learn(500).temperature == pytest.approx(0.05)


def test_the_default_stops_moving():
    agent = DiscreteSAC(gym.make("CliffWalkingSlippery-v1")).learn(1200)
    assert agent.temperature == agent.learn(1000).temperature


def test_a_target_that_ending_the_episode_puts_out_of_reach_is_refused():
    envs = gym.make_vec("sacrsa_gym:RSASequence-v0", 64)
    with pytest.raises(ValueError, match="rewards no longer matter"):
        DiscreteSAC(envs, target_entropy=0.98 * np.log(6)).learn(20_000)
