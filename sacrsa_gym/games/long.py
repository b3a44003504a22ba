"""A game in long form: one row for each pair of an utterance and a meaning."""

from itertools import islice
from typing import Any
from unicodedata import normalize

import numpy as np

from sacrsa_gym.games.limits import check_size
from sacrsa_gym.probability import Floats, Ints
from sacrsa_gym.tables import Columns, Table
from sacrsa_gym.tables.columns import find_header
from sacrsa_gym.tables.table import Row

_PAIR = [("utterance", "utterances"), ("meaning", "meanings")]
_VALUE = ("value", "values", "truth")
_BATCH_ROWS = 4096


def long_header(table: Table) -> Row | None:
    """The header, if it has both an utterance and a meaning column."""
    header = find_header(table, _PAIR)
    if header is None:
        return None
    if with_values := find_header(table, [*_PAIR, _VALUE]):
        return with_values
    if set(header[1]) - {"", "utterance", "meaning", "prior", "cost"}:
        raise ValueError(
            f"{table.source}, row {header[0]}: long form needs a column called 'value'. "
            "If 'meaning' is the label of a meaning, write it with an apostrophe first."
        )
    return header


def read_long(table: Table, header: Row) -> dict[str, Any]:
    """The arguments of `Game`. Pairs that are left out are false."""
    utterances: dict[str, int] = {}
    meanings: dict[str, int] = {}
    weights: dict[str, dict[int, float]] = {"prior": {}, "cost": {}}
    truth = np.full((0, 0), np.nan)  # NaN marks a pair that has not been seen.
    rows = table.rows_below(header[0])
    while batch := Columns(table, header, islice(rows, _BATCH_ROWS)):
        u = _indices(batch.labels("utterance"), utterances)
        m = _indices(batch.labels("meaning"), meanings)
        check_size(len(utterances), len(meanings), table.source)
        truth = _with_room(truth, (len(utterances), len(meanings)))
        is_new = np.zeros(len(batch), bool)
        is_new[np.unique(u * len(meanings) + m, return_index=True)[1]] = True
        is_new &= np.isnan(truth[u, m])
        if not is_new.all():
            problem = "this pair of utterance and meaning is repeated. Keep one of its rows."
            raise batch.error(int(is_new.argmin()), "meaning", problem)
        truth[u, m] = batch.numbers("value", 0, 1, blank=0) if "value" in batch else 1
        for name, owners in (("prior", m), ("cost", u)):
            if name in batch:
                _note_weights(batch, name, owners, weights[name])
    if not utterances:
        raise ValueError(f"{table.source} has no rows of truth values below its header.")
    prior = weights["prior"]
    if prior and (missing := [label for label, m in meanings.items() if m not in prior]):
        raise ValueError(f"{table.source}: no row gives the prior of {missing[0]!r}. Write one.")
    truth = truth[: len(utterances), : len(meanings)]
    return {
        "truth": np.fmax(truth, 0, out=truth),
        "prior": [prior[m] for m in meanings.values()] if prior else None,
        "costs": [weights["cost"].get(u, 0) for u in utterances.values()],
        "utterances": utterances,
        "meanings": meanings,
    }


def _indices(labels: list[str], known: dict[str, int]) -> Ints:
    """Each label's index. An accent or a space is the same however Unicode spells it."""
    index = {
        label: known.setdefault(normalize("NFC", label).replace("\xa0", " "), len(known))
        for label in dict.fromkeys(labels)
    }
    return np.fromiter(map(index.__getitem__, labels), np.int64, len(labels))


def _with_room(truth: Floats, shape: tuple[int, int]) -> Floats:
    """`truth`, padded to at least `shape` with room to spare, so that it is seldom copied."""
    extra = [
        (0, need + need // 4 - have if need > have else 0)
        for have, need in zip(truth.shape, shape, strict=True)
    ]
    return np.pad(truth, extra, constant_values=np.nan) if np.any(extra) else truth


def _note_weights(batch: Columns, name: str, owners: Ints, known: dict[int, float]) -> None:
    values = batch.numbers(name, low=0, blank=np.nan)
    for index in np.flatnonzero(~np.isnan(values)).tolist():
        if (first := known.setdefault(owners[index], values[index])) != values[index]:
            raise batch.error(index, name, f"an earlier row gives {first:g}. Make them agree.")
