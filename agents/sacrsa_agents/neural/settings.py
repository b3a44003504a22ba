"""The settings of the neural learners, with their defaults and limits."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch

from sacrsa_gym import checks

MOST_LAYERS, WIDEST_LAYER, LARGEST_BATCH = 16, 8192, 2**17


@dataclass(frozen=True)
class Settings:
    """Names and meanings are those of Stable-Baselines3.

    Attributes:
        net_arch: The widths of the hidden layers, of the actor and of each critic.
        learning_rate: Adam's step size, for the actor, the critics and a tuned temperature.
            A number is constant; see `rate` for the default.
        batch_size: Transitions in each gradient step.
        buffer_size: Transitions that the replay buffer keeps.
        learning_starts: Environment steps before the first update; see `first_update`.
        train_freq: Steps of all the environment's copies between rounds of updates.
        gradient_steps: Updates in each round; see `updates_a_round` for the default.
        tau: The share of the way that target critics move towards the critics in each update.
    """

    net_arch: Sequence[int] = (64, 64)
    learning_rate: float | None = None
    batch_size: int = 256
    buffer_size: int = 1_000_000
    learning_starts: int | None = None
    train_freq: int = 1
    gradient_steps: int | None = None
    tau: float = 0.03

    def __post_init__(self) -> None:
        if not isinstance(self.net_arch, list | tuple) or len(self.net_arch) > MOST_LAYERS:
            raise ValueError(
                f"net_arch must be a list of at most {MOST_LAYERS} widths, such as [64, 64], not "
                f"{self.net_arch!r}."
            )
        for layer, width in enumerate(self.net_arch):
            checks.integer(f"net_arch[{layer}]", width, 1, WIDEST_LAYER)
        if self.learning_rate is not None:
            checks.number("learning_rate", self.learning_rate, 0, 1)
        checks.integer("batch_size", self.batch_size, 1, LARGEST_BATCH)
        checks.integer("buffer_size", self.buffer_size, 1, 2**40)
        if self.learning_starts is not None:
            checks.integer("learning_starts", self.learning_starts)
        checks.integer("train_freq", self.train_freq, 1)
        if self.gradient_steps is not None:
            checks.integer("gradient_steps", self.gradient_steps, 1, 2**24)
        checks.number("tau", self.tau, 0, 1)

    def rate(self, updates: int) -> float:
        """By default a falling rate: quick at first, and later fine enough to average out noise."""
        if self.learning_rate is not None:
            return self.learning_rate
        return 0.003 / math.sqrt(1 + updates / 500)

    def first_update(self, copies: int) -> int:
        """By default 16 steps of each copy, within 100 to 4,096 steps in all."""
        if self.learning_starts is not None:
            return self.learning_starts
        return min(max(100, 16 * copies), 4096)

    def updates_a_round(self, copies: int) -> int:
        """By default, one update a step for one copy, and √copies for a step of many.

        Whoever runs many copies has cheap samples, and wants fewer updates for each.
        """
        return self.gradient_steps or self.train_freq * round(math.sqrt(copies))


def as_device(name: str) -> torch.device:
    """The torch device of that name, if this machine has it. "auto" prefers CUDA."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError) as error:
        reason = str(error).partition("\n")[0]
        raise ValueError(f"device {name!r} cannot be used ({reason}). Use device='cpu'.") from None
