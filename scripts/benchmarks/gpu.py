"""`device="cuda"` beside the same machine's processor. Without a GPU there are no rows."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np
import torch
from benchmarks.harness import Row, in_turns

from sacrsa_agents import SAC, DiscreteSAC
from sacrsa_gym import regret

STEPS = 300


def check_learning_and_resuming() -> None:
    envs = gym.make_vec("RSAContext-v0", 256)
    agent = DiscreteSAC(envs, device="cuda").learn(20_000)
    assert regret(gym.make("RSAContext-v0", split="held_out"), agent.action_probabilities) < 0.05

    make = partial(gym.make_vec, "RSAContinuous-v0", 256)
    agent = SAC(envs := make(), device="cuda").learn(40_000)
    assert regret(envs, agent.log_density) < envs.dynamics.best_gaussian_regret() + 0.02
    with tempfile.TemporaryDirectory() as folder:
        agent.save(path := Path(folder) / "agent.safetensors")
        agents = agent, SAC.load(path, make(), device="cuda"), SAC.load(path, make())
    unbroken, resumed, on_cpu = (
        one.learn(512).predict(np.eye(5), deterministic=True)[0] for one in agents
    )
    assert np.array_equal(unbroken, resumed)
    assert np.allclose(unbroken, on_cpu, atol=0.01)


def rows() -> Iterator[Row]:
    if not torch.cuda.is_available():
        return
    check_learning_and_resuming()
    for width, batch in ((64, 256), (256, 256), (1024, 1024)):
        settings = {"net_arch": [width, width], "batch_size": batch, "learning_starts": 10}
        agents = [
            SAC(gym.make("Pendulum-v1"), device=one, **settings).learn(50)
            for one in ("cuda", "cpu")
        ]
        ours, peer = in_turns(*(partial(agent.learn, STEPS) for agent in agents), repeats=3)
        job = f"SAC on Pendulum, {width}×{width}, batch {batch}, {torch.cuda.get_device_name()}"
        yield Row(job, ours, 'device="cpu"', peer, work=STEPS, unit="steps")
