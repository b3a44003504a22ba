"""What a heading says: which side of the game it names, and whether it may stand over weights."""

import re
from collections.abc import Sequence

import numpy as np

from sacrsa_gym.probability import Floats
from sacrsa_gym.tables.labels import is_error_value

PRIOR, COST, TOTAL = {"prior", "priors"}, {"cost", "costs"}, {"total", "totals", "sum"}

# These two sets are part of the saved format. To change them would change how old files read.
_WEIGHT_KEYWORDS = {
    *(*PRIOR, "prior probability", "prior probabilities", "prior prob", "p(m)", "p(meaning)"),
    *(*COST, "utterance cost", "utterance costs", "cost(u)", "c(u)"),
}
_KEYWORDS = _WEIGHT_KEYWORDS | TOTAL | {"utterance", "utterances", "meaning", "meanings"}

# The rest only guess at what people write, and may grow. Words are in the singular.
_EITHER_SIDE = {"item", "stimulus", "stimuli"}
_SIDES = {
    "utterance": {
        *("utterance", "word", "message", "expression", "sentence", "phrase", "signal", "term"),
    },
    "meaning": {
        *("meaning", "object", "referent", "state", "world", "target", "thing", "entity", "obj"),
        *("entities", "concept", "situation", "picture", "image", "scene", "interpretation"),
        *("denotation", *_EITHER_SIDE),
    },
}
_WEIGHTS = {
    *("prior", "cost", "p", "pr", "prob", "probability", "probabilities", "likelihood", "chance"),
    *("weight", "freq", "frequency", "frequencies", "rate", "baserate", "salience", "saliency"),
    *("proportion", "penalty", "effort", "price", "length", "len", "complexity", "syllable"),
}
# Words that add nothing to a heading, as in "object_id" or "log base rate".
_FILLERS = {"id", "name", "label", "of", "the", "per", "log", "base", "relative", "n", "u", "m"}
_QUALIFIER = re.compile(r" ?:\Z| \([^()]*\)\Z")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*")
_RUN_TOGETHER = re.compile(r"(?<=[a-z]{3})(?=(cost|prior)s?\b)|(?<=prior)(?=prob|weight|dist)")
_NOTATION = re.compile(r"(p|pr|c)[(\[](m|u|w|s|o|meaning|utterance|object|state|world)[)\]]")


def keyword(heading: str) -> str:
    """A heading without its case, colon or unit: "Cost (syllables)" is "cost"."""
    return _QUALIFIER.sub("", heading.casefold())


def side_of(heading: str) -> str | None:
    """The side that a heading names, if any: "Words" is "utterance", "object_id" is "meaning"."""
    if heading.startswith("'"):
        return None
    words = set(_words(keyword(heading) if "(" in heading else heading)) - _FILLERS
    return next((side for side, names in _SIDES.items() if words and words <= names), None)


def sides_of(corner: str) -> tuple[str | None, str | None]:
    r"""What a corner calls the rows and the columns, as in "meaning \ utterance"."""
    rows, columns, *_ = *re.split(r"[\\/]", corner), ""
    return side_of(rows), side_of(columns)


def is_unclear(corner: str) -> bool:
    """Whether a corner, such as "item" or "true in world", only hints that rows are meanings."""
    rows, columns = sides_of(corner)
    hints = [word for word in _words(corner) if side_of(word)]
    if columns or not hints or side_of(hints[0]) == "utterance":
        return False
    return rows is None or set(hints) <= _EITHER_SIDE


def names_weights(label: str) -> bool:
    """Whether a label, such as "prior_prob" or "P(m)", says only that it is a prior or costs."""
    if label.startswith("'"):
        return False
    words = set(_words(label))
    if words & {"prior", "cost"} and _are_all_for_weights(words):
        return True
    return keyword(label) in _WEIGHT_KEYWORDS or bool(_NOTATION.fullmatch(label.casefold()))


def is_keyword(label: str) -> bool:
    """Whether `label` has an apostrophe before it in a saved file."""
    return keyword(label) in _KEYWORDS


def is_reserved(label: str) -> bool:
    """Whether `label` needs an apostrophe before it in any other table."""
    return is_keyword(label) or names_weights(label) or is_error_value(label)


def suspected_weights(labels: Sequence[str], truth: Floats, may_be_prior: bool) -> str | None:
    """The label of a row of `truth` that may well be a prior or costs, if there is one.

    Either the label has a word for weights, or the row is the last, the only graded one, and a
    distribution.
    """
    if len(labels) < 2:
        return None
    is_graded = np.asarray(((truth > 0) & (truth < 1)).any(axis=1))
    is_alone = is_graded & (is_graded.sum() == 1)
    for row in sorted({0, 1, len(labels) - 2, len(labels) - 1}):  # Weights stand at an edge.
        if _hints_at_weights(labels[row], labels, is_graded[row], is_alone[row]):
            return labels[row]
    if not (may_be_prior and is_alone[-1]):
        return None
    is_distribution = np.isclose(truth.sum(axis=1), 1, atol=0.011)  # Admits 0.33, 0.33, 0.33.
    is_uneven = truth[-1].min() > 0 and np.ptp(truth[-1]) > 0
    is_prior = is_distribution[-1] and is_uneven and not is_distribution.all()
    return labels[-1] if is_prior else None


def _hints_at_weights(label: str, labels: Sequence[str], is_graded: bool, is_alone: bool) -> bool:
    """The plainer the label, the less its row must show. `is_alone`: no other row is graded."""
    words = _words(label)
    hints = _WEIGHTS.intersection(words)
    if not hints or len(words) > 4 or names_weights(label):  # The last is refused, or was marked.
        return False
    if sum(not hints.isdisjoint(_words(other)) for other in labels) > len(labels) / 2:
        return False  # "low cost" beside "high cost" is a label.
    is_identifier = " " not in label
    if hints & {"prior", "cost"}:
        return is_graded or is_identifier or words[-1] in ("prior", "cost")
    return is_alone or (is_graded and (is_identifier or _are_all_for_weights(set(words))))


def _are_all_for_weights(words: set[str]) -> bool:
    return not words.difference(_WEIGHTS, _FILLERS, *_SIDES.values())


def _words(heading: str) -> list[str]:
    """The words of "priorProb", "utterance_costs", "wordcost" or "Base rate", in the singular."""
    words = map(str.casefold, _WORD.findall(_RUN_TOGETHER.sub(" ", heading)))
    return [word if word.endswith(("ies", "us")) else word.removesuffix("s") for word in words]
