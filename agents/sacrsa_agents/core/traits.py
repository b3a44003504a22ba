"""What an agent's class tells sweeps about itself, so that sweeps know no agent by name."""

from dataclasses import dataclass
from typing import Any

from gymnasium import spaces


@dataclass(frozen=True)
class Traits:
    """How a sweep should train an agent on one environment.

    An agent's class declares them in a class method, `traits(env, settings)`, which returns None
    if the agent does not fit. `env` is a vector environment of one copy, or a two-player game.

    Args:
        title: The agent's name in tables and plots.
        copies: How many copies of the environment one run steps at once. The default, None, asks
            for a single environment.
        runs: The most runs that one agent trains at once, given sequences of seeds and
            temperatures. The default is 1.
        steps: The default budget, where the environment's own would not suit.
        least_temperature: What the agent trains at on a problem of temperature 0. The default is 0.
        by_default: Whether it takes part when no agents are named, as it does by default.
        note: A sentence that readers of its numbers need. The default is none.
        takes_reference: Whether it can stay near a reference policy, as it can by default. If not,
            it sits out problems that have one, unless it is named.

    >>> Traits("PPO", copies=64).runs
    1
    """

    title: str
    copies: int | None = None
    runs: int = 1
    steps: int | None = None
    least_temperature: float = 0.0
    by_default: bool = True
    note: str = ""
    takes_reference: bool = True


def has_actions(env: Any, kind: type[spaces.Space[Any]]) -> bool:
    """Whether `env` is a single agent's vector environment, with actions of this kind."""
    return isinstance(getattr(env, "single_action_space", None), kind)


def table_cells(env: Any) -> int:
    """States × actions, if a table can hold a policy for `env`; otherwise 0."""
    if not has_actions(env, spaces.Discrete) or env.metadata.get("observes_features"):
        return 0
    return spaces.flatdim(env.single_observation_space) * spaces.flatdim(env.single_action_space)
