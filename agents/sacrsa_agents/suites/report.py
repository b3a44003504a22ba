"""The suite's page: a radar chart and tables, beside the stored scores."""

import os
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from sacrsa_agents.reports.page import render
from sacrsa_agents.reports.pictures import picture
from sacrsa_agents.reports.plots.drawing import COLOURS, GREY, add_legend
from sacrsa_agents.suites.scores import SuiteScores
from sacrsa_agents.suites.tasks import TASKS, VERSION

MOST_DRAWN, STORED_DRAWN = 5, 4  # The user's agents and the stored ones in the chart.


def beside_stored(scores: SuiteScores) -> pd.DataFrame:
    """Scores `[agent, task]`: first these agents, and then the stored ones, each best first."""
    tasks, parts = list(scores.runs["task"].unique()), []
    for part, mark in (scores, ""), (SuiteScores.stored(), " (stored)"):
        table = part.table().pivot(index="agent", columns="task", values="score")[tasks]
        parts.append(table.loc[part.overall().index].rename(index=f"{{}}{mark}".format))
    return pd.concat(parts)


def write_suite_report(scores: SuiteScores, path: str | os.PathLike[str]) -> None:
    """Write the page, in one file."""
    table, own = beside_stored(scores), scores.runs["agent"].nunique()
    drawn = pd.concat([table.iloc[: min(own, MOST_DRAWN)], table.iloc[own:][:STORED_DRAWN]])
    failed = scores.runs[scores.runs["error"] != ""]
    render(
        "suite.html",
        path,
        version=VERSION,
        tasks={name: TASKS[name] for name in table.columns},
        radar=picture("", partial(_radar, drawn, min(own, MOST_DRAWN)), (5.4, 4.2)),
        table=table,
        overall=scores.overall(),
        seeds=scores.runs["seed"].nunique(),
        ladders=scores.runs.groupby(["agent", "task", "size"])["score"].mean(),
        failures=failed.groupby(["agent", "task"], sort=False)["error"].first(),
    )


def _radar(table: pd.DataFrame, own: int, ax: Axes) -> None:
    """A spoke for each task, from 0 at the centre to 1. The first `own` rows stand out."""
    angles = np.linspace(0, 2 * np.pi, len(table.columns), endpoint=False)
    spokes = np.stack([np.sin(angles), np.cos(angles)], axis=-1)
    circle = np.linspace(0, 2 * np.pi, 100)
    for level in 0.25, 0.5, 0.75, 1:
        ax.plot(level * np.sin(circle), level * np.cos(circle), color="#dde1e6", lw=0.7)
    for level in 0.5, 1:
        ax.text(0.38 * level, 0.92 * level, f"{level:g}", color=GREY, fontsize=8)
    for task, (x, y) in zip(table.columns, spokes, strict=True):
        ax.plot([0, x], [0, y], color="#dde1e6", lw=0.7)
        side = "center" if abs(x) < 0.1 else "left" if x > 0 else "right"
        ax.text(1.08 * x, 1.1 * y, task.replace("_", " "), ha=side, va="center", fontsize=10)
    lines = []
    for place, (agent, colour) in enumerate(zip(table.index, COLOURS, strict=False)):
        corners = table.iloc[place].to_numpy()[:, None] * spokes
        look: dict[str, Any] = (
            {"lw": 2.2, "marker": "o"} if place < own else {"lw": 1.2, "ls": "--"}
        )
        lines += ax.plot(
            *np.vstack([corners, corners[0]]).T, color=colour, ms=4, label=agent, **look
        )
        ax.fill(*corners.T, color=colour, alpha=0.12 * (place < own), lw=0)
    ax.set(aspect="equal", xlim=(-1.6, 1.6), ylim=(-1.2, 1.2))
    ax.set_axis_off()
    add_legend(ax, lines, list(table.index))
