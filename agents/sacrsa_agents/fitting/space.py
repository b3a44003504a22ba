"""The values that the parameters may take, as a unit cube."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np

from sacrsa_agents.fitting.model import COST_WEIGHT, DEPTH, PARAMETERS
from sacrsa_gym import checks
from sacrsa_gym.games import Game
from sacrsa_gym.probability import Floats, Ints

Range: TypeAlias = float | Sequence[float]

LIMITS = {"rationality": (0, 1e3), "depth": (0, 50), "cost_weight": (-1e6, 1e6), "lapse": (0, 1)}
GRID_POINTS = {"rationality": 25, "cost_weight": 25, "lapse": 12}


@dataclass(frozen=True)
class Space:
    """Each parameter runs from `low` to `high`: linearly below its `scale`, then logarithmically.

    A point holds a coordinate from 0 to 1 for each parameter, but the depth as it is.
    """

    low: Floats
    high: Floats
    scale: Floats

    @classmethod
    def of(cls, ranges: dict[str, Range], games: Sequence[Game]) -> Self:
        """Checked ranges. The cost weight's scale follows the unit of the games' costs."""
        low, high = np.array([_ends(name, ranges[name]) for name in PARAMETERS], dtype=float).T
        spread = max(np.ptp(game.costs) for game in games)
        scale = np.array([0.5, 1.0, 1.0, 0.01])
        scale[COST_WEIGHT] = 0.05 / np.clip(spread, 1e-100, 1e100)
        return cls(low, high, scale)

    def fixing(self, parameter: int, value: float) -> Self:
        """The same space with one parameter held at `value`."""
        low, high = self.low.copy(), self.high.copy()
        low[parameter] = high[parameter] = value
        return type(self)(low, high, self.scale)

    @property
    def depths(self) -> Floats:
        return np.arange(self.low[DEPTH], self.high[DEPTH] + 1)

    @property
    def axes(self) -> Ints:
        """The parameters that are free and continuous."""
        return np.setdiff1d(np.flatnonzero(self.low < self.high), [DEPTH])

    def parameters(self, points: Floats) -> Floats:
        """The parameter values at `points` [..., parameter]."""
        start, end = np.arcsinh(self.low / self.scale), np.arcsinh(self.high / self.scale)
        values = self.scale * np.sinh(start + points.clip(0, 1) * (end - start))
        values = np.where(points <= 0, self.low, np.where(points >= 1, self.high, values))
        values[..., DEPTH] = points[..., DEPTH]
        return values.clip(self.low, self.high)

    def grid(self, depth: float) -> Floats:
        """Even points [rationality, 1, cost weight, lapse, parameter] at one depth."""
        ticks = [
            np.linspace(0, 1, GRID_POINTS[name] if axis in self.axes else 1)
            for axis, name in enumerate(PARAMETERS)
        ]
        ticks[DEPTH] = np.array([depth])
        return np.stack(np.meshgrid(*ticks, indexing="ij"), axis=-1)


def _ends(name: str, value: Any) -> tuple[float, float]:
    pair = value if isinstance(value, list | tuple) else (value, value)
    if value is None or len(pair) != 2:
        raise ValueError(
            f"{name} must be a number, to fix it, or (low, high), to fit it; not {value!r}."
        )
    check = checks.integer if name == "depth" else checks.number
    low, high = (check(name, end, *LIMITS[name]) for end in pair)
    if low > high:
        raise ValueError(f"{name} runs from {low:g} down to {high:g}; give the low end first.")
    return low, high
