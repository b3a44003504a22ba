"""How near the neural agents come to each environment's optimum, with their defaults.

python scripts/neural_environments.py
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


def trained(kind: Any, task: str, steps: int, **arguments: Any) -> list[Any]:
    envs = gym.make_vec(task, num_envs=COPIES, **arguments)
    return [kind(envs, seed=seed).learn(steps) for seed in SEEDS]


def referential(name: str, game: Any, steps: int) -> Iterator[Line]:
    agents = trained(DiscreteSAC, "RSAReferential-v0", steps, game=game, observation="one_hot")
    regrets = [regret(agent.env, agent.policy_table()) for agent in agents]
    yield f"Referential, one-hot, {name}", steps, "regret", over_seeds(regrets, 4)


def continuous(steps: int) -> Iterator[Line]:
    agents = trained(SAC, "RSAContinuous-v0", steps)
    floor = agents[0].env.unwrapped.dynamics.best_gaussian_regret(1.0)
    gaps = [regret(agent.env, agent.log_density) - floor for agent in agents]
    measure = f"regret above the best squashed Gaussian's {floor:.4f}"
    yield "Continuous", steps, measure, over_seeds(gaps, 4)


def context(steps: int) -> Iterator[Line]:
    held_out = gym.make("RSAContext-v0", split="held_out")
    agents = trained(DiscreteSAC, "RSAContext-v0", steps)
    regrets = [regret(held_out, agent.action_probabilities) for agent in agents]
    yield "Context", steps, "regret on held-out scenes", over_seeds(regrets, 4)


def repeated(steps: int) -> Iterator[Line]:
    agents = trained(DiscreteSAC, "RSARepeated-v0", steps)
    env = gym.make("RSARepeated-v0")
    dynamics = env.unwrapped.dynamics
    rounds = np.array([dynamics.success_by_round(agent.action_probabilities) for agent in agents])
    for index in (0, 1, 4, 9):
        yield "Repeated", steps, f"success in round {index + 1}", over_seeds(rounds[:, index], 3)
    yield "Repeated", steps, "success in all rounds", over_seeds(rounds.mean(axis=1), 3)
    bayesian = dynamics.success(BayesianSpeaker(env, 1.0).action_probabilities)
    yield "Repeated", 0, "the same for `BayesianSpeaker`", f"{bayesian:.3f}"
    blind = dynamics.best_blind_success(0.0)
    yield "Repeated", 0, "the most that ignoring feedback can reach", f"{blind:.3f}"


def main() -> None:
    print("| Environment | Steps | Measure | Mean (range) |\n|---|---|---|---|")
    for lines in (
        referential("`example`", "example", 10_000),
        referential("50×40", Game.random(50, 40), 70_000),
        continuous(30_000),
        context(20_000),
        repeated(30_000),
    ):
        for name, steps, measure, figure in lines:
            print(
                f"| {name} | {f'{steps:,}' if steps else ''} | {measure} | {figure} |", flush=True
            )


if __name__ == "__main__":
    main()
