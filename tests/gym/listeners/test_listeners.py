"""What is particular to each listener."""

import copy
import json
from pathlib import Path
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

from sacrsa_gym import Game, as_listener, normalise, optimum, register_listener, solve
from sacrsa_gym.listeners import LISTENERS

ID = "RSAReferential-v0"
SCALAR, EXAMPLE = Game.named("scalar"), Game.named("example")
REFERENCE = json.loads((Path(__file__).parents[2] / "reference/rsa_tables.json").read_text())
CASES = {case["name"]: case for case in REFERENCE}


def table(game, kind, **settings):
    return as_listener({"kind": kind, **settings})(game)


@pytest.mark.parametrize("depth", [1, 2, 3])
def test_lexical_uncertainty_matches_the_reference(depth):
    case = CASES["lexical_uncertainty_m_implicature"]
    found = table(
        Game(**case["game"]),
        "lexical_uncertainty",
        lexica=case["lexica"],
        depth=depth,
        rationality=4,
    )
    np.testing.assert_allclose(found, case["depths"][str(depth)]["listener"], atol=1e-9)


def test_lexical_uncertainty_defaults_to_every_narrowing():
    game = Game([[1, 1], [0, 1]], prior=[2, 1])
    lexica = [[first, [0, 1]] for first in ([1, 1], [1, 0], [0, 1])]
    np.testing.assert_allclose(
        table(game, "lexical_uncertainty"), table(game, "lexical_uncertainty", lexica=lexica)
    )


@pytest.mark.parametrize("depth", [0, 1, 2])
def test_best_reply_to_a_noisy_listener_is_the_reference_speaker(depth):
    case = CASES["noisy_channel"]
    base = {"kind": "pragmatic", "depth": depth, "rationality": 2}
    noisy = {"kind": "noisy", "noise": case["options"]["channel"], "base": base}
    best = optimum(gym.make(ID, game=case["game"], listener=noisy), temperature=0.5)
    np.testing.assert_allclose(best.policy, case["depths"][str(depth + 1)]["speaker"], atol=1e-9)


def test_an_unaware_listener_takes_what_it_hears_literally():
    literal = solve(SCALAR, depth=0).listener
    expected = 0.7 * literal + 0.3 * literal.mean(axis=0)
    np.testing.assert_allclose(table(SCALAR, "noisy", noise=0.3, aware=False), expected)


def test_a_table_made_aware_agrees_with_the_literal_listener(game):
    np.testing.assert_allclose(
        table(game, "noisy", base=table(game, "literal")), table(game, "noisy")
    )


def test_two_noises_make_one():
    twice = table(SCALAR, "noisy", noise=0.2, base={"kind": "noisy", "noise": 0.5})
    np.testing.assert_allclose(twice, table(SCALAR, "noisy", noise=1 - 0.8 * 0.5))


def test_unknown_depends_on_its_own_seed_and_shows_nothing():
    envs = [gym.make(ID, listener={"kind": "unknown", "seed": seed}) for seed in (0, 0, 1)]
    for seed in range(20):
        seen = [(env.reset(seed=seed), env.step(0)[4]) for env in envs]
        np.testing.assert_equal(seen[0][0], seen[2][0])
        assert set(seen[0][1]) == {"action_mask", "is_success"}
    assert envs[0].metadata == envs[2].metadata
    np.testing.assert_array_equal(optimum(envs[0]).q, optimum(envs[1]).q)
    assert not np.allclose(optimum(envs[0]).q, optimum(envs[2]).q)


def test_no_implicature_from_a_word_that_is_not_known():
    found = table(SCALAR, "limited", vocabulary=["none", "some"], base="pragmatic")
    np.testing.assert_allclose(found, [[1, 0, 0, 0], [0, 1 / 3, 1 / 3, 1 / 3], [0.25] * 4])


