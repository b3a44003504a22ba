"""Which column of a table of trials plays which role, and whether one has been overlooked."""

import re
from collections.abc import Mapping, Sequence
from typing import TypeAlias

import pandas as pd

from sacrsa_gym import checks
from sacrsa_gym.tables import Columns

ColumnNames: TypeAlias = Mapping[str, str | Sequence[str] | None]
Headings: TypeAlias = dict[str, list[str]]  # For each role. Only distractors can have several.

ROLES = (
    *("meaning", "utterance", "task", "count", "game", "condition", "participant"),
    *("scene", "target", "distractors", "alternatives"),
)

_WORD = r"(?<![a-z])({})s?(?![a-z])".format
_COUNT = "count|n|num|number|total|freq|frequency|tally|vote|prop|proportion|percent|percentage"
_COUNTED = "response|trial|answer|choice|chosen|subject|participant|people|time"

# A heading is of the first kind whose pattern it holds. If it holds none, its contents decide.
_KINDS = [
    ("participant", r"^(particip|subj|worker)[a-z]*[\W_]*(n|index|order)?$"),
    ("count", rf"^({_COUNT})s?([\W_]*(of )?({_COUNTED})s?)?$|^(responses|trials)$"),
    ("item", "^item|stimul|" + _WORD("item|block|list")),
    ("other", "trial|slide|time(?!s)|timestamp|duration|latency|comment|gender|language"),
    ("other", _WORD("rt|ms|second|age|sex|date|note|round|order|index|row")),
    ("participant", "particip|subj|worker|prolific|respondent|" + _WORD("p?id|ppt|person|user")),
]
_FEW_LEVELS = 10  # A factor of the design seldom has more.


def given_headings(columns: ColumnNames) -> Headings:
    """The headings in `fit`'s argument `columns`, in lower case. A role given as None has none."""
    if not isinstance(columns, Mapping):
        raise ValueError(f"columns is a dict such as {{'utterance': 'word'}}, not {columns!r}.")
    headings = {}
    for role, names in columns.items():
        checks.one_of("column role", role, ROLES)
        if not isinstance(names, list | tuple):
            names = [] if names is None else [str(names)]
        if len(names) > 1 and role != "distractors":
            raise ValueError(f"Give one column for {role}, not {len(names)}.")
        headings[role] = [str(name).strip().casefold() for name in names]
    meaning, utterance = (headings.get(role, [role]) for role in ("meaning", "utterance"))
    if not meaning or not utterance:
        raise ValueError("Every trial needs a meaning and an utterance. Name their columns.")
    for role, names in ({"meaning": meaning} | headings).items():
        # A column that is mapped to another role gives up the one that its heading names.
        if utterance[0] in names and (role == "meaning" or "utterance" not in headings):
            raise ValueError(f"The column {utterance[0]!r} cannot be both {role} and utterance.")
    return headings


def find_headings(table: Columns, given: Headings) -> Headings:
    """The headings of each role that `table` has: those `given`, or else the role's own name."""
    taken = {name for names in given.values() for name in names}
    spare = [name for name in table.names if name not in taken]
    found = {role: [role] for role in ROLES if role in spare and role != "distractors"} | given
    meanings = found.get("meaning", []) + found.get("target", [])
    if "distractors" not in given and not found.get("scene"):
        found["distractors"] = [name for name in spare if _holds_distractors(table, name, meanings)]
    if "meaning" in found and not found.get("distractors"):
        found.pop("target", None)
    if not meanings:
        raise ValueError(
            f"{table.source} needs a 'meaning' column, and has {table.names[:12]}. "
            "Rename a column, or map it, as in meaning=object."
        )
    return {role: names for role, names in found.items() if names}


def ask_about_unused(
    source: str, unused: pd.DataFrame, trials: pd.DataFrame, filled: set[str]
) -> None:
    """Refuse the trials if a column that has no role could play one that is not yet `filled`.

    To ignore counts, participants or scenes would silently change the estimates or their intervals.

    Args:
        source: The table's name.
        unused: The columns that have no role, as text.
        trials: The columns that have one, under their roles.
        filled: The roles that have a column, or that the user says have none.
    """
    if filled & {"scene", "distractors"}:  # These are two ways to say the same.
        filled = filled | {"scene", "distractors"}
    for role, could_be, holds, otherwise in (
        ("count", _could_be_counts, "how many chose each answer", "each row is one trial"),
        ("scene", _could_be_scenes, "the objects present", "all meanings are always present"),
        ("alternatives", _could_be_alternatives, "what could be said", "anything could"),
        ("distractors", _could_be_distractors, "what else was present", "no column does"),
        ("participant", _could_be_participants, "who chose", "no column does"),
    ):
        names = [x for x in unused.columns if role not in filled and could_be(x, unused, trials)]
        if names:
            likeliest = min(names, key=lambda name: _kind(name) != role)
            raise ValueError(
                f"{source} has no {role!r} column, but has {', '.join(map(repr, names))}. "
                f"If one says {holds}, map it with {role}={likeliest}. If {otherwise}, say so with "
                f"columns={{{role!r}: None}}, or --column {role}= on the command line."
            )


