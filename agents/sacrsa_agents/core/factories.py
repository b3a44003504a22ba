"""Building and training anyone's agent, in the one way that checks and sweeps share."""

import inspect
from collections.abc import Callable
from typing import Any


def build_agent(
    factory: Callable[..., Any],
    env: Any,
    *,
    temperature: Any,
    gamma: float,
    seed: Any,
    reference: Any = None,
    **settings: Any,
) -> Any:
    """`factory(env, temperature=, gamma=, seed=, **settings)`, with `reference=` if there is one.

    A factory that never discounts may leave `gamma` out, and then serves only where gamma is 1.
    """
    if gamma != 1 or takes(factory, "gamma"):
        settings["gamma"] = gamma
    if reference is not None:
        settings["reference"] = reference
    for name in settings.keys() & {"gamma", "reference"}:
        if not takes(factory, name):
            raise ValueError(
                f"This problem has a {name}, so the agent's factory must take {name}=."
            )
    return factory(env, temperature=temperature, seed=seed, **settings)


def learn_more(agent: Any, steps: int) -> None:
    """Train on from where the agent is. Left to itself, an SB3 model would restart its count."""
    goes_on = "reset_num_timesteps" in inspect.signature(agent.learn).parameters
    agent.learn(steps, **({"reset_num_timesteps": False} if goes_on else {}))


def takes(function: Callable[..., Any], name: str) -> bool:
    """Whether `function` can be given the keyword argument `name`."""
    parameters = inspect.signature(function).parameters.values()
    return any(one.name == name or one.kind is one.VAR_KEYWORD for one in parameters)
