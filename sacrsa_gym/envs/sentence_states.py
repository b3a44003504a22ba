"""The states of RSASentence-v0, what a speaker sees of them, and tables over them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from sacrsa_gym import checks
from sacrsa_gym.envs.observations import one_hot, unit_box
from sacrsa_gym.games import Game
from sacrsa_gym.probability import Floats, Ints
from sacrsa_gym.words import OFF_THE_TREE, WordTree

OBSERVATIONS = ("index", "one_hot", "features")


class SentenceStates:
    """A state is prefix · meanings + meaning. This turns states into observations, and back."""

    def __init__(self, game: Game, observation: str) -> None:
        self.tree = tree = WordTree(game.utterances)
        self.n_meanings = len(game.meanings)
        self.n_words = len(tree.words) - 1
        """Those that a prefix can hold: all but "<end>"."""
        self.count = len(tree.prefixes) * self.n_meanings
        self.table_shape = self.count, len(tree.words)
        self.observation = checks.one_of("observation", observation, OBSERVATIONS)
        self.space: spaces.Space[Any] = spaces.Discrete(self.count)
        if observation == "index":
            return
        self._features = _features(game, tree) if observation == "features" else None
        self._said = np.full((len(tree.prefixes), len(tree.prefixes[-1])), -1)
        """`[prefix, slot]`: its words, and then -1."""
        index = {word: place for place, word in enumerate(tree.words)}
        for said, prefix in zip(self._said, tree.prefixes, strict=True):
            said[: len(prefix)] = [index[word] for word in prefix]
        self._meaning_width = self.n_meanings if self._features is None else self.n_words
        self.space = unit_box(self._meaning_width + self._said.shape[1] * self.n_words)

    def observe(self, state: Any) -> Any:
        """The index; or the meaning, and then each word so far, one-hot."""
        if self.observation == "index":
            return state
        prefix, meaning = divmod(state, self.n_meanings)
        seen = (
            one_hot(meaning, self.n_meanings) if self._features is None else self._features[meaning]
        )
        said = one_hot(self._said[prefix], self.n_words).reshape(*np.shape(state), -1)
        return np.concatenate([seen, said], axis=-1)

    def recognise(self, observations: ArrayLike) -> Ints:
        """The state behind each observation."""
        if self.observation == "index":
            return checks.numbers("observations", observations, 0, self.count - 1).astype(np.int64)
        rows = checks.rows("observations", observations, spaces.flatdim(self.space))
        seen, said = np.split(rows, [self._meaning_width], axis=-1)
        if self._features is not None:  # The nearest row has the highest of these.
            features = self._features.astype(np.float64)
            seen = seen @ features.T - (features**2).sum(axis=-1) / 2
        prefix = np.zeros(rows.shape[:-1], dtype=np.int64)
        for slot in np.moveaxis(said.reshape(*prefix.shape, -1, self.n_words), -2, 0):
            prefix = np.where(slot.any(axis=-1), self.tree.follow(prefix, slot.argmax(-1)), prefix)
            if ((prefix == OFF_THE_TREE) | (prefix >= len(self.tree.prefixes))).any():
                raise ValueError("An observation holds words that begin no longer sentence.")
        return prefix * self.n_meanings + seen.argmax(axis=-1)


@dataclass(frozen=True, eq=False, repr=False)
class WordTable:
    """A table `[state, word]` that stores only the words on the tree, since states are many.

    Index it by states, call it on observations, or pass it to `np.asarray` for the whole table.

    >>> import gymnasium as gym, sacrsa_gym
    >>> game = sacrsa_gym.grammar_game({"colour": ["red", "blue"], "thing": ["hat"]})
    >>> policy = sacrsa_gym.optimum(gym.make("RSASentence-v0", game=game)).policy
    >>> policy.words, policy[0].round(2)  # The first word for the red hat.
    (('hat', 'red', 'blue', '<end>'), array([0.33, 0.67, 0.  , 0.  ]))
    >>> policy.sentences()[0].round(2)  # "hat", "red hat" and "blue hat".
    array([0.33, 0.67, 0.  ])
    """

    states: SentenceStates
    by_node: Floats
    """`[node, meaning]`: the entry for the word that leads to the node."""
    off_the_tree: float = 0.0

    @property
    def words(self) -> tuple[str, ...]:
        """The label of each column."""
        return self.states.tree.words

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of states and of words."""
        return self.states.table_shape

    def sentences(self) -> Floats:
        """`[meaning, sentence]`: a policy's chance of each whole sentence."""
        tree = self.states.tree
        chances = np.ones(self.by_node.shape)
        for prefixes, children in tree.forks:
            chances[children] = chances[prefixes, None] * self.by_node[children]
        return chances[len(tree.prefixes) :].T

    def round(self, decimals: int = 0) -> Floats:
        """The whole table, rounded as an array would be."""
        return self[:].round(decimals)

    def __getitem__(self, index: Any) -> Floats:
        if isinstance(index, tuple):
            states, words = index
            if np.ndim(states) and np.ndim(words):  # Pairs, as NumPy reads them.
                return np.take_along_axis(self[states], np.asarray(words)[..., None], -1)[..., 0]
            return self[states][..., words]
        count, words = self.shape
        states = np.arange(*index.indices(count)) if isinstance(index, slice) else np.asarray(index)
        if ((states < 0) | (states >= count)).any():
            raise IndexError(f"States run from 0 to {count - 1:,}.")
        checks.cells("These rows", states.size * words, "Take fewer at a time.")
        prefix, meaning = divmod(states[..., None], self.states.n_meanings)
        node = self.states.tree.follow(prefix, np.arange(words))
        return np.where(node == OFF_THE_TREE, self.off_the_tree, self.by_node[node, meaning])

    def __call__(self, observations: ArrayLike, action_masks: Any = None) -> Floats:
        return self[self.states.recognise(observations)]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.asarray(self[:], dtype=dtype)

    def __repr__(self) -> str:
        return f"<WordTable of {self.shape[0]:,} states × {self.shape[1]:,} words>"


def _features(game: Game, tree: WordTree) -> Any:
    """float32 `[meaning, word]`: how true the truest sentence with that word is."""
    uses: dict[str, list[int]] = {word: [] for word in tree.words[:-1]}
    for place, sentence in enumerate(tree.sentences):
        for word in sentence:
            uses[word].append(place)
    features = np.array([game.truth[one].max(axis=0) for one in uses.values()], np.float32).T
    _, first, kind = np.unique(features, axis=0, return_index=True, return_inverse=True)
    for meaning, twin in enumerate(first[kind]):
        if twin != meaning:
            raise ValueError(
                f"The same words fit {game.meanings[twin]!r} and {game.meanings[meaning]!r}, "
                "so their features are alike. Use observation='one_hot'."
            )
    return np.ascontiguousarray(features)
