"""Exact scores for environments whose states can be listed."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from sacrsa_gym import checks
from sacrsa_gym.envs.dynamics import Dynamics
from sacrsa_gym.envs.objective import (
    Optimum,
    expectation,
    mask_penalty,
    require_feasible,
    soft_value,
)
from sacrsa_gym.envs.policy_iteration import Model, evaluate, iterate
from sacrsa_gym.policies import Policy, checked_answer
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

    def optimum(
        self, temperature: Floats, gamma: float, reference: Policy | None = None
    ) -> Optimum:
        model = self._model_with(reference)
        self._check_size(temperature.shape)
        policy, q, best = iterate(model, temperature[..., None, None], gamma)
        value = expectation(model.starts, best)
        require_feasible(value)
        return Optimum(policy, np.broadcast_to(q, policy.shape).copy(), value)

    def regret(
        self, policy: Policy, temperature: Floats, gamma: float, reference: Policy | None = None
    ) -> Any:
        model, table = self._model_with(reference), self._table(policy)
        self._check_size(checks.paired_runs(table.shape[:-2], temperature.shape))
        temperature = temperature[..., None, None]
        _, best_q, best = iterate(model, temperature, gamma)
        best_value = expectation(model.starts, best)
        require_feasible(best_value)

        if not model.allowed.all():
            penalty = mask_penalty(best_q, model.allowed, best, temperature, reference is not None)
            model = replace(model, rewards=model.rewards - penalty)
        q = evaluate(model, table, temperature, gamma)
        value = expectation(model.starts, soft_value(q, table, temperature, model.reference))
        return np.maximum(best_value - value, 0.0)  # Only rounding is ever below 0.

    def success(self, policy: Policy) -> Any:
        table, no_entropy = self._table(policy), np.zeros((1, 1))
        q = evaluate(replace(self.model, rewards=self.successes), table, no_entropy, 1.0)
        return expectation(table, q) @ self.model.starts

    def _model_with(self, reference: Policy | None) -> Model:
        if reference is None:
            return self.model
        table = self._table(reference, "reference")
        if table.ndim > 2:
            raise ValueError("reference must be one table, [state, action], with no more axes.")
        return replace(self.model, reference=table)

    def _table(self, policy: Policy, name: str = "policy") -> Floats:
        shape = self.model.rewards.shape
        if not callable(policy):
            return checks.distributions(name, policy, shape, "[state, action]")
        chunks = np.split(np.arange(shape[0]), range(CHUNK, shape[0], CHUNK))
        rows = [checked_answer(policy, self.observe(one), self.mask(one), name) for one in chunks]
        return np.concatenate(rows, axis=-2)

    def _check_size(self, runs: tuple[int, ...]) -> None:
        cells = np.prod(runs, dtype=float) * self.model.rewards.size
        fix = "Pass fewer temperatures or policies at a time."
        checks.cells("A table for each run", cells, fix, MOST_SCORED_CELLS)

    def _kept(self, build: Callable[[], Any]) -> Any:
        """What `build` returns, worked out once for each state of the listener."""
        if build.__name__ not in self.audience.derived:
            self.audience.derived[build.__name__] = build()
        return self.audience.derived[build.__name__]
