"""SAC's target and losses (Haarnoja et al., 2018), as pure functions."""

from torch import Tensor

from sacrsa_agents.neural.distributions import Policy


def soft_value(policy: Policy, twins: Tensor, temperature: float) -> Tensor:
    """V(s) = E_a[min_i Q_i(s, a) − temperature · log π(a|s)], [sample].

    `twins` is [critic, output, sample].
    """
    return policy.expected(twins.amin(dim=0)).add(policy.entropy, alpha=temperature)


def backup(rewards: Tensor, terminated: Tensor, next_values: Tensor, gamma: float) -> Tensor:
    """y = r + γ (1 − d) V(s′). All are [sample]; the entropy in V ends with the episode too."""
    return rewards.where(terminated, rewards.add(next_values, alpha=gamma))


def critic_loss(q: Tensor, y: Tensor) -> Tensor:
    """The mean of (Q_i(s, a) − y)², where `q` is [critic, 1, sample]."""
    return (q - y).square().mean()


def critic_slope(q: Tensor, y: Tensor) -> Tensor:
    """∂`critic_loss`/∂q."""
    return (q - y).mul_(2 / q.numel())


def actor_loss(policy: Policy, twins: Tensor, temperature: float) -> Tensor:
    """The mean of −V(s). Its slope depends on the family: see each policy's `loss_slope`."""
    return -soft_value(policy, twins, temperature).mean()
