"""The meanings of training and of the held-out test: which they are, and how they are drawn."""

from collections.abc import Sequence

import numpy as np

from sacrsa_gym.probability import Bools, Floats, Ints
from sacrsa_gym.sampling import Sampler


class Split:
    """How a meaning and its distractors come up, in training or in the test.

    Attributes:
        prior: The chance of each meaning.
        distractor_prior: Each distractor is drawn from this by itself, without the meaning.
        distractors: How many distractors a meaning has.
    """

    def __init__(self, prior: Floats, distractor_prior: Floats, distractors: int) -> None:
        self.prior, self.distractor_prior, self.distractors = prior, distractor_prior, distractors
        self._meanings, self._distractors = Sampler(prior), Sampler(distractor_prior)

    def draw(self, uniform: Floats) -> Ints:
        """A meaning and then its distractors, `[..., 1 + distractors]`, from numbers in [0, 1)."""
        meaning = self._meanings.draw(uniform[..., :1])
        if not self.distractors:
            return meaning
        # The meanings divide [0, 1) among them. A distractor's number skips the meaning's part.
        width = self.distractor_prior[meaning]
        start = self.distractor_prior.cumsum()[meaning] - width
        points = uniform[..., 1:] * (1 - width)
        points += width * (points >= start)
        distractors = self._distractors.draw(points.clip(max=1 - 1e-16))
        return np.concatenate([meaning, distractors], axis=-1)


def hold_out(share: float, prior: Floats, attributes: Sequence[int], seed: int) -> Bools:
    """A random share of the meanings. If it can, it leaves every value in training."""
    possible = np.count_nonzero(prior)
    count = round(share * possible)
    if share and not 0 < count < possible:
        raise ValueError(
            f"held_out={share:g} would hold out {count:,} of {possible:,} meanings. Choose a "
            "share that leaves some on each side."
        )
    rng = np.random.default_rng(seed)
    # A few meanings that between them have every value, as [attribute, meaning].
    covering = [np.resize(rng.permutation(size), max(attributes)) for size in attributes]
    # The meanings queue at random, with those behind the rest, and the impossible ones last.
    place = rng.random(len(prior)) + 2 * (prior == 0)
    place[np.ravel_multi_index(covering, attributes)] += 1
    return np.isin(np.arange(len(prior)), place.argsort()[:count])
