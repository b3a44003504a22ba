"""A game in long form: one row for each pair of an utterance and a meaning."""

from collections.abc import Mapping
from itertools import islice
from typing import Any
from unicodedata import normalize

import numpy as np

from sacrsa_gym import checks
from sacrsa_gym.games.header import check_above
from sacrsa_gym.games.headings import COST, PRIOR, is_reserved, names_weights, side_of
from sacrsa_gym.games.limits import check_size
from sacrsa_gym.probability import Floats, Ints
from sacrsa_gym.tables.columns import Columns
from sacrsa_gym.tables.labels import restore
from sacrsa_gym.tables.numbers import holds_numbers
from sacrsa_gym.tables.table import Row, Table

NAME_THE_COLUMNS = (
    "For long form, call the columns utterance, meaning and value, or name them, as in "
    '{file="ratings.csv", columns={utterance="word", meaning="item", value="rating"}}.'
)

_USUAL_HEADINGS = {
    "utterance": {"utterance", "utterances"},
    "meaning": {"meaning", "meanings"},
    "value": {"value", "values", "truth"},
    "prior": PRIOR,
    "cost": COST,
}
_LIKE_VALUE = {"rating", "ratings", "score", "scores"}
_IGNORED = "(ignored)"
_BATCH_ROWS = 4096


def long_header(table: Table, columns: Mapping[str, Any]) -> Row | None:
    """The header with each column called by its role, or None if the table is not in long form."""
    roles = _roles(columns)
    for line, cells in table.head:
        given = [cell.casefold() for cell in cells]
        if not roles.keys() <= set(given):
            continue
        names = [roles.get(name) or _usual_role(name, roles) for name in given]
        is_certain = bool(roles) or {"utterance", "meaning"} <= set(names)
        guesses = ["value" if name in _LIKE_VALUE else side_of(name) for name in names]
        for role in {"utterance", "meaning", "value"} - set(names):
            if guesses.count(role) == 1:
                names[guesses.index(role)] = role
        has_pair = {"utterance", "meaning"} <= set(names)
        if has_pair and (is_certain or _lists_pairs(table, line, names)):
            check_above(table, line)
            return line, names
    if roles:
        seen = {cell.casefold() for _, cells in table.head for cell in cells}
        absent = [heading for heading in roles if heading not in seen]
        lacking = f"the columns {absent}" if absent else "both an utterance and a meaning"
        raise ValueError(
            f"{table.source} has no header with {lacking}. "
            f"Its first row is {table.head[0][1][:12]}."
        )
    return None


def _roles(columns: Mapping[str, Any]) -> dict[str, str]:
    """The role of each heading that the user names."""
    if not isinstance(columns, Mapping):
        raise ValueError(f'columns must be a dict such as {{"value": "rating"}}, not {columns!r}.')
    roles: dict[str, str] = {}
    for role, given in columns.items():
        is_ignored = checks.one_of("column role", role, [*_USUAL_HEADINGS, "ignore"]) == "ignore"
        for heading in given if is_ignored and isinstance(given, list | tuple) else [given]:
            if (name := str(heading).strip().casefold()) in roles:
                raise ValueError(f"columns gives {heading!r} two roles. Give it one.")
            roles[name] = _IGNORED if is_ignored else role
    return roles


def _usual_role(heading: str, roles: Mapping[str, str]) -> str:
    role = next((role for role, names in _USUAL_HEADINGS.items() if heading in names), heading)
    return f"{heading} (not the one named)" if role in roles.values() else role


def _lists_pairs(table: Table, line: int, names: list[str]) -> bool:
    """Whether both columns hold labels. In a wide table, "object" may head some truth values."""
    columns = [table.head_column(line, names.index(side)) for side in ("utterance", "meaning")]
    texts = [cells for cells in columns if any(cells) and not holds_numbers(cells)]
    return len(texts) == 2 or any(len(set(cells)) < len(cells) for cells in texts)


def read_long(table: Table, header: Row) -> dict[str, Any]:
    """The arguments of `Game`. Pairs that are left out are false.

    The rows are taken in batches, since those of a large game would not fit in memory as text.
    """
    utterances: dict[str, int] = {}
    meanings: dict[str, int] = {}
    weights: dict[str, dict[int, float]] = {"prior": {}, "cost": {}}
    truth = np.full((0, 0), np.nan)  # NaN marks a pair that has not been seen.
    rows = table.rows_below(header[0])
    while batch := Columns(table, header, islice(rows, _BATCH_ROWS)):
        _check_unread(batch)
        u = _indices(batch, "utterance", utterances)
        m = _indices(batch, "meaning", meanings)
        check_size(len(utterances), len(meanings), table.source)
        truth = _with_room(truth, (len(utterances), len(meanings)))
        _, first_rows = np.unique(u * len(meanings) + m, return_index=True)
        is_new = np.isin(np.arange(len(batch)), first_rows) & np.isnan(truth[u, m])
        if not is_new.all():
            problem = "this pair of utterance and meaning is repeated. Keep one of its rows."
            raise batch.error(int(is_new.argmin()), "meaning", problem)
        truth[u, m] = batch.truth_values("value") if "value" in batch else 1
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


def _check_unread(batch: Columns) -> None:
    """Refuse a column that has no role, if it holds numbers or may say which pairs are true."""
    read = {*_USUAL_HEADINGS, _IGNORED}
    unread = batch.numeric_names(besides=read)
    role = "cost" if "value" in batch else "value"
    if role == "value":
        unread += [name for name in batch.names if name not in read]
    for name in unread:
        problem = (
            "this column has no role. Call it 'value', 'prior' or 'cost', or give its role, as in "
            f'columns={{"{role}": "{name[:60]}"}}, or columns={{"ignore": ["{name[:60]}"]}}.'
        )
        raise batch.error(0, name, problem)


def _indices(batch: Columns, side: str, known: dict[str, int]) -> Ints:
    """Each label's index. An accent or a space is the same however Unicode spells it."""
    labels, index = batch.labels(side), {}
    for label in dict.fromkeys(labels):
        if names_weights(label):
            problem = (
                f"{label!r} looks like a prior or costs. Give them a column of their own. "
                "If it is a label, put an apostrophe before it."
            )
            raise batch.error(labels.index(label), side, problem)
        plain = restore(label, is_reserved) if label.startswith("'") else label
        index[label] = known.setdefault(normalize("NFC", plain).replace("\xa0", " "), len(known))
    return np.fromiter(map(index.__getitem__, labels), np.int64, len(labels))


def _with_room(truth: Floats, shape: tuple[int, int]) -> Floats:
    """`truth`, padded to at least `shape` with room to spare, so that it is seldom copied."""
    extra = [
        (0, need + need // 4 - have if need > have else 0)
        for have, need in zip(truth.shape, shape, strict=True)
    ]
    return np.pad(truth, extra, constant_values=np.nan) if np.any(extra) else truth


def _note_weights(batch: Columns, name: str, owners: Ints, known: dict[int, float]) -> None:
    """Add the column `name` to the `known` weights of the utterances or meanings, its `owners`."""
    values = batch.numbers(name, low=0, blank=np.nan)
    for index in np.flatnonzero(~np.isnan(values)).tolist():
        if (first := known.setdefault(owners[index], values[index])) != values[index]:
            raise batch.error(index, name, f"an earlier row gives {first:g}. Make them agree.")
