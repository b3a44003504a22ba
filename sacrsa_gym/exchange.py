"""The rules of one exchange: draw a meaning, send a message, hear it, guess, pay.

Every environment is this exchange. A single-agent one fills the listener's seat with an
`Audience`, and the two-player game leaves both seats open. Chance enters only as uniform numbers
in [0, 1), and each rule takes one exchange or arrays of them.

    >>> from sacrsa_gym.sampling import Sampler
    >>> meaning = Sampler(np.array([0.5, 0.5])).draw(np.array([0.7]))
    >>> said = np.array([1, 0])[meaning]  # The speaker's part.
    >>> heard = Channel(noisy_channel(2, 0.1)).hear(said, uniform=0.3)
    >>> belief = np.array([[0.2, 0.8], [0.9, 0.1]])[heard, meaning]  # The listener's part.
    >>> understood = 0.5 < belief  # Its guess is right as often as it believes.
    >>> payoff = Payoff("log", floor=-20)
    >>> payoff.settle(payoff.score(belief), understood, cost=1.0).round(2)
    array([-1.22])
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from sacrsa_gym import checks
from sacrsa_gym.probability import Floats, log
from sacrsa_gym.sampling import RowSampler

REWARDS = ("log", "probability", "success")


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
        """What a belief earns on average, before costs."""
        if self.reward != "log":
            return belief
        if isinstance(belief, float):  # NumPy takes ten times as long over one number.
            score = math.log(belief) if belief else self.floor
            return score if score > self.floor else self.floor
        if -700 < self.floor < -2:  # Here exp and log undo each other exactly, and log 0 is slow.
            return np.log(np.maximum(belief, math.exp(self.floor)))
        return np.maximum(log(belief), self.floor)

    def pay(self, score: Any, cost: Any, allowed: Any = True) -> Any:
        """The mean reward: the score less the cost, or the floor for an action not allowed."""
        return score - cost if allowed is True else np.where(allowed, score - cost, self.floor)

    def settle(self, score: Any, understood: Any, cost: Any, allowed: Any = True) -> Any:
        """The reward once the listener has guessed. Only "success" depends on that guess."""
        return self.pay(understood if self.reward == "success" else score, cost, allowed)
