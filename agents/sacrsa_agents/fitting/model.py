"""The chance of each choice, at many values of the parameters at once."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from sacrsa_gym.games import Game
from sacrsa_gym.probability import Floats
from sacrsa_gym.rsa import solve

PARAMETERS = ("rationality", "depth", "cost_weight", "lapse")
RATIONALITY, DEPTH, COST_WEIGHT, LAPSE = range(4)

NUMBERS_AT_ONCE = 1_000_000


class Model:
    """RSA, except that with probability `lapse` a person picks any option at random.

    `cells` has a row for each choice to predict: `scene` indexes `scenes`, `u` and `m` index that
    game's utterances and meanings, and `produced` says that the utterance was the choice.
    """

    def __init__(self, scenes: Sequence[Game], cells: pd.DataFrame, prior_in: str) -> None:
        self.prior_in = prior_in
        self.chance = 1 / cells["options"].to_numpy()
        self._parts: list[tuple[Any, ...]] = [
            (scenes[scene], rows, *(cells[key].to_numpy()[rows] for key in ("produced", "u", "m")))
            for scene, rows in enumerate(cells.groupby("scene").indices.values())
        ]

    def __call__(self, parameters: Floats) -> Floats:
        """Probabilities [point, cell] from `parameters` [point, parameter]."""
        # Points that differ only in their lapse share one solution.
        distinct, back = np.unique(parameters[:, :LAPSE], axis=0, return_inverse=True)
        rsa = np.empty((len(distinct), len(self.chance)))
        for depth in np.unique(distinct[:, DEPTH]):
            at_depth = np.flatnonzero(distinct[:, DEPTH] == depth)
            for game, cells, produced, u, m in self._parts:
                for batch in batches(len(at_depth), game.truth.size):
                    points = at_depth[batch]
                    solution = solve(
                        game,
                        distinct[points, RATIONALITY],
                        int(depth),
                        cost_weight=distinct[points, COST_WEIGHT],
                        prior_in=self.prior_in,
                    )
                    rsa[np.ix_(points, cells)] = np.where(
                        produced, solution.speaker[:, m, u], solution.listener[:, u, m]
                    )
        lapse = parameters[:, [LAPSE]]
        return (1 - lapse) * rsa[back.ravel()] + lapse * self.chance


def batches(count: int, width: int) -> Iterator[slice]:
    """Slices of `count` rows of `width` numbers, each small enough to keep memory low."""
    size = max(1, NUMBERS_AT_ONCE // width)
    return (slice(start, min(start + size, count)) for start in range(0, count, size))
