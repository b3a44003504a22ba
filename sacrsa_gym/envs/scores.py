"""The optimum of an environment, and how far a speaker falls short of it."""

import copy
import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete
from numpy.typing import ArrayLike

from sacrsa_gym import checks
from sacrsa_gym.envs.dynamics import Dynamics
from sacrsa_gym.envs.objective import REWARD_ALONE, Objective, Optimum
from sacrsa_gym.envs.observations import one_hot
from sacrsa_gym.envs.unwrapping import AnyEnv, dynamics_of
from sacrsa_gym.listeners.custom import listener_table_of
from sacrsa_gym.policies import Policy, agent_of, read_policy, spaces_of, temperature_of
from sacrsa_gym.probability import Floats

MOST_RUNS_IN_TURN = 4_096


def optimum(
    env: AnyEnv, temperature: ArrayLike = 1.0, gamma: float = 1.0, reference: Any = None
) -> Optimum:
    """The policy that maximises reward − temperature · KL(policy ‖ reference).

    Args:
        env: One of sacrsa's environments, single or vector. Its listener is taken as it now is.
        temperature: The weight of the KL term, at least 0; by default 1. Where states can be
            listed, an array gives an optimum for each value.
        gamma: The discount; by default 1.
        reference: A policy in any form that `regret` takes. By default there is none, and the
            objective is reward + temperature · entropy.

    Returns:
        An `Optimum`, with `.policy` and `.q` as tables `[state, action]`, and `.value`.

    >>> import gymnasium as gym
    >>> env = gym.make("RSAReferential-v0", game="scalar")
    >>> optimum(env).policy[3].round(2)  # To mean all, say "none", "some" or "all"?
    array([0.  , 0.25, 0.75])
    >>> optimum(env, reference=[0.1, 0.8, 0.1]).policy[3].round(2)  # "Some" comes to mind.
    array([0.  , 0.73, 0.27])
    """
    dynamics = dynamics_of(env)
    return dynamics.optimum(_checked_objective(env, dynamics, temperature, gamma, reference))


def regret(
    env: AnyEnv,
    policy: Any,
    temperature: ArrayLike | None = None,
    gamma: float | None = None,
    reference: Any = None,
) -> Any:
    """How much of the optimum's value a speaker loses in an episode, in reward units.

    Args:
        env: One of sacrsa's environments, single or vector.
        policy: An agent: a Stable-Baselines3 model, or any object with `action_probabilities`,
            `policy_table` or `log_density`. Or one of those methods; or a table `[state, action]`;
            or a function from (observations, action masks) to probabilities. With continuous
            actions, a function from (observations, actions) to log-densities.
        temperature: By default the agent's own, and 1 for a table or a plain function.
        gamma: By default the agent's own, or else 1.
        reference: A policy in any of the same forms. By default the agent's own, if it has one;
            False stands for none. An action that the reference rules out has infinite regret.

    Returns:
        A number, or one for each run if the policy or the temperature has leading axes.

    >>> import gymnasium as gym
    >>> env = gym.make("RSAReferential-v0", game="scalar")
    >>> print(regret(env, np.eye(3)[[0, 1, 1, 2]]).round(3))  # One word for each meaning.
    0.072
    """
    dynamics, agent = dynamics_of(env), agent_of(policy)
    if temperature is None:
        temperature = temperature_of(policy)
    if gamma is None:
        gamma = 1.0 if getattr(agent, "gamma", None) is None else agent.gamma
    if reference is None:
        reference = getattr(agent, "reference", None)
    objective = _checked_objective(env, dynamics, temperature, gamma, reference)
    speaker = _checked_policy(env, dynamics, policy, "policy")
    return _score_runs(type(dynamics).regret, dynamics, speaker, objective, agent)


def success(env: AnyEnv, policy: Any) -> Any:
    """The chance that the listener guesses what a speaker means.

    Args:
        env: One of sacrsa's environments, single or vector.
        policy: An agent, a table or a function, as for `regret`.

    Returns:
        A number from 0 to 1, or one for each run.

    >>> import gymnasium as gym
    >>> env = gym.make("RSAReferential-v0", game="scalar")
    >>> print(success(env, np.eye(3)[[0, 1, 1, 2]]).round(3))
    0.667
    """
    dynamics = dynamics_of(env)
    speaker = _checked_policy(env, dynamics, policy, "policy")
    return _score_runs(_success, dynamics, speaker, REWARD_ALONE, agent_of(policy))


def harmless_floor(env: AnyEnv, temperature: float = 1.0) -> float:
    """The `reward_floor` at which the optimum gives what is ruled out less than 1e-6 in all.

    Args:
        env: One of sacrsa's environments, whatever its own floor.
        temperature: The highest temperature that the floor must suit; by default 1.

    Returns:
        A whole number, at most -20. Up to temperature 1 it is the environment's default.

    >>> import gymnasium as gym
    >>> env = gym.make("RSAReferential-v0", game="scalar")
    >>> harmless_floor(env), harmless_floor(env, temperature=10)
    (-20.0, -153.0)
    """
    return dynamics_of(env).harmless_floor(checks.number("temperature", temperature, low=0))


