"""Exact values on a tree of words, by one pass from the sentences back to the empty prefix.

`q[node, meaning]` is the value of the word that leads to the node, and `values[prefix, meaning]`
is V after that prefix. Prefixes that have equally many children are taken together.
"""

from collections.abc import Iterator

import numpy as np

from sacrsa_gym.envs.objective import Objective, mask_penalty, soft_optimum, soft_value
from sacrsa_gym.envs.sentence_states import SentenceStates, WordTable
from sacrsa_gym.policies import Policy, checked_answer
from sacrsa_gym.probability import Floats, Ints
from sacrsa_gym.words import Forks

CELLS_AT_ONCE = 2**18  # Of a policy's rows, which then stay in the processor's cache.


class TreeProblem:
    """Saying some of the meanings, which never mix.

    Args:
        states: The states of the whole game.
        meanings: Which meanings are to be said.
        rewards: `[sentence, meaning]`: the mean reward for each whole sentence.
        floor: The reward for a word that leaves the tree.
        objective: What the values measure.
    """

    def __init__(
        self,
        states: SentenceStates,
        meanings: Ints,
        rewards: Floats,
        floor: float,
        objective: Objective,
    ) -> None:
        self.states, self.tree, self.meanings = states, states.tree, meanings
        self.rewards, self.floor = rewards, floor
        self.temperature = objective.one_temperature()
        self.gamma, self.reference = objective.gamma, objective.reference

    def solve(self) -> tuple[Floats, Floats, Floats]:
        """The best policy and its Q, each `[node, meaning]`, and its V `[prefix, meaning]`."""
        q, values = self._unknown_values()
        policy = np.zeros(q.shape)
        for forks in self._forks_from_the_end():
            prefixes, children = forks
            reference, _ = self._reference_at(forks)
            best, values[prefixes] = soft_optimum(q[children].mT, True, self.temperature, reference)
            policy[children] = best.mT
            q[prefixes] = self._discounted(values[prefixes])
        return policy, q, values

    def evaluate(self, policy: Policy, best_values: Floats | None = None) -> Floats:
        """`[meaning]`: the policy's V at the empty prefix.

        V is a sum over words, so those on the tree and those off it are summed apart. With the
        optimum's `best_values`, the latter pay the `mask_penalty`.
        """
        q, values = self._unknown_values()
        for forks in self._forks_from_the_end():
            prefixes, children = forks
            on, off = self._chances(policy, forks, "policy")
            reference_on, reference_off = self._reference_at(forks)
            values[prefixes] = soft_value(q[children].mT, on, self.temperature, reference_on)
            if off.any():
                q_off = self._q_off_the_tree(prefixes, best_values)
                values[prefixes] += soft_value(q_off, off, self.temperature, reference_off)
            q[prefixes] = self._discounted(values[prefixes])
        return values[0]

    def _q_off_the_tree(self, prefixes: Ints, best_values: Floats | None) -> Floats:
        """`[..., word]`: the floor, less any penalty for leaving the tree after each prefix.

        After a false start, leaving is little worse than going on. It needs no penalty there,
        if it is far enough below the value of the whole episode for all prefixes together.
        """
        q = np.full(len(self.tree.words), self.floor)
        if best_values is None:
            return q
        has_reference = self.reference is not None
        ways_in = 1 if has_reference else len(self.tree.prefixes)
        whole_episode = best_values[0] - self.temperature * np.log(ways_in)
        best = np.maximum(best_values[prefixes], whole_episode)
        return q - mask_penalty(q, best, self.temperature, has_reference)

    def _chances(self, policy: Policy, forks: Forks, name: str) -> tuple[Floats, Floats]:
        """Those of the children, `[prefix, meaning, child]`, and of other words, `[..., word]`."""
        prefixes, children = forks
        if isinstance(policy, WordTable):
            return policy.by_node[children[..., None], self.meanings].mT, np.zeros(1)
        states = prefixes[:, None] * self.states.n_meanings + self.meanings
        if callable(policy):
            masks = self.tree.mask(prefixes).repeat(len(self.meanings), axis=0)
            answer = checked_answer(policy, self.states.observe(states.ravel()), masks, name)
            rows = answer.reshape(*states.shape, -1)
        else:
            rows = policy[states]
        on_the_tree = np.s_[np.arange(len(prefixes))[:, None], :, self.tree.last_word[children]]
        on = rows[on_the_tree].mT
        rows[on_the_tree] = 0
        return on, rows

    def _reference_at(self, forks: Forks) -> tuple[Floats, Floats] | tuple[None, None]:
        if self.reference is None:
            return None, None
        return self._chances(self.reference, forks, "reference")

    def _unknown_values(self) -> tuple[Floats, Floats]:
        """Q, which is known only for the words that finish a sentence, and V."""
        values = np.zeros((len(self.tree.prefixes), len(self.meanings)))
        return np.concatenate([values, self.rewards]), values

    def _discounted(self, values: Floats) -> Floats | float:
        return self.gamma * values if self.gamma else 0.0  # A value may be -inf.

    def _forks_from_the_end(self) -> Iterator[Forks]:
        width = max(len(self.tree.words), *self.states.space.shape or (1,))
        step = max(1, CELLS_AT_ONCE // (width * len(self.meanings)))
        for prefixes, children in reversed(self.tree.forks):
            for first in range(0, len(prefixes), step):
                yield Forks(prefixes[first : first + step], children[first : first + step])
