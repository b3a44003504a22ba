"""The defaults on Gymnasium's toy-text and classic-control tasks.

python scripts/gymnasium_tasks.py [TASK ...]

The score is the mean return of 100 greedy episodes. Returns on CartPole do not rise steadily, so
there each seed is scored as soon as 30 other greedy episodes all last to the time limit.
"""

import sys
from typing import Any

import gymnasium as gym
import numpy as np
from returns import mean_returns, over_seeds

from sacrsa_agents import SAC, DiscreteSAC

CASES = [  # The task, the agent, its temperature, the steps and the count of seeds.
    ("FrozenLake-v1", DiscreteSAC, None, 50_000, 5),
    ("Taxi-v4", DiscreteSAC, None, 50_000, 5),
    ("CliffWalking-v1", DiscreteSAC, None, 50_000, 5),
    ("CartPole-v1", DiscreteSAC, None, 50_000, 5),
    ("Pendulum-v1", SAC, None, 8_000, 5),
    ("Acrobot-v1", DiscreteSAC, None, 25_000, 3),
    ("Acrobot-v1", DiscreteSAC, "auto", 25_000, 3),
]


def until_balanced(agent: Any, task: str, most_steps: int) -> tuple[str, Any]:
    """The steps that each run needed, and its score at that time."""
    steps, returns = np.zeros((2, len(agent.temperature)))
    while not steps.all():
        trial = mean_returns(agent.learn(1_000), task, episodes=30, seed=1_000)
        stopping = (steps == 0) & ((trial == 500) | (agent.num_timesteps >= most_steps))
        if stopping.any():
            steps[stopping] = agent.num_timesteps
            returns[stopping] = mean_returns(agent, task)[stopping]
    return over_seeds(steps, 0), returns


def main() -> None:
    print("| Task | Temperature | Seeds | Steps | Return |\n|---|---|---|---|---|")
    for task, kind, temperature, steps, seeds in CASES:
        if task not in (sys.argv[1:] or [task]):
            continue
        envs = gym.make_vec(task, num_envs=seeds, vectorization_mode="sync")
        agent = kind(envs, temperature, range(seeds))
        if task == "CartPole-v1":
            taken, returns = until_balanced(agent, task, steps)
        else:
            taken, returns = f"{steps:,}", mean_returns(agent.learn(steps), task)
        reached = f"{temperature or 'default'}, {np.median(agent.temperature):.2g}"
        print(f"| {task} | {reached} | {seeds} | {taken} | {over_seeds(returns, 2)} |", flush=True)


if __name__ == "__main__":
    main()
