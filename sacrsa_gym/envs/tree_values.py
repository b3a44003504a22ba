"""Exact values on a tree of words, by one pass from the sentences back to the empty prefix.

Meanings never mix, so a few are taken at a time, and memory does not grow with the states.
`q[node, meaning]` is the value of the word that leads to the node.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sacrsa_gym.envs.objective import mask_penalty, soft_optimum, soft_value
from sacrsa_gym.envs.sentence_states import SentenceStates, WordTable
from sacrsa_gym.policies import Policy, checked_answer
from sacrsa_gym.probability import Floats, Ints

CELLS_AT_ONCE = 2**18  # Of a policy's rows, which then stay in the processor's cache.


@dataclass(frozen=True)
class TreeProblem:
    """Saying some of the meanings. A policy is a function, or a checked table `[state, word]`."""

    states: SentenceStates
    meanings: Ints
    rewards: Floats
    """`[sentence, meaning]`: the mean reward for each whole sentence."""
    floor: float
    """The reward for leaving the tree."""
    temperature: float = 0.0
    gamma: float = 1.0
    reference: Policy | None = None

    def solve(self) -> tuple[Floats, Floats, Floats]:
        """The best policy and its Q, each `[node, meaning]`, and its V `[prefix, meaning]`."""
        q, values = self._unknown_values()
        policy = np.zeros(q.shape)
        for prefixes, children in self._forks_from_the_end():
            reference = None
            if self.reference is not None:
                reference = self._on_the_tree(self.reference, prefixes, children, "reference")[0]
            best, values[prefixes] = soft_optimum(q[children].mT, True, self.temperature, reference)
            policy[children] = best.mT
            q[prefixes] = self._discounted(values[prefixes])
        return policy, q, values

    def evaluate(self, policy: Policy, best_values: Floats | None = None) -> Floats:
        """`[meaning]`: the policy's V at the empty prefix. See `mask_penalty` for `best_values`."""
        q, values = self._unknown_values()
        for prefixes, children in self._forks_from_the_end():
            chances, every_word = self._on_the_tree(policy, prefixes, children, "policy")
            choices, reference = q[children].mT, None
            if every_word is not None:  # It may leave the tree, so every word needs a value.
                chances, choices = every_word, self._q_of_every_word(choices, children)
                if best_values is not None:
                    choices -= self._penalty(choices, prefixes, best_values)
                if self.reference is not None:
                    reference = self._rows(self.reference, prefixes, "reference")
            elif self.reference is not None:
                reference = self._on_the_tree(self.reference, prefixes, children, "reference")[0]
            values[prefixes] = soft_value(choices, chances, self.temperature, reference)
            q[prefixes] = self._discounted(values[prefixes])
        return values[0]

    def _penalty(self, q: Floats, prefixes: Ints, best_values: Floats) -> Floats:
        """The `mask_penalty` for leaving the tree, `[prefix, meaning, word]`.

        After a false start, leaving is little worse than going on. It needs no penalty there,
        if it is far enough below the value of the whole episode for all prefixes together.
        """
        tree, has_reference = self.states.tree, self.reference is not None
        ways_in = 1 if has_reference else len(tree.prefixes)
        best = np.maximum(
            best_values[prefixes], best_values[0] - self.temperature * np.log(ways_in)
        )
        allowed = tree.mask(prefixes)[:, None] > 0
        return mask_penalty(q, allowed, best, self.temperature, has_reference)

    def _unknown_values(self) -> tuple[Floats, Floats]:
        values = np.zeros((len(self.states.tree.prefixes), len(self.meanings)))
        return np.concatenate([values, self.rewards]), values

    def _discounted(self, values: Floats) -> Floats | float:
        return self.gamma * values if self.gamma else 0.0  # A value may be -inf.

    def _forks_from_the_end(self) -> Iterator[tuple[Ints, Ints]]:
        width = max(self.states.words, *self.states.space.shape or (1,))
        step = max(1, CELLS_AT_ONCE // (width * len(self.meanings)))
        for prefixes, children in reversed(self.states.tree.forks):
            for first in range(0, len(prefixes), step):
                yield prefixes[first : first + step], children[first : first + step]

    def _on_the_tree(
        self, policy: Policy, prefixes: Ints, children: Ints, name: str
    ) -> tuple[Floats, Floats | None]:
        """The chances `[prefix, meaning, child]`; and those of every word, if any lie elsewhere."""
        tree = self.states.tree
        if isinstance(policy, WordTable):
            return policy.by_node[children[..., None], self.meanings].mT, None
        rows = self._rows(policy, prefixes, name)
        chances = rows[np.arange(len(rows))[:, None], :, tree.last_word[children]].mT
        return chances, rows if np.count_nonzero(rows) > np.count_nonzero(chances) else None

    def _rows(self, policy: Policy, prefixes: Ints, name: str) -> Floats:
        """`[prefix, meaning, word]`."""
        states = prefixes[:, None] * self.states.meanings + self.meanings
        if isinstance(policy, WordTable | np.ndarray):
            return policy[states]
        masks = self.states.tree.mask(prefixes).repeat(len(self.meanings), axis=0)
        rows = checked_answer(policy, self.states.observe(states.ravel()), masks, name)
        return rows.reshape(*states.shape, -1)

    def _q_of_every_word(self, q: Floats, children: Ints) -> Floats:
        every = np.full((*q.shape[:-1], self.states.words), self.floor)
        every[np.arange(len(q))[:, None], :, self.states.tree.last_word[children]] = q.mT
        return every
