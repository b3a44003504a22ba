"""How `check`, `compare`, `sweep` and `suite` build a user's agent and read its policy.

A factory, often a class, is called as `factory(env, temperature=, seed=)`, and with `gamma=` and
`reference=` if it takes them. Its agent has `learn(steps)`, which goes on from where the last
call stopped, and one of the methods in `POLICY_METHODS`.
"""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from sacrsa_gym.probability import Floats

POLICY_METHODS = ("action_probabilities", "policy_table", "log_density", "predict")
SAMPLES = 4_000  # Of `predict` in each state. The standard error of even log-odds is then 0.03.


def takes(function: Callable[..., Any], name: str) -> bool:
    """Whether `function` accepts the keyword `name`."""
    parameters = inspect.signature(function).parameters.values()
    return any(one.name == name or one.kind is one.VAR_KEYWORD for one in parameters)


def build_agent(
    factory: Callable[..., Any],
    env: Any,
    *,
    temperature: Any,
    seed: Any,
    gamma: float = 1.0,
    reference: Any = None,
    **settings: Any,
) -> Any:
    """An untrained agent. A factory that cannot be told the whole objective is refused."""
    for name, value, is_plain in (
        ("gamma", gamma, gamma == 1),
        ("reference", reference, reference is None),
    ):
        if takes(factory, name) and value is not None:
            settings[name] = value
        elif not is_plain:
            raise ValueError(f"The objective has a {name}, so the agent must take {name}=.")
    agent = factory(env, temperature=temperature, seed=seed, **settings)
    if not (hasattr(agent, "learn") and any(hasattr(agent, name) for name in POLICY_METHODS)):
        raise NotAnAgentError(
            f"An agent needs learn and one of {', '.join(POLICY_METHODS)}; "
            f"the factory returned {type(agent).__name__}."
        )
    return agent


class NotAnAgentError(ValueError):
    """A factory ran, but what it returned cannot be trained or read."""


def policy_of(agent: Any, env: Any) -> Any:
    """The agent's policy as it now is, as a table or a function that `regret` takes.

    It is exact unless the agent has only `predict`, whose choices are then counted.
    """
    space = getattr(env, "single_action_space", None) or env.action_space
    if not isinstance(space, gym.spaces.Discrete):
        if not hasattr(agent, "log_density"):
            raise ValueError("With continuous actions, the agent needs log_density to be scored.")
        return agent.log_density
    if hasattr(agent, "action_probabilities"):
        return agent.action_probabilities
    if hasattr(agent, "policy_table"):
        return agent.policy_table()
    return partial(_frequencies, agent, space)


def sample_actions(agent: Any, observation: Any, mask: Any = None) -> NDArray[Any]:
    """`SAMPLES` actions from `predict` in one state, under `mask` if `predict` takes masks."""
    masks = {}
    if mask is not None and predicts_with_masks(agent):
        masks["action_masks"] = np.repeat([mask], SAMPLES, axis=0).astype(bool)
    observations = np.repeat([observation], SAMPLES, axis=0)
    return np.asarray(agent.predict(observations, deterministic=False, **masks)[0])


def predicts_with_masks(agent: Any) -> bool:
    """Whether `predict` names `action_masks`. One that takes any keyword may well ignore it."""
    return "action_masks" in inspect.signature(agent.predict).parameters


def _frequencies(agent: Any, space: Any, observations: Any, masks: Any) -> Floats:
    masks = [None] * len(observations) if masks is None else masks
    counts = [
        np.bincount(sample_actions(agent, *state).reshape(SAMPLES) - space.start, minlength=space.n)
        for state in zip(observations, masks, strict=True)
    ]
    return np.array(counts) / SAMPLES
