"""The rules of one exchange: draw a meaning, send a message, hear it, guess, pay.

Every environment is this exchange. A single-agent one fills the listener's seat with an
`Audience`, and the two-player game leaves both seats open. Chance enters only as uniform numbers
in [0, 1), and each rule takes one exchange or arrays of them.

    >>> meaning = Sampler(np.array([0.5, 0.5])).draw(np.array([0.7]))
    >>> said = np.array([1, 0])[meaning]  # The speaker's part.
    >>> heard = Channel(noisy_channel(2, 0.1)).hear(said, uniform=0.3)
    >>> belief = np.array([[0.2, 0.8], [0.9, 0.1]])[heard, meaning]  # The listener's part.
    >>> reward, understood = Payoff("log", floor=-20).settle(belief, uniform=0.5, cost=1.0)
    >>> reward.round(2), understood
    (array([-1.22]), array([ True]))
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from sacrsa_gym import checks
from sacrsa_gym.probability import Floats, log
from sacrsa_gym.sampling import RowSampler, Sampler

REWARDS = ("log", "probability", "success")

__all__ = ["REWARDS", "Channel", "Payoff", "Sampler", "noisy_channel"]


def noisy_channel(symbols: int, noise: float) -> Floats:
    """`[intended, heard]`: with probability `noise`, any symbol at random is heard."""
    channel = np.full((symbols, symbols), noise / symbols)
    channel[np.diag_indices(symbols)] += 1 - noise
    return channel


class Channel:
    """What is heard of each symbol, given the chances `[intended, heard]`."""

    def __init__(self, chances: Floats) -> None:
        self._rows = RowSampler(chances)

    def hear(self, said: Any, uniform: Any) -> Any:
        """The symbols that arrive, given one uniform number for each."""
        return self._rows.draw(said, uniform)


@dataclass(frozen=True, slots=True)
class Payoff:
    """What an exchange pays. A `belief` is the probability that the listener gives the meaning.

    Attributes:
        reward: "log" pays log belief, "probability" pays the belief, and "success" pays 1 if the
            listener's guess is right.
        floor: The least that log belief counts for, and the pay for a masked action.
    """

    reward: str
    floor: float

    def __post_init__(self) -> None:
        checks.one_of("reward", self.reward, REWARDS)
        checks.number("reward_floor", self.floor, high=0)

    def score(self, belief: Any) -> Any:
        """The mean reward before costs."""
        if self.reward != "log":
            return belief
        if isinstance(belief, float):  # NumPy takes ten times as long over one number.
            score = math.log(belief) if belief else self.floor
            return score if score > self.floor else self.floor
        if -700 < self.floor < -2:  # Here exp and log undo each other exactly, and log 0 is slow.
            return np.log(np.maximum(belief, math.exp(self.floor)))
        return np.maximum(log(belief), self.floor)

    def pay(self, score: Any, cost: Any, allowed: Any = True) -> Any:
        """The score less the message's cost, or the floor for an action that is not allowed."""
        return score - cost if allowed is True else np.where(allowed, score - cost, self.floor)

    def settle(
        self, belief: Any, uniform: Any, cost: Any, allowed: Any = True, score: Any = None
    ) -> tuple[Any, Any]:
        """Let the listener guess by its belief. Returns the reward, and whether it guessed right.

        `score` is needed only where it is not that of `belief`, as for the mean of a crowd.
        """
        understood = uniform < belief
        if self.reward == "success":
            score = 1.0 * understood
        elif score is None:
            score = self.score(belief)
        return self.pay(score, cost, allowed), understood
