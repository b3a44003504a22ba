"""Show that DiscreteSAC solves CartPole with its defaults.

python scripts/cartpole.py

Each seed trains until 30 greedy episodes all last to the time limit, and is then scored on 100
new ones. CartPole-v1 counts as solved at a mean return of 475.
"""

import gymnasium as gym
from returns import mean_return

from sacrsa_agents import DiscreteSAC

TASK, SEEDS, MOST_STEPS = "CartPole-v1", range(5), 50_000


def main() -> None:
    print("| Seed | Steps | Mean return of 100 episodes |\n|---|---|---|")
    for seed in SEEDS:
        agent = DiscreteSAC(gym.make(TASK), seed=seed)
        while agent.num_timesteps < MOST_STEPS:
            if mean_return(agent.learn(1_000), TASK, episodes=30, seed=1_000) == 500:
                break
        print(f"| {seed} | {agent.num_timesteps:,} | {mean_return(agent, TASK):.1f} |", flush=True)


if __name__ == "__main__":
    main()
