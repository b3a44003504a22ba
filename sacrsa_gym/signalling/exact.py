"""The scores of one speaker [meaning, message] and one listener [message, meaning], as sums."""

import numpy as np

from sacrsa_gym.probability import Floats, entropy, log, normalise, soft_maximum
from sacrsa_gym.signalling.best_listener import best_success
from sacrsa_gym.signalling.game import SignallingGame
from sacrsa_gym.signalling.guessing import best_guess, sampled_guess


def exact_scores(game: SignallingGame, speaker: Floats, listener: Floats) -> dict[str, float]:
    """The numbers of `PairScores`, by name."""
    prior, costs = game.training_prior, game.messages.cost(game.messages.all)
    heard = game.messages.through_channel(speaker)
    understood = chance_understood(game, listener)
    success = prior @ (speaker * understood).sum(axis=1)

    # The best speaker sends, for each meaning, the message that pays the most.
    payoffs = understood - costs
    speaker_regret = prior @ (payoffs.max(axis=1) - (speaker * payoffs).sum(axis=1))

    listener_regret = best_success(heard, prior, game.distractors) - success

    # E[−log L(m|u)] = H(meaning | message) + E[KL(posterior ‖ L)].
    joint = prior * heard.T
    ambiguity = joint.sum(axis=1) @ entropy(normalise(joint))
    listener_error = -(joint[joint > 0] @ log(listener[joint > 0])) - ambiguity

    scores = {
        "success": success,
        "accuracy": _accuracy(game, speaker, listener, held_out=False),
        "cost": prior @ speaker @ costs,
        "speaker_regret": speaker_regret,
        "listener_regret": listener_regret,
        "ambiguity": ambiguity,
        "listener_error": listener_error,
    }
    if game.held_out.any():
        understood = chance_understood(game, listener, held_out=True)
        scores["held_out_success"] = game.priors(True)[0] @ (speaker * understood).sum(axis=1)
        scores["held_out_accuracy"] = _accuracy(game, speaker, listener, held_out=True)
    # Anything below 0 is rounding.
    return {name: float(np.maximum(value, 0)) for name, value in scores.items()}


def chance_understood(game: SignallingGame, listener: Floats, held_out: bool = False) -> Floats:
    """`[meaning, message]`: the chance of a right guess, if that message is sent for it."""
    guessed = sampled_guess(listener, game.priors(held_out)[1], game.distractors)
    return game.messages.through_channel(guessed.T)


def _accuracy(game: SignallingGame, speaker: Floats, listener: Floats, held_out: bool) -> float:
    """Success when both sides take their likeliest choice, and break ties at random."""
    meanings, others = game.priors(held_out)
    heard = game.messages.through_channel(soft_maximum(speaker, 0.0)[0])
    used = heard.any(axis=0)
    guessed = best_guess(listener[used], others, game.distractors)
    return float(np.einsum("m,mu,um", meanings, heard[:, used], guessed))
