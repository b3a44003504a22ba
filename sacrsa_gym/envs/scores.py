"""The optimum of an environment, and how far a policy falls short of it."""

from typing import Any, TypeAlias

import gymnasium as gym
from numpy.typing import ArrayLike

from sacrsa_gym import checks
from sacrsa_gym.envs.dynamics import Dynamics, Optimum, Policy

AnyEnv: TypeAlias = gym.Env[Any, Any] | gym.vector.VectorEnv[Any, Any, Any]


def optimum(env: AnyEnv, temperature: ArrayLike = 1.0, gamma: float = 1.0) -> Optimum:
    """The policy that maximises reward + temperature · entropy, for the listener as it now is."""
    return dynamics_of(env).optimum(*_checked(temperature, gamma))


def regret(env: AnyEnv, policy: Policy, temperature: ArrayLike = 1.0, gamma: float = 1.0) -> Any:
    """The soft value that `policy` loses in an episode, in reward units.

    `policy` is a table `[..., state, action]`, or a function of (observations, action masks)
    that returns probabilities. With continuous actions it is a function of (observations,
    actions) that returns log-densities.
    """
    return dynamics_of(env).regret(_policy(policy), *_checked(temperature, gamma))


def success(env: AnyEnv, policy: Policy) -> Any:
    """The chance that the listener guesses what a speaker with this policy means."""
    return dynamics_of(env).success(_policy(policy))


def dynamics_of(env: AnyEnv) -> Dynamics:
    """The rules behind an environment, through any wrappers."""
    inner: Any = getattr(env, "unwrapped", env)
    if isinstance(inner, gym.vector.SyncVectorEnv | gym.vector.AsyncVectorEnv):
        dynamics = inner.get_attr("dynamics")[0] if "reward_floor" in inner.metadata else None
        if dynamics is not None and dynamics.audience.learns and inner.num_envs > 1:
            raise ValueError(
                "Each copy in a sync or async vector environment teaches a listener of its own. "
                "Score one copy, or use gym.make_vec's default, whose copies share the listener."
            )
    else:
        dynamics = getattr(inner, "dynamics", None)
    if not isinstance(dynamics, Dynamics):
        raise ValueError(f"env must be one of sacrsa's environments, from gym.make; got {env!r}.")
    return dynamics


def _policy(policy: Policy) -> Policy:
    if callable(policy):
        checks.callable_with("policy", policy, "observations", "action_masks or actions")
    elif hasattr(policy, "predict"):
        raise ValueError(
            "policy must be a table or a function, not an agent. Pass agent.policy_table(), "
            "agent.action_probabilities or agent.log_density."
        )
    return policy


def _checked(temperature: ArrayLike, gamma: float) -> tuple[Any, float]:
    return checks.numbers("temperature", temperature, low=0), checks.number("gamma", gamma, 0, 1)
