"""RSA one word at a time (Cohn-Gordon, Goodman and Potts, 2019). After the words p:

truth(p, m) = the mean truth of the sentences that begin with p
L0(m|p,w)   ∝ truth(p + w, m) · P(m)
S(w|p,m)    ∝ exp(rationality · (log L0(m|p,w) − cost(w)))
S(p|m)      = the product of S(w|...,m) over the words of p
L(m|p)      ∝ S(p|m) · P(m)
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from sacrsa_gym import checks
from sacrsa_gym.games import Game
from sacrsa_gym.probability import Floats, log, normalise
from sacrsa_gym.rsa import steps
from sacrsa_gym.rsa.recursion import Recursion
from sacrsa_gym.rsa.solution import Solution
from sacrsa_gym.words import WordTree

if TYPE_CHECKING:
    from pandas import DataFrame, Series


def solve_word_by_word(
    game: Game, recursion: Recursion, word_costs: Mapping[str, float] | None
) -> "IncrementalSolution":
    """The incremental speaker and its listener, at the rationality and cost weight given."""
    tree, rationality = WordTree(game.utterances), np.asarray(recursion.rationality)
    cells = rationality.size * tree.size * len(game.meanings)
    checks.cells("The speaker's choices", cells, "Use fewer rationalities.", limit=200_000_000)
    costs = _cost_of_each_word(game, tree, word_costs)
    if word_costs is not None:
        game = game.replace(costs=_summed(tree, costs))

    weighted_costs = np.multiply.outer(recursion.cost_weight, costs)
    log_choices = _word_speaker(game, tree, rationality, weighted_costs)
    log_speaker = tree.total_along(log_choices)[..., len(tree.prefixes) :]
    speaker, listener = np.exp(log_speaker), _listener(log_speaker, game.described_prior)
    return IncrementalSolution(
        game, rationality[()], 1, speaker, listener, recursion, tree, log_choices
    )


def _word_speaker(game: Game, tree: WordTree, rationality: Floats, costs: Floats) -> Floats:
    """log S(w|p,m) as `[..., meaning, node]`, at the node p + w. `costs` are `[..., word]`."""
    sentences_below = tree.total_below(np.ones(len(game.utterances)))
    truth = (tree.total_below(game.truth.T) / sentences_below).T

    log_choices = np.zeros((*rationality.shape, len(game.meanings), tree.size))
    for _, children in tree.forks:  # The prefixes are a leading axis of RSA's own steps.
        literal = steps.literal_listener(truth[children], game.prior)
        word_cost = costs[..., tree.last_word[children]]
        speaker = steps.speaker(literal, rationality[..., None], word_cost)
        # With no way to be understood, the speaker says a true word, or else any.
        dead_end = (literal == -np.inf).all(axis=-2)[..., None]
        true_words = truth[children].mT
        last_resort = normalise(true_words + ~true_words.any(axis=-1, keepdims=True))
        speaker = np.where(dead_end, log(last_resort), speaker)
        log_choices[..., children] = speaker.swapaxes(-3, -2)
    return log_choices


def _listener(log_speaker: Floats, prior: Floats) -> Floats:
    """L(m|p). Words that are never said are heard as the prior, as elsewhere in `solve`."""
    table = np.exp(steps.listener(log_speaker, prior))
    return np.where(table.any(axis=-1, keepdims=True), table, prior)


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
        beliefs = _listener(log_speaker, self.game.described_prior)[0]
        return Series(beliefs, list(self.game.meanings), name=words)

    def _only_choices(self) -> Floats:
        if np.ndim(self.rationality):
            raise ValueError("A labelled table shows one solution. Solve at one rationality.")
        return self._log_choices


def with_word_costs(game: Game, word_costs: Mapping[str, float]) -> Game:
    """The game in which each sentence costs the sum of its words."""
    tree = WordTree(game.utterances)
    return game.replace(costs=_summed(tree, _cost_of_each_word(game, tree, word_costs)))


def _cost_of_each_word(
    game: Game, tree: WordTree, word_costs: Mapping[str, float] | None
) -> Floats:
    """`[word]`. The game's own costs must be nothing else than these, or they would be lost."""
    costs = np.zeros(len(tree.words))
    if word_costs is None:  # A game may charge the same for every word, as the grammar's do.
        lengths = np.array(list(map(len, tree.sentences)))
        costs[:-1] = np.ptp(game.costs) / max(1, np.ptp(lengths))
    elif isinstance(word_costs, Mapping):
        places = checks.positions("word", word_costs, tree.words[:-1], "the game")
        costs[places] = [
            checks.number(f"word_costs[{word!r}]", cost, low=0) for word, cost in word_costs.items()
        ]
    else:
        raise ValueError(f'word_costs must be a dict such as {{"red": 0.5}}, not {word_costs!r}.')
    if np.ptp(game.costs) and np.ptp(game.costs - _summed(tree, costs)) > 1e-9:
        raise ValueError(
            "The game's costs are not the sums of its words' costs. Give word_costs that add up "
            "to them, or leave them out with game.replace(costs=None)."
        )
    return costs


def _summed(tree: WordTree, word_costs: Floats) -> Floats:
    return tree.total_along(word_costs[tree.last_word])[len(tree.prefixes) :]
