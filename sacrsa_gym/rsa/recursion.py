"""The steps taken in turn, level by level, in every variant that `solve` offers.

    L0(m|u) ∝ truth(u,m) · P(m)
    Sn(u|m) ∝ exp(rationality · (log L(n-1)(m|u) − cost(u)))
    Ln(m|u) ∝ Sn(u|m) · P(m)

This is plain arithmetic on arrays with leading axes. It checks nothing, and above rationality 1
it is fit only for shallow depths: `solve` adds the checks and the guarantee on precision.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import count, islice
from typing import NamedTuple

import numpy as np

from sacrsa_gym.probability import Bools, Floats, normalise
from sacrsa_gym.rsa import steps
from sacrsa_gym.rsa.logspace import exp, log, log_matmul, log_normalise, log_sum

PRIOR_IN = ("all", "pragmatic", "last")
OBJECTIVES = ("entropy", "rate_distortion")
SEMANTICS = ("direct", "exponential")

Rounding = Callable[[Floats], Floats]


class Level(NamedTuple):
    """Level `number`: log Sn(u|m), and the log-likelihood `[..., m, heard]` that Ln inverts."""

    number: int
    speaker: Floats
    heard: Floats


@dataclass(frozen=True)
class Recursion:
    """One variant of RSA, on arrays whose leading axes `...` broadcast together.

    Args:
        truth: `[..., utterance, meaning]`.
        prior: Weights `[..., meaning]`.
        costs: `[..., utterance]`.
        rationality: `[...]`.
        cost_weight: `[...]`, a factor on the costs.
        prior_in: As in `solve`.
        objective: As in `solve`.
        semantics: As in `solve`.
        channel: `[intended, heard]`, as in `solve`, with no leading axes.
        objects: How many objects of each meaning the scene holds, `[..., meaning]`. By default,
            one of each. A listener's guess is a meaning, so it sums over that meaning's objects.
        offered: Which utterances the speaker can choose, `[..., utterance]`. By default, all.

    Example:
        >>> truth, scenes = np.array([[1.0, 1.0], [0.0, 1.0]]), np.array([[1, 1], [0, 1]])
        >>> recursion = Recursion(truth, np.ones(2), np.zeros(2), 1.0, objects=scenes)
        >>> log_speaker, log_listener = recursion.log_tables(depth=1)
        >>> np.exp(log_listener[:, 0]).round(2)  # The first word, heard in each scene.
        array([[0.75, 0.25],
               [0.  , 1.  ]])
    """

    truth: Floats
    prior: Floats
    costs: Floats
    rationality: Floats | float
    cost_weight: Floats | float = 1.0
    prior_in: str = "all"
    objective: str = "entropy"
    semantics: str = "direct"
    channel: Floats | None = None
    objects: Floats | None = None
    offered: Bools | None = None

    def log_tables(self, depth: int, rounding: Rounding = np.asarray) -> tuple[Floats, Floats]:
        """log Sn `[..., m, u]` and log Ln `[..., u, m]` at `depth`. Undefined rows are all -inf.

        Depth 0 lacks the leading axes of the parameters that play no part in it.
        """
        level = next(islice(self.levels(rounding), depth, None))
        return level.speaker, self.last_listener(level, rounding)

    def levels(self, rounding: Rounding = np.asarray) -> Iterator[Level]:
        """Levels 0, 1, 2, ... The input of each step, `[..., u, m]`, passes through `rounding`."""
        costs = self.weighted_costs()
        said = log(self.lexicon.mT)  # Inverting the lexicon itself gives the literal listener.
        speaker = log_normalise(said.copy(), axis=-1)
        for number in count():
            heard = said if self.channel is None else log_matmul(said, normalise(self.channel))
            yield Level(number, speaker, heard)

            listener = steps.listener(rounding(heard.mT).mT, self.listener_prior(number))
            said = steps.speaker(rounding(self._utility(listener)), self.rationality, costs)
            del listener  # Or it would outlive the yield, at 200 MB a table in a large game.
            if self.objective == "rate_distortion":
                frequency = log_sum(speaker + log(self.listener_prior(1))[..., None], axis=-2)
                said = log_normalise(said + frequency, axis=-1)
            speaker = said

    def last_listener(self, level: Level, rounding: Rounding = np.asarray) -> Floats:
        """log Ln `[..., u, m]`, if the recursion ends at `level`."""
        prior = self.listener_prior(level.number, is_last=True)
        return steps.listener(rounding(level.heard.mT).mT, prior)

    @cached_property
    def lexicon(self) -> Floats:
        """The weights that L0 uses, `[..., u, m]`: 0 for whatever is absent or not on offer."""
        lexicon = exp(self.truth - 1) if self.semantics == "exponential" else self.truth
        if self.objects is not None:
            lexicon = lexicon * (self.objects > 0)[..., None, :]
        if self.offered is not None:
            lexicon = lexicon * self.offered[..., None]
        return lexicon

    def listener_prior(self, level: int, is_last: bool = False) -> Floats:
        """The weights `[..., m]` that the listener at `level` gives to meanings."""
        is_pragmatic = level > 0 and (is_last or self.prior_in != "last")
        knows_prior = self.prior_in == "all" or is_pragmatic
        weights = self.prior if knows_prior else np.ones_like(self.prior)
        return weights if self.objects is None else weights * self.objects

    def weighted_costs(self) -> Floats:
        """Costs `[..., u]` above the cheapest. A speaker responds only to differences."""
        costs = np.asarray(self.cost_weight)[..., None] * self.costs
        return costs - costs.min(axis=-1, keepdims=True)

    def _utility(self, log_listener: Floats) -> Floats:
        """log L(m|u), or with a channel its mean over what may be heard."""
        if self.channel is None:
            return log_listener
        channel, ruled_out = normalise(self.channel), ~(log_listener > -np.inf)
        mean = channel @ np.where(ruled_out, 0.0, log_listener)  # 0 · -inf would be NaN.
        is_safe = np.matmul(channel > 0, ruled_out, dtype=np.float32) == 0
        is_true_of_something = (self.lexicon > 0).any(axis=-1, keepdims=True)
        return np.where(is_safe & is_true_of_something, mean, -np.inf)