def _holds_distractors(table: Columns, name: str, meanings: list[str]) -> bool:
    """A heading such as "distractor2" says so. Under "distractor_type", the cells must show it."""
    if re.fullmatch(r"distract[oe]rs?[\W_]*(\d*|[a-z])", name):
        return True
    if not re.search("(?<![a-z])distract[oe]r", name) or re.match(r"(n|num|number)[\W_]", name):
        return False
    cells = set(table.labels(name, blank="")) - {""}
    return any(cells.intersection(table.labels(column, blank="")) for column in meanings)


def _kind(heading: str) -> str | None:
    return next((kind for kind, pattern in _KINDS if re.search(pattern, heading)), None)


def _could_be_counts(name: str, unused: pd.DataFrame, trials: pd.DataFrame) -> bool:
    """Numbers of at least 0, in a table that may be a tally since answers have few rows each."""
    kind = _kind(name)
    says_how_many = re.search(_WORD(_COUNT) + "|(participant|subject|worker)s$", name)
    if not ((kind in ("count", None) or says_how_many) and _are_amounts(unused[name])):
        return False
    if kind == "count":
        return True
    splits = [x for x in unused.columns if x != name and _could_split_a_tally(x, unused[x])]
    answers = pd.concat([trials, unused[splits]], axis=1)
    is_said = trials["task"] == "production"
    questions = trials.assign(
        utterance=trials["utterance"].mask(is_said), meaning=trials["meaning"].where(is_said)
    )
    is_asked_once = trials["participant"].nunique() > 1 and questions.duplicated().mean() < 0.1
    return answers.duplicated().mean() <= 0.5 and not is_asked_once


def _could_be_participants(name: str, unused: pd.DataFrame, trials: pd.DataFrame) -> bool:
    """Labels that group the rows, and not by what people were shown or what they chose."""
    labels = unused[name]
    sizes = labels.value_counts()
    if len(sizes) == 1 or (len(sizes) == len(labels) and (trials["count"] <= 1).all()):
        return False
    if kind := _kind(name):
        return kind == "participant"
    has_decimals = sizes.index.str.fullmatch(r"-?\d*[.,]\d+(e.*)?").any()
    if has_decimals or not 3 <= len(sizes) <= len(labels) / 2 or (labels == "").mean() > 0.1:
        return False
    # A few people have their rows together, or as many each. A factor drawn by chance has neither.
    is_in_runs = (labels != labels.shift()).mean() < 0.25
    if len(sizes) <= _FEW_LEVELS and not is_in_runs and sizes.max() - sizes.min() > 1:
        return False
    designs = [[role] for role in trials if role != "count"] + [["game", "condition", "scene"]]
    return not any(_is_decided_by(labels, trials[design]) for design in designs)


def _could_be_scenes(name: str, unused: pd.DataFrame, trials: pd.DataFrame) -> bool:
    return _are_lists_with(unused[name], trials["meaning"])


def _could_be_alternatives(name: str, unused: pd.DataFrame, trials: pd.DataFrame) -> bool:
    return _are_lists_with(unused[name], trials["utterance"])


def _could_be_distractors(name: str, unused: pd.DataFrame, trials: pd.DataFrame) -> bool:
    """Meanings, which are seldom the row's own. A listener's target mostly is."""
    cells, meanings = unused[name], trials["meaning"]
    if name == "target" or _are_amounts(cells):
        return False
    is_meaning = cells.isin(set(meanings) - {""})
    return is_meaning.mean() > 0.5 and (cells == meanings).mean() < 0.5


def _are_lists_with(cells: pd.Series, labels: pd.Series) -> bool:
    """Whether most of the first cells list their row's label, among others."""
    found = [
        cell != label and label in re.split(r"""['"\s]*[|,;\[\]]['"\s]*""", cell)
        for cell, label in zip(cells.head(50), labels.head(50), strict=True)
        if label
    ]
    return sum(found) > 0.8 * len(found)


def _are_amounts(cells: pd.Series) -> bool:
    distinct = pd.Series(cells.unique()).str.replace(r"[,%\s]", "", regex=True)
    numbers = pd.to_numeric(distinct[~distinct.isin(["", "NA"])], errors="coerce")
    return len(numbers) > 0 and bool((numbers >= 0).all())


def _could_split_a_tally(heading: str, cells: pd.Series) -> bool:
    """Labels can, and measurements cannot."""
    is_named = _kind(heading) in ("participant", "item")
    return is_named or cells.nunique() <= _FEW_LEVELS or not _are_amounts(cells)


def _is_decided_by(labels: pd.Series, design: pd.DataFrame) -> bool:
    """Whether rows repeat the `design`, and have the same label wherever they do."""
    distinct = len(design.drop_duplicates())
    return len(design.assign(label=labels).drop_duplicates()) == distinct <= len(design) / 2
