"""How well a speaker and a listener communicate, and how far each is from its best response."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sacrsa_gym.probability import Floats
from sacrsa_gym.signalling.estimates import estimated_scores, play
from sacrsa_gym.signalling.exact import chance_understood, exact_scores
from sacrsa_gym.signalling.game import SignallingGame, required_game
from sacrsa_gym.signalling.players import TablePlayer, Trained, is_small, populations_of


@dataclass(frozen=True)
class PairScores:
    """Each score is a number, or an array with one for each run. NaN means that it does not apply.

    Judge a language by success or accuracy. The regrets say only whether one side could do better
    alone, and two players who babble may be unable to.

    Attributes:
        success: The chance of a right guess, when both sides draw from their policies.
        accuracy: The same when each takes its likeliest choice. The channel keeps its noise.
        held_out_success: Success on the held-out meanings.
        held_out_accuracy: Accuracy on the held-out meanings.
        cost: The mean cost of a message. The mean reward is `success - cost`.
        speaker_regret: The reward that the speaker would gain by its best response.
        listener_regret: The same for the listener. The two regrets add up to NashConv.
        ambiguity: H(meaning | message heard) in nats, which no listener can remove.
        listener_error: The rest of the listener's loss E[−log L(meaning | message heard)]: its mean
            KL divergence from the speaker's true posterior.
        intervals: None if the scores are exact. Otherwise they are estimates, and this gives the
            95% interval (low, high) of each, by name.

    >>> babble = np.full((4, 4), 0.25)
    >>> scores = pair_scores(SignallingGame((4,), symbols=4, length=1), (babble, babble))
    >>> scores.success, scores.speaker_regret, scores.listener_regret, scores.exact
    (0.25, 0.0, 0.0, True)
    """

    success: Any
    accuracy: Any
    held_out_success: Any = np.nan
    held_out_accuracy: Any = np.nan
    cost: Any = np.nan
    speaker_regret: Any = np.nan
    listener_regret: Any = np.nan
    ambiguity: Any = np.nan
    listener_error: Any = np.nan
    intervals: dict[str, tuple[Any, Any]] | None = None

    @property
    def exact(self) -> bool:
        """Whether the scores are sums over every meaning and message, and not estimates."""
        return self.intervals is None

    def __str__(self) -> str:
        lines = ["Exact scores" if self.exact else "Estimates, with 95% intervals"]
        for name, value in vars(self).items():
            if name != "intervals" and not np.isnan(value).all():
                ends = [np.round(end, 3) for end in (self.intervals or {}).get(name, ())]
                interval = " ({} to {})".format(*ends) if ends else ""
                lines.append(f"  {name:<18}{np.round(value, 3)}{interval}")
        return "\n".join(lines)


def pair_scores(env: Any, pair: Any) -> PairScores:
    """Score a speaker and a listener on a signalling game.

    The scores are exact for tables, and for an agent up to 10 million meanings × messages (200,000
    with distractors). Past that they are estimated from 10,000 exchanges, with intervals.

    Args:
        env: The game: from `signalling_v0`, or a `SignallingGame`.
        pair: `SACRSA` trained on that game, whose populations are scored by the mean over all
            pairings. Or two tables, `(speaker[..., meaning, message], listener[..., message,
            meaning])`, in the order of the game's `meanings` and `messages.all`.

    Returns:
        The `PairScores`, which print as a table.

    >>> game = SignallingGame(attributes=(2,), symbols=2, length=1)
    >>> scores = pair_scores(game, ([[1, 0], [0, 1]], [[0.75, 0.25], [0.25, 0.75]]))
    >>> scores.success, scores.accuracy, scores.speaker_regret, scores.listener_regret
    (0.75, 1.0, 0.0, 0.25)
    """
    game = required_game(env)
    populations, axis = populations_of(game, pair)
    if isinstance(pair, Trained):
        game.check_unseen(pair.game.held_out)
    if is_small(game) or not isinstance(pair, Trained):
        runs = [_over_pairings(exact_scores, game, *run.tables()) for run in populations]
        return PairScores(**{name: _stack([run[name] for run in runs], axis) for name in runs[0]})
    runs = [_over_pairings(estimated_scores, game, *run) for run in populations]
    values, intervals = {}, {}
    for name in runs[0]:
        value, low, high = (
            _stack(part, axis) for part in np.transpose([run[name] for run in runs])
        )
        values[name], intervals[name] = value, (low, high)
    return PairScores(**values, intervals=intervals)


def cross_play(env: Any, pairs: Any) -> Floats:
    """The success of every speaker with every listener, on the training meanings.

    Args:
        env: The game: from `signalling_v0`, or a `SignallingGame`.
        pairs: A list of pairs, each as `pair_scores` takes it, or one `SACRSA` with several runs.

    Returns:
        `[speaker's run, listener's run]`, with the runs of all the pairs in order. Between
        populations it is the mean over their members. The entries are exact where `pair_scores` is,
        and otherwise estimates whose 95% intervals reach at most 0.01 either way.

    >>> game = SignallingGame(attributes=(2,), symbols=2, length=1)
    >>> straight, crossed = np.eye(2), np.eye(2)[::-1]
    >>> cross_play(game, [(straight, straight), (crossed, crossed)]).tolist()
    [[1.0, 0.0], [0.0, 1.0]]
    """
    game = required_game(env)
    listed = pairs if isinstance(pairs, list | tuple) and pairs else [pairs]
    runs = [run for pair in listed for run in populations_of(game, pair)[0]]
    if is_small(game) or all(isinstance(run.speakers[0], TablePlayer) for run in runs):
        said, understood = [], []  # Each [run][meaning, message].
        for speakers, listeners in (run.tables() for run in runs):
            said.append(game.training_prior[:, None] * np.mean(speakers, axis=0))
            understood.append(np.mean([chance_understood(game, one) for one in listeners], axis=0))
        return np.tensordot(said, understood, axes=([1, 2], [1, 2]))
    if not all(isinstance(pair, Trained) for pair in listed):
        raise ValueError("This game is too large to play agents against tables. Give one kind.")

    def success(speakers: Any, listeners: Any) -> float:
        played = [play(game, *two).sampled for two in product(speakers, listeners)]
        return float(np.mean(played))

    return np.array([[success(row.speakers, column.listeners) for column in runs] for row in runs])


def _over_pairings(
    score: Callable[..., dict[str, Any]], game: SignallingGame, speakers: Any, listeners: Any
) -> dict[str, Any]:
    """The mean of each score, over every speaker with every listener."""
    pairings = [score(game, *two) for two in product(speakers, listeners)]
    return {name: np.mean([scores[name] for scores in pairings], axis=0) for name in pairings[0]}


def _stack(by_run: ArrayLike, run_axis: tuple[int, ...]) -> Any:
    """An array in the shape of the runs, or a plain number for a lone run."""
    values = np.reshape(by_run, run_axis)
    return values if run_axis else values.item()
