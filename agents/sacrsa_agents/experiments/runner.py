"""Running a sweep: plan it, do what its store lacks, and hand back the results."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rich import progress as bars
from rich.console import Console

from sacrsa_agents.experiments.dispatch import dispatch
from sacrsa_agents.experiments.grid import Grid, read_keys
from sacrsa_agents.experiments.jobs import jobs_of
from sacrsa_agents.experiments.loading import export, read_results
from sacrsa_agents.experiments.plan import Plan, make_plan
from sacrsa_agents.experiments.pools import open_pool
from sacrsa_agents.experiments.results import Results
from sacrsa_agents.experiments.resuming import begin_or_resume
from sacrsa_agents.experiments.sources import Sources, imported
from sacrsa_agents.experiments.store import Store, claim
from sacrsa_gym import checks


def sweep(
    file: str | os.PathLike[str] | None = None,
    *,
    out: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    imports: Sequence[str] = (),
    retry_failed: bool = False,
    progress_bar: bool = False,
    **keys: Any,
) -> Results:
    """Run every setting of a grid for every seed.

    Args:
        file: A TOML file of `Grid`'s keys. Paths in it start from its own folder.
        out: The folder where runs are stored as they end. The same call resumes it. Without one,
            nothing is written.
        workers: Local processes: one a core by default; 0 runs everything in this process.
        scheduler: The address of a Dask scheduler, to use in place of local processes.
        imports: Modules to import first. `file` may use module:name only for these.
        retry_failed: Run again the runs that `out` records as failed.
        keys: `Grid`'s keys. They replace the file's.
    """
    if workers is not None:
        checks.integer("workers", workers, 0, 1024)
        if scheduler is not None:
            raise ValueError("Give workers or scheduler, not both: a cluster has its own workers.")
    imports = [imports] if isinstance(imports, str) else imports
    sources = Sources()
    if file is not None:
        keys, sources = read_keys(file) | keys, Sources(Path(file).parent, imports)
    for key in keys.keys() & {"rationality", "rationalities"}:
        raise ValueError(f"In place of {key}, give the temperature: 1 / rationality.")
    checks.known_settings("sweep", Grid, keys)
    for module in imports:
        imported(module)
    plan = make_plan(Grid(**keys), sources)
    with claim(out) as store:
        begin_or_resume(store, plan)
        if retry_failed:
            store.forget_failures()
        finished = store.finished()
        total = len(plan.settings) * len(plan.manifest["seeds"])
        done = sum(map(len, finished.values()))
        if done and progress_bar:
            Console(stderr=True).print(f"{done:,} of {total:,} runs are already stored.")
        try:
            if done < total:
                with open_pool(workers, scheduler) as pool, _bar(done, total, progress_bar) as tick:
                    dispatch(jobs_of(plan, finished), pool, store, tick)
        except KeyboardInterrupt:
            _exported(store, plan, out)
            raise
        return _exported(store, plan, out)


def compare(
    game: Any = None,
    *,
    environment: Any = "referential",
    listener: Any = None,
    temperature: float = 1.0,
    **rest: Any,
) -> Results:
    """Hold agents against each other and against the optimum, on one problem.

    This is a small `sweep`, whose other arguments it takes: `agents`, `seeds`, `steps`, `out`...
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


def _exported(store: Store, plan: Plan, out: str | os.PathLike[str] | None) -> Results:
    """The runs that are stored so far, which are also written to `out` as CSV."""
    results = read_results(store)
    if out is not None and len(results.runs):
        export(results, plan.manifest, Path(out).expanduser())
    return results


@contextmanager
def _bar(done: int, total: int, show: bool) -> Iterator[Callable[[int], None]]:
    columns = ("Runs", bars.BarColumn(), bars.MofNCompleteColumn(), bars.TimeElapsedColumn())
    with bars.Progress(*columns, console=Console(stderr=True), disable=not show) as bar:
        task = bar.add_task("", completed=done, total=total)
        yield lambda runs: bar.advance(task, runs)
