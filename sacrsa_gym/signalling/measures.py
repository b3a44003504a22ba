"""How compositional a language is, by the three measures that the field reports."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sacrsa_gym import checks
from sacrsa_gym.probability import Floats, Ints, entropy

MOST_COMPARISONS = 10**11  # Of one symbol with another: about a minute.
PAIRS_AT_ONCE = 100_000  # Few enough to stay in the processor's cache.


class LanguageMeasures(NamedTuple):
    """Each is 1 for a language that is wholly compositional in its sense, and NaN if undefined.

    Attributes:
        topsim: Topographic similarity: whether like meanings have like messages. It is Spearman's
            correlation, over all pairs, of Hamming distance with edit distance.
        posdis: Positional disentanglement: whether each position tells of one attribute.
        bosdis: Bag-of-symbols disentanglement: whether each symbol's count tells of one attribute.
    """

    topsim: float
    posdis: float
    bosdis: float


def language_measures(
    meanings: ArrayLike, messages: Iterable[Sequence[Hashable] | str] | NDArray[Any]
) -> LanguageMeasures:
    """Measure one language, as EGG does. Posdis and bosdis are from Chaabouni et al. (2020).

    Args:
        meanings: `[meaning, attribute]`, numbers or labels. Meanings may repeat.
        messages: The message of each meaning, of any length: a sequence of symbols, or a string of
            words with spaces between. The number 0 is padding, so number symbols from 1, and
            set whatever follows a message's end to 0. Edit distance and posdis read the padded
            messages, and bosdis does not count the padding.

    Returns:
        `topsim`, `posdis` and `bosdis`. All are NaN if every message is the same, and the last two
        if there is only one attribute.

    >>> meanings = [["red", "hat"], ["red", "cup"], ["blue", "hat"], ["blue", "cup"]]
    >>> language_measures(meanings, [[1, 3], [1, 4], [2, 3], [2, 4]])
    LanguageMeasures(topsim=1.0, posdis=1.0, bosdis=1.0)
    >>> language_measures(meanings, ["wa", "ki ki", "ki ki", "wa"]).posdis
    0.0
    """
    attributes, symbols = _attributes(meanings), _padded(messages)
    if len(symbols) != len(attributes):
        raise ValueError(
            f"There are {len(attributes):,} meanings and {len(symbols):,} messages. Give one "
            "message for each meaning; of several runs, measure each language in turn."
        )
    comparisons = len(symbols) ** 2 / 2 * (symbols.shape[1] ** 2 + attributes.shape[1])
    checks.cells("Comparing all pairs", comparisons, "Measure a sample.", MOST_COMPARISONS)
    counts = ((symbols == symbol).sum(axis=1) for symbol in range(1, symbols.max() + 1))
    return LanguageMeasures(
        topsim=_spearman(_distance_counts(attributes, symbols)),
        posdis=_disentanglement(attributes, symbols.T),
        bosdis=_disentanglement(attributes, counts),
    )


def _disentanglement(attributes: Ints, features: Iterable[Ints]) -> float:
    """The mean over the features x that vary of (I(x; best attribute) − I(x; next best)) / H(x)."""
    gaps = []
    for feature in features:
        if attributes.shape[1] > 1 and np.ptp(feature):
            information = [_mutual_information(feature, one) for one in attributes.T]
            *_, next_best, best = sorted(information)
            gaps.append((best - next_best) / _entropy(feature))
    return float(np.mean(gaps)) if gaps else np.nan


def _mutual_information(x: Ints, y: Ints) -> float:
    return _entropy(x) + _entropy(y) - _entropy(x * (y.max() + 1) + y)


def _entropy(values: Ints) -> float:
    return float(entropy(np.unique(values, return_counts=True)[1] / len(values)))


def _distance_counts(attributes: Ints, symbols: Ints) -> Ints:
    """How many pairs lie at each `[Hamming distance of meanings, edit distance of messages]`."""
    shape = (attributes.shape[1] + 1, symbols.shape[1] + 1)
    counts = np.zeros(shape[0] * shape[1], dtype=np.int64)
    small = np.min_scalar_type(max(len(counts), attributes.max(), symbols.max()))  # For speed.
    meanings, messages = attributes.T.astype(small, order="C"), symbols.T.astype(small, order="C")
    step = max(1, PAIRS_AT_ONCE // len(symbols))
    for start in range(0, len(symbols), step):
        # Pair a block of rows with every row from its first on, and count each pair once.
        block, onwards = np.s_[:, start : start + step, None], np.s_[:, None, start:]
        hamming = (meanings[block] != meanings[onwards]).sum(axis=0, dtype=small)
        cells = hamming * shape[1] + _edit_distance(messages[block], messages[onwards])
        above_diagonal = ~np.tri(*cells.shape, dtype=np.bool_)
        counts += np.bincount(cells[above_diagonal], minlength=len(counts))
    return counts.reshape(shape)


def _edit_distance(first: NDArray[Any], second: NDArray[Any]) -> NDArray[Any]:
    """Levenshtein's distance between messages `[position, ...]`, whose other axes broadcast."""
    above: list[Any] = list(np.arange(len(second) + 1, dtype=second.dtype))
    for symbol in first:
        row = [above[0] + 1]
        for place, other in enumerate(second):
            replace = above[place] + (symbol != other)
            insert_or_delete = np.minimum(row[place], above[place + 1]) + 1
            row.append(np.minimum(replace, insert_or_delete))
        above = row
    return above[-1]


