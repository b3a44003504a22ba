"""What `solve` returns."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sacrsa_gym.games import Game
from sacrsa_gym.probability import Floats, entropy


@dataclass(frozen=True, eq=False)
class Solution:
    """A speaker `[meaning, utterance]` and the listener `[utterance, meaning]` who answers it."""

    game: Game
    rationality: Floats
    speaker: Floats
    listener: Floats
    depth: int

    @cached_property
    def entropy(self) -> Floats:
        return entropy(self.speaker) @ self.game.prior

    @cached_property
    def mutual_information(self) -> Floats:
        return entropy(self.game.prior @ self.speaker) - self.entropy

    @cached_property
    def success(self) -> Floats:
        return (self.speaker * self.listener.mT).sum(-1) @ self.game.prior

    @cached_property
    def objective(self) -> Floats:
        utility = np.log(np.maximum(self.listener.mT, 1e-300)) - self.game.costs
        return self.entropy + self.rationality * ((self.speaker * utility).sum(-1) @ self.game.prior)
