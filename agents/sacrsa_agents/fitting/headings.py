"""Which column of a table of trials plays which role, and which others must be asked about."""

import re
from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd

from sacrsa_gym import checks
from sacrsa_gym.tables import Columns

ColumnNames: TypeAlias = Mapping[str, str | Sequence[str] | None]

ROLES = (
    *("meaning", "utterance", "task", "count", "game", "condition", "participant"),
    *("scene", "target", "distractors", "alternatives"),
)

# A heading settles what a column is where it can, by the first pattern that it holds. Otherwise
# the column's contents do.
_WORD = r"(?<![a-z])({})s?(?![a-z])".format
KINDS = [
    (r"^(particip|subj|worker)[a-z]*[\W_]*(n|index|order)?$", "participant"),
    (_WORD("count|n|freq|frequency|tally|vote|prop|proportion|percent|percentage"), "count"),
    ("^(num|number|total)$|^num_|^number of|responses|trials", "count"),
    ("trial|time(?!s)|timestamp|duration|latency|comment|gender|language|stimul", "other"),
    (_WORD("rt|ms|second|age|sex|date|note|item|block|round|order|list|index|row"), "other"),
    ("particip|subj|worker|prolific|respondent|" + _WORD("p?id|ppt|person|user"), "participant"),
]


def mapped(columns: ColumnNames) -> dict[str, list[str]]:
    """The headings that the user gave to each role, in lower case. None stands for no column."""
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
    found["distractors"] = [name for name in spare if re.search("(?<![a-z])distract[oe]r", name)]
    if "scene" in found | given and given.get("scene") != []:
        found["distractors"] = []
    found = {role: names for role, names in (found | given).items() if names}
    if "meaning" in found and "distractors" not in found:
        found.pop("target", None)
    if "meaning" not in found and "target" not in found:
        raise ValueError(
            f"{table.source} needs a 'meaning' column, and has {table.names[:12]}. "
            "Rename a column, or map it, as in meaning=object."
        )
    return found


def ask_about(table: Columns, unused: list[str], trials: pd.DataFrame, roles: set[str]) -> None:
    """Refuse a table if an `unused` column could fill one of the open `roles`.

    To ignore counts or participants would change the estimates or their intervals in silence.
    """
    others = pd.DataFrame({name: table.labels(name, blank="") for name in unused})
    for role, could_be, holds, otherwise in (
        ("count", _could_be_counts, "how many chose each answer", "each row is one trial"),
        ("participant", _could_be_participants, "who chose", "no column does"),
        ("scene", _could_be_scenes, "the objects present", "all meanings are always present"),
    ):
        names = [name for name in unused if role in roles and could_be(name, others, trials)]
        if names:
            name = min(names, key=lambda name: _kind(name) != role)
            raise ValueError(
                f"{table.source} has no {role!r} column, but has {', '.join(map(repr, names))}. "
                f"If one says {holds}, map it with {role}={name}. If {otherwise}, say so with "
                f"columns={{{role!r}: None}}, or --column {role}= on the command line."
            )


def _kind(heading: str) -> str | None:
    return next((kind for pattern, kind in KINDS if re.search(pattern, heading)), None)


def _could_be_counts(name: str, others: pd.DataFrame, trials: pd.DataFrame) -> bool:
    """Numbers of at least 0, in a table that may be a tally since no answer has two rows."""
    if not _is_amounts(others[name]):
        return False
    if kind := _kind(name):
        return kind == "count"
    labels = [x for x in others if x != name and _is_labels(str(x), others[x])]
    return not pd.concat([trials, others[labels]], axis=1).duplicated().any()


def _could_be_participants(name: str, others: pd.DataFrame, trials: pd.DataFrame) -> bool:
    """Labels that group the rows, and not by what people were shown or what they chose."""
    labels = others[name]
    groups = labels.nunique()
    if groups == 1 or (groups == len(labels) and (trials["count"] <= 1).all()):
        return False
    if kind := _kind(name):
        return kind == "participant"
    is_measured = pd.Series(labels.unique()).str.fullmatch(r"-?\d*[.,]\d+(e.*)?").any()
    if is_measured or not 3 <= groups <= len(labels) / 2 or (labels == "").mean() > 0.1:
        return False
    designs = [[role] for role in trials if role != "count"] + [["game", "condition", "scene"]]
    return not any(_follows(labels, trials[design]) for design in designs)


def _could_be_scenes(name: str, others: pd.DataFrame, trials: pd.DataFrame) -> bool:
    """Lists that hold each row's meaning."""
    lists = zip(others[name].head(50), trials["meaning"], strict=False)
    return all(
        "|" in cell and meaning in map(str.strip, cell.split("|")) for cell, meaning in lists
    )


def _is_amounts(labels: pd.Series) -> bool:
    distinct = pd.Series(labels.unique()).str.replace(r"[,%\s]", "", regex=True)
    numbers = pd.to_numeric(distinct[~distinct.isin(["", "NA"])], errors="coerce")
    return len(numbers) > 0 and bool(np.all(numbers >= 0))


def _is_labels(heading: str, cells: pd.Series) -> bool:
    """Whether a tally could be split by this column, as it is not by a measurement."""
    return _kind(heading) == "participant" or cells.nunique() <= 10 or not _is_amounts(cells)


def _follows(labels: pd.Series, design: pd.DataFrame) -> bool:
    """Whether rows repeat the `design`, and have the same label wherever they do."""
    distinct = len(design.drop_duplicates())
    return distinct <= len(design) / 2 and distinct == len(
        design.assign(_=labels).drop_duplicates()
    )
