"""The steps taken in turn, level by level, in every variant that `solve` offers.

    L0(m|u) ∝ truth(u,m) · P(m)
    Sn(u|m) ∝ exp(rationality · (log L(n-1)(m|u) − cost(u)))
    Ln(m|u) ∝ Sn(u|m) · P(m)

This is plain arithmetic on arrays with leading axes. It checks nothing, and above rationality 1
it is fit only for shallow depths: `solve` adds the checks and the guarantee on precision.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import count, islice
from typing import NamedTuple

import numpy as np

from sacrsa_gym.probability import Floats, normalise
from sacrsa_gym.rsa import steps
from sacrsa_gym.rsa.latent_steps import LatentArrays
from sacrsa_gym.rsa.logspace import exp, log, log_matmul, log_normalise, log_sum, mean

PRIOR_IN = ("all", "pragmatic", "last")
OBJECTIVES = ("entropy", "rate_distortion")
SEMANTICS = ("direct", "exponential")

Rounding = Callable[[Floats], Floats]


class Level(NamedTuple):
    """log Sn `[..., m, u]` and log Ln `[..., u, m]`. An undefined row is all -inf."""

    speaker: Floats
    listener: Floats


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
        latents: What the first speaker knows and the listener does not. Its arrays may have
            leading axes too. The levels above the first are plain RSA.

    Example:
        >>> two_scenes = np.array([[[1.0, 1.0], [0.0, 1.0]], [[1.0, 1.0], [1.0, 0.0]]])
        >>> speaker, listener = Recursion(two_scenes, np.ones(2), np.zeros(2), 1.0).tables(depth=1)
        >>> listener[:, 0].round(2)  # The first word, heard in each scene.
        array([[0.75, 0.25],
               [0.25, 0.75]])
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
    latents: LatentArrays | None = None

    def tables(self, depth: int) -> tuple[Floats, Floats]:
        """The speaker `[..., m, u]` and the listener `[..., u, m]` at `depth`, as probabilities."""
        speaker, listener = map(exp, self.log_tables(depth))
        self.fill_undefined_rows(speaker, listener)
        return speaker, listener

    def log_tables(self, depth: int, rounding: Rounding = np.asarray) -> Level:
        """The level at `depth`. Depth 0 lacks the axes of parameters that play no part in it."""
        return self.as_last(next(islice(self.levels(rounding), depth, None)), depth)

    def levels(self, rounding: Rounding = np.asarray) -> Iterator[Level]:
        """Levels 0, 1, 2, ... The input of each step passes through `rounding` as `[..., u, m]`."""
        costs, prior = self.weighted_costs(), self.listener_prior(1)
        speaker = log_normalise(log(self.lexicon.mT), axis=-1)
        listener = self._literal_listener(self.lexicon, self.listener_prior(0))
        for depth in count(1):
            yield Level(speaker, listener)
            if depth == 1 and self.latents is not None:
                # Not normalised: a speaker who has nothing to say is evidence against a meaning.
                said = log_sum(self.latents.likelihood(self.latent_speaker()), -3)[..., 0, :, :]
                speaker = log_normalise(said.copy(), axis=-1)
            else:
                utility = self.mean_over_noise(listener, self.lexicon)
                said = steps.speaker(rounding(utility), self.rationality, costs)
                if self.is_rate_distortion:
                    frequency = log_sum(speaker + log(prior)[..., None], axis=-2)
                    said = log_normalise(said + frequency, axis=-1)
                speaker = said
            listener = steps.listener(rounding(self.heard(said).mT).mT, prior)

    def as_last(self, level: Level, depth: int) -> Level:
        """`level` as the end of the recursion, which is where prior_in="last" brings the prior."""
        if self.prior_in != "last" or depth == 0:
            return level
        return Level(level.speaker, steps.listener(level.listener.mT, self.prior))

    def fill_undefined_rows(self, speaker: Floats, listener: Floats) -> None:
        """Replace, in place, the rows of zeros that the formulas leave where they give 0 / 0.

        Such a speaker is literal, or says any word that means something. Such a listener keeps
        its prior over the meanings that can be expressed.
        """
        is_silent, is_unheard = speaker.max(axis=-1) == 0, listener.max(axis=-1) == 0
        is_described = self.lexicon.max(axis=-2) > 0
        if is_silent.any():
            is_meaningful = self.lexicon.max(axis=-1) > 0
            words = np.where(is_described[..., None], self.lexicon.mT, is_meaningful[..., None, :])
            np.copyto(speaker, normalise(words), where=is_silent[..., None])
        if is_unheard.any():
            prior = normalise(self.prior * (is_described | ~is_silent))
            np.copyto(listener, prior[..., None, :], where=is_unheard[..., None])

    def latent_speaker(self) -> Floats:
        """log S1(u|o,c), `[..., latent, observation, utterance]`. It needs `latents`."""
        assert self.latents is not None
        literal = self._literal_listener(self.lexica, self.listener_prior(0)[..., None, :])
        utility = self.mean_over_noise(self.latents.utility(literal), self.lexica)
        prior = self.listener_prior(1, is_last=True)
        return self.latents.speaker(utility, prior, self.rationality, self.weighted_costs())

    @property
    def is_rate_distortion(self) -> bool:
        """Whether each speaker favours what the one before it said often."""
        return self.objective == "rate_distortion"

    @property
    def cells(self) -> int:
        """The size of the largest table that a level needs, leading axes apart."""
        shape = self.truth.shape[-2:]
        return math.prod(shape) if self.latents is None else self.latents.cells(*shape)

    @cached_property
    def lexica(self) -> Floats:
        """L0's weights for each latent value, `[..., c, u, m]`."""
        lexica = self.truth[..., None, :, :]
        if self.latents is not None and self.latents.truth is not None:
            lexica = self.latents.truth
        return exp(lexica - 1) if self.semantics == "exponential" else lexica

    @cached_property
    def lexicon(self) -> Floats:
        """The mean of `lexica`, `[..., u, m]`. Without latents there is only one."""
        if self.latents is None:
            return self.lexica[..., 0, :, :]
        return (self.latents.weights[..., None, None] * self.lexica).sum(axis=-3)

    def listener_prior(self, depth: int, is_last: bool = False) -> Floats:
        """The weights `[..., m]` that the listener at `depth` gives to meanings."""
        is_pragmatic = depth > 0 and (is_last or self.prior_in != "last")
        knows_prior = self.prior_in == "all" or is_pragmatic
        return self.prior if knows_prior else np.ones_like(self.prior)

    def weighted_costs(self) -> Floats:
        """Costs `[..., u]` above the cheapest. A speaker responds only to differences."""
        costs = np.multiply(np.asarray(self.cost_weight)[..., None], self.costs, order="F")
        return costs - costs.min(axis=-1, keepdims=True)

    def heard(self, said: Floats) -> Floats:
        """The log-probability of hearing each utterance, from that of saying each, `[..., u]`."""
        return said if self.channel is None else log_matmul(said, self._noise)

    def mean_over_noise(self, utility: Floats, lexicon: Floats) -> Floats:
        """The utility `[..., u, m]` of saying each utterance, from that of its being heard."""
        if self.channel is None:
            return utility
        is_true_of_something = (lexicon > 0).any(axis=-1, keepdims=True)
        return np.where(is_true_of_something, mean(self._noise, utility), -np.inf)

    @cached_property
    def _noise(self) -> Floats:
        assert self.channel is not None
        return normalise(self.channel)

    def _literal_listener(self, lexicon: Floats, prior: Floats) -> Floats:
        if self.channel is None:
            return steps.literal_listener(lexicon, prior)
        return steps.listener(self.heard(log(lexicon.mT)), prior)
