"""Running a sweep: plan it, do the runs that its store lacks, and hand back the results."""

import os
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import replace
from typing import Any

import numpy as np
from rich import progress as bars
from rich.console import Console

from sacrsa_agents.experiments.jobs import Job, JobResult, attempt, describe, jobs_of
from sacrsa_agents.experiments.plan import Setting, games_of, manifest_of, settings_of, try_agents
from sacrsa_agents.experiments.pools import Pool, open_pool
from sacrsa_agents.experiments.results import Results, export, read_results
from sacrsa_agents.experiments.specification import read_specification
from sacrsa_agents.experiments.store import Record, Store, claim
from sacrsa_gym import checks

DIED = "The worker died: it crashed, was killed, or ran out of memory."
WRITE_EVERY = 0.25  # Seconds. A write waits for the disk, which takes longer than a small job.


def sweep(
    file: str | os.PathLike[str] | None = None,
    *,
    out: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    imports: Sequence[str] = (),
    retry_failed: bool = False,
    check_first: bool = True,
    progress_bar: bool = False,
    **keys: Any,
) -> Results:
    """Run every combination of problems and agents, once for each seed, and score each run.

    The keys from `games` to `problems` each take one value or a list. Inside a table,
    `{"each": [...]}` in place of a value makes one table for each.

    Args:
        file: A TOML file of keys, which those given here replace. Paths in it start from its own
            folder. By default there is none.
        out: The folder where runs are stored as they end. The same call resumes it, and one with
            more seeds or settings extends it. By default nothing is written.
        workers: Local processes: one a core by default; 0 runs everything in this process.
        scheduler: The address of a Dask scheduler, to use in place of local processes.
        imports: Modules to import first; none by default. `file` may use module:name only for
            these.
        retry_failed: Whether to run again the runs that `out` records as failed. Default False.
        check_first: Whether to build the agents before anything runs, so that one who refuses a
            problem stops the sweep. Default True; with False, its runs there fail.
        progress_bar: Whether to show one. Default False.

    Keyword Args:
        games: Whatever `game=` takes, or a table whose "kind" is "random" or "grammar", with the
            arguments of `Game.random` or `grammar_game`. The default is the environment's.
        environments: Names, or tables with "kind" and the options. Default "referential".
        listeners: Whatever `listener=` takes. The default is the environment's.
        agents: Names, classes or "module:name", or tables with "kind" and the agent's settings,
            which may include "label", "steps" and "num_envs". By default, all that fit.
        temperatures: Weights of the entropy, from 0. The default is the environment's, usually 1.
        gamma: Discounts. Default 1.
        steps: Environment steps for each run. The default suits the environment.
        problems: Tables that each give a "name" and any of "game", "environment", "listener",
            "temperature", "gamma", "reference", "steps" and "agents". The other keys fill in the
            rest. By default there is one, with no name.
        reference: One policy, in any form that `regret` takes, for agents to stay near. By
            default there is none.
        seeds: How many, counted from 0, or a list. Default 5.
        target: The regret whose steps and seconds are recorded. Default 0.01.
        evaluations: The most times that each run is scored after it starts. Default 40.
        device: Where agents that take a `device` keep their networks. The default is their own.

    Returns:
        The `Results`.

    >>> results = sweep(listeners=["literal", "noisy"], agents="rsa-literal", seeds=1, workers=0)
    >>> (results.runs["regret"] > 0.01).tolist()
    [False, True]
    """
    if workers is not None:
        checks.integer("workers", workers, 0, 1024)
        if scheduler is not None:
            raise ValueError("Give workers or scheduler, not both: a cluster has its own workers.")
    specification, names = read_specification(file, keys, imports)
    settings = settings_of(specification, names)
    manifest = manifest_of(specification, settings)
    if check_first:
        try_agents(settings)

    with claim(out) as store:
        store.prepare(manifest, games_of(settings), is_mended=retry_failed)
        if retry_failed:
            store.forget_failures()
        try:
            _do_what_is_missing(settings, manifest, store, workers, scheduler, progress_bar)
        except KeyboardInterrupt:
            export(read_results(store), manifest, out)
            raise
        results = read_results(store)
        export(results, manifest, out)
    return results


