"""Reading people's choices, from a table of counts or of single trials."""

from collections.abc import Collection
from itertools import chain

import numpy as np
import pandas as pd

from sacrsa_agents.fitting.columns import (
    ColumnNames,
    ask_about_unused,
    find_headings,
    given_headings,
)
from sacrsa_gym import checks
from sacrsa_gym.probability import Floats
from sacrsa_gym.tables import TableLike, read_columns

TASKS = {
    **dict.fromkeys(("production", "speaker"), "production"),
    **dict.fromkeys(("comprehension", "interpretation", "listener"), "comprehension"),
}
MOST_CHOICES = 1e9  # In one row.


class Trials:
    """A table of trials as text, whose labels have not yet been looked up in a game.

    The arguments are those of `fit`.

    Attributes:
        frame: A row for each of the table's: `game`, `condition`, `scene`, `participant`,
            `alternatives`, `task`, `utterance`, `meaning` and `count`. An absent column is all "".
        table: The table as it was read.
        headings: The headings of each role that the table has.
        unused: The other headings.
    """

    def __init__(
        self,
        source: TableLike,
        columns: ColumnNames,
        task: str | None,
        sheet: str | None,
        encoding: str | None,
    ) -> None:
        given = given_headings(columns)
        named = {"utterance": ["utterance"]} | given  # The header is the row that has all these.
        required = dict.fromkeys(chain(*named.values()))
        advice = "Rename a column, or map it, as in utterance=word."
        table = read_columns(source, *required, sheet=sheet, encoding=encoding, advice=advice)
        self.table = table
        if not len(table):
            raise ValueError(f"{table.source} has a header but no choices below it.")
        self.headings = find_headings(table, given)
        used = set(chain(*self.headings.values()))
        self.unused = [name for name in dict.fromkeys(table.names) if name not in used]

        labels = {}
        for role in ("game", "condition", "scene", "participant"):
            labels[role] = self._labels(role)
        for role in ("alternatives", "task", "utterance"):  # Here a blank cell is no error yet.
            labels[role] = self._labels(role, blank="")
        labels["meaning"] = self._labels("meaning", blank="") or self._labels("target", blank="")
        self.frame = pd.DataFrame(labels, dtype=object)
        self.frame["task"] = self._tasks(task)
        self.frame["count"] = self._counts()
        if (self.frame["task"] == "comprehension").any():
            self._check_listeners_columns()
        if "distractors" in self.headings:
            self.frame["scene"] = self._scenes_from_distractors()

        unused = pd.DataFrame({name: table.labels(name, blank="") for name in self.unused})
        ask_about_unused(table.source, unused, self.frame, filled={*self.headings, *given})

    def error(self, row: int, role: str, problem: str, label: str = "") -> ValueError:
        """An error that names the cell in which `row` has its `role`: of several, the `label`'s."""
        names = self.headings.get(role) or self.headings["target"]
        if role == "distractors":
            names = [*names, self._target_heading()]
        holding = (name for name in names if label in self.table.labels(name, blank="")[row])
        return self.table.error(row, next(holding, names[0]), problem)

    def check(self, role: str, labels: pd.Series, known: Collection[str]) -> None:
        """Refuse any of the `labels` of the `role` column that is not among the `known`."""
        for row in np.flatnonzero(~labels.isin(known)).tolist():
            raise self.error(row, role, unknown(role, labels[row], known))

    def as_given(self, role: str) -> list[object]:
        """A column's labels for the model. A frame's condition 1 stays a number, and is not "1"."""
        pairs = zip(self.table.cells(self.headings[role][0]), self.frame[role], strict=True)
        keeps_numbers = role == "condition"
        return [x if keeps_numbers and isinstance(x, int | float) else text for x, text in pairs]

    def _labels(self, role: str, blank: str | None = None) -> list[str] | str:
        return self.table.labels(self.headings[role][0], blank) if role in self.headings else ""

    def _tasks(self, task: str | None) -> pd.Series | str:
        """Production or comprehension, from the argument `task` or else from the column."""
        labels = self.frame["task"].str.casefold()
        if task is not None:
            task = TASKS[checks.one_of("task", task, TASKS)]
            # A column of that name may mean something else, but must not contradict the argument.
            for row in np.flatnonzero(labels.map(TASKS).fillna(task) != task).tolist():
                problem = f"this row is {labels[row]}, but task is {task!r}. Leave task out."
                raise self.error(row, "task", problem)
            return task
        if "task" not in self.headings:
            raise ValueError(
                f"{self.table.source} has no 'task' column, so give task: 'production' if people "
                "chose the utterance, 'comprehension' if they chose the meaning."
            )
        self.check("task", labels, TASKS)
        return labels.map(TASKS)

    def _counts(self) -> Floats | float:
        if "count" not in self.headings:
            return 1.0
        counts = self.table.numbers(self.headings["count"][0], low=0, high=MOST_CHOICES)
        if counts.sum() < 1:
            raise ValueError(f"The counts in {self.table.source} add up to less than one choice.")
        return counts

    def _check_listeners_columns(self) -> None:
        """For a speaker the target is the meaning, but a listener may choose another object."""
        if "distractors" in self.headings and "target" not in self.headings:
            raise ValueError(
                f"{self.table.source} has distractors but no 'target' column, and a listener need "
                "not have chosen the target. Map it, as in target=intended."
            )
        if "meaning" not in self.headings:
            raise ValueError(
                f"{self.table.source} has no 'meaning' column to say which object each listener "
                "chose. Map it, as in meaning=clicked."
            )

    def _scenes_from_distractors(self) -> list[str]:
        """The target and its distractors, written as a `scene` column would have them."""
        targets = self.table.labels(self._target_heading())
        distractors = [self.table.labels(name, blank="") for name in self.headings["distractors"]]
        return ["|".join(objects) for objects in zip(targets, *distractors, strict=True)]

    def _target_heading(self) -> str:
        return (self.headings.get("target") or self.headings["meaning"])[0]


def unknown(role: str, label: str, known: Collection[str]) -> str:
    """A sentence that says that `label` is not `known`, and suggests the nearest."""
    try:
        return checks.one_of(role, label, known)
    except ValueError as error:
        return str(error) if len(str(error)) < 300 else f"{str(error)[:300]}..."
