"""`solve`: it checks its arguments, runs the recursion accurately, and returns a solution."""

import math
from collections.abc import Mapping
from typing import Any, Literal, overload

import numpy as np
from numpy.typing import ArrayLike

from sacrsa_gym import checks
from sacrsa_gym.games import Game, GameLike, as_game
from sacrsa_gym.probability import Floats
from sacrsa_gym.rsa.accelerators.batch import RecursionBatch
from sacrsa_gym.rsa.accelerators.convergence import converge
from sacrsa_gym.rsa.accelerators.precision import tables_at
from sacrsa_gym.rsa.incremental import IncrementalSolution, solve_word_by_word, with_word_costs
from sacrsa_gym.rsa.latent_solution import LatentSolution
from sacrsa_gym.rsa.latents import LatentsLike, as_latents
from sacrsa_gym.rsa.recursion import OBJECTIVES, PRIOR_IN, SEMANTICS, Recursion
from sacrsa_gym.rsa.solution import Solution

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
    game, incremental = as_game(game), checks.flag("incremental", incremental)
    if word_costs is not None and not incremental:
        game = with_word_costs(game, word_costs)
    latents = None if latents is None else as_latents(latents, game)
    cells = game.truth.size if latents is None else latents.cells(*game.truth.shape)
    rationality, cost_weight = _parameters(rationality, cost_weight, cells)
    if depth is not None:
        depth = checks.integer("depth", depth, high=MAX_DEPTH)
    recursion = Recursion(
        game.truth,
        game.prior,
        game.costs,
        rationality,
        cost_weight,
        checks.one_of("prior_in", prior_in, PRIOR_IN),
        checks.one_of("objective", objective, OBJECTIVES),
        checks.one_of("semantics", semantics, SEMANTICS),
        None if channel is None else _channel(game, channel),
        latents,
    )
    if incremental:
        _require_plain(recursion, depth)
        return solve_word_by_word(game, recursion, word_costs)
    if latents is not None and recursion.is_rate_distortion:
        raise ValueError('latents are defined only for objective="entropy". Leave out one of them.')

    speaker, listener, depth = accurate_tables(recursion, depth)
    if latents is None:
        return Solution(game, rationality[()], depth, speaker, listener, recursion)
    return LatentSolution(game, rationality[()], depth, speaker, listener, recursion, latents)


def accurate_tables(recursion: Recursion, depth: int | None) -> tuple[Floats, Floats, int]:
    """`recursion.tables(depth)` with the speed and the precision of `solve`, but not its checks.

    Args:
        recursion: That of one game, in which some utterance is true of a meaning that the prior
            allows. Only `rationality` and `cost_weight` may have leading axes, the same for both.
        depth: The level, or None for the limit.

    Returns:
        The speaker, the listener, and the depth that they took.
    """
    batch = RecursionBatch.of(recursion)
    trimmed, utterances, meanings = batch.trimmed()
    if depth is None:
        tables, depth = converge(trimmed)
    else:
        tables, _ = tables_at(trimmed, depth)
    if trimmed is not batch:
        tables = tables.padded(utterances, meanings)
    every_row_is_defined = trimmed is batch and batch.is_factored and batch.prior.all()
    if not every_row_is_defined:
        batch.fill_undefined_rows(*tables)

    shape = np.shape(recursion.rationality)
    order: Literal["K", "C"] = "K" if shape else "C"  # A batch is too large to copy for nothing.
    speaker, listener = (np.asarray(t.reshape(shape + t.shape[1:]), order=order) for t in tables)
    return speaker, listener, depth


def _require_plain(recursion: Recursion, depth: int | None) -> None:
    is_changed = {
        "depth": depth != 1,
        "prior_in": recursion.prior_in != "all",
        "objective": recursion.is_rate_distortion,
        "semantics": recursion.semantics != "direct",
        "channel": recursion.channel is not None,
        "latents": recursion.latents is not None,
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
    channel = checks.by_label(channel, game.utterances, game.utterances, "channel")
    rows, shape = checks.numbers("channel", channel, low=0), (len(game.utterances),) * 2
    if rows.shape != shape:
        raise ValueError(
            f"channel must have shape {shape}, [intended, heard]; it has {rows.shape}."
        )
    checks.distributions("channel", rows, shape, "[intended, heard]")
    return rows.copy()
