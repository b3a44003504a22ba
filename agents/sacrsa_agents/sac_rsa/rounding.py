"""Keeps rounding from breaking a tie in SAC-RSA's exact steps.

Below temperature 1, each step can multiply an error, until it decides between two meanings that
exact arithmetic leaves tied. So a shadow of the tables takes the same steps with much larger
errors. While the two agree, rounding has not mattered.
"""

from collections.abc import Callable
from contextlib import suppress
from copy import copy

import numpy as np
import torch
from torch import Tensor

from sacrsa_agents.sac_rsa.model import NEVER, Actor, Critic
from sacrsa_gym.games import Game
from sacrsa_gym.probability import Floats, log
from sacrsa_gym.rsa import PrecisionError, solve

NUDGE = 2.0**-46  # 64 times float64's rounding error.
TOLERANCE = 1e-7
SETTLED = 1e-12


class RoundingGuard:
    """Watches `actor` and `critic` for the step at which they part from their shadows.

    If each step is one level of RSA (`is_rsa`), they then go on from `solve`'s exact tables. Other
    steps have no exact answer to go on from, and raise `PrecisionError`.
    """

    def __init__(
        self, actor: Actor, critic: Critic, game: Game, temperature: Tensor, is_rsa: bool
    ) -> None:
        self._tables, self.shadows = (actor, critic), (copy(actor), copy(critic))
        self._game, self._temperature, self._is_rsa = game, temperature.tolist(), is_rsa
        rng = np.random.default_rng(0)
        self._errors = [
            torch.tensor(rng.uniform(-NUDGE, NUDGE, table.logits.shape[1:]))
            for table in self._tables
        ]
        self._landmarks: dict[tuple[float, int], Floats] = {}

    def check(self, step: Callable[[Actor, Critic], object], steps: int) -> None:
        """Let the shadow take the tables' last step, and deal with the runs where they part."""
        for shadow, error in zip(self.shadows, self._errors, strict=True):
            shadow.logits = shadow.logits + error * (1 + shadow.logits.abs())
        step(*self.shadows)
        gaps = [
            (table.log_table().exp() - shadow.log_table().exp()).abs().amax((1, 2))
            for table, shadow in zip(self._tables, self.shadows, strict=True)
        ]
        for run in np.flatnonzero(torch.maximum(*gaps) > TOLERANCE).tolist():
            if not self._is_rsa:
                raise _spoilt(self._temperature[run], steps)
            speaker, listener = torch.tensor(log(self._rsa(self._temperature[run], steps)))
            for actor, critic in (self._tables, self.shadows):
                actor.logits[run] = speaker.clamp(min=NEVER)
                critic.logits[run] = listener.T.clamp(min=NEVER)

    def _rsa(self, temperature: float, depth: int) -> Floats:
        """RSA's speaker and listener at this depth, `[side, meaning, utterance]`.

        Deep solves are slow. But the loss never rises, so tables that are the same at two powers of
        2 stand still between them.
        """
        below = 2 ** (depth.bit_length() - 1)
        with suppress(PrecisionError):  # The depth itself may still be within reach.
            before = self._landmark(temperature, below)
            after = self._landmark(temperature, 2 * below)
            if np.abs(after - before).max() < SETTLED:
                return before
        return self._solve(temperature, depth)

    def _landmark(self, temperature: float, depth: int) -> Floats:
        """The tables at a power of 2, which are solved only once."""
        if (temperature, depth) not in self._landmarks:
            self._landmarks[temperature, depth] = self._solve(temperature, depth)
        return self._landmarks[temperature, depth]

    def _solve(self, temperature: float, depth: int) -> Floats:
        rsa = solve(self._game, 1 / temperature, depth)
        return np.stack([rsa.speaker, rsa.listener.T])


def _spoilt(temperature: float, steps: int) -> PrecisionError:
    error = PrecisionError(
        f"At temperature {temperature:g}, these steps magnify rounding errors, which would decide "
        f"the tables from step {steps:,} on. Take fewer steps, or take natural steps of size 1, "
        "which are exact at any depth."
    )
    error.trusted_depth = steps - 1
    return error
