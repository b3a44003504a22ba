"""Which messages there are, what each costs, and what the channel does to them."""

import string
from collections.abc import Sequence
from functools import cached_property
from itertools import count, islice, product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sacrsa_gym import checks
from sacrsa_gym.exchange import Channel, noisy_channel
from sacrsa_gym.games import Game
from sacrsa_gym.probability import Bools, Floats, Ints

MOST_SYMBOLS = 100_000
LONGEST = 100
EMPTY = "_"
"""How the message of no symbols is spelt."""


def letters(symbols: int) -> list[str]:
    """How that many symbols are spelt: a, b, ..., z, aa, ab, ..."""
    words = (word for size in count(1) for word in product(string.ascii_lowercase, repeat=size))
    return ["".join(word) for word in islice(words, symbols)]


class Messages:
    """The messages of one game. A message is an array with a number at each position.

    Attributes:
        words: How each symbol is spelt.
        length: The count of positions.
        variable_length: Whether a 0 may end a message early. It then fills the other positions.
        first_symbol: The number of the first symbol: 1, or 0 for the utterances of a `Game`.
        numbers: What may stand at a position: the symbols, after 0 if it may end a message.
        noise: The chance that a symbol is replaced by any symbol at random. The end is heard right.
        lengths: The lengths that a message may have.
        count: How many messages there are.
    """

    def __init__(
        self,
        words: Sequence[str],
        costs: Floats,
        length: int,
        variable_length: bool,
        first_symbol: int,
        noise: float,
    ) -> None:
        self.words, self.length, self.variable_length = tuple(words), length, variable_length
        self.first_symbol, self.noise = first_symbol, checks.number("noise", noise, 0, 1)
        self.numbers = range(0 if variable_length else first_symbol, first_symbol + len(words))
        self.lengths = range(0 if variable_length else length, length + 1)
        self.count: int = sum(len(words) ** length for length in self.lengths)
        self._costs = np.concatenate([np.zeros(first_symbol), costs])
        if noise:
            checks.cells("The noisy channel", len(words) ** 2, "Use fewer symbols.")
            self._confusions = noisy_channel(len(words), noise)
            self._channel = Channel(self._confusions)

    @classmethod
    def of_symbols(
        cls, symbols: int, length: int, variable_length: bool, symbol_cost: float, noise: float
    ) -> "Messages":
        """Strings of the symbols 1, 2, 3, ..., which are spelt as letters."""
        symbols = checks.integer("symbols", symbols, 1, MOST_SYMBOLS)
        length = checks.integer("length", length, 1, LONGEST)
        costs = np.full(symbols, checks.number("symbol_cost", symbol_cost, 0, 1e6))
        variable_length = checks.flag("variable_length", variable_length)
        return cls(letters(symbols), costs, length, variable_length, 1, noise)

    @classmethod
    def of_game(cls, game: Game, noise: float) -> "Messages":
        """The utterances of `game`, one to a message, under their own indices."""
        return cls(game.utterances, game.costs, 1, False, 0, noise)

    @cached_property
    def all(self) -> Ints:
        """`[message, position]`: shorter messages first, and then in alphabetical order."""
        checks.cells("Listing the messages", self.count * self.length, "Use fewer or shorter ones.")
        symbols, blocks = len(self.words), []
        for length in self.lengths:
            places = symbols ** np.arange(length)[::-1]
            digits = np.arange(symbols**length)[:, None] // places % symbols
            blocks.append(np.pad(digits + self.first_symbol, [(0, 0), (0, self.length - length)]))
        return np.concatenate(blocks)

    def checked(self, messages: ArrayLike, *count: int) -> Ints:
        """A user's `count` messages as an array, if each is one of this game's."""
        shape = (*count, self.length)
        return whole_numbers("messages", messages, shape, self.numbers[0], self.numbers[-1])

    def is_symbol(self, messages: Ints) -> Bools:
        """Which positions come before the end of their message."""
        return np.logical_and.accumulate(messages >= self.first_symbol, axis=-1)

    def cost(self, messages: Ints) -> Floats:
        """The cost of each message: the sum of its symbols' costs."""
        return (self._costs[messages] * self.is_symbol(messages)).sum(axis=-1)

    def hear(self, messages: Ints, uniform: Floats) -> Ints:
        """The messages that arrive, given a number in [0, 1) for each position."""
        said = self.is_symbol(messages)
        if self.noise:
            rows = (messages - self.first_symbol) * said
            messages = self._channel.hear(rows, uniform) + self.first_symbol
        return messages * said

    def through_channel(self, table: Floats) -> Floats:
        """`table[:, message] @ channel[message, heard]`, one position at a time.

        The channel is symmetric, so this turns the chances of what is said into those of what is
        heard, and also the value of what is heard into the mean value of what is said.
        """
        if not self.noise:
            return table
        symbols = len(self.words)
        ends = np.cumsum([symbols**length for length in self.lengths])
        blocks = []
        for length, block in zip(self.lengths, np.split(table, ends[:-1], axis=1), strict=True):
            for _ in range(length):  # Mix the first position, and move it to the end.
                block = block.reshape(len(table), symbols, -1).mT @ self._confusions
            blocks.append(block.reshape(len(table), -1))
        return np.concatenate(blocks, axis=1)

    def spell(self, message: Ints) -> str:
        """One message as words with spaces between."""
        symbols = np.asarray(message)[self.is_symbol(np.asarray(message))]
        return " ".join(self.words[symbol - self.first_symbol] for symbol in symbols) or EMPTY


def whole_numbers(name: str, values: Any, shape: tuple[int, ...], low: int, high: Any) -> Ints:
    """`values` as an array of this shape, with whole numbers from `low` to `high`."""
    array = np.asarray(values)
    if (
        array.shape != shape
        or array.dtype.kind not in "iu"
        or ((array < low) | (array > high)).any()
    ):
        raise ValueError(
            f"{name} must be whole numbers from {low} to {high}, in the shape {shape}; "
            f"got {values!r:.200}."
        )
    return array.astype(np.int64)
