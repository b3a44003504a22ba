"""A game as JSON or a dict: the arguments of `Game`, or `{utterance: {meaning: value}}`."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from sacrsa_gym import checks
from sacrsa_gym.games.headings import names_weights, suspected_weights
from sacrsa_gym.games.limits import check_size
from sacrsa_gym.tables.numbers import NumberReader

FORMAT, VERSION = "sacrsa-game", 1

_NEST_THE_LEXICON = (
    'looks like a prior or costs. Write {"truth": lexicon, "prior": {...}, "costs": {...}}. '
    'Inside "truth", every key is a label.'
)
_ARGUMENTS = ("truth", "prior", "costs", "utterances", "meanings")


def read_document(document: object) -> dict[str, Any]:
    """The arguments of `Game` in either form."""
    if not isinstance(document, Mapping) or not document:
        raise ValueError('A game must be {"truth": [[...]], ...} or {utterance: {meaning: value}}.')
    if _is_lexicon(document) and not _is_lexicon(document.get("truth")):
        return _read_bare_lexicon(document)
    if "truth" in document or "version" in document or document.keys() <= set(_ARGUMENTS):
        return _read_arguments(dict(document))
    _refuse_named_weights(document)
    key = next(key for key, value in document.items() if not isinstance(value, Mapping))
    raise ValueError(f'{key!r} must hold {{meaning: value}}, or the game needs a "truth" table.')


def _read_arguments(game: dict[str, Any]) -> dict[str, Any]:
    """Here `truth` may be a lexicon."""
    checks.one_of("format", game.pop("format", FORMAT), [FORMAT])
    if (version := checks.integer("version", game.pop("version", VERSION), low=1)) > VERSION:
        raise ValueError(
            f"The game has format version {version}, and this sacrsa reads up to version "
            f"{VERSION}. Upgrade sacrsa."
        )
    for name in game:
        checks.one_of("game setting", name, _ARGUMENTS)
    if "truth" not in game:
        raise ValueError('The game needs a "truth" table.')
    if _is_lexicon(game["truth"]):
        if "utterances" in game or "meanings" in game:
            raise ValueError("truth has its own labels. Leave out utterances and meanings.")
        game |= _read_lexicon(game["truth"])
    return game


def _read_bare_lexicon(lexicon: Mapping[Any, Any]) -> dict[str, Any]:
    """Refuse one in which a prior or costs would pass for an utterance or a meaning."""
    _refuse_named_weights(lexicon)  # First, since their numbers may be refused as truth values.
    game = _read_lexicon(lexicon)
    _refuse_named_weights(game["meanings"])
    for side, truth in ("utterances", game["truth"]), ("meanings", game["truth"].T):
        if suspect := suspected_weights(game[side], truth, may_be_prior=side == "utterances"):
            raise ValueError(f"{suspect!r} {_NEST_THE_LEXICON}")
    return game


def _read_lexicon(lexicon: Mapping[Any, Any]) -> dict[str, Any]:
    """Missing pairs are false. Meanings keep the order in which they first appear."""
    meanings = list(dict.fromkeys(str(label) for row in lexicon.values() for label in row))
    check_size(len(lexicon), len(meanings))
    column_of = {meaning: column for column, meaning in enumerate(meanings)}
    truth = np.zeros((len(lexicon), len(meanings)))
    for row, (utterance, entries) in enumerate(lexicon.items()):
        values = NumberReader().truth_values(
            list(entries.values()), _error_in(repr(utterance), entries)
        )
        truth[row, [column_of[str(meaning)] for meaning in entries]] = values
    return {"truth": truth, "utterances": list(map(str, lexicon)), "meanings": meanings}


def read_weights(
    name: str, entries: Mapping[Any, Any], labels: Iterable[str], missing: float | None
) -> list[Any]:
    """The weights in the order of `labels`. One that is left out is `missing`, or else refused."""
    weights = dict.fromkeys(labels, missing)
    numbers = NumberReader().read(list(entries.values()), _error_in(name, entries), blank=0)
    for label, weight in zip(entries, numbers, strict=True):
        weights[checks.one_of(f"label in {name}", str(label), weights)] = weight
    if absent := [label for label, weight in weights.items() if weight is None]:
        raise ValueError(f"{name} has no weight for {absent[0]!r}. Give it one.")
    return list(weights.values())


def _is_lexicon(value: object) -> bool:
    rows = value.values() if isinstance(value, Mapping) else ()
    return bool(rows) and all(isinstance(row, Mapping) for row in rows)


def _refuse_named_weights(labels: Iterable[object]) -> None:
    if label := next(filter(names_weights, map(str, labels)), None):
        raise ValueError(f"{label!r} {_NEST_THE_LEXICON}")


def _error_in(name: str, entries: Mapping[Any, Any]) -> Callable[[int, str], ValueError]:
    return lambda index, problem: ValueError(f"{name}, {str([*entries][index])!r}: {problem}")
