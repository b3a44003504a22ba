"""Learned Q against soft value iteration, through every way of stepping an environment."""

import tracemalloc
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv
from hypothesis import given, settings
from hypothesis import strategies as st

from sacrsa_agents import DiscreteSAC
from sacrsa_agents.core.transitions import Transitions
from sacrsa_gym import Game, optimum, regret


def q_error(agent, maze):
    learned = agent.q_values(np.arange(len(maze.moves)) + 10)
    return np.abs(learned - maze.exact_q(agent.temperature, agent.gamma))[maze.masks].max()


@settings(max_examples=12, derandomize=True, deadline=None)
@given(st.integers(0, 999), st.floats(0.05, 20), st.floats(0, 0.6))
def test_q_is_exact_under_masks_truncation_and_termination(maze, seed, temperature, gamma):
    agent = DiscreteSAC(maze(seed), temperature, gamma=gamma).learn(400)
    assert q_error(agent, maze(seed)) < 1e-9
    assert not agent.policy_table()[~maze(seed).masks].any()


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("vector", [SyncVectorEnv, AsyncVectorEnv])
def test_every_autoreset_mode_gives_the_exact_q(maze, vector, mode):
    envs = vector([partial(maze, 3)] * 2, autoreset_mode=mode)
    agent = DiscreteSAC(envs, gamma=0.6).learn(300)
    envs.close()
    assert q_error(agent, maze(3)) < 1e-9
    assert agent.learner.buffer.counts.sum() == agent.num_timesteps
    assert agent.num_timesteps in (300, 301)


@pytest.mark.parametrize("mode", AutoresetMode)
def test_native_dummy_steps_are_neither_learned_nor_counted(mode):
    envs = gym.make_vec("RSAReferential-v0", 8, autoreset_mode=mode)
    agent = DiscreteSAC(envs).learn(200)
    np.testing.assert_allclose(agent.q_values(np.arange(4)), optimum(envs).q)
    assert agent.num_timesteps == agent.learner.buffer.counts.sum() == 200


def test_random_moves_are_averaged(maze):
    slippery = maze(3, slip=0.4)
    agent = DiscreteSAC(slippery, temperature=3, gamma=0.6).learn(8000)
    assert q_error(agent, slippery) < 0.1 * q_error(agent, maze(3))


def test_a_polyak_target_lags_and_then_arrives(maze):
    agent = DiscreteSAC(maze(3), 1.0, gamma=0.6, tau=0.2, gradient_steps=1, train_freq=4).learn(40)
    assert q_error(agent, maze(3)) > 0.01
    assert q_error(agent.learn(800), maze(3)) < 1e-4


class TwoDoors(gym.Env):
    """Both actions lead to one room, whose prize of 10 is masked after the second."""

    observation_space = gym.spaces.Discrete(2)
    action_space = gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.mask = None
        return 0, {}

    def step(self, action):
        if self.mask is None:
            self.mask = np.array([1, action == 0], dtype=np.int8)
            return 1, 0.0, False, False, {"action_mask": self.mask}
        assert self.mask[action]
        return 1, 10.0 * action, True, False, {"action_mask": np.zeros(2, dtype=np.int8)}


def test_the_backup_uses_the_mask_of_that_visit():
    agent = DiscreteSAC(TwoDoors(), 1.0, gamma=1).learn(200)
    np.testing.assert_allclose(agent.q_values(0), [np.logaddexp(0, 10), 0])


@pytest.mark.parametrize("mode", AutoresetMode)
def test_sequences_reach_the_optimum(mode):
    envs = gym.make_vec("RSASequence-v0", 64, autoreset_mode=mode)
    assert regret(envs, DiscreteSAC(envs).learn(20_000).policy_table()) < 0.02


def test_the_learner_fits_transitions_that_it_did_not_choose():
    learner = DiscreteSAC(gym.make("RSAReferential-v0")).learner
    states, actions, runs = np.array([3, 3, 1]), np.array([0, 0, 4]), np.zeros(3, dtype=int)
    rewards, ended = np.array([1.0, 2.0, -5.0]), np.ones(3, dtype=bool)
    learner.store(Transitions(states, actions, rewards, states, ended, None, None, runs))
    learner.update(3)
    assert learner.q_values(np.array([3]))[0, 0].tolist() == [1.5, -5, -5, -5, -5]


def test_memory_follows_the_states_visited():
    envs = gym.make_vec("RSASequence-v0", 64, game=Game.random(60, 20), max_utterances=3)
    dense_table = 8 * envs.single_observation_space.n * envs.single_action_space.n
    envs.reset(seed=0)
    tracemalloc.start()
    DiscreteSAC(envs).learn(1000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < dense_table / 4
