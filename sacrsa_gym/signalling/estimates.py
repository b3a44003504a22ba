"""The scores of one speaker and one listener, from samples, where the messages are too many."""

from typing import NamedTuple

import numpy as np

from sacrsa_gym.probability import Floats, normalise, soft_maximum
from sacrsa_gym.signalling.game import SignallingGame
from sacrsa_gym.signalling.guessing import FAINTEST
from sacrsa_gym.signalling.players import ListenerPlayer, SpeakerPlayer

SAMPLES = 10_000
Z = 1.96  # For intervals of 95%.


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


class Played(NamedTuple):
    """The chances of a right guess by each way of guessing, and the cost, in each exchange."""

    sampled: Floats
    best: Floats
    cost: Floats


def estimated_scores(
    game: SignallingGame, speaker: SpeakerPlayer, listener: ListenerPlayer
) -> dict[str, Estimate]:
    """The numbers of `PairScores` that samples can tell, by name.

    No sample can find a best response. So each regret is what that side gains by always taking its
    likeliest choice, which is a lower bound, and its interval reaches to a perfect score.
    """
    own, greedy = play(game, speaker, listener), play(game, speaker, listener, greedy=True)
    success, cost = _share(own.sampled), _mean(own.cost)
    speaker_gain = _mean((greedy.sampled - greedy.cost) - (own.sampled - own.cost))
    listener_gain = _mean(own.best - own.sampled)
    scores = {
        "success": success,
        "accuracy": _share(greedy.best),
        "cost": cost,
        "speaker_regret": _regret(speaker_gain, most=1 - success.low + cost.high),
        "listener_regret": _regret(listener_gain, most=1 - success.low),
    }
    if game.held_out.any():
        own = play(game, speaker, listener, held_out=True)
        greedy = play(game, speaker, listener, greedy=True, held_out=True)
        scores["held_out_success"] = _share(own.sampled)
        scores["held_out_accuracy"] = _share(greedy.best)
    return scores


def play(
    game: SignallingGame,
    speaker: SpeakerPlayer,
    listener: ListenerPlayer,
    greedy: bool = False,
    held_out: bool = False,
) -> Played:
    """`SAMPLES` exchanges, with messages that are drawn, or if `greedy` the likeliest.

    The meanings are the same at every call, which sharpens differences.
    """
    rng = np.random.default_rng(0)
    candidates = game.draw(rng.random((SAMPLES, 1 + game.distractors)), held_out)
    messages = speaker.speak(candidates[:, 0], None if greedy else rng)
    heard = game.messages.hear(messages, rng.random(messages.shape))
    beliefs, cost = listener.listen(heard, candidates), game.messages.cost(messages)
    if not game.distractors:
        return Played(beliefs[:, 0], 1.0 * (listener.guess(heard) == candidates[:, 0]), cost)
    sampled, best = normalise(beliefs.clip(min=FAINTEST)), soft_maximum(beliefs, 0.0)[0]
    return Played(sampled[:, 0], best[:, 0], cost)


def _mean(values: Floats) -> Estimate:
    mean, margin = values.mean(), Z * values.std() / np.sqrt(len(values))
    return Estimate(mean, mean - margin, mean + margin)


def _share(chances: Floats) -> Estimate:
    """Wilson's interval, which stays wide enough near 0 and 1."""
    mean, spread = chances.mean(), Z**2 / len(chances)
    centre, margin = mean + spread / 2, np.sqrt(spread * mean * (1 - mean) + spread**2 / 4)
    return Estimate(mean, (centre - margin) / (1 + spread), (centre + margin) / (1 + spread))


def _regret(gain: Estimate, most: float) -> Estimate:
    return Estimate(max(0, gain.value), max(0, gain.low), max(most, gain.value))
