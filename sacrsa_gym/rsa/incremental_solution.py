"""What `solve` returns for a speaker who chooses one word at a time."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from sacrsa_gym.rsa.incremental import WordByWord
from sacrsa_gym.rsa.solution import Solution

if TYPE_CHECKING:
    from pandas import DataFrame, Series


@dataclass(frozen=True, eq=False, repr=False)
class IncrementalSolution(Solution):
    """A `Solution` whose tables are for whole sentences, and which can also stop part way.

    Example:
        >>> from sacrsa_gym import Game, solve
        >>> sentences, meanings = ["red hat", "red cup", "blue cup"], ["hat", "cup", "other"]
        >>> game = Game([[1, 0, 0], [0, 1, 0], [0, 0, 1]], utterances=sentences, meanings=meanings)
        >>> rsa = solve(game, incremental=True)
        >>> rsa.next_word("red").loc["cup"].to_dict()
        {'hat': 0.0, 'cup': 1.0}
        >>> rsa.listener_after("red").to_dict()
        {'hat': 0.5, 'cup': 0.5, 'other': 0.0}
    """

    _words: WordByWord

    def next_word(self, words: str) -> "DataFrame":
        """The speaker's choice after `words`: a row for each meaning, a column for each word."""
        return self._words.next_word(words)

    def listener_after(self, words: str) -> "Series[float]":
        """The listener's belief in each meaning, after the first `words` of a sentence."""
        return self._words.listener_after(words)
