"""From whatever environment a user holds to the `Dynamics` that the scores describe.

Scores are those of the bare environment, so a wrapper that changes the problem is refused.
"""

import contextlib
import re
from collections.abc import Iterator
from typing import Any, TypeAlias

import gymnasium as gym
from gymnasium.spaces import Discrete
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv

from sacrsa_gym import checks
from sacrsa_gym.envs.dynamics import Dynamics
from sacrsa_gym.envs.observations import one_hot
from sacrsa_gym.envs.wrappers import HARMLESS, refuse_changes
from sacrsa_gym.policies import Policy, in_order, is_table, table_or_function

AnyEnv: TypeAlias = gym.Env[Any, Any] | gym.vector.VectorEnv[Any, Any, Any]

TRIAL_STEPS = 2_000


def dynamics_of(env: AnyEnv) -> Dynamics:
    """The rules behind an environment, if neither a wrapper nor a copy has others."""
    inner: Any = getattr(env, "unwrapped", env)
    if isinstance(inner, SyncVectorEnv | AsyncVectorEnv) and "reward_floor" in inner.metadata:
        dynamics = _shared_by_copies(inner)
    else:
        dynamics = getattr(inner, "dynamics", None)
    if not isinstance(dynamics, Dynamics):
        raise ValueError(f"env must be one of sacrsa's environments, from gym.make; got {env!r}.")
    refuse_changes(env, dynamics, TRIAL_STEPS)
    return dynamics


def bare_policy(env: AnyEnv, dynamics: Dynamics, policy: Any, name: str) -> Policy:
    """A policy for `env` in any form, as a table or a function for the bare `dynamics`."""
    is_discrete = isinstance(dynamics.action_space, Discrete)
    policy = table_or_function(in_order(policy, env), is_discrete, name)
    states = dynamics.observation_space
    shown = getattr(env, "single_observation_space", None) or env.observation_space
    if is_table(policy) or not isinstance(states, Discrete) or isinstance(shown, Discrete):
        return policy
    fix = "Leave FlattenObservation out, and use observation='one_hot'."
    checks.cells("The flattened observations", float(states.n) ** 2, fix)
    return lambda indices, masks: policy(one_hot(indices, int(states.n)), masks)


def _shared_by_copies(envs: Any) -> Any:
    first, *others = envs.get_attr("dynamics")
    if others and first.audience.memory:
        raise ValueError(
            "Each copy in a sync or async vector environment changes a listener of its own. "
            "Score one copy, or use gym.make_vec's default, whose copies share the listener."
        )
    if not all(first.is_same_problem(other) for other in others):
        raise ValueError(
            "The copies in this vector environment differ in their game, listener or settings, "
            "so they have no one score. Score each by itself."
        )
    for one in _wrapped_copies(envs):
        refuse_changes(one, first, TRIAL_STEPS // min(envs.num_envs, 8))
    return first


def _wrapped_copies(envs: Any) -> Iterator[AnyEnv]:
    if isinstance(envs, SyncVectorEnv):
        yield from envs.envs
        return
    # An async copy lives in another process. If it has wrappers to try, its like is made here.
    for make, description in zip(envs.env_fns, envs.call("__str__"), strict=True):
        if set(re.findall(r"<(\w+)", description.partition("<SingleEnv")[0])) - HARMLESS:
            with contextlib.closing(make()) as env:
                yield env
