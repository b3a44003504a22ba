"""The values that the parameters may take, as a unit cube."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np

from sacrsa_gym import checks
from sacrsa_gym.probability import Floats, Ints

Range: TypeAlias = float | Sequence[float] | str
FREE = "free"

# Every point begins with RSA's own parameters, and goes on with the model's.
RATIONALITY, DEPTH, COST_WEIGHT, LAPSE = range(4)
LIMITS = {"rationality": (0, 1e6), "depth": (0, 50), "cost_weight": (-1e6, 1e6), "lapse": (0, 1)}
CONVERGED = np.inf  # The depth that `solve` calls None.

NUMBERS_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class Parameter:
    """A range, crossed linearly below `scale` and logarithmically above.

    A parameter that the user left open has a `usual` range as well, where the search begins.
    """

    name: str
    low: float
    high: float
    scale: float = 1.0
    usual: tuple[float, float] | None = None

    @classmethod
    def given(cls, name: str, value: Any) -> Self:
        """The parameter that a user's number, pair or "free" stands for."""
        if name == "depth" and value is None:
            return cls(name, CONVERGED, CONVERGED)
        if name in LIMITS and isinstance(value, str) and value == FREE:
            return cls(name, *OPEN[name])
        pair = value if isinstance(value, list | tuple | np.ndarray) else (value, value)
        if value is None or len(pair) != 2:
            raise ValueError(
                f"{name} must be a number, to fix it, or (low, high), to fit it; not {value!r}."
            )
        check = checks.integer if name == "depth" else checks.number
        low, high = (check(name, end, *LIMITS.get(name, (-1e100, 1e100))) for end in pair)
        if low > high:
            raise ValueError(f"{name} runs from {low:g} down to {high:g}; give the low end first.")
        scale = OPEN[name][2] if name in OPEN else min(max(abs(low), abs(high)), 1.0) or 1.0
        return cls(name, low, high, scale)

    def at(self, value: float) -> Self:
        """The parameter, held at `value`."""
        return replace(self, low=value, high=value, usual=None)

    def signed_as(self, other: Self) -> Self:
        """The open parameter, without the signs that `other` cannot take."""
        keep = np.array([other.low < 0, other.high > 0])
        (low, high), usual = (keep * np.array([(self.low, self.high), self.usual])).tolist()
        return replace(self, low=low, high=high, usual=tuple(usual))

    def in_units(self, unit: float) -> Self:
        """The parameter with its scale, and its ends unless a user gave them, in another unit."""
        if self.usual is None:
            return replace(self, scale=self.scale * unit)
        low, high, scale = unit * self.low, unit * self.high, unit * self.scale
        return type(self)(self.name, low, high, scale, (unit * self.usual[0], unit * self.usual[1]))


# Low, high, scale and the usual range. The cost weight's unit is 1 / the spread of the costs.
OPEN: dict[str, tuple[float, float, float, tuple[float, float] | None]] = {
    "rationality": (0, 1e6, 0.5, (0, 20)),
    "depth": (1, 5, 1, (1, 5)),
    "cost_weight": (-1e6, 1e6, 0.05, (-10, 10)),
    "lapse": (0, 1, 0.01, None),
}


@dataclass(frozen=True)
class Space:
    """Parameters side by side. A point places each from 0 to 1, but has the depth as it is."""

    parameters: tuple[Parameter, ...]

    @classmethod
    def of(cls, ranges: Mapping[str, Any]) -> Self:
        """The space of checked `ranges`, which begin with RSA's own four."""
        return cls(tuple(Parameter.given(name, value) for name, value in ranges.items()))

    def with_(self, *changed: Parameter) -> Self:
        """The space with some parameters replaced by those of the same name."""
        by_name = {parameter.name: parameter for parameter in (*self.parameters, *changed)}
        return type(self)(tuple(by_name.values()))

    @cached_property
    def names(self) -> list[str]:
        return [parameter.name for parameter in self.parameters]

    @cached_property
    def free(self) -> Ints:
        """The parameters that are not held at one value."""
        return np.flatnonzero([parameter.low < parameter.high for parameter in self.parameters])

    @cached_property
    def axes(self) -> Ints:
        """The parameters that are free and continuous."""
        return self.free[self.free != DEPTH]

    @property
    def depths(self) -> Floats:
        depth = self.parameters[DEPTH]
        return np.arange(depth.low, depth.high + 1.0) if DEPTH in self.free else np.r_[depth.low]

    @cached_property
    def usual(self) -> Floats:
        """The two opposite corners of the box where the search begins."""
        ends = [parameter.usual or (parameter.low, parameter.high) for parameter in self.parameters]
        return self.points(np.array(ends, dtype=float).T)

    def values(self, points: Floats) -> Floats:
        """The parameters' values at `points` [..., parameter]."""
        low, high, scale, start, length = self._stretch
        place = points[..., self.axes]
        inside = (scale * np.sinh(start + place * length)).clip(low, high)
        values = np.full(points.shape, [parameter.low for parameter in self.parameters], float)
        values[..., self.axes] = np.where(place <= 0, low, np.where(place >= 1, high, inside))
        values[..., DEPTH] = points[..., DEPTH]
        return values

    def points(self, values: Floats) -> Floats:
        """The nearest points to `values` [..., parameter]."""
        _, _, scale, start, length = self._stretch
        points = np.zeros(values.shape)
        points[..., self.axes] = (np.arcsinh(values[..., self.axes] / scale) - start) / length
        points = points.clip(0, 1)
        points[..., DEPTH] = values[..., DEPTH]
        return points

    def log_density(self, points: Floats) -> Floats:
        """At `points`, the density of a prior that is flat in each parameter's own values."""
        low, high, scale, start, length = self._stretch
        slopes = scale * length * np.cosh(start + points[..., self.axes] * length)
        return np.log(slopes / (high - low)).sum(axis=-1) - np.log(len(self.depths))

    def scatter(self, size: int) -> Floats:
        """Points all over the usual box, in a Latin hypercube, at the first depth."""
        rng, (low, high) = np.random.default_rng(0), self.usual[:, self.axes]
        shares = rng.permuted(np.tile(np.arange(size) + 0.5, (len(self.axes), 1)), axis=1).T / size
        points = np.tile(self.usual[0], (size, 1))
        points[:, self.axes] = low + shares * (high - low)
        return points

    @cached_property
    def _stretch(self) -> tuple[Floats, ...]:
        ends = np.array([(p.low, p.high, p.scale) for p in self.parameters], dtype=float)
        low, high, scale = ends[self.axes].T
        start = np.arcsinh(low / scale)
        return low, high, scale, start, np.arcsinh(high / scale) - start


def batches(count: int, width: int, numbers: int = NUMBERS_AT_ONCE) -> Iterator[slice]:
    """Slices of `count` rows of `width` numbers, each small enough to keep memory low."""
    size = max(1, numbers // max(width, 1))
    return (slice(start, min(start + size, count)) for start in range(0, count, size))