def test_a_narrow_channel_carries_only_its_capacity():
    found = table(Game(np.eye(6)), "limited", capacity=2)
    assert len(np.unique(found, axis=0)) == 2
    np.testing.assert_allclose(np.diag(found), 1 / 3)


def test_held_out_members_are_apart_and_the_same_for_any_size():
    def q(size, split):
        listener = {"kind": "population", "size": size, "held_out": 2}
        return optimum(gym.make(ID, listener=listener, split=split)).q

    np.testing.assert_array_equal(q(2, "held_out"), q(5, "held_out"))
    assert not np.allclose(q(2, "train"), q(2, "held_out"))
    listed = {"kind": "population", "members": ["literal", "pragmatic"], "held_out": 1}
    for split, depth in (("train", 1), ("held_out", 2)):
        best = optimum(gym.make(ID, listener=listed, split=split))
        np.testing.assert_allclose(best.policy, solve(EXAMPLE, depth=depth).speaker, atol=1e-7)


def test_an_audience_addressed_together_pays_its_mean():
    env = gym.make(ID, listener={"kind": "population", "size": 3, "together": True})
    for seed in range(10):
        meaning, _ = env.reset(seed=seed)
        assert env.step(0)[1] == pytest.approx(optimum(env).q[meaning, 0])


def test_learning_is_a_dirichlet_update_that_a_seeded_reset_undoes():
    env = gym.make(ID, game=Game(np.ones((2, 2))), listener={"kind": "learning", "strength": 4})
    env, counts = copy.deepcopy(env), np.zeros((2, 2))
    for _ in range(30):
        meaning, _ = env.reset()
        env.step(meaning)
        counts[meaning, meaning] += 1
    np.testing.assert_allclose(np.exp(optimum(env).q.T), normalise(2 + counts))
    env.reset(seed=0)
    np.testing.assert_allclose(np.exp(optimum(env).q), 0.5)


def test_the_mirror_follows_what_it_is_shown():
    env = gym.make(ID, listener="mirror")
    env.unwrapped.seat(solve(EXAMPLE, depth=1).listener)
    np.testing.assert_allclose(optimum(env).policy, solve(EXAMPLE, depth=2).speaker, atol=1e-7)
    assert env.metadata["open_seat"]
    with pytest.raises(ValueError, match="seat is taken"):
        gym.make(ID).unwrapped.seat(np.eye(5, 4))


def test_a_costly_listener_is_asked_once():
    calls = []
    env = gym.make(ID, listener=lambda game: calls.append(1) or normalise(game.truth))
    for seed in range(3):
        env.reset(seed=seed)
        env.step(0)
        optimum(env)
    assert len(calls) == 1


def test_a_registered_function_takes_settings(monkeypatch):
    monkeypatch.setitem(LISTENERS, "doubter", None)
    register_listener("doubter", lambda game, doubt=0.0: normalise(game.truth + doubt))
    np.testing.assert_allclose(table(SCALAR, "doubter", doubt=1)[0], [0.4, 0.2, 0.2, 0.2])
    with pytest.raises(ValueError, match="Did you mean 'doubt'"):
        table(SCALAR, "doubter", dout=1)
    with pytest.raises(ValueError, match="built-in"):
        register_listener("literal", normalise)


def test_a_table_file_is_matched_by_its_labels(tmp_path):
    path = tmp_path / "listener.csv"
    path.write_text(",3,2,1,0\nall,1,0,0,0\nsome,0.33,0.33,0.33,0\nnone,0,0,0,1\n")
    np.testing.assert_allclose(as_listener(str(path))(SCALAR), solve(SCALAR, depth=0).listener)
    with_settings = as_listener({"file": path, "encoding": "cp1251"})
    np.testing.assert_array_equal(with_settings(SCALAR), as_listener(path)(SCALAR))
    with pytest.raises(ValueError, match="'u1' is not in the listener's table"):
        as_listener(path)(EXAMPLE)


