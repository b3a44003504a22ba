"""Soft Actor-Critic (Haarnoja et al., 2018): the losses, and then the update that descends them.

The objective is reward − temperature · KL(π ‖ reference). With no reference, log reference is 0,
and this is reward + temperature · entropy. The losses are pure functions with one value for each
run, and the same lines serve both kinds of action, any number of runs, and any device.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from sacrsa_agents.sac.replay import Batch
from sacrsa_agents.sac.settings import Settings
from sacrsa_agents.sac.training import SlowCopy, adam, descend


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


class SoftActorCritic(nn.Module):
    """An actor, twin critics, their slow copies, and the update that trains them.

    Args:
        actor: Takes (observations, log_reference), and returns a `Policy`.
        critics: Take (observations, actions), and return Q_i(s, a) as [twin, run, sample, action].
        gamma: The discount.
        settings: The settings.

    Attributes:
        targets: The slow copies of the critics, which make the target y.
        average_actor: The actor, averaged over its latest updates. Training never uses it: it is
            the policy that the agent reports. `average_critics` is the same for its Q.
    """

    updates: Tensor

    def __init__(
        self, actor: nn.Module, critics: nn.Module, gamma: float, settings: Settings
    ) -> None:
        super().__init__()
        self.actor, self.critics, self.gamma, self.settings = actor, critics, gamma, settings
        self.targets = SlowCopy(critics)
        self.average_actor, self.average_critics = SlowCopy(actor), SlowCopy(critics)
        self.actor_optimiser = adam(actor, settings.learning_rate, settings.compile)
        self.critic_optimiser = adam(critics, settings.learning_rate, settings.compile)
        self.register_buffer("updates", next(actor.parameters()).new_zeros(()))

    def update(self, batch: Batch, temperature: Tensor) -> Tensor:
        """One gradient step at `temperature` [run, 1, 1].

        Returns:
            The actor's loss, the critics' loss and the policy's entropy, as [3, run].
        """
        loss_of_actor = self.settings.actor_loss or actor_loss
        loss_of_critics = self.settings.critic_loss or critic_loss

        # --8<-- [start:target]
        # 1. y = r + γ · (1 − d) · E_{a′~π}[min_i Q_target,i(s′, a′) − temperature · log π(a′|s′)]
        with torch.no_grad():
            next_policy = self.actor(batch.next_observations, batch.next_log_reference)
            next_q = self.targets(batch.next_observations, next_policy.actions).amin(dim=0)
            next_values = soft_value(next_policy, next_q, temperature)
            y = backup(batch.rewards, batch.terminated, next_values, self.gamma)
        # --8<-- [end:target]

        # --8<-- [start:critics]
        # 2. Both critics descend (Q_i(s, a) − y)².
        critic_losses = loss_of_critics(self.critics(batch.observations, batch.actions), y)
        descend(critic_losses, self.critic_optimiser)
        # --8<-- [end:critics]

        # --8<-- [start:actor]
        # 3. The actor ascends E_{a~π}[min_i Q_i(s, a) − temperature · log π(a|s)].
        policy = self.actor(batch.observations, batch.log_reference)
        q = self.critics(batch.observations, policy.actions).amin(dim=0)
        actor_losses = total = loss_of_actor(policy, q, temperature)
        if self.settings.recovery:
            total = total + recovery_loss(policy, q, batch.log_reference, temperature)
        descend(total, self.actor_optimiser)
        # --8<-- [end:actor]

        # --8<-- [start:polyak]
        # 4. Q_target,i ← (1 − tau) · Q_target,i + tau · Q_i
        self.targets.follow(self.settings.tau)
        # --8<-- [end:polyak]

        self._average()
        _check_one_for_each_run(len(y), actor_loss=actor_losses, critic_loss=critic_losses)
        return torch.stack([actor_losses, critic_losses, entropy(policy)]).detach()

    def _average(self) -> None:
        """Average over the latest `averaging` updates, and never over more than the last tenth."""
        share = 1 / (1 + (self.updates / 10).clamp(max=self.settings.averaging))
        self.average_actor.follow(share)
        self.average_critics.follow(share)
        self.updates.add_(1)


def _check_one_for_each_run(runs: int, **losses: Tensor) -> None:
    for name, loss in losses.items():
        if loss.shape != (runs,):
            raise ValueError(
                f"{name} must return one number for each run, in shape [{runs}], not "
                f"{list(loss.shape)}. Take the mean over every axis but that of the run."
            )
