"""Exact scores for environments whose states can be listed."""

import math
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from sacrsa_gym import checks
from sacrsa_gym.envs.dynamics import Dynamics
from sacrsa_gym.envs.objective import (
    Objective,
    Optimum,
    expectation,
    feasible,
    mask_penalty,
    soft_value,
)
from sacrsa_gym.envs.policy_iteration import Model, evaluate, iterate
from sacrsa_gym.policies import Policy
from sacrsa_gym.probability import Floats

CHUNK = 4096  # States shown to a policy at a time, so that one-hot observations stay small.
MOST_SCORED_CELLS = 100_000_000


class FiniteDynamics(Dynamics):
    """States are 0, 1, 2, ...; a subclass gives the mean rewards and the chances of success."""

    scores_runs_together = True

    @abstractmethod
    def build_model(self) -> Model:
        """The starts, mean rewards, masks and moves, for the listener as it now is."""

    @abstractmethod
    def build_successes(self) -> Floats:
        """`[state, action]`: the chance that the action ends the episode with a right guess."""

    @property
    def model(self) -> Model:
        return self._kept(self.build_model)

    @property
    def successes(self) -> Floats:
        return self._kept(self.build_successes)

    def optimum(self, objective: Objective) -> Optimum:
        self._check_size(objective.temperature.shape)
        model, temperature = self._model_for(objective), objective.temperature[..., None, None]
        policy, q, best = iterate(model, temperature, objective.gamma)
        value = feasible(expectation(model.starts, best))
        return Optimum(policy, np.broadcast_to(q, policy.shape).copy(), value)

    def regret(self, policy: Policy, objective: Objective) -> Any:
        table = self._in_every_state(policy, "policy")
        self._check_size(objective.runs_with(table.shape[:-2]))
        model, temperature = self._model_for(objective), objective.temperature[..., None, None]
        _, best_q, best = iterate(model, temperature, objective.gamma)
        best_value = feasible(expectation(model.starts, best))

        if not model.allowed.all():
            has_reference = model.reference is not None
            penalty = mask_penalty(best_q, best, temperature, has_reference)
            model = replace(model, rewards=model.rewards - np.where(model.allowed, 0.0, penalty))
        q = evaluate(model, table, temperature, objective.gamma)
        value = expectation(model.starts, soft_value(q, table, temperature, model.reference))
        return np.maximum(best_value - value, 0.0)  # Only rounding is ever below 0.

    def success(self, policy: Policy) -> Any:
        table, no_entropy = self._in_every_state(policy, "policy"), np.zeros((1, 1))
        q = evaluate(replace(self.model, rewards=self.successes), table, no_entropy, gamma=1.0)
        return expectation(table, q) @ self.model.starts

    def checked_table(self, table: Any, name: str) -> Floats:
        return checks.distributions(name, table, self.model.rewards.shape, "[state, action]")

    def _in_every_state(self, policy: Policy, name: str) -> Floats:
        """`[..., state, action]`."""
        if not callable(policy):
            return policy
        count = len(self.model.starts)
        chunks = np.split(np.arange(count), range(CHUNK, count, CHUNK))
        return np.concatenate(
            [self.call_policy(policy, states, name) for states in chunks], axis=-2
        )

    def _model_for(self, objective: Objective) -> Model:
        if objective.reference is None:
            return self.model
        return replace(self.model, reference=self._in_every_state(objective.reference, "reference"))

    def _check_size(self, runs: tuple[int, ...]) -> None:
        cells = math.prod(runs) * self.model.rewards.size
        fix = "Pass fewer temperatures or policies at a time."
        checks.cells("A table for each run", cells, fix, MOST_SCORED_CELLS)

    def _kept(self, build: Callable[[], Any]) -> Any:
        """What `build` returns, worked out once for each state of the listener."""
        if build.__name__ not in self.audience.derived:
            self.audience.derived[build.__name__] = build()
        return self.audience.derived[build.__name__]
