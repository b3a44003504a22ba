"""What the scores ask of a trained speaker, listener and pair. `SACRSA` provides all three."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

import numpy as np

from sacrsa_gym.probability import Floats, Ints
from sacrsa_gym.signalling.game import SignallingGame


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


Population = tuple[Sequence[SpeakerPlayer], Sequence[ListenerPlayer]]
"""The speakers and the listeners of one run. A lone pair has one of each."""


@runtime_checkable
class TrainedPair(Protocol):
    game: SignallingGame
    run_axis: tuple[int, ...]

    def populations(self) -> Sequence[Population]:
        """The players of each run."""
