"""People's choices, from a table of counts or of single trials."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from sacrsa_agents.fitting import doubts, headings
from sacrsa_gym import checks
from sacrsa_gym.tables import Columns, TableLike, read_columns

TASKS = {
    **dict.fromkeys(("production", "speaker"), "production"),
    **dict.fromkeys(("comprehension", "interpretation", "listener"), "comprehension"),
}
MOST_CHOICES = 1e9  # In one row.


@dataclass(frozen=True)
class Trials:
    """A table of trials as text, which has not yet been held against a game.

    Attributes:
        frame: A row for each of the table's: `game`, `condition`, `scene`, `alternatives`, `task`,
            `meaning`, `utterance`, `participant` and `count`. An absent column is all "".
        table: The table as it was read.
        names: The headings of each role that the table has.
        unused: The other headings.
    """

    frame: pd.DataFrame
    table: Columns
    names: dict[str, list[str]]
    unused: list[str]

    def error(self, row: int, role: str, problem: str, label: str = "") -> ValueError:
        """An error that names the cell in which `row` has its `role`: of several, the `label`'s."""
        names = self.names.get(role) or self.names["target"]
        if role == "distractors":
            names = names + (self.names.get("target") or self.names["meaning"])
        name = next((x for x in names if label in self.table.labels(x, "")[row]), names[0])
        return self.table.error(row, name, problem)

    def as_given(self, condition: str) -> object:
        """A condition's label as the table has it, so that a frame's 1 is not the text "1"."""
        cell = self._conditions[condition]
        return cell if isinstance(cell, int | float) else condition

    @cached_property
    def _conditions(self) -> dict[str, object]:
        cells = self.table.cells(self.names["condition"][0])
        return dict(zip(self.frame["condition"], cells, strict=True))

    def check(self, role: str, known: Collection[str]) -> None:
        """Refuse a label in the `role` column that is not among the `known`."""
        for row, label in self.frame[[role]].drop_duplicates().itertuples():
            if label not in known:
                raise self.error(row, role, unknown(role, label, known))


def unknown(role: str, label: str, known: Collection[str]) -> str:
    """A sentence that says that `label` is not `known`, and suggests the nearest."""
    try:
        return checks.one_of(role, label, known)
    except ValueError as error:
        return str(error) if len(str(error)) < 300 else f"{str(error)[:300]}..."


def read_trials(
    data: TableLike,
    columns: headings.ColumnNames,
    task: str | None,
    sheet: str | None,
    encoding: str | None,
) -> Trials:
    """The trials in `data`. The arguments are those of `fit`."""
    given = headings.mapped(columns)
    required = [name for names in ({"utterance": ["utterance"]} | given).values() for name in names]
    table = read_columns(data, *dict.fromkeys(required), sheet=sheet, encoding=encoding)
    if not len(table):
        raise ValueError(f"{table.source} has a header but no choices below it.")
    names = headings.assign(table, given)

    def labels(role: str, blank: str | None = None) -> list[str] | str:
        return table.labels(names[role][0], blank) if role in names else ""

    frame = pd.DataFrame(
        {role: labels(role) for role in ("game", "condition", "scene", "participant")}
        | {role: labels(role, blank="") for role in ("alternatives", "task", "utterance")}
        | {"meaning": labels("meaning" if "meaning" in names else "target", blank="")},
        index=range(len(table)),
        dtype=object,
    )
    used = {name for role in names for name in names[role]}
    trials = Trials(frame, table, names, [n for n in dict.fromkeys(table.names) if n not in used])
    frame["task"] = _tasks(trials, task)
    frame["count"] = _counts(trials)
    if "distractors" in names:
        frame["scene"] = _scenes(trials)
    if "meaning" not in names and (frame["task"] == "comprehension").any():
        raise ValueError(
            f"{table.source} has no 'meaning' column to say which object each listener chose. "
            "Map it, as in meaning=clicked."
        )
    settled = {*names, *given}
    if settled & {"scene", "distractors"}:
        settled |= {"scene", "distractors"}
    others = pd.DataFrame({name: table.labels(name, blank="") for name in trials.unused})
    doubts.ask_about(table.source, others, frame, set(headings.ROLES) - settled)
    return trials


def read_categories(categories: "Mapping[Any, Any] | TableLike | None") -> dict[str, str]:
    """The category of each answer that has one, from a mapping or a table."""
    if categories is None or isinstance(categories, Mapping):
        for name, value in (categories or {}).items():
            if isinstance(value, list | tuple | set):
                raise ValueError(f"categories is {{answer: category}}, but {name!r} has a list.")
        return {str(answer): str(category) for answer, category in (categories or {}).items()}
    table = read_columns(categories, ("answer", "utterance", "meaning"), "category")
    found: dict[str, str] = {}
    pairs = zip(table.labels("answer"), table.labels("category"), strict=True)
    for row, (answer, category) in enumerate(pairs):
        if found.setdefault(answer, category) != category:
            raise table.error(row, "category", f"{answer!r} is already in {found[answer]!r}.")
    return found


def _tasks(trials: Trials, task: str | None) -> pd.Series | str:
    labels = trials.frame["task"] = trials.frame["task"].str.casefold()  # As `check` will see it.
    if task is not None:
        task = TASKS[checks.one_of("task", task, TASKS)]
        # A column of that name may mean something else, but it must not contradict the argument.
        for row in np.flatnonzero(labels.map(TASKS).fillna(task) != task)[:1]:
            problem = f"this row is {labels[row]}, but task is {task!r}. Leave task out."
            raise trials.error(int(row), "task", problem)
        return task
    if "task" not in trials.names:
        raise ValueError(
            f"{trials.table.source} has no 'task' column, so give task: 'production' if people "
            "chose the utterance, 'comprehension' if they chose the meaning."
        )
    trials.check("task", TASKS)
    return labels.map(TASKS)


def _counts(trials: Trials) -> np.ndarray | float:
    if "count" not in trials.names:
        return 1.0
    counts = trials.table.numbers(trials.names["count"][0], low=0, high=MOST_CHOICES)
    if counts.sum() < 1:
        raise ValueError(f"The counts in {trials.table.source} add up to less than one choice.")
    return counts


def _scenes(trials: Trials) -> list[str]:
    """The target and its distractors, written as a `scene` column would have them."""
    table, names = trials.table, trials.names
    if "target" not in names and (trials.frame["task"] == "comprehension").any():
        raise ValueError(
            f"{table.source} has distractors but no 'target' column, and a listener need not have "
            "chosen the target. Map it, as in target=intended."
        )
    targets = table.labels((names.get("target") or names["meaning"])[0])
    distractors = [table.labels(name, blank="") for name in names["distractors"]]
    return ["|".join(objects) for objects in zip(targets, *distractors, strict=True)]
