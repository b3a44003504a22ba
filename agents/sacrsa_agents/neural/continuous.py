"""Box actions: a squashed Gaussian actor, and critics that take the action as an input."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box
from torch import Tensor

from sacrsa_agents.core.learner import Task, Transitions
from sacrsa_agents.core.spaces import Array
from sacrsa_agents.neural.distributions import (
    SquashedGaussian,
    mean_and_log_deviation,
    surprisal,
)
from sacrsa_agents.neural.learner import Networks
from sacrsa_agents.neural.losses import critic_slope
from sacrsa_agents.neural.replay import Batch
from sacrsa_agents.neural.settings import Settings
from sacrsa_gym import checks
from sacrsa_gym.probability import Bools, Floats, Ints

_EDGE = 1 - 1e-12  # A bound itself is infinitely far out before squashing.


@dataclass(frozen=True)
class BoxSettings(Settings):
    """With `constant_deviation`, the deviation is learned, but is the same in every state."""

    constant_deviation: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.flag("constant_deviation", self.constant_deviation)


class BoxNetworks(Networks[SquashedGaussian, BoxSettings]):
    """The learner of `SAC`. Its networks and its buffer see actions scaled to [-1, 1]."""

    takes = BoxSettings

    def __init__(self, task: Task, **settings: Any) -> None:
        self._low, self._high = _bounds(task.spaces.action)
        self._centre, self._half_width = (self._high + self._low) / 2, (self._high - self._low) / 2
        self._log_stretch = float(np.log(self._half_width).sum())
        self._dimension = task.spaces.n_actions
        features = task.spaces.n_features
        actor, critic = (features, 2 * self._dimension), (features + self._dimension, 1)
        super().__init__(task, self.takes(**settings), actor, critic)

    def act(self, observations: Array, masks: Bools | None, runs: Ints) -> Array:
        return self.sample(observations, self.rng)

    def store(self, transitions: Transitions) -> None:
        super().store(transitions._replace(actions=self._scaled(transitions.actions)))

    @torch.inference_mode()
    def sample(self, observations: Array, rng: np.random.Generator | None) -> Array:
        mean, log_deviation = mean_and_log_deviation(self.actor(self._tensor(observations))[0])
        if rng is not None:
            mean = mean.addcmul(log_deviation.exp(), self._noise(rng, len(observations)))
        actions = self._centre + self._half_width * mean.tanh().cpu().numpy().T
        return actions.clip(self._low, self._high)  # Against rounding.

    @torch.inference_mode()
    def log_density(self, observations: Array, actions: Array) -> Array:
        outputs = self.actor(self._tensor(observations))[0].cpu().double()
        mean, log_deviation = mean_and_log_deviation(outputs)
        unsquashed = torch.from_numpy(self._scaled(actions).T).clamp(-_EDGE, _EDGE).atanh()
        noise = (unsquashed - mean) / log_deviation.exp()
        inside = ((self._low <= actions) & (actions <= self._high)).all(axis=1)
        densities = -surprisal(unsquashed, noise, log_deviation, self._log_stretch)
        return np.where(inside, densities.numpy(), -np.inf)

    @torch.inference_mode()
    def q_values(self, observations: Array, actions: Array) -> Array:
        pairs = self._tensor(np.hstack([observations, self._scaled(actions)]))
        return self.critics(pairs).amin(dim=0)[0].cpu().numpy()

    def _policy(self, outputs: Tensor, masks: Tensor | None) -> SquashedGaussian:
        return SquashedGaussian(outputs, self._noise(self.rng, outputs.shape[1]), self._log_stretch)

    def _critic_inputs(self, observations: Tensor, policy: SquashedGaussian) -> Tensor:
        return torch.cat([observations, policy.actions])

    def _critic_gradient(self, batch: Batch, y: Tensor) -> Tensor:
        q = self.critics.forward(torch.cat([batch.observations, batch.actions]))
        self.critics.backward(critic_slope(q, y))
        return q

    def _actor_gradient(self, policy: SquashedGaussian, twins: Tensor, temperature: float) -> None:
        lower = twins[:1] <= twins[1:]  # The minimum passes its gradient to the lower twin alone.
        q_slope = self.critics.input_slope(torch.cat([lower, ~lower]).to(twins.dtype))
        slope = policy.loss_slope(q_slope[-self._dimension :], temperature)
        self.actor.backward(slope.div_(slope.shape[1])[None])
        if self.settings.constant_deviation:  # These weights start at zero, so only a bias is left.
            self.actor.layer_gradients[-1][0][:, self._dimension :] = 0

    def _noise(self, rng: np.random.Generator, samples: int) -> Tensor:
        noise = rng.standard_normal((self._dimension, samples), dtype=np.float32)
        return torch.from_numpy(noise).to(self.device)

    def _scaled(self, actions: Array) -> Floats:
        return (actions - self._centre) / self._half_width


def _bounds(space: object) -> tuple[Floats, Floats]:
    assert isinstance(space, Box)
    low, high = space.low.ravel().astype(np.float64), space.high.ravel().astype(np.float64)
    if not np.issubdtype(space.dtype, np.floating):
        raise ValueError(f"SAC needs a Box of floats for actions, not {space}.")
    # Some environments write "unbounded" as the largest float32.
    usable = (low < high) & (np.maximum(abs(low), abs(high)) < np.finfo(np.float32).max)
    if not usable.all():
        place = usable.argmin()
        raise ValueError(
            f"SAC squashes actions into their bounds, but action {place} of env runs from "
            f"{low[place]:g} to {high[place]:g}. Give it a finite range, for example with "
            "gymnasium.wrappers.TransformAction."
        )
    return low, high
