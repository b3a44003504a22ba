"""Randomness for environments: uniform numbers drawn ahead in blocks, and samplers over them."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from sacrsa_gym.probability import Floats, Ints

BLOCK = 4096  # Numbers from one generator at a time: enough to hide the cost of the call.
CONVERTED_BLOCK = 2**20  # The most numbers that they may turn into, where a state is a long row.


class Draws:
    """An endless stream of `convert(uniform)`, where `uniform` is `[width, copy]`.

    Each generator feeds its own `copies` copies, and no block's length depends on how many
    generators there are. So a group of copies sees the same stream alone as beside others.
    With `copies=None` there is no copy axis, and items are plain Python numbers where possible.
    """

    def __init__(
        self,
        generators: Sequence[np.random.Generator],
        width: int,
        copies: int | None,
        convert: Callable[[Floats], Any] | None = None,
    ) -> None:
        self._generators, self._convert = generators, convert
        self._width, self._copies = width, copies
        self._length = 1
        self._ahead: Iterator[Any] = iter(())

    def next(self) -> Any:
        """The next item."""
        item = next(self._ahead, None)
        if item is None:
            self._ahead = iter(self._block())
            return next(self._ahead)
        return item

    def _block(self) -> Any:
        """The next `_length` items. Blocks start short, so that seeding every episode is cheap."""
        copies, length = self._copies or 1, self._length
        self._length = max(1, min(8 * length, BLOCK // (self._width * copies)))
        drawn = np.empty((len(self._generators), self._width, length, copies))
        for generator, own in zip(self._generators, drawn, strict=True):
            generator.random(out=own)
        uniform: Floats = drawn.transpose(1, 2, 0, 3).reshape(self._width, length, -1)
        if self._copies is None:
            uniform = uniform[..., 0]
        if self._convert is None:
            by_item = uniform.swapaxes(0, 1)
            return by_item.tolist() if self._copies is None else by_item
        block = self._convert(uniform)
        item_size = block.size // (length * len(self._generators))
        self._length = max(1, min(self._length, CONVERTED_BLOCK // item_size))
        return block.tolist() if block.ndim == 1 else block


class RowSampler:
    """Draws from any rows of a table at once, by one search of the rows laid end to end."""

    def __init__(self, rows: Floats) -> None:
        ends = rows.cumsum(axis=1)
        ends /= ends[:, -1:].copy()
        # Rows lie 2 apart and end at 1.5, so that rounding cannot spill a draw into the next row.
        ends[ends >= 1] = 1.5
        ends += 2 * np.arange(len(rows))[:, None]
        self._ends, self._width = ends.ravel(), rows.shape[1]

    def draw(self, row: Any, uniform: Any) -> Any:
        """A column of `row`, given a number in [0, 1). Both may be arrays."""
        return self._ends.searchsorted(2 * row + uniform, "right") - row * self._width


class Sampler:
    """Draws many times from one distribution. A guide table settles most draws with no search."""

    def __init__(self, weights: Floats) -> None:
        self._search = RowSampler(weights[None])
        self._buckets = 2 ** min(16, 6 + len(weights).bit_length())
        edges = np.arange(self._buckets + 1) / self._buckets
        first = self._search.draw(0, edges[:-1])
        last = self._search.draw(0, np.nextafter(edges[1:], 0))
        self._guide = np.where(first == last, first, -1)
        """For each equal bucket of [0, 1): the index that all of it draws, or else -1."""

    def draw(self, uniform: Floats) -> Ints:
        """An index for each number in [0, 1), in an array of one or more axes."""
        drawn = self._guide[(uniform * self._buckets).astype(np.intp)]
        unsettled = drawn < 0
        drawn[unsettled] = self._search.draw(0, uniform[unsettled])
        return drawn
