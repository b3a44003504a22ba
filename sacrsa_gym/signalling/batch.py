"""The signalling game played many times at once, with arrays in place of PettingZoo's dicts."""

import numpy as np
from numpy.typing import ArrayLike

from sacrsa_gym import checks
from sacrsa_gym.exchange import Payoff
from sacrsa_gym.probability import Bools, Floats, Ints
from sacrsa_gym.signalling.game import SignallingGame
from sacrsa_gym.signalling.messages import whole_numbers

SUCCESS = Payoff("success", floor=0.0)


class Exchanges:
    """A batch of exchanges. Call `send` with the messages, and then `settle` with the guesses.

    Args:
        game: The `SignallingGame`.
        count: How many exchanges there are.
        rng: A NumPy generator, for the meanings and the noise.

    Attributes:
        meanings: `[exchange, attribute]`: what the speaker sees.
        candidates: `[exchange, candidate, attribute]`: each meaning among its distractors, in a
            random order, for the listener to see. It is None in a game without distractors.

    >>> game = SignallingGame(attributes=(3, 3), symbols=3, length=2)
    >>> batch = Exchanges(game, 1000, np.random.default_rng(0))
    >>> heard = batch.send(batch.meanings + 1)  # Say each attribute's value.
    >>> rewards, understood = batch.settle(heard - 1)
    >>> float(rewards.mean())
    1.0
    """

    def __init__(self, game: SignallingGame, count: int, rng: np.random.Generator) -> None:
        self._game, self._rng = game, rng
        count = checks.integer("count", count, 1)
        width = (1 + game.distractors) * len(game.attributes)
        checks.cells("The batch", count * width, "Play fewer exchanges at once.")
        drawn = game.training.draw(rng.random((count, 1 + game.distractors)))
        self.meanings: Ints = game.meanings[drawn[:, 0]]
        self.candidates = game.meanings[rng.permuted(drawn, axis=1)] if game.distractors else None
        self._costs: Floats | None = None

    def send(self, messages: ArrayLike) -> Ints:
        """What the listener hears of `messages`, which are `[exchange, position]`."""
        said = self._game.messages.checked(messages, len(self.meanings))
        self._costs = self._game.messages.cost(said)
        return self._game.messages.hear(said, self._rng.random(said.shape))

    def settle(self, guesses: ArrayLike) -> tuple[Floats, Bools]:
        """The reward of each exchange, and whether the guess was right.

        A guess is the meaning's attributes or, among distractors, the index of a candidate.
        """
        if self._costs is None:
            raise ValueError("The listener has heard nothing yet: call send() before settle().")
        if self.candidates is None:
            highest = np.subtract(self._game.attributes, 1)
            guessed = whole_numbers("guesses", guesses, self.meanings.shape, 0, highest)
        else:
            picks = whole_numbers("guesses", guesses, self._costs.shape, 0, self._game.distractors)
            guessed = self.candidates[np.arange(len(picks)), picks]
        understood = (guessed == self.meanings).all(axis=-1)
        return SUCCESS.pay(understood, self._costs), understood
