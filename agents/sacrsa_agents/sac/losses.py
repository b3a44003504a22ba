"""SAC's objective, target and losses (Haarnoja et al., 2018), as pure functions.

The objective is reward − temperature · KL(π ‖ reference). With no reference, log reference is 0,
and this is reward + temperature · entropy. Every loss has one value for each run.
"""

from typing import NamedTuple

import torch
from torch import Tensor


class Policy(NamedTuple):
    """π(·|s), as the actions that an expectation over it sums over.

    For discrete actions those are all of them, so expectations are exact. For a Box they are one
    reparametrised draw, with probability 1.

    Attributes:
        probabilities: The weight of each action, [run, sample, action].
        log_ratios: log π(a|s) − log reference(a|s), [run, sample, action]. Always finite.
        actions: The draw, [run, sample, dimension], or None for all the discrete actions.
    """

    probabilities: Tensor
    log_ratios: Tensor
    actions: Tensor | None = None


# --8<-- [start:soft_value]
def soft_value(policy: Policy, q: Tensor, temperature: Tensor) -> Tensor:
    """V(s) = E_{a~π}[Q(s, a) − temperature · log(π(a|s) / reference(a|s))], as [run, sample, 1].

    `q` is [run, sample, action], at the policy's actions, and `temperature` is [run, 1, 1].
    """
    return (policy.probabilities * (q - temperature * policy.log_ratios)).sum(-1, keepdim=True)
    # --8<-- [end:soft_value]


# --8<-- [start:backup]
def backup(rewards: Tensor, terminated: Tensor, next_values: Tensor, gamma: float) -> Tensor:
    """y = r + γ · (1 − d) · V(s′). All are [run, sample, 1]."""
    return rewards + gamma * (1 - terminated) * next_values
    # --8<-- [end:backup]


# --8<-- [start:critic_loss]
def critic_loss(q: Tensor, y: Tensor) -> Tensor:
    """The mean of (Q_i(s, a) − y)². `q` is [twin, run, sample, 1], and `y` is [run, sample, 1]."""
    return (q - y).square().mean((0, 2, 3))
    # --8<-- [end:critic_loss]


# --8<-- [start:actor_loss]
def actor_loss(policy: Policy, q: Tensor, temperature: Tensor) -> Tensor:
    """The mean of −V(s). The arguments are those of `soft_value`."""
    return -soft_value(policy, q, temperature).mean((1, 2))
    # --8<-- [end:actor_loss]


# --8<-- [start:recovery_loss]
def recovery_loss(policy: Policy, q: Tensor, log_reference: Tensor, temperature: Tensor) -> Tensor:
    """temperature · KL(best ‖ π) but for a constant, where best ∝ reference · exp(Q / temperature).

    `actor_loss` is this divergence the other way round, so both are least at the same policy. But
    its gradient is proportional to π: it never revives an action that an early critic ruled out.
    """
    best = torch.softmax(log_reference + q / temperature, dim=-1)
    return -(temperature * best * policy.log_ratios).sum(-1).mean(-1)
    # --8<-- [end:recovery_loss]


def entropy(policy: Policy) -> Tensor:
    """The mean of E_{a~π}[−log π(a|s)]. It is reported, and a tuned temperature follows it."""
    if policy.actions is None:
        return torch.special.entr(policy.probabilities).sum(-1).mean(-1)
    return -policy.log_ratios.mean((1, 2))  # A Box has no reference.
