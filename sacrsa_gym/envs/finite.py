"""Exact scores for environments whose states can be listed."""

from abc import abstractmethod
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from sacrsa_gym import checks
from sacrsa_gym.envs.dynamics import ANSWER, Dynamics, Optimum, Policy
from sacrsa_gym.envs.policy_iteration import Model, evaluate, iterate, soft_value
from sacrsa_gym.probability import Floats

CHUNK = 4096  # States shown to a policy at a time, so that one-hot observations stay small.


class FiniteDynamics(Dynamics):
    """States are 0, 1, 2, ...; a subclass gives the mean rewards and the chances of success."""

    @abstractmethod
    def build_model(self) -> Model: ...

    @abstractmethod
    def build_successes(self) -> Floats:
        """`[state, action]`: the chance that the action ends the episode with a right guess."""

    @cached_property
    def model(self) -> Model:
        return self.build_model()

    @cached_property
    def successes(self) -> Floats:
        return self.build_successes()

    def listener_changed(self) -> None:
        """Drop what was worked out from the listener's earlier state."""
        self.__dict__.pop("model", None)
        self.__dict__.pop("successes", None)

    def optimum(self, temperature: Floats, gamma: float) -> Optimum:
        policy, q, value = _solve(self.model, temperature[..., None, None], gamma)
        return Optimum(policy, np.broadcast_to(q, policy.shape).copy(), value)

    def regret(self, policy: Policy, temperature: Floats, gamma: float) -> Any:
        model, table = self.model, self._table(policy)
        if temperature.ndim and table.ndim > 2 and temperature.shape != table.shape[:-2]:
            raise ValueError(
                f"Give one temperature, or one for each policy: shape {table.shape[:-2]}, "
                f"not {temperature.shape}."
            )
        temperature = temperature[..., None, None]
        value = soft_value(evaluate(model, table, temperature, gamma), table, temperature)
        if not model.allowed.all():
            # A masked action can buy entropy, so the rival may take whichever ones the policy does.
            model = replace(model, allowed=model.allowed | (table > 0))
        best = _solve(model, temperature, gamma)[2]
        return np.maximum(best - value @ model.starts, 0.0)  # Only rounding is ever below 0.

    def success(self, policy: Policy) -> Any:
        table, no_entropy = self._table(policy), np.zeros((1, 1))
        q = evaluate(replace(self.model, rewards=self.successes), table, no_entropy, 1.0)
        return np.einsum("...sa,...sa->...s", table, q) @ self.model.starts

    def _table(self, policy: Policy) -> Floats:
        shape = self.model.rewards.shape
        if callable(policy):
            chunks = np.split(np.arange(shape[0]), range(CHUNK, shape[0], CHUNK))
            rows = [checks.numbers(ANSWER, policy(self.observe(s), self.mask(s))) for s in chunks]
            policy = rows[0] if len(rows) == 1 else np.concatenate(rows, axis=-2)
        return checks.distributions("policy", policy, shape, "[state, action]")


def _solve(model: Model, temperature: Floats, gamma: float) -> tuple[Floats, Floats, Any]:
    policy, q = iterate(model, temperature, gamma)
    return policy, q, soft_value(q, policy, temperature) @ model.starts
