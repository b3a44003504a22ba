"""A language that emerged, as a table of each meaning's message."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from sacrsa_agents.reports.plots.drawing import new_axes
from sacrsa_gym import checks
from sacrsa_gym.probability import Bools, Ints
from sacrsa_gym.signalling.messages import letters

MOST_ROWS, MOST_TILES = 30, 60  # A tile holds one symbol.
TILE = 0.24  # Inches.
GAP = 0.5  # Between messages, in tiles.
TINTS = 0.4 + 0.6 * colormaps["tab20"](range(20))


def plot_language(
    meanings: Ints, language: Ints, held_out: Bools | None = None, *, ax: Axes | None = None
) -> Axes:
    """Plot a language as a table, with a column for each value of the last attribute.

    Each symbol has a colour, so a position that names one attribute shows as stripes. Of a large
    language, it shows the first 30 rows, and as many columns as hold 60 symbols.

    Args:
        meanings: A signalling game's `meanings`.
        language: One run's `pair.language()`: `[meaning, position]`, with symbols numbered from 1.
        held_out: The game's `held_out`, whose meanings get a frame. By default none do.
        ax: The Matplotlib axes to draw on. By default, those of a new figure.

    Returns:
        The axes.

    >>> ax = plot_language([[0, 0], [0, 1], [1, 0], [1, 1]], [[1, 3], [1, 4], [2, 3], [2, 4]])
    >>> "".join(text.get_text() for text in ax.texts)
    'acadbcbd'
    """
    meanings = _whole("meanings", meanings, "[meaning, attribute], with values numbered from 0")
    language = _whole("language", language, "[meaning, position], with symbols numbered from 1")
    if language.ndim != 2 or len(language) != len(meanings):
        raise ValueError(
            f"language must be [meaning, position] for {len(meanings):,} meanings, not "
            f"{language.shape}.{' Of several runs, plot one.' * (language.ndim > 2)}"
        )
    sizes = meanings.max(axis=0) + 1
    is_grid = meanings.ndim == 2 and sizes.prod() == len(meanings)
    if not (is_grid and np.array_equal(meanings, np.argwhere(np.ones(sizes)))):
        raise ValueError("meanings must be all combinations of values in order, as a game's are.")
    shown = shown_meanings(meanings, language)
    ax = new_axes(*language_size(meanings, language)) if ax is None else ax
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


def _whole(name: str, values: Ints, form: str) -> Ints:
    try:
        return checks.numbers(name, values, low=0).astype(np.int64)
    except ValueError:
        raise ValueError(f"{name} must be a table of whole numbers, {form}.") from None


def shown_meanings(meanings: Ints, language: Ints) -> Ints:
    """The index of the meaning in each `[row, column]` that there is room for."""
    grid = np.arange(len(meanings)).reshape(-1, meanings[:, -1].max() + 1)
    return grid[:MOST_ROWS, : max(1, MOST_TILES // language.shape[1])]


def language_size(meanings: Ints, language: Ints) -> tuple[float, float]:
    """The inches that `plot_language` needs."""
    rows, columns = shown_meanings(meanings, language).shape
    labels = 0.3 + 0.15 * meanings.shape[1]
    return labels + TILE * columns * (language.shape[1] + GAP), 0.6 + TILE * 1.15 * rows
