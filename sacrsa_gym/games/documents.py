"""A game as JSON or a dict: the arguments of `Game`, or `{utterance: {meaning: value}}`."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from sacrsa_gym import checks
from sacrsa_gym.games.headings import names_weights, suspected_weights
from sacrsa_gym.games.limits import check_size
from sacrsa_gym.probability import Floats
from sacrsa_gym.tables.json_records import unique_keys
from sacrsa_gym.tables.numbers import NumberReader

FORMAT, VERSION = "sacrsa-game", 1

_NEST_THE_LEXICON = (
    'looks like a prior or costs. Write {"truth": lexicon, "prior": {...}, "costs": {...}}. '
    'Inside "truth", every key is a label.'
)
_ARGUMENTS = ("truth", "prior", "costs", "utterances", "meanings")


class _Packed(NamedTuple):
    """A large JSON object of numbers, in a third of the memory that a dict would take."""

    labels: tuple[str, ...]
    numbers: Floats


def read_document(document: object) -> dict[str, Any]:
    """The arguments of `Game` in either form."""
    if not isinstance(document, Mapping) or not document:
        raise ValueError('A game must be {"truth": [[...]], ...} or {utterance: {meaning: value}}.')
    if "truth" not in document and not document.keys() <= set(_ARGUMENTS):
        _refuse_named_weights(map(str, document))  # Before their numbers are refused.
    if _is_lexicon(document) and not _is_lexicon(document.get("truth")):
        return _without_weights(_read_lexicon(document))
    game = dict(document)
    if "truth" in game or "version" in game:
        checks.one_of("format", game.pop("format", FORMAT), [FORMAT])
        if (version := checks.integer("version", game.pop("version", VERSION), low=1)) > VERSION:
            raise ValueError(
                f"The game has format version {version}, and this sacrsa reads up to version "
                f"{VERSION}. Upgrade sacrsa."
            )
    elif not game.keys() <= set(_ARGUMENTS):
        key = next(key for key, value in game.items() if not _is_object(value))
        raise ValueError(
            f'{key!r} must hold {{meaning: value}}, or the game needs a "truth" table.'
        )
    for name in game:
        checks.one_of("game setting", name, _ARGUMENTS)
    if "truth" not in game:
        raise ValueError('The game needs a "truth" table.')
    if _is_lexicon(game["truth"]):
        if game.keys() & {"utterances", "meanings"}:
            raise ValueError("truth has its own labels. Leave out utterances and meanings.")
        game |= _read_lexicon(game["truth"])
    for name, side, missing in (("prior", "meanings", None), ("costs", "utterances", 0.0)):
        if _is_object(game.get(name)) and isinstance(game.get(side), list):
            game[name] = _by_label(name, game[name], game[side], missing)
    return game


def read_object(pairs: list[tuple[str, Any]]) -> dict[str, Any] | _Packed:
    """A JSON object, packed if it is a long row of numbers."""
    entries = unique_keys(pairs)
    if len(entries) > 100 and set(map(type, entries.values())) <= {int, float, bool}:
        return _Packed(tuple(entries), np.fromiter(entries.values(), np.float64))
    return entries


def _is_object(value: object) -> bool:
    return isinstance(value, Mapping | _Packed)


def _is_lexicon(value: object) -> bool:
    return isinstance(value, Mapping) and bool(value) and all(map(_is_object, value.values()))


def _labels(entries: Mapping[Any, Any] | _Packed) -> Sequence[str]:
    return entries.labels if isinstance(entries, _Packed) else list(map(str, entries))


def _numbers(name: str, entries: Mapping[Any, Any] | _Packed, high: float) -> Floats:
    return NumberReader().read(
        entries.numbers.tolist() if isinstance(entries, _Packed) else list(entries.values()),
        lambda index, problem: ValueError(f"{name}, {_labels(entries)[index]!r}: {problem}"),
        low=0,
        high=high,
        blank=0,
    )


def _read_lexicon(lexicon: Mapping[Any, Any]) -> dict[str, Any]:
    """Missing pairs are false. Meanings keep the order in which they first appear."""
    meanings: dict[str, int] = {}
    columns, previous = [], None
    for entries in lexicon.values():
        if (labels := _labels(entries)) != previous:  # Full rows share their labels.
            indices = np.array([meanings.setdefault(label, len(meanings)) for label in labels], int)
            check_size(len(lexicon), len(meanings))
        columns.append(indices)
        previous = labels
    truth = np.zeros((len(lexicon), len(meanings)))
    for row, indices, (utterance, entries) in zip(truth, columns, lexicon.items(), strict=True):
        row[indices] = _numbers(repr(utterance), entries, high=1)
    return {"truth": truth, "utterances": list(lexicon), "meanings": list(meanings)}


def _without_weights(game: dict[str, Any]) -> dict[str, Any]:
    """Refuse a bare lexicon in which a prior or costs would pass for an utterance or a meaning."""
    for side, truth in (("utterances", game["truth"]), ("meanings", game["truth"].T)):
        labels = list(map(str, game[side]))
        _refuse_named_weights(labels)
        suspect = suspected_weights(labels, truth, may_be_prior=side == "utterances")
        if suspect is not None:
            raise ValueError(f"{labels[suspect]!r} {_NEST_THE_LEXICON}")
    return game


def _refuse_named_weights(labels: Iterable[str]) -> None:
    if label := next(filter(names_weights, labels), None):
        raise ValueError(f"{label!r} {_NEST_THE_LEXICON}")


def _by_label(name: str, entries: Any, labels: list[Any], missing: float | None) -> list[Any]:
    weights = dict.fromkeys(map(str, labels), missing)
    for label, weight in zip(_labels(entries), _numbers(name, entries, np.inf), strict=True):
        weights[checks.one_of(f"label in {name}", label, weights)] = weight
    if absent := [label for label, weight in weights.items() if weight is None]:
        raise ValueError(f"{name} has no weight for {absent[0]!r}. Give it one.")
    return list(weights.values())
