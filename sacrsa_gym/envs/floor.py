"""A reward floor that is finite, yet too low for the optimum to care.

It lies a `margin` below the least soft value that any meaning can earn. The bounds here are on
that value at temperature 1, and a floor chosen for one temperature suits all lower ones.
"""

import math

import numpy as np

from sacrsa_gym.envs.objective import margin
from sacrsa_gym.games import Game
from sacrsa_gym.probability import Floats, log

HIGHEST_DEFAULT_FLOOR = -20.0


def floor_below(value: float, messages: float, temperature: float) -> float:
    """The floor at which that many messages together draw under 1e-6 from a meaning's `value`."""
    needed = value - margin(messages, max(temperature, 1.0))
    return min(HIGHEST_DEFAULT_FLOOR, float(math.floor(needed)))


def least_value_with(beliefs: Floats, game: Game) -> float:
    """The least log Σ belief · exp(−cost), for beliefs `[..., utterance, meaning]`."""
    costs = game.costs
    values = log(np.exp(costs.min() - costs) @ beliefs) - costs.min()
    values = np.maximum(values, log(beliefs.sum(axis=-2)) - costs.max())  # If exp underflows.
    return float(values.min(where=(values > -np.inf) & (game.described_prior > 0), initial=0))


def least_value_with_bayes(least_prior: float, game: Game) -> float:
    """A bound for a listener who inverts a speaker, whatever that speaker is.

    A meaning's likeliest word has at least an even share, though it may be the dearest.
    """
    return math.log(least_prior) - math.log(len(game.utterances)) - game.costs.max()
