"""Running a sweep: plan it, do what its store lacks, and hand back the results."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from rich import progress as bars
from rich.console import Console

from sacrsa_agents.experiments.grid import Grid, read_keys
from sacrsa_agents.experiments.jobs import Job, jobs_of
from sacrsa_agents.experiments.loading import export, read_results
from sacrsa_agents.experiments.plan import make_plan
from sacrsa_agents.experiments.pools import Pool, open_pool
from sacrsa_agents.experiments.records import Record
from sacrsa_agents.experiments.results import Results
from sacrsa_agents.experiments.resuming import begin_or_resume
from sacrsa_agents.experiments.sources import Sources, imported
from sacrsa_agents.experiments.store import Store, claim
from sacrsa_agents.experiments.training import attempt, describe
from sacrsa_gym import checks

DIED = "The worker died: it crashed, was killed, or ran out of memory."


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
        if done < total:
            with open_pool(workers, scheduler) as pool, _bar(done, total, progress_bar) as advance:
                _work(jobs_of(plan, finished), pool, store, advance)
        results = read_results(store)
        if out is not None:
            export(results, plan.manifest, Path(out).expanduser())
    return results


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
    problem = {"games": [game], "environments": [environment], "listeners": [listener]}
    for key in rest.keys() & {*problem, "temperatures"}:
        raise ValueError(f"compare takes one {key[:-1]}. For several {key}, call sweep.")
    return sweep(None, **problem, temperatures=[temperature], **rest)


def _work(jobs: Iterator[Job], pool: Pool, store: Store, advance: Callable[[int], None]) -> None:
    again: deque[Job] = deque()
    running: dict[Future[Any], Job] = {}
    while True:
        for _ in range(pool.capacity() - len(running)):
            if (job := again.popleft() if again else next(jobs, None)) is None:
                break
            running[pool.submit(attempt, job)] = job
        if not running:
            return
        # The timeout lets workers that join a cluster be given something to do.
        for future in wait(running, timeout=1, return_when=FIRST_COMPLETED).done:
            job = running.pop(future)
            answer = _answer(future, pool)
            if not isinstance(answer, str):
                store.add(*answer)
            elif answer == DIED and not job.is_retry:  # The job need not be to blame.
                again.append(replace(job, is_retry=True))
                continue
            elif halves := job.halves():
                again.extend(halves)
                continue
            else:
                store.add(
                    [Record(job.parts[0].setting.index, job.parts[0].seeds, error=answer)], {}
                )
            advance(job.runs)


def _answer(future: Future[Any], pool: Pool) -> Any:
    try:
        return future.result()
    except pool.deaths:
        return DIED
    except Exception as error:
        # A job reports its own errors, so this is no fault of the run, and is not recorded.
        raise ValueError(
            f"A job could not reach a worker, or come back ({describe(error)}). The runs stored "
            "so far are safe, and the same command resumes."
        ) from error


@contextmanager
def _bar(done: int, total: int, show: bool) -> Iterator[Callable[[int], None]]:
    columns = ("Runs", bars.BarColumn(), bars.MofNCompleteColumn(), bars.TimeElapsedColumn())
    with bars.Progress(*columns, console=Console(stderr=True), disable=not show) as bar:
        task = bar.add_task("", completed=done, total=total)
        yield lambda runs: bar.advance(task, runs)
