"""Side-by-side timing."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Row:
    """Seconds that we and a peer took for the same work, once for each repeat or seed.

    With `work`, they are shown as a rate of that many `unit`s a second. A row with no peer
    only reports our time. `peer_gave_up` makes the ratio a lower bound.
    """

    job: str
    ours: Sequence[float]
    peer_name: str = ""
    peer: Sequence[float] = ()
    target: float | None = None
    work: float | None = None
    unit: str = ""
    peer_gave_up: bool = False
    note: str = ""

    def cells(self) -> list[str]:
        """Job, our median, the peer's, the median ratio with its range, the target, the note."""
        if not len(self.peer):
            return [self.job, self._show(self.ours), "", "", "", self.note]
        ratios = np.divide(self.peer, self.ours)
        ratio = np.median(ratios)
        spread = f"{_figure(ratio)}× ({_figure(ratios.min())}–{_figure(ratios.max())})"
        verdict = (
            f"{self.target:g}×, {'met' if ratio >= self.target else 'missed'}"
            if self.target
            else ""
        )
        bound = "over " * self.peer_gave_up
        peer = f"{self.peer_name}: {bound}{self._show(self.peer)}"
        return [self.job, self._show(self.ours), peer, bound + spread, verdict, self.note]

    def _show(self, seconds: Sequence[float]) -> str:
        median = float(np.median(seconds))
        if self.work:
            return f"{_figure(self.work / median)} {self.unit}/s"
        return f"{_figure(median)} s" if median >= 1 else f"{_figure(1000 * median)} ms"


def seconds(job: Callable[[], object]) -> float:
    """Wall-clock time of one call."""
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def in_turns(*jobs: Callable[[], object], repeats: int = 5) -> list[list[float]]:
    """The times of each job, taking turns so that a slow moment falls on all of them."""
    return np.transpose([[seconds(job) for job in jobs] for _ in range(repeats)]).tolist()


def _figure(value: float) -> str:
    return f"{float(f'{value:.3g}'):,.10g}"
