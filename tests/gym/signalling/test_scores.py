"""Exact scores, against brute force and lewis_scores.json, which OpenSpiel 2.0.2 computed."""

import itertools
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sacrsa_gym import Game
from sacrsa_gym.probability import choose, normalise
from sacrsa_gym.signalling import Exchanges, SignallingGame, cross_play, pair_scores

CASES = json.loads((Path(__file__).parents[2] / "reference/lewis_scores.json").read_text())


@pytest.mark.parametrize("case", CASES)
def test_scores_match_openspiel(case):
    meanings, messages = np.shape(case["speaker"])
    lewis = SignallingGame((meanings,), messages, 1)
    for game in (lewis, SignallingGame(game=Game(np.ones((messages, meanings))))):
        scores = pair_scores(game, (case["speaker"], case["listener"]))
        assert scores.exact
        assert scores.success == pytest.approx(case["success"])
        assert scores.speaker_regret == pytest.approx(case["speaker_gain"])
        assert scores.listener_regret == pytest.approx(case["listener_gain"])
        assert scores.speaker_regret + scores.listener_regret == pytest.approx(case["nash_conv"])


def random_pair(game, seed=0):
    rng = np.random.default_rng(seed)
    shape = (len(game.meanings), game.messages.count)
    # Few distinct values, so that there are ties to break.
    return [normalise(rng.choice([1e-9, 0.5, 1, 4], size)) for size in (shape, shape[::-1])]


def channel_by_hand(game):
    noise, symbols = game.messages.noise, len(game.messages.words)

    def chance(said, heard):
        return (
            (said == heard)
            if 0 in (said, heard)
            else noise / symbols + (1 - noise) * (said == heard)
        )

    messages = game.messages.all.tolist()
    return np.array([[np.prod([*map(chance, a, b)]) for b in messages] for a in messages])


def scenes(game, held_out):
    """Each meaning with its candidates, and their chance."""
    meanings = normalise(game.prior * (game.held_out == held_out))
    for meaning in np.flatnonzero(meanings):
        others = game.prior * (held_out | ~game.held_out)
        others = normalise(others * (np.arange(len(others)) != meaning))
        for rest in itertools.product(np.flatnonzero(others), repeat=game.distractors):
            rivals = rest or np.delete(np.arange(len(others)), meaning)
            yield meaning, [meaning, *rivals], meanings[meaning] * others[list(rest)].prod()


def likeliest(rows):
    return normalise(1.0 * (rows == rows.max(axis=-1, keepdims=True)))


def success_by_hand(game, speaker, listener, held_out=False, guess=normalise):
    heard = speaker @ channel_by_hand(game)
    return sum(
        chance * heard[meaning] @ guess(listener[:, candidates])[:, 0]
        for meaning, candidates, chance in scenes(game, held_out)
    )


GAMES = [
    {},
    {"noise": 0.3, "prior": [1, 2, 3, 0, 5, 6]},
    {"variable_length": True, "symbol_cost": 0.1, "noise": 0.2},
    {"distractors": 1, "prior": [[1, 2, 3], [4, 5, 9]]},
    {"distractors": 3, "noise": 0.1, "variable_length": True},
]


@pytest.mark.parametrize("settings", GAMES, ids=str)
def test_scores_are_sums_over_every_exchange(settings):
    game = SignallingGame((2, 3), 2, 3, held_out=0.3, **settings)
    speaker, listener = random_pair(game)
    scores, greedy = pair_scores(game, (speaker, listener)), likeliest(speaker)
    for held_out, name in ((False, ""), (True, "held_out_")):
        success = success_by_hand(game, speaker, listener, held_out)
        accuracy = success_by_hand(game, greedy, listener, held_out, likeliest)
        assert getattr(scores, f"{name}success") == pytest.approx(success, abs=1e-9)
        assert getattr(scores, f"{name}accuracy") == pytest.approx(accuracy, abs=1e-9)
    joint = game.training.prior[:, None] * speaker @ channel_by_hand(game)
    assert scores.ambiguity + scores.listener_error == pytest.approx(
        -(joint.T * np.log(listener)).sum()
    )
    bayesian = pair_scores(game, (speaker, normalise(joint.T)))
    assert (bayesian.ambiguity, bayesian.listener_error) == pytest.approx((scores.ambiguity, 0))


@pytest.mark.parametrize("distractors", [0, 1])
def test_regrets_are_the_gains_of_the_best_pure_strategies(distractors):
    settings = {"variable_length": True, "symbol_cost": 0.2, "noise": 0.2, "prior": [1, 2, 6]}
    game = SignallingGame((3,), 2, 1, distractors=distractors, **settings)
    speaker, listener = random_pair(game, seed=3)
    scores = pair_scores(game, (speaker, listener))
    speakers = [np.eye(3)[list(said)] for said in itertools.product(range(3), repeat=3)]
    best = max(
        success_by_hand(game, one, listener) - game.prior @ one @ [0, 0.2, 0.2] for one in speakers
    )
    assert scores.speaker_regret == pytest.approx(best - (scores.success - scores.cost))
    rankings = itertools.product(itertools.permutations(range(3)), repeat=3)
    best = max(success_by_hand(game, speaker, np.array(one), guess=likeliest) for one in rankings)
    assert scores.listener_regret == pytest.approx(best - scores.success)


