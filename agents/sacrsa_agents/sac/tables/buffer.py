"""A replay buffer for tables: the counts and sums that a least-squares fit depends on.

A state gets a row when it is first acted in, so memory follows the states visited. A cell is
`row * n_actions + action`. The rows of all runs share one array.
"""

from collections.abc import Mapping

import numpy as np

from sacrsa_agents.core.checkpoint import field
from sacrsa_agents.core.reference import Reference, check_some_allowed
from sacrsa_agents.core.spaces import Array
from sacrsa_agents.core.transitions import Transitions
from sacrsa_gym import checks
from sacrsa_gym.probability import Bools, Floats, Ints

MOST_STATES = 2**28  # Of all runs together.
MOST_CELLS = 2**26
ROUNDING = 1e-11  # The share of a sum of squares that may be rounding error.


def check_cells(cells: int) -> None:
    """Refuse tables that would not fit in memory."""
    checks.cells("The tables", cells, "Use a smaller game or fewer runs.", MOST_CELLS)


def totals(groups: Ints, values: Floats, size: int) -> Floats:
    """The sum of the values in each of `size` groups, added in order."""
    return np.bincount(groups, values, size).astype(np.float64, copy=False)


def extend(table: Array, rows: Array) -> Array:
    """`table` followed by `rows`. The result is a view with spare room, for the next call."""
    size, room = len(table) + len(rows), table.base
    if not isinstance(room, np.ndarray) or room.ndim != table.ndim or len(room) < size:
        room = np.empty((2 * size, *table.shape[1:]), dtype=table.dtype)
        room[: len(table)] = table
    room[len(table) : size] = rows
    return room[:size]


