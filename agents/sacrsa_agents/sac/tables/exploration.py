"""Where tables gather data. SAC is off-policy, so this need not be the policy that it reports.

The reported policy would be a poor explorer: after one unlucky reward of −20, a good action's
chance is exp(−20). Actions are drawn instead in proportion to

    plausibility(s,a) · uncertainty ahead(s,a)

Plausibility is the soft policy, hotter for actions that were seldom tried. The uncertainty ahead is
the action's own, plus what a plausible speaker would meet after it. The product therefore steers
along whole paths, towards what is both promising and unknown, however deep that lies.
"""

import numpy as np

from sacrsa_agents.core.spaces import Array
from sacrsa_agents.sac.tables.buffer import ROUNDING, Buffer, totals
from sacrsa_agents.sac.tables.successors import Edges
from sacrsa_gym.probability import Bools, Floats, normalise

DOUBT = 0.4  # Standard errors that are added to an action's temperature.
EVEN_SHARE = 0.03  # Of plausibility. It makes every estimate converge, however unlucky.
DISCOUNT = 0.9  # Of uncertainty ahead, so that the nearest is sought first.
DEPTH = 128  # The most steps to look ahead.
CHECKS = 0.01  # Until some reward proves noisy, repeats are this rare beside new actions.
GENERATIONS = 2  # How many earlier states an untried action is judged by.


def plan(
    buffer: Buffer, edges: Edges, q: Floats, temperatures: Floats, residual: Floats
) -> tuple[Floats, Floats]:
    """Two [row, action] tables of weights: for an action's next visit, and for those after it.

    There are two kinds of uncertainty: an action is untried, or its mean has a variance that falls
    as 1 / count. Under noise, each kind gets half of the episodes.
    """
    tried = buffer.counts > 0
    policy, starts = plausibility(buffer, edges, q, temperatures, residual), _starts(buffer, edges)

    def seeking(uncertainty: Array, share: float | Floats) -> Floats:
        weights = policy * _ahead(uncertainty, policy, edges)
        per_episode = buffer.average(weights.sum(axis=-1, keepdims=True), starts[:, None])
        return weights * (share / np.where(per_episode > 1e-150, per_episode, 1))[buffer.runs, None]

    novelty = seeking(buffer.allowed() & ~tried, share=1.0)
    variance = seeking(tried / np.maximum(buffer.counts, 1), np.where(residual > 0, 1.0, CHECKS))
    return novelty + variance, novelty * tried + variance


def plausibility(
    buffer: Buffer, edges: Edges, q: Floats, temperatures: Floats, residual: Floats
) -> Floats:
    """[row, action]: a policy that gives seldom tried actions the benefit of the doubt."""
    tried, temperature = buffer.counts > 0, temperatures[buffer.runs, None]
    deviations = q - buffer.average(q, tried)[buffer.runs, None]
    noise = residual / np.maximum(buffer.samples(), 1)
    spread = np.sqrt(buffer.average(deviations**2, tried) + noise)[buffer.runs, None]
    doubt = DOUBT * spread / np.sqrt(np.maximum(buffer.counts, 1))
    scores = np.where(tried, q + temperature * buffer.log_reference, -np.inf)
    best = scores.max(axis=-1, keepdims=True, initial=-1e200)
    weights = np.exp((scores - best) / (temperature + doubt))

    # An untried action is as plausible as it was in the state before, or else as the best.
    inherited, known = np.ones_like(q), edges.targets >= 0
    sources, targets = edges.sources[known], edges.targets[known]
    for _ in range(GENERATIONS):
        inherited[targets] = np.where(tried[sources], weights[sources], inherited[sources])
    prior = buffer.prior()
    guesses = inherited * prior / prior.max(axis=-1, keepdims=True)
    policy = normalise(np.where(tried, weights, guesses))
    return with_even_share(policy, buffer.allowed(), EVEN_SHARE)


def with_even_share(policy: Floats, legal: Bools, share: float) -> Floats:
    """`policy`, with `share` of it spread over all legal actions."""
    return (1 - share) * policy + legal * (share / legal.sum(axis=-1, keepdims=True))


def _ahead(own: Array, policy: Floats, edges: Edges) -> Floats:
    """[row, action]: `own`, plus its discounted sum over up to `DEPTH` later steps of `policy`."""
    if not len(edges.cells):
        return own
    chances = DISCOUNT * edges.chances * (edges.targets >= 0)
    moves = policy.ravel()[edges.cells] * chances
    by_row = here = (policy * own).sum(axis=-1)
    for _ in range(DEPTH):
        earlier = by_row
        by_row = here + totals(edges.sources, moves * by_row[edges.targets], len(own))
        if np.array_equal(by_row, earlier):
            break
    return own + totals(edges.cells, chances * by_row[edges.targets], own.size).reshape(own.shape)


def _starts(buffer: Buffer, edges: Edges) -> Floats:
    """How many episodes began in each row: its visits, less those that some action led to."""
    visits, known = buffer.counts.sum(axis=-1), edges.targets >= 0
    arrivals = edges.chances * buffer.counts.ravel()[edges.cells]
    starts = visits - totals(edges.targets[known], arrivals[known], len(visits))
    return np.where(starts > ROUNDING * visits, starts, 0.0)
