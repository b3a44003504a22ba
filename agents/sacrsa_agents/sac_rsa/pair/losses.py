"""The shared loss from sampled messages, and the penalty that favours a compositional language."""

from torch import Tensor

DISCOUNT = 0.75
HALF_LIFE = 30  # Updates.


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


def link_penalty(links: Tensor, updates: Tensor) -> Tensor:
    """A group lasso on `links` [run, position, attribute], which fades as `updates` grow.

    Each position gets its strongest link at a discount, and so tends to keep only that one.
    """
    by_position = links.sum(-1) - DISCOUNT * links.amax(-1)
    return by_position.sum(-1) * 0.5 ** (updates / HALF_LIFE)