class Buffer:
    """What each action has paid in each state.

    Attributes:
        runs: The run of each row.
        states: The state of each row.
        legal: [row, action], whether some mask has allowed the action.
        log_reference: [row, action], asked once for each state. It is 0 without a reference.
        counts: [row, action], how often the action was taken.
        sums: [row, action], the sum of its rewards.
        squares: The sum of each run's squared rewards.
    """

    def __init__(self, n_runs: int, n_states: int, n_actions: int, reference: Reference) -> None:
        if n_runs * n_states > MOST_STATES:
            raise ValueError(
                f"env has {n_states:,} states for each of {n_runs:,} runs; tables take at most "
                f"{MOST_STATES:,} in all. Use a smaller game or fewer runs."
            )
        self.n_runs, self.n_states, self.n_actions = n_runs, n_states, n_actions
        self._reference = reference
        self._places = np.zeros(n_runs * n_states, dtype=np.int32)  # One more than the row.
        self.runs: Ints = np.zeros(0, dtype=np.int64)
        self.states: Ints = np.zeros(0, dtype=np.int64)
        self.legal: Bools = np.zeros((0, n_actions), dtype=bool)
        self.log_reference: Floats = np.zeros((0, n_actions))
        self.counts: Floats = np.zeros((0, n_actions))
        self.sums: Floats = np.zeros((0, n_actions))
        self.squares: Floats = np.zeros(n_runs)

    def rows(self, runs: Ints, states: Ints) -> Ints:
        """The row of each state, or -1."""
        return np.subtract(self._places[runs * self.n_states + states], 1, dtype=np.int64)

    def add_rows(self, runs: Ints, states: Ints, masks: Bools | None) -> slice:
        """Give a row to each of these states that has none, and return the new rows."""
        missing = np.flatnonzero(self.rows(runs, states) < 0)
        keys, first = np.unique((runs * self.n_states + states)[missing], return_index=True)
        new, start, stop = missing[first], len(self.runs), len(self.runs) + len(keys)
        check_cells(stop * self.n_actions)
        self._places[keys] = np.arange(start, stop) + 1
        blank = np.zeros((len(new), self.n_actions))
        self.runs, self.states = extend(self.runs, runs[new]), extend(self.states, states[new])
        legal = blank == 0 if masks is None else masks[new]
        log_reference = self._reference.log_rows(states[new], legal)
        check_some_allowed(np.where(legal, log_reference, -np.inf))
        self.legal = extend(self.legal, legal)
        self.log_reference = extend(self.log_reference, log_reference)
        self.counts, self.sums = extend(self.counts, blank), extend(self.sums, blank)
        return slice(start, stop)

    def add(self, rows: Ints, batch: Transitions) -> Ints:
        """Count transitions, given the rows of their states, and return their cells."""
        masks = batch.masks
        if self._reference:
            self._check_reference_holds(rows, masks)
        cells = rows * self.n_actions + batch.actions
        # `add.at` sums in order, so the totals do not depend on where a batch ends.
        np.add.at(self.counts.reshape(-1), cells, 1.0)
        np.add.at(self.sums.reshape(-1), cells, batch.rewards)
        np.add.at(self.squares, batch.runs, batch.rewards**2)
        if masks is not None:
            step, action = np.nonzero(masks > self.legal[rows])
            self.legal[rows[step], action] = True
        elif not self.legal.all():
            self.legal[rows] = True
        return cells

    def forget(self, keep: float) -> None:
        """Multiply the weight of all experience so far by `keep`."""
        for table in (self.counts, self.sums, self.squares):
            table *= keep

    def allowed(self) -> Bools:
        """[row, action]: the legal actions that the reference does not rule out."""
        return self.legal & (self.log_reference > -np.inf) if self._reference else self.legal

    def prior(self, rows: slice = slice(None)) -> Floats:
        """[row, action]: the reference, and 0 for an illegal action."""
        reference = np.exp(self.log_reference[rows]) if self._reference else 1.0
        return np.where(self.legal[rows], reference, 0.0)

    def log_prior(self) -> Floats:
        """[row, action]: the logarithm of `prior`."""
        return np.where(self.legal, self.log_reference, -np.inf)

    def means(self) -> Floats:
        """[row, action]: the mean reward, or 0 where there is none."""
        return self.sums / np.where(self.counts > 0, self.counts, np.inf)

    def residual(self) -> Floats:
        """Each run's sum of squared distances between a reward and the mean of its cell."""
        residual = self.squares - self.total((self.sums * self.means()).sum(axis=-1))
        return np.where(residual > ROUNDING * self.squares, residual, 0.0)

    def total(self, by_row: Floats) -> Floats:
        """The sum over each run's rows."""
        return totals(self.runs, by_row, self.n_runs)

    def samples(self) -> Floats:
        """How many transitions each run holds."""
        return self.total(self.counts.sum(axis=-1))

    def over_visits(self, by_row: Floats) -> Floats:
        """Each run's mean over its rows, weighted by how often it was there."""
        visits = self.counts.sum(axis=-1)
        return self.total(visits / self.total(visits)[self.runs] * by_row)

    def average(self, table: Floats, weights: Array) -> Floats:
        """Each run's weighted mean of a [row, action] table; 0 for a run with no weight."""
        weight = self.total(weights.sum(axis=-1))
        return self.total((weights * table).sum(axis=-1)) / np.where(weight > 0, weight, np.inf)

    def lowest(self, table: Floats) -> Floats:
        """Each run's least entry of a table, among actions tried; 0 for a run that has none."""
        lowest = np.full(self.n_runs, np.inf)
        np.minimum.at(lowest, self.runs, np.where(self.counts > 0, table, np.inf).min(axis=-1))
        return np.where(lowest < np.inf, lowest, 0.0)

    def table(self, state: Mapping[str, Array], name: str, low: float = -np.inf) -> Floats:
        """A [row, action] array of a checkpoint, checked."""
        return checks.numbers(name, field(state, name, self.legal.shape, np.float64), low)

    def state(self) -> dict[str, Array]:
        """The arrays that a checkpoint holds."""
        names = ("runs", "states", "legal", "counts", "sums", "squares")
        return {name: getattr(self, name) for name in names}

    def restore(self, state: Mapping[str, Array]) -> None:
        """Take back what `state` gave."""
        self.runs = field(state, "runs", (None,), np.int64)
        self.states = field(state, "states", self.runs.shape, np.int64)
        self.legal = field(state, "legal", (len(self.runs), self.n_actions), bool)
        self.counts, self.sums = self.table(state, "counts", low=0), self.table(state, "sums")
        self.squares = checks.numbers("squares", field(state, "squares", (self.n_runs,), float))
        checks.numbers("runs", self.runs, 0, self.n_runs - 1)
        checks.numbers("states", self.states, 0, self.n_states - 1)
        self.log_reference = self._reference.log_rows(self.states, self.legal)
        if not (self.log_prior() > -np.inf).any(axis=-1).all():
            raise ValueError("one of its states allows no action")
        self._places[self.runs * self.n_states + self.states] = np.arange(len(self.runs)) + 1

    def _check_reference_holds(self, rows: Ints, masks: Bools | None) -> None:
        """A row has one reference, so a state whose mask varies must not change it."""
        masks = np.ones_like(self.legal[rows]) if masks is None else masks
        varies = (masks != self.legal[rows]).any(axis=-1)
        rows, masks = rows[varies], masks[varies]
        now = self._reference.log_masked(self.states[rows], masks)
        if not np.allclose(now, np.where(masks, self.log_reference[rows], -np.inf)):
            raise ValueError(
                "reference depends on the action mask, which varies within a state, so tables "
                "cannot hold it. Give it as a table, or give net_arch to use networks."
            )
