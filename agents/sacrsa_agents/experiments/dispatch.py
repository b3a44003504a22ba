"""Handing jobs to a pool, and storing what comes back."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import replace
from typing import Any

from sacrsa_agents.experiments.jobs import Job
from sacrsa_agents.experiments.pools import Pool
from sacrsa_agents.experiments.records import Record, Row
from sacrsa_agents.experiments.store import Store
from sacrsa_agents.experiments.training import attempt, describe

DIED = "The worker died: it crashed, was killed, or ran out of memory."

# Seconds. A write waits for the disk, which can take ten times as long as a small job.
WRITE_INTERVAL = 0.1


def dispatch(jobs: Iterator[Job], pool: Pool, store: Store, advance: Callable[[int], None]) -> None:
    """Do all the jobs. `advance` is told how many runs each one has settled."""
    outbox = _Outbox(store)
    again: deque[Job] = deque()
    running: dict[Future[Any], Job] = {}
    try:
        while True:
            for _ in range(pool.capacity() - len(running)):
                if (job := again.popleft() if again else next(jobs, None)) is None:
                    break
                running[pool.submit(attempt, job)] = job
            if not running:
                return
            # Waking now and then also gives work to workers that have joined a cluster.
            patience = WRITE_INTERVAL if outbox.rows else 1
            for future in wait(running, patience, FIRST_COMPLETED).done:
                job, answer = running.pop(future), _answer(future, pool)
                if retries := _retries(job, answer):
                    again.extend(retries)
                else:
                    outbox.put(job, answer)
                    advance(job.runs)
            if time.monotonic() - outbox.written_at >= WRITE_INTERVAL:
                outbox.write()
    finally:
        outbox.write()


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


def _retries(job: Job, answer: Any) -> list[Job]:
    if not isinstance(answer, str):
        return []
    if answer == DIED and not job.is_retry:  # The job need not be to blame.
        return [replace(job, is_retry=True)]
    return job.halves()


class _Outbox:
    """Records on their way to the store."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._packages: set[tuple[str, str]] = set()
        self.rows: list[Row] = []
        self.written_at = -math.inf

    def put(self, job: Job, answer: Any) -> None:
        if isinstance(answer, str):
            (part,) = job.parts
            answer = [Record(part.setting.index, part.seeds, error=answer).to_row()], {}
        self._packages.update(answer[1].items())
        self.rows += answer[0]

    def write(self) -> None:
        if self.rows:
            self._store.add(self.rows, self._packages)  # Harmless twice, should Ctrl-C come here.
            self.rows, self.written_at = [], time.monotonic()
