"""From a table, a function or an agent to its probabilities, and to the objective that it seeks.

An agent is any object with one of `METHODS`, or a model of Stable-Baselines3.
"""

import re
from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from sacrsa_gym import checks
from sacrsa_gym.policies import stable_baselines
from sacrsa_gym.probability import Floats

Policy: TypeAlias = Floats | Callable[..., ArrayLike]
"""A table `[..., state, action]`, or a function of a batch of observations."""

DISCRETE_METHODS, CONTINUOUS_METHODS = ("action_probabilities", "policy_table"), ("log_density",)
METHODS = (*DISCRETE_METHODS, *CONTINUOUS_METHODS)


def probability_function(policy: Any, env: Any, name: str = "policy") -> Callable[..., Floats]:
    """Any policy over discrete actions, as a function `(observations, action_masks=None)`.

    Args:
        policy: One row of probabilities for all states, a table `[state, action]`, a function
            `(observations, action_masks)`, or an agent. A table needs index or one-hot
            observations.
        env: The single or vector environment that gives the observations.
        name: What errors call the policy. By default, "policy".

    Returns:
        A function from a batch of observations to checked rows `[observation, action]`. Masks
        are passed on to a function or an agent, and never renormalise a table.

    >>> env = gym.make("RSAReferential-v0", game="scalar", observation="one_hot")
    >>> probability_function(np.eye(3)[[0, 1, 1, 2]], env)([[0, 0, 0, 1]])
    array([[0., 0., 1.]])
    """
    states, actions = spaces_of(env)
    if not isinstance(actions, gym.spaces.Discrete):
        raise ValueError(f"{name} needs an environment with Discrete actions, not {actions}.")
    width, function = int(actions.n), read_policy(policy, env, name)
    if not callable(function):
        has_features = env.metadata.get("observes_features", False)
        return _lookup(function, states, width, has_features, name)

    def probabilities(observations: Any, action_masks: ArrayLike | None = None) -> Floats:
        if action_masks is None:
            batch = gym.vector.utils.iterate(gym.vector.utils.batch_space(states), observations)
            action_masks = np.ones((len(list(batch)), width), dtype=np.int8)
        return checked_answer(function, observations, np.asarray(action_masks), name)

    return probabilities


def checked_answer(function: Any, observations: Any, masks: Any, name: str = "policy") -> Floats:
    """The rows `[..., observation, action]` that a policy function gives for a batch."""
    name = f"The probabilities from {name}"
    answer = checks.floats(name, function(observations, masks))
    if answer.shape[-2:] != masks.shape:
        # The batch is of the library's choosing, so its size would mean nothing to the user.
        sizes = re.sub(rf"\b{len(masks)}\b", "n", str(answer.shape), count=1)
        raise ValueError(
            f"{name} must have shape (n, {masks.shape[-1]}), [observation, action], for n "
            f"observations; they have {sizes}."
        )
    return checks.distributions(name, answer, masks.shape, "[observation, action]")


def read_policy(policy: Any, env: Any, name: str) -> Policy:
    """`table_or_function` for the actions of `env`, with labelled tables put in its order."""
    discrete = isinstance(spaces_of(env)[1], gym.spaces.Discrete)
    given = _unwrapped(policy, discrete, name)
    if not callable(given):
        return _table(in_order(given, env, name), discrete, name)
    if not discrete or is_table(given):  # A `WordTable` can be called, and is in order.
        return given
    actions = _action_labels(env)
    return lambda observations, masks: checks.by_label(given(observations, masks), (), actions)


def in_order(table: Any, env: Any, name: str) -> Any:
    """A policy's table or row, in the order of `env` if it has labels."""
    labels = env.metadata.get("labels")
    if not labels or not is_table(table):
        return table
    meanings, sentences, actions = labels["meanings"], labels["utterances"], _action_labels(env)
    if "words" in env.metadata:
        shape = checks.floats(name, table).shape
        own = checks.labels_of(table.axes[-1]) if hasattr(table, "iloc") else []
        is_row = shape == (len(sentences),) != (len(actions),)
        if is_row or shape == (len(meanings), len(sentences)) or set(own) == set(sentences):
            raise ValueError(f"{name} is over whole sentences. Pass sentence_policy(env, {name}).")
    return checks.by_label(table, meanings, actions, name)


def table_or_function(policy: Any, discrete: bool = True, name: str = "policy") -> Policy:
    """A policy in any form, as an array or as a function of two arguments.

    The arguments are (observations, action masks), or (observations, actions) if not `discrete`.
    """
    given = _unwrapped(policy, discrete, name)
    return given if callable(given) else _table(given, discrete, name)


