"""The parameters and their ranges, and the unit cube in which the optimiser moves.

A *point* has a coordinate from 0 to 1 for each parameter that is free and continuous, and then the
depth as it is. *Values* are the parameters in their own units, fixed ones too, as a structured
array: `values["lapse"]` has one number for each point.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sacrsa_gym import checks
from sacrsa_gym.probability import Floats

Range: TypeAlias = float | Sequence[float] | str
Values: TypeAlias = NDArray[np.void]

CUBE, DEPTH = slice(-1), -1  # The two parts of a point.
FREE = "free"
CONVERGED = np.inf  # The depth that `solve` calls None.
LIMITS = {"rationality": (0, 1e6), "depth": (0, 50), "cost_weight": (-1e6, 1e6), "lapse": (0, 1)}


@dataclass(frozen=True)
class Parameter:
    """A parameter that is fitted between `low` and `high`, or is fixed if they are equal.

    Attributes:
        scale: The coordinate follows arcsinh(value / scale), which is linear for values smaller
            than the scale and logarithmic for larger ones.
        start_range: Where the search begins, if the user left the range open.
        has_no_effect: Whether it was left free, and is fixed only because it can change nothing.
    """

    name: str
    low: float
    high: float
    scale: float = 1.0
    start_range: tuple[float, float] | None = None
    has_no_effect: bool = False

    @property
    def is_free(self) -> bool:
        return self.low < self.high

    @property
    def is_open(self) -> bool:
        """Whether the user set no ends."""
        return self.start_range is not None

    def fixed_at(self, value: float) -> Self:
        return replace(self, low=value, high=value, start_range=None)

    def value(self, coordinate: Floats) -> Floats:
        """The value at a coordinate. The ends of the range come out exactly."""
        start, length = self._stretch()
        inside = (self.scale * np.sinh(start + coordinate * length)).clip(self.low, self.high)
        return np.where(coordinate <= 0, self.low, np.where(coordinate >= 1, self.high, inside))

    def coordinate(self, value: ArrayLike) -> Floats:
        """The coordinate of a value, or of the nearer end if it lies outside the range."""
        start, length = self._stretch()
        return ((np.arcsinh(np.divide(value, self.scale)) - start) / length).clip(0, 1)

    def prior_density(self, coordinate: Floats) -> Floats:
        """The density of the coordinate, if the value is uniform over the range."""
        start, length = self._stretch()
        slope = self.scale * length * np.cosh(start + coordinate * length)
        return slope / (self.high - self.low)

    def _stretch(self) -> tuple[float, float]:
        """Where the range starts on the arcsinh scale, and how long it is there."""
        start = np.arcsinh(self.low / self.scale)
        return start, np.arcsinh(self.high / self.scale) - start


# What "free" means for each of RSA's own parameters.
DEFAULTS = {
    "rationality": Parameter("rationality", 0, 1e6, scale=0.5, start_range=(0, 20)),
    "depth": Parameter("depth", 1, 5, start_range=(1, 5)),
    "cost_weight": Parameter("cost_weight", -1e6, 1e6, scale=0.05, start_range=(-10, 10)),
    "lapse": Parameter("lapse", 0, 1, scale=0.01),
}


def as_parameter(name: str, given: Range | None) -> Parameter:
    """The parameter that a user's number, pair or "free" stands for."""
    if name == "depth" and given is None:
        return Parameter(name, CONVERGED, CONVERGED)
    if name in DEFAULTS and isinstance(given, str) and given == FREE:
        return DEFAULTS[name]
    ends = given if isinstance(given, list | tuple | np.ndarray) else (given, given)
    if given is None or len(ends) != 2:
        raise ValueError(
            f"{name} must be a number, to fix it, or (low, high), to fit it; not {given!r}."
        )
    check = checks.integer if name == "depth" else checks.number
    low, high = (check(name, end, *LIMITS.get(name, (-1e100, 1e100))) for end in ends)
    if low > high:
        raise ValueError(f"{name} runs from {low:g} down to {high:g}; give the low end first.")
    size = max(abs(low), abs(high)) or 1.0
    return Parameter(name, low, high, DEFAULTS[name].scale if name in DEFAULTS else min(size, 1.0))


def for_costs(cost_weight: Parameter, spread: float) -> Parameter:
    """The cost weight's scale, and any open ends, for costs that lie `spread` apart and not 1."""
    unit = 1 / (spread or 1)
    scaled = replace(cost_weight, scale=unit * cost_weight.scale)
    if scaled.start_range is None:
        return scaled
    start_range = unit * scaled.start_range[0], unit * scaled.start_range[1]
    return replace(scaled, low=unit * scaled.low, high=unit * scaled.high, start_range=start_range)


class ParameterSpace:
    """All parameters of a fit: RSA's own four, and then the model's.

    Attributes:
        parameters: Each parameter, by name.
        free: Those that are fitted.
        axes: Those that are fitted and continuous, in the order of a point's coordinates.
    """

    def __init__(self, parameters: Iterable[Parameter]) -> None:
        self.parameters = {parameter.name: parameter for parameter in parameters}
        self.free = [parameter for parameter in self.parameters.values() if parameter.is_free]
        self.axes = [parameter for parameter in self.free if parameter.name != "depth"]

    def __getitem__(self, name: str) -> Parameter:
        return self.parameters[name]

    def replacing(self, *changed: Parameter) -> Self:
        """The space with these parameters in place of those of the same names."""
        return type(self)([*self.parameters.values(), *changed])

    def axis(self, parameter: Parameter) -> int:
        """Where a point has this free parameter."""
        return DEPTH if parameter.name == "depth" else self.axes.index(parameter)

    def depths(self) -> Floats:
        """Every depth in the range."""
        depth = self["depth"]
        return np.arange(depth.low, depth.high + 1.0) if depth.is_free else np.array([depth.low])

    def values(self, points: Floats) -> Values:
        """The values at `points` [point, axis]."""
        values = np.empty(len(points), dtype=[(name, float) for name in self.parameters])
        values[:] = tuple(parameter.low for parameter in self.parameters.values())
        values["depth"] = points[:, DEPTH]
        for axis, parameter in enumerate(self.axes):
            values[parameter.name] = parameter.value(points[:, axis])
        return values

    def points(self, values: Values) -> Floats:
        """The nearest points to `values`."""
        coordinates = [parameter.coordinate(values[parameter.name]) for parameter in self.axes]
        return np.column_stack([*coordinates, values["depth"]])

    def log_prior(self, points: Floats) -> Floats:
        """The log-density of `points`, if each parameter is uniform over its range."""
        densities = [one.prior_density(points[:, axis]) for axis, one in enumerate(self.axes)]
        return np.log(densities).sum(axis=0) - np.log(len(self.depths()))

    def start_box(self) -> Floats:
        """The coordinates [low or high, axis] between which the search begins."""
        ends = [one.coordinate(one.start_range or (one.low, one.high)) for one in self.axes]
        return np.reshape(ends, (-1, 2)).T

    def scatter(self, size: int) -> Floats:
        """Points all over the start box, in a Latin hypercube, at the first depth."""
        strata = np.tile(np.arange(size) + 0.5, (len(self.axes), 1))
        shares = np.random.default_rng(0).permuted(strata, axis=1).T / size
        low, high = self.start_box()
        return np.column_stack([low + shares * (high - low), np.full(size, self["depth"].low)])
