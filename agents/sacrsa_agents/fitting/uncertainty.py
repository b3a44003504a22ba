"""How well the data pin each parameter down: intervals, and notes on ties and ends of ranges."""

import numpy as np

from sacrsa_agents.fitting.profiles import TIED, reach
from sacrsa_agents.fitting.search import PLAUSIBLE, Peaks
from sacrsa_agents.fitting.space import DEPTH, LAPSE
from sacrsa_agents.fitting.surface import Surface
from sacrsa_gym.probability import Floats


def tail(participants: int) -> float:
    """The share of resamples to leave out at each end of a 95% interval.

    Resamples of a few people vary too little, by as much as a normal falls short of Student's t.
    This is Hesterberg's expanded percentile interval.
    """
    from scipy.special import ndtr, stdtrit

    if participants < 2:
        return 0.025
    freedom = participants - 1
    return float(ndtr(np.sqrt(participants / freedom) * stdtrit(freedom, 0.025)))


def interval(
    surface: Surface, peaks: Peaks, axis: int, ends: Floats, is_unidentified: bool
) -> tuple[float, float]:
    """The `ends` that a parameter's resamples give, widened where those say too little.

    On a tie, a plateau or the end of a range, resamples can agree however little the data say.
    """
    usual = surface.space.parameters[axis].usual
    is_far_out = usual and (ends[0] < usual[0] or ends[1] > usual[1])
    is_at_an_end = peaks.best().points[0, axis] in (0, 1) or ends[0] == ends[1]
    if is_unidentified or (axis != DEPTH and (is_at_an_end or is_far_out)):
        ends = np.r_[ends, reach(surface, peaks, axis, PLAUSIBLE)]
    return float(ends.min()), float(ends.max())


def remarks(surface: Surface, peaks: Peaks, unidentified: tuple[str, ...]) -> list[str]:
    """A sentence on each free parameter whose estimate cannot be taken at its face value."""
    space, notes = surface.space, []
    estimates = space.values(peaks.best().points[0])
    for axis in space.free:
        parameter, estimate = space.parameters[axis], estimates[axis]
        is_natural_end = estimate == 0 or (axis in (DEPTH, LAPSE) and estimate == 1)
        is_cut_off = estimate in (parameter.low, parameter.high) and not is_natural_end
        if is_cut_off and parameter.usual and axis != DEPTH:
            notes.append(
                f"These data set no limit to {parameter.name}. Fix it, or give it a range."
            )
        elif parameter.name in unidentified:
            low, high = reach(surface, peaks, axis, TIED)
            notes.append(
                f"These data do not identify {parameter.name}: values from {low:.3g} to {high:.3g} "
                "fit equally well. Fix it or a parameter that it trades against, "
                "or add conditions that tell its values apart."
            )
        elif axis == DEPTH and parameter.usual:
            if parameter.high in peaks.points[peaks.behind() < PLAUSIBLE, DEPTH]:
                notes.append(f"Depths past {parameter.high:g} were not tried, and may fit as well.")
        elif is_cut_off:
            notes.append(
                f"{parameter.name} is at the end of its range, {estimate:g}. "
                "A wider range may fit better."
            )
    return notes


def idle(surface: Surface) -> list[str]:
    """The free parameters that change no prediction, as at a handful of scattered points."""
    space = surface.space
    points = space.scatter(4)
    points[:, LAPSE] /= 2
    axes = space.axes
    for point in points:
        if len(axes):
            moved = np.where(np.eye(len(point), dtype=bool)[axes], 1 - point, point)
            logs = surface.logs(np.vstack([point, moved]))
            axes = axes[np.abs(logs[1:] - logs[0]).max(axis=1) <= 1e-11]
    return [space.names[axis] for axis in axes]
