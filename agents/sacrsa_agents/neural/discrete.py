"""Discrete actions: a softmax actor, and critics with one output for each action."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sacrsa_agents.core.learner import Task
from sacrsa_agents.core.spaces import Array
from sacrsa_agents.neural.distributions import Categorical
from sacrsa_agents.neural.learner import Networks, Rates
from sacrsa_agents.neural.losses import critic_slope
from sacrsa_agents.neural.replay import Batch
from sacrsa_agents.neural.settings import Settings
from sacrsa_gym import checks
from sacrsa_gym.probability import Bools, Ints, choose, normalise

_WIDEST_LOGITS = 20.0  # A gap that rules an action out; a wider one changes nothing.
_LINEAR_UPDATES = 100


@dataclass(frozen=True)
class DiscreteSettings(Settings):
    """After n steps, a share `exploration_steps` / (`exploration_steps` + n) of actions is uniform.

    The default is five for each pair of feature and action. With 0, the policy alone explores.
    """

    exploration_steps: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.exploration_steps is not None:
            checks.integer("exploration_steps", self.exploration_steps, 0, 2**62)


class DiscreteNetworks(Networks[Categorical, DiscreteSettings]):
    """The learner of `DiscreteSAC` for observations other than indices."""

    takes = DiscreteSettings

    def __init__(self, task: Task, **settings: Any) -> None:
        widths = task.spaces.n_features, task.spaces.n_actions
        pairs = widths[0] * widths[1]
        if not task.metadata.get("independent_copies", True):
            # A listener that learns makes old rewards stale, and learns babble from babble.
            brief = {"buffer_size": 100 * pairs, "learning_starts": 0, "exploration_steps": pairs}
            settings = brief | settings
        super().__init__(task, self.takes(**settings), widths, widths)
        given = self.settings.exploration_steps
        self._exploration_steps = 5 * pairs if given is None else given

    def act(self, observations: Array, masks: Bools | None, runs: Ints) -> Array:
        # Among rewards of -20, an untried action looks as bad as the rest, and the policy alone
        # would not try it in a million steps.
        share = self._exploration_steps / max(self._exploration_steps + self.steps, 1)
        uniform = (
            1 / self.task.spaces.n_actions if masks is None else normalise(masks.astype(float))
        )
        mixture = (1 - share) * self.probabilities(observations, masks) + share * uniform
        return choose(mixture, self.rng.random(len(runs)))

    @torch.inference_mode()
    def probabilities(self, observations: Array, masks: Bools | None) -> Array:
        logits = self.actor(self._tensor(observations))[0]
        legal = None if masks is None else self._tensor(masks) > 0
        rows = Categorical(logits, legal).probabilities.cpu().numpy().T
        return normalise(rows.astype(np.float64))  # In float32, long rows do not sum to 1.

    @torch.inference_mode()
    def q_values(self, observations: Array) -> Array:
        return self.critics(self._tensor(observations)).amin(dim=0).cpu().numpy().T

    def step(self, batch: Batch, temperature: float) -> tuple[Tensor, Tensor, Categorical, Tensor]:
        # The shortcuts go first, at a third of the cost, so the layers meet only what they leave.
        early = self.settings.learning_rate is None and self.updates < _LINEAR_UPDATES
        self.actor.linear_only = self.critics.linear_only = self.targets.linear_only = early
        return super().step(batch, temperature)

    def _policy(self, outputs: Tensor, masks: Tensor | None) -> Categorical:
        return Categorical(outputs, masks)

    def _critic_inputs(self, observations: Tensor, policy: Categorical) -> Tensor:
        return observations

    def _critic_gradient(self, batch: Batch, y: Tensor) -> Tensor:
        twins = self.critics.forward(batch.observations)
        taken = batch.actions.expand(2, 1, -1)
        q = twins.gather(1, taken)
        self.critics.backward(torch.zeros_like(twins).scatter_(1, taken, critic_slope(q, y)))
        return q

    def _actor_gradient(self, policy: Categorical, twins: Tensor, temperature: float) -> None:
        q = twins.amin(dim=0)
        slope = policy.loss_slope(q, temperature) + policy.recovery_slope(q, temperature)
        self.actor.backward(slope.div_(slope.shape[1])[None])

    def _rates(self, batch: Batch, temperature: float) -> tuple[Rates, Rates]:
        """By default the shortcuts start fast enough to cross the range of rewards in one step.

        They take up gaps such as that between -20 and -1, which would swamp the hidden layers'
        errors. Fitting a linear function is convex, so their extra rate can fall as 1 / updates.
        """
        rate = self.settings.rate(self.updates)
        if self.settings.learning_rate is not None:
            return (rate, rate), (rate, rate)
        gap = self.buffer.highest - self.buffer.lowest
        # A step of Adam moves each weight by about the rate, and an output by this many times it.
        leverage = 1 + batch.observations.abs().sum().item() / len(batch.rewards)
        pace = 1 / (leverage * (1 + self.updates / 20))
        logit_gap = min(gap / temperature, _WIDEST_LOGITS)
        return (rate, rate + pace * gap), (rate, rate + pace * logit_gap)
