"""SAC with networks against Stable-Baselines3 and SBX: steps a second, and seconds to a regret.

On Pendulum everybody has the same layers, batch size and fixed temperature, and makes one update a
step. The first steps, which include any compiling, are timed apart. Torch gets one thread at
64×64, where more do not help, and all of them at 256×256.
"""

import os
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from benchmarks.harness import Row, in_turns, seconds
from benchmarks.learning import race_row
from benchmarks.race import PROBLEMS

from sacrsa_agents import SAC, DiscreteSAC, baselines

BATCH, TEMPERATURE, WARM_UP, REPEATS = 256, 0.2, 120, 5
# On 50×40 with 64×64 layers, DQN at this rate had less regret after 5 s than at 0.01 or 0.1, and
# than PPO. On Context it has its default rate.
DQN_RATES, MOST_SECONDS = {"50×40, literal": 0.03, "context": 0.01}, 15


def rows() -> Iterator[Row]:
    callers = torch.get_num_threads()
    torch.set_num_threads(1)
    yield from _pendulum(64, 300, {False: (2.5, None), True: (5, 1)})
    torch.set_num_threads(os.cpu_count() or 1)
    yield from _pendulum(256, 100, {False: (2, None)})
    torch.set_num_threads(callers)
    yield from map(_race, DQN_RATES)


def _pendulum(width: int, steps: int, targets: dict[bool, tuple[Any, Any]]) -> Iterator[Row]:
    """`targets` has, for each value of `compile`, the ratios to reach against SB3 and SBX."""
    import sbx
    import stable_baselines3 as sb3

    layers, make = [width, width], partial(gym.make, "Pendulum-v1")
    ours = [SAC(make(), TEMPERATURE, net_arch=layers, batch_size=BATCH, compile=c) for c in targets]
    shared = {"ent_coef": TEMPERATURE, "batch_size": BATCH, "seed": 0, "device": "cpu"}
    peers = [
        library.SAC("MlpPolicy", make(), policy_kwargs={"net_arch": layers}, **shared)
        for library in (sb3, sbx)
    ]
    learners: list[Callable[[int], object]] = [agent.learn for agent in ours]
    learners += [partial(_learn_more, peer) for peer in peers]
    warm_ups = [seconds(partial(learn, WARM_UP)) for learn in learners]

    def updates() -> Any:
        return np.array([*(one.learner.updates for one in ours), *(p._n_updates for p in peers)])

    before = updates()
    times = in_turns(*(partial(learn, steps) for learn in learners), repeats=REPEATS)
    if (updates() - before != REPEATS * steps).any():
        raise AssertionError(f"The counts of updates differ: {updates() - before}.")
    for place, (compiled, goals) in enumerate(targets.items()):
        job = f"SAC on Pendulum, {width}×{width}" + ", `compile=True`" * compiled
        for name, peer, goal in zip(("SB3", "SBX"), (-2, -1), goals, strict=True):
            note = f"Warm-up: {warm_ups[place]:.1f} s; {name}: {warm_ups[peer]:.1f} s"
            yield Row(job, times[place], name, times[peer], goal, steps, "steps", note=note)


def _learn_more(peer: Any, steps: int) -> None:
    """The prediction waits for JAX, which would otherwise finish off the clock."""
    peer.learn(steps, reset_num_timesteps=False).predict(np.zeros(3))


def _race(title: str) -> Row:
    problem = PROBLEMS[title]
    kinds = DiscreteSAC, partial(baselines.DQN, learning_rate=DQN_RATES[title])
    makers = [partial(kind, net_arch=[64, 64]) for kind in kinds]
    job = f"Regret ≤ {problem.target:g}, 64×64 networks on both sides: {title}"
    return race_row(job, problem, makers, "DQN", target=3, seeds=range(2), cap=MOST_SECONDS)
