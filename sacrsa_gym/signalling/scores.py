"""How well a speaker and a listener communicate, and how far each is from its best response."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, product
from typing import Any

import numpy as np

from sacrsa_gym import checks
from sacrsa_gym.probability import Floats
from sacrsa_gym.signalling.estimates import estimated_scores, play
from sacrsa_gym.signalling.exact import chance_understood, exact_scores, is_small
from sacrsa_gym.signalling.game import SignallingGame, required_game
from sacrsa_gym.signalling.players import Population, TrainedPair

Tables = tuple[list[Floats], list[Floats]]
"""The table of each speaker and of each listener in one run."""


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
            meaning])`, in the order of the game's `meanings` and `messages.all`. A data frame is
            matched by its labels to the game's `meaning_labels()` and its messages as spelt.

    Returns:
        The `PairScores`, which print as a table.

    >>> game = SignallingGame(attributes=(2,), symbols=2, length=1)
    >>> scores = pair_scores(game, ([[1, 0], [0, 1]], [[0.75, 0.25], [0.25, 0.75]]))
    >>> scores.success, scores.accuracy, scores.speaker_regret, scores.listener_regret
    (0.75, 1.0, 0.0, 0.25)
    """
    game = required_game(env)
    tables, run_axis = _tables(game, pair)
    if isinstance(pair, TrainedPair):
        game.check_unseen(pair.game.held_out)
    if is_small(game) or not isinstance(pair, TrainedPair):
        exact = _by_run(exact_scores, game, tables)
        return PairScores(**{name: _shaped(value, run_axis) for name, value in exact.items()})
    values, intervals = {}, {}
    for name, estimates in _by_run(estimated_scores, game, pair.populations()).items():
        value, low, high = (_shaped(column, run_axis) for column in estimates.T)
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
    tables = [_tables(game, pair)[0] for pair in listed]
    agents = [pair for pair in listed if isinstance(pair, TrainedPair)]
    if is_small(game) or not agents:
        said, understood = [], []  # Each [run][meaning, message].
        for speakers, listeners in chain(*tables):
            said.append(game.training.prior[:, None] * np.mean(speakers, axis=0))
            chances = [chance_understood(game, game.training, one) for one in listeners]
            understood.append(np.mean(chances, axis=0))
        return np.tensordot(said, understood, axes=([1, 2], [1, 2]))
    if len(agents) < len(listed):
        raise ValueError("This game is too large to play agents against tables. Give one kind.")

    def success(speaking: Population, listening: Population) -> float:
        pairings = product(speaking[0], listening[1])
        return float(np.mean([play(game, game.training, *two).success for two in pairings]))

    runs = [run for agent in agents for run in agent.populations()]
    return np.array([[success(row, column) for column in runs] for row in runs])


def _tables(game: SignallingGame, pair: Any) -> tuple[Iterator[Tables], tuple[int, ...]]:
    """The tables of each run, and the shape that the runs make. `pair` is checked at once.

    An agent's tables are built only as they are asked for, since they may be too large.
    """
    if isinstance(pair, TrainedPair):
        game.check_form(pair.game.form())
        return _tables_of_agent(pair), pair.run_axis
    is_two = isinstance(pair, tuple | list) and len(pair) == 2
    if not is_two or any(hasattr(side, "table") for side in pair):
        raise ValueError(
            "pair must be SACRSA trained on a signalling game, or two tables: "
            "(speaker[meaning, message], listener[message, meaning]). A trained "
            "speaker or listener gives its own with table()."
        )
    speaker, listener = pair
    if checks.is_labelled(speaker) or checks.is_labelled(listener):  # Spelling takes time.
        meanings, messages = game.meaning_labels(), [*map(game.messages.spell, game.messages.all)]
        speaker = checks.by_label(speaker, meanings, messages, "speaker")
        listener = checks.by_label(listener, messages, meanings, "listener")
    shape = (len(game.meanings), game.messages.count)
    speakers = checks.distributions("speaker", speaker, shape, "[meaning, message]")
    listeners = checks.distributions("listener", listener, shape[::-1], "[message, meaning]")
    run_axis = speakers.shape[:-2]
    if listeners.shape[:-2] != run_axis:
        raise ValueError(
            f"speaker and listener must have the same runs in front; their shapes are "
            f"{speakers.shape} and {listeners.shape}."
        )
    return (([speakers[run]], [listeners[run]]) for run in np.ndindex(run_axis)), run_axis


def _tables_of_agent(pair: TrainedPair) -> Iterator[Tables]:
    for speakers, listeners in pair.populations():
        yield [one.table() for one in speakers], [one.table() for one in listeners]


def _by_run(
    score: Callable[..., dict[str, Any]], game: SignallingGame, runs: Iterable[Tables | Population]
) -> dict[str, Floats]:
    """Each score in each run, as its mean over every speaker with every listener."""
    scores = [[score(game, *two) for two in product(*run)] for run in runs]
    return {
        name: np.mean([[pairing[name] for pairing in run] for run in scores], axis=1)
        for name in scores[0][0]
    }


def _shaped(by_run: Floats, run_axis: tuple[int, ...]) -> Any:
    """An array in the shape of the runs, or a plain number for a lone run."""
    return by_run.reshape(run_axis) if run_axis else by_run.item()
