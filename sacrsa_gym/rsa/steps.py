"""The three steps of the Rational Speech Act model. Everything else is built from them.

Each takes and returns logarithms of probabilities, so that a very rational speaker's rare words
do not round to 0. What is impossible is -inf, and a row in which nothing is possible is all -inf.
The leading axes `...` broadcast: they may hold scenes, latent variables or parameter values.

    >>> truth, prior, costs = np.array([[1.0, 1.0], [0.0, 1.0]]), np.ones(2), np.zeros(2)
    >>> log_speaker = speaker(literal_listener(truth, prior), 1.0, costs)
    >>> np.exp(listener(log_speaker, prior)).round(2)  # "Some" suggests not all.
    array([[0.75, 0.25],
           [0.  , 1.  ]])
"""

import numpy as np

from sacrsa_gym.probability import Floats
from sacrsa_gym.rsa.logspace import log, log_normalise, scaled


def literal_listener(truth: Floats, prior: Floats) -> Floats:
    """L0(m|u) ∝ truth(u,m) · P(m).

    Args:
        truth: `[..., utterance, meaning]`, at least 0.
        prior: Weights `[..., meaning]`, which need not sum to 1.

    Returns:
        log L0, `[..., utterance, meaning]`.
    """
    return log_normalise(log(truth) + log(prior)[..., None, :], axis=-1)


def speaker(utility: Floats, rationality: Floats | float, costs: Floats) -> Floats:
    """S(u|m) ∝ exp(rationality · (utility(u,m) − cost(u))).

    Args:
        utility: `[..., utterance, meaning]`, which in plain RSA is a listener's log L(m|u).
            An utterance of utility -inf is never said, even at rationality 0.
        rationality: `[...]`, at least 0.
        costs: `[..., utterance]`, finite.

    Returns:
        log S, `[..., meaning, utterance]`.
    """
    scores = scaled(np.asarray(rationality)[..., None, None], utility.mT - costs[..., None, :])
    return log_normalise(scores, axis=-1)


def listener(log_speaker: Floats, prior: Floats) -> Floats:
    """L(m|u) ∝ S(u|m) · P(m), which is Bayes' rule.

    Args:
        log_speaker: log S, `[..., meaning, utterance]`.
        prior: Weights `[..., meaning]`, which need not sum to 1.

    Returns:
        log L, `[..., utterance, meaning]`.
    """
    return log_normalise(log_speaker.mT + log(prior)[..., None, :], axis=-1)
