"""The other half of the tabular replay buffer: where each action led, if the episode went on."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from sacrsa_agents.core.checkpoint import field
from sacrsa_agents.core.spaces import Array
from sacrsa_agents.core.transitions import Transitions
from sacrsa_agents.sac.tables.buffer import Buffer, totals
from sacrsa_gym import checks
from sacrsa_gym.probability import Bools, Floats, Ints

KEY_BITS = 36  # An edge's key is its cell, followed by this many bits for what came next.
MOST_WAITING = 2**18


class Edges(NamedTuple):
    """A sparse table of transition probabilities, with one entry for each cell and next state."""

    cells: Ints
    sources: Ints  # The row of each cell.
    targets: Ints  # The row of the next state, or -1 if nobody has acted there.
    chances: Floats
    narrowed: Ints  # The rare edges that forbid an action which the next state sometimes allows,
    forbidden: Bools  # and the actions that they forbid.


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

    def add(self, cells: Ints, batch: Transitions) -> None:
        """Count the transitions that did not end an episode. They wait, to be sorted in bulk."""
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
        """Multiply the weight of all experience so far by `keep`."""
        self._merge()
        self._counts *= keep

    def edges(self) -> Edges:
        """Every edge seen so far, with its estimated chance."""
        self._merge()
        buffer = self._buffer
        cells = self._keys >> KEY_BITS
        sources = cells // buffer.n_actions
        targets = buffer.rows(buffer.runs[sources], self._states)
        visits = buffer.counts.reshape(-1)[cells]
        chances = self._counts / np.where(visits > 0, visits, np.inf)
        legal = np.packbits(buffer.allowed(), axis=-1)[targets]
        forbids, leaves = (legal & self._forbidden).any(-1), (legal & ~self._forbidden).any(-1)
        narrowed = np.flatnonzero(forbids & leaves & (targets >= 0))
        forbidden = np.unpackbits(self._forbidden[narrowed], axis=-1, count=buffer.n_actions) > 0
        return Edges(cells, sources, targets, chances, narrowed, forbidden)

    def state(self) -> dict[str, Array]:
        """The arrays that a checkpoint holds."""
        self._merge()
        names = ("keys", "states", "forbidden", "counts")
        return {name: getattr(self, f"_{name}") for name in names}

    def restore(self, state: Mapping[str, Array]) -> None:
        """Take back what `state` gave."""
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
