"""Soft policy iteration on a finite problem (Haarnoja et al., 2018, section 4.1).

Policies and action values are `[..., state, action]`, and temperatures are `[..., 1, 1]`.
"""

from dataclasses import dataclass

import numpy as np

from sacrsa_gym.envs.objective import soft_optimum, soft_value
from sacrsa_gym.probability import Bools, Floats, Ints

END = -1


@dataclass(frozen=True)
class Model:
    """A problem whose moves are certain and whose episodes end within `horizon` steps."""

    starts: Floats
    """`[state]`: how often an episode starts there."""
    rewards: Floats
    """`[state, action]`: the mean reward."""
    allowed: Bools
    """`[state, action]`: the action mask."""
    successors: Ints | None = None
    """`[state, action]`: the next state, or END. None if every action ends the episode."""
    horizon: int = 1
    reference: Floats | None = None
    """`[state, action]`: the policy that the KL term measures from. None leaves the entropy."""


def backup(model: Model, q: Floats, policy: Floats, temperature: Floats, gamma: float) -> Floats:
    """The soft Bellman operator: r(s, a) + γ · V(s′), with nothing after the end."""
    if model.successors is None or gamma == 0:
        return model.rewards
    onward = soft_value(q, policy, temperature, model.reference)[..., model.successors]
    return model.rewards + gamma * np.where(model.successors == END, 0.0, onward)


def evaluate(model: Model, policy: Floats, temperature: Floats, gamma: float) -> Floats:
    """The soft Q of `policy`. Each backup makes one more step from the end exact."""
    q = model.rewards
    for _ in range(model.horizon - 1):
        q = backup(model, q, policy, temperature, gamma)
    return q


def improve(model: Model, q: Floats, temperature: Floats) -> Floats:
    """The KL projection of reference · exp(Q / temperature) onto policies that keep to the mask."""
    return soft_optimum(q, model.allowed, temperature, model.reference)[0]


def iterate(model: Model, temperature: Floats, gamma: float) -> tuple[Floats, Floats, Floats]:
    """The optimal policy, its Q and its V. Each round makes one more step from the end optimal."""
    q = model.rewards
    for _ in range(model.horizon - 1):
        q = evaluate(model, improve(model, q, temperature), temperature, gamma)
    policy, value = soft_optimum(q, model.allowed, temperature, model.reference)
    return policy, q, value
