"""The RSA recursion as its formulas give it, on whole tables of logarithms `[batch, m, u]`.

L0(m|u) ∝ truth(u,m) · P(m)
Sn(u|m) ∝ exp(rationality · (log L(n-1)(m|u) − cost(u)))
Ln(m|u) ∝ Sn(u|m) · P(m)
"""

from collections.abc import Callable, Iterator
from itertools import count, islice
from typing import NamedTuple

import numpy as np

from sacrsa_gym.probability import Floats, normalise
from sacrsa_gym.rsa.logspace import exp, log, log_matmul, log_normalise, log_sum
from sacrsa_gym.rsa.model import Model, Tables

MEANINGS, UTTERANCES = -2, -1

Rounding = Callable[[Floats], Floats]


class Level(NamedTuple):
    """log S(u|m), and the log-likelihood of what is heard, which the listener inverts."""

    number: int
    speaker: Floats
    heard: Floats


def levels(model: Model, rounding: Rounding = np.asarray) -> Iterator[Level]:
    """Levels 0, 1, 2, ... Each table of scores, none above 0, passes through `rounding`."""
    rationality = model.rationality[:, None, None]
    costs = model.weighted_costs()[:, None, :]
    channel = None if model.channel is None else normalise(model.channel)
    true_of_something = (model.truth > 0).any(axis=1)

    said = log(model.truth.T.copy())[None]
    speaker = log_normalise(said.copy(), UTTERANCES)
    for number in count():
        heard = said if channel is None else log_matmul(said, channel)
        yield Level(number, speaker, heard)

        log_prior = log(model.listener_prior(number))[:, None]
        utility = log_normalise(rounding(heard + log_prior), MEANINGS)  # log L(m|u)

        # Set log 0 aside, or it would make NaN with a rationality or a channel entry of 0.
        possible = utility > -np.inf
        utility = np.where(possible, utility, 0.0)
        if channel is not None:
            utility = utility @ channel.T
            possible = np.matmul(~possible, channel.T > 0, dtype=np.float32) == 0

        scores = rationality * rounding(utility - costs)
        if model.rate_distortion:
            scores += log_sum(speaker + log(model.listener_prior(1))[:, None], MEANINGS)
        scores = np.where(possible & true_of_something, scores, -np.inf)
        said = speaker = log_normalise(scores, UTTERANCES)
        del utility  # Or it would outlive the yield, at 200 MB a table in a large game.


def tables(model: Model, level: Level, rounding: Rounding = np.asarray) -> Tables:
    """The speaker and listener, if the recursion ends at `level`."""
    log_prior = log(model.listener_prior(level.number, is_last=True))[:, None]
    listener = log_normalise(rounding(level.heard + log_prior), MEANINGS).mT
    return Tables(*(exp(logs).astype(float, copy=False) for logs in (level.speaker, listener)))


def recurse(model: Model, depth: int, rounding: Rounding = np.asarray) -> Tables:
    """The tables at `depth`."""
    return tables(model, next(islice(levels(model, rounding), depth, None)), rounding)
