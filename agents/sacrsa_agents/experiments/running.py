"""Running a sweep: the runs that its store lacks go to workers as jobs.

Workers import this module too, so pandas and rich are imported only where they are used.
"""

import os
import platform
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import version
from itertools import chain, groupby, islice
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from sacrsa_agents.evaluation.intervals import moments
from sacrsa_agents.evaluation.plugin import describe
from sacrsa_agents.evaluation.training import Setting, evaluate
from sacrsa_agents.experiments.manifest import Manifest, games_of, manifest_of
from sacrsa_agents.experiments.pools import Pool, open_pool
from sacrsa_agents.experiments.specification import read_specification, try_agents
from sacrsa_agents.experiments.store import Record, Row, Store, claim
from sacrsa_gym import checks

if TYPE_CHECKING:
    from sacrsa_agents.experiments.results import Results

PACKAGES = ("sacrsa", "numpy", "scipy", "gymnasium", "torch", "stable-baselines3")
BATCH_COPIES = 64_000
KEPT_SETTINGS, KEPT_CELLS = 500, 10_000_000  # Whose tables are stored.
KEPT_CURVES = 100_000  # Runs. A larger sweep stores only the curves' means and spreads.
DIED = "The worker died: it crashed, was killed, or ran out of memory."

# A Dask worker may have several threads, and SB3 draws from the process's one generator.
_ONE_AT_A_TIME = threading.Lock()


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
) -> "Results":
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
    from sacrsa_agents.experiments.results import export, read_results

    if workers is not None:
        checks.integer("workers", workers, 0, 1024)
        if scheduler is not None:
            raise ValueError("Give workers or scheduler, not both: a cluster has its own workers.")
    specification, names = read_specification(file, keys, imports)
    settings = specification.settings(names)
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
) -> "Results":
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


class Run(NamedTuple):
    """One seed of the setting with this number. An exact speaker's run stands for all its seeds."""

    number: int
    setting: Setting
    seeds: list[int]
    keeps_tables: bool


@dataclass(frozen=True)
class Job:
    """Runs that differ only in seed and temperature, and so train together on one worker."""

    runs: list[Run]
    target: float
    evaluations: int
    keeps_seed_curves: bool

    def halves(self) -> list["Job"]:
        middle = len(self.runs) // 2
        return [replace(self, runs=self.runs[:middle]), replace(self, runs=self.runs[middle:])]


class JobResult(NamedTuple):
    """A job's records and the versions of the packages that made them, or else an error."""

    rows: list[Row]
    packages: dict[str, str]
    error: str = ""


def jobs_of(
    settings: list[Setting], manifest: Manifest, stored: Sequence[Record] = ()
) -> Iterator[Job]:
    """Jobs for all the runs that are not `stored`. They do not depend on the number of workers."""
    seeds, finished = manifest["seeds"], defaultdict(set)
    for record in stored:
        finished[record.setting].update(record.seeds.tolist())
    games = [one.problem.game for one in settings[:KEPT_SETTINGS]]
    cells = np.cumsum([0 if game is None else game.truth.size for game in games])
    with_tables = range(np.count_nonzero(cells <= KEPT_CELLS))
    keeps_curves = len(settings) * len(seeds) <= KEPT_CURVES

    def missing_runs(number: int) -> Iterator[Run]:
        setting, done = settings[number], finished.pop(number, ())
        left = [seed for seed in seeds if seed not in done]
        for own in [left] if left and setting.speaker.is_exact else ([seed] for seed in left):
            yield Run(number, setting, own, number in with_tables and own[0] == seeds[0])

    alike = defaultdict(list)  # Settings that differ only in temperature.
    for number, one in enumerate(settings):
        make, gamma, reference = one.problem.make, one.problem.gamma, one.problem.reference
        alike[make, gamma, id(reference), one.speaker, one.steps].append(number)
    for numbers in alike.values():
        first, runs = settings[numbers[0]], chain.from_iterable(map(missing_runs, numbers))
        room = max(1, min(first.traits.runs, BATCH_COPIES // (first.copies or 1)))
        while batch := list(islice(runs, room)):
            yield Job(batch, manifest["target"], manifest["evaluations"], keeps_curves)


def attempt(job: Job) -> JobResult:
    """What a worker does with a job, whatever goes wrong."""
    try:
        with _ONE_AT_A_TIME:
            return JobResult([record.to_row() for record in _records(job)], _versions())
    except (Exception, SystemExit) as error:
        return JobResult([], {}, describe(error)[:500].encode(errors="replace").decode())


def _records(job: Job) -> Iterator[Record]:
    """Train the job's runs, and share out the numbers among its settings."""
    seeds = [run.seeds[0] for run in job.runs]
    temperatures = [run.setting.problem.temperature for run in job.runs]
    found = evaluate(job.runs[0].setting, seeds, temperatures, job.target, job.evaluations)
    start = 0
    for number, group in groupby(job.runs, lambda run: run.number):
        runs = list(group)
        own = slice(start, start + len(runs))
        start = own.stop
        seed_curves = {name: rows[:, own] for name, (_, rows) in found.curves.items()}
        yield Record(
            number,
            np.concatenate([run.seeds for run in runs]),
            {name: column[own].repeat(len(runs[0].seeds)) for name, column in found.values.items()},
            {name: moments(steps, seed_curves[name]) for name, (steps, _) in found.curves.items()},
            seed_curves if job.keeps_seed_curves else {},
            found.tables(own) if runs[0].keeps_tables else {},
        )


def _do_what_is_missing(
    settings: list[Setting],
    manifest: Manifest,
    store: Store,
    workers: int | None,
    scheduler: str | None,
    progress_bar: bool,
) -> None:
    from rich import progress as bars
    from rich.console import Console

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
        for runs in _do(jobs_of(settings, manifest, stored), pool, store):
            bar.advance(task, runs)


def _do(jobs: Iterable[Job], pool: Pool, store: Store) -> Iterator[int]:
    """Do the jobs, yielding counts of stored runs. One that fails is halved, to find the run."""
    halves: list[Job] = []
    for ended in pool.as_they_end(attempt, jobs, if_it_dies=JobResult([], {}, DIED)):
        rows: list[Row] = []
        runs = 0
        for job, result in ended:
            if result.error and len(job.runs) > 1:
                halves += job.halves()
                continue
            rows += result.rows
            runs += sum(len(run.seeds) for run in job.runs)
            if result.error:
                (run,) = job.runs
                rows.append(Record(run.number, np.array(run.seeds), error=result.error).to_row())
        # One write for all that ended together, since the disk takes longer than a small job.
        store.add(rows, {package for _, result in ended for package in result.packages.items()})
        yield runs
    if halves:
        yield from _do(halves, pool, store)


@cache
def _versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in PACKAGES}