def _unwrapped(policy: Any, discrete: bool, name: str) -> Any:
    """A policy's function of two arguments, or else its table as the user made it."""
    if stable_baselines.is_model(policy):
        return stable_baselines.policy_of(policy)
    if _is_agent(policy) or hasattr(policy, "predict"):
        policy = _method_of(policy, discrete)
    if not callable(policy):
        return policy
    is_method = agent_of(policy) is not None
    if is_method and getattr(policy, "__name__", "") == "predict":
        raise ValueError(f"predict gives actions, not probabilities. Pass the agent as {name}.")
    if is_method and discrete:
        if checks.takes(policy, 2):
            return policy
        if checks.takes(policy, 1):
            return lambda observations, _: policy(observations)  # An agent that ignores masks.
        return policy()  # The method policy_table.
    checks.callable_with(name, policy, "observations", "action_masks" if discrete else "actions")
    return policy


def spaces_of(env: Any) -> tuple[gym.Space[Any], gym.Space[Any]]:
    """The spaces of one observation and of one action, in a single or a vector environment."""
    if hasattr(env, "single_observation_space"):
        return env.single_observation_space, env.single_action_space
    return env.observation_space, env.action_space


def temperature_of(policy: Any) -> Any:
    """The temperature of an agent, or of the agent behind a method. Anything else gets 1."""
    if stable_baselines.is_model(policy):
        return stable_baselines.temperature_of(policy)
    temperature = getattr(agent_of(policy), "temperature", None)
    if temperature is None and _is_agent(policy):
        raise ValueError(
            f"{type(policy).__name__} has no attribute `temperature`, so its objective is unknown. "
            "Give it one, or pass temperature=; 0 stands for an agent that seeks reward alone."
        )
    return 1.0 if temperature is None else temperature


def agent_of(policy: Any) -> Any:
    """`policy` if it is an agent, or the agent whose method it is, or else None."""
    method = policy.func if isinstance(policy, partial) else policy
    agent = getattr(method, "__self__", method)
    return agent if _is_agent(agent) or stable_baselines.is_model(agent) else None


def _is_agent(policy: Any) -> bool:
    return any(hasattr(policy, method) for method in METHODS)


def _method_of(agent: Any, discrete: bool) -> Any:
    """The first of the agent's methods that suits the actions, or the agent if it can be called."""
    for method in DISCRETE_METHODS if discrete else CONTINUOUS_METHODS:
        if hasattr(agent, method):
            own = getattr(agent, method)
            return own() if method == "policy_table" and callable(own) else own
    if callable(agent):
        return agent
    needed = "action_probabilities(observations, action_masks) or policy_table()"
    raise ValueError(
        f"The exact policy of {type(agent).__name__} cannot be known from its actions. "
        f"Give it a method {needed if discrete else 'log_density(observations, actions)'}."
    )


def is_table(policy: Any) -> bool:
    """Whether a policy is numbers, and not a function or an agent."""
    return isinstance(policy, list | tuple) or hasattr(policy, "__array__")


def _action_labels(env: Any) -> Any:
    return env.metadata.get("words") or env.metadata.get("labels", {}).get("utterances", ())


def _table(policy: Any, discrete: bool, name: str) -> Policy:
    """An array, or for a single row, the function that gives it in every state."""
    if not is_table(policy):
        raise ValueError(
            f"{name} must be an agent, a table or a function, not {type(policy).__name__}. "
            "The table of an optimum is its .policy, and that of an RSA solution its .speaker."
        )
    table = checks.numbers(name, policy)
    if table.ndim != 1 or not discrete:
        return table
    row = checks.distributions(name, table, table.shape, "[action]")
    return lambda _, masks: np.tile(row, (len(masks), 1))


def _lookup(
    table: Any, states: gym.Space[Any], width: int, has_features: bool, name: str
) -> Callable[..., Floats]:
    """A table, as a function of index or one-hot observations."""
    count = gym.spaces.flatdim(states)
    is_one_hot = not has_features and states == gym.spaces.Box(0, 1, (count,), np.float32)
    if not (is_one_hot or isinstance(states, gym.spaces.Discrete)):
        raise ValueError(
            f"{name} can be a table only with index or one-hot observations, not the features in "
            f"{states}. Pass a function (observations, action_masks) -> probabilities."
        )
    rows = checks.distributions(name, table, (count, width), "[state, action]")

    def probabilities(observations: Any, action_masks: ArrayLike | None = None) -> Floats:
        seen = np.asarray(observations)
        if isinstance(states, gym.spaces.Discrete):
            return rows[..., seen.astype(np.int64) - states.start, :]
        return rows[..., seen.argmax(axis=-1), :]

    return probabilities
