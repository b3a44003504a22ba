"""Every agent learns most of what there is to learn, from every kind of listener."""

import gymnasium as gym
import pytest

from sacrsa_agents import SAC, SACRSA, DiscreteSAC
from sacrsa_agents.baselines import A2C, DQN, PPO, SB3SAC, MaskablePPO
from sacrsa_gym import normalise, regret
from sacrsa_gym.listeners import LISTENERS

CHANGING = ["learning", "mirror", "drifting"]
FIXED = [*(kind for kind in LISTENERS if kind not in CHANGING), lambda game: normalise(game.truth)]
SMALL = {"net_arch": [16], "batch_size": 64, "learning_rate": 0.02, "gradient_steps": 2}
QUICK_PPO = {"n_steps": 2, "batch_size": 128, "learning_rate": 0.3}


def make(name, copies, listener, **settings):
    if listener == "latent":
        settings["game"] = "scope"
    if listener == "drifting":  # Tables see one swap, with time to follow it.
        listener = {"kind": listener, "period": 11_000}
    return gym.make_vec(name, copies, listener=listener, **settings)


@pytest.mark.parametrize("listener", FIXED + CHANGING)
@pytest.mark.parametrize("cls", [DiscreteSAC, SACRSA])
def test_tables_reach_the_optimum(cls, listener):
    envs = make("RSAReferential-v0", 64, listener)
    agent = cls(envs).learn(100 if (cls, listener) == (SACRSA, "mirror") else 20_000)
    assert regret(envs, agent) < 0.02


@pytest.mark.parametrize("listener", FIXED + CHANGING)
@pytest.mark.parametrize(
    ("cls", "settings"),
    [(DiscreteSAC, {}), (PPO, QUICK_PPO), (MaskablePPO, QUICK_PPO), (A2C, {}), (DQN, {})],
)
def test_networks_lose_most_of_their_regret(cls, settings, listener):
    observation = "one_hot" if cls is DiscreteSAC else "index"
    envs = make("RSAReferential-v0", 64, listener, observation=observation)
    agent = cls(envs, **settings)
    untrained = regret(envs, agent)
    assert regret(envs, agent.learn(2048)) < min(0.25, untrained / 5)


@pytest.mark.parametrize("listener", FIXED)
@pytest.mark.parametrize("cls", [SAC, SB3SAC])
def test_continuous_agents_lose_most_of_their_regret(cls, listener):
    envs = make("RSAContinuous-v0", 16, listener, dimensions=1, effort=5)
    agent = cls(envs, learning_starts=64, **SMALL)
    untrained = regret(envs, agent)
    assert regret(envs, agent.learn(800)) < untrained / 5