def compare(
    game: Any = None,
    *,
    environment: Any = "referential",
    listener: Any = None,
    temperature: float | None = None,
    **rest: Any,
) -> Results:
    """Hold agents against each other and against the optimum, on one problem.

    Args:
        game: A name, a path or a `Game`. The default is the environment's.
        environment: A name, or a table with "kind" and the options. Default "referential".
        listener: Whatever `listener=` takes. The default is the environment's.
        temperature: The weight of the entropy. The default is the environment's, usually 1.
        rest: The other arguments of `sweep`: `agents`, `seeds`, `steps`, `reference`, `out`...

    Returns:
        The `Results`.

    >>> compare("scalar", agents="rsa", seeds=1, workers=0).table()["Success"].tolist()
    ['0.625']
    """
    problem: dict[str, Any] = {
        "games": [game],
        "environments": [environment],
        "listeners": [listener],
        "temperatures": [temperature],
    }
    for key in rest.keys() & problem.keys():
        raise ValueError(f"compare takes one {key[:-1]}. For several {key}, call sweep.")
    return sweep(None, **problem, **rest)


def _do_what_is_missing(
    settings: list[Setting],
    manifest: Mapping[str, Any],
    store: Store,
    workers: int | None,
    scheduler: str | None,
    progress_bar: bool,
) -> None:
    stored, total = store.records(), len(settings) * len(manifest["seeds"])
    console = Console(stderr=True, quiet=not progress_bar)
    if done := sum(len(record.seeds) for record in stored):
        console.print(f"{done:,} of {total:,} runs are already stored.")
    if done == total:
        return
    columns = ("Runs", bars.BarColumn(), bars.MofNCompleteColumn(), bars.TimeElapsedColumn())
    with (
        open_pool(workers, scheduler) as pool,
        bars.Progress(*columns, console=console, disable=not progress_bar) as bar,
    ):
        task = bar.add_task("", completed=done, total=total)
        try:
            for runs in _do(jobs_of(settings, manifest, stored), pool, store):
                bar.advance(task, runs)
        finally:
            store.write()


def _do(jobs: Iterator[Job], pool: Pool, store: Store) -> Iterator[int]:
    """Do the jobs, yielding how many runs each had. One that fails is halved, to find the run."""
    halves: list[Job] = []
    running: dict[Future[JobResult], Job] = {}
    while True:
        for _ in range(pool.capacity() - len(running)):
            if job := halves.pop(0) if halves else next(jobs, None):
                running[pool.executor.submit(attempt, job)] = job
        if not running:
            return
        # It wakes now and then to write, and to give work to workers that have joined a cluster.
        for future in wait(running, WRITE_EVERY, FIRST_COMPLETED).done:
            job, (rows, packages, error) = running.pop(future), _outcome(future, pool)
            if error and (middle := len(job.runs) // 2):
                halves += [replace(job, runs=own) for own in (job.runs[:middle], job.runs[middle:])]
                continue
            if error:
                (run,) = job.runs
                rows = [Record(run.number, np.array(run.seeds), error=error).to_row()]
            store.add(rows, packages)
            yield sum(len(run.seeds) for run in job.runs)
        store.write(unless_within=WRITE_EVERY)


def _outcome(future: Future[JobResult], pool: Pool) -> JobResult:
    try:
        return future.result()
    except pool.deaths:
        return JobResult([], {}, DIED)
    except Exception as error:
        # A job reports its own errors, so this is no fault of the run, and is not recorded.
        raise ValueError(
            f"A job could not reach a worker, or come back ({describe(error)}). The runs stored "
            "so far are safe, and the same command resumes."
        ) from error
