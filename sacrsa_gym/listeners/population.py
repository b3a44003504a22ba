"""Several listeners as one."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from sacrsa_gym import checks
from sacrsa_gym.games import Game
from sacrsa_gym.listeners.listener import Listener, Partner, distinct_channels
from sacrsa_gym.listeners.reasoning import Unknown
from sacrsa_gym.listeners.registry import ListenerLike, as_listener, partners_of
from sacrsa_gym.probability import Floats, normalise

MOST_MEMBERS = 10_000
MOST_PARTNERS = 50_000
MOST_POPULATION_CELLS = 100_000_000


@dataclass(frozen=True)
class Population(Listener):
    """Several listeners: one drawn for each episode, or all addressed together.

    Args:
        members: A list of listeners. By default, `size` listeners of the kind "unknown".
        size: How many of those training meets, if there are no `members`. By default, 8.
        held_out: How many only `split="held_out"` meets: the last of `members`, or that many
            beyond `size`. By default, 0.
        weights: How often each member is met. By default, equally often.
        together: Whether RSAReferential-v0 addresses all and pays their mean. By default, False.
        seed: Draws the unknown listeners. By default, 0.

    Example:
        >>> Population([np.eye(2), np.eye(2)[::-1]], weights=[3, 1])(Game(np.ones((2, 2))))
        array([[0.75, 0.25],
               [0.25, 0.75]])
    """

    members: Sequence[ListenerLike] | None = None
    size: int | None = None
    held_out: int = 0
    weights: ArrayLike | None = None
    together: bool = False
    seed: int = 0

    def partners(self, game: Game, expected: Floats | None) -> list[Partner]:
        cells = self.count_partners() * game.truth.size
        members = self._members()
        met = len(members) - checks.integer("held_out", self.held_out, 0, len(members) - 1)
        weights = self._weights(len(members))
        shares = np.concatenate([normalise(weights[:met]), normalise(weights[met:])])
        together = checks.flag("together", self.together)
        everyone = []
        for place, member in enumerate(members):
            checks.cells("The population", cells, "Use fewer members.", MOST_POPULATION_CELLS)
            partners = partners_of(member, game, expected)
            channels = distinct_channels(partners).values()
            cells += sum(channel.size for channel in channels if channel is not None)
            everyone += [
                replace(
                    partner,
                    weight=partner.weight * shares[place],
                    held_out=partner.held_out or place >= met,
                    together=together,
                )
                for partner in partners
            ]
        return everyone

    def count_partners(self) -> int:
        count, members = 0, self._members()
        repeats = Counter(map(id, members))  # Each is counted once, or nesting takes for ever.
        for key, member in {id(member): member for member in members}.items():
            count += repeats[key] * as_listener(member).count_partners()
            if count > MOST_PARTNERS:
                raise ValueError(
                    f"A population may have {MOST_PARTNERS:,} listeners, counting those of "
                    "populations within it. Use fewer members."
                )
        return count

    def _weights(self, count: int) -> Floats:
        if self.weights is None:
            return np.ones(count)
        weights = checks.numbers("weights", self.weights, low=1e-12)
        if weights.shape != (count,):
            raise ValueError(f"weights must hold one number for each of {count} members.")
        return weights

    def _members(self) -> Sequence[ListenerLike]:
        if self.members is not None:
            if self.size is not None:
                raise ValueError("Give a population either members or a size, not both.")
            if not isinstance(self.members, list | tuple) or not self.members:
                raise ValueError("members must be a list of one or more listeners.")
            return self.members
        size = checks.integer("size", 8 if self.size is None else self.size, 1, MOST_MEMBERS)
        held_out = checks.integer("held_out", self.held_out, 0, MOST_MEMBERS)
        # Two streams, so that populations of any size are scored on the same held-out members.
        streams = np.random.SeedSequence(checks.integer("seed", self.seed)).spawn(2)
        seeds = [*streams[0].generate_state(size), *streams[1].generate_state(held_out)]
        return [Unknown(int(seed)) for seed in seeds]
