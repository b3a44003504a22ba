"""How tables gather data. SAC is off-policy, so this need not be the policy that it reports.

The reported policy would be a poor explorer: after one unlucky reward of -20, a good action's
chance is exp(-20). Visits go instead where they are expected to remove the most regret.
"""

from collections.abc import Mapping

import numpy as np

from sacrsa_agents.core.checkpoint import field
from sacrsa_agents.core.spaces import Array
from sacrsa_agents.sac.tables.buffer import extend
from sacrsa_gym.probability import Bools, Floats, Ints, choose, soft_maximum

EVEN_SHARE = 0.1  # Of a state's visits; it makes every estimate converge, however unlucky.
FORESIGHT = 1.2  # Plans are for this many times the visits so far.
TURN = 2**32
GOLDEN_STRIDE = 2_654_435_769  # The golden section of a turn, which spreads any count evenly.


def wanted_visits(hopes: Floats, temperatures: Floats, counts: Floats, legal: Bools) -> Floats:
    """How many visits each action lacks, given optimistic values. All are [row, action].

    Noise costs a regret of about Σ π · variance / (2 · temperature · count), which is least with
    counts in proportion to √π: the policy at twice the temperature.
    """
    shares = blurred_policy(hopes, 2 * temperatures, legal, EVEN_SHARE)
    visits = FORESIGHT * counts.sum(axis=-1, keepdims=True) + 1
    return np.maximum(shares * visits - counts, 0)


def blurred_policy(q: Floats, temperatures: Floats, legal: Bools, even_share: float) -> Floats:
    """The soft policy, with `even_share` of it spread over all legal actions."""
    policy, _ = soft_maximum(np.where(legal, q, -np.inf), temperatures)
    return (1 - even_share) * policy + legal * (even_share / legal.sum(axis=-1, keepdims=True))


class Wheels:
    """A wheel for each row, with an arc for each action, that turns by one stride at each visit.

    Unlike independent draws, this repeats no action while another is untried, and a run's
    actions depend on no stream that other runs share. Whole numbers keep the arcs exact.
    """

    def __init__(self, seeds: tuple[int, ...], n_actions: int) -> None:
        self._offsets = np.array(
            [np.random.SeedSequence([seed, 3]).generate_state(1)[0] for seed in seeds]
        )
        self._ends: Ints = np.zeros((0, n_actions), dtype=np.int64)  # Row r: from r to r + 1 turns.
        self._angles = np.zeros(0, dtype=np.uint32)
        self._strides = np.zeros(0, dtype=np.uint32)

    def add_rows(self, runs: Ints, states: Ints, legal: Bools) -> None:
        start = self._offsets[runs] + states * GOLDEN_STRIDE
        self._ends = extend(self._ends, _arc_ends(legal, first_row=len(self._ends)))
        self._angles = extend(self._angles, start.astype(np.uint32))
        self._strides = extend(self._strides, _even_strides(legal))

    def plan(self, wanted: Floats, untried: Bools) -> None:
        """Try each untried action in turn; in rows that have none, follow `wanted`."""
        fresh = np.flatnonzero(untried.any(axis=-1))
        wanted[fresh] = untried[fresh]
        self._ends[:] = _arc_ends(wanted, first_row=0)
        self._strides[:] = GOLDEN_STRIDE
        self._strides[fresh] = _even_strides(untried[fresh])

    def turn(self, rows: Ints, masks: Bools | None, repeats: bool) -> Ints:
        """An action for each visit. `repeats` says whether a row may occur more than once."""
        strides = self._strides[rows]
        if repeats:
            angles = self._angles[rows] + strides * _earlier_visits(rows)
            np.add.at(self._angles, rows, strides)
        else:
            angles = self._angles[rows]
            self._angles[rows] = angles + strides
        actions = self._arcs_at(rows, angles)
        if masks is not None:
            barred = ~masks[np.arange(len(rows)), actions]
            if barred.any():  # This state's mask is not the same at every visit.
                actions[barred] = choose(masks[barred].astype(float), angles[barred] / TURN)
        return actions

    def _arcs_at(self, rows: Ints, angles: Array) -> Ints:
        ends, width = self._ends.reshape(-1), self._ends.shape[1]
        points, first = rows * TURN + angles, rows * width
        if len(rows) < 1000:
            return ends.searchsorted(points, side="right") - first
        cells = first.copy()
        while width > 1:  # On many rows, bisecting all in step is faster: it has no branches.
            half = width // 2
            cells += half * (ends[half - 1 :].take(cells) <= points)
            width -= half
        return cells - first

    def state(self) -> dict[str, Array]:
        return {"ends": self._ends, "angles": self._angles, "strides": self._strides}

    def restore(self, state: Mapping[str, Array], rows: int) -> None:
        self._ends = field(state, "ends", (rows, self._ends.shape[1]), np.int64)
        self._angles = field(state, "angles", (rows,), np.uint32)
        self._strides = field(state, "strides", (rows,), np.uint32)
        whole = self._ends[:, -1] == np.arange(1, rows + 1) * TURN
        if not whole.all() or (np.diff(self._ends.reshape(-1), prepend=0) < 0).any():
            raise ValueError("its plan for exploring is impossible")


def _arc_ends(weights: Array, first_row: int) -> Ints:
    cumulative = weights.cumsum(axis=-1, dtype=np.float64)
    ends = (cumulative / cumulative[:, -1:] * TURN).astype(np.int64)
    return ends + (first_row + np.arange(len(ends)))[:, None] * TURN


def _even_strides(chosen: Bools) -> Array:
    return (TURN // chosen.sum(axis=-1)).astype(np.uint32)


def _earlier_visits(rows: Ints) -> Array:
    """For each entry, how many before it are the same row."""
    places = np.arange(len(rows))
    ordered = np.sort(rows << 32 | places)
    starts = np.zeros_like(places)
    starts[1:] = np.where(ordered[1:] >> 32 != ordered[:-1] >> 32, places[1:], 0)
    earlier = np.empty(len(rows), dtype=np.uint32)
    earlier[ordered & (TURN - 1)] = places - np.maximum.accumulate(starts)
    return earlier
