"""The lexica that a listener with lexical uncertainty considers by default."""

import math

import numpy as np

from sacrsa_gym import checks
from sacrsa_gym.probability import Floats


def narrowings(truth: Floats, samples: int | None, seed: int) -> Floats:
    """Lexica `[lexicon, utterance, meaning]` that narrow each utterance to some of its meanings.

    All of them, unless there are more than `samples`.
    """
    widths = np.count_nonzero(truth, axis=1)
    choices = [2**width - 1 for width in widths.tolist() if width]
    digits = sum(map(math.log10, choices))
    count = math.prod(choices) if digits < 100 else 10**100  # Any more is as far out of reach.
    most = checks.MOST_CELLS // truth.size
    if samples is not None and samples < count:
        checks.cells("The sampled lexica", samples * truth.size, f"Use at most samples={most}.")
        rng = np.random.default_rng(seed)
        return np.array([_random_narrowing(truth, rng) for _ in range(samples)])
    checks.cells(
        f"The 10^{digits:,.0f} or so ways to narrow this game's utterances",
        count * truth.size,
        "Give lexical_uncertainty the lexica that matter, or ask for an approximation with "
        f"samples={min(most, 1000)}.",
    )
    lexica, numbers = np.tile(truth, (count, 1, 1)), np.arange(count)
    # Each utterance takes one digit of a lexicon's number, and that digit's bits pick its meanings.
    for utterance in np.flatnonzero(widths):
        numbers, digit = np.divmod(numbers, 2 ** widths[utterance] - 1)
        is_kept = ((digit[:, None] + 1) >> np.arange(widths[utterance])) & 1
        lexica[:, utterance, truth[utterance] > 0] *= is_kept
    return lexica


def _random_narrowing(truth: Floats, rng: np.random.Generator) -> Floats:
    lexicon = truth.copy()
    lexicon[truth > 0] *= rng.integers(2, size=np.count_nonzero(truth))
    while (emptied := truth.any(axis=1) & ~lexicon.any(axis=1)).any():
        lexicon[emptied] = truth[emptied] * rng.integers(2, size=truth[emptied].shape)
    return lexicon
