"""What a speaker gains, and what it spends, as its rationality grows."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from sacrsa_agents.reports.plots.drawing import COLOURS, add_legend, new_axes, style
from sacrsa_gym import checks
from sacrsa_gym.games import GameLike
from sacrsa_gym.rsa import solve

MARKED_POINTS = 6


def plot_tradeoff(
    game: GameLike,
    rationality: ArrayLike | None = None,
    *,
    label: str | None = None,
    ax: Axes | None = None,
    **options: Any,
) -> Axes:
    """Plot informativeness against complexity, for RSA at each rationality.

    Complexity is the mutual information of meanings and utterances. Informativeness is the chance
    that the listener guesses the meaning.

    Args:
        game: A `Game`, its name or its file.
        rationality: The values to solve at; by default from 0 to 10.
        label: The curve's name in the legend; by default it has none.
        ax: The Matplotlib axes to draw on. By default, those of a new figure. Give the same ones
            again, with another label, to compare games or models.
        options: Other arguments of `solve`, such as `depth`.

    Returns:
        The axes.

    >>> len(plot_tradeoff("scalar", [0, 1, 5], depth=2).lines[0].get_xdata())
    3
    """
    if rationality is None:
        rationality = np.r_[0:2:0.1, 2:5:0.25, 5:11].round(2)
    values = np.unique(checks.numbers("rationality", rationality, low=0))
    if not values.size:
        raise ValueError("rationality is empty. Give some values, such as [0, 1, 2, 5].")
    checks.known_settings("solve", solve, options)
    solution = solve(game, values, **options)
    x, y = solution.mutual_information, solution.success

    ax = new_axes(5.6) if ax is None else ax
    colour = COLOURS[len(ax.lines) % len(COLOURS)]
    # Space the marks evenly along the curve: high rationalities crowd together at its end.
    along = np.r_[0, np.hypot(np.diff(x), np.diff(y)).cumsum().round(9)]
    stops = np.linspace(0, along[-1], MARKED_POINTS)
    marked = np.unique(np.abs(along - stops[:, None]).argmin(axis=1)).tolist()
    (line,) = ax.plot(x, y, "o-", color=colour, markersize=4, markevery=marked, label=label)
    offset = (10, -9) if len(ax.lines) % 2 else (-9, 5)
    for i in marked:
        ax.annotate(
            f"{values[i]:.3g}",
            (x[i], y[i]),
            offset,
            textcoords="offset points",
            ha="center",
            fontsize=8,
            color=line.get_color(),
        )
    named = [line for line in ax.lines if not str(line.get_label()).startswith("_child")]
    title = "Numbers are rationalities"
    add_legend(ax, named, [line.get_label() for line in named], title=title, loc="lower right")
    ax.margins(0.08)
    style(ax, "Complexity: I(meaning; utterance) in nats", "Informativeness: chance of success")
    return ax
