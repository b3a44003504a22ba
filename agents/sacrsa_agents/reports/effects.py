"""A sweep in pictures: each measure against each setting that was swept."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from sacrsa_agents.evaluation.intervals import mean_and_interval
from sacrsa_agents.evaluation.measures import MEASURES, range_of
from sacrsa_agents.experiments.results import Results
from sacrsa_agents.reports.pictures import NARROW, Gallery, picture
from sacrsa_agents.reports.plots.drawing import (
    COLOURS,
    draw_lines,
    logarithmic_from_zero,
    name_places,
    shorten,
    style,
)

MOST_SWEPT = 6
PLOTTED = ("regret", "held_out_regret", "success", "vocabulary", "accuracy", "held_out_accuracy")


def effects(results: Results) -> Iterator[Gallery]:
    """A gallery for each swept setting."""
    speakers, agents = results.settings["speaker"], _agents(results.settings)
    swept = _swept(results.settings, agents)
    runs = results.runs[results.runs["error"] == ""]
    measures = [name for name in PLOTTED if name in runs and runs[name].notna().any()]
    # An agent that has one label throughout goes by that label.
    names = speakers.where(speakers.groupby(agents).transform("nunique") == 1, agents)
    for name in swept.columns[:MOST_SWEPT]:
        lines, averaged = _lines(names, swept.drop(columns=name))
        x = swept[name] if _is_numeric(swept[name]) else swept[name].fillna("default")
        placed = runs[["setting", "seed", *measures]].join(
            pd.DataFrame({"line": lines, "x": x}), on="setting"
        )
        # Seeds are the independent units, so other settings are averaged within each seed first.
        by_seed = placed.groupby(["line", "x", "seed"], sort=False)[measures].mean()
        pictures = []
        for measure in measures:
            means = mean_and_interval(by_seed[measure].groupby(["line", "x"], sort=False))
            points = means.clip(*range_of(measure)).dropna(subset="mean").reset_index()
            if len(points):
                draw = partial(_draw, points, name, MEASURES[measure])
                pictures.append(picture(MEASURES[measure], draw, NARROW))
        over = f", averaged over {', '.join(averaged)}" if averaged else ""
        text = f"At the end of training{over}. Bands are 95% intervals over seeds."
        if "vocabulary" in measures:
            text += " Vocabulary is the effective number of utterances used: exp(entropy)."
        yield Gallery(f"By {name}", text, "narrow", pictures)


def _swept(settings: pd.DataFrame, agents: pd.Series) -> pd.DataFrame:
    """The columns that vary for one agent, without those that merely follow from the others."""
    followers = ["problem", "speaker", "exact", "agent", "agent.label", "reward_floor"]
    grid = settings.drop(columns=followers, errors="ignore")
    if "name" in grid and grid["name"].notna().all():  # Named problems differ in too many ways.
        most_values = grid.groupby(["name", agents]).nunique().max()
        grid = grid.drop(columns=["name", *most_values.index[most_values <= 1]])
    for name in grid:
        if not (_is_numeric(grid[name]) and grid[name].nunique() > 1):
            grid[name] = grid[name].map(str, "ignore")

    def varies(name: str, fixed: list[str]) -> bool:
        groups = grid[name].groupby([agents, *(grid[other] for other in fixed)], dropna=False)
        return groups.nunique(dropna=False).max() > 1

    def merit(name: str) -> tuple[bool, bool, bool]:  # Budgets often follow the game.
        return name != "budget", bool(grid[name].notna().all()), _is_numeric(grid[name])

    names = [name for name in grid.columns if varies(name, fixed=[])]
    for name in sorted(names, key=merit):  # Of two columns that say the same, keep the better axis.
        if not varies(name, fixed=[other for other in names if other != name]):
            names.remove(name)
    return grid[names]


def _agents(settings: pd.DataFrame) -> pd.Series:
    """An agent with a label is one of its own, whatever settings it shares with others."""
    return settings.get("agent.label", settings["agent"]).fillna(settings["agent"])


def _lines(agents: pd.Series, others: pd.DataFrame) -> tuple[pd.Series, list[str]]:
    """The line that each setting belongs to, and the columns for which no colours are left."""
    lines, averaged = agents.astype(str), []
    for name in others.nunique().sort_values(kind="stable").index:
        values = others[name].map(lambda v: v if isinstance(v, str) else f"{v:g}", "ignore")
        finer = lines + (f", {name} " + values.astype(object)).fillna("")
        if finer.nunique() <= len(COLOURS):
            lines = finer
        else:
            averaged.append(name)
    return lines, averaged


def _draw(points: pd.DataFrame, name: str, title: str, ax: Axes) -> None:
    """Means with their intervals. Each of the `points` has a `line` and an `x`."""
    style(ax, shorten([name], 50)[0], title)
    if _is_numeric(points["x"]):
        levels = np.unique(points["x"])
        positive = levels[levels > 0]
        if levels[0] >= 0 and len(positive) > 2 and _is_geometric(positive):
            logarithmic_from_zero(ax, "x", positive[0])
            ax.set_xticks(levels[:: -(-len(levels) // 7)])  # At most 7.
        else:
            ax.xaxis.set_major_locator(MaxNLocator(5, integer=bool((levels % 1 == 0).all())))
    else:
        places, labels = pd.factorize(points["x"])
        points = points.assign(x=places)
        name_places(ax, list(labels))
    groups = points.groupby("line", sort=False)
    lines = {str(label): line.set_index("x").sort_index() for label, line in groups}
    draw_lines(ax, lines, marker="o" if points["x"].nunique() <= 30 else "")


def _is_numeric(column: pd.Series) -> bool:
    return column.dtype.kind in "iuf"


def _is_geometric(levels: np.ndarray) -> bool:
    """Whether a logarithmic axis spreads these levels more evenly than a linear one."""
    linear, logarithmic = (np.diff(x).max() / np.ptp(x) for x in (levels, np.log(levels)))
    return bool(logarithmic < linear and levels[-1] >= 8 * levels[0])
