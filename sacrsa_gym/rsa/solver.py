"""`solve`: its arguments, and the rows that the formulas leave undefined."""

import math
from collections.abc import Mapping
from typing import Any, Literal, overload

import numpy as np
from numpy.typing import ArrayLike

from sacrsa_gym import checks
from sacrsa_gym.games import Game, GameLike, as_game
from sacrsa_gym.probability import Bools, Floats, normalise
from sacrsa_gym.rsa.accelerators.batch import RecursionBatch, Tables
from sacrsa_gym.rsa.accelerators.convergence import converge
from sacrsa_gym.rsa.accelerators.precision import tables_at
from sacrsa_gym.rsa.incremental import sentence_tables, with_word_costs, word_by_word
from sacrsa_gym.rsa.incremental_solution import IncrementalSolution
from sacrsa_gym.rsa.latent_solution import LatentSolution
from sacrsa_gym.rsa.latents import LatentsLike, as_latents
from sacrsa_gym.rsa.recursion import OBJECTIVES, PRIOR_IN, SEMANTICS
from sacrsa_gym.rsa.solution import Solution
from sacrsa_gym.words import WordTree

MAX_DEPTH = 1_000_000
MAX_CELLS = 200_000_000
MAX_FACTOR = 1e100


@overload
def solve(
    game: GameLike,
    rationality: ArrayLike = ...,
    depth: int | None = ...,
    *,
    latents: LatentsLike,
    **variant: Any,
) -> LatentSolution: ...
@overload
def solve(
    game: GameLike,
    rationality: ArrayLike = ...,
    depth: int | None = ...,
    *,
    incremental: Literal[True],
    **variant: Any,
) -> IncrementalSolution: ...
@overload
def solve(
    game: GameLike, rationality: ArrayLike = ..., depth: int | None = ..., **variant: Any
) -> Solution: ...
def solve(  # type: ignore[misc]  # The overloads stand for its keywords with **variant.
    game: GameLike,
    rationality: ArrayLike = 1.0,
    depth: int | None = 1,
    *,
    prior_in: str = "all",
    objective: str = "entropy",
    semantics: str = "direct",
    channel: ArrayLike | None = None,
    cost_weight: ArrayLike = 1.0,
    latents: LatentsLike | None = None,
    incremental: bool = False,
    word_costs: Mapping[str, float] | None = None,
) -> Solution:
    """The RSA speaker and listener of a game, with each probability right to within 1e-6.

        L0(m|u) ∝ truth(u,m) · P(m)
        Sn(u|m) ∝ exp(rationality · (log L(n-1)(m|u) − cost(u)))
        Ln(m|u) ∝ Sn(u|m) · P(m)

    Args:
        game: A `Game`, a catalogue name, a path, a dict or a data frame.
        rationality: 1 / temperature, at least 0. An array's axes go before the tables' own.
            By default, 1.
        depth: The level n. 0 gives the literal pair, and None the limit. By default, 1.
        prior_in: Which listeners use the prior: "all" (the default), "pragmatic" (all but L0) or
            "last" (only the final pragmatic one).
        objective: "entropy" (the default), or "rate_distortion", which multiplies Sn(u|m) by how
            often the speaker before it says u.
        semantics: "direct" (the default), or "exponential", in which L0 ∝ exp(truth) · P, as in
            Degen et al. (2020).
        channel: The chance of hearing each utterance, `[intended, heard]`. Both sides know it.
            By default, hearing is perfect.
        cost_weight: A factor on the game's costs. An array broadcasts with `rationality`.
            By default, 1.
        latents: What the first speaker knows and the listener must infer: `Latents`, a dict of
            its arguments, or the name of a model in the catalogue. By default, nothing.
        incremental: Whether the speaker chooses one word at a time, with utterances split at
            spaces. It goes with depth 1 and the default variant. By default, False.
        word_costs: What some words cost, as in `{"red": 0.5}`. An utterance then costs the sum
            of its words. By default, the game's costs are used.

    Returns:
        A `Solution`, with `speaker` `[meaning, utterance]` and `listener` `[utterance, meaning]`.
        With latents it is a `LatentSolution`, which adds `joint` and `posterior`. Word by word
        it is an `IncrementalSolution`, which adds `next_word` and `listener_after`.

    Raises:
        PrecisionError: Rounding spoils this depth, and the game is too large for more digits.
        ConvergenceError: `depth` is None, and the tables do not settle.

    Example:
        >>> game = Game([[1, 1], [0, 1]], utterances=["some", "all"], meanings=["not all", "all"])
        >>> solve(game).listener.round(2)
        array([[0.75, 0.25],
               [0.  , 1.  ]])
    """
    game = as_game(game)
    if word_costs is not None:
        game = with_word_costs(game, word_costs)
    latents = None if latents is None else as_latents(latents, game)
    cells = game.truth.size if latents is None else latents.cells(*game.truth.shape)
    rationality, cost_weight = _parameters(rationality, cost_weight, cells)
    if depth is not None:
        depth = checks.integer("depth", depth, high=MAX_DEPTH)
    batch = RecursionBatch(
        game.truth,
        game.prior,
        game.costs,
        rationality.ravel(),
        cost_weight.ravel(),
        checks.one_of("prior_in", prior_in, PRIOR_IN),
        checks.one_of("objective", objective, OBJECTIVES),
        checks.one_of("semantics", semantics, SEMANTICS),
        None if channel is None else _channel(game, channel),
        latents=latents,
    )
    if checks.flag("incremental", incremental):
        _require_plain(batch, depth)
        tree = WordTree(game.utterances)
        choices = word_by_word(game, tree, rationality, word_costs, cost_weight)
        pair, prior = sentence_tables(game, tree, choices), game.described_prior
        return IncrementalSolution(game, rationality[()], 1, *pair, batch, prior, tree, choices)
    if latents is not None and batch.is_rate_distortion:
        raise ValueError('latents are defined only for objective="entropy". Leave out one of them.')

    tables, depth, prior = _tables(batch, depth)
    speaker, listener = (table.reshape(rationality.shape + table.shape[1:]) for table in tables)
    if not rationality.ndim:  # A batch stays in the memory order that was quickest to fill.
        speaker, listener = np.ascontiguousarray(speaker), np.ascontiguousarray(listener)
    parts = game, rationality[()], depth, speaker, listener, batch, prior
    return Solution(*parts) if latents is None else LatentSolution(*parts, latents)


