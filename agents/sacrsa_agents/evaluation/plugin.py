"""How `check`, `compare`, `sweep` and `suite` build a user's agent and read its policy.

A factory, often a class, is called as `factory(env, temperature=, seed=)`, and with `gamma=` and
`reference=` if it takes them. Its agent has `learn(steps)`, which goes on from where the last
call stopped, and a policy: any that `regret` reads, or else SB3's `predict`.
"""

import inspect
import sys
import traceback
from collections.abc import Callable
from numbers import Real
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from sacrsa_gym import success
from sacrsa_gym.policies import Policy, spaces_of, stable_baselines, table_or_function
from sacrsa_gym.policies.forms import METHODS
from sacrsa_gym.probability import Floats, normalise

POLICY_METHODS = (*METHODS, "predict")
SAMPLES = 4_000  # Of `predict` in each state. The standard error of even log-odds is then 0.03.
SAMPLES_IN_ALL, FEWEST_SAMPLES = 400_000, 64  # Where states are many, each gets fewer.
MOST_SAMPLED_STATES = 250_000
CELLS_AT_ONCE = 2**20  # Of the observations and masks in one call of `predict`.


def takes_keyword(function: Callable[..., Any], name: str) -> bool:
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
    for name, is_needed in (("gamma", gamma != 1), ("reference", reference is not None)):
        if is_needed and not takes_keyword(factory, name):
            raise ValueError(f"The objective has a {name}, so the agent must take {name}=.")
    if takes_keyword(factory, "gamma"):
        settings["gamma"] = gamma
    if reference is not None or "reference" in inspect.signature(factory).parameters:
        settings["reference"] = reference
    agent = factory(env, temperature=temperature, seed=seed, **settings)
    if not (hasattr(agent, "learn") and any(hasattr(agent, name) for name in POLICY_METHODS)):
        raise NotAnAgentError(
            f"An agent needs learn and one of {', '.join(POLICY_METHODS)}; "
            f"the factory returned {type(agent).__name__}."
        )
    return agent


class NotAnAgentError(ValueError):
    """A factory ran, but what it returned cannot be trained or read."""


def is_ours(maker: Any) -> bool:
    """Whether a class, a function or an exact speaker is one of sacrsa's own."""
    return str(getattr(maker, "__module__", "")).startswith("sacrsa_agents.")


def is_library(module: str, file: str) -> bool:
    """Whether a module with this name and file is ours or installed, and so is not the user's."""
    is_installed = file.startswith((sys.prefix, sys.base_prefix))
    return is_installed or module.startswith(("sacrsa_", "builtins"))


def describe(error: BaseException) -> str:
    """An error in one line, with the last place in the user's own code that it passed through."""
    place = ""
    for frame, line in traceback.walk_tb(error.__traceback__):
        module, file = (str(frame.f_globals.get(name)) for name in ("__name__", "__file__"))
        if not is_library(module, file):
            place = f" ({Path(frame.f_code.co_filename).name}, line {line})"
    return f"{type(error).__name__}: {error}".removesuffix(": ") + place


def learn_more(agent: Any, steps: int) -> None:
    """Train for `steps` more steps. A model of SB3 would otherwise begin its warm-up again."""
    options = {"reset_num_timesteps": False} if stable_baselines.is_model(agent) else {}
    agent.learn(steps, **options)


def calls_back(agent: Any) -> bool:
    """Whether the agent counts its steps and reports each round to `learn`'s `callback`."""
    has_callback = "callback" in inspect.signature(agent.learn).parameters
    return has_callback and hasattr(agent, "num_timesteps") and not stable_baselines.is_model(agent)


def own_temperature(agent: Any, otherwise: Any) -> Any:
    """The temperature that the agent says it has, which it may have tuned."""
    if stable_baselines.is_model(agent) and getattr(agent, "log_ent_coef", None) is not None:
        return stable_baselines.temperature_of(agent)
    own = getattr(agent, "temperature", None)
    return own if isinstance(own, Real | np.ndarray) else otherwise


def is_sampled(agent: Any) -> bool:
    """Whether the agent has only `predict`, so that its policy must be estimated."""
    return not (stable_baselines.is_model(agent) or any(hasattr(agent, one) for one in METHODS))


