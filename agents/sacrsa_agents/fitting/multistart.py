"""The highest maximum of the likelihood: at each depth, climb from the best of scattered points."""

import numpy as np

from sacrsa_agents.fitting.likelihood import Likelihood
from sacrsa_agents.fitting.optimiser import LEVEL, NEGLIGIBLE, PLAUSIBLE, ROUGH, Candidates, climb
from sacrsa_agents.fitting.parameters import DEPTH, LIMITS
from sacrsa_gym.probability import Floats, Ints

POINTS_PER_AXIS = 64
POINTS_ON_A_LINE = 33
SAMPLE_SIZE = (
    4_000  # Truth values. A larger experiment is first searched in a sample of its scenes.
)
REFIT_STARTS = 8  # How many maxima at each depth are worth giving to `refit`.


def find_maxima(likelihood: Likelihood) -> Candidates:
    """Each dataset's maxima at each depth.

    If the depth was left open, the search goes deeper for as long as the deepest is plausible and
    differs from the one before.
    """
    sample, depths = _sample_of_scenes(likelihood), likelihood.space.depths()
    maxima = _search(likelihood, sample, np.arange(len(likelihood.counts)), depths)
    while likelihood.space["depth"].is_open and maxima.deepest() < LIMITS["depth"][1]:
        best = maxima.best_at_each_depth()
        is_changing = np.abs(np.diff(best.log_likelihoods, prepend=0)) > LEVEL
        is_deepest = best.points[:, DEPTH] == maxima.deepest()
        datasets = best.datasets[is_deepest & is_changing & (best.shortfall() < PLAUSIBLE)]
        if not len(datasets):
            break
        deeper = _search(likelihood, sample, datasets, np.array([maxima.deepest() + 1]))
        maxima = maxima.joined(deeper)
    return maxima


def refit(likelihood: Likelihood, points: Floats) -> Candidates:
    """Each dataset's best point, from the `points` that were maxima for similar counts."""
    log_likelihoods, depths = likelihood.at_every(points), points[:, DEPTH]
    at_depth = [np.where(depths == one, log_likelihoods, -np.inf) for one in np.unique(depths)]
    chosen = np.argmax(at_depth, axis=-1).T.ravel()
    datasets = np.arange(len(likelihood.counts)).repeat(len(at_depth))
    starts = Candidates(datasets, points[chosen], log_likelihoods[datasets, chosen])
    return _climb(likelihood, starts.within(NEGLIGIBLE), precision=3e-4).best()


def _search(
    likelihood: Likelihood, sample: Likelihood, datasets: Ints, depths: Floats
) -> Candidates:
    """Find the maxima roughly in the `sample`, and then the most promising ones precisely."""
    rough = _climb(sample, _starts(sample, datasets, depths), ROUGH)
    # A threshold has no slope to climb, and a plateau can hide a maximum, so look along each axis.
    for _ in range(4 if sample.space.axes else 0):
        best = rough.best_at_each_depth().within(PLAUSIBLE)
        seen = _best_along_the_axes(sample, best)
        is_higher = seen.log_likelihoods > best.log_likelihoods + ROUGH
        if not is_higher.any():
            break
        rough = rough.joined(_climb(sample, seen.where(is_higher), ROUGH))

    promising = rough.best_at_each_depth(3)
    if sample is not likelihood:
        return _climb(likelihood, promising, precision=1e-6)
    return _climb(likelihood, promising, precision=1e-10).joined(rough)


def _starts(likelihood: Likelihood, datasets: Ints, depths: Floats) -> Candidates:
    """For each dataset and depth, the best scattered point in each quarter or half of each axis."""
    axes = len(likelihood.space.axes)
    scattered = likelihood.space.scatter(max(1, POINTS_PER_AXIS * axes))
    points = np.tile(scattered, (len(depths), 1, 1))
    points[..., DEPTH] = depths[:, None]
    log_likelihoods = likelihood.at_every(np.concatenate(points))[datasets]
    log_likelihoods = log_likelihoods.reshape(len(datasets), len(depths), len(scattered))

    is_start = np.arange(len(scattered)) == log_likelihoods.argmax(axis=-1, keepdims=True)
    for axis in range(axes):
        for stretch in np.array_split(scattered[:, axis].argsort(), 4 if axes < 4 else 2):
            best = stretch[log_likelihoods[..., stretch].argmax(axis=-1, keepdims=True)]
            np.put_along_axis(is_start, best, True, axis=-1)
    dataset, depth, point = is_start.nonzero()
    return Candidates(datasets[dataset], points[depth, point], log_likelihoods[is_start])


def _best_along_the_axes(likelihood: Likelihood, centres: Candidates) -> Candidates:
    """For each centre, the highest point on the lines that pass through it along the axes."""
    axes = range(len(likelihood.space.axes))
    lines = np.tile(centres.points[:, None, None], (1, len(axes), POINTS_ON_A_LINE, 1))
    lines[:, axes, :, axes] = np.linspace(0, 1, POINTS_ON_A_LINE)
    each = len(axes) * POINTS_ON_A_LINE
    points, datasets = lines.reshape(-1, lines.shape[-1]), centres.datasets.repeat(each)
    seen = Candidates(datasets, points, likelihood.at(points, datasets))
    highest = seen.log_likelihoods.reshape(-1, each).argmax(axis=1)
    return seen.where(np.arange(0, len(points), each) + highest)


def _climb(likelihood: Likelihood, starts: Candidates, precision: float) -> Candidates:
    """Climb each dataset's highest maximum to within `precision`, and lower ones less exactly."""
    datasets, points, _ = starts
    return climb(likelihood, datasets, points, lambda now: precision + 0.01 * now.shortfall())


def _sample_of_scenes(likelihood: Likelihood) -> Likelihood:
    """The likelihood of a random share of the scenes, if there are so many that this saves time."""
    options, share = (
        likelihood.predictions.options,
        SAMPLE_SIZE / max(likelihood.predictions.size, 1),
    )
    scenes = np.random.default_rng(0).permutation(np.unique(options.scene))
    chosen = scenes[: max(100, round(share * len(scenes)))]
    if len(chosen) > len(scenes) / 2:
        return likelihood
    return likelihood.of_cells(np.unique(options.cell[np.isin(options.scene, chosen)]))
