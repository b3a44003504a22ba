"""The game of each condition, with that condition's prior."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from sacrsa_gym import checks
from sacrsa_gym.games import Game
from sacrsa_gym.tables import TableLike, read_columns

Priors: TypeAlias = "Mapping[Any, Any] | TableLike"


def games_by_condition(
    trials: pd.DataFrame, games: Mapping[str, Game], priors: "Priors | None", column: str
) -> dict[tuple[str, str], Game]:
    """A game for each pair of a game's name and a condition. `column` names the conditions."""
    pairs = dict.fromkeys(zip(trials["game"].tolist(), trials["condition"].tolist(), strict=True))
    if priors is None:
        return {pair: games[pair[0]] for pair in pairs}
    if not all(condition for _, condition in pairs):
        raise ValueError(
            f"priors are given by condition, but the data have no {column!r} column. "
            "Add one, or give the game itself a prior."
        )
    if not isinstance(priors, Mapping):
        meanings = {meaning for name, _ in pairs for meaning in games[name].meanings}
        priors = _read(priors, column, meanings)
    by_name = {str(condition): weights for condition, weights in priors.items()}
    return {pair: _with_prior(games[pair[0]], by_name, pair[1]) for pair in pairs}


def _with_prior(game: Game, priors: Mapping[str, Any], condition: str) -> Game:
    try:
        weights = priors[checks.one_of("condition", condition, priors)]
        if hasattr(weights, "items"):  # A dict or a pandas Series.
            by_meaning = {str(meaning): weight for meaning, weight in weights.items()}
            for meaning in game.meanings:
                if meaning not in by_meaning:
                    raise ValueError(f"Give the meaning {meaning!r} a weight; 0 is allowed.")
            weights = [by_meaning[meaning] for meaning in game.meanings]
        return game.replace(prior=checks.numbers("prior", weights, low=0))
    except ValueError as error:
        raise ValueError(f"priors, condition {condition!r}: {error}") from None


def _read(source: TableLike, column: str, meanings: set[str]) -> dict[str, dict[str, float]]:
    """A table with a row for each condition and a column for each meaning."""
    table = read_columns(source, column)
    present = sorted(meaning for meaning in meanings if meaning.casefold() in table)
    values = [table.numbers(meaning.casefold(), low=0, blank=np.nan) for meaning in present]
    priors: dict[str, dict[str, float]] = {}
    for row, condition in enumerate(table.labels(column)):
        weights = {m: v[row] for m, v in zip(present, values, strict=True) if not np.isnan(v[row])}
        if priors.setdefault(condition, weights) != weights:
            raise table.error(row, column, f"{condition!r} already has another prior. Keep one.")
    return priors
