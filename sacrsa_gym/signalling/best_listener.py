"""The success of the best possible listener, given the speaker's [meaning, message] as heard.

Without distractors, it names the likeliest meaning. Among n distractors, Bayes' rule gives each
candidate m the odds P(message | m) / (1 − P(m))^n, and 0 if it is there twice, since no distractor
is the meaning itself. So m wins unless some meaning with better odds is drawn exactly once.
"""

import numpy as np

from sacrsa_gym.probability import Floats, log

MOST_TERMS = 4 * 10**9  # About ten seconds.


def best_success(heard: Floats, prior: Floats, distractors: int) -> float:
    """The chance that the best listener is right, or NaN if that takes too long to sum."""
    if not distractors:
        return float((prior * heard.T).max(axis=1).sum())
    heard, prior = heard[prior > 0], prior[prior > 0]
    log_odds = log(heard.T) - distractors * np.log1p(-prior)
    ranking = np.argsort(-log_odds, axis=1)  # [message, rank]
    # Under a uniform prior, one sum serves every message.
    ranked_priors, of_message = np.unique(prior[ranking], axis=0, return_inverse=True)
    if ranked_priors.size * distractors**2 > MOST_TERMS:
        return np.nan
    wins = _wins_by_rank(ranked_priors, distractors)[of_message.ravel()]
    return float((np.take_along_axis(prior * heard.T, ranking, axis=1) * wins).sum())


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
