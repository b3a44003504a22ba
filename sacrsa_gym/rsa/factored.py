"""The recursion without a channel, where one vector stands for a whole level.

A speaker raises the listener before it to the power `rationality`, and all else that happens to
a table scales its rows or its columns. So, with power = rationality^n,

    Sn(u|m) ∝ truth(u,m)^power · exp(appeal(u))
    next appeal(u) = −rationality · (evidence(u) + cost(u))
    evidence(u) = log Σ_m P(m) Sn(u|m) − appeal(u)

A constant added to either vector cancels. The model must be one that `is_factored`.
"""

from collections.abc import Iterator
from itertools import count
from typing import NamedTuple, Protocol

import numpy as np

from sacrsa_gym.probability import Floats
from sacrsa_gym.rsa.logspace import log
from sacrsa_gym.rsa.model import Model, Tables


class Speaker(NamedTuple):
    """The factors of Sn: `power` `[batch, 1]` and `appeal` `[batch, u]`."""

    power: Floats
    appeal: Floats


class Kernel(Protocol):
    """The sums over a truth table, in one kind of number."""

    def evidence(self, speaker: Speaker, log_prior: Floats) -> Floats:
        """The evidence `[batch, u]`, up to a constant."""

    def tables(self, speaker: Speaker, log_prior: Floats) -> Tables:
        """The speaker's table and that of the listener who inverts it, in float64."""


def speakers(model: Model, kernel: Kernel) -> Iterator[Speaker]:
    """S0, S1, S2, ..."""
    rationality, costs = model.rationality[:, None], model.weighted_costs()
    speaker = Speaker(np.ones_like(rationality[:1]), np.zeros_like(model.costs)[None])
    log_prior, is_boolean = log(model.listener_prior(1)), model.is_boolean
    yield speaker

    evidence = kernel.evidence(speaker, _log_prior(model, 0))
    marginal = kernel.evidence(speaker, log_prior) if model.rate_distortion else None
    for level in count(1):
        appeal = evidence + costs
        appeal *= -rationality
        if marginal is not None:
            appeal += marginal
        speaker = Speaker(np.ones_like(rationality) if is_boolean else rationality**level, appeal)
        yield speaker

        evidence = kernel.evidence(speaker, log_prior)
        if marginal is not None:
            marginal = evidence + appeal


def tables(model: Model, kernel: Kernel, speaker: Speaker, depth: int) -> Tables:
    """The tables, if the recursion ends with `speaker` at `depth`."""
    return kernel.tables(speaker, _log_prior(model, depth, is_last=True))


def _log_prior(model: Model, level: int, is_last: bool = False) -> Floats:
    log_prior = log(model.listener_prior(level, is_last))
    # L0 inverts the truth table itself, which is S0 times each meaning's total truth.
    return log_prior if level else log_prior + log(model.truth.sum(axis=0))
