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


def swept(settings: pd.DataFrame) -> pd.DataFrame:
    """The columns that vary for one agent, without those that merely follow from the others."""
    followers = ["problem", "speaker", "exact", "agent", "agent.label", "reward_floor"]
    grid, agents = settings.drop(columns=followers, errors="ignore"), _agents(settings)
    if "name" in grid and grid["name"].notna().all():  # Named problems differ in too many ways.
        varies = grid.groupby(["name", agents]).nunique().max() > 1
        grid = grid[varies.index[varies]]
    grid = grid.apply(
        lambda column: (
            column if _is_numeric(column) and column.nunique() > 1 else column.map(str, "ignore")
        )
    )
    names = [name for name in grid if (grid[name].groupby(agents).nunique(dropna=False) > 1).any()]
    # Of two columns that say the same, keep the better axis. Budgets often follow the game.
    for name in sorted(names, key=lambda name: (name != "budget", *_merit(grid[name]))):
        others = [agents, *(grid[other] for other in names if other != name)]
        if grid[name].groupby(others, dropna=False).nunique(dropna=False).max() == 1:
            names.remove(name)
    return grid[names]


def effects(results: Results) -> Iterator[Gallery]:
    """A gallery for each swept setting."""
    grid = swept(results.settings)
    runs = results.runs[results.runs["error"] == ""]
    measures = [name for name in PLOTTED if name in runs and runs[name].notna().any()]
    speakers, agents = results.settings["speaker"], _agents(results.settings)
    agents = speakers.where(speakers.groupby(agents).transform("nunique") == 1, agents)
    for name in grid.columns[:MOST_SWEPT]:
        lines, averaged = _lines(agents, grid.drop(columns=name))
        x = grid[name] if _is_numeric(grid[name]) else grid[name].fillna("default")
        points = pd.DataFrame({"line": lines, "x": x}).dropna()
        point = points.groupby(["line", "x"], sort=False).ngroup()
        # Seeds are the independent units, so other settings are averaged within each seed first.
        by_seed = runs[measures].groupby([runs["setting"].map(point), runs["seed"]]).mean()
        at = by_seed.index.get_level_values(0).astype(int).to_series(index=by_seed.index)
        points = points.drop_duplicates().reset_index(drop=True)
        pictures = []
        for measure in measures:
            means = mean_and_interval(by_seed[measure].groupby(at)).clip(*range_of(measure))
            values = points.join(means).dropna(subset="mean")
            if len(values):
                draw = partial(_draw, values, name, MEASURES[measure])
                pictures.append(picture(MEASURES[measure], draw, NARROW))
        over = f", averaged over {', '.join(averaged)}" if averaged else ""
        text = f"At the end of training{over}. Bands are 95% intervals over seeds."
        if "vocabulary" in measures:
            text += " Vocabulary is the effective number of utterances used: exp(entropy)."
        yield Gallery(f"By {name}", text, "narrow", pictures)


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


def _draw(values: pd.DataFrame, name: str, title: str, ax: Axes) -> None:
    style(ax, shorten([name], 50)[0], title)
    numeric = _is_numeric(values["x"])
    if numeric:
        levels = np.unique(values["x"])
        positive = levels[levels > 0]
        if levels[0] >= 0 and len(positive) > 2 and _is_geometric(positive):
            logarithmic_from_zero(ax, "x", positive[0])
            if len(levels) <= 7:
                ax.set_xticks(levels)
        else:
            ax.xaxis.set_major_locator(MaxNLocator(5, integer=bool((levels % 1 == 0).all())))
    else:
        places, labels = pd.factorize(values["x"])
        values = values.assign(x=places)
        name_places(ax, list(labels))
    groups = values.groupby("line", sort=False)
    lines = {str(label): line.set_index("x").sort_index() for label, line in groups}
    draw_lines(ax, lines, marker="o" if values["x"].nunique() <= 30 else "")


def _merit(column: pd.Series) -> tuple[bool, bool]:
    return bool(column.notna().all()), _is_numeric(column)


def _is_numeric(column: pd.Series) -> bool:
    return column.dtype.kind in "iuf"


def _is_geometric(levels: np.ndarray) -> bool:
    """Whether a logarithmic axis spreads these levels more evenly than a linear one."""
    linear, logarithmic = (np.diff(x).max() / np.ptp(x) for x in (levels, np.log(levels)))
    return bool(logarithmic < linear and levels[-1] >= 8 * levels[0])
