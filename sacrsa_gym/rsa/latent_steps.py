"""The first speaker when it knows something that the listener does not.

The speaker knows the value c of the latent variables, and sees an observation o of the meaning.

    U(u,m,c)  = informativeness(c) · log L0(the answer that m gives to c's question | u,c)
                + social(c) · Σ_n L0(n|u,c) · values(n)
    B(m|o,c)  ∝ P(m) · P(o|m,c)
    S1(u|o,c) ∝ exp(rationality · (Σ_m B(m|o,c) · U(u,m,c) − cost(u)))
    L1(m,c|u) ∝ P(m) · P(c) · Σ_o P(o|m,c) · S1(u|o,c)

So c is one more leading axis of the three steps.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sacrsa_gym.probability import Floats, Ints, normalise
from sacrsa_gym.rsa import steps
from sacrsa_gym.rsa.logspace import exp, log, log_matmul, log_normalise, mean, scaled

BELIEFS = ("expected_log", "sampled")
AXES = {
    "weights": ("latent",),
    "truth": ("latent", "utterance", "meaning"),
    "questions": ("latent", "meaning"),
    "informativeness": ("latent",),
    "social": ("latent",),
    "values": ("meaning",),
    "observation": ("latent", "meaning", "observation"),
}


@dataclass(frozen=True, eq=False)
class LatentArrays:
    """The arrays of `Latents`, unchecked. Leading axes may go before those in `AXES`.

    `weights` is P(c) and `observation` is P(o|m,c). `questions` holds each meaning's answer as a
    number below the number of meanings.
    """

    weights: Floats
    truth: Floats | None = None
    questions: Ints | None = None
    informativeness: Floats | None = None
    social: Floats | None = None
    values: Floats | None = None
    observation: Floats | None = None
    belief: str = "expected_log"

    def arrays(self) -> dict[str, Any]:
        """The arrays that were given, by name."""
        return {name: array for name in AXES if (array := getattr(self, name)) is not None}

    @staticmethod
    def stack(latents: Sequence["LatentArrays"]) -> "LatentArrays":
        """Latents of one shape, along a new first axis."""
        first = latents[0]
        arrays: dict[str, Any] = {
            name: np.stack([getattr(one, name) for one in latents]) for name in first.arrays()
        }
        return LatentArrays(**arrays, belief=first.belief)

    def among(self, objects: Ints, utterances: Ints | None = None) -> "LatentArrays":
        """The latents within scenes, whose axes `...` broadcast with the leading axes here.

        Args:
            objects: `[..., object]`, the meaning of each object that is present.
            utterances: `[..., utterance]`, those on offer. By default, all.
        """
        arrays = self.arrays()
        for axis, places in (("meaning", objects), ("utterance", utterances)):
            for name, array in arrays.items():
                if places is not None and axis in AXES[name]:
                    arrays[name] = _take(array, AXES[name], axis, places)
        if (answers := arrays.get("questions")) is not None:
            # Number each answer again, by the first object that gives it.
            arrays["questions"] = (answers[..., :, None] == answers[..., None, :]).argmax(axis=-1)
        return LatentArrays(**arrays, belief=self.belief)

    def cells(self, utterances: int, meanings: int) -> int:
        """The size of the largest table that these latents make of a game, leading axes apart."""
        observations = 0 if self.observation is None else self.observation.shape[-1]
        return self.weights.shape[-1] * utterances * max(meanings, observations)

    def utility(self, log_listener: Floats) -> Floats:
        """U `[..., c, u, m]`, for a speaker who addresses the listener `[..., c, u, m]`."""
        utility = log_listener
        if self.questions is not None:
            utility = log(_sum_by_answer(exp(log_listener), self.questions[..., None, :]))
        if self.informativeness is not None:
            utility = weighted(self.informativeness[..., None, None], utility)
        if self.social is not None and self.values is not None:
            expected_value = exp(log_listener) @ self.values[..., None, :, None]
            utility = utility + self.social[..., None, None] * expected_value
        is_understood = (log_listener > -np.inf).any(axis=-1, keepdims=True)
        return np.where(is_understood, utility, -np.inf)

    def speaker(
        self, utility: Floats, prior: Floats, rationality: Floats | float, costs: Floats
    ) -> Floats:
        """log S1 `[..., c, o, u]`, from U. The other arguments have no axis for c."""
        rationality, costs = np.asarray(rationality)[..., None], costs[..., None, :]
        if self.observation is None:
            return steps.speaker(utility, rationality, costs)
        belief = normalise(self.observation.mT * prior[..., None, None, :])  # [..., c, o, m]
        if self.belief == "sampled":  # The mean is taken outside the exponential.
            scores = scaled(rationality[..., None, None], utility - costs[..., None])
            return log_normalise(log_matmul(scores, belief.mT).mT, axis=-1)
        can_occur = (belief > 0).any(axis=-1, keepdims=True)
        expected = np.where(can_occur, mean(belief, utility.mT), -np.inf)
        return steps.speaker(expected.mT, rationality, costs)

    def likelihood(self, log_speaker: Floats) -> Floats:
        """log P(c,u|m), `[..., c, m, u]`, from log S1. This is what the listener inverts."""
        if self.observation is not None:
            log_speaker = log_matmul(log_speaker.mT, self.observation.mT).mT
        return log(self.weights)[..., None, None] + log_speaker


def joint_listener(log_likelihood: Floats, prior: Floats) -> Floats:
    """log L(c,m|u), `[..., u, c, m]`: the usual listener, whose meanings are the pairs (c, m)."""
    *leading, latents, meanings, utterances = log_likelihood.shape
    by_pair = log_likelihood.reshape(*leading, latents * meanings, utterances)
    joint = steps.listener(by_pair, np.tile(prior, latents))
    return joint.reshape(*joint.shape[:-1], latents, meanings)


def weighted(weight: Floats | float, logs: Floats) -> Floats:
    """One term of a utility. A weight of 0 takes it out, even where it is -inf."""
    return np.where(np.greater(weight, 0), scaled(np.asarray(weight), logs), 0.0)


def _sum_by_answer(chances: Floats, answers: Ints) -> Floats:
    """For each meaning, the total chance of those in its row that give the same answer."""
    chances, answers = np.broadcast_arrays(chances, answers)
    row_starts = np.arange(0, chances.size, chances.shape[-1]).reshape(*chances.shape[:-1], 1)
    totals = np.zeros(chances.size, chances.dtype)
    np.add.at(totals, (row_starts + answers).ravel(), chances.ravel())
    return totals[row_starts + answers]


def _take(array: NDArray[Any], axes: tuple[str, ...], axis: str, places: Ints) -> NDArray[Any]:
    """`array[..., *axes]` at `places[..., place]` along the named axis."""
    index = places.reshape(*places.shape[:-1], *(-1 if one == axis else 1 for one in axes))
    rank = max(array.ndim, index.ndim)
    array, index = (np.array(one, copy=None, ndmin=rank) for one in (array, index))
    return np.take_along_axis(array, index, axis=axes.index(axis) - len(axes))
