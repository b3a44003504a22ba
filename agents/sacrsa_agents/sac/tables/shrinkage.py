"""Mean rewards, shrunk towards their overall mean so that one lucky reward is not believed.

    estimate = (sum + k · overall mean) / (count + k)

This is ridge regression, or a prior worth k rewards. Each run uses the k that would have predicted
its rewards best, each round's from the rounds before. Without noise, that is k = 0.
"""

from collections.abc import Mapping

import numpy as np

from sacrsa_agents.core.checkpoint import field
from sacrsa_agents.core.spaces import Array
from sacrsa_agents.sac.tables.buffer import Buffer, totals
from sacrsa_gym import checks
from sacrsa_gym.probability import Bools, Floats

STRENGTHS = np.array([0, 0.25, 1, 3, 6, 12, 18, 25, 35, 50])  # The candidates for k.


class Shrinkage:
    """Keeps each candidate's squared error of prediction."""

    def __init__(self, buffer: Buffer) -> None:
        self._buffer = buffer
        self._errors = np.zeros((len(STRENGTHS), buffer.n_runs))
        self._counts: Floats = np.zeros(0)  # Of each cell, when the round began.
        self._sums: Floats = np.zeros(0)

    def estimates(self) -> Floats:
        """[row, action]: the estimate of each mean reward."""
        buffer, means = self._buffer, self._buffer.means()
        strengths = STRENGTHS[self._errors.argmin(axis=0)]
        if not strengths.any():
            return means
        k, overall = strengths[buffer.runs, None], self._overall()[buffer.runs, None]
        return means + (overall - means) * (k / np.maximum(buffer.counts + k, 1e-300))

    def end_round(self, noisy: Bools, keep: float) -> None:
        """Score each k on this round's rewards, before the buffer forgets all but `keep`."""
        if noisy.any():  # Without noise, errors could only be rounding.
            self._errors = keep * (self._errors + noisy * self._new_errors())
        self._counts = keep * self._buffer.counts.ravel()
        self._sums = keep * self._buffer.sums.ravel()

    def state(self) -> dict[str, Array]:
        """The arrays that a checkpoint holds."""
        return {"errors": self._errors, "counts": self._counts, "sums": self._sums}

    def restore(self, state: Mapping[str, Array]) -> None:
        """Take back what `state` gave."""
        self._errors = checks.numbers("errors", field(state, "errors", self._errors.shape, float))
        self._counts = checks.numbers("counts", field(state, "counts", (None,), float), low=0)
        self._sums = checks.numbers("sums", field(state, "sums", self._counts.shape, float))
        checks.integer("cells", len(self._counts), 0, self._buffer.counts.size)

    def _new_errors(self) -> Floats:
        """[k, run], over the cells that have rewards both from this round and from before it."""
        buffer, known = self._buffer, len(self._counts)
        new_counts = buffer.counts.ravel()[:known] - self._counts
        cells = np.flatnonzero((new_counts > 0) & (self._counts > 0))
        counts, sums, new_counts = self._counts[cells], self._sums[cells], new_counts[cells]
        new_means = (buffer.sums.ravel()[cells] - sums) / new_counts
        runs = buffer.runs[cells // buffer.n_actions]
        overall = self._overall()[runs]
        misses = ((sums + k * overall) / (counts + k) - new_means for k in STRENGTHS)
        return np.array([totals(runs, new_counts * miss**2, buffer.n_runs) for miss in misses])

    def _overall(self) -> Floats:
        return self._buffer.average(self._buffer.means(), self._buffer.counts > 0)
