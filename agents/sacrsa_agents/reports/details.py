"""One problem in pictures: learning curves, tables beside RSA's, languages and SAC-RSA's losses."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import gymnasium as gym
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from sacrsa_agents.evaluation.measures import MEASURES
from sacrsa_agents.experiments.results import Results
from sacrsa_agents.reports.pictures import NARROW, WIDE, Gallery, Picture, picture
from sacrsa_agents.reports.plots.curves import Curves, plot_learning_curves, regret_axis, title_of
from sacrsa_agents.reports.plots.drawing import COLOURS, even_sample, name_places, style
from sacrsa_agents.reports.plots.language import (
    MOST_ROWS,
    language_size,
    plot_language,
    shown_meanings,
)
from sacrsa_agents.reports.plots.table import plot_table, table_size
from sacrsa_gym.games import Game
from sacrsa_gym.probability import Floats

LOSSES = ("actor_loss", "critic_loss", "entropy")
MOST_SPEAKERS, MOST_DOTS = 24, 100  # In the plot of each seed's regret.
MOST_TABLES = 8  # Of each kind.
MOST_LANGUAGES, MOST_CROSS_PLAY_SEEDS = 6, 16
DESCENT_UPDATES, MOST_DESCENT_CELLS = 300, 40_000


def details(results: Results, alone: bool) -> Iterator[Gallery]:
    """The galleries of results that hold one problem. It gets more room if it is `alone`."""
    yield _learning(results)
    yield from _tables(results, most_labels=50 if alone else 20)
    yield from _languages(results)
    yield from _sac_rsa(results, alone)


def _learning(results: Results) -> Gallery:
    pictures = _curves(results, _changing(results.curves, MEASURES), WIDE)
    if len(results.curves) and results.runs.groupby("setting")["regret"].std().max() > 1e-9:
        pictures.append(picture("Final regret of each seed", partial(_draw_seeds, results), WIDE))
    text = "Means over seeds, with 95% intervals."
    if results.settings["exact"].any():
        text += " Grey levels are speakers that need no training."
    return Gallery("Learning", text, "wide", pictures)


def _changing(curves: pd.DataFrame, metrics: Iterable[str]) -> list[str]:
    """Those of `metrics` that have a curve which is not flat."""
    means = curves.groupby(["metric", "setting"], observed=True)["mean"]
    ranges = (means.max() - means.min()).groupby("metric", observed=True).max()
    return [name for name in metrics if ranges.get(name, 0) > 1e-9]


def _curves(curves: Curves, metrics: Iterable[str], size: tuple[float, float]) -> list[Picture]:
    return [
        picture(title_of(metric), partial(plot_learning_curves, curves, metric), size)
        for metric in metrics
    ]


def _draw_seeds(results: Results, ax: Axes) -> None:
    """A dot for each run: a mean hides whether a few seeds failed or all did a little worse."""
    runs = results.runs.dropna(subset="regret")
    trained = results.settings.loc[results.curves["setting"].unique(), "speaker"].sort_index()
    shown = even_sample(list(trained.index), MOST_SPEAKERS)
    for place, setting in enumerate(shown):
        regrets = runs.loc[runs["setting"] == setting, "regret"].head(MOST_DOTS)
        spread = np.linspace(-0.3, 0.3, len(regrets) + 2)[1:-1]
        colour = COLOURS[place if len(shown) <= len(COLOURS) else 0]
        ax.plot(place + spread, regrets, "o", color=colour, ms=4 if len(regrets) < 30 else 2)
    regret_axis(ax, runs.loc[runs["setting"].isin(shown), "regret"].to_numpy())
    style(ax, "", "Regret")
    name_places(ax, list(trained[shown]))


def _tables(results: Results, most_labels: int) -> Iterator[Gallery]:
    """Speakers and listeners: first RSA's, then the other exact ones, then those that learned."""
    settings = results.settings
    names = settings["speaker"].iloc[np.lexsort((~settings["exact"], settings["agent"] != "rsa"))]
    speakers, listeners = (
        {names[setting]: tables[setting] for setting in names.index if setting in tables}
        for tables in (results.speakers, results.listeners)
    )
    if not speakers:
        return
    # Of a large game, show the likeliest meanings and the utterances most used for them.
    game, first_speaker = results.games[settings["game"].iloc[0]], next(iter(speakers.values()))
    m = np.sort(np.argsort(-game.prior, kind="stable")[:most_labels])
    use = game.prior[m] @ first_speaker[m]
    u = np.sort(np.argsort(-use, kind="stable")[:most_labels])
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
    yield _heatmaps(
        "Listeners",
        "The chance of each meaning (columns) for each utterance (rows): the listener whom each "
        f"speaker believes that it addresses. SAC-RSA's is its critic.{part}",
        {name: table[np.ix_(u, m)] for name, table in listeners.items()},
        utterances,
        meanings,
    )


