"""Drawing the actions that gather data, from weights that each update sets."""

from collections.abc import Mapping

import numpy as np

from sacrsa_agents.core.checkpoint import field
from sacrsa_agents.core.spaces import Array
from sacrsa_agents.sac.tables.buffer import Buffer, extend
from sacrsa_gym import checks
from sacrsa_gym.probability import Bools, Floats, Ints

TINY = 1e-200  # The weight of an action that is taken only if no other is left.
DRAWN_AHEAD = 1024  # Random numbers for each run.


class Behaviour:
    """Independent draws. Each run has a generator, so it is the same alone and in a batch.

    An action has one weight until it is next drawn, and another afterwards: an untried action need
    not be tried twice in one round.
    """

    def __init__(self, buffer: Buffer, seeds: tuple[int, ...], copies: int) -> None:
        self._buffer, self._group = buffer, max(1, copies // len(seeds))
        self._generators = [np.random.PCG64([seed, 3]) for seed in seeds]
        self._ahead, self._drawn = np.zeros(0), 0
        self._weights: Floats = np.zeros((0, buffer.n_actions))
        self._later_weights: Floats = np.zeros((0, buffer.n_actions))
        self._cumulative: Floats = np.zeros((0, buffer.n_actions))  # Of the weights, along rows.

    def add_rows(self, weights: Floats, later_weights: Floats) -> None:
        """Set the weights of the buffer's new rows."""
        self._weights = extend(self._weights, weights + TINY)
        self._later_weights = extend(self._later_weights, later_weights + TINY)
        self._cumulative = extend(self._cumulative, (weights + TINY).cumsum(axis=-1))

    def set(self, weights: Floats, later_weights: Floats) -> None:
        """Set the weights of all rows."""
        self._weights[:], self._later_weights[:] = weights + TINY, later_weights + TINY
        self._weights.cumsum(axis=-1, out=self._cumulative)

    def draw(self, rows: Ints, masks: Bools | None) -> Ints:
        """An action in each of these rows."""
        if masks is None:
            cumulative = self._cumulative.take(rows, axis=0)
        else:
            cumulative = (self._weights.take(rows, axis=0) * masks).cumsum(axis=-1)
        points = self._uniforms(len(rows)) * cumulative[:, -1]
        actions: Ints = (cumulative > points[:, None]).argmax(axis=-1)

        cells = rows * self._buffer.n_actions + actions
        later = self._later_weights.take(cells)
        changed = rows[later != self._weights.take(cells)]
        if len(changed):
            self._weights.put(cells, later)
            self._cumulative[changed] = self._weights.take(changed, axis=0).cumsum(axis=-1)
        return actions

    def state(self) -> dict[str, Array]:
        """The arrays that a checkpoint holds."""
        drawn = np.array(self._drawn)
        return {"weights": self._weights, "later_weights": self._later_weights, "drawn": drawn}

    def restore(self, state: Mapping[str, Array]) -> None:
        """Take back what `state` gave."""
        self._weights = self._buffer.table(state, "weights", low=TINY)
        self._later_weights = self._buffer.table(state, "later_weights", low=TINY)
        self._cumulative = self._weights.cumsum(axis=-1)
        drawn = checks.integer("drawn", field(state, "drawn", (), np.int64).item())
        steps, rest = divmod(drawn, self._group * len(self._generators))
        for generator in self._generators:
            generator.advance(steps * self._group)
        self._uniforms(rest)
        self._drawn = drawn

    def _uniforms(self, count: int) -> Floats:
        """The next numbers in [0, 1). They go step by step, and within a step run by run."""
        while len(self._ahead) < count:
            shape = (1 + DRAWN_AHEAD // self._group, self._group)
            blocks = [np.random.Generator(one).random(shape) for one in self._generators]
            self._ahead = np.append(self._ahead, np.stack(blocks, axis=1))
        uniforms, self._ahead = self._ahead[:count], self._ahead[count:]
        self._drawn += count
        return uniforms
