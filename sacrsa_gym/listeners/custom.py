"""Users' own listeners, asked once and checked."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from sacrsa_gym import checks
from sacrsa_gym.games import Game, as_game
from sacrsa_gym.listeners.listener import LearningRule, Listener, Partner
from sacrsa_gym.probability import Floats, normalise

ROUNDING = 0.02  # Admits a row typed as 0.33, 0.33, 0.33.


@dataclass(frozen=True)
class Custom(Listener):
    """A table, a labelled table, or a callable that returns either."""

    source: Callable[[Game], Any] | Any

    def __post_init__(self) -> None:
        if callable(self.source):
            checks.callable_with("listener", self.source, "game")
        elif hasattr(self.source, "listener_table"):
            raise ValueError(
                "listener is an agent. Pass its listener: pair.listener() from a signalling "
                "game, or else agent.listener_table()."
            )
        elif self.source is None:
            raise ValueError("listener must be a name, a dict, a table or a function, not None.")

    def partners(self, game: Game, expected: Floats | None) -> list[Partner]:
        table = checked_table(self.source(game) if callable(self.source) else self.source, game)
        if expected is not None:
            # A bare table does not say how often it expects each word; the lexicon stands in.
            table = normalise(expected.T @ (table * (game.truth @ game.prior)[:, None]))
        rule = getattr(self.source, "learn", None)
        return [Partner(table, learn=partial(_checked_learning, rule) if callable(rule) else None)]


def listener_table_of(agent: Any, game: Game) -> Floats:
    """An agent's `listener_table()`, `[..., utterance, meaning]`, in the game's order."""
    name = "listener_table()"
    table = checks.by_label(agent.listener_table(), game.utterances, game.meanings, name)
    return checks.floats(name, table)


def checked_table(answer: Any, game: Game) -> Floats:
    """A listener's answer as `[utterance, meaning]`, each row summing to 1 or all zero."""
    if isinstance(answer, Game) or hasattr(answer, "columns"):
        answer = _by_label(as_game(answer), game)
    answer = checks.by_label(answer, game.utterances, game.meanings)  # A list of series.
    table = checks.numbers("The listener's table", answer, low=0)
    if table.shape != game.truth.shape:
        raise ValueError(
            f"The listener's table must have shape {game.truth.shape}, [utterance, meaning]; "
            f"it has {table.shape}."
        )
    totals = table.sum(axis=1)
    wrong = (np.abs(totals - 1) > ROUNDING) & (totals > 0)
    if wrong.any():
        row = wrong.argmax()
        raise ValueError(
            f"The listener's row for {game.utterances[row]!r} sums to {totals[row]:g}. Each row "
            "must sum to 1 over the meanings; sacrsa_gym.normalise(weights) makes it so."
        )
    return normalise(table)


def _by_label(table: Game, game: Game) -> Floats:
    where = "the listener's table"
    rows = checks.positions("utterance", game.utterances, table.utterances, where)
    columns = checks.positions("meaning", game.meanings, table.meanings, where)
    return table.truth[np.ix_(rows, columns)]


def _checked_learning(rule: LearningRule, weights: Floats, counts: Floats) -> Floats:
    learned = checks.numbers("What the listener's learn() returned", rule(weights, counts), low=0)
    if learned.shape != counts.shape:
        raise ValueError(
            f"The listener's learn() must return the shape that it is given, {counts.shape}; "
            f"it returned {learned.shape}."
        )
    return learned
