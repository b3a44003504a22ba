"""Box actions: a squashed Gaussian actor, and critics that take the action as an input.

The networks and the buffer see actions in [−1, 1]. Densities are in the environment's units.
"""

import math
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box
from torch import Tensor, nn
from torch.nn.functional import softplus

from sacrsa_agents.core.learner import Task
from sacrsa_agents.core.spaces import Array
from sacrsa_agents.core.transitions import Transitions
from sacrsa_agents.sac.algorithm import Policy
from sacrsa_agents.sac.learner import NetworkLearner
from sacrsa_agents.sac.networks import Twins, make_network
from sacrsa_agents.sac.streams import Purpose, Streams
from sacrsa_gym.probability import Bools, Floats, Ints

LOG_DEVIATION_RANGE = (-20.0, 2.0)
_EDGE = 1 - 1e-12  # A bound itself is infinitely far out before squashing.


# --8<-- [start:density]
def squashed_log_density(unsquashed: Tensor, noise: Tensor, log_deviation: Tensor) -> Tensor:
    """log π(a|s) of a = tanh(u), where u = mean + deviation · noise. The last axis is summed."""
    log_gaussian = -noise.square() / 2 - log_deviation - math.log(2 * math.pi) / 2
    # log(1 − tanh² u), in a form that stays exact where tanh has saturated.
    log_slope = 2 * (math.log(2) - unsquashed - softplus(-2 * unsquashed))
    return (log_gaussian - log_slope).sum(dim=-1, keepdim=True)
    # --8<-- [end:density]


class GaussianActor(nn.Module):
    """a = tanh(mean(s) + deviation(s) · noise), through which gradients flow.

    Args:
        network: Gives the means, and then the log-deviations.
        streams: Draws the noise.
        log_stretch: The log-Jacobian from [−1, 1] to the environment's bounds.
    """

    def __init__(self, network: nn.Module, streams: Streams, log_stretch: float) -> None:
        super().__init__()
        self.network, self.streams, self.log_stretch = network, streams, log_stretch

    # --8<-- [start:actor]
    def forward(self, observations: Tensor, log_reference: Tensor) -> Policy:
        mean, log_deviation = self.gaussian(observations)
        noise = self.streams.normal(*mean.shape[1:])
        unsquashed = mean + log_deviation.exp() * noise
        log_density = squashed_log_density(unsquashed, noise, log_deviation) - self.log_stretch
        return Policy(torch.ones_like(log_density), log_density, actions=unsquashed.tanh())
        # --8<-- [end:actor]

    def gaussian(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and the log-deviation before squashing, each [run, sample, dimension]."""
        mean, log_deviation = self.network(observations).chunk(2, dim=-1)
        return mean, log_deviation.clamp(*LOG_DEVIATION_RANGE)


class ConstantDeviation(nn.Module):
    """The means of `network`, and log-deviations that are learned but ignore the state."""

    def __init__(self, network: nn.Module, runs: int, dimension: int) -> None:
        super().__init__()
        self.network, self.log_deviation = network, nn.Parameter(torch.zeros(runs, 1, dimension))

    def forward(self, observations: Tensor) -> Tensor:
        mean = self.network(observations)
        return torch.cat([mean, self.log_deviation.expand_as(mean)], dim=-1)


class BoxCritics(nn.Module):
    """Q_i(s, a) as [twin, run, sample, 1]."""

    def __init__(self, twins: Twins) -> None:
        super().__init__()
        self.twins = twins

    def forward(self, observations: Tensor, actions: Tensor) -> Tensor:
        return self.twins(torch.cat([observations, actions], dim=-1))


class BoxLearner(NetworkLearner):
    """The learner of `SAC`."""

    def __init__(self, task: Task, **settings: Any) -> None:
        self._low, self._high = _bounds(task.spaces.action)
        self._centre, self._half_width = (self._high + self._low) / 2, (self._high - self._low) / 2
        self._log_stretch = float(np.log(self._half_width).sum())
        super().__init__(task, **settings)

    def act(self, observations: Array, masks: Bools | None, runs: Ints) -> Array:
        """The actions that gather data. `runs` says whose each row is."""
        return self._stretch(self._explore_by_run(runs, observations))

    def store(self, transitions: Transitions) -> None:
        """Add to the replay buffer."""
        self._store(transitions._replace(actions=self._shrink(transitions.actions)))

    def sample(self, observations: Array, rng: np.random.Generator | None) -> Floats:
        """Draws from the policy, or with no `rng` its centres, [run, observation, dimension]."""
        mean, log_deviation = self._gaussian(observations)
        noise = 0.0 if rng is None else rng.standard_normal(mean.shape)
        return self._stretch(np.tanh(mean + np.exp(log_deviation) * noise))

    def log_density(self, observations: Array, actions: Array) -> Floats:
        """log π(a|s), [run, observation]."""
        mean, log_deviation = map(torch.from_numpy, self._gaussian(observations))
        unsquashed = torch.from_numpy(self._shrink(actions)).clamp(-_EDGE, _EDGE).atanh()
        noise = (unsquashed - mean) / log_deviation.exp()
        squashed = squashed_log_density(unsquashed, noise, log_deviation).numpy()[..., 0]
        inside = ((self._low <= actions) & (actions <= self._high)).all(axis=1)
        return np.where(inside, squashed - self._log_stretch, -np.inf)

    def q_values(self, observations: Array, actions: Array) -> Floats:
        """The lower twin, [run, observation]."""
        critics, shrunk = self.sac.average_critics, self._shrink(actions)
        q = self._for_every_run(lambda s, a: critics(s, a).amin(dim=0), observations, shrunk)
        return q[..., 0] * self.reward_unit[:, None]

    def _actor_and_critics(self) -> tuple[nn.Module, nn.Module]:
        features, dimension = self.task.spaces.n_features, self.task.spaces.n_actions
        settings, streams = self.settings, Streams(self.task.seeds, Purpose.ACTOR)
        if settings.constant_deviation:
            means = make_network(settings, streams, features, dimension)
            network: nn.Module = ConstantDeviation(means, self.runs, dimension)
        else:
            network = make_network(settings, streams, features, 2 * dimension)
        twins = Twins(settings, self.task.seeds, features + dimension, 1)
        return GaussianActor(network, streams, self._log_stretch), BoxCritics(twins)

    def _explore(self, *inputs: Tensor) -> Tensor:
        actor: Any = self.sac.actor
        mean, log_deviation = actor.gaussian(*inputs)
        return torch.tanh(mean + log_deviation.exp() * self.streams.normal(*mean.shape[1:]))

    def _gaussian(self, observations: Array) -> list[Floats]:
        actor: Any = self.sac.average_actor.module
        both = self._for_every_run(lambda s: torch.cat(actor.gaussian(s), dim=-1), observations)
        return np.split(both, 2, axis=-1)

    def _shrink(self, actions: Array) -> Floats:
        return (actions - self._centre) / self._half_width

    def _stretch(self, shrunk: Array) -> Floats:
        return np.clip(self._centre + self._half_width * shrunk, self._low, self._high)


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
