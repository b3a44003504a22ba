"""DiscreteSAC's tables on hard problems, with and without each of their additions: mean regrets.

python scripts/hard_tables.py
"""

import itertools

import gymnasium as gym
import numpy as np

from sacrsa_agents import DiscreteSAC
from sacrsa_gym import Game, regret

SEEDS = range(3)
SETTINGS = {
    "default": {},
    "`explore=False`": {"explore": False},
    "`shrink=False`": {"shrink": False},
}
OBJECTS = np.array(list(itertools.product([0, 1], repeat=4)))
FEATURES = Game(np.vstack([OBJECTS.T, 1 - OBJECTS.T]))  # Each word names one value of a feature.
PROBLEMS = {  # Each with its environment, that one's arguments, its temperature and its steps.
    "200×200, `success`": (
        "RSAReferential-v0",
        {"game": Game.random(200, 200), "reward": "success"},
        0.01,
        60_000,
    ),
    "Four-word conjunctions, `success`": (
        "RSASequence-v0",
        {"game": FEATURES, "reward": "success", "max_utterances": 4, "word_cost": 0.02},
        0.01,
        100_000,
    ),
    "Three words of 50×40": ("RSASequence-v0", {"game": Game.random(50, 40)}, 1.0, 500_000),
}


def main() -> None:
    print(f"| Problem | Temperature | Steps | Uniform | {' | '.join(SETTINGS)} |\n{'|---' * 7}|")
    for name, (env_id, arguments, temperature, steps) in PROBLEMS.items():
        envs = gym.make_vec(env_id, 256, **arguments)
        regrets = [regret(envs, DiscreteSAC(envs, temperature))]
        for settings in SETTINGS.values():
            agents = (DiscreteSAC(envs, temperature, seed, **settings) for seed in SEEDS)
            regrets.append(np.mean([regret(envs, agent.learn(steps)) for agent in agents]))
        cells = " | ".join(f"{one:.3f}" for one in regrets)
        print(f"| {name} | {temperature:g} | {steps:,} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
