"""Sums of probabilities that are held as logarithms, since deep levels reach e^-1,000,000.

An array holds float64, or python-flint's numbers as objects. Impossible events are -inf.
"""

import numpy as np

from sacrsa_gym.probability import Floats

# NumPy's exp is ten times slower where its result underflows.
LOWEST_EXPONENT = -700.0
# A smaller sum may be made of terms that were raised to LOWEST_EXPONENT.
SMALLEST_SUM = 1e-280

_TERMS_AT_ONCE = 1 << 20


@np.errstate(divide="ignore")
def log(values: Floats) -> Floats:
    """The logarithm, with log 0 = -inf."""
    return _precise_log(values) if values.dtype == object else np.log(values)


def exp(logs: Floats) -> Floats:
    """The exponential of numbers of at most 0."""
    if logs.dtype == object:
        return _precise_exp(logs)
    values = logs.clip(LOWEST_EXPONENT, 0.0)
    np.exp(values, out=values)
    values *= logs > LOWEST_EXPONENT
    return values


def largest(logs: Floats, axis: int) -> Floats:
    """The maximum along a kept axis, or 0 where all is -inf, so that it can be subtracted."""
    top = logs.max(axis=axis, keepdims=True)
    top[~(top > -np.inf)] = 0.0
    return top


def log_sum(logs: Floats, axis: int) -> Floats:
    """log Σ exp along a kept axis."""
    top = largest(logs, axis)
    return log(exp(logs - top).sum(axis=axis, keepdims=True)) + top


def log_normalise(logs: Floats, axis: int) -> Floats:
    """Shift `logs`, in place, into log-probabilities along an axis. All -inf stays so."""
    logs -= largest(logs, axis)
    logs -= log(np.maximum(exp(logs).sum(axis=axis, keepdims=True), 1.0))
    return logs


def log_matmul(logs: Floats, matrix: Floats) -> Floats:
    """log(exp(logs) @ matrix), right even where every term of a sum underflows."""
    top = largest(logs, axis=-1)
    sums = exp(logs - top) @ matrix
    lost = sums < SMALLEST_SUM
    sums = log(sums) + top
    if lost.any():
        lost &= np.matmul(logs > -np.inf, matrix > 0, dtype=np.float32) > 0
        places = np.argwhere(lost)
        rows, columns = np.broadcast_arrays(logs[..., None, :], matrix.mT[..., None, :, :])
        for part in np.array_split(places, 1 + len(places) * logs.shape[-1] // _TERMS_AT_ONCE):
            sums[*part.T] = log_sum(rows[*part.T] + log(columns[*part.T]), axis=-1)[:, 0]
    return sums


def mean(weights: Floats, logs: Floats) -> Floats:
    """`weights @ logs`, in which a term of weight 0 is left out even if it is -inf."""
    impossible = ~(logs > -np.inf)
    is_finite = np.matmul(weights > 0, impossible, dtype=np.float32) == 0
    return np.where(is_finite, weights @ np.where(impossible, 0.0, logs), -np.inf)


def scaled(factor: Floats, logs: Floats) -> Floats:
    """`factor * logs`, in which what is impossible stays so even at a factor of 0."""
    possible = logs > -np.inf
    return np.where(possible, factor * np.where(possible, logs, 0.0), -np.inf)


def _log_of_number(value: float) -> object:
    from flint import arb

    return arb(value).mid().log().mid() if value > 0 else -np.inf


def _exp_of_number(value: float) -> object:
    from flint import arb

    return arb(value).mid().exp().mid() if value > -np.inf else 0


_precise_log = np.vectorize(_log_of_number, otypes=[object])
_precise_exp = np.vectorize(_exp_of_number, otypes=[object])
