"""Every agent learns something from every kind of listener."""

import gymnasium as gym
import pytest

from sacrsa_agents import SAC, SACRSA, DiscreteSAC
from sacrsa_agents.baselines import A2C, DQN, PPO, SB3SAC, MaskablePPO
from sacrsa_gym import normalise, regret
from sacrsa_gym.listeners import LISTENERS

CHANGING = ["learning", "mirror"]
FIXED = [*(kind for kind in LISTENERS if kind not in CHANGING), lambda game: normalise(game.truth)]
SMALL = {"net_arch": [8], "batch_size": 32, "learning_rate": 0.02}


@pytest.mark.parametrize("listener", FIXED + CHANGING)
@pytest.mark.parametrize("cls", [DiscreteSAC, SACRSA])
def test_tables_reach_the_optimum(cls, listener):
    envs = gym.make_vec("RSAReferential-v0", 64, listener=listener)
    agent = cls(envs).learn(100 if (cls, listener) == (SACRSA, "mirror") else 20_000)
    assert regret(envs, agent.policy_table()) < 0.02


@pytest.mark.parametrize("listener", FIXED + CHANGING)
@pytest.mark.parametrize("cls", [DiscreteSAC, PPO, MaskablePPO, A2C, DQN])
def test_networks_improve(cls, listener):
    envs = gym.make_vec("RSAReferential-v0", 64, listener=listener, observation="one_hot")
    agent = cls(envs)
    untrained = agent.policy_table()
    assert regret(envs, agent.learn(2048).policy_table()) < regret(envs, untrained)


@pytest.mark.parametrize("listener", FIXED)
@pytest.mark.parametrize("cls", [SAC, SB3SAC])
def test_continuous_agents_improve(cls, listener):
    envs = gym.make_vec("RSAContinuous-v0", 16, listener=listener, dimensions=1, effort=5)
    agent = cls(envs, learning_starts=64, gradient_steps=2, **SMALL)
    untrained = regret(envs, agent.log_density)
    assert regret(envs, agent.learn(320).log_density) < untrained
