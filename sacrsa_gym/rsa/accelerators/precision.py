"""Tables that rounding has not spoilt, by the cheapest means that can vouch for them.

Above rationality 1, each level can multiply an error by the rationality, until it breaks a tie.

1. Use float64 where a bound on the worst case shows that this cannot have happened.
2. Otherwise measure it: run twice, with opposite errors far above float64's, and compare.
3. If those runs part, use enough digits for the worst case.
"""

import math
from contextlib import suppress
from itertools import islice

import numpy as np

from sacrsa_gym.probability import Bools, Floats, Ints
from sacrsa_gym.rsa.accelerators import factored
from sacrsa_gym.rsa.accelerators.batch import RecursionBatch, Tables
from sacrsa_gym.rsa.accelerators.float_kernel import FloatKernel
from sacrsa_gym.rsa.latent_steps import LatentArrays

TOLERANCE = 1e-6
EPSILON = 2.0**-52
PERTURBATION = 2.0**-42
MOST_STEPS = 20_000_000  # About a minute.
_CELLS_AT_ONCE = 200_000
_FEW_CELLS = 400  # Up to here, at depth 1, the plain recursion is as quick as any.


class PrecisionError(ValueError):
    """Rounding spoils the tables past `trusted_depth`, and more digits would take too long.

    Args:
        message: What was asked for, and what to ask for instead.
        trusted_depth: The greatest depth that `solve` can give for the same arguments. It is kept
            as an attribute. By default, 0.

    Example:
        >>> from sacrsa_gym import solve
        >>> try:
        ...     solve("example", rationality=50, depth=1_000_000)
        ... except PrecisionError as error:
        ...     print(solve("example", 50, depth=error.trusted_depth).speaker[0].round(2))
        [0.  0.  0.  0.5 0.5]
    """

    def __init__(self, message: str, trusted_depth: int = 0) -> None:
        super().__init__(message)
        self.trusted_depth = trusted_depth