def _checked_objective(
    env: AnyEnv, dynamics: Dynamics, temperature: Any, gamma: Any, reference: Any
) -> Objective:
    if reference is None or reference is False:
        reference = None
    elif isinstance(dynamics.action_space, Discrete):
        reference = _checked_policy(env, dynamics, reference, "reference")
        if runs := _run_axes(dynamics, reference, "reference"):
            raise ValueError(f"reference must be one policy, and not {math.prod(runs)} of them.")
    else:
        raise ValueError("reference needs discrete actions. Leave it out in this environment.")
    temperature = checks.numbers("temperature", temperature, low=0)
    if not temperature.size:
        raise ValueError("temperature is empty. Give at least one value.")
    return Objective(temperature, checks.number("gamma", gamma, 0, 1), reference)


def _checked_policy(env: AnyEnv, dynamics: Dynamics, given: Any, name: str) -> Policy:
    """A policy for `env` in any form, as a table or a function for the bare `dynamics`."""
    policy = read_policy(given, env, name)
    if not callable(policy) or hasattr(policy, "__array__"):  # A `WordTable` can be called too.
        return dynamics.checked_table(policy, name)
    states, shown = dynamics.observation_space, spaces_of(env)[0]
    if isinstance(states, Discrete) and not isinstance(shown, Discrete):
        fix = "Leave FlattenObservation out, and use observation='one_hot'."
        checks.cells("The flattened observations", float(states.n) ** 2, fix)
        return lambda indices, masks: policy(one_hot(indices, int(states.n)), masks)
    return policy


def _score_runs(
    score: Callable[[Dynamics, Policy, Objective], Any],
    dynamics: Dynamics,
    speaker: Policy,
    objective: Objective,
    agent: Any,
) -> Any:
    """A score for each run of a speaker: in one call if the dynamics can, and else in turn."""
    takes_seat = dynamics.audience.open_seat and hasattr(agent, "listener_table")
    if dynamics.scores_runs_together and not takes_seat:
        return score(dynamics, speaker, objective)

    listeners = None
    if takes_seat:
        listeners = checks.numbers("listener_table()", listener_table_of(agent, dynamics.game))
    own_axes = _run_axes(dynamics, speaker, "policy") if listeners is None else listeners.shape[:-2]
    scores = np.empty(objective.runs_with(own_axes))
    if scores.size > MOST_RUNS_IN_TURN:
        raise ValueError(
            f"This environment scores runs in turn, and at most {MOST_RUNS_IN_TURN:,} in a call. "
            "Pass fewer temperatures or policies at a time."
        )
    temperatures = np.broadcast_to(objective.temperature, scores.shape)
    for run in np.ndindex(scores.shape):
        own = run if own_axes else ()  # One speaker may be scored at several temperatures.
        rules = dynamics if listeners is None else _seated(dynamics, listeners[own])
        own_objective = replace(objective, temperature=np.asarray(temperatures[run]))
        scores[run] = score(rules, _one_run(speaker, own), own_objective)
    return scores[()]


def _success(dynamics: Dynamics, speaker: Policy, _: Objective) -> Any:
    return dynamics.success(speaker)


def _run_axes(dynamics: Dynamics, policy: Policy, name: str) -> tuple[int, ...]:
    """The leading axes of a policy. A function is asked about two states to find them."""
    if not callable(policy):
        return policy.shape[:-2] if dynamics.scores_runs_together else ()
    states = dynamics.start(np.zeros((dynamics.start_draws, 2)))
    if isinstance(dynamics.action_space, Discrete):
        return dynamics.call_policy(policy, states, name).shape[:-2]
    signals = np.zeros((2, *(dynamics.action_space.shape or ())), np.float32)
    return np.shape(policy(dynamics.observe(states), signals))[:-1]


def _one_run(policy: Policy, run: tuple[int, ...]) -> Policy:
    if not run:
        return policy
    if callable(policy):
        return lambda *arguments: checks.floats("policy", policy(*arguments))[run]
    return policy[run]


def _seated(dynamics: Dynamics, listener: Floats) -> Dynamics:
    """A copy with an agent's own listener in the open seat."""
    seated = copy.copy(dynamics)
    seated.audience = copy.deepcopy(dynamics.audience, {id(dynamics.audience.derived): {}})
    # A word that is true of nothing must earn the floor, but an agent's table gives the prior.
    seated.audience.seat(listener * (dynamics.game.truth @ dynamics.prior > 0)[:, None])
    return seated
