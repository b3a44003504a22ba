"""The limit of the recursion: double the depth until that changes nothing.

Comparing one level with the next would stop far too soon wherever the tables move slowly.
"""

from dataclasses import replace

import numpy as np

from sacrsa_gym.probability import Bools, Floats, log
from sacrsa_gym.rsa.accelerators.batch import RecursionBatch, Tables
from sacrsa_gym.rsa.accelerators.precision import tables_at

TOLERANCE = 1e-9
# Each gap is odd, so that tables which took turns could not pass for settled.
DEPTHS = [2**doublings - doublings % 2 for doublings in range(5, 17)]
MOST_CELL_LEVELS = 2e10
_SLOW_DEPTH = 256  # From here, look for the shortcut at rationality 1.
_TIE_DEPTH = 511  # An unstable tie must last until here.
_PATIENT_DEPTH = 8191  # Only rationalities near 1 go on from here.


class ConvergenceError(ValueError):
    """The tables were still moving at the greatest depth that was tried.

    `solve` raises it only for `depth=None`. The message says how far the tables last moved, and
    suggests a depth to ask for.

    Example:
        >>> issubclass(ConvergenceError, ValueError)
        True
    """


def converge(batch: RecursionBatch, budget: int | None = None) -> tuple[Tables, int]:
    """The tables in the limit, and the greatest depth that any point of the batch needed.

    With a `budget`, it takes no shortcut and goes no deeper than that.
    """
    tables, _ = tables_at(batch, DEPTHS[0])
    moving = np.arange(len(batch))  # The points that have not settled.
    for depth in DEPTHS[1:]:
        before = tables.take(moving)
        after, is_unstable = tables_at(batch.take(moving), depth)
        tables.put(moving, after)
        change = after.distance(before)
        if budget is None and depth >= _SLOW_DEPTH:
            for index in np.flatnonzero((change > TOLERANCE) & (batch.rationality[moving] == 1)):
                point = [moving[index]]
                fading = after.speaker[index] <= 0.75 * before.speaker[index]
                if limit := _limit_without(batch.take(point), fading.T, depth):
                    tables.put(point, limit)
                    change[index] = 0
        # What looks like a tie may be a difference that takes hundreds of levels to show.
        goes_on = (change > TOLERANCE) | (is_unstable & (depth < _TIE_DEPTH))
        moving, change = moving[goes_on], change[goes_on]
        if not len(moving):
            return tables, depth
        if depth == budget or (change.max() > TOLERANCE and _is_futile(batch.take(moving), depth)):
            break
    worst = change.argmax()
    raise ConvergenceError(
        f"RSA has not converged at rationality {batch.rationality[moving[worst]]:.10g}: a "
        f"probability moved by {change[worst]:.1g} in the last half of {depth:,} levels. Give "
        f"depth a number, such as {depth}, or try a slightly different rationality."
    )


def _is_futile(batch: RecursionBatch, depth: int) -> bool:
    """Whether to give up on tables that are still moving at `depth`."""
    # Near rationality 1, it is normal to need many times 1 / |rationality − 1| levels.
    if depth >= _PATIENT_DEPTH and depth * abs(batch.rationality - 1).max() > 100:
        return True
    # The other cases need whole tables and a check on rounding, at a hundred times the cost.
    is_quick = batch.is_factored and not batch.is_rate_distortion and batch.rationality.max() <= 1
    work = depth * len(batch) * batch.cells
    return work * (1 if is_quick else 100) > MOST_CELL_LEVELS


def _limit_without(batch: RecursionBatch, fading: Bools, budget: int) -> Tables | None:
    """The limit at rationality 1, if the guess that `fading` cells `[u, m]` tend to 0 proves right.

    Here the recursion is Sinkhorn's matrix scaling, in which some cells fade only like 1 / depth.
    Without them it has the same limit, and gets there quickly.
    """
    from scipy.sparse import block_array, csr_array
    from scipy.sparse.csgraph import connected_components

    if batch.is_rate_distortion or not batch.is_factored:
        return None
    is_true = batch.lexicon > 0
    # A true cell keeps some probability only if it lies on a cycle through cells that keep theirs.
    edges = block_array([[None, csr_array(is_true & ~fading)], [csr_array(is_true.T), None]])
    groups = connected_components(edges.astype(np.int8), connection="strong")[1]
    kept = is_true & (groups[: len(is_true), None] == groups[len(is_true) :])
    if (kept == is_true).all() or not (kept.any(axis=0).all() and kept.any(axis=1).all()):
        return None
    try:
        limit, _ = converge(replace(batch, truth=batch.lexicon * kept, semantics="direct"), budget)
    except ConvergenceError:
        return None
    return limit if _is_optimal(batch, limit.speaker[0], kept) else None


def _is_optimal(batch: RecursionBatch, speaker: Floats, kept: Bools) -> bool:
    """Whether no meaning has a true utterance that is rarer, costs apart, than one it keeps."""
    penalty = (log(batch.listener_prior(1) @ speaker) + batch.weighted_costs()[0])[:, None]
    least = np.where(batch.lexicon > 0, penalty, np.inf).min(axis=0)
    return bool((penalty <= least + TOLERANCE)[kept & (speaker.T > TOLERANCE)].all())
