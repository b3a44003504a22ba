"""The chance that a listener guesses each meaning, summed exactly over the distractors.

`beliefs` are [message, meaning]. Among candidates, a listener goes by its beliefs in them alone.
Each of the n distractors of a meaning m is drawn from `prior` without m, so the mean of any f over
one distractor is (Σ_d P(d) · f(d) − P(m) · f(m)) / (1 − P(m)).
"""

import numpy as np

from sacrsa_gym.probability import Floats, soft_maximum

FAINTEST = 1e-40
"""Beliefs below this count as equal, so a listener that rules out every candidate picks any."""
SPACING = 0.4  # Of the trapezoid rule, whose error is about exp(−π² / SPACING).


def sampled_guess(beliefs: Floats, prior: Floats, distractors: int) -> Floats:
    """For a listener that guesses in proportion to its beliefs.

    Let each candidate wait an exponential time whose rate is its belief b: the first to arrive is
    the guess. So the chance is ∫ b(m) · exp(−t · b(m)) · E_d[exp(−t · b(d))]^n dt, over log t here.
    """
    if not distractors:
        return beliefs
    rates, chance = beliefs.clip(min=FAINTEST), np.zeros_like(beliefs)
    for time in np.exp(np.arange(-30, 4 - np.log(rates.min()), SPACING)):
        waiting = np.exp(-time * rates)
        other_waiting = ((waiting @ prior)[:, None] - prior * waiting) / (1 - prior)
        chance += SPACING * time * rates * waiting * other_waiting**distractors
    return chance


def best_guess(beliefs: Floats, prior: Floats, distractors: int) -> Floats:
    """For a listener that takes the likeliest candidate, and breaks ties at random.

    If a distractor is less likely than m with chance `below`, and as likely with chance `tied`,
    then m wins with chance ∫ (below + x · tied)^n dx over [0, 1].
    """
    if not distractors:
        return soft_maximum(beliefs, 0.0)[0]
    less, no_more = np.empty_like(beliefs), np.empty_like(beliefs)
    for message, row in enumerate(beliefs):
        order = row.argsort()
        mass = np.concatenate([[0], prior[order].cumsum()])
        less[message] = mass[row[order].searchsorted(row, "left")]
        no_more[message] = mass[row[order].searchsorted(row, "right")]
    below, tied = less / (1 - prior), (no_more - less - prior) / (1 - prior)
    power, has_ties = distractors + 1, tied > 1e-9
    integral = ((below + tied) ** power - below**power) / (power * np.where(has_ties, tied, 1))
    return np.where(has_ties, integral, below**distractors)
