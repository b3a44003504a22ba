"""Stable-Baselines3's algorithms behind our agents' interface, set up for our objective."""

from sacrsa_agents.baselines.off_policy import DQN, SB3SAC
from sacrsa_agents.baselines.on_policy import A2C, PPO, MaskablePPO
from sacrsa_agents.baselines.vec_env import SB3VecEnv

__all__ = ["A2C", "DQN", "PPO", "SB3SAC", "MaskablePPO", "SB3VecEnv"]
