"""Hold SAC against Stable-Baselines3's SAC on Pendulum, over five seeds.

python scripts/pendulum.py

SB3 has its own defaults, but for 64×64 layers and the learning rate that RL Zoo gives Pendulum.
"""

import gymnasium as gym
import stable_baselines3 as sb3
from returns import mean_return, over_seeds

from sacrsa_agents import SAC

TASK, SEEDS, STEPS = "Pendulum-v1", range(5), 8_000

AGENTS = {
    "`SAC`, defaults": lambda env, seed: SAC(env, seed=seed),
    "`SAC`, SB3's settings": lambda env, seed: SAC(
        env, "auto", seed, learning_rate=1e-3, tau=0.005
    ),
    "SB3's SAC": lambda env, seed: sb3.SAC(
        "MlpPolicy", env, learning_rate=1e-3, policy_kwargs={"net_arch": [64, 64]}, seed=seed
    ),
}


def main() -> None:
    print(f"| Agent | Mean return after {STEPS:,} steps |\n|---|---|")
    for name, make in AGENTS.items():
        returns = [mean_return(make(gym.make(TASK), seed).learn(STEPS), TASK) for seed in SEEDS]
        print(f"| {name} | {over_seeds(returns, 1)} |", flush=True)


if __name__ == "__main__":
    main()
