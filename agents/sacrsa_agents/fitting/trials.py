"""People's choices, from a table of counts or of single trials."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from sacrsa_gym import checks
from sacrsa_gym.games import Game
from sacrsa_gym.tables import Columns, TableLike, read_columns

ROLES = ("meaning", "utterance", "task", "count", "game", "condition", "participant")
TASKS = ("production", "comprehension")
UNNAMED = ""  # The name of a game that is given alone.
MOST_CHOICES = 1e9  # In one row.
# Under these names counts would pass for an unused column, and each row for a single trial.
LIKE_COUNT = ("counts", "n", "freq", "frequency", "proportion", "prop", "percent", "percentage")


def column_names(columns: Mapping[str, str]) -> dict[str, str]:
    """The name of the column that plays each role."""
    for role in columns:
        checks.one_of("column role", role, ROLES)
    names = {role: str(columns.get(role, role)).strip().casefold() for role in ROLES}
    if names["meaning"] == names["utterance"]:
        raise ValueError(f"The column {names['meaning']!r} cannot be both meaning and utterance.")
    return names


def read_trials(
    data: TableLike,
    games: Mapping[str, Game],
    columns: Mapping[str, str],
    task: str | None,
    sheet: str | None,
    encoding: str | None,
) -> pd.DataFrame:
    """A row for each row of `data`: `game`, `condition`, `task`, `count`, the indices `u` and `m`
    of the utterance and the meaning, and `participant` if the data name them.
    """
    names = column_names(columns)
    required = dict.fromkeys(names[role] for role in ("meaning", "utterance", *columns))
    table = read_columns(data, *required, sheet=sheet, encoding=encoding)
    if not len(table):
        raise ValueError(f"{table.source} has a header but no choices below it.")
    trials = pd.DataFrame(
        {
            "game": _games(table, names["game"], games),
            "condition": _optional(table, names["condition"]),
            "task": _tasks(table, names["task"], task),
            "count": _counts(table, names),
        },
        index=range(len(table)),
    )
    for index, role in (("u", "utterance"), ("m", "meaning")):
        labels = np.array(table.labels(names[role]), dtype=object)
        places = np.empty(len(table), dtype=np.int64)
        for name, rows in trials.groupby("game").indices.items():
            known = getattr(games[str(name)], f"{role}s")
            places[rows] = _look_up(table, names[role], rows, labels[rows], role, known)
        trials[index] = places
    if names["participant"] in table:
        trials["participant"] = table.labels(names["participant"])
    return trials


def _optional(table: Columns, name: str) -> list[str] | str:
    return table.labels(name) if name in table else ""


def _games(table: Columns, name: str, games: Mapping[str, Game]) -> list[str] | str:
    if name not in table:
        if len(games) > 1:
            raise ValueError(
                f"{table.source} has no {name!r} column to say which of the {len(games)} games "
                "each row belongs to. Add one, or map it, as in game=matrix."
            )
        return next(iter(games))
    labels = table.labels(name)
    if list(games) != [UNNAMED]:
        _look_up(table, name, np.arange(len(table)), labels, "game", tuple(games))
        return labels
    if len(set(labels)) > 1:
        raise ValueError(
            f"{table.source} names {len(set(labels))} games in its {name!r} column, but one game "
            "was given. Give each game under its name."
        )
    return UNNAMED


def _tasks(table: Columns, name: str, task: str | None) -> list[str] | str:
    if name in table:
        labels = [label.casefold() for label in table.labels(name)]
        if task is None:
            _look_up(table, name, np.arange(len(table)), labels, "task", TASKS)
            return labels
        # A column of that name may mean something else, but it must not contradict the argument.
        for other in set(TASKS).intersection(labels) - {checks.one_of("task", task, TASKS)}:
            problem = f"this row is {other}, but task is {task!r}. Leave task out."
            raise table.error(labels.index(other), name, problem)
    if task is None:
        raise ValueError(
            f"{table.source} has no {name!r} column, so give task: 'production' if people chose "
            "the utterance, 'comprehension' if they chose the meaning."
        )
    return checks.one_of("task", task, TASKS)


def _counts(table: Columns, names: Mapping[str, str]) -> np.ndarray | float:
    if names["count"] in table:
        counts = table.numbers(names["count"], low=0, high=MOST_CHOICES)
        if counts.sum() < 1:
            raise ValueError(f"The counts in {table.source} add up to less than one choice.")
        return counts
    for name in LIKE_COUNT:
        if name in table and name not in names.values():
            raise ValueError(
                f"{table.source} has no 'count' column, but has {name!r}. If that holds counts, "
                f"map it with count={name}. If each row is one trial, rename it."
            )
    return 1.0


def _look_up(
    table: Columns,
    name: str,
    rows: Any,
    labels: np.ndarray | list[str],
    role: str,
    known: tuple[str, ...],
) -> np.ndarray:
    """The place in `known` of the label on each of `rows`."""
    places = pd.Index(known).get_indexer(pd.Index(labels))
    if (places < 0).any():
        first = (places < 0).argmax()
        try:
            checks.one_of(role, labels[first], known)
        except ValueError as error:
            raise table.error(int(rows[first]), name, str(error)[:400]) from None
    return places
