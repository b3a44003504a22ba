"""The other half of the tabular replay buffer: where each action led, if the episode went on."""

from collections.abc import Callable, Mapping

import numpy as np

from sacrsa_agents.core.checkpoint import field
from sacrsa_agents.core.learner import Transitions
from sacrsa_agents.core.spaces import Array
from sacrsa_agents.sac.tables.buffer import Buffer, totals
from sacrsa_gym import checks
from sacrsa_gym.probability import Floats, Ints, soft_maximum

KEY_BITS = 36  # An edge's key is its cell, followed by this many bits for what came next.
MOST_WAITING = 2**18


class Successors:
    """Sparse counts of edges: a cell, the next state, and the actions forbidden there, as bits."""

    def __init__(self, buffer: Buffer) -> None:
        self._buffer = buffer
        width = -(-buffer.n_actions // 8)
        self._keys: Ints = np.zeros(0, dtype=np.int64)
        self._states: Ints = np.zeros(0, dtype=np.int64)
        self._forbidden = np.zeros((0, width), dtype=np.uint8)
        self._counts: Floats = np.zeros(0)
        self._waiting: list[tuple[Array, Array, Array]] = []
        self._n_waiting = 0
        self._hash = np.random.PCG64(0).random_raw(width).astype(np.int64)

    def __bool__(self) -> bool:
        return len(self._keys) + self._n_waiting > 0

    def add(self, cells: Ints, batch: Transitions) -> None:
        going_on = np.flatnonzero(~batch.terminated)
        if not len(going_on):
            return
        outcomes = states = batch.next_observations[going_on]
        if batch.next_masks is None:
            forbidden = np.zeros((len(states), len(self._hash)), dtype=np.uint8)
        else:
            forbidden = np.packbits(~batch.next_masks[going_on], axis=-1)
            outcomes = (states + forbidden @ self._hash) % 2**KEY_BITS
        self._waiting.append((cells[going_on] << KEY_BITS | outcomes, states, forbidden))
        self._n_waiting += len(states)
        if self._n_waiting > max(MOST_WAITING, len(self._keys)):
            self._merge()

    def forget(self, keep: float) -> None:
        self._merge()
        self._counts *= keep

    def expectation(
        self, q: Floats, temperatures: Floats, unvisited: Floats
    ) -> tuple[Ints, Callable[[Floats], Floats]]:
        """The rows that lead somewhere, and the function from their Q to their E[(1 − d) · V(s′)].

        V(s′) = Σ π (Q − temperature · log π) over the actions allowed in s′, with π ∝ exp(Q /
        temperature). Other rows, which are most of a tree, keep the `q` given here. Temperatures
        and the value of an unvisited state are given for each run.
        """
        self._merge()
        buffer, width = self._buffer, self._buffer.n_actions
        cells = self._keys >> KEY_BITS
        inner, places = np.unique(cells // width, return_inverse=True)
        runs, inner_cells = buffer.runs[inner][places], places * width + cells % width
        rows = buffer.rows(runs, self._states)
        visits = buffer.counts.reshape(-1)[cells]
        shares = self._counts / np.where(visits > 0, visits, np.inf)
        # Nearly always, a state has one mask, and one value serves all edges into it.
        usual = np.packbits(~buffer.legal, axis=-1)
        odd = np.flatnonzero((self._forbidden != usual[rows]).any(axis=-1) & (rows >= 0))
        barred = np.unpackbits(self._forbidden[odd], axis=-1, count=width) > 0
        heat, legal = temperatures[buffer.runs, None], buffer.legal[inner]
        q = q.copy()
        _, by_row = soft_maximum(np.where(buffer.legal, q, -np.inf), heat)

        def expect(inner_q: Floats) -> Floats:
            q[inner] = inner_q
            _, by_row[inner] = soft_maximum(np.where(legal, inner_q, -np.inf), heat[inner])
            values = np.where(rows < 0, unvisited[runs], by_row[rows])
            if len(odd):
                narrowed = np.where(barred, -np.inf, q[rows[odd]])
                values[odd] = soft_maximum(narrowed, heat[rows[odd]])[1]
            return totals(inner_cells, shares * values, inner_q.size).reshape(inner_q.shape)

        return inner, expect

    def state(self) -> dict[str, Array]:
        self._merge()
        names = ("keys", "states", "forbidden", "counts")
        return {name: getattr(self, f"_{name}") for name in names}

    def restore(self, state: Mapping[str, Array]) -> None:
        self._keys = field(state, "keys", (None,), np.int64)
        edges = len(self._keys)
        self._states = field(state, "states", (edges,), np.int64)
        self._forbidden = field(state, "forbidden", (edges, len(self._hash)), np.uint8)
        self._counts = checks.numbers("counts", field(state, "counts", (edges,), float), low=0)
        checks.numbers("cells", self._keys >> KEY_BITS, 0, self._buffer.counts.size - 1)
        checks.numbers("states", self._states, 0, self._buffer.n_states - 1)
        if np.unpackbits(self._forbidden, axis=-1, count=self._buffer.n_actions).all(axis=-1).any():
            raise ValueError("one of its next states allows no action")

    def _merge(self) -> None:
        if not self._waiting:
            return
        old = (self._keys, self._states, self._forbidden)
        keys, states, forbidden = map(np.concatenate, zip(old, *self._waiting, strict=True))
        self._keys, edges = np.unique(keys, return_inverse=True)
        example = np.empty(len(self._keys), dtype=np.int64)
        example[edges] = np.arange(len(edges))
        self._states, self._forbidden = states[example], forbidden[example]
        counts = np.append(self._counts, np.ones(self._n_waiting))
        self._counts = totals(edges, counts, len(self._keys))
        self._waiting, self._n_waiting = [], 0
