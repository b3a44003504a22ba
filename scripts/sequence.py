"""DiscreteSAC's regret and Q on RSASequence-v0, with default settings: the worst of five seeds."""

import gymnasium as gym
import numpy as np

from sacrsa_agents import DiscreteSAC
from sacrsa_gym import optimum, regret
from sacrsa_gym.envs.policy_iteration import END

SEEDS = range(5)
STEPS = {"literal": 5_000, "pragmatic": 5_000, "unknown": 5_000, "noisy": 500_000}


def optimal_visits(envs: gym.vector.VectorEnv) -> np.ndarray:
    """`[state, action]`: the share of the optimal policy's steps."""
    model, policy = envs.unwrapped.dynamics.model, optimum(envs).policy
    going_on, visits, present = model.successors != END, np.zeros_like(policy), model.starts
    for _ in range(model.horizon):
        moves = present[:, None] * policy
        visits += moves
        present = np.bincount(model.successors[going_on], moves[going_on], len(present))
    return visits / visits.sum()


print("| Listener | Steps | Regret | Mean Q error | Largest Q error |\n|---|---|---|---|---|")
for listener, steps in STEPS.items():
    envs = gym.make_vec("RSASequence-v0", 64 * len(SEEDS), listener=listener)
    agent = DiscreteSAC(envs, seed=SEEDS).learn(steps)
    visits = optimal_visits(envs)
    errors = np.abs(agent.q_values(np.arange(len(visits))) - optimum(envs).q)
    worst = regret(envs, agent).max()
    mean, largest = (errors * visits).sum(axis=(1, 2)).max(), errors[:, visits > 1e-4].max()
    print(f"| {listener} | {steps:,} | {worst:.4f} | {mean:.4f} | {largest:.4f} |")
