"""How `check`, `compare`, `sweep` and `suite` build a user's agent and read its policy.

A factory, often a class, is called as `factory(env, temperature=, seed=)`, and with `gamma=` and
`reference=` if it takes them. Its agent has `learn(steps)`, which goes on from where the last
call stopped, and a policy: any that `regret` reads, or else SB3's `predict`.
"""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from sacrsa_gym.policies import Policy, stable_baselines, table_or_function
from sacrsa_gym.policies.forms import METHODS
from sacrsa_gym.probability import Floats

POLICY_METHODS = (*METHODS, "predict")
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


def learn_more(agent: Any, steps: int) -> None:
    """Train for `steps` more steps. A model of SB3 would otherwise begin its warm-up again."""
    options = {"reset_num_timesteps": False} if stable_baselines.is_model(agent) else {}
    agent.learn(steps, **options)


def calls_back(agent: Any) -> bool:
    """Whether the agent counts its steps and reports each round to `learn`'s `callback`."""
    has_callback = "callback" in inspect.signature(agent.learn).parameters
    return has_callback and hasattr(agent, "num_timesteps") and not stable_baselines.is_model(agent)


def is_sampled(agent: Any) -> bool:
    """Whether the agent has only `predict`, so that its policy must be estimated."""
    return not (stable_baselines.is_model(agent) or any(hasattr(agent, one) for one in METHODS))


def policy_of(agent: Any, env: Any) -> Policy:
    """The agent's policy as it now is, as a table or a function that `regret` takes."""
    space = getattr(env, "single_action_space", None) or env.action_space
    is_discrete = isinstance(space, gym.spaces.Discrete)
    if not is_sampled(agent):
        return table_or_function(agent, is_discrete)
    return partial(_frequencies, agent, space) if is_discrete else _FittedDensity(agent)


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


class _FittedDensity:
    """The log-density of a squashed Gaussian, fitted to `predict` once for each observation."""

    def __init__(self, agent: Any) -> None:
        self._agent = agent
        self._gaussians: dict[bytes, Any] = {}

    def __call__(self, observations: Any, actions: Any) -> Floats:
        states, which = np.unique(observations, axis=0, return_inverse=True)
        log_density = -np.log1p(-np.square(actions)).sum(axis=-1)
        for index, state in enumerate(states):
            if (key := state.tobytes()) not in self._gaussians:
                self._gaussians[key] = self._fit(state)
            rows = which.ravel() == index
            log_density[rows] += self._gaussians[key].logpdf(np.arctanh(actions[rows]))
        return log_density

    def _fit(self, observation: Any) -> Any:
        from scipy import stats

        actions = sample_actions(self._agent, observation).reshape(SAMPLES, -1).astype(np.float64)
        if np.abs(actions).max() < 1 and np.ptp(actions, axis=0).all():
            unsquashed = np.arctanh(actions)
            if stats.normaltest(unsquashed).pvalue.min() > 1e-12:
                return stats.multivariate_normal(unsquashed.mean(axis=0), np.cov(unsquashed.T))
        raise ValueError(
            "The actions from predict are no squashed Gaussian, so their density is unknown. "
            "Give the agent a method log_density(observations, actions)."
        )
