"""What the scores ask of a speaker, a listener and a pair, and plain tables in those roles."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np

from sacrsa_gym import checks
from sacrsa_gym.probability import Floats, Ints
from sacrsa_gym.signalling.game import SignallingGame

MOST_EXACT_CELLS = 10_000_000
CELLS_OF_A_SEARCH = 50  # Summing over distractors takes about this many times as long.


class SpeakerPlayer(Protocol):
    def table(self) -> Floats:
        """`[meaning, message]`, in the order of `game.meanings` and `game.messages.all`."""

    def speak(self, meanings: Ints, rng: np.random.Generator | None = None) -> Ints:
        """A message for each meaning's index: drawn, or with no `rng` the likeliest."""


class ListenerPlayer(Protocol):
    def table(self) -> Floats:
        """`[message, meaning]`."""

    def listen(self, messages: Ints, candidates: Ints) -> Floats:
        """For each of `messages[message, position]`, its belief in each of its candidates."""

    def guess(self, messages: Ints) -> Ints:
        """The index of each message's likeliest meaning."""


class Players(NamedTuple):
    """The players of one run. A lone pair is a population with one of each."""

    speakers: Sequence[Any]
    listeners: Sequence[Any]

    def tables(self) -> tuple[list[Floats], list[Floats]]:
        """The table of each speaker, and of each listener."""
        return [one.table() for one in self.speakers], [one.table() for one in self.listeners]


@runtime_checkable
class Trained(Protocol):
    """An agent that has learned the game, such as `SACRSA`."""

    game: SignallingGame
    run_axis: tuple[int, ...]

    def populations(self) -> Sequence[Players]:
        """The `SpeakerPlayer`s and `ListenerPlayer`s of each run."""


@dataclass(frozen=True)
class TablePlayer:
    """A speaker or a listener that is only its table. It is scored exactly at any size."""

    rows: Floats

    def table(self) -> Floats:
        return self.rows


def is_small(game: SignallingGame) -> bool:
    """Whether there are few enough meanings × messages to sum over them all."""
    cells = len(game.meanings) * game.messages.count
    return cells * (CELLS_OF_A_SEARCH if game.distractors else 1) <= MOST_EXACT_CELLS


def populations_of(game: SignallingGame, pair: Any) -> tuple[Sequence[Players], tuple[int, ...]]:
    """The players of each run of an agent or of two tables, and the shape that the runs make."""
    if isinstance(pair, Trained):
        game.check_form(pair.game.form())
        return pair.populations(), pair.run_axis
    is_two = isinstance(pair, tuple | list) and len(pair) == 2
    if not is_two or any(hasattr(side, "table") for side in pair):
        raise ValueError(
            "pair must be SACRSA trained on a signalling game, or two tables: "
            "(speaker[meaning, message], listener[message, meaning]). A trained "
            " speaker or listener gives its own with table()."
        )
    shape = (len(game.meanings), game.messages.count)
    speakers = checks.distributions("speaker", pair[0], shape, "[meaning, message]")
    listeners = checks.distributions("listener", pair[1], shape[::-1], "[message, meaning]")
    run_axis = speakers.shape[:-2]
    if listeners.shape[:-2] != run_axis:
        raise ValueError(
            f"speaker and listener must have the same runs in front; their shapes are "
            f"{speakers.shape} and {listeners.shape}."
        )
    runs = np.ndindex(run_axis)
    return [
        Players([TablePlayer(speakers[run])], [TablePlayer(listeners[run])]) for run in runs
    ], run_axis
