"""Where jobs run: local processes, a Dask cluster, or this process.

Workers import this module as they start, so it imports little.
"""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from importlib.util import find_spec
from multiprocessing import resource_tracker
from typing import Any, Protocol

import loky

_WORKER_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
    "LOKY_MAX_MEMORY_LEAK_SIZE": "4e9",  # Loky would take importing torch for a leak.
}


class Pool(Protocol):
    """A future raises one of `deaths` if its job's worker died."""

    deaths: tuple[type[BaseException], ...]

    def capacity(self) -> int:
        """How many jobs to have under way at once."""

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        """Start a job."""

    def close(self) -> None:
        """Abandon the jobs under way."""


@contextmanager
def open_pool(workers: int | None, scheduler: str | None) -> Iterator[Pool]:
    """The pool that a sweep's arguments ask for."""
    pool: Pool
    if scheduler is not None:
        pool = _Cluster(scheduler)
    else:
        pool = _Here() if workers == 0 else _Processes(workers or loky.cpu_count())
    try:
        yield pool
    finally:
        pool.close()


class _Processes:
    """One executor for each worker: a worker's death then breaks no job but its own."""

    deaths: tuple[type[BaseException], ...] = (loky.BrokenProcessPool,)

    def __init__(self, workers: int) -> None:
        self._workers = workers
        self._latest: dict[Any, Future[Any]] = {}

    def capacity(self) -> int:
        return self._workers

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        for executor in [one for one, future in self._latest.items() if future.done()]:
            try:
                self._latest[executor] = executor.submit(function, *arguments)
                return self._latest[executor]
            except loky.BrokenProcessPool:
                del self._latest[executor]
                executor.shutdown()
        executor = loky.ProcessPoolExecutor(
            1, initializer=_follow, initargs=(os.getpid(),), env=_WORKER_ENVIRONMENT
        )
        with _holding_ctrl_c():
            self._latest[executor] = executor.submit(function, *arguments)
        return self._latest[executor]

    def close(self) -> None:
        for executor in self._latest:
            executor.shutdown(kill_workers=True)


@contextmanager
def _holding_ctrl_c() -> Iterator[None]:
    """Put off Ctrl-C while a worker starts. It inherits the mask, which guards its imports too."""
    if sys.platform == "win32" or threading.current_thread() is not threading.main_thread():
        yield
        return
    pressed = []
    handler = signal.signal(signal.SIGINT, lambda *_: pressed.append(True))
    try:
        resource_tracker.ensure_running()  # Its first start would lift the mask.
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
    if pressed:
        signal.raise_signal(signal.SIGINT)


def _follow(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end when it does, even by kill -9."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


class _Cluster:
    def __init__(self, address: str) -> None:
        if find_spec("distributed") is None:
            raise ValueError("A scheduler needs Dask: pip install 'sacrsa[cluster]'.")
        from distributed import Client, KilledWorker

        self.deaths: tuple[type[BaseException], ...] = (KilledWorker,)
        try:
            self._client = Client(address, set_as_default=False)
        except (OSError, ValueError) as error:
            raise ValueError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
        self._executor = self._client.get_executor(pure=False)

    def capacity(self) -> int:
        # Asked each time, since workers come and go. The spare half hides the network's delay.
        return 2 * max(len(self._client.nthreads()), 1)

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        return self._executor.submit(function, *arguments)

    def close(self) -> None:
        self._client.close()


class _Here:
    deaths: tuple[type[BaseException], ...] = ()

    def capacity(self) -> int:
        return 1

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_result(function(*arguments))
        return future

    def close(self) -> None:
        pass
