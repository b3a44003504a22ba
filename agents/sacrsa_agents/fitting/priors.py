"""A prior over meanings for each condition."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from sacrsa_agents.fitting.trials import Trials, unknown
from sacrsa_gym import checks
from sacrsa_gym.games import Game
from sacrsa_gym.probability import Floats
from sacrsa_gym.tables import TableLike, names_file, read_columns

Priors: TypeAlias = "Mapping[Any, Any] | TableLike"


def priors_of(
    priors: Priors, trials: Trials, conditions: Iterable[str], games: Sequence[Game]
) -> list[Floats]:
    """The prior in each of the `conditions`, over the meanings of its one of the `games`."""
    if "condition" not in trials.headings:
        raise ValueError(
            "priors are given by condition, but the data have no 'condition' column. "
            "Add one, or give the game itself a prior."
        )
    if not isinstance(priors, Mapping) or names_file(priors):
        meanings = {meaning for game in games for meaning in game.meanings}
        try:
            priors = _read_table(priors, trials.headings["condition"][0], meanings)
        except ValueError as error:
            raise ValueError(f"priors: {error}") from None
    by_name = {str(condition): weights for condition, weights in priors.items()}
    return [_prior(game, by_name, name) for game, name in zip(games, conditions, strict=True)]


def _prior(game: Game, priors: Mapping[str, Any], condition: str) -> Floats:
    if condition not in priors:
        raise ValueError(f"priors: {unknown('condition', condition, priors)}")
    try:
        weights = priors[condition]
        if hasattr(weights, "items"):  # A dict or a pandas Series.
            by_meaning = {str(meaning): weight for meaning, weight in weights.items()}
            for meaning in game.meanings:
                if meaning not in by_meaning:
                    raise ValueError(f"Give the meaning {meaning!r} a weight; 0 is allowed.")
            weights = [by_meaning[meaning] for meaning in game.meanings]
        return game.replace(prior=checks.numbers("prior", weights, low=0)).prior
    except ValueError as error:
        raise ValueError(f"priors, condition {condition!r}: {error}") from None


def _read_table(source: TableLike, column: str, meanings: set[str]) -> dict[str, dict[str, float]]:
    """A table with a row for each condition and a column for each meaning.

    The conditions are headed "condition", or `column` as they are in the trials.
    """
    table = read_columns(source, (column, "condition"))
    present = sorted(meaning for meaning in meanings if meaning.casefold() in table)
    values = [table.numbers(meaning.casefold(), low=0, blank=np.nan) for meaning in present]
    priors: dict[str, dict[str, float]] = {}
    for row, condition in enumerate(table.labels(column)):
        weights = {m: v[row] for m, v in zip(present, values, strict=True) if not np.isnan(v[row])}
        if priors.setdefault(condition, weights) != weights:
            raise table.error(row, column, f"{condition!r} already has another prior. Keep one.")
    return priors
