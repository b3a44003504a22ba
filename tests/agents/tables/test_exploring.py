"""Problems that need deep exploration, care with luck, or forgetting."""

import itertools

import gymnasium as gym
import numpy as np
import pytest

from sacrsa_agents import DiscreteSAC
from sacrsa_gym import Game, regret


class DeepSea(gym.Env):
    """Only `depth` costly moves in a row reach the prize (Osband et al., 2019)."""

    def __init__(self, depth, noise):
        self.depth, self.noise, self.metadata = depth, noise, {"gamma": 1}
        self.observation_space = gym.spaces.Discrete(depth * (depth + 1) + 1)
        self.action_space = gym.spaces.Discrete(2)
        self.rightwards = np.random.default_rng(0).integers(2, size=(depth, depth))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.row = self.column = 0
        return 0, {}

    def step(self, action):
        right = action == self.rightwards[self.row, self.column]
        self.row, self.column = self.row + 1, max(self.column + (1 if right else -1), 0)
        ended = self.row == self.depth
        reward = (self.column == self.depth) - 0.01 * right / self.depth
        reward += ended * self.noise * self.np_random.normal()
        return self.row * self.depth + self.column, reward, ended, False, {}


@pytest.mark.parametrize("noise", [0, 0.1])
def test_one_path_in_a_million_is_found(noise):
    def finds_it(**settings):
        sea = DeepSea(20, noise)
        greedy = DiscreteSAC(sea, **settings).learn(8000).policy_table().argmax(axis=-1)
        return all(greedy[21 * row] == sea.rightwards[row, row] for row in range(20))

    assert finds_it()
    assert not finds_it(explore=False)


def test_four_word_conjunctions_are_learned_from_right_and_wrong_guesses():
    objects = np.array(list(itertools.product([0, 1], repeat=4)))
    game = Game(np.vstack([objects.T, 1 - objects.T]))
    envs = gym.make_vec(
        "RSASequence-v0", 256, game=game, reward="success", max_utterances=4, word_cost=0.02
    )
    assert regret(envs, DiscreteSAC(envs, 0.01).learn(40_000)) < 0.06  # Uniform has 0.9.


def test_the_few_good_branches_of_a_wide_tree_get_the_visits():
    envs = gym.make_vec("RSASequence-v0", 256, game=Game.random(30, 8))
    agent = DiscreteSAC(envs).learn(40_000)  # Trying every action would take 700,000 steps.
    assert regret(envs, agent) < 0.2


def test_a_lucky_success_is_not_believed():
    envs = gym.make_vec("RSAReferential-v0", 1000, game=Game.random(200, 200), reward="success")
    agent = DiscreteSAC(envs, 0.01)
    uniform = regret(envs, agent)
    assert regret(envs, agent.learn(60_000)) < 0.92 * uniform
    assert regret(envs, DiscreteSAC(envs, 0.01, shrink=False).learn(60_000)) > 0.92 * uniform


def test_a_drifting_listener_is_followed_by_forgetting():
    def mean_regret(**settings):
        listener = {"kind": "drifting", "period": 1000}
        envs = gym.make_vec(
            "RSAReferential-v0", 16, game=Game(np.eye(6)), listener=listener, reward="probability"
        )
        agent = DiscreteSAC(envs, 0.05, **settings).learn(4800)
        return np.mean([regret(envs, agent.learn(1008)) for _ in range(4)])

    assert mean_regret() < 0.01
    assert mean_regret(learning_rate=0) > 0.2