def _heatmaps(
    title: str, text: str, tables: dict[str, Floats], rows: list[str], columns: list[str]
) -> Gallery:
    """Tables with the same labels, on one colour scale."""
    shown = list(tables.items())[:MOST_TABLES]
    if len(shown) < len(tables):
        text += f" These are the first {len(shown)} of {len(tables):,}."
    top = max((table.max() for _, table in shown), default=1) or 1
    pictures = [_heatmap(name, table, rows, columns, top) for name, table in shown]
    return Gallery(title, text, "tables", pictures)


def _heatmap(
    caption: str, table: Floats, rows: Sequence[str], columns: Sequence[str], top: float = 1
) -> Picture:
    draw = partial(plot_table, table, rows, columns, vmax=top)
    return picture(caption, draw, table_size(rows, columns))


def _languages(results: Results) -> Iterator[Gallery]:
    """What emerged in the two-player game, and how well pairs of different seeds understand it."""
    stored = [one for one in results.settings.index if "language" in results.tables.get(one, {})]
    languages, plays = [], []
    for setting in even_sample(stored, MOST_LANGUAGES):
        tables, row = results.tables[setting], results.settings.loc[setting]
        caption = str(row["speaker"])
        languages.append(_language(caption, tables, results.games.get(row["game"])))
        success = tables["cross_play"][:MOST_CROSS_PLAY_SEEDS, :MOST_CROSS_PLAY_SEEDS]
        if len(success) > 1:
            seeds = [f"seed {seed}" for seed in results.seeds[: len(success)]]
            plays.append(_heatmap(caption, success, seeds, seeds))
    text = "Each meaning's likeliest message, for the first seed."
    yield Gallery("The language", text, "tables", languages)
    text = (
        "The success of each seed's speaker (row) with each seed's listener (column). The diagonal "
        "holds the pairs that trained together. The other cells are high only if two seeds arrived "
        "at the same language."
    )
    yield Gallery("Cross-play", text, "tables", plays)


def _language(caption: str, tables: Mapping[str, Floats], game: Game | None) -> Picture:
    """Messages of symbols as `plot_language` draws them, or a game's utterances as a heatmap."""
    meanings, language = (tables[name].astype(np.int64) for name in ("meanings", "language"))
    shown = shown_meanings(meanings, language).size if game is None else MOST_ROWS
    if shown < len(meanings):
        caption += f" ({shown:,} of {len(meanings):,} meanings)"
    if game is not None:
        said, columns = np.unique(language[:shown, 0], return_inverse=True)
        utterances = [game.utterances[one] for one in said]
        return _heatmap(caption, np.eye(len(said))[columns], game.meanings[:shown], utterances)
    held_out = tables["held_out"].astype(bool)
    if held_out.any():
        caption += "; held-out meanings are framed"
    draw = partial(plot_language, meanings, language, held_out)
    return picture(caption, draw, language_size(meanings, language))


def _sac_rsa(results: Results, alone: bool) -> Iterator[Gallery]:
    """SAC-RSA's losses, and beside them those of the write-up's experiment on the same game."""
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
