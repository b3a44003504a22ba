"""Does SAC do worse when its deviation is the same in every state?

python scripts/constant_deviation.py

On RSAContinuous-v0 the answer is exact. Its five vowels need about the same precision, and the
meanings of the game `example` do not: some have one word, and others several.
"""

from typing import Any

import gymnasium as gym
from network_regret import SEEDS, trained
from returns import mean_returns, over_seeds

from sacrsa_agents import SAC
from sacrsa_gym import regret


def exact_regrets(constant: bool, **arguments: str) -> str:
    agent = trained(SAC, "RSAContinuous-v0", 15_000, {"constant_deviation": constant}, **arguments)
    return over_seeds(regret(agent.env, agent), 3)


def pendulum_returns(constant: bool) -> str:
    envs = gym.make_vec("Pendulum-v1", num_envs=len(SEEDS))
    agent = SAC(envs, seed=SEEDS, constant_deviation=constant).learn(3_000)
    return over_seeds(mean_returns(agent, "Pendulum-v1"), 1)


MEASURES: list[tuple[str, Any, dict[str, str]]] = [
    ("Regret, vowels", exact_regrets, {}),
    ("Regret, `example`", exact_regrets, {"game": "example"}),
    ("Pendulum return", pendulum_returns, {}),
]

if __name__ == "__main__":
    print("| Measure | Deviation depends on the state | Constant deviation |\n|---|---|---|")
    for name, measure, arguments in MEASURES:
        cells = [measure(constant, **arguments) for constant in (False, True)]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