def _spearman(counts: Ints) -> float:
    """The rank correlation of two variables, from their joint counts. Ties share their ranks."""

    def centred_ranks(totals: Ints) -> Floats:
        return totals.cumsum() - totals / 2 - totals.sum() / 2

    rows, columns = counts.sum(axis=1), counts.sum(axis=0)
    x, y = centred_ranks(rows), centred_ranks(columns)
    spread = np.sqrt((rows @ x**2) * (columns @ y**2))
    return float(x @ counts @ y / spread) if spread else np.nan


def _attributes(meanings: ArrayLike) -> Ints:
    """Each attribute's values, numbered from 0."""
    table = np.asarray(meanings, dtype=object)
    if table.ndim != 2 or not table.size:
        raise ValueError(
            "meanings must be a table [meaning, attribute], with rows of one length; its shape is "
            f"{table.shape}."
        )
    return np.transpose([_numbered(column, {}) for column in table.T])


def _padded(messages: Any) -> Ints:
    """`[message, position]`, with the symbols numbered from 1, and 0 for padding."""
    numbers: dict[Hashable, int] = {0: 0}
    try:
        listed = np.asarray(messages).tolist() if hasattr(messages, "shape") else [*messages]
        rows = [_numbered(one.split() if isinstance(one, str) else one, numbers) for one in listed]
    except TypeError:
        raise ValueError(
            "messages must hold a sequence of symbols for each meaning, as [meaning, position] "
            "does. Of several runs, measure each language in turn."
        ) from None
    length = max([1, *map(len, rows)])
    if length == 1 and any(isinstance(one, str) and len(one.strip()) > 1 for one in listed):
        raise ValueError(
            "No message has a space, so each could be one word or a string of letters. Give "
            "[list(message) for message in messages] for letters, or [[message] ...] for words."
        )
    return np.array([row + [0] * (length - len(row)) for row in rows])


def _numbered(labels: Iterable[Any], numbers: dict[Hashable, int]) -> list[int]:
    """The number of each label, after adding the new ones to `numbers`."""
    plain = [label.item() if hasattr(label, "item") else label for label in labels]
    if any(label != label for label in plain):
        raise ValueError("meanings and messages must have no missing values. Pad messages with 0.")
    return [numbers.setdefault(label, len(numbers)) for label in plain]
