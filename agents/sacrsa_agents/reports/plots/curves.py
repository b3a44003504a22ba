"""Learning curves, with intervals over seeds."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from sacrsa_agents.evaluation.intervals import moments, pooled
from sacrsa_agents.evaluation.measures import MEASURES
from sacrsa_agents.experiments.results import Results
from sacrsa_agents.reports.plots.drawing import (
    draw_lines,
    logarithmic_from_zero,
    new_axes,
    style,
)
from sacrsa_gym import checks
from sacrsa_gym.probability import Floats

History: TypeAlias = Mapping[str, Any] | pd.DataFrame
Curves: TypeAlias = Results | Mapping[str, History | Sequence[History]]

SMALL_REGRET = 1e-3  # The axis is linear below it, so that a regret of 0 has a place.


def plot_learning_curves(curves: Curves, metric: str = "regret", *, ax: Axes | None = None) -> Axes:
    """Plot a metric against steps: the mean over seeds and its 95% interval.

    Args:
        curves: The `Results` of a sweep, or a mapping from each label to a history or to a list of
            them, one a seed. A history, such as `agent.history`, holds "steps" and the metric at
            those steps. Between its own steps, each seed counts with its latest value.
        metric: What to plot; by default "regret".
        ax: The Matplotlib axes to draw on. By default, those of a new figure.

    Returns:
        The axes.

    >>> seeds = [{"steps": [0, 10], "regret": [6, 1]}, {"steps": [0, 20], "regret": [6, 2]}]
    >>> plot_learning_curves({"Mine": seeds}).lines[0].get_ydata().tolist()
    [6.0, 3.5, 1.5]
    """
    if isinstance(curves, Results):
        lines, levels = _from_results(curves, metric)
    elif isinstance(curves, Mapping) and curves:
        lines = {str(label): _from_histories(label, runs, metric) for label, runs in curves.items()}
        levels = {}
    else:
        raise ValueError('curves must be Results, or labelled histories: {"SAC": agent.history}.')
    ax = new_axes(7.0) if ax is None else ax
    # Steps get a logarithmic axis, since agents differ in speed by orders of magnitude.
    steps = np.concatenate([line.index.to_numpy(dtype=float) for line in lines.values()])
    first = steps[steps > 0].min(initial=max(steps.max(initial=0), 1))
    last, lowest_tick = steps.max(initial=0), 10 ** np.floor(np.log10(first))
    # Its ticks are 0 and the powers of ten, and it takes two of them to read a scale.
    if last >= 10 * first and (0 in steps or last >= 10 ** (np.ceil(np.log10(first)) + 1)):
        logarithmic_from_zero(ax, "x", lowest_tick)
    draw_lines(ax, lines, levels)
    ax.margins(x=0.01)
    style(ax, "Steps", title_of(metric))
    if metric.endswith("regret"):
        means = np.concatenate([line["mean"].to_numpy() for line in lines.values()])
        regret_axis(ax, np.r_[means, [level for level in levels.values() if level > SMALL_REGRET]])
    return ax


def title_of(metric: str) -> str:
    """A metric's name in words."""
    return MEASURES.get(metric, metric.replace("_", " ").capitalize())


def regret_axis(ax: Axes, regrets: Floats) -> None:
    """A y axis from 0 to just above `regrets`: logarithmic if they span orders of magnitude."""
    regrets = regrets[np.isfinite(regrets)]
    top = regrets.max(initial=SMALL_REGRET)
    if top > 30 * regrets.min(initial=top) and top > 10 * SMALL_REGRET:
        logarithmic_from_zero(ax, "y", SMALL_REGRET)
        ax.set_ylim(-SMALL_REGRET / 5, 2 * top)
    else:
        ax.set_ylim(-0.04 * top, 1.15 * top)


def _from_results(
    results: Results, metric: str
) -> tuple[dict[str, pd.DataFrame], dict[str, float]]:
    """A line for each trained speaker, and a level for each exact one."""
    settings, curves = results.settings, results.curves
    if curves.empty:
        raise ValueError(
            "These results have no learning curves, since no agent finished training. "
            "results.runs lists each run, with its error if it failed."
        )
    has_one_problem = settings["problem"].nunique() == 1
    names = settings["speaker"] + ("" if has_one_problem else ", " + settings["problem"])
    checks.one_of("metric", metric, list(curves["metric"].unique()))
    # Unrounded, a loss that is 0 throughout would fill the axes with its rounding error.
    groups = curves[curves["metric"] == metric].round(9).set_index("steps").groupby("setting")
    lines = {names[setting]: line for setting, line in groups}
    if metric not in MEASURES or not has_one_problem:
        return lines, {}
    exact = results.runs[results.runs["setting"].isin(settings.index[settings["exact"]])]
    levels = exact.groupby("setting")[metric].mean().dropna()
    return lines, dict(zip(names[levels.index], levels, strict=True))


def _from_histories(label: str, histories: Any, metric: str) -> pd.DataFrame:
    if isinstance(histories, Mapping | pd.DataFrame):
        histories = [histories]
    if not len(histories) or not all(isinstance(h, Mapping | pd.DataFrame) for h in histories):
        raise ValueError(
            f'curves[{label!r}] must be a history, such as {{"steps": [...], "{metric}": [...]}}, '
            'or a list of them. Give each a label: {"SAC": agent.history}.'
        )
    parts = []
    for history in histories:
        steps, values = (
            checks.floats(name, history[checks.one_of("metric", name, list(history))])
            for name in ("steps", metric)
        )
        if values.shape[:1] != steps.shape or not len(steps):
            raise ValueError(
                f"curves[{label!r}] has {steps.size} steps and values of shape {values.shape}. "
                "Give one value, or one row of runs, for each step."
            )
        order, by_run = steps.argsort(kind="stable"), values.reshape(len(steps), -1)
        parts.append((by_run.shape[1], moments(steps[order], by_run[order])))
    steps, mean, error = pooled(parts)
    return pd.DataFrame({"mean": mean, "low": mean - error, "high": mean + error}, steps)
