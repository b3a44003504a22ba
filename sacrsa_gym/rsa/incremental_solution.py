"""What `solve` returns for a speaker who chooses one word at a time."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from sacrsa_gym.probability import Floats
from sacrsa_gym.rsa.incremental import listener_of
from sacrsa_gym.rsa.solution import Solution
from sacrsa_gym.words import WordTree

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

    _tree: WordTree
    _log_choices: Floats

    def next_word(self, words: str) -> "DataFrame":
        """How the speaker goes on.

        Args:
            words: The start of some sentence, which may be "".

        Returns:
            S(w|words,m), with a row for each meaning and a column for each word that can follow.
        """
        from pandas import DataFrame

        tree, prefix = self._tree, self._tree.find(words)
        if prefix >= len(tree.prefixes):
            raise ValueError(f"{words!r} is a whole sentence, and no other goes on from it.")
        offered = np.flatnonzero(tree.mask(prefix))
        choices = np.exp(self._only_choices()[:, tree.follow(prefix, offered)])
        return DataFrame(choices, list(self.game.meanings), [tree.words[i] for i in offered])

    def listener_after(self, words: str) -> "Series[float]":
        """What the listener believes part way through a sentence.

        Args:
            words: The start of some sentence, or all of it.

        Returns:
            L(m|words), labelled by meaning.
        """
        from pandas import Series

        log_speaker = self._tree.total_along(self._only_choices())[:, [self._tree.find(words)]]
        return Series(
            listener_of(log_speaker, self._prior)[0], list(self.game.meanings), name=words
        )

    def _only_choices(self) -> Floats:
        if np.ndim(self.rationality):
            raise ValueError("A labelled table shows one solution. Solve at one rationality.")
        return self._log_choices