def _tables(batch: RecursionBatch, depth: int | None) -> tuple[Tables, int, Floats]:
    """The tables, the depth that they took, and the prior over the meanings that they express."""
    core, utterances, meanings = batch.trimmed()
    tables, depth = converge(core) if depth is None else (tables_at(core, depth)[0], depth)
    if core is not batch:
        tables = _padded(tables, utterances, meanings)
    elif batch.is_factored and batch.prior.all():  # Then every row is defined.
        return tables, depth, batch.prior
    return tables, depth, _fill_undefined_rows(batch, tables)


def _require_plain(batch: RecursionBatch, depth: int | None) -> None:
    is_changed = {
        "depth": depth != 1,
        "prior_in": batch.prior_in != "all",
        "objective": batch.is_rate_distortion,
        "semantics": batch.semantics != "direct",
        "channel": batch.channel is not None,
        "latents": batch.latents is not None,
    }
    if changed := [name for name in is_changed if is_changed[name]]:
        raise ValueError(f"incremental=True is defined only for the default {changed[0]}.")


def _parameters(rationality: ArrayLike, cost_weight: ArrayLike, cells: int) -> list[Floats]:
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
    if math.prod(shape) * cells > MAX_CELLS:
        raise ValueError(
            f"rationality asks for {math.prod(shape):,} tables of {cells:,} cells, and the limit "
            f"is {MAX_CELLS:,} cells in all. Solve {MAX_CELLS // cells:,} at a time."
        )
    return [np.full(shape, array) for array in arrays]


def _channel(game: Game, channel: ArrayLike) -> Floats:
    """The channel as given: dividing its rows by their float64 sums could break a symmetry."""
    channel = checks.by_label(channel, game.utterances, game.utterances)
    rows, shape = checks.numbers("channel", channel, low=0), (len(game.utterances),) * 2
    if rows.shape != shape:
        raise ValueError(
            f"channel must have shape {shape}, [intended, heard]; it has {rows.shape}."
        )
    checks.distributions("channel", rows, shape, "[intended, heard]")
    return rows.copy()


def _padded(tables: Tables, utterances: Bools, meanings: Bools) -> Tables:
    """The tables of a trimmed batch, with zeros for the utterances and meanings that it lacks."""
    padded = []
    for table, kept in zip(tables, ((meanings, utterances), (utterances, meanings)), strict=True):
        rows, columns = np.ix_(*kept)
        padded.append(np.zeros((len(table), *map(len, kept))))
        padded[-1][:, rows, columns] = table
    return Tables(*padded)


def _fill_undefined_rows(batch: RecursionBatch, tables: Tables) -> Floats:
    """Make every row a distribution, and return the prior over the meanings that can be expressed.

    The recursion is over, so nothing feeds back into it.
    """
    lexicon, is_spoken = batch.lexicon, tables.speaker.any(axis=2)
    described = lexicon.max(axis=0) > 0
    prior = normalise(batch.prior * (described | is_spoken.any(axis=0)))
    tables.listener[~tables.listener.any(axis=2)] = prior
    points, meanings = np.nonzero(~is_spoken)
    literal = np.where(described[meanings, None], lexicon.T[meanings], lexicon.any(axis=1))
    tables.speaker[points, meanings] = normalise(literal)
    return prior
