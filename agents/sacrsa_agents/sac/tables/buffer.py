"""A replay buffer for tables: the counts and sums that a least-squares fit depends on.

A state gets a row when it is first acted in, so memory follows the states visited. A cell is
`row * n_actions + action`.
"""

from collections.abc import Mapping

import numpy as np

from sacrsa_agents.core.checkpoint import field
from sacrsa_agents.core.learner import Transitions
from sacrsa_agents.core.spaces import Array
from sacrsa_gym import checks
from sacrsa_gym.probability import Bools, Floats, Ints

MOST_STATES = 2**28  # Of all runs together.
MOST_CELLS = 2**26


def check_cells(cells: int) -> None:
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
    """`counts`, reward `sums` and `legal` are [row, action]; `runs` and `states` name each row."""

    def __init__(self, n_runs: int, n_states: int, n_actions: int) -> None:
        if n_runs * n_states > MOST_STATES:
            raise ValueError(
                f"env has {n_states:,} states for each of {n_runs:,} runs; tables take at most "
                f"{MOST_STATES:,} in all. Use a smaller game or fewer runs."
            )
        self.n_runs, self.n_states, self.n_actions = n_runs, n_states, n_actions
        self._places = np.zeros(n_runs * n_states, dtype=np.int32)  # One more than the row.
        self.runs: Ints = np.zeros(0, dtype=np.int64)
        self.states: Ints = np.zeros(0, dtype=np.int64)
        self.legal: Bools = np.zeros((0, n_actions), dtype=bool)  # Allowed by some mask.
        self.counts: Floats = np.zeros((0, n_actions))
        self.sums: Floats = np.zeros((0, n_actions))
        self.squares: Floats = np.zeros(n_runs)  # The sum of each run's squared rewards.

    def rows(self, runs: Ints, states: Ints) -> Ints:
        """The row of each state, or -1."""
        return np.subtract(self._places[runs * self.n_states + states], 1, dtype=np.int64)

    def add_rows(self, runs: Ints, states: Ints, masks: Bools | None) -> None:
        """Give a row to each of these states that has none."""
        missing = np.flatnonzero(self.rows(runs, states) < 0)
        keys, first = np.unique((runs * self.n_states + states)[missing], return_index=True)
        new, size = missing[first], len(self.runs) + len(keys)
        check_cells(size * self.n_actions)
        self._places[keys] = np.arange(len(self.runs), size) + 1
        blank = np.zeros((len(new), self.n_actions))
        self.runs, self.states = extend(self.runs, runs[new]), extend(self.states, states[new])
        self.legal = extend(self.legal, blank == 0 if masks is None else masks[new])
        self.counts, self.sums = extend(self.counts, blank), extend(self.sums, blank)

    def add(self, batch: Transitions) -> Ints:
        """Count transitions whose states have rows, and return their cells."""
        rows = self.rows(batch.runs, batch.observations)
        cells = rows * self.n_actions + batch.actions
        # `add.at` sums in order, so the totals do not depend on where a batch ends.
        np.add.at(self.counts.reshape(-1), cells, 1.0)
        np.add.at(self.sums.reshape(-1), cells, batch.rewards)
        np.add.at(self.squares, batch.runs, batch.rewards**2)
        if batch.masks is not None:
            step, action = np.nonzero(batch.masks > self.legal[rows])
            self.legal[rows[step], action] = True
        elif not self.legal.all():
            self.legal[rows] = True
        return cells

    def forget(self, keep: float) -> None:
        for table in (self.counts, self.sums, self.squares):
            table *= keep

    def means(self) -> Floats:
        """The least-squares fit of the rewards; 0 where there are none."""
        return self.sums / np.where(self.counts > 0, self.counts, np.inf)

    def total(self, by_row: Floats) -> Floats:
        """The sum over each run's rows."""
        return totals(self.runs, by_row, self.n_runs)

    def lowest(self, by_row: Floats) -> Floats:
        """The minimum over each run's rows; 0 for a run that has none."""
        lowest = np.full(self.n_runs, np.inf)
        np.minimum.at(lowest, self.runs, by_row)
        return np.where(lowest < np.inf, lowest, 0.0)

    def state(self) -> dict[str, Array]:
        names = ("runs", "states", "legal", "counts", "sums", "squares")
        return {name: getattr(self, name) for name in names}

    def restore(self, state: Mapping[str, Array]) -> None:
        self.runs = field(state, "runs", (None,), np.int64)
        self.states = field(state, "states", self.runs.shape, np.int64)
        shape = (len(self.runs), self.n_actions)
        self.legal = field(state, "legal", shape, bool)
        self.counts = checks.numbers("counts", field(state, "counts", shape, np.float64), low=0)
        self.sums = checks.numbers("sums", field(state, "sums", shape, np.float64))
        self.squares = checks.numbers("squares", field(state, "squares", (self.n_runs,), float))
        checks.numbers("runs", self.runs, 0, self.n_runs - 1)
        checks.numbers("states", self.states, 0, self.n_states - 1)
        if not self.legal.any(axis=-1).all():
            raise ValueError("one of its states allows no action")
        self._places[self.runs * self.n_states + self.states] = np.arange(len(self.runs)) + 1
