"""The soft actor-critic update, written once for discrete and continuous actions."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Generic, TypeVar

import numpy as np
import torch
from torch import Tensor

from sacrsa_agents.core import checkpoint
from sacrsa_agents.core.learner import Task, Transitions
from sacrsa_agents.core.spaces import Array
from sacrsa_agents.neural.distributions import Policy
from sacrsa_agents.neural.losses import actor_loss, backup, soft_value
from sacrsa_agents.neural.networks import MLP, Adam
from sacrsa_agents.neural.replay import Batch, ReplayBuffer
from sacrsa_agents.neural.settings import Settings, as_device

P = TypeVar("P", bound=Policy)

METRICS = ("actor_loss", "critic_loss", "entropy")
_PRODUCTS_A_THREAD = 2**23  # Of one pass through a network. With fewer, a thread only waits.


class Networks(ABC, Generic[P]):
    """An actor and twin critics. A subclass gives the family of policy and the critics' shape."""

    def __init__(
        self, task: Task, settings: Settings, outputs: int, critic: tuple[int, int]
    ) -> None:
        self.task, self.settings = task, settings
        self.device = as_device(task.device)
        # Every draw comes from here, so a run's random numbers do not depend on the device.
        self.rng = np.random.default_rng([task.seeds[0], 0])
        self.buffer = ReplayBuffer(task.spaces, settings.buffer_size)
        hidden = settings.net_arch
        self.actor = MLP(1, [task.spaces.n_features, *hidden, outputs], self.rng, self.device)
        self.critics, self.targets = (
            MLP(2, [critic[0], *hidden, critic[1]], self.rng, self.device) for _ in range(2)
        )
        self.targets.weights.copy_(self.critics.weights)
        for start in self.actor.layers[-1]:
            start.zero_()  # The first policy is as broad as any, so it is its own warm-up.
        self.actor_optimiser, self.critic_optimiser = Adam(self.actor), Adam(self.critics)

    def next_update(self, steps: int) -> int:
        between = self.settings.train_freq * self.task.spaces.copies
        return max(steps + between, self.settings.learning_starts)

    def store(self, transitions: Transitions) -> None:
        self.buffer.add(transitions)

    @torch.inference_mode()
    def update(self, steps: int) -> dict[str, float]:
        """A round of gradient steps. The metrics are those of the last."""
        for _ in range(self.settings.updates_a_round(self.task.spaces.copies)):
            batch = self.buffer.sample(self.settings.batch_size, self.rng, self.device)
            metrics = dict(zip(METRICS, self.step(batch), strict=True))
            if not math.isfinite(sum(metrics.values())):
                raise ValueError(
                    f"The losses are not finite after {steps:,} steps. Check that env gives finite "
                    "observations and rewards of a moderate size, or lower learning_rate."
                )
            self.task.temperature.adapt(metrics["entropy"], self.settings.learning_rate)
        return metrics

    def step(self, batch: Batch) -> list[float]:
        """One gradient step of the critics, then of the actor; the values of `METRICS`."""
        temperature, learning_rate = self.task.temperature.value, self.settings.learning_rate

        # y = r + γ (1 − d) E_a′[min_i Q_target,i(s′, a′) − temperature · log π(a′|s′)]
        y = batch.rewards
        if not batch.terminated.all():
            following = self._policy(self.actor(batch.next_observations)[0], batch.next_masks)
            twins = self.targets(self._critic_inputs(batch.next_observations, following))
            next_values = soft_value(following, twins, temperature)
            y = backup(batch.rewards, batch.terminated, next_values, self.task.gamma)

        # Descend (Q_i(s, a) − y)².
        critics_loss = self._critic_gradient(batch, y)
        self.critic_optimiser.step(learning_rate)

        # Ascend E_a[min_i Q_i(s, a) − temperature · log π(a|s)].
        acting = self.actor.forward(batch.observations)
        policy = self._policy(acting[-1][0], batch.masks)
        judging = self.critics.forward(self._critic_inputs(batch.observations, policy))
        actors_loss = actor_loss(policy, judging[-1], temperature)
        self._actor_gradient(acting, policy, judging, temperature)
        self.actor_optimiser.step(learning_rate)

        # φ_target ← (1 − tau) φ_target + tau φ
        self.targets.weights.lerp_(self.critics.weights, self.settings.tau)
        return [actors_loss.item(), critics_loss.item(), policy.entropy.mean().item()]

    @contextmanager
    def session(self) -> Iterator[None]:
        """Use as many of the caller's threads as the networks are large enough to keep busy."""
        callers = torch.get_num_threads()
        products = len(self.actor.weights) * self.settings.batch_size
        torch.set_num_threads(min(callers, max(1, products // _PRODUCTS_A_THREAD)))
        try:
            yield
        finally:
            torch.set_num_threads(callers)

    def state(self) -> dict[str, Array]:
        return {
            "rng": checkpoint.pack(self.rng.bit_generator.state),
            **{name: tensor.cpu().numpy() for name, tensor in self._tensors().items()},
            **checkpoint.nest(buffer=self.buffer.state()),
        }

    def restore(self, state: Mapping[str, Array]) -> None:
        self.rng.bit_generator.state = checkpoint.unpack(state["rng"])
        for name, tensor in self._tensors().items():
            stored = checkpoint.field(state, name, tuple(tensor.shape), np.float32)
            if not np.isfinite(stored).all():
                raise ValueError(f"its array {name!r} is not finite")
            tensor.copy_(torch.from_numpy(stored))
        self.buffer.restore(checkpoint.part(state, "buffer"))

    @abstractmethod
    def _policy(self, outputs: Tensor, masks: Tensor | None) -> P:
        """The policy that the actor's outputs [output, sample] describe."""

    @abstractmethod
    def _critic_inputs(self, observations: Tensor, policy: P) -> Tensor:
        """What the critics need in order to judge `policy`."""

    @abstractmethod
    def _critic_gradient(self, batch: Batch, y: Tensor) -> Tensor:
        """Set the critics' gradient, and return their loss."""

    @abstractmethod
    def _actor_gradient(
        self, acting: list[Tensor], policy: P, judging: list[Tensor], temperature: float
    ) -> None:
        """Set the actor's gradient, from its activations and the critics'."""

    def _tensor(self, rows: Array) -> Tensor:
        """Rows [sample, feature] as a tensor [feature, sample]."""
        return torch.from_numpy(rows.astype(np.float32).T).to(self.device)

    def _tensors(self) -> dict[str, Tensor]:
        tensors = {"targets": self.targets.weights}
        for name, adam in ("actor", self.actor_optimiser), ("critics", self.critic_optimiser):
            tensors[name] = adam.network.weights
            tensors |= {f"{name}.mean": adam.mean, f"{name}.square": adam.square}
            tensors[f"{name}.steps"] = adam.steps
        return tensors
