"""One problem in pictures: learning curves, tables beside RSA's, and SAC-RSA's losses."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

import gymnasium as gym
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from sacrsa_agents.evaluation.measures import MEASURES
from sacrsa_agents.experiments.results import Results
from sacrsa_agents.reports.language import galleries as language_galleries
from sacrsa_agents.reports.pictures import NARROW, WIDE, Gallery, Picture, picture
from sacrsa_agents.reports.plots import plot_learning_curves, plot_table
from sacrsa_agents.reports.plots.curves import Curves, regret_axis, title_of
from sacrsa_agents.reports.plots.drawing import COLOURS, even_sample, name_places, style
from sacrsa_agents.reports.plots.table import figure_size
from sacrsa_gym.games import Game
from sacrsa_gym.probability import Floats, Ints

LOSSES = ("actor_loss", "critic_loss", "entropy")
MOST_SPEAKERS, MOST_SEEDS = 24, 100  # That get dots.
MOST_TABLES = 8  # Of each kind.
DESCENT_UPDATES, MOST_DESCENT_CELLS = 300, 40_000


def details(results: Results, alone: bool) -> Iterator[Gallery]:
    """The galleries of results that hold one problem. It gets more room if it is `alone`."""
    curves = _curves(results, _changing(results.curves, MEASURES), WIDE)
    if len(results.curves) and results.runs.groupby("setting")["regret"].std().max() > 1e-9:
        curves.append(picture("Final regret of each seed", partial(_draw_seeds, results), WIDE))
    text = "Means over seeds, with 95% intervals."
    if results.settings["exact"].any():
        text += " Grey levels are speakers that need no training."
    yield Gallery("Learning", text, "wide", curves)
    yield from _tables(results, most_labels=50 if alone else 20)
    yield from language_galleries(results)

    ours = results.settings.index[results.settings["agent"] == "sac-rsa"]
    losses = results.curves[results.curves["setting"].isin(ours)]
    if not len(losses):
        return
    problem = results.settings.iloc[0]
    is_mirror, is_pair = problem["listener"] == "mirror", "accuracy" in set(losses["metric"])
    text = "The actor is the speaker and the critic is the listener."
    if is_mirror:
        text += " They descend one loss."
    elif not is_pair:
        text += " The critic's loss is its squared error, which settles at the rewards' variance."
    pictures = _curves(replace(results, curves=losses), _changing(losses, LOSSES), NARROW)
    yield Gallery("SAC-RSA in training", text, "narrow", pictures)
    if alone and not (is_mirror or is_pair) and problem["temperature"] > 0:
        game = results.games[problem["game"]]
        if game.truth.size <= MOST_DESCENT_CELLS:
            yield _descent(game, problem["temperature"])


def _changing(curves: pd.DataFrame, metrics: Iterable[str]) -> list[str]:
    """Those of `metrics` that have a curve which is not flat."""
    means = curves.groupby(["metric", "setting"], observed=True)["mean"]
    ranges = (means.max() - means.min()).groupby("metric", observed=True).max()
    return [name for name in metrics if ranges.get(name, 0) > 1e-9]


def _curves(curves: Curves, metrics: Iterable[str], size: tuple[float, float]) -> list[Picture]:
    def draw(metric: str, ax: Axes) -> None:
        plot_learning_curves(curves, metric, ax=ax)

    return [picture(title_of(metric), partial(draw, metric), size) for metric in metrics]


def _descent(game: Game, temperature: float) -> Gallery:
    """The write-up's own plot. Its updates are exact and quick, so they are made, not stored."""
    from sacrsa_agents.sac_rsa import SACRSA  # It brings torch.

    rate = np.clip(0.5 / temperature, 1e-9, 0.5)  # SGD would overshoot at high temperatures.
    methods = {"Natural steps": ("natural", 1), f"SGD, learning rate {rate:.2g}": ("sgd", rate)}
    histories = {}
    for name, (method, size) in methods.items():
        env = gym.make("RSAReferential-v0", game=game, listener="mirror")
        agent = SACRSA(env, temperature, method=method, learning_rate=size)
        histories[name] = agent.learn(DESCENT_UPDATES).history
    text = (
        "The write-up's experiment, on the same game and at the same temperature. Here the "
        "listener is the agent's own critic, so both descend one loss from the literal tables. "
        "Each step is an exact update, and a natural one is a level of RSA."
    )
    return Gallery("SAC-RSA against the mirror", text, "narrow", _curves(histories, LOSSES, NARROW))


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
        "The chance of each meaning (columns) for each utterance (rows): the listener whom each "
        f"speaker believes that it addresses. SAC-RSA's is its critic.{part}",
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
