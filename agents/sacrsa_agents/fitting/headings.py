"""Which column of a table of trials plays which role."""

import re
from collections.abc import Mapping, Sequence
from typing import TypeAlias

from sacrsa_gym import checks
from sacrsa_gym.tables import Columns

ColumnNames: TypeAlias = Mapping[str, str | Sequence[str] | None]

ROLES = (
    *("meaning", "utterance", "task", "count", "game", "condition", "participant"),
    *("scene", "target", "distractors", "alternatives"),
)


def mapped(columns: ColumnNames) -> dict[str, list[str]]:
    """The headings that the user gave to each role, in lower case. None stands for no column."""
    if not isinstance(columns, Mapping):
        raise ValueError(f"columns is a dict such as {{'utterance': 'word'}}, not {columns!r}.")
    headings = {}
    for role, names in columns.items():
        checks.one_of("column role", role, ROLES)
        listed = [] if names is None else names if isinstance(names, list | tuple) else [names]
        if len(listed) > 1 and role != "distractors":
            raise ValueError(f"Give one column for {role}, not {len(listed)}.")
        headings[role] = [str(name).strip().casefold() for name in listed]
    meaning, utterance = (headings.get(role, [role]) for role in ("meaning", "utterance"))
    if not meaning or not utterance:
        raise ValueError("Every trial needs a meaning and an utterance. Name their columns.")
    if meaning == utterance:
        raise ValueError(f"The column {meaning[0]!r} cannot be both meaning and utterance.")
    return headings


def assign(table: Columns, given: dict[str, list[str]]) -> dict[str, list[str]]:
    """The headings of each role that `table` has: those `given`, or else the role's own name."""
    taken = {name for names in given.values() for name in names}
    spare = [name for name in table.names if name not in taken]
    found = {role: [role] for role in ROLES if role in spare}
    found = {role: names for role, names in (found | given).items() if names}
    if "distractors" not in given:
        meanings = found.get("meaning", []) + found.get("target", [])
        found.pop("distractors", None)
        listed = [name for name in spare if _holds_distractors(table, name, meanings)]
        if listed and "scene" not in found:
            found["distractors"] = listed
    if "meaning" in found and "distractors" not in found:
        found.pop("target", None)
    if "meaning" not in found and "target" not in found:
        raise ValueError(
            f"{table.source} needs a 'meaning' column, and has {table.names[:12]}. "
            "Rename a column, or map it, as in meaning=object."
        )
    return found


def _holds_distractors(table: Columns, name: str, meanings: list[str]) -> bool:
    """A heading such as "distractor2" says so. Under "distractor_type", the cells must show it."""
    if re.fullmatch(r"distract[oe]rs?[\W_]*(\d*|[a-z])", name):
        return True
    if not re.search("(?<![a-z])distract[oe]r", name) or re.match(r"(n|num|number)[\W_]", name):
        return False
    return any(not set(table.labels(x, "")).isdisjoint(table.labels(name, "-")) for x in meanings)
