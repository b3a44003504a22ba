"""`solve` at depth 10 in float64, beside memo and hand-written JAX, both compiled and warm."""

import importlib
from collections.abc import Iterator
from functools import partial
from operator import attrgetter

import numpy as np
from benchmarks.harness import Row, in_turns, seconds

from sacrsa_gym import Game
from sacrsa_gym.rsa import solve

DEPTH = 10


def rows() -> Iterator[Row]:
    for game, depth in ("example", 1), ("example", 10), ("overspecification", 1):
        times = in_turns(partial(solve, Game.named(game), 2, depth), repeats=501)[0]
        yield Row(f"`solve`, `{game}` at one rationality, depth {depth}", times)

    import jax

    jax.config.update("jax_enable_x64", True)
    for game, count in (
        (Game.named("example"), 10_000),
        (Game.random(100, 100), 64),
        (Game.random(1000, 1000), 4),
    ):
        grades = np.random.default_rng(0).uniform(0.01, 0.2, game.truth.shape)
        graded = game.replace(truth=abs(game.truth - grades))
        yield from _compare("Boolean", game, count, {"memo": 5, "JAX": 2})
        yield from _compare("Boolean", game, count, {"memo": None}, highest=2)
        yield from _compare("graded", graded, count, {"memo": 2, "JAX": None})


def _compare(
    kind: str, game: Game, count: int, targets: dict[str, float | None], highest: float = 5
) -> Iterator[Row]:
    import jax

    rationality = np.linspace(0.1, highest, count)
    ours = partial(solve, game, rationality, DEPTH)
    arguments = jax.device_put((rationality, game.truth, game.prior, game.costs))
    job = "`solve`, {}, {:,} × {:,} at {:,} rationalities to {}".format(
        kind, *game.truth.shape, count, highest
    )
    for name, target in targets.items():
        rsa = _memo_rsa(*game.truth.shape) if name == "memo" else partial(_jax_rsa)
        compiled = jax.jit(jax.vmap(rsa, in_axes=(0, None, None, None)))

        def peer(compiled=compiled):
            return jax.block_until_ready(compiled(*arguments))

        note = f"Its first call took {seconds(peer):.2f} s"
        for theirs, table in zip(peer(), attrgetter("speaker", "listener")(ours()), strict=True):
            np.testing.assert_allclose(theirs, table, rtol=0, atol=1e-6, equal_nan=False)
        our_times, peer_times = in_turns(ours, peer, repeats=11)
        yield Row(job, our_times, name, peer_times, target, note=note)


def _jax_rsa(rationality, truth, prior, costs):
    """On probabilities, which is quicker in JAX than `**` or than working in logarithms."""
    import jax
    import jax.numpy as jnp

    def normalise(weights, axis):
        return weights / weights.sum(axis, keepdims=True)

    def speak(listener):
        return normalise(jnp.exp(rationality * (jnp.log(listener) - costs[:, None])), axis=0)

    def listen(speaker):
        return normalise(speaker * prior, axis=1)

    speaker = speak(jax.lax.fori_loop(1, DEPTH, lambda _, x: listen(speak(x)), listen(truth)))
    return speaker.T, listen(speaker)


def _memo_rsa(n_utterances: int, n_meanings: int):
    from benchmarks import solve_memo

    solve_memo.U, solve_memo.M = np.arange(n_utterances), np.arange(n_meanings)
    return partial(importlib.reload(solve_memo).rsa, DEPTH)
