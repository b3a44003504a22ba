"""The speaker, the listener and their shared loss. Leading axes are runs.

loss = −Σ_m P(m) · ( Σ_u π(u|m) · Q(u,m) + temperature · H(π(·|m)) )
Q(u,m) = log L(m|u) − cost(u)
"""

import torch
from torch import Tensor

from sacrsa_gym import checks

NEVER = -1e200
"""Stands for log 0. Its exponential is exactly 0, and 0 times it is 0 where -inf would give NaN."""


# --8<-- [start:loss]
def loss(log_policy: Tensor, q: Tensor, prior: Tensor, temperature: Tensor) -> Tensor:
    """The loss of each run. `log_policy` and `q` are [meaning, utterance]."""
    expected_q = (prior * (log_policy.exp() * q).sum(-1)).sum(-1)
    return -(expected_q + temperature * entropy(log_policy, prior))
    # --8<-- [end:loss]


def entropy(log_policy: Tensor, prior: Tensor) -> Tensor:
    """Σ_m P(m) · H(π(·|m))."""
    return -(prior * (log_policy.exp() * log_policy).sum(-1)).sum(-1)


def step_size(method: str, learning_rate: float | None) -> float:
    """The checked step size of a method: by default 1 for "natural" and 0.01 for "sgd"."""
    natural = checks.one_of("method", method, ["natural", "sgd"]) == "natural"
    if learning_rate is None:
        return 1.0 if natural else 0.01
    return checks.number("learning_rate", learning_rate, 1e-12, 1 if natural else 1e3)


class SoftmaxTable:
    """Rows of probabilities: the softmax of `logits`, and exactly 0 outside `support`."""

    def __init__(self, logits: Tensor, support: Tensor) -> None:
        self.logits, self.support = logits.clamp(min=NEVER), support

    def log_table(self) -> Tensor:
        normalised = self.logits.where(self.support, NEVER).log_softmax(-1)
        return normalised.where(self.support, NEVER)

    def track(self) -> None:
        """Record the gradient of what follows, for `descend`."""
        self.logits.requires_grad_()

    def descend(self, losses: Tensor, learning_rate: float) -> None:
        """One step of plain gradient descent on the logits."""
        (gradient,) = torch.autograd.grad(losses.sum(), self.logits)
        self.logits = self.logits.detach() - learning_rate * gradient

    def approach(self, best_logits: Tensor, size: float) -> None:
        """A mirror step: table ∝ table^(1 − size) · best^size."""
        self.logits = ((1 - size) * self.log_table() + size * best_logits).clamp(min=NEVER)


class Actor(SoftmaxTable):
    """The speaker π(u|m), [meaning, utterance]."""

    # --8<-- [start:actor_step]
    def natural_step(self, q: Tensor, temperature: Tensor, size: float) -> None:
        """Towards the loss's minimum in π, which is RSA's speaker: π ∝ exp(Q / temperature)."""
        self.approach(q / temperature[..., None, None], size)
        # --8<-- [end:actor_step]


class Critic(SoftmaxTable):
    """The listener L(m|u), [utterance, meaning]."""

    def q(self, costs: Tensor) -> Tensor:
        """log L(m|u) − cost(u), as [meaning, utterance]."""
        return self.log_table().mT - costs

    # --8<-- [start:critic_step]
    def natural_step(self, log_policy: Tensor, prior: Tensor, size: float) -> None:
        """Towards the loss's minimum in L, which is RSA's listener: L ∝ π · P."""
        self.approach(log_policy.mT + prior.log(), size)
        # --8<-- [end:critic_step]
