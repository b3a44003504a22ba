"""Each feature at a usual size and at ten times that, with the peak memory of the larger.

Every measurement has a process of its own. A case prepares its input, and returns the job to time.
"""

import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from benchmarks.environments import single, vector
from benchmarks.harness import Row, seconds

import sacrsa_agents as agents
from sacrsa_gym import Game, Latents, optimum, solve
from sacrsa_gym.envs import ENVIRONMENTS
from sacrsa_gym.listeners import LISTENERS

Job = Callable[[], object]
ID = "RSAReferential-v0"


def game_of(cells: int, scale: int) -> Game:
    side = (cells * scale) ** 0.5
    return Game.random(round(side * 1.1), round(side / 1.1), density=0.15, seed=2027)


def load(ending: str, scale: int, folder: Path) -> Job:
    game_of(40_000, scale).save(path := folder / f"game.{ending}")
    return partial(Game.load, path)


def deep(scale: int, folder: Path) -> Job:
    return partial(solve, game_of(400, scale), 2, 100)


def listener(name: str, scale: int, folder: Path) -> Job:
    game = game_of(10_000, scale)
    needs = {"lexical_uncertainty": {"samples": 64}, "latent": {"latents": Latents([1.0])}}
    kind = {"kind": name, **needs.get(name, {})}

    def job() -> None:
        vector(ID, 100, game=game, listener=kind)()
        optimum(gym.make(ID, game=game, listener=kind))

    return job


def environment(env_id: str, form: Callable[..., Job], steps: int, scale: int, folder: Path) -> Job:
    return form(env_id, steps * scale)


def best(env_id: str, scale: int, folder: Path) -> Job:
    game = game_of(30, scale)
    return lambda: optimum(gym.make(env_id, game=game))


def fit(scale: int, folder: Path) -> Job:
    game, rng = Game.random(7, 6, density=0.4, seed=2027), np.random.default_rng(0)
    meanings = rng.integers(6, size=2_000 * scale)
    said = rng.multinomial(1, solve(game, 2).speaker[meanings]).argmax(axis=1)
    lines = (f"m{meaning + 1},u{word + 1}" for meaning, word in zip(meanings, said, strict=True))
    (path := folder / "trials.csv").write_text("\n".join(["meaning,utterance", *lines]))
    return lambda: str(agents.fit(path, game, task="production"))  # With its intervals.


def sweep(scale: int, folder: Path) -> Job:
    noisy = {"kind": "noisy", "noise": {"each": np.linspace(0, 0.5, 30 * scale).tolist()}}
    grid: dict[str, Any] = {"listeners": noisy, "agents": "discrete-sac", "steps": 1_000}
    return partial(agents.sweep, out=folder / "sweep", seeds=100, **grid)


def report(scale: int, folder: Path) -> Job:
    sweep(scale, folder)()
    write, read = agents.write_report, agents.load_results
    return lambda: write(read(folder / "sweep"), folder / "report.html")


def checkpoint(scale: int, folder: Path) -> Job:
    envs = gym.make_vec(ID, 256, game=game_of(40_000, scale))
    agent, path = agents.DiscreteSAC(envs).learn(50_000 * scale), folder / "agent.safetensors"
    return lambda: (agent.save(path), agents.DiscreteSAC.load(path, envs).learn(256))


CASES: dict[str, Callable[[int, Path], Job]] = {
    **{f"Load 40,000 cells of {kind}": partial(load, kind) for kind in ("csv", "json", "xlsx")},
    "`solve` to depth 100 at rationality 2, 400 cells": deep,
    **{f"`{kind}` listener, 10,000 cells": partial(listener, kind) for kind in LISTENERS},
    **{
        f"`{n}`, 5,000 steps": partial(environment, i, single, 5_000)
        for n, i in ENVIRONMENTS.items()
    },
    **{
        f"`{n}`, 100 steps of 1,024 copies": partial(environment, i, vector, 100)
        for n, i in ENVIRONMENTS.items()
    },
    **{
        f"`{name}`, optimum, 30 cells": partial(best, env_id)
        for name, env_id in ENVIRONMENTS.items()
    },
    "`fit`, 2,000 trials": fit,
    "`sweep`, 30 settings of 100 seeds": sweep,
    "Report of that sweep": report,
    "Save, load and resume, 40,000 cells": checkpoint,
}
COMMANDS = ("--help", "games", "listeners", "solve example", "train --steps 1000", "compare")


def measure(name: str, scale: int) -> tuple[float, float]:
    """Seconds, with any imports that the job makes, and the process's peak megabytes."""
    with tempfile.TemporaryDirectory() as folder:
        taken = seconds(CASES[name](scale, Path(folder)))
    kilobytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return taken, kilobytes / (1e6 if sys.platform == "darwin" else 1e3)


def command(line: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        program = [Path(sys.executable).with_name("sacrsa"), *line.split()]
        return seconds(
            partial(subprocess.run, program, cwd=folder, check=True, capture_output=True)
        )


def rows() -> Iterator[Row]:
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for name in CASES:
            (usual, _), (larger, peak) = (pool.submit(measure, name, n).result() for n in (1, 10))
            yield Row(name, [usual], note=f"Ten times: {larger:.3g} s, {peak:,.0f} MB")
    for line in COMMANDS:
        yield Row(f"`sacrsa {line}`", [command(line) for _ in range(1 if line == "compare" else 3)])
