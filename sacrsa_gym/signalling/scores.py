"""How well a speaker and a listener communicate, and how far each is from its best response."""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from sacrsa_gym.probability import Floats
from sacrsa_gym.signalling.estimates import estimated_scores, play
from sacrsa_gym.signalling.exact import chance_understood, exact_scores
from sacrsa_gym.signalling.game import SignallingGame, game_of
from sacrsa_gym.signalling.players import Table, Trained, is_small, populations_of


@dataclass(frozen=True)
class PairScores:
    """Each score is a number, or an array with one for each run. NaN means that it does not apply.

    Judge a language by success or accuracy. The regrets say only whether one side could do better
    alone, and two players who babble cannot: both their regrets are 0.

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
    game = _game(env)
    populations, run_axis = populations_of(game, pair)
    if isinstance(pair, Trained):
        game.check_unseen(pair.game.held_out)
    exact = is_small(game) or not isinstance(pair, Trained)
    scored: list[list[dict[str, Any]]] = []  # [run][pairing]
    for population in populations:
        if exact:
            tables = ([player.table() for player in side] for side in population)
            scored.append([exact_scores(game, *two) for two in product(*tables)])
        else:
            scored.append([estimated_scores(game, *two) for two in product(*population)])

    def by_run(name: str, part: Any = ...) -> Any:
        means = np.mean([[scores[name] for scores in run] for run in scored], axis=1)[:, part]
        return means.reshape(run_axis) if run_axis else means.item()

    names = scored[0][0]
    if exact:
        return PairScores(**{name: by_run(name) for name in names})
    intervals = {name: (by_run(name, 1), by_run(name, 2)) for name in names}
    return PairScores(**{name: by_run(name, 0) for name in names}, intervals=intervals)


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
    game = _game(env)
    listed = pairs if isinstance(pairs, list | tuple) and pairs else [pairs]
    runs = [run for pair in listed for run in populations_of(game, pair)[0]]
    if is_small(game) or all(isinstance(run.speakers[0], Table) for run in runs):
        said = [np.mean([one.table() for one in run.speakers], axis=0) for run in runs]
        joint = game.training_prior[:, None] * said
        columns = [
            np.mean([np.tensordot(joint, chance_understood(game, one.table())) for one in side], 0)
            for _, side in runs
        ]
        return np.transpose(columns)
    if not all(isinstance(pair, Trained) for pair in listed):
        raise ValueError("This game is too large to play agents against tables. Give one kind.")

    def success(speakers: Any, listeners: Any) -> float:
        played = [play(game, *two, True, False).sampled for two in product(speakers, listeners)]
        return float(np.mean(played))

    return np.array([[success(row.speakers, column.listeners) for column in runs] for row in runs])


def _game(env: Any) -> SignallingGame:
    game = game_of(env)
    if game is None:
        raise ValueError(
            f"env must be a signalling game, such as signalling_v0.parallel_env(); got {env!r}. "
            "For a single-agent environment, use regret and success."
        )
    return game
