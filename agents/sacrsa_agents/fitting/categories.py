"""Answers that count as one."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

from sacrsa_agents.fitting.trials import Trials
from sacrsa_gym.tables import TableLike, names_file, read_columns

Categories: TypeAlias = "Mapping[Any, Any] | TableLike"


def read_categories(categories: "Categories | None", trials: Trials) -> dict[str, str]:
    """The category of each answer that has one, from a mapping or a table."""
    if categories is None:
        return {}
    # "file" can be an answer too, but a category has no ending such as .xlsx.
    if not isinstance(categories, Mapping) or (
        names_file(categories) and Path(categories["file"]).suffix
    ):
        try:
            return _read_table(categories, trials)
        except ValueError as error:
            raise ValueError(f"categories: {error}") from None
    for name, value in categories.items():
        if isinstance(value, list | tuple | set):
            raise ValueError(f"categories is {{answer: category}}, but {name!r} has a list.")
    return {str(answer): str(category) for answer, category in categories.items()}


def _read_table(source: TableLike, trials: Trials) -> dict[str, str]:
    """A table of answers and their categories. The answers may be headed as in the `trials`."""
    roles = "utterance", "meaning"
    mapped = [
        name for role in roles for name in trials.headings.get(role, []) if name != "category"
    ]
    table = read_columns(source, ("answer", *roles, *mapped), "category")
    found: dict[str, str] = {}
    pairs = zip(table.labels("answer"), table.labels("category"), strict=True)
    for row, (answer, category) in enumerate(pairs):
        if found.setdefault(answer, category) != category:
            raise table.error(row, "category", f"{answer!r} is already in {found[answer]!r}.")
    return found