def test_a_meaning_called_learn_is_no_learning_rule():
    game = Game(np.eye(2), meanings=["learn", "teach"])
    assert gym.make(ID, game=game, listener=game.to_frame()).metadata["independent_copies"]


@pytest.mark.parametrize("listener", ["noisy", {"kind": "limited", "capacity": 2}])
def test_a_channel_too_large_is_refused(listener):
    with pytest.raises(ValueError, match="channel among 40,000 utterances"):
        as_listener(listener)(Game(np.ones((40_000, 1))))


@pytest.mark.parametrize("member", ["noisy", "population"])
def test_the_limit_on_a_population_counts_what_its_members_hold(member, monkeypatch):
    monkeypatch.setattr("sacrsa_gym.listeners.population.MOST_POPULATION_CELLS", 250)
    gym.make(ID, listener={"kind": "population", "members": ["literal"] * 10})
    with pytest.raises(ValueError, match="Use fewer members"):
        gym.make(ID, listener={"kind": "population", "members": [member] * 10})


def test_a_population_behind_two_noises_shares_one_channel(game):
    listener = as_listener({"kind": "noisy", "base": {"kind": "noisy", "base": "population"}})
    assert len({id(partner.channel) for partner in listener.partners(game, None)}) == 1


def test_copies_that_each_teach_a_listener_have_no_one_optimum():
    envs = gym.make_vec(ID, 2, vectorization_mode="sync", listener="learning")
    with pytest.raises(ValueError, match="a listener of its own"):
        optimum(envs)


@pytest.mark.parametrize(
    ("listener", "message"),
    [
        ("Literl", "Did you mean 'literal'"),
        ({"noise": 0.1}, "needs a 'kind'"),
        ({"kind": "noisy", "nois": 0.1}, "Did you mean 'noise'"),
        ({"kind": "noisy", "noise": 1.5}, "noise is 1.5"),
        ({"kind": "noisy", "noise": np.ones((5, 5))}, r"noise\[0\] sums to 5"),
        ({"kind": "noisy", "base": "mirror"}, "stands alone"),
        ({"kind": "limited", "vocabulary": ["u9"]}, "'u9' is not in the game"),
        ({"kind": "population", "members": ["literal"], "held_out": 1}, "held_out"),
        ({"kind": "population", "size": 10**9}, "size"),
        ({"kind": "lexical_uncertainty", "lexica": [[[1]]]}, "shape"),
        (lambda game: game.truth, "'u1' sums to 3"),
        (lambda game: game.truth.T, r"shape \(5, 4\)"),
        (lambda game: game.truth * np.nan, r"table\[0, 0\] is nan"),
        (lambda game: None, "listener's table"),
        (lambda: None, r"function of \(game\)"),
        (None, "not None"),
        ({"kind": "limited", "vocabulary": []}, "vocabulary needs a word"),
    ],
)
def test_bad_listeners_are_named(listener, message):
    with pytest.raises(ValueError, match=message):
        gym.make(ID, listener=listener)


def test_labelled_channels_and_lexica_are_read_by_their_labels(game):
    rng, words = np.random.default_rng(0), game.utterances
    noise = pd.DataFrame(rng.dirichlet(np.ones(5), size=5), words, words)
    lexicon = pd.DataFrame(game.truth, words, game.meanings)
    for table, listen in [
        (noise, lambda one: solve(game, channel=one).listener),
        (noise, lambda one: as_listener({"kind": "noisy", "noise": one})(game)),
        (lexicon, lambda one: as_listener({"kind": "lexical_uncertainty", "lexica": [one]})(game)),
    ]:
        np.testing.assert_allclose(listen(table.iloc[::-1, ::-1]), listen(table.to_numpy()))


def test_an_agent_is_no_listener_but_has_one():
    with pytest.raises(ValueError, match=r"agent\.listener_table\(\)"):
        as_listener(SimpleNamespace(listener_table=lambda: np.eye(2)))
