"""Discrete actions: a softmax actor, and critics with one output for each action."""

import numpy as np
import torch
from torch import Tensor, nn

from sacrsa_agents.core.spaces import Array
from sacrsa_agents.core.transitions import Transitions
from sacrsa_agents.sac.algorithm import Policy
from sacrsa_agents.sac.learner import NetworkLearner
from sacrsa_agents.sac.networks import Twins, make_network
from sacrsa_agents.sac.streams import Purpose, Streams
from sacrsa_gym.probability import Bools, Floats, Ints, normalise


class SoftmaxActor(nn.Module):
    """π(a|s) ∝ reference(a|s) · exp(network(s)[a]). A new actor is the reference itself."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    # --8<-- [start:actor]
    def forward(self, observations: Tensor, log_reference: Tensor) -> Policy:
        logits = self.network(observations)
        log_normaliser = torch.logsumexp(log_reference + logits, dim=-1, keepdim=True)
        log_ratios = logits - log_normaliser  # Finite even where π is 0, so no gradient is NaN.
        return Policy(torch.exp(log_reference + log_ratios), log_ratios)
        # --8<-- [end:actor]


class DiscreteCritics(nn.Module):
    """Q_i(s, a) as [twin, run, sample, action], at the given action or else at all of them."""

    def __init__(self, twins: Twins) -> None:
        super().__init__()
        self.twins = twins

    def forward(self, observations: Tensor, actions: Tensor | None = None) -> Tensor:
        q = self.twins(observations)
        return q if actions is None else q.gather(-1, actions.long().expand(2, -1, -1, -1))


class DiscreteLearner(NetworkLearner):
    """The learner of `DiscreteSAC` with networks."""

    def act(self, observations: Array, masks: Bools | None, runs: Ints) -> Array:
        """The actions that gather data. `runs` says whose each row is."""
        steps = self.settings.exploration_steps or 0
        uniform_share = np.full((len(runs), 1), steps / max(steps + self.steps, 1))
        log_reference = self.task.reference.log_masked(observations, masks)
        return self._explore_by_run(runs, observations, log_reference, uniform_share)

    def store(self, transitions: Transitions) -> None:
        """Add to the replay buffer. To the losses, a mask is just a reference with zeros."""
        reference, going_on = self.task.reference, np.logical_not(transitions.terminated)
        log_reference = reference.log_masked(transitions.observations, transitions.masks)
        # A terminal observation is not a state, so the reference is not asked about it.
        ongoing = transitions.select(going_on)
        next_states, next_masks = ongoing.next_observations, ongoing.next_masks
        next_log_reference = np.zeros_like(log_reference)
        next_log_reference[going_on] = reference.log_masked(next_states, next_masks)
        self.task.temperature.note_masks(log_reference > -np.inf, transitions.runs)
        self._store(transitions, log_reference, next_log_reference)

    def probabilities(self, observations: Array, masks: Bools | None) -> Floats:
        """The policy, [run, observation, action]."""
        rows = self._for_every_run(
            lambda *inputs: self.sac.average_actor(*inputs).probabilities,
            observations,
            self.task.reference.log_masked(observations, masks),
        )
        return normalise(rows)  # In float32, long rows do not sum to 1.

    def q_values(self, observations: Array) -> Floats:
        """The lower twin, [run, observation, action]."""
        q = self._for_every_run(lambda s: self.sac.average_critics(s).amin(dim=0), observations)
        return q * self.reward_unit[:, None, None]

    def _actor_and_critics(self) -> tuple[nn.Module, nn.Module]:
        seeds, sizes = self.task.seeds, (self.task.spaces.n_features, self.task.spaces.n_actions)
        network = make_network(self.settings, Streams(seeds, Purpose.ACTOR), *sizes)
        return SoftmaxActor(network), DiscreteCritics(Twins(self.settings, seeds, *sizes))

    def _explore(self, *inputs: Tensor) -> Tensor:
        # Among rewards of −20, an untried action looks as bad as the rest, and the policy alone
        # would not try it in a million steps.
        observations, log_reference, share = inputs
        policy = self.sac.actor(observations, log_reference).probabilities
        legal = log_reference > -torch.inf
        uniform = legal / legal.sum(dim=-1, keepdim=True)
        return self.streams.choose((1 - share) * policy + share * uniform)
