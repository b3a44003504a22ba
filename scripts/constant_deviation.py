"""Does SAC do worse when its deviation is the same in every state?

python scripts/constant_deviation.py

On RSAContinuous-v0 the answer is exact. Its five vowels need about the same precision, and the
meanings of the game `example` do not: some have one word, and others several.
"""

import gymnasium as gym
from returns import mean_return, over_seeds

from sacrsa_agents import SAC
from sacrsa_gym import regret

SEEDS = range(5)


def exact_regret(seed: int, constant: bool, **arguments: str) -> float:
    envs = gym.make_vec("RSAContinuous-v0", num_envs=256, **arguments)
    agent = SAC(envs, seed=seed, constant_deviation=constant).learn(30_000)
    return float(regret(envs, agent.log_density))


def pendulum_return(seed: int, constant: bool) -> float:
    agent = SAC(gym.make("Pendulum-v1"), seed=seed, constant_deviation=constant)
    return mean_return(agent.learn(5_000), "Pendulum-v1")


MEASURES = [
    ("Regret, vowels", exact_regret, {}, 3),
    ("Regret, `example`", exact_regret, {"game": "example"}, 3),
    ("Pendulum return", pendulum_return, {}, 1),
]


def main() -> None:
    print("| Measure | Deviation depends on the state | Constant deviation |\n|---|---|---|")
    for name, measure, arguments, digits in MEASURES:
        cells = [
            over_seeds([measure(seed, constant, **arguments) for seed in SEEDS], digits)
            for constant in (False, True)
        ]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
