"""Where jobs run: in local processes, on a Dask cluster, or in this process.

Workers import this module as they start, so it imports little.
"""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.util import find_spec
from multiprocessing import resource_tracker
from typing import Any

import loky
import psutil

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
    """Each thread drives one process. In a shared pool, one death would break everyone's job."""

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
