"""The RSA recursion."""

import numpy as np
from numpy.typing import ArrayLike

from sacrsa_gym import checks
from sacrsa_gym.games import GameLike, as_game
from sacrsa_gym.probability import Floats, log, normalise
from sacrsa_gym.rsa.solution import Solution


def solve(
    game: GameLike,
    rationality: ArrayLike = 1.0,
    depth: int | None = 1,
    *,
    prior_in: str = "all",
    objective: str = "entropy",
    channel: ArrayLike | None = None,
) -> Solution:
    """The speaker and listener at `depth`, or at convergence if that is None."""
    game = as_game(game)
    rationality = checks.numbers("rationality", rationality, low=0)
    levels = 20_000 if depth is None else checks.integer("depth", depth)
    checks.one_of("prior_in", prior_in, ("all", "pragmatic", "last"))
    checks.one_of("objective", objective, ("entropy", "rate_distortion"))
    truth, flat = game.truth, np.ones_like(game.prior)
    noise = None
    if channel is not None:
        noise = checks.distributions("channel", channel, (len(truth),) * 2, "[intended, heard]")

    def listen(weights: Floats, prior: Floats) -> Floats:
        return normalise((weights if noise is None else noise.T @ weights) * prior)

    batch = np.ones((*rationality.shape, 1, 1))
    speaker = normalise(truth.T) * batch
    listener = listen(truth, game.prior if prior_in == "all" else flat) * batch
    level = 0
    for level in range(1, levels + 1):  # noqa: B007
        before = speaker
        utility = np.log(np.where(listener > 0, listener, 1.0))
        allowed = listener > 0
        if noise is not None:
            utility, allowed = noise @ utility, noise @ ~allowed == 0
        logits = rationality[..., None, None] * (utility.mT - game.costs)
        if objective == "rate_distortion":
            logits = logits + log(game.prior @ speaker)[..., None, :]
        logits = np.where(allowed.mT & truth.any(axis=1), logits, -np.inf)
        speaker = normalise(np.exp(logits - logits.max(-1, keepdims=True, initial=-1e300)))
        listener = listen(speaker.mT, flat if prior_in == "last" else game.prior)
        if depth is None and level > 1 and np.abs(speaker - before).max() < 1e-13:
            break
    if level:
        listener = listen(speaker.mT, game.prior)
    speaker = np.where(speaker.any(-1, keepdims=True), speaker, normalise(truth.any(axis=1) * 1.0))
    listener = np.where(
        listener.any(-1, keepdims=True), listener, normalise(game.prior * truth.any(axis=0))
    )
    return Solution(game, rationality, speaker, listener, level)
