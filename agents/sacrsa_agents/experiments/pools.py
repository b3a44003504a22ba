"""Where jobs run: in local processes, on a Dask cluster, or in this process."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import islice
from multiprocessing import resource_tracker
from typing import Any, TypeVar

import loky
import psutil

Item = TypeVar("Item")
Result = TypeVar("Result")

_WORKER_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
    "LOKY_MAX_MEMORY_LEAK_SIZE": "4e9",  # Loky would take importing torch for a leak.
}


@dataclass(frozen=True)
class Pool:
    """An executor, how many jobs to hand it at once, and what a job that kills workers raises."""

    executor: Executor
    capacity: Callable[[], int]
    deaths: tuple[type[BaseException], ...] = ()

    def as_they_end(
        self, function: Callable[[Item], Result], items: Iterable[Item], if_it_dies: Result
    ) -> Iterator[list[tuple[Item, Result]]]:
        """Call `function` on each item, and yield the items that have ended, with their results.

        The executor schedules them. It is handed only a few at a time, since a sweep can have
        millions. `function` must report its own errors in its result.
        """
        items, running = iter(items), dict[Future[Result], Item]()
        while True:
            for item in islice(items, max(self.capacity() - len(running), 0)):
                running[self.executor.submit(function, item)] = item
            if not running:
                return
            # It wakes each second, to give work to workers that have joined a cluster.
            if done := wait(running, 1, FIRST_COMPLETED).done:
                yield [(running.pop(future), self._result(future, if_it_dies)) for future in done]

    def _result(self, future: Future[Result], if_it_dies: Result) -> Result:
        try:
            return future.result()
        except self.deaths:
            return if_it_dies
        except Exception as error:
            raise ValueError(
                f"A job could not reach a worker, or come back ({error!r:.500}). The runs stored "
                "so far are safe, and the same command resumes."
            ) from error


@contextmanager
def open_pool(workers: int | None, scheduler: str | None) -> Iterator[Pool]:
    """The pool that a sweep's arguments ask for. Leaving it abandons the jobs under way."""
    if scheduler is not None:
        if find_spec("distributed") is None:
            raise ValueError("A scheduler needs Dask: pip install 'sacrsa[cluster]'.")
        from distributed import Client, KilledWorker

        try:
            client = Client(scheduler, set_as_default=False)
        except (OSError, ValueError) as error:
            raise ValueError(f"Cannot reach a Dask scheduler at {scheduler}: {error}") from None
        with client:  # Workers come and go, so they are counted each time.
            executor = client.get_executor(pure=False)
            yield Pool(executor, lambda: 4 * len(client.nthreads()) + 1, (KilledWorker,))
    elif workers == 0:
        yield Pool(_Here(), lambda: 1)
    else:
        count = workers or loky.cpu_count()
        with _Processes(count) as processes:
            yield Pool(processes, lambda: 16 * count, (loky.BrokenProcessPool,))


class _Here(Executor):
    def submit(self, function: Callable[..., Any], /, *arguments: Any, **named: Any) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_result(function(*arguments, **named))
        return future


class _Processes(ThreadPoolExecutor):
    """Each thread drives one of loky's processes, and replaces it if it dies.

    In one shared pool of loky's, a death breaks the jobs of all workers, and hides whose it was.
    """

    def __init__(self, workers: int) -> None:
        super().__init__(workers)
        self._by_thread: dict[int, Any] = {}
        self._lock = threading.Lock()
        self._closed = False

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **named: Any) -> Future[Any]:
        def run() -> Any:
            with suppress(loky.BrokenProcessPool):  # The job need not be to blame.
                return self._in_process(function, *arguments, **named)
            return self._in_process(function, *arguments, **named)

        return super().submit(run)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        super().shutdown(wait=False, cancel_futures=cancel_futures)
        with self._lock:
            self._closed = True
            for process in self._by_thread.values():
                process.shutdown(kill_workers=True)

    def _in_process(self, *call: Any, **named: Any) -> Any:
        thread = threading.get_ident()
        with self._lock:
            if self._closed:
                return None
            if thread not in self._by_thread:
                self._by_thread[thread] = _new_process()
            process = self._by_thread[thread]
        try:
            return process.submit(*call, **named).result()
        except loky.BrokenProcessPool:
            with self._lock:
                self._by_thread.pop(thread).shutdown()
            raise


def _new_process() -> Any:
    process = loky.ProcessPoolExecutor(
        1, initializer=_follow, initargs=(os.getpid(),), env=_WORKER_ENVIRONMENT
    )
    if sys.platform != "win32":
        # The worker inherits this thread's mask, which keeps Ctrl-C out of its imports too.
        resource_tracker.ensure_running()  # Its first start would lift the mask.
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    return process


def _follow(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end when it does, even by kill -9."""

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
