"""The textbook's hyperbole model at 1,000 rationalities, beside memo, first call included.

Each side runs in a fresh process, and is timed from after its imports until it has the joint
listener. For memo that includes reading the model and compiling it. memo needs Python 3.12.
"""

import importlib
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
from benchmarks.harness import Row

from sacrsa_gym import solve

RATIONALITIES = np.linspace(0.1, 10, 1000)


def rows() -> Iterator[Row]:
    times = []
    for _ in range(5):
        with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
            (ours, *our_times), (theirs, *their_times) = pool.map(_timed, [_ours, _memo])
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-9, equal_nan=False)
        times.append([our_times, their_times])
    (first, later), (peer_first, peer_later) = np.transpose(times, (1, 2, 0))
    job = "The hyperbole model at 1,000 rationalities"
    yield Row(f"{job}, first call", first, "memo", peer_first, target=2)
    yield Row(f"{job}, second call", later, "memo", peer_later)


def _timed(prepare: Callable[[], Callable[[], np.ndarray]]) -> tuple[np.ndarray, float, float]:
    job, clock = prepare(), [time.process_time()]
    for _ in range(2):
        joint = job()
        clock.append(time.process_time())
    return joint, *np.diff(clock)


def _ours() -> Callable[[], np.ndarray]:
    return lambda: solve("hyperbole", RATIONALITIES, latents="hyperbole").joint


def _memo() -> Callable[[], np.ndarray]:
    import jax
    import memo  # noqa: F401

    jax.config.update("jax_enable_x64", True)
    rsa = solve("hyperbole", latents="hyperbole")
    arrays = rsa.game.truth, rsa.game.prior, rsa.game.costs, rsa.latents.questions

    def job() -> np.ndarray:
        model = importlib.import_module("benchmarks.solve_hyperbole_memo")
        return np.asarray(model.joints(RATIONALITIES, *arrays))

    return job