def tables_at(batch: RecursionBatch, depth: int) -> tuple[Tables, Bools]:
    """The tables at `depth` to within `TOLERANCE`, and which points needed more digits."""
    if depth == 0 and len(batch) > 1:  # The literal pair has no parameters.
        literal, _ = tables_at(batch.take([0]), 0)
        return literal.take([0] * len(batch)), np.zeros(len(batch), dtype=bool)
    is_small = depth <= 1 and len(batch) * batch.cells <= _FEW_CELLS
    if is_small and float64_suffices(batch, depth):
        return Tables.from_logs(batch.log_tables(depth)), np.zeros(len(batch), dtype=bool)

    tables, unsure = _factored_with_bound(batch, depth)
    trusted_depth = np.full(len(batch), depth)
    size = max(1, _CELLS_AT_ONCE // batch.cells)
    for start in range(0, len(unsure), size):
        points = unsure[start : start + size]
        part = batch.take(points)
        if float64_suffices(part, depth):
            tables.put(points, Tables.from_logs(part.log_tables(depth)))
        else:
            mean, trusted_depth[points] = _perturbed_twice(part, depth)
            tables.put(points, mean)
    needs_digits = trusted_depth < depth
    if needs_digits.any():
        precise = _with_more_digits(batch.take(needs_digits), depth, trusted_depth[needs_digits])
        tables.put(needs_digits, precise)
    return tables, needs_digits


def float64_suffices(batch: RecursionBatch, depth: int) -> bool:
    """Whether the plain recursion is within `TOLERANCE` at `depth`, even in the worst case."""
    return depth == 0 or bool(_bits_lost(batch, depth).max() <= math.log2(TOLERANCE / EPSILON))


@np.errstate(over="ignore", invalid="ignore")  # Either makes the bound fail.
def _factored_with_bound(batch: RecursionBatch, depth: int) -> tuple[Tables, Ints]:
    """The factored recursion, and the points at which a running bound on its error is too large."""
    # NumPy copies rows that fit its buffer, which costs long rows a sixth. `errstate` undoes this.
    np.setbufsize(1024)
    growth = _growth(batch)
    bound_must_fail = growth.min() > (TOLERANCE / EPSILON) ** (1 / max(depth, 1))
    if bound_must_fail or not batch.is_factored:
        return Tables.zeros(len(batch), *batch.truth.shape), np.arange(len(batch))

    # Each level rounds about four times, by half an EPSILON of the numbers at hand, and later
    # levels multiply that. A probability moves by at most half the error in its row's logarithms.
    input_size = (1 + batch.rationality) * _input_size(batch)
    log_truth_size = 0.0 if batch.is_boolean else _largest_log(batch.lexicon.max(axis=0))
    kernel, error = FloatKernel(batch.lexicon, len(batch)), np.zeros(len(batch))
    speakers = factored.speakers(batch, kernel)
    speaker = next(speakers)
    for speaker in islice(speakers, depth):
        size = abs(speaker.log_weights).max(axis=1) + log_truth_size * speaker.power[:, 0]
        error = growth * error + size + input_size
    is_accurate = EPSILON * error <= TOLERANCE
    return factored.tables(batch, kernel, speaker, depth), np.flatnonzero(~is_accurate)


def _perturbed_twice(batch: RecursionBatch, depth: int) -> tuple[Tables, Ints]:
    """The mean of two runs with opposite errors, and the depth to which they agree."""
    count, rng = len(batch), np.random.default_rng(0)
    both_runs = batch.take(np.tile(np.arange(count), 2))
    signs = np.repeat([PERTURBATION, -PERTURBATION], count)[:, None, None]
    # A step rounds in proportion to its input, and to the cost or log prior that it adds.
    added = 1 + both_runs.weighted_costs()[..., None] + _largest_log(batch.prior)
    if batch.latents is not None:  # Their speaker is not perturbed, so its errors are added here.
        added += (both_runs.rationality * _latent_size(batch.latents))[:, None, None]

    def perturbed(logs: Floats) -> Floats:
        error = signs * rng.uniform(-1, 1, logs.shape[-2:])
        return logs * (1 - error) + added * error

    mean, agreed = Tables.zeros(count, *batch.truth.shape), np.zeros(count, dtype=np.int64)
    # A tie that rounding breaks can look settled later, so every level is compared.
    with np.errstate(over="raise"), suppress(FloatingPointError):
        for number, level in enumerate(islice(both_runs.levels(perturbed), 1, depth + 1), start=1):
            both = Tables.from_logs(both_runs.as_last(level, number))
            up, down = both.take(slice(count)), both.take(slice(count, None))
            agreed += (agreed == number - 1) & (up.distance(down) <= TOLERANCE)
            if (agreed < number).all():
                break
        mean = Tables((up.speaker + down.speaker) / 2, (up.listener + down.listener) / 2)
    return mean, agreed


def _with_more_digits(batch: RecursionBatch, depth: int, trusted_depth: Ints) -> Tables:
    from sacrsa_gym.rsa.accelerators import digits

    bits = 64 + np.ceil(_bits_lost(batch, depth))
    if digits.work(batch, depth, bits) > MOST_STEPS:
        worst = trusted_depth.argmin()
        raise PrecisionError(
            f"At rationality {batch.rationality[worst]:g}, each level magnifies rounding errors. "
            f"Going on to depth {depth:,} needs {bits.max() * math.log10(2):,.0f} digits, which "
            f"would take too long. Depth {trusted_depth[worst]:,} can be trusted: ask for that or "
            "less, or use a smaller game or fewer rationalities.",
            int(trusted_depth[worst]),
        )
    tables = Tables.zeros(len(batch), *batch.truth.shape)
    for point, own_bits in enumerate(bits):
        tables.put([point], digits.recurse(batch.take([point]), depth, int(own_bits)))
    return tables


def _growth(batch: RecursionBatch) -> Floats:
    """The most that one level can multiply an error in the logarithms by."""
    if not batch.is_factored:  # Each of the two normalisations can double it.
        return 4 * batch.rationality + 2 * batch.is_rate_distortion
    # In `factored`, a log-sum-exp never widens the range of the errors that go into it.
    return 1 + abs(batch.rationality - 1) if batch.is_rate_distortion else batch.rationality


def _input_size(batch: RecursionBatch) -> Floats:
    """The logarithms that each level adds in, and the √n roundings of a sum of n terms."""
    costs = abs(batch.cost_weight) * batch.costs.max()
    return costs + _largest_log(batch.prior) + math.sqrt(max(batch.lexicon.shape))


def _bits_lost(batch: RecursionBatch, depth: int) -> Floats:
    """log2 of the worst error in units of one rounding. The numbers grow as the errors do."""
    size = _input_size(batch) + _largest_log(batch.lexicon)
    if batch.channel is not None:
        size += _largest_log(batch.channel)
    if batch.latents is not None:
        size += _latent_size(batch.latents)
    growth = np.log2(np.maximum(_growth(batch), 1))
    return depth * growth + np.log2(size) + 2 * math.log2(2 * depth + 2)


def _latent_size(latents: LatentArrays) -> float:
    """Roughly the largest term of the first speaker's utility, beyond those of plain RSA."""
    tables = (latents.weights, latents.truth, latents.observation)
    size = 1 + sum(_largest_log(table) for table in tables if table is not None)
    if latents.informativeness is not None:
        size *= max(1, latents.informativeness.max())
    if latents.social is not None and latents.values is not None:
        size += abs(latents.social).max() * abs(latents.values).max()
    return size


def _largest_log(probabilities: Floats) -> float:
    return -math.log(probabilities.min(where=probabilities > 0, initial=1.0))
