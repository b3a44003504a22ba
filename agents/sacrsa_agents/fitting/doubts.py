"""Columns of a table of trials that have no role, and may need one.

To ignore counts, participants or scenes would change the estimates or their intervals in silence.
"""

import re
from collections.abc import Collection

import pandas as pd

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
_FEW = 10  # A factor of the design seldom has more levels.


def ask_about(source: str, others: pd.DataFrame, trials: pd.DataFrame, roles: set[str]) -> None:
    """Refuse the `trials` if one of the `others`, all text, could fill one of the open `roles`."""
    for role, could_be, holds, otherwise in (
        ("count", _could_be_counts, "how many chose each answer", "each row is one trial"),
        ("scene", _could_be_scenes, "the objects present", "all meanings are always present"),
        ("alternatives", _could_be_alternatives, "what could be said", "anything could"),
        ("distractors", _could_be_distractors, "what else was present", "no column does"),
        ("participant", _could_be_participants, "who chose", "no column does"),
    ):
        names = [str(x) for x in others if role in roles and could_be(str(x), others, trials)]
        if names:
            name = min(names, key=lambda name: _kind(name) != role)
            raise ValueError(
                f"{source} has no {role!r} column, but has {', '.join(map(repr, names))}. "
                f"If one says {holds}, map it with {role}={name}. If {otherwise}, say so with "
                f"columns={{{role!r}: None}}, or --column {role}= on the command line."
            )


def _kind(heading: str) -> str | None:
    return next((kind for kind, pattern in _KINDS if re.search(pattern, heading)), None)


def _could_be_counts(name: str, others: pd.DataFrame, trials: pd.DataFrame) -> bool:
    """Numbers of at least 0, in a table that may be a tally since answers have few rows each."""
    kind = _kind(name)
    says_how_many = re.search(_WORD(_COUNT) + "|(participant|subject|worker)s$", name)
    if not ((kind in ("count", None) or says_how_many) and _is_amounts(others[name])):
        return False
    if kind == "count":
        return True
    splits = [x for x in others if x != name and _could_split_a_tally(str(x), others[x])]
    answers = pd.concat([trials, others[splits]], axis=1)
    is_said = trials["task"] == "production"
    questions = trials.assign(
        utterance=trials["utterance"].mask(is_said), meaning=trials["meaning"].where(is_said)
    )
    is_asked_once = trials["participant"].nunique() > 1 and questions.duplicated().mean() < 0.1
    return answers.duplicated().mean() <= 0.5 and not is_asked_once


def _could_be_participants(name: str, others: pd.DataFrame, trials: pd.DataFrame) -> bool:
    """Labels that group the rows, and not by what people were shown or what they chose."""
    labels = others[name]
    sizes = labels.value_counts()
    if len(sizes) == 1 or (len(sizes) == len(labels) and (trials["count"] <= 1).all()):
        return False
    if kind := _kind(name):
        return kind == "participant"
    is_measured = sizes.index.str.fullmatch(r"-?\d*[.,]\d+(e.*)?").any()
    if is_measured or not 3 <= len(sizes) <= len(labels) / 2 or (labels == "").mean() > 0.1:
        return False
    # A few people have their rows together, or as many each. A factor drawn by chance has neither.
    is_in_runs = (labels != labels.shift()).mean() < 0.25
    if len(sizes) <= _FEW and not is_in_runs and sizes.max() - sizes.min() > 1:
        return False
    designs = [[role] for role in trials if role != "count"] + [["game", "condition", "scene"]]
    return not any(_follows(labels, trials[design]) for design in designs)


def _could_be_scenes(name: str, others: pd.DataFrame, trials: pd.DataFrame) -> bool:
    return _lists(others[name], trials["meaning"])


def _could_be_alternatives(name: str, others: pd.DataFrame, trials: pd.DataFrame) -> bool:
    return _lists(others[name], trials["utterance"])


def _could_be_distractors(name: str, others: pd.DataFrame, trials: pd.DataFrame) -> bool:
    """Meanings, which are seldom the row's own. A listener's target mostly is."""
    cells, meanings = others[name], trials["meaning"]
    if name == "target" or _is_amounts(cells):
        return False
    is_meaning = cells.isin(set(meanings) - {""})
    return is_meaning.mean() > 0.5 and (cells == meanings).mean() < 0.5


def _lists(cells: Collection[str], labels: Collection[str]) -> bool:
    """Whether most of the first cells list their row's label, among others."""
    found = [
        cell != label and label in re.split(r"""['"\s]*[|,;\[\]]['"\s]*""", cell)
        for cell, label, _ in zip(cells, labels, range(50), strict=False)
        if label
    ]
    return sum(found) > 0.8 * len(found)


def _is_amounts(labels: pd.Series) -> bool:
    distinct = pd.Series(labels.unique()).str.replace(r"[,%\s]", "", regex=True)
    numbers = pd.to_numeric(distinct[~distinct.isin(["", "NA"])], errors="coerce")
    return len(numbers) > 0 and bool((numbers >= 0).all())


def _could_split_a_tally(heading: str, cells: pd.Series) -> bool:
    """Labels can, and measurements cannot."""
    is_named = _kind(heading) in ("participant", "item")
    return is_named or cells.nunique() <= _FEW or not _is_amounts(cells)


def _follows(labels: pd.Series, design: pd.DataFrame) -> bool:
    """Whether rows repeat the `design`, and have the same label wherever they do."""
    distinct, with_labels = (len(x.drop_duplicates()) for x in (design, design.assign(_=labels)))
    return distinct == with_labels <= len(design) / 2
