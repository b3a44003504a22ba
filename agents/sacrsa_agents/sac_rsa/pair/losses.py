"""The shared loss from sampled messages, and the penalty that favours a compositional language."""

import math

import torch
from torch import Tensor


# --8<-- [start:sampled_loss]
def sampled_loss(log_policy: Tensor, q: Tensor, temperature: Tensor) -> Tensor:
    """The mean of −(Q(u,m) − temperature · log π(u|m)), over messages u that π drew for meanings m.

    `log_policy` and `q` are [run, meaning, sample], and `temperature` is [run, 1, 1]. The
    listener's gradient flows through Q. The speaker's flows through `weight`, which is 1 and has
    the gradient of log π. Judging each message against its meaning's others removes noise.
    """
    value = q - temperature * log_policy.detach()
    others = (value.sum(-1, keepdim=True) - value).detach() / (value.shape[-1] - 1)
    weight = (log_policy - log_policy.detach()).exp()
    return -(others + weight * (value - others)).mean((1, 2))
    # --8<-- [end:sampled_loss]


def crosstalk(links: Tensor) -> Tensor:
    """The total strength of the links between positions and attributes, but for the strongest.

    `links` is [run, position, attribute]. Each position keeps one link for nothing, or as many as
    it must if the attributes outnumber the positions.
    """
    positions, attributes = links.shape[1:]
    spare = attributes - math.ceil(attributes / positions)
    return torch.topk(links, spare, largest=False).values.sum((1, 2))
