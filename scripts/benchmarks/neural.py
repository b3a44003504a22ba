"""Gradient steps a second with networks, against Tianshou, Stable-Baselines3 and SBX.

Everybody has the same layers, batch size and fixed temperature, and trains briefly before the
clock starts, which leaves out SBX's compilation and our first, linear-only updates. A torch peer
gets its best thread count.
"""

import os
from collections.abc import Callable, Iterator
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from benchmarks.harness import Row, in_turns, seconds

from sacrsa_agents import SAC, DiscreteSAC

BATCH, TEMPERATURE, WARM_UP = 256, 0.2, 300
Job = Callable[[], object]


def rows() -> Iterator[Row]:
    yield _discrete_updates(updates=300)
    yield from _pendulum(width=64, steps=1_000, target=3)
    yield from _pendulum(width=256, steps=300, target=2)


def _discrete_updates(updates: int) -> Row:
    agent = DiscreteSAC(gym.make("CartPole-v1"), TEMPERATURE, net_arch=[64, 64], batch_size=BATCH)
    learner = agent.learn(WARM_UP).learner
    before = learner.updates

    def ours() -> None:
        with learner.session():
            for _ in range(updates):
                learner.update(agent.num_timesteps)

    times = in_turns(_with_threads(ours, _cores()), _with_best_threads(_tianshou(updates)))
    _check(learner.updates == before + 5 * updates, "we made another number of updates")
    job = "DiscreteSAC updates on CartPole, 64×64, batch 256"
    return Row(job, times[0], "Tianshou", times[1], target=5, work=updates, unit="updates")


def _tianshou(updates: int) -> Job:
    from tianshou.algorithm import DiscreteSAC as Algorithm
    from tianshou.algorithm.modelfree.discrete_sac import DiscreteSACPolicy
    from tianshou.algorithm.optim import AdamOptimizerFactory
    from tianshou.data import Collector, VectorReplayBuffer
    from tianshou.env import DummyVectorEnv
    from tianshou.utils.net.common import Net
    from tianshou.utils.net.discrete import DiscreteActor, DiscreteCritic
    from tianshou.utils.torch_utils import policy_within_training_step

    def body() -> Any:
        return Net(state_shape=(4,), hidden_sizes=[64, 64])

    actor = DiscreteActor(preprocess_net=body(), action_shape=2, softmax_output=False)
    algorithm = Algorithm(
        policy=DiscreteSACPolicy(actor=actor, action_space=gym.spaces.Discrete(2)),
        policy_optim=AdamOptimizerFactory(),
        critic=DiscreteCritic(preprocess_net=body(), last_size=2),
        critic_optim=AdamOptimizerFactory(),
        alpha=TEMPERATURE,
    )
    buffer = VectorReplayBuffer(WARM_UP, 1)
    envs = DummyVectorEnv([lambda: gym.make("CartPole-v1")])
    Collector(algorithm, envs, buffer).collect(n_step=WARM_UP, reset_before_collect=True)

    def job() -> None:
        with policy_within_training_step(algorithm.policy):
            for _ in range(updates):
                algorithm.update(buffer, BATCH)

    return job


def _pendulum(width: int, steps: int, target: float) -> Iterator[Row]:
    import sbx
    import stable_baselines3 as sb3

    layers = [width, width]
    ours = SAC(gym.make("Pendulum-v1"), TEMPERATURE, net_arch=layers, batch_size=BATCH)
    ours.learn(WARM_UP)
    in_torch, in_jax = (
        library.SAC(
            "MlpPolicy",
            gym.make("Pendulum-v1"),
            ent_coef=TEMPERATURE,
            batch_size=BATCH,
            policy_kwargs={"net_arch": layers},
            seed=0,
            device="cpu",
        ).learn(WARM_UP)
        for library in (sb3, sbx)
    )

    def more(model: Any) -> Job:
        return lambda: model.learn(steps, reset_num_timesteps=False).predict(np.zeros(3))

    before = ours.learner.updates, in_jax._n_updates
    our_times, sb3_times, sbx_times = in_turns(
        _with_threads(lambda: ours.learn(steps), _cores()),
        _with_best_threads(more(in_torch)),
        more(in_jax),
    )
    made = ours.learner.updates - before[0], in_jax._n_updates - before[1]
    _check(made == (5 * steps, 5 * steps), f"the counts of updates are {made}, not one a step")
    job = f"SAC steps on Pendulum, {width}×{width}, batch 256, one update a step"
    yield Row(job, our_times, "SB3", sb3_times, target=target, work=steps, unit="steps")
    yield Row(job, our_times, "SBX", sbx_times, target=1, work=steps, unit="steps")


def _cores() -> int:
    return os.cpu_count() or 1


def _with_threads(job: Job, threads: int) -> Job:
    def run() -> None:
        callers = torch.get_num_threads()
        torch.set_num_threads(threads)
        job()
        torch.set_num_threads(callers)

    return run


def _with_best_threads(job: Job) -> Job:
    return min((_with_threads(job, threads) for threads in {1, _cores()}), key=seconds)


def _check(condition: bool, problem: str) -> None:
    if not condition:
        raise AssertionError(f"The work differs: {problem}.")
