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
from sacrsa_gym.rsa import factored
from sacrsa_gym.rsa import old_recursion as recursion
from sacrsa_gym.rsa.kernel import FloatKernel
from sacrsa_gym.rsa.model import Model, Tables

TOLERANCE = 1e-6
EPSILON = 2.0**-52
NUDGE = 2.0**-42
MOST_STEPS = 20_000_000  # About a minute.
_CELLS_AT_ONCE = 200_000


class PrecisionError(ValueError):
    """Rounding spoils the tables past `trusted_depth`, and more digits would take too long."""

    trusted_depth: int


def tables_at(model: Model, depth: int) -> tuple[Tables, Bools]:
    """The tables at `depth` to within `TOLERANCE`, and which points needed more digits."""
    batch = len(model.rationality)
    if depth == 0 and batch > 1:  # The literal pair has no parameters.
        literal, _ = tables_at(model.take([0]), 0)
        return literal.take(np.zeros(batch, dtype=int)), np.zeros(batch, dtype=bool)
    tables, doubtful = _by_vectors(model, depth)
    trusted = np.full(batch, depth)
    size = max(1, _CELLS_AT_ONCE // model.truth.size)
    for start in range(0, len(doubtful), size):
        points = doubtful[start : start + size]
        part, trusted[points] = _by_tables(model.take(points), depth)
        tables.put(points, part)
    spoilt = trusted < depth
    if spoilt.any():
        tables.put(spoilt, _by_digits(model.take(spoilt), depth, trusted[spoilt]))
    return tables, spoilt


@np.errstate(over="ignore", invalid="ignore")  # Either makes the bound fail.
def _by_vectors(model: Model, depth: int) -> tuple[Tables, Ints]:
    """The factored recursion, and the points of the batch that it cannot vouch for."""
    # NumPy copies rows that fit its buffer, which costs long rows a tenth. `errstate` undoes this.
    np.setbufsize(1024)
    growth = _growth(model)
    hopeful = growth <= (TOLERANCE / EPSILON) ** (1 / max(depth, 1))
    if not (model.is_factored and hopeful.any()):
        return model.blank_tables(), np.arange(len(growth))
    if not hopeful.all():  # Stand in for the others, which might overflow.
        model = model.take(np.where(hopeful, np.arange(len(growth)), hopeful.argmax()))
        growth = _growth(model)

    # Each level rounds about four times, by half an EPSILON of the numbers at hand, and later
    # levels multiply that. A probability moves by at most half the error in its row's logarithms.
    inputs, error = (1 + model.rationality) * _input_size(model), np.zeros(len(growth))
    faintest = 0.0 if model.is_boolean else _largest_log(model.truth.max(axis=0))
    kernel = FloatKernel(model.truth, len(growth))
    speakers = factored.speakers(model, kernel)
    speaker = next(speakers)
    for speaker in islice(speakers, depth):
        size = abs(speaker.appeal).max(axis=1) + faintest * speaker.power[:, 0]
        error = growth * error + size + inputs
    sound = hopeful & (EPSILON * error <= TOLERANCE)
    return factored.tables(model, kernel, speaker, depth), np.flatnonzero(~sound)


def _by_tables(model: Model, depth: int) -> tuple[Tables, Ints]:
    """The recursion on whole tables, and the depth to which each point can be trusted."""
    batch = len(model.rationality)
    if depth == 0 or (_bits_lost(model, depth) <= math.log2(TOLERANCE / EPSILON)).all():
        return recursion.recurse(model, depth), np.full(batch, depth)

    rng = np.random.default_rng(0)
    signs = np.repeat([NUDGE, -NUDGE], batch)[:, None, None]

    def nudged(scores: Floats) -> Floats:
        error = signs * rng.uniform(-1, 1, scores.shape[1:])
        return scores * (1 - error) + error

    pair = model.take(np.tile(np.arange(batch), 2))
    tables, trusted = model.blank_tables(), np.zeros(batch, dtype=np.int64)
    # A tie that rounding breaks can look settled later, so every level is compared.
    with np.errstate(over="raise"), suppress(FloatingPointError):
        for level in islice(recursion.levels(pair, nudged), 1, depth + 1):
            both = recursion.tables(pair, level, nudged)
            up, down = both.take(slice(batch)), both.take(slice(batch, None))
            trusted += (trusted == level.number - 1) & (up.distance(down) <= TOLERANCE)
            if (trusted < level.number).all():
                break
        # The two errors cancel in the mean.
        tables = Tables((up.speaker + down.speaker) / 2, (up.listener + down.listener) / 2)
    return tables, trusted


def _by_digits(model: Model, depth: int, trusted: Ints) -> Tables:
    from sacrsa_gym.rsa import digits

    bits = 64 + np.ceil(_bits_lost(model, depth))
    if digits.steps(model, depth, bits) > MOST_STEPS:
        worst = trusted.argmin()
        error = PrecisionError(
            f"At rationality {model.rationality[worst]:g}, each level magnifies rounding errors. "
            f"Going on to depth {depth:,} needs {bits.max() * math.log10(2):,.0f} digits, which "
            f"would take too long. Depth {trusted[worst]:,} can be trusted: ask for that or less, "
            "or use a smaller game or fewer rationalities."
        )
        error.trusted_depth = int(trusted[worst])
        raise error
    tables = model.blank_tables()
    for point, count in enumerate(bits):
        tables.put([point], digits.recurse(model.take([point]), depth, int(count)))
    return tables


def _growth(model: Model) -> Floats:
    """The most that one level can multiply an error in the logarithms by."""
    if not model.is_factored:  # Each of the two normalisations can double it.
        return 4 * model.rationality + 2 * model.rate_distortion
    # In `factored`, a log-sum-exp never widens the range of the errors that go into it.
    return 1 + abs(model.rationality - 1) if model.rate_distortion else model.rationality


def _input_size(model: Model) -> Floats:
    """The logarithms that each level adds in, and the √n roundings of a sum of n terms."""
    costs = abs(model.cost_weight) * model.costs.max()
    return costs + _largest_log(model.prior) + math.sqrt(max(model.truth.shape))


def _bits_lost(model: Model, depth: int) -> Floats:
    """log2 of the worst error in units of one rounding. The numbers grow as the errors do."""
    size = _input_size(model) + _largest_log(model.truth)
    if model.channel is not None:
        size += _largest_log(model.channel)
    growth = np.log2(np.maximum(_growth(model), 1))
    return depth * growth + np.log2(size) + 2 * math.log2(2 * depth + 2)


def _largest_log(probabilities: Floats) -> float:
    return -math.log(probabilities.min(where=probabilities > 0, initial=1.0))