def policy_of(agent: Any, env: Any) -> Policy:
    """The agent's policy as it now is, as a table or a function that `regret` takes."""
    is_discrete = isinstance(spaces_of(env)[1], gym.spaces.Discrete)
    if not is_sampled(agent):
        return table_or_function(agent, is_discrete)
    return Frequencies(agent, env) if is_discrete else _FittedDensity(agent)


def sample_actions(agent: Any, observations: Any, masks: Any, count: int = SAMPLES) -> NDArray[Any]:
    """`count` actions from `predict` for each observation in turn, under any masks it takes."""
    masking = {}
    if masks is not None and predicts_with_masks(agent):
        masking["action_masks"] = np.repeat(masks, count, axis=0).astype(bool)
    observations = np.repeat(observations, count, axis=0)
    return np.asarray(agent.predict(observations, deterministic=False, **masking)[0])


def predicts_with_masks(agent: Any) -> bool:
    """Whether `predict` names `action_masks`. One that takes any keyword may well ignore it."""
    return "action_masks" in inspect.signature(agent.predict).parameters


class Frequencies:
    """A policy that is counted from `predict`. Each state is sampled once, when first asked for."""

    def __init__(self, agent: Any, env: Any) -> None:
        self._agent = agent
        self._samples = max(SAMPLES_IN_ALL // _count_states(env), FEWEST_SAMPLES)
        self._shares: dict[bytes, Floats] = {}  # For each state, [half of the samples, action].

    def __call__(self, observations: Any, masks: Any) -> Floats:
        return self._by_half(observations, masks).mean(axis=0)

    def without_bias(self, score: Callable[[Policy], Any]) -> Any:
        """The score by the jackknife, since frequencies have less entropy than their source.

        Half the samples have twice the bias, so the difference that halving makes is the bias.
        """
        whole, halves = score(self), score(self._by_half).mean()
        return max(whole - (halves - whole), 0.0) if np.isfinite(whole) else whole

    def _by_half(self, observations: Any, masks: Any) -> Floats:
        keys = _keys(observations, masks)
        row_of = {key: row for row, key in enumerate(keys)}
        new = [row for key, row in row_of.items() if key not in self._shares]
        # A state that comes up many times counts for more, so it gets more samples.
        half = min(self._samples * len(keys) // len(row_of), SAMPLES) // 2
        actions = np.arange(masks.shape[1])
        step = max(1, CELLS_AT_ONCE // (2 * half * (observations[0].size + len(actions))))
        for rows in (new[first : first + step] for first in range(0, len(new), step)):
            drawn = sample_actions(self._agent, observations[rows], masks[rows], 2 * half)
            shares = (drawn.reshape(len(rows), 2, 1, half) == actions[:, None]).mean(axis=-1)
            self._shares.update(zip((keys[row] for row in rows), shares, strict=True))
        return np.stack([self._shares[key] for key in keys], axis=1)


def _keys(observations: Any, masks: Any) -> list[bytes]:
    return [seen.tobytes() + mask.tobytes() for seen, mask in zip(observations, masks, strict=True)]


def _count_states(env: Any) -> int:
    """How many states a score asks about, found by scoring a policy that only counts them."""
    states: set[bytes] = set()

    def uniform(observations: Any, masks: Any) -> Floats:
        states.update(_keys(observations, masks))
        if len(states) > MOST_SAMPLED_STATES:
            raise ValueError(
                f"There are over {MOST_SAMPLED_STATES:,} states, too many to sample predict in. "
                "Give the agent a method action_probabilities(observations, action_masks)."
            )
        return normalise(1.0 * masks)

    success(env, uniform)
    return len(states)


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

        actions = (
            sample_actions(self._agent, [observation], None).reshape(SAMPLES, -1).astype(float)
        )
        if np.abs(actions).max() < 1 and np.ptp(actions, axis=0).all():
            unsquashed = np.arctanh(actions)
            if stats.normaltest(unsquashed).pvalue.min() > 1e-12:
                return stats.multivariate_normal(unsquashed.mean(axis=0), np.cov(unsquashed.T))
        raise ValueError(
            "The actions from predict are no squashed Gaussian, so their density is unknown. "
            "Give the agent a method log_density(observations, actions)."
        )
