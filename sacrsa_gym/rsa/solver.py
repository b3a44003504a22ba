"""`solve`: its arguments, and the rows that the formulas leave undefined."""

import math

import numpy as np
from numpy.typing import ArrayLike

from sacrsa_gym import checks
from sacrsa_gym.games import Game, GameLike, as_game
from sacrsa_gym.probability import Bools, Floats, normalise
from sacrsa_gym.rsa.convergence import converge
from sacrsa_gym.rsa.model import Model, Tables
from sacrsa_gym.rsa.precision import tables_at
from sacrsa_gym.rsa.solution import Solution

PRIOR_IN = ("all", "pragmatic", "last")
OBJECTIVES = ("entropy", "rate_distortion")
MAX_DEPTH = 1_000_000
MAX_CELLS = 200_000_000
MAX_FACTOR = 1e100


def solve(
    game: GameLike,
    rationality: ArrayLike = 1.0,
    depth: int | None = 1,
    *,
    prior_in: str = "all",
    objective: str = "entropy",
    channel: ArrayLike | None = None,
    cost_weight: ArrayLike = 1.0,
) -> Solution:
    """The RSA speaker and listener of a game.

        L0(m|u) ∝ truth(u,m) · P(m)
        Sn(u|m) ∝ exp(rationality · (log L(n-1)(m|u) − cost(u)))
        Ln(m|u) ∝ Sn(u|m) · P(m)

    Args:
        game: A `Game`, a catalogue name, a path, a dict or a data frame.
        rationality: 1 / temperature, at least 0. An array's axes go before the tables' own.
        depth: The level n. 0 gives the literal pair, and None the limit.
        prior_in: Which listeners use the prior: "all", "pragmatic" (all but L0) or "last" (only
            the final pragmatic one).
        objective: "entropy", or "rate_distortion", which multiplies Sn(u|m) by how often the
            speaker before it says u.
        channel: The chance of hearing each utterance, `[intended, heard]`. Both sides know it.
        cost_weight: A factor on the game's costs. An array broadcasts with `rationality`.

    Raises:
        PrecisionError: Rounding spoils this depth, and the game is too large for more digits.
        ConvergenceError: `depth` is None, and the tables do not settle.
    """
    game = as_game(game)
    rationality, cost_weight = _parameters(game, rationality, cost_weight)
    if depth is not None:
        depth = checks.integer("depth", depth, high=MAX_DEPTH)
    model = Model(
        game.truth,
        game.prior,
        game.costs,
        None if channel is None else _channel(game, channel),
        checks.one_of("prior_in", prior_in, PRIOR_IN),
        checks.one_of("objective", objective, OBJECTIVES) == "rate_distortion",
        rationality.ravel(),
        cost_weight.ravel(),
    )
    core, utterances, meanings = model.trimmed()
    tables, depth = converge(core) if depth is None else (tables_at(core, depth)[0], depth)
    if core is not model:
        tables = _padded(tables, utterances, meanings)
    if core is not model or channel is not None or not game.prior.all():
        _fill_undefined_rows(game, tables)
    speaker, listener = (table.reshape(rationality.shape + table.shape[1:]) for table in tables)
    if not rationality.ndim:  # A batch stays in the memory order that was quickest to fill.
        speaker, listener = np.ascontiguousarray(speaker), np.ascontiguousarray(listener)
    return Solution(game, rationality[()], depth, speaker, listener, model)


def _parameters(game: Game, rationality: ArrayLike, cost_weight: ArrayLike) -> list[Floats]:
    """Copies of the two arrays, in one shape."""
    arrays = (
        checks.numbers("rationality", rationality, 0, MAX_FACTOR),
        checks.numbers("cost_weight", cost_weight, -MAX_FACTOR, MAX_FACTOR),
    )
    try:
        shape = np.broadcast(*arrays).shape
    except ValueError:
        raise ValueError(
            f"cost_weight has shape {arrays[1].shape} and rationality {arrays[0].shape}. "
            "Give them one shape, or shapes that broadcast."
        ) from None
    if 0 in shape:
        raise ValueError("rationality or cost_weight is empty. Give at least one value of each.")
    if math.prod(shape) * game.truth.size > MAX_CELLS:
        raise ValueError(
            f"rationality asks for {math.prod(shape):,} tables of {game.truth.size:,} cells, and "
            f"the limit is {MAX_CELLS:,} cells in all. "
            f"Solve {MAX_CELLS // game.truth.size:,} at a time."
        )
    return [np.full(shape, array) for array in arrays]


def _channel(game: Game, channel: ArrayLike) -> Floats:
    """The channel as given: dividing its rows by their float64 sums could break a symmetry."""
    rows, shape = checks.numbers("channel", channel, low=0), (len(game.utterances),) * 2
    if rows.shape != shape:
        raise ValueError(
            f"channel must have shape {shape}, [intended, heard]; it has {rows.shape}."
        )
    checks.distributions("channel", rows, shape, "[intended, heard]")
    return rows.copy()


def _padded(tables: Tables, utterances: Bools, meanings: Bools) -> Tables:
    """The tables of a trimmed model, with zeros for the utterances and meanings that it lacks."""
    padded = []
    for table, kept in zip(tables, ((meanings, utterances), (utterances, meanings)), strict=True):
        rows, columns = np.ix_(*kept)
        padded.append(np.zeros((len(table), *map(len, kept))))
        padded[-1][:, rows, columns] = table
    return Tables(*padded)


def _fill_undefined_rows(game: Game, tables: Tables) -> None:
    """Make every row a distribution. The recursion is over, so nothing feeds back into it."""
    described = game.truth.max(axis=0) > 0
    tables.listener[~tables.listener.any(axis=2)] = game.described_prior
    points, meanings = np.nonzero(~tables.speaker.any(axis=2))
    literal = np.where(described[meanings, None], game.truth.T[meanings], game.truth.any(axis=1))
    tables.speaker[points, meanings] = normalise(literal)
