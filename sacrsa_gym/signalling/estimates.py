"""The scores of one speaker and one listener, from samples, where the messages are too many."""

from typing import NamedTuple

import numpy as np

from sacrsa_gym.probability import Floats, normalise, soft_maximum
from sacrsa_gym.signalling.distractors import FAINTEST
from sacrsa_gym.signalling.game import SignallingGame
from sacrsa_gym.signalling.players import ListenerPlayer, SpeakerPlayer
from sacrsa_gym.signalling.splits import Split

SAMPLES = 10_000
Z = 1.96  # For intervals of 95%.


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


class Played(NamedTuple):
    """Each exchange's chance that a drawn guess is right, that the likeliest is, and its cost."""

    success: Floats
    accuracy: Floats
    cost: Floats


def estimated_scores(
    game: SignallingGame, speaker: SpeakerPlayer, listener: ListenerPlayer
) -> dict[str, Estimate]:
    """The numbers of `PairScores` that samples can tell, by name.

    No sample can find a best response. So each regret is what that side gains by always taking its
    likeliest choice, which is a lower bound, and its interval reaches to a perfect score.
    """
    drawn = play(game, game.training, speaker, listener)
    greedy = play(game, game.training, speaker, listener, greedy=True)
    success, cost = _share(drawn.success), _mean(drawn.cost)
    speaker_gain = _mean((greedy.success - greedy.cost) - (drawn.success - drawn.cost))
    listener_gain = _mean(drawn.accuracy - drawn.success)
    scores = {
        "success": success,
        "accuracy": _share(greedy.accuracy),
        "cost": cost,
        "speaker_regret": _regret(speaker_gain, most=1 - success.low + cost.high),
        "listener_regret": _regret(listener_gain, most=1 - success.low),
    }
    if game.test:
        drawn = play(game, game.test, speaker, listener)
        greedy = play(game, game.test, speaker, listener, greedy=True)
        scores["held_out_success"] = _share(drawn.success)
        scores["held_out_accuracy"] = _share(greedy.accuracy)
    return scores


def play(
    game: SignallingGame,
    split: Split,
    speaker: SpeakerPlayer,
    listener: ListenerPlayer,
    greedy: bool = False,
) -> Played:
    """`SAMPLES` exchanges, with messages that are drawn, or if `greedy` the likeliest.

    The meanings are the same at every call, which sharpens differences.
    """
    rng = np.random.default_rng(0)
    candidates = split.draw(rng.random((SAMPLES, 1 + game.distractors)))
    meanings = candidates[:, 0]
    messages = speaker.speak(meanings, None if greedy else rng)
    heard = game.messages.hear(messages, rng.random(messages.shape))
    beliefs, cost = listener.listen(heard, candidates), game.messages.cost(messages)
    if not game.distractors:
        return Played(beliefs[:, 0], 1.0 * (listener.guess(heard) == meanings), cost)
    drawn, likeliest = normalise(beliefs.clip(min=FAINTEST)), soft_maximum(beliefs, 0.0)[0]
    return Played(drawn[:, 0], likeliest[:, 0], cost)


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
