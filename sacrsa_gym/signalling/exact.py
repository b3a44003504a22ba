"""The scores of one speaker [meaning, message] and one listener [message, meaning], as sums."""

import numpy as np

from sacrsa_gym.probability import Floats, entropy, log, normalise, soft_maximum
from sacrsa_gym.signalling.distractors import best_success, likeliest_guess, sampled_guess
from sacrsa_gym.signalling.game import SignallingGame
from sacrsa_gym.signalling.splits import Split

MOST_EXACT_CELLS = 10_000_000
SLOWDOWN_OF_DISTRACTORS = 50  # Summing over them takes about this many times as long.


def is_small(game: SignallingGame) -> bool:
    """Whether there are few enough meanings × messages to sum over them all."""
    cells = len(game.meanings) * game.messages.count
    return cells * (SLOWDOWN_OF_DISTRACTORS if game.distractors else 1) <= MOST_EXACT_CELLS


def exact_scores(game: SignallingGame, speaker: Floats, listener: Floats) -> dict[str, float]:
    """The numbers of `PairScores`, by name."""
    prior, costs = game.training.prior, game.messages.cost(game.messages.all)
    heard = game.messages.through_channel(speaker)
    understood = chance_understood(game, game.training, listener)
    success = prior @ (speaker * understood).sum(axis=1)

    # The best speaker sends, for each meaning, the message that pays the most.
    payoffs = understood - costs
    speaker_regret = prior @ (payoffs.max(axis=1) - (speaker * payoffs).sum(axis=1))

    # E[−log L(m|u)] = H(meaning | message) + E[KL(posterior ‖ L)].
    joint = prior * heard.T
    listener_loss = -joint[joint > 0] @ log(listener[joint > 0])
    ambiguity = joint.sum(axis=1) @ entropy(normalise(joint))

    scores = {
        "success": success,
        "accuracy": _accuracy(game, game.training, speaker, listener),
        "cost": prior @ speaker @ costs,
        "speaker_regret": speaker_regret,
        "listener_regret": best_success(heard, game.training) - success,
        "ambiguity": ambiguity,
        "listener_error": listener_loss - ambiguity,
    }
    if game.test:
        understood = chance_understood(game, game.test, listener)
        scores["held_out_success"] = game.test.prior @ (speaker * understood).sum(axis=1)
        scores["held_out_accuracy"] = _accuracy(game, game.test, speaker, listener)
    # Anything below 0 is rounding.
    return {name: float(np.maximum(value, 0)) for name, value in scores.items()}


def chance_understood(game: SignallingGame, split: Split, listener: Floats) -> Floats:
    """`[meaning, message]`: the chance of a right guess, if that message is sent for it."""
    return game.messages.through_channel(sampled_guess(listener, split).T)


def _accuracy(game: SignallingGame, split: Split, speaker: Floats, listener: Floats) -> float:
    """Success when both sides take their likeliest choice, and break ties at random."""
    heard = game.messages.through_channel(soft_maximum(speaker, 0.0)[0])
    used = heard.any(axis=0)
    guessed = likeliest_guess(listener[used], split)
    return float(np.einsum("m,mu,um", split.prior, heard[:, used], guessed))
