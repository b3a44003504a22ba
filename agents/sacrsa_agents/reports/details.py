"""One problem in pictures: learning curves, tables beside RSA's, and SAC-RSA's losses."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from sacrsa_agents.experiments.results import MEASURES, Results
from sacrsa_agents.reports.pictures import NARROW, WIDE, Gallery, Picture, picture
from sacrsa_agents.reports.plots import plot_learning_curves, plot_table
from sacrsa_agents.reports.plots.curves import regret_axis
from sacrsa_agents.reports.plots.labels import name_places
from sacrsa_agents.reports.plots.lines import COLOURS, even_sample, style
from sacrsa_agents.reports.plots.table import figure_size
from sacrsa_gym.games import Game
from sacrsa_gym.probability import Floats, Ints

MOST_SPEAKERS, MOST_SEEDS = 24, 100  # That get dots.
MOST_TABLES = 8  # Of each kind.
LOSSES = {"actor_loss": "Actor loss", "critic_loss": "Critic loss", "entropy": "Entropy"}


def details(results: Results, most_labels: int) -> Iterator[Gallery]:
    """The galleries of results that hold one problem. Tables show `most_labels` labels a side."""
    curves = _curves(
        results, {name: MEASURES[name] for name in ("regret", "held_out_regret")}, WIDE
    )
    if curves:
        curves.append(picture("Final regret of each seed", partial(_draw_seeds, results), WIDE))
    text = "Means over seeds, with 95% intervals. Grey levels are speakers that need no training."
    yield Gallery("Learning", text, "wide", curves)
    yield from _tables(results, most_labels)
    text = (
        "The actor is the speaker and the critic is the listener. Against the mirror they share "
        "one loss. Otherwise the critic's is its squared error, which is 0 if rewards are certain."
    )
    yield Gallery("SAC-RSA in training", text, "narrow", _curves(results, LOSSES, NARROW))


def _curves(results: Results, captions: dict[str, str], size: tuple[float, float]) -> list[Picture]:
    def draw(metric: str, ax: Axes) -> None:
        plot_learning_curves(results, metric, ax=ax)

    present = set(results.curves["metric"].unique())
    return [picture(captions[m], partial(draw, m), size) for m in captions if m in present]


def _draw_seeds(results: Results, ax: Axes) -> None:
    """A dot for each run: a mean hides whether a few seeds failed or all did a little worse."""
    runs = results.runs.dropna(subset="regret")
    trained = results.settings.loc[results.curves["setting"].unique(), "speaker"].sort_index()
    shown = even_sample(list(trained.index), MOST_SPEAKERS)
    for place, setting in enumerate(shown):
        regrets = runs.loc[runs["setting"] == setting, "regret"].head(MOST_SEEDS)
        spread = np.linspace(-0.3, 0.3, len(regrets) + 2)[1:-1]
        colour = COLOURS[place if len(shown) <= len(COLOURS) else 0]
        ax.plot(place + spread, regrets, "o", color=colour, ms=4 if len(regrets) < 30 else 2)
    regret_axis(ax, runs.loc[runs["setting"].isin(shown), "regret"].to_numpy())
    style(ax, "", "Regret")
    name_places(ax, list(trained[shown]))


def _tables(results: Results, most_labels: int) -> Iterator[Gallery]:
    settings = results.settings
    settings = settings.iloc[np.lexsort((~settings["exact"], settings["agent"] != "rsa"))]
    speakers = _by_name(settings, results.speakers)
    if not speakers:
        return
    game = results.games[settings["game"].iloc[0]]
    m, u = _excerpt(game, next(iter(speakers.values())), most_labels)
    meanings, utterances = [game.meanings[i] for i in m], [game.utterances[i] for i in u]
    part = ""
    if (len(u), len(m)) != game.truth.shape:
        part = (
            f" Shown are the {len(m)} likeliest of {len(game.meanings):,} meanings, and the "
            f"{len(u)} of {len(game.utterances):,} utterances most used for them."
        )
    yield _heatmaps(
        "Speakers",
        f"The chance of each utterance (columns) for each meaning (rows), on the first seed.{part}",
        {name: table[np.ix_(m, u)] for name, table in speakers.items()},
        meanings,
        utterances,
    )
    listeners = _by_name(settings, results.listeners)
    yield _heatmaps(
        "Listeners",
        "The chance of each meaning (columns) for each utterance (rows): the listener whom RSA "
        f"addresses, and the one in SAC-RSA's critic.{part}",
        {name: table[np.ix_(u, m)] for name, table in listeners.items()},
        utterances,
        meanings,
    )


def _by_name(settings: pd.DataFrame, tables: dict[int, Floats]) -> dict[str, Floats]:
    names = settings.loc[settings.index.isin(list(tables)), "speaker"]
    return {name: tables[setting] for setting, name in zip(names.index, names, strict=True)}


def _excerpt(game: Game, speaker: Floats, most: int) -> tuple[Ints, Ints]:
    """The meanings and the utterances to show, in the game's order."""
    meanings = np.sort(np.argsort(-game.prior, kind="stable")[:most])
    use = game.prior[meanings] @ speaker[meanings]
    return meanings, np.sort(np.argsort(-use, kind="stable")[:most])


def _heatmaps(
    title: str, text: str, tables: dict[str, Floats], rows: list[str], columns: list[str]
) -> Gallery:
    shown = list(tables.items())[:MOST_TABLES]
    if len(shown) < len(tables):
        text += f" These are the first {len(shown)} of {len(tables):,}."
    top = max((table.max() for _, table in shown), default=1) or 1

    def draw(table: Floats, ax: Axes) -> None:
        plot_table(table, rows, columns, ax=ax, vmax=top)

    size = figure_size(rows, columns)
    pictures = [picture(name, partial(draw, table), size) for name, table in shown]
    return Gallery(title, text, "tables", pictures)
