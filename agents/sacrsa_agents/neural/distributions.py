"""The two families of policy. An instance is π(·|s) for a batch of states."""

import math
from typing import Protocol

import torch
from torch import Tensor
from torch.nn.functional import softplus

LOG_DEVIATION_RANGE = (-20.0, 2.0)
_LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2


class Policy(Protocol):
    """What a soft value needs: the entropy, [sample], and the mean of action values."""

    @property
    def entropy(self) -> Tensor: ...

    def expected(self, q: Tensor) -> Tensor:
        """E_a[Q(s, a)], [sample], from the critic's outputs [output, sample]."""


class Categorical:
    """A softmax of `logits` [action, sample] over the legal actions. Expectations are exact."""

    def __init__(self, logits: Tensor, masks: Tensor | None) -> None:
        self._masks = masks
        logits = self._legal(logits)
        self.probabilities = logits.softmax(dim=0)
        self.log_probabilities = logits.log_softmax(dim=0)
        if masks is not None:  # Before any product: 0 · -inf is NaN, and so is its gradient.
            self.log_probabilities = self.log_probabilities.where(masks, 0.0)

    @property
    def entropy(self) -> Tensor:
        return -self.expected(self.log_probabilities)

    def expected(self, q: Tensor) -> Tensor:
        return (self.probabilities * q).sum(dim=0)

    def loss_slope(self, q: Tensor, temperature: float) -> Tensor:
        """∂/∂logits of E_a[temperature · log π(a|s) − Q(s, a)], for each sample."""
        gains = q.sub(self.log_probabilities, alpha=temperature)
        return self.probabilities * (self.expected(gains) - gains)

    def recovery_slope(self, q: Tensor, temperature: float) -> Tensor:
        """∂/∂logits of temperature · KL(softmax(Q / temperature) ‖ π), for each sample.

        The actor's loss is this divergence the other way round, so both are least at the same
        policy. But `loss_slope` is proportional to π: alone, it never revives an action that an
        early, wrong critic ruled out.
        """
        best = self._legal(q / temperature).softmax(dim=0)
        return (self.probabilities - best).mul_(temperature)

    def _legal(self, logits: Tensor) -> Tensor:
        return logits if self._masks is None else logits.where(self._masks, -math.inf)


class SquashedGaussian:
    """One draw of a = tanh(mean + deviation · noise), which stands in for each expectation.

    `outputs` [2 · dimension, sample] holds the means, then the log-deviations. `actions` are in
    [-1, 1]. Densities are in the environment's units, and `log_stretch`, the sum of the logarithms
    of the Box's half-widths, is the Jacobian between the two.
    """

    def __init__(self, outputs: Tensor, noise: Tensor, log_stretch: float) -> None:
        mean, log_deviation = mean_and_log_deviation(outputs)
        self._unclamped = log_deviation == outputs[mean.shape[0] :]
        self._offset = log_deviation.exp() * noise
        unsquashed = mean + self._offset
        self.actions = unsquashed.tanh()
        self.entropy = surprisal(unsquashed, noise, log_deviation, log_stretch)

    def expected(self, q: Tensor) -> Tensor:
        return q[0]

    def loss_slope(self, q_slope: Tensor, temperature: float) -> Tensor:
        """∂/∂outputs of temperature · log π(a|s) − Q(s, a), given `q_slope` = ∂Q/∂a."""
        # ∂a/∂u = 1 − a², and ∂log π/∂u = 2a at fixed noise, where u is a before squashing.
        a = self.actions
        by_mean = (q_slope * a).mul_(a).sub_(q_slope).add_(a, alpha=2 * temperature)
        by_log_deviation = (by_mean * self._offset).sub_(temperature).mul_(self._unclamped)
        return torch.cat([by_mean, by_log_deviation])


def mean_and_log_deviation(outputs: Tensor) -> tuple[Tensor, Tensor]:
    """The Gaussian that an actor's outputs [2 · dimension, sample] describe."""
    dimension = outputs.shape[0] // 2
    return outputs[:dimension], outputs[dimension:].clamp(*LOG_DEVIATION_RANGE)


def surprisal(
    unsquashed: Tensor, noise: Tensor, log_deviation: Tensor, log_stretch: float
) -> Tensor:
    """−log π(a|s), [sample], of a = tanh(unsquashed), drawn with `noise` [dimension, sample].

    log(1 − tanh² u) = 2 (log 2 + u − softplus 2u), which stays exact where tanh has saturated.
    """
    terms = log_deviation.add(unsquashed - softplus(unsquashed + unsquashed), alpha=2)
    constant = noise.shape[0] * (_LOG_ROOT_TWO_PI + 2 * math.log(2)) + log_stretch
    return terms.addcmul(noise, noise, value=0.5).sum(dim=0).add(constant)
