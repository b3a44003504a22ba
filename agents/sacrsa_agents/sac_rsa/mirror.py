"""SAC-RSA against the mirror: the listener is the critic itself, so gradients are exact."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from sacrsa_agents.core.checkpoint import field
from sacrsa_agents.core.experience import Experience
from sacrsa_agents.core.learner import Task
from sacrsa_agents.core.spaces import AnyEnv, Array, Spaces
from sacrsa_agents.core.transitions import Act, Transitions
from sacrsa_agents.sac_rsa.model import NEVER, Actor, Critic, entropy, loss, step_size
from sacrsa_agents.sac_rsa.rounding import RoundingGuard
from sacrsa_gym import checks
from sacrsa_gym.games import Game
from sacrsa_gym.probability import Bools, Floats, log, soft_maximum
from sacrsa_gym.rsa import solve


class MirrorLearner:
    """Starts from the literal speaker and listener. Each update is one step of both."""

    act = None  # It needs no samples, so `OpenSeat` gathers none.

    def __init__(
        self, game: Game, task: Task, method: str = "natural", learning_rate: float | None = None
    ) -> None:
        if task.metadata["reward"] != "log":
            raise ValueError(
                f"Against the mirror, SACRSA's loss needs reward='log', not "
                f"{task.metadata['reward']!r}."
            )
        self._size, natural = step_size(method, learning_rate), method == "natural"
        self._step = self._natural_step if natural else self._sgd_step
        self._game, self._temperature = game, torch.tensor(task.temperature.values)
        self._prior, self._costs = torch.tensor(game.described_prior), torch.tensor(game.costs)
        self._log_literal_speaker = log(solve(game, depth=0).speaker).clip(min=NEVER)
        truth = torch.tensor(game.truth).expand(len(task.seeds), -1, -1)
        support = (truth[0] > 0) & (self._prior > 0)
        self.actor = Actor(truth.mT.log(), support.mT)
        self.critic = Critic(truth.log() + self._prior.log(), support)
        self._guard = None
        if not natural or task.temperature.values.min() < 1:  # Otherwise no error can grow.
            is_rsa = natural and self._size == 1
            self._guard = RoundingGuard(self.actor, self.critic, game, self._temperature, is_rsa)

    def next_update(self, steps: int) -> int:
        return steps + 1

    def store(self, transitions: Transitions) -> None:
        """Playing with itself can tell the critic nothing."""

    def update(self, steps: int) -> dict[str, Floats]:
        actor_loss, critic_loss = self._step(self.actor, self.critic)
        if self._guard:
            self._guard.check(self._step, steps)
        return {
            "actor_loss": actor_loss.numpy(),
            "critic_loss": critic_loss.numpy(),
            "entropy": entropy(self.actor.log_table(), self._prior).numpy(),
        }

    def _natural_step(self, actor: Actor, critic: Critic) -> tuple[Tensor, Tensor]:
        """Actor, then critic. With size 1, this is one level of RSA."""
        q = critic.q(self._costs)
        actor_loss = self._loss(actor.log_table(), q)
        actor.natural_step(q, self._temperature, self._size)
        log_policy = actor.log_table()
        critic.natural_step(log_policy, self._prior, self._size)
        return actor_loss, self._loss(log_policy, q)

    @torch.enable_grad()
    def _sgd_step(self, actor: Actor, critic: Critic) -> tuple[Tensor, Tensor]:
        """The same loss twice, with one side detached each time."""
        actor.track()
        critic.track()
        log_policy, q = actor.log_table(), critic.q(self._costs)
        actor_loss = self._loss(log_policy, q.detach())
        critic_loss = self._loss(log_policy.detach(), q)
        actor.descend(actor_loss, self._size)
        critic.descend(critic_loss, self._size)
        return actor_loss.detach(), critic_loss.detach()

    def _loss(self, log_policy: Tensor, q: Tensor) -> Tensor:
        return loss(log_policy, q, self._prior, self._temperature)

    def probabilities(self, observations: Array, masks: Bools | None) -> Floats:
        # As in `solve`, a meaning that never comes up keeps the literal speaker's row.
        comes_up = self._prior.numpy()[:, None] > 0
        logits = np.where(comes_up, self.actor.log_table().numpy(), self._log_literal_speaker)
        allowed = np.where(True if masks is None else masks, logits[:, observations], -np.inf)
        return soft_maximum(allowed, 1.0)[0]

    def q_values(self, observations: Array) -> Floats:
        q = self.critic.q(self._costs).numpy()[:, observations]
        return np.where(q > NEVER, q, -np.inf)

    def beliefs(self) -> Floats:
        """The critic's table, with zeros for an utterance that is true of nothing."""
        return self.critic.log_table().exp().numpy()

    def listener(self) -> Floats:
        """The same, with the prior in place of those zeros."""
        table = self.beliefs()
        return np.where(table.any(axis=-1, keepdims=True), table, self._prior.numpy())

    def state(self) -> dict[str, Array]:
        logits = {name: table.logits.numpy() for name, table in self._tables().items()}
        return logits | self._game_tables()

    def restore(self, state: Mapping[str, Array], version: int) -> None:
        for name, own in self._game_tables().items():
            if not np.array_equal(field(state, name, own.shape, np.float64), own):
                raise ValueError(f"it was trained on a game with a different {name} table.")
        for name, table in self._tables().items():
            stored = name.removeprefix("shadow_") if version == 1 else name
            logits = field(state, stored, tuple(table.logits.shape), np.float64)
            table.logits = torch.tensor(checks.numbers(name, logits))

    def _tables(self) -> dict[str, Actor | Critic]:
        tables: dict[str, Actor | Critic] = {"actor": self.actor, "critic": self.critic}
        if self._guard:
            tables["shadow_actor"], tables["shadow_critic"] = self._guard.shadows
        return tables

    def _game_tables(self) -> dict[str, Array]:
        return {"truth": self._game.truth, "prior": self._game.prior, "cost": self._game.costs}


class OpenSeat(Experience):
    """The mirror's place in its environment: it never acts there, and takes the listener's seat."""

    def __init__(
        self, env: AnyEnv, spaces: Spaces, seeds: tuple[int, ...], learner: MirrorLearner
    ) -> None:
        super().__init__(env, spaces, seeds)
        self._learner = learner

    def claim(self) -> None:
        """There is no episode to take up."""

    def release(self) -> None:
        """Make the environment listen as the critic does. One seat cannot hold several runs."""
        if len(self.seeds) == 1:
            self.env.unwrapped.seat(self._learner.beliefs()[0])  # type: ignore[union-attr]

    def collect(self, act: Act, steps: int) -> Transitions:
        self.steps += steps
        empty = np.zeros(0)
        return Transitions(empty, empty, empty, empty, empty > 0, None, None, empty.astype(int))

    def restore(self, state: Mapping[str, Array]) -> None:
        super().restore(state)
        self.release()

    def _check_runs_are_independent(self) -> None:
        """They are, since none of them uses the environment."""