@pytest.mark.parametrize("distractors", [1, 2, 4])
@pytest.mark.parametrize("prior", [None, [1, 2, 3, 0, 5, 30]], ids=str)
def test_the_best_listener_may_answer_each_set_of_candidates_in_its_own_way(prior, distractors):
    game = SignallingGame((2, 3), 2, 2, prior=prior, noise=0.1, distractors=distractors)
    speaker, listener = random_pair(game)
    heard, joint = speaker @ channel_by_hand(game), {}
    for meaning, candidates, chance in scenes(game, held_out=False):
        scene = joint.setdefault(tuple(sorted(candidates)), np.zeros_like(heard))
        scene[meaning] += chance * heard[meaning]
    best = sum(scene.max(axis=0).sum() for scene in joint.values())
    scores = pair_scores(game, (speaker, listener))
    assert scores.success + scores.listener_regret == pytest.approx(best, abs=1e-9)


@pytest.mark.parametrize("settings", GAMES, ids=str)
def test_playing_earns_what_the_scores_say(settings):
    game = SignallingGame((2, 3), 2, 3, held_out=0.3, **settings)
    speaker, listener = random_pair(game)
    rng, count = np.random.default_rng(0), 40_000
    batch = Exchanges(game, count, rng)
    meanings = batch.meanings @ [3, 1]
    assert not game.held_out[meanings].any()
    heard = batch.send(game.messages.all[choose(speaker[meanings], rng.random(count))])
    beliefs = listener[(heard[:, None] == game.messages.all).all(axis=-1).argmax(axis=-1)]
    if game.distractors:
        guesses = choose(
            np.take_along_axis(beliefs, batch.candidates @ [3, 1], 1), rng.random(count)
        )
    else:
        guesses = game.meanings[choose(beliefs, rng.random(count))]
    scores = pair_scores(game, (speaker, listener))
    assert batch.settle(guesses)[0].mean() == pytest.approx(scores.success - scores.cost, abs=0.008)


def test_babblers_are_at_an_equilibrium_and_at_chance():
    scores = pair_scores(
        SignallingGame(), (np.full((100, 361), 1 / 361), np.full((361, 100), 0.01))
    )
    assert (scores.success, scores.accuracy) == pytest.approx((0.01, 0.01))
    assert (scores.speaker_regret, scores.listener_regret) == pytest.approx((0, 0))
    assert scores.ambiguity == pytest.approx(np.log(100))
    assert np.isnan(scores.held_out_accuracy)


def test_runs_and_cross_play():
    game = SignallingGame((2, 3), 2, 2, noise=0.1, distractors=1)
    pairs = [random_pair(game, seed) for seed in range(3)]
    expected = [[success_by_hand(game, row[0], column[1]) for column in pairs] for row in pairs]
    np.testing.assert_allclose(cross_play(game, pairs), expected)
    stacked = [np.array(side) for side in zip(*pairs, strict=True)]
    np.testing.assert_allclose(pair_scores(game, stacked).success, np.diag(expected))


@pytest.mark.parametrize(
    ("env", "pair", "message"),
    [
        (SignallingGame((2,), 3, 1), (np.eye(2), np.eye(2)), r"speaker must have shape \(2, 3\)"),
        (SignallingGame((2,), 2, 1), (np.eye(2), np.ones((2, 2))), r"listener\[0\] sums to 2"),
        (SignallingGame((2,), 2, 1), ([np.eye(2)], np.eye(2)), "same runs"),
        (SignallingGame(), None, "two tables"),
        ("signalling_v0", None, "must be a signalling game"),
    ],
)
def test_bad_input_is_named(env, pair, message):
    with pytest.raises(ValueError, match=message):
        pair_scores(env, pair)


@pytest.mark.parametrize("game", [SignallingGame(game="scalar"), SignallingGame((2, 3), 2)])
def test_frames_are_read_by_their_labels(game):
    rng, named = np.random.default_rng(0), game.as_game()
    speaker, listener = (
        pd.DataFrame(rng.dirichlet(np.ones(len(columns)), len(rows)), rows, columns)
        for rows, columns in [
            (named.meanings, named.utterances),
            (named.utterances, named.meanings),
        ]
    )
    expected = game.prior @ np.diag(speaker.to_numpy() @ listener.to_numpy())
    pair = (speaker.iloc[:, ::-1], listener.iloc[:, ::-1])
    assert pair_scores(game, pair).success == pytest.approx(expected)
    assert cross_play(game, [pair]).item() == pytest.approx(expected)


def test_a_labelled_prior_is_read_by_its_labels():
    seen = pd.DataFrame([[1, 1]] * 4 + [[0, 1]] * 3 + [[1, 0]] * 2 + [[0, 0]])
    for prior in (seen.value_counts(), pd.crosstab(seen[0], seen[1]).iloc[::-1]):
        assert SignallingGame((2, 2), prior=prior).prior == pytest.approx([0.1, 0.3, 0.2, 0.4])
