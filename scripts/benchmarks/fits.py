"""Fits to simulated trials: the processor time of whole processes, with imports and compilation."""

import io
import json
import os
import resource
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from benchmarks import fits_data as data
from benchmarks.fits_jobs import our_fit
from benchmarks.harness import Row
from scipy.optimize import minimize

from sacrsa_agents.fitting.multistart import refit
from sacrsa_agents.fitting.parameters import CUBE
from sacrsa_gym import Game

HERE = Path(__file__).parent
RELEASE = "b3b501c"  # Version 0.1.0, which fits one participant at a time.
SIZES = [(18, 1_800, 3), (1_000, 4_000, 5)]  # Scenes, trials and parameters.


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        for scenes, trials, parameters in SIZES:
            true = dict(list(data.TRUE.items())[:parameters])
            path = Path(name) / "trials.csv"
            data.production(np.random.default_rng(0), scenes, trials, **true).to_csv(
                path, index=False
            )
            size = f"{scenes:,} scenes, {parameters} parameters"
            yield best_fit(size, [path, *true])
            yield posterior(size, [path, *true])
            yield optimiser(size, path, list(true))
        yield from participants(Path(name))


def best_fit(size: str, arguments: list[Any]) -> Row:
    runs = [[run(job, *arguments) for job in ("our_best", "jax_best")] for _ in range(3)]
    ours, peer = ([turn[side][0] for turn in runs] for side in (0, 1))
    gain = runs[0][0][1]["log_likelihood"] - runs[0][1][1]["log_likelihood"]
    note = f"Our log-likelihood is {gain:+.1e} from theirs"
    return Row(f"Best fit, {size}", ours, "JAX with L-BFGS", peer, target=2, note=note)


def posterior(size: str, arguments: list[Any]) -> Row:
    (ours, drawn), (peer, nuts) = (run(f"{x}_posterior", *arguments) for x in ("our", "nuts"))
    gaps = [np.abs(np.subtract(drawn[x], nuts[x]) / nuts["sd"]).max() for x in ("mean", "sd")]
    note = (
        f"Means within {gaps[0]:.2f} deviations, deviations within {gaps[1]:.0%}; "
        f"effective draws {drawn['worth']:,.0f} against {nuts['worth']:,.0f}"
    )
    return Row(f"Posterior, {size}", [ours], "NumPyro's NUTS", [peer], target=10, note=note)


def optimiser(size: str, path: Path, names: list[str]) -> Row:
    """Our climb beside SciPy's, from the same start and with the same likelihood and gradient."""
    result = our_fit(path, *names)
    start, counts = result._maxima.best().points, result._likelihood.counts[0]
    resamples = np.random.default_rng(0).multinomial(counts.sum(), counts / counts.sum(), 50)
    likelihood = replace(result._likelihood, counts=resamples)

    def loss(coordinates: np.ndarray, row: int) -> tuple[float, np.ndarray]:
        point = start.copy()
        point[0, CUBE] = coordinates
        log_likelihood, gradient, _ = likelihood.derivatives(point, np.array([row]))
        return -log_likelihood[0], -gradient[0]

    settings = {"jac": True, "method": "L-BFGS-B", "bounds": [(0, 1)] * len(names), "tol": 1e-7}
    clock = [time.process_time()]
    ours = refit(likelihood, start).log_likelihoods
    clock.append(time.process_time())
    peer = [-minimize(loss, start[0, CUBE], row, **settings).fun for row in range(50)]
    seconds = np.diff([*clock, time.process_time()])
    note = (
        f"In one process. Our log-likelihoods are {np.mean(ours - peer):+.1e} from its, on average"
    )
    return Row(f"50 resamples, {size}", seconds[:1], "SciPy's L-BFGS-B", seconds[1:], note=note)


def participants(folder: Path) -> Iterator[Row]:
    rng = np.random.default_rng(0)
    game = Game.named("example").replace(prior=[4, 1, 2, 3], costs=[0.0, 1.0, 0.4, 0.2, 0.7])
    people = [
        data.both_tasks(rng, game, 12, rng.uniform(0.5, 4), rng.integers(1, 4)).assign(
            participant=i
        )
        for i in range(60)
    ]
    arguments = folder / "people.csv", folder / "game.json"
    pd.concat(people).to_csv(arguments[0], index=False)
    game.save(arguments[1])
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=HERE.parents[1])
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    released = os.pathsep.join(map(str, [folder, folder / "agents"]))

    ours, heights = run("our_participants", *arguments)
    for resamples, work in (1_000, "with its default bootstrap"), (0, "without its bootstrap"):
        peer, theirs = run("looped_participants", *arguments, resamples, PYTHONPATH=released)
        note = (
            f"Our log-likelihoods are at worst {np.subtract(heights, theirs).min():+.3f} from its"
        )
        note += "; we give no intervals" if resamples else ""
        yield Row(
            "60 participants", [ours], f"0.1.0's `fit` in a loop, {work}", [peer], 20, note=note
        )


def run(*arguments: Any, **environment: str) -> tuple[float, Any]:
    """The processor seconds of one job, and what it printed."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    command = [sys.executable, "-m", "benchmarks.fits_jobs", *map(str, arguments)]
    printed = subprocess.check_output(command, cwd=HERE.parent, env=os.environ | environment)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, json.loads(printed)
