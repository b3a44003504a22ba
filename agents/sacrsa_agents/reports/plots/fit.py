"""A fitted model against the people whom it describes."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from sacrsa_agents.fitting import Fit
from sacrsa_agents.reports.plots.drawing import COLOURS, GREY, add_legend, new_axes, style

CROWD = 300  # More points than this are drawn small, without intervals, and as pixels.
Z = 1.96


def plot_fit(fit: Fit, *, pooled: bool | None = None, ax: Axes | None = None) -> Axes:
    """The share of people who gave each answer, against the model's probability for it.

    Bars are Wilson's 95% intervals. Grey crosses are the literal baseline.

    Args:
        fit: What `fit` returned.
        pooled: Whether to draw `fit.pooled`, with a point for each condition and answer, in place
            of `fit.cells`. By default, if the conditions span several scenes.
        ax: The axes to draw on. By default, those of a new figure.

    Returns:
        The axes. Save them with `ax.figure.savefig(path)`.

    Example:
        >>> import pandas as pd
        >>> from sacrsa_agents import fit
        >>> heard = pd.DataFrame({"meaning": ["blue_square", "blue_circle"], "count": [40, 10]})
        >>> heard = heard.assign(utterance="blue", task="comprehension")
        >>> plot_fit(fit(heard, "frank_goodman", depth=1)).get_ylabel()
        'Share of people'
    """
    ax = new_axes(4.6, 4.9) if ax is None else ax
    pooled = fit.is_pooled if pooled is None else pooled
    cells = fit.pooled if pooled else fit.cells
    ours, baseline = (x.pooled_correlation if pooled else x.correlation for x in (fit, fit.literal))
    crowded = len(cells) > CROWD
    look: dict[str, Any] = {
        "linestyle": "",
        "markersize": 2 if crowded else 5,
        "rasterized": crowded,
    }
    ax.axline((0, 0), slope=1, color=GREY, linewidth=0.8)
    handles = ax.plot(cells["literal"], cells["people"], marker="x", color=GREY, mew=0.8, **look)
    labels = [_with_correlation("Literal baseline", baseline)]
    tasks = cells.groupby("task")
    for (task, part), colour, marker in zip(tasks, COLOURS, "os", strict=False):
        handles += ax.plot(part["model"], part["people"], marker=marker, color=colour, **look)
        labels.append(f"RSA, {task}")
        if not crowded:
            share, total = part["people"], part["total"]
            middle = (part["count"] + Z**2 / 2) / (total + Z**2)
            margin = Z * np.sqrt(total * share * (1 - share) + Z**2 / 4) / (total + Z**2)
            ax.vlines(part["model"], middle - margin, middle + margin, color=colour, alpha=0.35)
    add_legend(
        ax, handles[::-1], labels[::-1], loc="upper center", bbox_to_anchor=(0.5, -0.12), ncols=2
    )
    ax.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
    title = "RSA against people, by condition" if pooled else "RSA against people"
    ax.set_title(_with_correlation(title, ours), fontsize=10)
    style(ax, "Model's probability", "Share of people")
    return ax


def _with_correlation(text: str, correlation: float | None) -> str:
    return text if correlation is None else f"{text}: r = {correlation:.3f}"
