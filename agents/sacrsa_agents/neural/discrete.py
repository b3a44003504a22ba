"""Discrete actions: a softmax actor, and critics with one output for each action."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sacrsa_agents.core.learner import Task
from sacrsa_agents.core.spaces import Array
from sacrsa_agents.neural.distributions import Categorical
from sacrsa_agents.neural.learner import Networks
from sacrsa_agents.neural.losses import critic_loss
from sacrsa_agents.neural.replay import Batch
from sacrsa_agents.neural.settings import Settings
from sacrsa_gym.probability import Bools, Ints, choose, normalise


@dataclass(frozen=True)
class DiscreteSettings(Settings):
    pass


class DiscreteNetworks(Networks[Categorical]):
    """The learner of `DiscreteSAC` for observations other than indices."""

    def __init__(self, task: Task, **settings: Any) -> None:
        features, actions = task.spaces.n_features, task.spaces.n_actions
        super().__init__(task, DiscreteSettings(**settings), actions, (features, actions))

    def act(self, observations: Array, masks: Bools | None, runs: Ints) -> Array:
        return choose(self.probabilities(observations, masks), self.rng.random(len(runs)))

    @torch.inference_mode()
    def probabilities(self, observations: Array, masks: Bools | None) -> Array:
        logits = self.actor(self._tensor(observations))[0]
        legal = None if masks is None else self._tensor(masks) > 0
        rows = Categorical(logits, legal).probabilities.cpu().numpy().T
        return normalise(rows.astype(np.float64))  # In float32, long rows do not sum to 1.

    @torch.inference_mode()
    def q_values(self, observations: Array) -> Array:
        return self.critics(self._tensor(observations)).amin(dim=0).cpu().numpy().T

    def _policy(self, outputs: Tensor, masks: Tensor | None) -> Categorical:
        return Categorical(outputs, masks)

    def _critic_inputs(self, observations: Tensor, policy: Categorical) -> Tensor:
        return observations

    def _critic_gradient(self, batch: Batch, y: Tensor) -> Tensor:
        judging = self.critics.forward(batch.observations)
        taken = batch.actions.expand(2, 1, -1)
        loss, slope = critic_loss(judging[-1].gather(1, taken), y)
        self.critics.backward(judging, torch.zeros_like(judging[-1]).scatter_(1, taken, slope))
        return loss

    def _actor_gradient(
        self, acting: list[Tensor], policy: Categorical, judging: list[Tensor], temperature: float
    ) -> None:
        slope = policy.loss_slope(judging[-1].amin(dim=0), temperature)
        self.actor.backward(acting, slope.div_(slope.shape[1])[None])
