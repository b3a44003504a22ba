"""Averages over seeds, with 95% intervals."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from sacrsa_gym.probability import Floats

if TYPE_CHECKING:
    import pandas as pd

MOST_POINTS = 200  # Of a mean curve, unless one seed's own curve has more.
RESAMPLES, FEWEST_RESAMPLES = 1_000, 200
MOST_DRAWS = 1_000_000  # With thousands of seeds, fewer resamples are taken.


def mean_and_interval(groups: Any) -> "pd.DataFrame":
    """Each group's `mean`, and Student's interval from `low` to `high`, of a grouped Series."""
    mean, error = groups.mean(), _margin(groups.std(), groups.count())
    return mean.to_frame("mean").assign(low=mean - error, high=mean + error)


def interquartile_mean(values: ArrayLike) -> tuple[Any, Any, Any]:
    """The mean of the middle half, which a few lucky or failed seeds cannot move.

    Args:
        values: One number a seed, along the last axis. A quarter, rounded down, is dropped from
            each end.

    Returns:
        The estimate, and the ends of its 95% percentile bootstrap interval. With one seed, the ends
        are NaN.

    >>> float(interquartile_mean([1, 2, 4, 100])[0])
    3.0
    """
    ordered = np.sort(np.asarray(values, dtype=np.float64))
    count = ordered.shape[-1]
    middle = slice(count // 4, count - count // 4)
    estimate = ordered[..., middle].mean(axis=-1)
    if count == 1:
        return estimate, estimate * np.nan, estimate * np.nan
    resamples = min(RESAMPLES, max(MOST_DRAWS // count, FEWEST_RESAMPLES))
    rng, means = np.random.default_rng(0), []
    for some in np.array_split(range(resamples), min(resamples, 1 + ordered.size // 5_000)):
        # The values are in order, so a resample's middle half is that of its sorted indices.
        chosen = np.sort(rng.integers(count, size=(len(some), count)))[:, middle]
        means.append(ordered[..., chosen].mean(axis=-1))
    low, high = np.quantile(np.concatenate(means, -1), [0.025, 0.975], -1, method="inverted_cdf")
    return estimate, low, high


def interquartile_means(values: "pd.Series", groups: "pd.Series") -> "pd.DataFrame":
    """The columns `iqm`, `iqm_low` and `iqm_high` for each group, leaving out missing values."""
    import pandas as pd

    known = pd.Series(values.to_numpy(), groups).dropna().sort_index(kind="stable")
    found = pd.DataFrame(np.nan, known.index.unique(), ["iqm", "iqm_low", "iqm_high"])
    # Groups with equally many values are done at once.
    for _, alike in known.groupby(known.groupby(level=0).transform("size").to_numpy()):
        index = alike.index.unique()
        found.loc[index] = np.transpose(
            interquartile_mean(alike.to_numpy().reshape(len(index), -1))
        )
    return found


def moments(steps: ArrayLike, values: Floats) -> Floats:
    """Three rows from `values[step, seed]`: the steps, the mean and the sum of squares about it."""
    with np.errstate(invalid="ignore"):  # A regret can be infinite.
        mean = values.sum(axis=1) / values.shape[1]
        return np.array([steps, mean, np.square(values - mean[:, None]).sum(axis=1)])


def pooled(parts: Sequence[tuple[int, Floats]]) -> tuple[Floats, Floats, Floats]:
    """The steps, the mean over all seeds and its margin, from parts of (seeds, `moments`)."""
    seeds, (steps, mean, squares) = parts[0]
    if len(parts) > 1:
        steps, held = _hold([(curve[0], curve[1:].T) for _, curve in parts])
        counts, (means, within) = np.array([count for count, _ in parts]), np.transpose(held)
        seeds = counts.sum()
        with np.errstate(invalid="ignore"):
            mean = means @ counts / seeds
            squares = within.sum(axis=1) + (means - mean[:, None]) ** 2 @ counts
    return steps, mean, _margin(np.sqrt(squares / max(seeds - 1, 1)), seeds)


def _margin(deviation: Any, count: Any) -> Any:
    """Half the width of Student's 95% interval for a mean. NaN for fewer than two values."""
    from scipy.special import stdtrit

    return stdtrit(count - 1, 0.975) * deviation / np.sqrt(np.maximum(count, 1))


def _hold(curves: Sequence[tuple[Floats, Floats]]) -> tuple[Floats, list[Floats]]:
    """Curves of (steps, values) on common steps, each holding its latest value.

    The common steps begin once every curve has begun, so a mean is always over all of them.
    """
    common = np.unique(np.concatenate([steps for steps, _ in curves]))
    common = common[common >= max(steps[0] for steps, _ in curves)]
    count = min(len(common), max(MOST_POINTS, *(len(steps) for steps, _ in curves)))
    common = common[np.linspace(0, len(common) - 1, count).round().astype(int)]
    return common, [values[np.searchsorted(steps, common, "right") - 1] for steps, values in curves]
