"""What a heading says: which side of the game it names, and whether it may stand over weights."""

import re
from collections.abc import Sequence

import numpy as np

from sacrsa_gym.probability import Floats
from sacrsa_gym.tables.labels import keyword

PRIOR, COST, TOTAL = {"prior", "priors"}, {"cost", "costs"}, {"total", "totals", "sum"}
EITHER_SIDE = {"item", "items", "stimulus", "stimuli"}  # Unless the other side is named too.

_SIDES = {
    "utterance": {
        *("utterance", "word", "message", "expression", "sentence", "phrase", "signal", "term"),
    },
    "meaning": {
        *("meaning", "object", "referent", "state", "world", "target", "item", "thing", "entity"),
        *("entities", "concept", "situation", "stimulus", "stimuli", "picture", "image", "scene"),
        *("interpretation", "denotation", "obj"),
    },
}
_WEIGHTS = {
    *("prior", "cost", "p", "pr", "prob", "probability", "probabilities", "likelihood", "chance"),
    *("weight", "freq", "frequency", "frequencies", "rate", "baserate", "salience", "saliency"),
    *("proportion", "penalty", "effort", "price", "length", "len", "complexity", "syllable"),
}
_FILLERS = {"id", "name", "label", "of", "the", "per", "log", "u", "m"}
_WORD = re.compile(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*")
_NOTATION = re.compile(r"(p|pr|c)\((m|u|w|s|meaning|utterance|object|state|world)\)")


def _words(heading: str) -> set[str]:
    """The words of "priorProb", "utterance_costs" or "Base rate", in the singular."""
    words = map(str.casefold, _WORD.findall(heading))
    known = _WEIGHTS | _SIDES["meaning"]
    return {word if word in known else word.removesuffix("s") for word in words}


def side_of(heading: str) -> str | None:
    """The side that a heading names, if any: "Words" is "utterance", "object_id" is "meaning"."""
    if heading.startswith("'"):
        return None
    words = _words(keyword(heading) if "(" in heading else heading) - _FILLERS
    return next((side for side, names in _SIDES.items() if words and words <= names), None)


def sides_of(corner: str) -> tuple[str | None, str | None]:
    r"""What a corner calls the rows and the columns, as in "meaning \ utterance"."""
    rows, columns, *_ = *re.split(r"[\\/]", corner), ""
    return side_of(rows), side_of(columns)


def names_weights(label: str) -> bool:
    """Whether a label, such as "prior_prob" or "P(m)", says only that it is a prior or costs."""
    if label.startswith("'"):
        return False
    words = _words(label)
    others = words.difference(_WEIGHTS, _FILLERS, *_SIDES.values())
    is_plain = bool(words & {"prior", "cost"}) and not others
    return is_plain or keyword(label) in PRIOR | COST or bool(_NOTATION.fullmatch(label.casefold()))


def is_reserved(label: str) -> bool:
    """Whether `label` needs an apostrophe before it to be read as an utterance or a meaning."""
    sides = {"utterance", "utterances", "meaning", "meanings"}
    return keyword(label) in TOTAL | sides or names_weights(label)


def suspected_weights(labels: Sequence[str], truth: Floats, may_be_prior: bool) -> int | None:
    """The row of `truth` that may well be a prior or costs under another name, if there is one.

    Its label alone has a word for weights, or its numbers alone are a distribution.
    """
    if len(labels) < 2:
        return None
    is_graded = np.asarray(((truth > 0) & (truth < 1)).any(axis=1))
    for row in {0, 1, len(labels) - 2, len(labels) - 1}:  # Weights stand at a table's edge.
        words = _words(labels[row])
        own = words & _WEIGHTS if len(words) <= 4 and not names_weights(labels[row]) else set()
        if own:  # "low cost" beside "high cost" is a label.
            own -= set().union(*map(_words, [*labels[:row], *labels[row + 1 :]]))
        is_identifier = " " not in labels[row] and len(words) > 1
        if own and (is_graded[row] or (is_identifier and own & {"prior", "cost"})):
            return row
    if not may_be_prior:
        return None
    is_distribution = np.isclose(truth.sum(axis=1), 1, atol=0.011)  # Admits 0.33, 0.33, 0.33.
    stands_apart = is_graded[-1] and not is_graded[:-1].any() and not is_distribution.all()
    is_uneven = truth[-1].min() > 0 and np.ptp(truth[-1]) > 0
    return len(labels) - 1 if stands_apart and is_distribution[-1] and is_uneven else None
