"""Sentences as paths in a tree of words."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sacrsa_gym import checks
from sacrsa_gym.probability import Floats, Ints, normalise

END = "<end>"
OFF_THE_TREE = -1


class Forks(NamedTuple):
    """Prefixes of one length that have equally many children, so that they fit in one array."""

    prefixes: Ints
    """`[prefix]`"""
    children: Ints
    """`[prefix, child]`"""


class WordTree:
    """The sentences, split at spaces, with their common beginnings merged.

    Nodes are numbered: first the unfinished prefixes, from the empty one at 0, and then the
    sentences in their given order. A sentence finishes with its last word, unless a longer one
    begins the same way. It then finishes with the word "<end>".

    Args:
        sentences: Distinct strings.

    Attributes:
        words: Every word, in order of first use, and then "<end>".
        prefixes: The words of each unfinished prefix.
        last_word: `[node]`: the word that leads to it, as an index.
        forks: Every prefix with its children, shorter prefixes first.

    Example:
        >>> tree = WordTree(["hat", "red hat", "red", "red dress"])
        >>> tree.words, tree.prefixes
        (('hat', 'red', 'dress', '<end>'), [(), ('red',)])
        >>> tree.mask(1).tolist()  # What may follow "red".
        [1, 0, 1, 1]
    """

    def __init__(self, sentences: Sequence[str]) -> None:
        self.sentences = _split(sentences)
        self.words = (*dict.fromkeys(word for one in self.sentences for word in one), END)
        self.prefixes, branches = self._grow()
        self.size = len(self.prefixes) + len(self.sentences)

        alike = defaultdict(list)
        for prefix, branch in enumerate(branches):
            alike[len(self.prefixes[prefix]), len(branch)].append(prefix)
        self.forks, self.last_word = [], np.zeros(self.size, dtype=np.int64)
        for prefixes in alike.values():
            children = np.array([list(branches[prefix].values()) for prefix in prefixes])
            self.forks.append(Forks(np.array(prefixes), children))
            self.last_word[children] = [list(branches[prefix]) for prefix in prefixes]
        self._list_moves(branches)

    def mask(self, prefix: Ints | int) -> np.ndarray:
        """int8 `[..., word]`: the words that may follow each prefix."""
        return self._masks.take(self._menu[prefix], axis=0)

    def follow(self, prefix: Ints | int, word: Ints | int) -> Ints:
        """The node that each word leads to from each prefix, or OFF_THE_TREE."""
        place = self._places.take(self._menu[prefix] * len(self.words) + word)
        return self._moves.take(self._first_move[prefix] + place)

    def find(self, text: str) -> int:
        """The node that these words lead to."""
        node = 0
        for word in checks.positions("word", text.split(), self.words, "the game"):
            if node >= len(self.prefixes) and self.words[word] == END:
                continue
            node = int(self.follow(node, word)) if node < len(self.prefixes) else OFF_THE_TREE
            if node == OFF_THE_TREE:
                raise ValueError(f"No sentence of the game begins with {text!r}.")
        return node

    def total_below(self, by_sentence: Floats) -> Floats:
        """`[..., node]`: the sum of `by_sentence[..., sentence]` over the sentences below."""
        totals = np.zeros((*by_sentence.shape[:-1], self.size))
        totals[..., len(self.prefixes) :] = by_sentence
        for prefixes, children in reversed(self.forks):
            totals[..., prefixes] = totals[..., children].sum(axis=-1)
        return totals

    def total_along(self, by_node: Floats) -> Floats:
        """`[..., node]`: the sum of `by_node[..., node]` along the path that leads to each node."""
        totals = np.zeros(by_node.shape)
        for prefixes, children in self.forks:
            totals[..., children] = totals[..., prefixes, None] + by_node[..., children]
        return totals

    def word_chances(self, speaker: Floats) -> Floats:
        """`[..., node]`: each word's chance after its prefix, for weights `[..., sentence]`."""
        chances = self.total_below(speaker)
        for _, children in self.forks:
            below = chances[..., children]
            # After a prefix that is never said, any word will do.
            chances[..., children] = normalise(below + ~below.any(axis=-1, keepdims=True))
        return chances

    def _grow(self) -> tuple[list[tuple[str, ...]], list[dict[int, int]]]:
        """The unfinished prefixes, and for each its branches {word: node}, in the words' order."""
        index = {word: place for place, word in enumerate(self.words)}
        paths = [tuple(index[word] for word in sentence) for sentence in self.sentences]
        unfinished = {(), *(path[:length] for path in paths for length in range(len(path)))}
        prefixes = sorted(unfinished, key=lambda path: (len(path), path))
        finished = [(*path, index[END]) if path in unfinished else path for path in paths]
        nodes = {path: node for node, path in enumerate(prefixes + finished)}

        branches: list[dict[int, int]] = [{} for _ in prefixes]
        for path in sorted(nodes)[1:]:  # All but the empty prefix.
            branches[nodes[path[:-1]]][path[-1]] = nodes[path]
        return [tuple(self.words[word] for word in path) for path in prefixes], branches

    def _list_moves(self, branches: list[dict[int, int]]) -> None:
        """Many prefixes offer the same menu of words, so only the menus need a row of all words."""
        menus: dict[tuple[int, ...], int] = {}
        self._menu = np.array([menus.setdefault(tuple(one), len(menus)) for one in branches])
        checks.cells("The masks", len(menus) * len(self.words), "Use fewer distinct words.")
        self._places = np.zeros((len(menus), len(self.words)), dtype=np.int32)
        for places, menu in zip(self._places, menus, strict=True):
            places[list(menu)] = range(1, len(menu) + 1)  # Place 0 is for words off the menu.
        self._masks = (self._places > 0).astype(np.int8)
        self._first_move = np.cumsum([0, *(1 + len(one) for one in branches)])
        self._moves = np.full(self._first_move[-1], OFF_THE_TREE)
        for prefixes, children in self.forks:
            first = self._first_move[prefixes, None]
            self._moves[first + np.arange(1, children.shape[1] + 1)] = children


def _split(sentences: Sequence[str]) -> list[tuple[str, ...]]:
    seen: dict[tuple[str, ...], str] = {}
    for sentence in sentences:
        words = tuple(sentence.split())
        if END in words:
            raise ValueError(f"{sentence!r} has the word {END!r}, which is reserved. Leave it out.")
        if words in seen:
            raise ValueError(f"{seen[words]!r} and {sentence!r} are the same words. Drop one.")
        seen[words] = sentence
    return list(seen)
