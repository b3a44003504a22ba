"""The recursion without a channel, where two vectors stand for a whole table.

A speaker raises the listener before it to the power `rationality`, and all else that happens to
a table scales its rows or its columns. So

    Sn(u|m) = truth(u,m)^power · exp(appeal(u) + scale(m)),    power = rationality^n

and a level costs two sums against the truth table. A constant added to either vector cancels.
"""

from collections.abc import Iterator
from itertools import count
from typing import NamedTuple, Protocol

import numpy as np

from sacrsa_gym.probability import Floats
from sacrsa_gym.rsa.logspace import log
from sacrsa_gym.rsa.model import Model, Tables


class Sums(Protocol):
    """The weights truth[i, j]^power · exp(logs[j]), for `logs` `[batch, j]`."""

    def log_totals(self, logs: Floats, power: Floats) -> Floats:
        """The log of each row's total `[batch, i]`, up to a constant. Finite for an empty row."""

    def distributions(self, logs: Floats, power: Floats) -> Floats:
        """Each row's weights over their total, `[batch, i, j]` in float64."""


class Level(NamedTuple):
    """The factors of a speaker: `power` `[batch, 1]`, `appeal` `[batch, u]`, `scale` `[batch, m]`."""

    number: int
    power: Floats
    appeal: Floats
    scale: Floats


def levels(model: Model, over_meanings: Sums, over_utterances: Sums) -> Iterator[Level]:
    """Levels 0, 1, 2, ... from sums over the rows of `truth` and of `truth.T`."""
    rationality, costs = model.rationality[:, None], model.weighted_costs()
    log_prior = log(model.listener_prior(1))

    # The literal listener starts from the truth table itself, and not from a speaker.
    power = np.ones_like(rationality[:1])
    appeal, scale = np.zeros_like(model.costs)[None], np.zeros_like(model.prior)[None]
    yield Level(0, power, appeal, scale)
    evidence = over_meanings.log_totals(log(model.listener_prior(0))[None], power)
    if model.rate_distortion:
        literal_scale = -over_utterances.log_totals(appeal, power)
        marginal = over_meanings.log_totals(literal_scale + log_prior, power)
        marginal = np.where((model.truth > 0) @ (log_prior > -np.inf), marginal, -np.inf)

    for number in count(1):
        power = rationality**number
        appeal = -rationality * (evidence + costs)
        if model.rate_distortion:
            appeal += marginal
        scale = -over_utterances.log_totals(appeal, power)
        yield Level(number, power, appeal, scale)
        evidence = over_meanings.log_totals(scale + log_prior, power)
        if model.rate_distortion:
            marginal = appeal + evidence


def tables(model: Model, level: Level, over_meanings: Sums, over_utterances: Sums) -> Tables:
    """The speaker and listener, if the recursion ends at `level`."""
    speaker = over_utterances.distributions(level.appeal, level.power)
    if level.number:  # Nothing conveys a meaning that the listener rules out.
        speaker[:, model.listener_prior(level.number - 1) == 0] = 0
    log_prior = log(model.listener_prior(level.number, is_last=True))
    return Tables(speaker, over_meanings.distributions(level.scale + log_prior, level.power))
