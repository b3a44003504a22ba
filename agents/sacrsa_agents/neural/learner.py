"""The soft actor-critic update, written once for discrete and continuous actions."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Generic, TypeVar

import numpy as np
import torch
from torch import Tensor

from sacrsa_agents.core import checkpoint
from sacrsa_agents.core.learner import Task, Transitions
from sacrsa_agents.core.spaces import Array
from sacrsa_agents.neural.adam import Adam
from sacrsa_agents.neural.distributions import Policy
from sacrsa_agents.neural.losses import actor_loss, backup, critic_loss, soft_value
from sacrsa_agents.neural.networks import MLP
from sacrsa_agents.neural.replay import Batch, ReplayBuffer
from sacrsa_agents.neural.settings import Settings, as_device
from sacrsa_gym import checks

P = TypeVar("P", bound=Policy)
S = TypeVar("S", bound=Settings)
Rates = tuple[float, ...]

_PRODUCTS_A_THREAD = 2**23  # Of one pass through a network. With fewer, a thread only waits.


class Networks(ABC, Generic[P, S]):
    """An actor and twin critics. A subclass gives the family of policy and the critics' shape."""

    def __init__(
        self, task: Task, settings: S, actor: tuple[int, int], critic: tuple[int, int]
    ) -> None:
        """`actor` and `critic` are counts of inputs and outputs."""
        self.task, self.settings = task, settings
        self.device = as_device(task.device)
        # Every draw comes from here, so a run's random numbers do not depend on the device.
        self.rng = np.random.default_rng([task.seeds[0], 0])
        self.buffer = ReplayBuffer(task.spaces, settings.buffer_size)
        self.actor, self.critics = self._network(1, *actor), self._network(2, *critic)
        self.targets = self._network(2, *critic)
        self.targets.weights.copy_(self.critics.weights)
        for last in self.actor.layers[-1]:
            last.zero_()  # The first policy is broad and the same everywhere: its own warm-up.
        self.actor_optimiser, self.critic_optimiser = Adam(self.actor), Adam(self.critics)
        self.steps = self.updates = 0  # Environment steps and gradient steps, at the last update.

    def next_update(self, steps: int) -> int:
        copies = self.task.spaces.copies
        return max(steps + self.settings.train_freq * copies, self.settings.first_update(copies))

    def store(self, transitions: Transitions) -> None:
        self.buffer.add(transitions)

    @torch.inference_mode()
    def update(self, steps: int) -> dict[str, float]:
        """A round of gradient steps. The metrics are those of the last."""
        count = self.settings.updates_a_round(self.task.spaces.copies)
        temperature = self.task.temperature.value
        for _ in range(count):
            batch = self.buffer.sample(self.settings.batch_size, self.rng, self.device)
            q, y, policy, twins = self.step(batch, temperature)
        metrics = {
            "actor_loss": actor_loss(policy, twins, temperature).item(),
            "critic_loss": critic_loss(q, y).item(),
            "entropy": policy.entropy.mean().item(),
        }
        if not math.isfinite(sum(metrics.values())):
            raise ValueError(
                f"The losses overflowed after {steps:,} steps. Scale the rewards and observations "
                "of env to a moderate size, or lower learning_rate."
            )
        self.task.temperature.adapt(metrics["entropy"], count * self.settings.rate(self.updates))
        self.steps = steps
        return metrics

    def step(self, batch: Batch, temperature: float) -> tuple[Tensor, Tensor, P, Tensor]:
        """One gradient step of the critics, then of the actor; the arguments of their losses."""
        critic_rates, actor_rates = self._rates(batch, temperature)

        # y = r + γ (1 − d) E_a′[min_i Q_target,i(s′, a′) − temperature · log π(a′|s′)]
        y = batch.rewards
        if not batch.terminated.all():
            policy = self._policy(self.actor.forward(batch.next_observations)[0], batch.next_masks)
            twins = self.targets.forward(self._critic_inputs(batch.next_observations, policy))
            next_values = soft_value(policy, twins, temperature)
            y = backup(batch.rewards, batch.terminated, next_values, self.task.gamma)

        # Descend (Q_i(s, a) − y)².
        q = self._critic_gradient(batch, y)
        self.critic_optimiser.step(*critic_rates)

        # Ascend E_a[min_i Q_i(s, a) − temperature · log π(a|s)].
        policy = self._policy(self.actor.forward(batch.observations)[0], batch.masks)
        twins = self.critics.forward(self._critic_inputs(batch.observations, policy))
        self._actor_gradient(policy, twins, temperature)
        self.actor_optimiser.step(*actor_rates)

        # φ_target ← (1 − tau) φ_target + tau φ
        self.targets.weights.lerp_(self.critics.weights, self.settings.tau)
        self.updates += 1
        return q, y, policy, twins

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
            "counts": np.array([self.steps, self.updates], np.int64),
            **{name: tensor.cpu().numpy() for name, tensor in self._tensors().items()},
            **checkpoint.nest(buffer=self.buffer.state()),
        }

    def restore(self, state: Mapping[str, Array], version: int) -> None:
        self.rng.bit_generator.state = checkpoint.unpack(state["rng"])
        counts = checkpoint.field(state, "counts", (2,), np.int64).tolist()
        self.steps, self.updates = (checks.integer("counts", count) for count in counts)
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
        """Set the critics' gradient, and return their values [critic, 1, sample] for `batch`."""

    @abstractmethod
    def _actor_gradient(self, policy: P, twins: Tensor, temperature: float) -> None:
        """Set the actor's gradient, given the critics' verdict on `policy`."""

    def _rates(self, batch: Batch, temperature: float) -> tuple[Rates, Rates]:
        """The learning rates of the critics and of the actor, as `Adam.step` takes them."""
        rate = self.settings.rate(self.updates)
        return (rate,), (rate,)

    def _network(self, members: int, inputs: int, outputs: int) -> MLP:
        sizes = [inputs, *self.settings.net_arch, outputs]
        return MLP(members, sizes, self.rng, self.device, shortcut=self.task.spaces.discrete)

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
