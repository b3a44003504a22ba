"""The weight of the entropy bonus: given, measured from the rewards, or tuned to a target entropy.

A temperature is in units of reward, so no one number suits every environment. Unless the
environment's metadata declares one, as sacrsa's do, the default is

    temperature = 0.05 · reward_scale · (the share of steps whose reward is not 0)

where `reward_scale` is the geometric mean size of the rewards that are not 0, which a rare large
penalty hardly moves. The bonus of a step is then small beside the reward of a typical step. Rewards
such as 100 and 101 differ by less than their size, and their range then stands in for the scale.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import ArrayLike

from sacrsa_agents.core.checkpoint import field
from sacrsa_agents.core.spaces import Array, Spaces
from sacrsa_gym import checks
from sacrsa_gym.probability import Bools, Floats, Ints

LOWEST, HIGHEST = 1e-6, 1e6
SHARE_OF_REWARD = 0.05
ROUNDING = 1e-6  # Rewards that differ by less than this share are equal, as in float32.
REWARDS_TO_MEASURE = 1000  # After this many that are not 0, the scale and the default stay put.
STEPS_TO_JUDGE_A_TARGET = 500
RUNAWAY = 100  # At this many times the largest reward, rewards no longer matter to the policy.


class RewardCounts:
    """What each run has been paid so far."""

    def __init__(self, runs: int) -> None:
        self.totals = np.zeros((3, runs))  # Steps, rewards that are not 0, their total log size.
        self.lowest, self.highest = np.full(runs, np.inf), np.full(runs, -np.inf)

    @property
    def steps(self) -> Floats:
        return self.totals[0]

    @property
    def paid(self) -> Floats:
        """The steps whose reward was not 0."""
        return self.totals[1]

    @property
    def largest(self) -> Floats:
        """The size of the largest reward."""
        return np.maximum(self.highest, -self.lowest)

    def add(self, rewards: Floats, runs: Ints) -> None:
        """Count new rewards, given the run that each belongs to."""
        sizes = np.abs(rewards, dtype=np.float64)
        steps, paid, total_log = self.totals
        np.add.at(steps, runs, 1.0)
        np.add.at(paid, runs, np.sign(sizes))
        np.add.at(total_log, runs, np.log(np.where(sizes > 0, sizes, 1)))
        np.minimum.at(self.lowest, runs, rewards)
        np.maximum.at(self.highest, runs, rewards)

    def scale(self) -> Floats:
        """The geometric mean size of the rewards that are not 0."""
        return np.exp(self.totals[2] / np.maximum(self.paid, 1))

    def default_temperature(self) -> Floats:
        """The formula at the top of this file."""
        scale, span = self.scale(), self.highest - self.lowest
        unit = np.where(span > ROUNDING * scale, np.minimum(scale, span), scale)
        return SHARE_OF_REWARD * unit * (self.paid + 1) / (self.steps + 1)


class Temperature:
    """The temperature of each run. A learner notes steps as it stores, and refreshes to update.

    It is tuned if `target_entropy` is given, or if `temperature` is "auto". The target of "auto" is
    half the entropy of a uniform choice among the legal actions, or for a Box, minus its dimension
    in units of its half-widths.

    Attributes:
        values: The temperatures, in units of reward.
        reward_scale: The size of a typical reward; 1 where the environment declares a temperature.
        given: Whether the user gave the temperatures, or those that tuning starts from.
        tuned: Whether `adapt` moves the temperatures.
    """

    def __init__(
        self,
        temperature: ArrayLike | None,
        target_entropy: float | None,
        spaces: Spaces,
        runs: int = 1,
    ) -> None:
        automatic = isinstance(temperature, str)
        if automatic:
            checks.one_of("temperature", temperature, ["auto"])
        self.given = temperature is not None and not automatic
        declared = spaces.metadata.get("temperature", SHARE_OF_REWARD)
        start: Any = temperature if self.given else declared
        self.values = np.full(runs, checks.numbers("temperature", start, LOWEST, HIGHEST))
        self.reward_scale = np.ones(runs)
        self.tuned = automatic or target_entropy is not None
        self._spaces, self._target = spaces, target_entropy
        self._measuring = np.full(runs, "temperature" not in spaces.metadata)
        self._default = np.full(runs, SHARE_OF_REWARD)
        self._rewards = RewardCounts(runs)
        self._choices = np.zeros((2, runs))  # Steps, and their total log count of legal actions.
        if target_entropy is not None:
            checks.number("target_entropy", target_entropy)
            if spaces.discrete and target_entropy <= 0:
                raise ValueError(f"target_entropy must be above 0, not {target_entropy}.")
            self._check_target()

    @property
    def value(self) -> float:
        """The temperature of the only run."""
        return float(self.values[0])

    @property
    def ceiling(self) -> Floats:
        """The entropy of the uniform policy, averaged over the masks seen so far."""
        action = self._spaces.action
        if isinstance(action, Box):
            return np.full_like(self.values, np.log(action.high - action.low).sum())
        steps, total = self._choices
        return np.where(steps > 0, total / np.maximum(steps, 1), np.log(self._spaces.n_actions))

    @property
    def target(self) -> Floats:
        """The entropy that a tuned temperature aims for."""
        if self._target is not None:
            return np.full_like(self.values, self._target)
        if self._spaces.discrete:
            return self.ceiling / 2
        return self.ceiling - self._spaces.n_actions * (1 + np.log(2))

    def note_masks(self, masks: Bools | None, runs: Ints) -> None:
        """Count the legal actions of new steps, since masks lower the entropy within reach."""
        if self.tuned:
            legal = self._spaces.n_actions if masks is None else masks.sum(axis=-1)
            np.add.at(self._choices[0], runs, 1.0)
            np.add.at(self._choices[1], runs, np.log(legal))

    def note_rewards(self, rewards: Floats, runs: Ints) -> None:
        """Count new rewards, given the run that each belongs to."""
        if self.tuned or self._measuring.any():
            self._rewards.add(rewards, runs)

    def refresh(self) -> None:
        """Follow the rewards noted so far, and refuse a target that masks put out of reach."""
        if self._measuring.any():
            default = np.where(self._measuring, self._rewards.default_temperature(), self._default)
            if not self.given:
                self.values = default * (self.values / self._default)  # Keeps any tuning.
            self._default = default
            self.reward_scale = np.where(self._measuring, self._rewards.scale(), self.reward_scale)
            self._measuring &= self._rewards.paid < REWARDS_TO_MEASURE
        if self._target is not None and self._choices[0].min() >= STEPS_TO_JUDGE_A_TARGET:
            self._check_target()

    def adapt(self, entropy: float | Floats, rate: float | Floats) -> None:
        """If tuned, move the log-temperature by `rate` times the missing entropy, at most by 1."""
        if not self.tuned:
            return
        largest = self._rewards.largest
        # Until some reward is not 0, every temperature has the same optimal policy.
        step = np.clip(rate * (self.target - entropy), -1, 1) * (largest > 0)
        judged = self._rewards.steps >= STEPS_TO_JUDGE_A_TARGET
        if (judged & (step > 0) & (self.values > RUNAWAY * largest)).any():
            raise ValueError(
                f"The target entropy of {self.target.max():.3g} nats is out of reach: the "
                f"temperature has risen to {self.values.max():.3g}, where rewards no longer "
                "matter. Where an action can end the episode, a hot policy avoids it, and so is "
                "not uniform. Choose a lower target_entropy, or leave the temperature fixed."
            )
        scale = self.reward_scale
        highest = HIGHEST * scale
        is_measured = "temperature" not in self._spaces.metadata
        if self._target is None and self._spaces.discrete and is_measured:
            # Nobody asked for this target, and a hot policy's likeliest action can be a poor one.
            highest = 2 * self._default
        self.values = np.clip(self.values * np.exp(step), LOWEST * scale, highest)

    def state(self) -> dict[str, Array]:
        """The arrays that a checkpoint holds."""
        return {
            "values": self.values,
            "reward_scale": self.reward_scale,
            "measuring": self._measuring,
            "default": self._default,
            "rewards": self._rewards.totals,
            "lowest": self._rewards.lowest,
            "highest": self._rewards.highest,
            "choices": self._choices,
        }

    def restore(self, state: Mapping[str, Array]) -> None:
        """Take back what `state` gave."""
        self._measuring[:] = False  # Format 1, which has no counts, took rewards as they came.
        state = self.state() | dict(state)
        for name, array in self.state().items():
            array[...] = field(state, name, array.shape, array.dtype)
        checks.numbers("rewards", self._rewards.totals)
        checks.numbers("temperature", [self.values, self.reward_scale, self._default], low=1e-300)

    def _check_target(self) -> None:
        if (self.target >= self.ceiling).any():
            raise ValueError(
                f"target_entropy {self._target:g} is out of reach: a uniform choice among the "
                f"legal actions has about {self.ceiling.min():.3g} nats. Choose a lower target."
            )
