"""Tabular agents: many runs at once, natural steps against SGD, and checkpoints."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from benchmarks.harness import Row, in_turns

from sacrsa_agents import SACRSA, DiscreteSAC
from sacrsa_gym import Game, regret

ID = "RSAReferential-v0"
RUNS, STEPS = 1000, 2000
BEST_LOSS = -np.log(5 / 4)  # On `example` at temperature 1; docs/theory.md derives it.


def train(runs: int, copies: int) -> None:
    envs = gym.make_vec(ID, runs * copies, listener="noisy")
    agent = DiscreteSAC(envs, seed=range(runs)).learn(STEPS)
    assert regret(envs, agent).max() <= 0.01


def descend(**settings: Any) -> None:
    agent = SACRSA(gym.make(ID, listener="mirror"), **settings)
    agent.learn(10**6, lambda agent: agent.history["actor_loss"][-1] > BEST_LOSS + 1e-4)
    assert abs(agent.history["actor_loss"][-1] - BEST_LOSS) <= 1e-4


def rows() -> Iterator[Row]:
    for copies in (1, 8, 64):
        many, one = in_turns(partial(train, RUNS, copies), partial(train, 1, copies))
        yield Row(
            f"{RUNS:,} seeds of {STEPS:,} steps, noisy `example`, {copies}-copy groups",
            many,
            f"{RUNS:,} times one seed",
            [RUNS * seconds for seconds in one],
            target=RUNS / 20,
            note=f"they cost {np.median(np.divide(many, one)):.1f} times one seed",
        )
    sgd = partial(descend, method="sgd", learning_rate=0.01)
    ours, peer = in_turns(descend, sgd, repeats=3)
    yield Row("SAC-RSA to within 1e-4 of the best loss", ours, "our SGD at 0.01", peer, target=100)

    (single,) = in_turns(lambda: DiscreteSAC(gym.make(ID)).learn(20_000))
    yield Row("Tables on a single environment", single, work=20_000, unit="steps")
    for size in (200, 640):
        envs = gym.make_vec(ID, 1024, game=Game.random(size, size))
        agent = DiscreteSAC(envs).learn(size**2)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "agent.safetensors"
            save, load = in_turns(partial(agent.save, path), partial(DiscreteSAC.load, path, envs))
        yield Row(f"Save the tables of a {size}×{size} game", save)
        yield Row(f"Load the tables of a {size}×{size} game", load)
