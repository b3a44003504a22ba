"""The chance that a listener guesses right, summed exactly over the distractors.

`beliefs` are [message, meaning]. Among candidates, a listener goes by its beliefs in them alone.
Each of the n distractors of a meaning m is drawn from a prior P without m, so the mean of any f
over one distractor is (Σ_d P(d) · f(d) − P(m) · f(m)) / (1 − P(m)).
"""

import numpy as np

from sacrsa_gym.probability import Floats, log, soft_maximum
from sacrsa_gym.signalling.splits import Split

FAINTEST = 1e-40
"""Beliefs below this count as equal, so a listener that rules out every candidate picks any."""
SPACING = 0.4  # Of the trapezoid rule, whose error is about exp(−π² / SPACING).
MOST_TERMS = 4 * 10**9  # Of the best listener's sum: about ten seconds.


def sampled_guess(beliefs: Floats, split: Split) -> Floats:
    """[message, meaning]: the chance of a right guess, if guesses are in proportion to beliefs.

    Let each candidate wait an exponential time whose rate is its belief b: the first to arrive is
    the guess. So the chance is ∫ b(m) · exp(−t · b(m)) · E_d[exp(−t · b(d))]^n dt, over log t here.
    """
    prior, n = split.distractor_prior, split.distractors
    if not n:
        return beliefs
    rates, chance = beliefs.clip(min=FAINTEST), np.zeros_like(beliefs)
    for time in np.exp(np.arange(-30, 4 - np.log(rates.min()), SPACING)):
        waiting = np.exp(-time * rates)
        other_waiting = ((waiting @ prior)[:, None] - prior * waiting) / (1 - prior)
        chance += SPACING * time * rates * waiting * other_waiting**n
    return chance


def likeliest_guess(beliefs: Floats, split: Split) -> Floats:
    """The same for a listener that takes the likeliest candidate, and breaks ties at random.

    If a distractor is less likely than m with chance `below`, and as likely with chance `tied`,
    then m wins with chance ∫ (below + x · tied)^n dx over [0, 1].
    """
    prior, n = split.distractor_prior, split.distractors
    if not n:
        return soft_maximum(beliefs, 0.0)[0]
    less, no_more = np.empty_like(beliefs), np.empty_like(beliefs)
    for message, row in enumerate(beliefs):
        order = row.argsort()
        mass = np.concatenate([[0], prior[order].cumsum()])
        less[message] = mass[row[order].searchsorted(row, "left")]
        no_more[message] = mass[row[order].searchsorted(row, "right")]
    below, tied = less / (1 - prior), (no_more - less - prior) / (1 - prior)
    has_ties = tied > 1e-9
    width = np.where(has_ties, tied, 1)
    integral = ((below + tied) ** (n + 1) - below ** (n + 1)) / ((n + 1) * width)
    return np.where(has_ties, integral, below**n)


def best_success(heard: Floats, training: Split) -> float:
    """The best listener's success, given the speaker's [meaning, message] as it is `heard`.

    Without distractors, it names the likeliest meaning. Among n of them, Bayes' rule gives each
    candidate m the odds P(message | m) / (1 − P(m))^n, and 0 if it is there twice, since no
    distractor is the meaning itself. So m wins unless a meaning with better odds is drawn exactly
    once. The result is NaN if that would take too long to sum.
    """
    prior, n = training.prior, training.distractors
    if not n:
        return float((prior * heard.T).max(axis=1).sum())
    heard, prior = heard[prior > 0], prior[prior > 0]
    log_odds = log(heard.T) - n * np.log1p(-prior)
    ranking = np.argsort(-log_odds, axis=1)  # [message, rank]
    # Under a uniform prior, one sum serves every message.
    ranked_priors, of_message = np.unique(prior[ranking], axis=0, return_inverse=True)
    if ranked_priors.size * n**2 > MOST_TERMS:
        return np.nan
    wins = _wins_by_rank(ranked_priors, n)[of_message.ravel()]
    joint = np.take_along_axis(prior * heard.T, ranking, axis=1)
    return float((joint * wins).sum())


def _wins_by_rank(priors: Floats, distractors: int) -> Floats:
    """[ranking, rank]: the chance that no better meaning is among the distractors exactly once."""
    k = np.arange(1, distractors + 1)[:, None]
    # [k, ranking]: the same chance, given that k distractors are better meanings.
    none_once = np.ones((distractors + 1, len(priors)))
    better, wins = np.zeros(len(priors)), []
    for prior in priors.T:
        wins.append(_binomial_means(none_once, better / (1 - prior))[-1])
        # This meaning now joins the better ones. Leave out the cases where one of the k is it.
        other = better / (better + prior)
        once = k * (1 - other) * other ** (k - 1) * none_once[:-1]
        none_once = _binomial_means(none_once, other)
        none_once[1:] -= once
        better = better + prior
    return np.transpose(wins)


def _binomial_means(values: Floats, chance: Floats) -> Floats:
    """For each k, the mean of values[j] over j ~ Binomial(k, chance), by Pascal's rule."""
    means = np.empty_like(values)
    for k in range(len(means)):
        means[k] = values[0]
        values = values[:-1] + chance * (values[1:] - values[:-1])
    return means
