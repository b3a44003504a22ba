"""Seconds and samples to a target regret: DiscreteSAC's defaults against the best tuned SB3 agent.

Both sides get the same vector environment and one thread. The peers come from
scripts/tune_baselines.py.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.harness import Row
from benchmarks.race import PROBLEMS, Finish, Problem, race, warm_up

PEERS = Path(__file__).with_name("learning_peers.json")
SEEDS = range(3)
TARGETS = {"example": 2, "50×40": 30, "200×200": 30, "context": 3}


def rows() -> Iterator[Row]:
    from sacrsa_agents import DiscreteSAC, baselines

    peers = json.loads(PEERS.read_text("utf-8"))
    for title, problem in PROBLEMS.items():
        name = peers[title]["agent"]
        makers = DiscreteSAC, partial(getattr(baselines, name), **peers[title]["settings"])
        job = f"Regret ≤ {problem.target:g}: {title}"
        yield race_row(job, problem, makers, name, TARGETS[title.partition(",")[0]])


def race_row(
    job: str,
    problem: Problem,
    makers: Sequence[Callable[..., Any]],
    peer: str,
    target: float,
    seeds: Sequence[int] = SEEDS,
    cap: float | None = None,
) -> Row:
    """Our agent, which the first of `makers` builds, against SB3's `peer`, from the second."""
    for make in makers:
        warm_up(make, problem)
    pairs = [[race(partial(make, seed=seed), problem, cap) for make in makers] for seed in seeds]
    ours, theirs = zip(*pairs, strict=True)
    note = f"Samples: {_samples(ours)}; {peer}: {_samples(theirs)}"
    if not all(run.arrived for run in ours):  # Our time is then no result, nor is a ratio.
        return Row(job, [run.seconds for run in ours], note=f"Target missed. {note}")
    return Row(
        job,
        [run.seconds for run in ours],
        f"SB3 {peer}",
        [run.seconds for run in theirs],
        target=target,
        peer_gave_up=not all(run.arrived for run in theirs),
        note=note,
    )


def _samples(runs: tuple[Finish, ...]) -> str:
    count = f"{median(run.samples for run in runs):,.0f}"
    late = [run.regret for run in runs if not run.arrived]
    if late:
        return (
            f"over {count} ({len(late)} of {len(runs)} seeds stopped at regret {median(late):.2g})"
        )
    return count
