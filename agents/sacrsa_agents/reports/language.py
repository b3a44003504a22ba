"""A language that emerged, as a table, and how well the pairs of different seeds understand it."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from sacrsa_agents.experiments.results import Results
from sacrsa_agents.reports.pictures import Gallery, Picture, picture
from sacrsa_agents.reports.plots import plot_table
from sacrsa_agents.reports.plots.drawing import even_sample, new_axes, shorten
from sacrsa_agents.reports.plots.table import figure_size
from sacrsa_gym.games import Game
from sacrsa_gym.probability import Bools, Ints
from sacrsa_gym.signalling.messages import letters

MOST_SETTINGS, MOST_SEEDS = 6, 16
MOST_ROWS, MOST_TILES = 30, 60  # Of a language's table; a tile holds one symbol.
TILE = 0.24  # Inches.
GAP = 0.5  # Between messages, in tiles.
TINTS = 0.4 + 0.6 * colormaps["tab20"](range(20))


def galleries(results: Results) -> Iterator[Gallery]:
    """The languages and the cross-play of results that hold one problem, if it has any."""
    stored = [one for one in results.settings.index if "language" in results.tables.get(one, {})]
    languages, plays = [], []
    for setting in even_sample(stored, MOST_SETTINGS):
        tables, row = results.tables[setting], results.settings.loc[setting]
        caption = str(row["speaker"])
        languages.append(_language(caption, tables, results.games.get(row["game"])))
        success = tables["cross_play"][:MOST_SEEDS, :MOST_SEEDS]
        if len(success) > 1:
            seeds = [f"seed {seed}" for seed in results.seeds[: len(success)]]
            plays.append(_heatmap(caption, success, seeds, seeds))
    text = "Each meaning's likeliest message, for the first seed."
    yield Gallery("The language", text, "tables", languages)
    text = (
        "The success of each seed's speaker (row) with each seed's listener (column). Pairs that "
        "learned apart usually form different languages, so only the diagonal is high."
    )
    yield Gallery("Cross-play", text, "tables", plays)


def plot_language(
    meanings: Ints, language: Ints, held_out: Bools | None = None, *, ax: Axes | None = None
) -> Axes:
    """Plot a language as a table, with a column for each value of the last attribute.

    Each symbol has a colour, so a position that names one attribute shows as stripes. Of a large
    language, it shows the first 30 rows, and as many columns as hold 60 symbols.

    Args:
        meanings: A signalling game's `meanings`.
        language: One run's `pair.language()`.
        held_out: The game's `held_out`, whose meanings get a frame. By default none do.
        ax: The Matplotlib axes to draw on. By default, those of a new figure.

    Returns:
        The axes.

    >>> ax = plot_language([[0, 0], [0, 1], [1, 0], [1, 1]], [[1, 3], [1, 4], [2, 3], [2, 4]])
    >>> "".join(text.get_text() for text in ax.texts)
    'acadbcbd'
    """
    meanings, language = np.asarray(meanings), np.asarray(language)
    if language.ndim != 2 or len(language) != len(meanings):
        raise ValueError(
            f"language must be [meaning, position] for {len(meanings):,} meanings, not "
            f"{language.shape}. Of several runs, plot one."
        )
    shown = _shown(meanings, language)
    ax = new_axes(*_size(meanings, language)) if ax is None else ax
    length, spelt = language.shape[1], ["", *letters(language.max())]
    for (row, column), meaning in np.ndenumerate(shown):
        left = column * (length + GAP)
        for position, symbol in enumerate(language[meaning]):
            colour = TINTS[symbol % len(TINTS)] if symbol else "#f6f7f9"
            ax.add_artist(Rectangle((left + position, row - 0.42), 1, 0.84, color=colour, lw=0))
            ax.text(left + position + 0.5, row, spelt[symbol], ha="center", va="center", size=9)
        if held_out is not None and held_out[meaning]:
            ax.add_artist(Rectangle((left, row - 0.42), length, 0.84, fill=False, clip_on=False))

    rows, columns = shown.shape
    ax.set(xlim=(0, columns * (length + GAP) - GAP), ylim=(rows - 0.5, -0.5))
    ax.set_xticks(np.arange(columns) * (length + GAP) + length / 2, map(str, range(columns)))
    ax.set_yticks(range(rows), [",".join(map(str, one[:-1])) for one in meanings[shown[:, 0]]])
    ax.set_xlabel("Last attribute")
    ax.set_ylabel(("", "First attribute", "Other attributes")[min(2, meanings.shape[1] - 1)])
    ax.tick_params(length=0)
    ax.grid(False)
    ax.spines[:].set_visible(False)
    return ax


def _language(caption: str, tables: Mapping[str, Any], game: Game | None) -> Picture:
    meanings, language = (tables[name].astype(np.int64) for name in ("meanings", "language"))
    if game is not None:
        said, columns = np.unique(language[:MOST_ROWS, 0], return_inverse=True)
        utterances = [game.utterances[one] for one in said]
        caption += _part_of(len(columns), len(meanings))
        return _heatmap(caption, np.eye(len(said))[columns], game.meanings[:MOST_ROWS], utterances)
    caption += _part_of(_shown(meanings, language).size, len(meanings))
    caption += "; held-out meanings are framed" if tables["held_out"].any() else ""

    def draw(ax: Axes) -> None:
        plot_language(meanings, language, tables["held_out"], ax=ax)

    return picture(caption, draw, _size(meanings, language))


def _heatmap(caption: str, table: Any, rows: Any, columns: Any) -> Picture:
    rows, columns = shorten(rows, 40), shorten(columns, 40)
    draw = partial(plot_table, table, rows, columns, vmax=1)
    return picture(caption, lambda ax: draw(ax=ax), figure_size(rows, columns))


def _shown(meanings: Ints, language: Ints) -> Ints:
    """The index of the meaning in each `[row, column]` that there is room for."""
    grid = np.arange(len(meanings)).reshape(-1, meanings[:, -1].max() + 1)
    return grid[:MOST_ROWS, : max(1, MOST_TILES // language.shape[1])]


def _size(meanings: Ints, language: Ints) -> tuple[float, float]:
    rows, columns = _shown(meanings, language).shape
    labels = 0.3 + 0.15 * meanings.shape[1]
    return labels + TILE * columns * (language.shape[1] + GAP), 0.6 + TILE * 1.15 * rows


def _part_of(shown: int, meanings: int) -> str:
    return f" ({shown:,} of {meanings:,} meanings)" if shown < meanings else ""
