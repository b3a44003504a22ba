"""An independent RSA recursion: the formulas, on lists of mpmath numbers."""

import math
from fractions import Fraction

import mpmath
import numpy as np
import pytest

from sacrsa_gym import Game


def normalised(row):
    total = mpmath.fsum(row)
    return [value / total if total else value for value in row]


def number(value):
    """Tenths and twelfths as such, and anything else as the float that it is."""
    fraction = Fraction(float(value)).limit_denominator(1000)
    is_simple = math.isclose(fraction, value, rel_tol=1e-15)
    return mpmath.mpf(fraction.numerator) / fraction.denominator if is_simple else mpmath.mpf(value)


def exact_rsa(
    game, rationality, depth, prior_in="all", objective="entropy", channel=None, semantics="direct"
):
    """The speaker and listener, with zeros in the rows that the formulas leave undefined."""
    with mpmath.workdps(60 + int(depth * math.log10(4 * rationality + 2))):
        us, ms = map(range, game.truth.shape)
        truth = [[number(value) for value in row] for row in game.truth]
        if semantics == "exponential":
            truth = [[mpmath.exp(value) for value in row] for row in truth]
        prior, flat = [number(value) for value in game.prior], [1] * len(ms)
        cheapness = [mpmath.exp(-number(cost)) for cost in game.costs]
        rationality = number(rationality)
        if channel is not None:
            channel = [normalised([number(value) for value in row]) for row in channel]

        def listen(said, weights):
            if channel is not None:
                said = [[sum(row[u] * channel[u][h] for u in us) for h in us] for row in said]
            return [normalised([said[m][u] * weights[m] for m in ms]) for u in us]

        def weight(u, m):
            if channel is None:
                understood = listener[u][m]
            else:
                understood = mpmath.fprod(listener[h][m] ** channel[u][h] for h in us)
            return (understood * cheapness[u]) ** rationality if understood and any(truth[u]) else 0

        said = [[truth[u][m] for u in us] for m in ms]
        speaker = [normalised(row) for row in said]
        inner = flat if prior_in == "last" else prior
        listener = listen(said, prior if prior_in == "all" else flat)
        for _ in range(depth):
            habit = [1] * len(us)
            if objective == "rate_distortion":
                habit = [sum(inner[m] * speaker[m][u] for m in ms) for u in us]
            said = speaker = [normalised([habit[u] * weight(u, m) for u in us]) for m in ms]
            listener = listen(said, inner)
        if prior_in == "last" and depth:
            listener = listen(said, prior)
        return np.array(speaker, dtype=float), np.array(listener, dtype=float)


def random_problem(seed):
    """A small game, rich in ties and gaps, and arguments of `solve` for it."""
    rng = np.random.default_rng(seed)
    utterances, meanings = rng.integers(1, 7, size=2)
    truth = (rng.random((utterances, meanings)) < 0.55).astype(float)
    truth[0, 0] = 1
    grades = [1, 1, rng.choice([0.2, 0.8, 1], truth.shape), rng.random(truth.shape)]
    priors = [None, None, rng.integers(1, 4, meanings), rng.random(meanings)]
    priors.append([1, *rng.integers(0, 3, meanings - 1)])
    costs = [None, None, rng.integers(0, 3, utterances) / 2, rng.random(utterances)]
    same, following = np.eye(utterances), np.roll(np.eye(utterances), 1, axis=1)
    channels = [None] * 6 + [same, 0.9 * same + 0.1 / utterances, 0.75 * same + 0.25 * following]

    def pick(options):
        return options[rng.integers(len(options))]

    return {
        "game": Game(truth * pick(grades), pick(priors), pick(costs)),
        "rationality": pick([0, 0.3, 1, 1.3, 2, 2, 3, 5, 20, 2000]),
        "depth": pick([0, 1, 2, 5, 10, 13, 25, 40, 80]),
        "prior_in": pick(["all", "all", "pragmatic", "last"]),
        "objective": pick(["entropy", "entropy", "rate_distortion"]),
        "channel": pick(channels),
    }


@pytest.fixture(name="exact_rsa")
def exact_rsa_fixture():
    return exact_rsa


@pytest.fixture(name="random_problem")
def random_problem_fixture():
    return random_problem
