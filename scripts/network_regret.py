"""How near the networks come to each environment's optimum, with their defaults.

python scripts/network_regret.py
"""

from collections.abc import Iterator
from typing import Any

import gymnasium as gym
import numpy as np
from returns import over_seeds

from sacrsa_agents import SAC, DiscreteSAC
from sacrsa_gym import BayesianSpeaker, Game, regret

SEEDS, COPIES = range(5), 256
Line = tuple[str, int, str, str]


def trained(kind: Any, task: str, steps: int, settings: Any = None, **arguments: Any) -> Any:
    """One agent with a run for each seed."""
    settings = {"seed": SEEDS, **(settings or {})}
    envs = gym.make_vec(task, num_envs=len(settings["seed"]) * COPIES, **arguments)
    return kind(envs, **settings).learn(steps)


def one_hot_regrets(game: Any, steps: int, **settings: Any) -> Any:
    arguments = {"game": game, "observation": "one_hot"}
    agent = trained(DiscreteSAC, "RSAReferential-v0", steps, settings, **arguments)
    return regret(agent.env, agent)


def context_regrets(steps: int, **settings: Any) -> Any:
    agent = trained(DiscreteSAC, "RSAContext-v0", steps, settings)
    return regret(gym.make("RSAContext-v0", split="held_out"), agent)


def lines() -> Iterator[Line]:
    games = ("`example`", "example", 10_000), ("50×40", Game.random(50, 40), 70_000)
    for name, game, steps in games:
        regrets = one_hot_regrets(game, steps)
        yield f"Referential, one-hot, {name}", steps, "regret", over_seeds(regrets, 4)

    yield "Context", 20_000, "regret on held-out scenes", over_seeds(context_regrets(20_000), 4)

    agent = trained(SAC, "RSAContinuous-v0", steps := 30_000)
    floor = agent.env.unwrapped.dynamics.best_gaussian_regret(1.0)
    measure = f"regret above the best squashed Gaussian's {floor:.4f}"
    yield "Continuous", steps, measure, over_seeds(regret(agent.env, agent) - floor, 4)

    agent, env = trained(DiscreteSAC, "RSARepeated-v0", steps), gym.make("RSARepeated-v0")
    dynamics = env.unwrapped.dynamics
    policies = [lambda *seen, run=run: agent.action_probabilities(*seen)[run] for run in SEEDS]
    rounds = np.array([dynamics.success_by_round(policy) for policy in policies])
    for index in (0, 1, 4, 9):
        yield "Repeated", steps, f"success in round {index + 1}", over_seeds(rounds[:, index], 3)
    yield "Repeated", steps, "success in all rounds", over_seeds(rounds.mean(axis=1), 3)
    bayesian = dynamics.success(BayesianSpeaker(env, 1.0).action_probabilities)
    yield "Repeated", 0, "the same for `BayesianSpeaker`", f"{bayesian:.3f}"
    blind = dynamics.best_blind_success(0.0)
    yield "Repeated", 0, "the most that ignoring feedback can reach", f"{blind:.3f}"


if __name__ == "__main__":
    print("| Environment | Steps | Measure | Mean (range) |\n|---|---|---|---|")
    for name, steps, measure, figure in lines():
        print(f"| {name} | {f'{steps:,}' if steps else ''} | {measure} | {figure} |", flush=True)
