"""SAC-RSA against the mirror: the listener is the critic itself, so gradients are exact."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from sacrsa_agents.core.checkpoint import field
from sacrsa_agents.core.learner import Task
from sacrsa_agents.core.spaces import Array
from sacrsa_agents.sac_rsa.model import NEVER, Actor, Critic, entropy, loss, step_size
from sacrsa_gym import checks
from sacrsa_gym.games import Game
from sacrsa_gym.probability import Bools, Floats, log, soft_maximum
from sacrsa_gym.rsa import solve


class MirrorLearner:
    """Starts from the literal speaker and listener. It needs no samples, so it takes none."""

    def __init__(
        self, game: Game, task: Task, method: str = "natural", learning_rate: float | None = None
    ) -> None:
        self._size = step_size(method, learning_rate)
        self._step = self._natural_step if method == "natural" else self._sgd_step
        self._game = game
        self._asked = game.described_prior
        self._prior, self._costs = torch.tensor(self._asked), torch.tensor(game.costs)
        self._temperature = torch.tensor(task.temperature.values)
        truth = torch.tensor(game.truth).expand(len(task.seeds), -1, -1)
        support = (truth[0] > 0) & (self._prior > 0)
        # As in `solve`, a meaning that is never asked for keeps the literal speaker's row.
        self._unasked = log(solve(game, depth=0).speaker).clip(min=NEVER)
        self.actor = Actor(truth.mT.log(), support.mT)
        self.critic = Critic(truth.log() + self._prior.log(), support)

    def next_update(self, steps: int) -> int:
        return steps + 1

    def update(self, steps: int) -> dict[str, Floats]:
        actor_loss, critic_loss = self._step()
        return {
            "actor_loss": actor_loss.numpy(),
            "critic_loss": critic_loss.numpy(),
            "entropy": entropy(self.actor.log_table(), self._prior).numpy(),
        }

    def _natural_step(self) -> tuple[Tensor, Tensor]:
        """Actor, then critic. With size 1, this is one level of RSA."""
        q = self.critic.q(self._costs)
        actor_loss = self._loss(self.actor.log_table(), q)
        self.actor.natural_step(q, self._temperature, self._size)
        log_policy = self.actor.log_table()
        self.critic.natural_step(log_policy, self._prior, self._size)
        return actor_loss, self._loss(log_policy, q)

    @torch.enable_grad()
    def _sgd_step(self) -> tuple[Tensor, Tensor]:
        """The same loss twice, with one side detached each time."""
        self.actor.track()
        self.critic.track()
        log_policy, q = self.actor.log_table(), self.critic.q(self._costs)
        actor_loss = self._loss(log_policy, q.detach())
        critic_loss = self._loss(log_policy.detach(), q)
        self.actor.descend(actor_loss, self._size)
        self.critic.descend(critic_loss, self._size)
        return actor_loss.detach(), critic_loss.detach()

    def _loss(self, log_policy: Tensor, q: Tensor) -> Tensor:
        return loss(log_policy, q, self._prior, self._temperature)

    def probabilities(self, observations: Array, masks: Bools | None) -> Floats:
        logits = np.where(self._asked[:, None] > 0, self.actor.log_table().numpy(), self._unasked)
        allowed = np.where(True if masks is None else masks, logits[:, observations], -np.inf)
        return soft_maximum(allowed, 1.0)[0]

    def q_values(self, observations: Array) -> Floats:
        q = self.critic.q(self._costs).numpy()[:, observations]
        return np.where(q > NEVER, q, -np.inf)

    def heard(self) -> Floats:
        """The critic's table, with zeros for an utterance that is true of nothing."""
        return self.critic.log_table().exp().numpy()

    def listener(self) -> Floats:
        table = self.heard()
        return np.where(table.any(axis=-1, keepdims=True), table, self._asked)

    def state(self) -> dict[str, Array]:
        logits = {"actor": self.actor.logits.numpy(), "critic": self.critic.logits.numpy()}
        return logits | self._rules()

    def restore(self, state: Mapping[str, Array], version: int) -> None:
        for name, own in self._rules().items():
            if not np.array_equal(field(state, name, own.shape, np.float64), own):
                raise ValueError(f"it was trained on a game with a different {name} table.")
        for name, table in (("actor", self.actor), ("critic", self.critic)):
            logits = field(state, name, tuple(table.logits.shape), np.float64)
            table.logits = torch.tensor(checks.numbers(name, logits))

    def _rules(self) -> dict[str, Array]:
        return {"truth": self._game.truth, "prior": self._game.prior, "cost": self._game.costs}
