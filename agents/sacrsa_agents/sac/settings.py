"""The settings of SAC with networks, with their defaults and limits."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from sacrsa_agents.core.learner import Task
from sacrsa_gym import checks

MOST_LAYERS, WIDEST_LAYER, LARGEST_BATCH = 16, 8192, 2**17

TEXTBOOK: dict[str, Any] = {
    "exploration_steps": 0,
    "recovery": False,
    "shortcut": 0.0,
    "averaging": 0,
    "scale_rewards": False,
}
"""Every addition to the published algorithm, and the value that turns it off."""


@dataclass(frozen=True)
class Settings:
    """The settings of networks. Those that Stable-Baselines3 has mean the same here.

    Args:
        net_arch: The widths of the hidden layers, in the actor and in each critic.
        learning_rate: Adam's step size, for the actor, the critics and a tuned temperature.
        batch_size: The transitions in one update.
        buffer_size: The transitions that each run keeps. None is 1,000,000, or against a listener
            that learns, 100 · features · actions.
        learning_starts: The steps before the first update. None is 16 for each copy of the
            environment, within 100 to 4,096, or 0 against a listener that learns.
        train_freq: The steps of all copies between rounds of updates.
        gradient_steps: The updates in a round. None is train_freq · √copies.
        tau: The share of the way that the targets move towards the critics in each update.
        compile: Whether `torch.compile` compiles the update and the acting.
        textbook: Whether to run the published algorithm and nothing else. It turns off each of the
            next five that is not given, and makes the default temperature 1.
        exploration_steps: After t steps, a share exploration_steps / (exploration_steps + t) of
            discrete actions is uniform. None is 5 · features · actions, or a fifth of that against
            a listener that learns. 0 is off.
        recovery: Whether a discrete actor also descends its KL divergence the other way round.
        shortcut: Each network adds this many times a linear function of its inputs, or less if
            observations are large or, in the critics, if returns are small. 0 is off. None is 50
            for discrete actions, and 0 for a Box.
        averaging: The agent reports the mean of its weights over this many updates. 0 is off.
        scale_rewards: Whether the networks count rewards in units of their typical size.
        constant_deviation: Whether a Gaussian actor learns one deviation for all states.
        network: A function of (inputs, outputs) that returns a `torch.nn.Module`, to stand in for
            the layers of `net_arch`.
        actor_loss: A function to stand in for `sacrsa_agents.sac.algorithm.actor_loss`.
        critic_loss: A function to stand in for `sacrsa_agents.sac.algorithm.critic_loss`.

    >>> Settings.given({"textbook": True, "averaging": 50}).shortcut
    0.0
    """

    net_arch: Sequence[int] = (64, 64)
    learning_rate: float = 0.003
    batch_size: int = 256
    buffer_size: int | None = None
    learning_starts: int | None = None
    train_freq: int = 1
    gradient_steps: int | None = None
    tau: float = 0.03
    compile: bool = False

    textbook: bool = False
    exploration_steps: int | None = None
    recovery: bool = True
    shortcut: float | None = None
    averaging: int = 100
    scale_rewards: bool = True

    constant_deviation: bool = False
    network: Callable[[int, int], Any] | None = None
    actor_loss: Callable[..., Any] | None = None
    critic_loss: Callable[..., Any] | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.net_arch, list | tuple) or len(self.net_arch) > MOST_LAYERS:
            raise ValueError(
                f"net_arch must be a list of at most {MOST_LAYERS} widths, such as [64, 64], not "
                f"{self.net_arch!r}."
            )
        for layer, width in enumerate(self.net_arch):
            checks.integer(f"net_arch[{layer}]", width, 1, WIDEST_LAYER)
        for name, (check, *limits) in _CHECKS.items():
            if getattr(self, name) is not None:
                check(name, getattr(self, name), *limits)

    @classmethod
    def given(cls, settings: Mapping[str, Any]) -> Self:
        """The settings that a user's keyword arguments ask for. None asks for the default."""
        chosen = {name: value for name, value in settings.items() if value is not None}
        return cls(**(TEXTBOOK if chosen.get("textbook") else {}) | chosen)

    def for_task(self, task: Task) -> Self:
        """These settings, with the defaults that depend on the environment filled in."""
        spaces = task.spaces
        pairs = spaces.n_features * spaces.n_actions
        defaults: dict[str, Any] = {
            "buffer_size": 1_000_000,
            "learning_starts": min(max(100, 16 * task.copies_a_run), 4096),
            "exploration_steps": 5 * pairs if spaces.discrete else 0,
            "shortcut": 50.0 if spaces.discrete else 0.0,
        }
        if spaces.discrete and not task.metadata.get("independent_copies", True):
            # A listener that learns makes old rewards stale, and learns babble from babble.
            defaults.update(buffer_size=100 * pairs, learning_starts=0, exploration_steps=pairs)
        if self.constant_deviation and spaces.discrete:
            raise ValueError("constant_deviation is for Box actions. Leave it out.")
        if self.exploration_steps and not spaces.discrete:
            raise ValueError("exploration_steps is for Discrete actions. Leave it out.")
        missing = {name: value for name, value in defaults.items() if getattr(self, name) is None}
        return replace(self, recovery=self.recovery and spaces.discrete, **missing)

    def updates_a_round(self, copies: int) -> int:
        """Whoever runs many copies has cheap samples, and wants fewer updates for each."""
        return self.gradient_steps or self.train_freq * round(math.sqrt(copies))


_CHECKS: dict[str, tuple[Any, ...]] = {
    "learning_rate": (checks.number, 0, 1),
    "batch_size": (checks.integer, 1, LARGEST_BATCH),
    "buffer_size": (checks.integer, 1, 2**40),
    "learning_starts": (checks.integer,),
    "train_freq": (checks.integer, 1),
    "gradient_steps": (checks.integer, 1, 2**24),
    "tau": (checks.number, 0, 1),
    "compile": (checks.flag,),
    "textbook": (checks.flag,),
    "exploration_steps": (checks.integer, 0, 2**62),
    "recovery": (checks.flag,),
    "shortcut": (checks.number, 0, 1e6),
    "averaging": (checks.integer, 0, 10**6),
    "scale_rewards": (checks.flag,),
    "constant_deviation": (checks.flag,),
    "network": (checks.callable_with, "inputs", "outputs"),
    "actor_loss": (checks.callable_with, "policy", "q", "temperature"),
    "critic_loss": (checks.callable_with, "q", "y"),
}
