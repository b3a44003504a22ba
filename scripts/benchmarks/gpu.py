"""SAC on a GPU: one run, and 1,024 runs beside the same update in JAX under `vmap` and `scan`.

Without a GPU the same jobs run on the processor, with 8 runs and no targets.
"""

import os
from collections.abc import Iterator
from functools import partial

import gymnasium as gym
import torch
from benchmarks.harness import Row, in_turns, seconds

from sacrsa_agents import SAC
from sacrsa_gym import regret

ON_GPU = torch.cuda.is_available()
DEVICE, PLACE = ("cuda", torch.cuda.get_device_name()) if ON_GPU else ("cpu", "the processor")
RUNS, STEPS, UPDATES = (1024, 1000, 100) if ON_GPU else (8, 50, 30)


def rows() -> Iterator[Row]:
    yield _one_run()
    yield from _many_runs()


def _one_run() -> Row:
    agent = SAC(gym.make("Pendulum-v1"), net_arch=[256, 256], device=DEVICE)
    warm_up = seconds(partial(agent.learn, 120))
    (times,) = in_turns(partial(agent.learn, STEPS), repeats=3)
    note = f"Warm-up: {warm_up:.1f} s" + "; the target is 1,600 steps/s" * ON_GPU
    return Row(f"SAC on Pendulum, 256×256, {PLACE}", times, work=STEPS, unit="steps", note=note)


def _many_runs() -> Iterator[Row]:
    """Rounds of updates on buffers that are already filled, so that only the updates are timed."""
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # Torch needs memory too.
    from benchmarks.sac_in_jax import make_round

    for compiled in (False, True):
        envs = gym.make_vec("RSAContinuous-v0", num_envs=64 * RUNS)
        settings = {"learning_starts": 4096, "gradient_steps": UPDATES, "compile": compiled}
        agent = SAC(envs, seed=range(RUNS), device=DEVICE, **settings).learn(2048)
        learner = agent.learner
        rows = learner.buffer.unpack(learner.buffer.rows[:, :2048])[:5]
        theirs = make_round([part.cpu().numpy() for part in rows], learner.settings, agent.gamma)
        jobs = partial(learner.update, agent.num_timesteps), theirs
        warm_ups = [seconds(job) for job in jobs]
        times = in_turns(*jobs)
        _check_learning(agent, envs)
        yield Row(
            f"SAC updates, {RUNS:,} runs, 64×64, {PLACE}" + ", `compile=True`" * compiled,
            times[0],
            "JAX",
            times[1],
            target=1 if ON_GPU and compiled else None,
            work=RUNS * UPDATES,
            unit="updates",
            note=f"Warm-up: {warm_ups[0]:.1f} s; JAX: {warm_ups[1]:.1f} s"
            + "; the target is 250,000 updates/s" * ON_GPU,
        )


def _check_learning(agent: SAC, envs: gym.vector.VectorEnv) -> None:
    """Timings count only if the timed updates taught the last run something."""
    untrained = regret(envs, SAC(gym.make("RSAContinuous-v0")))
    trained = regret(envs, lambda *pairs: agent.log_density(*pairs)[-1], temperature=1.0)
    if not trained < untrained / 2:
        raise AssertionError(f"The regret went only from {untrained:.3g} to {trained:.3g}.")
