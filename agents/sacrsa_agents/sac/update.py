"""The soft actor-critic update, written once for both kinds of action and any number of runs."""

import torch
from torch import Tensor, nn

from sacrsa_agents.sac import losses
from sacrsa_agents.sac.replay import Batch
from sacrsa_agents.sac.settings import Settings
from sacrsa_agents.sac.training import SlowCopy, adam, descend


class SoftActorCritic(nn.Module):
    """An actor, twin critics, their slow copies, and the update that trains them.

    Args:
        actor: Takes (observations, log_reference), and returns a `losses.Policy`.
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
        self.actor_loss = settings.actor_loss or losses.actor_loss
        self.critic_loss = settings.critic_loss or losses.critic_loss
        self.actor_optimiser = adam(actor, settings.learning_rate, settings.compile)
        self.critic_optimiser = adam(critics, settings.learning_rate, settings.compile)
        self.register_buffer("updates", next(actor.parameters()).new_zeros(()))

    def update(self, batch: Batch, temperature: Tensor) -> Tensor:
        """One gradient step at `temperature` [run, 1, 1].

        Returns:
            The actor's loss, the critics' loss and the policy's entropy, as [3, run].
        """
        # --8<-- [start:target]
        # 1. y = r + γ · (1 − d) · E_{a′~π}[min_i Q_target,i(s′, a′) − temperature · log π(a′|s′)]
        with torch.no_grad():
            next_policy = self.actor(batch.next_observations, batch.next_log_reference)
            next_q = self.targets(batch.next_observations, next_policy.actions).amin(dim=0)
            next_values = losses.soft_value(next_policy, next_q, temperature)
            y = losses.backup(batch.rewards, batch.terminated, next_values, self.gamma)
        # --8<-- [end:target]

        # --8<-- [start:critics]
        # 2. Both critics descend (Q_i(s, a) − y)².
        critic_loss = self.critic_loss(self.critics(batch.observations, batch.actions), y)
        descend(self.critic_optimiser, critic_loss)
        # --8<-- [end:critics]

        # --8<-- [start:actor]
        # 3. The actor ascends E_{a~π}[min_i Q_i(s, a) − temperature · log π(a|s)].
        policy = self.actor(batch.observations, batch.log_reference)
        q = self.critics(batch.observations, policy.actions).amin(dim=0)
        actor_loss = total = self.actor_loss(policy, q, temperature)
        if self.settings.recovery:
            total = total + losses.recovery_loss(policy, q, batch.log_reference, temperature)
        descend(self.actor_optimiser, total)
        # --8<-- [end:actor]

        # --8<-- [start:polyak]
        # 4. Q_target,i ← (1 − tau) · Q_target,i + tau · Q_i
        self.targets.follow(self.settings.tau)
        # --8<-- [end:polyak]

        self._average()
        return torch.stack([actor_loss, critic_loss, losses.entropy(policy)]).detach()

    def _average(self) -> None:
        """Average over the latest `averaging` updates, and never over more than the last tenth."""
        share = 1 / (1 + (self.updates / 10).clamp(max=self.settings.averaging))
        self.average_actor.follow(share)
        self.average_critics.follow(share)
        self.updates.add_(1)
