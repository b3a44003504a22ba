"""The agent's expected update, summed over every group that it could draw, and where it is 0."""

from itertools import combinations_with_replacement

import numpy as np
from scipy.integrate import solve_ivp
from scipy.stats import multinomial


class ExpectedUpdate:
    """For one meaning. Logits and policies are indexed by the node that a word leads to.

    Args:
        tree: The game's `WordTree`.
        reference: `[sentence]`, the reference's probabilities.
        success: `[sentence]`, the chance that the listener guesses the meaning.
        noisy: Whether the reward is 0 or 1, and not that chance itself.
        The other arguments are the agent's.
    """

    def __init__(self, tree, reference, success, noisy, temperature, group_size=4, **choices):
        self.temperature, self.group_size, self.choices = temperature, group_size, choices
        self.uses = tree.total_below(np.eye(len(reference)))  # [sentence, node]
        self.siblings = np.eye(tree.size)
        for _, children in tree.forks:
            self.siblings[children[..., None], children[:, None]] = 1
        self.reference = self.among_siblings(reference @ self.uses)

        # An outcome is a sentence and its reward.
        outcomes = [(s, 1.0, p) for s, p in enumerate(success) if p > 0]
        outcomes += [(s, 0.0, 1 - p) for s, p in enumerate(success) if p < 1]
        if not noisy:
            outcomes = [(s, p, 1.0) for s, p in enumerate(success)]
        self.sentence, self.reward, self.chance = map(np.array, zip(*outcomes, strict=True))
        groups = combinations_with_replacement(range(len(outcomes)), group_size)
        self.counts = np.array([np.bincount(group, minlength=len(outcomes)) for group in groups])
        even = np.full(len(outcomes), 1 / len(outcomes))
        self.orders = multinomial.pmf(self.counts, group_size, even) * len(outcomes) ** group_size

    def among_siblings(self, weights):
        return weights / (self.siblings @ weights)

    def policy(self, logits):
        return self.among_siblings(self.reference * np.exp(logits))

    def sentences(self, logits):
        """`[sentence]`: the chance of saying each."""
        return np.exp(self.uses @ np.log(self.policy(logits)))

    def __call__(self, logits):
        policy, said, size = self.policy(logits), self.sentences(logits), self.group_size
        ratio = self.reference / policy
        returns = self.reward
        if not self.choices["kl_in_loss"]:
            returns = returns + self.temperature * (self.uses @ np.log(ratio))[self.sentence]
        advantages = returns - (self.counts @ returns)[:, None] / size  # [group, outcome]
        if self.choices["by_deviation"]:
            variance = (self.counts * advantages**2).sum(axis=1, keepdims=True) / (size - 1)
            advantages /= np.sqrt(variance) + 1e-4
        else:
            advantages *= size / (size - 1)
        drawn = self.orders * np.exp(self.counts @ np.log(said[self.sentence] * self.chance))
        by_outcome = drawn @ (self.counts * advantages) / size

        weights = np.bincount(self.sentence, by_outcome)[:, None] * self.uses
        if self.choices["kl_in_loss"]:
            weights += self.temperature * said[:, None] * (ratio - 1) * self.uses
        if self.choices["by_length"]:
            weights /= self.uses[:, 1:].sum(axis=1, keepdims=True)  # Node 0 is the empty prefix.
        by_node = weights.sum(axis=0)
        return by_node - policy * (self.siblings @ by_node)

    def fixed_point(self):
        """`[sentence]`: the policy at which the update comes to rest, from the reference."""

        def hastened(_, logits):  # Rare words would crawl. Scaling them up moves no zero.
            return self(logits) / (self.sentences(logits) @ self.uses)

        logits = solve_ivp(hastened, (0, 1e4), np.zeros(len(self.reference)), "LSODA").y[:, -1]
        if np.abs(hastened(0, logits)).max() > 1e-4:
            raise RuntimeError("The expected update did not come to rest.")
        return self.sentences(logits)
