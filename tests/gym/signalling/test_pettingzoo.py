"""The game's rules, and its two PettingZoo forms."""

import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from gymnasium.error import ResetNeeded

from sacrsa_gym.signalling import SignallingGame, pair_scores

zoo = pytest.importorskip("pettingzoo.test")
signalling_v0 = pytest.importorskip("sacrsa_gym.signalling_v0")


@pytest.mark.filterwarnings("ignore::UserWarning")  # Advice on names and on kinds of spaces.
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"attributes": (3, 4), "variable_length": True, "symbol_cost": 0.1, "held_out": 0.2},
        {"distractors": 2, "noise": 0.1},
        {"game": "scalar", "noise": 0.1},
    ],
    ids=str,
)
def test_pettingzoos_own_tests_pass(settings):
    aec, parallel = (
        partial(f, **settings) for f in (signalling_v0.env, signalling_v0.parallel_env)
    )
    zoo.api_test(aec(), num_cycles=20)
    zoo.seed_test(aec, num_cycles=20)
    zoo.render_test(aec)
    zoo.parallel_api_test(parallel(), num_cycles=20)
    zoo.parallel_seed_test(parallel, num_cycles=20)


def test_both_forms_play_the_same_exchange():
    settings = {"attributes": (3, 3), "length": 3, "variable_length": True, "symbol_cost": 0.25}
    aec, parallel = signalling_v0.env(**settings), signalling_v0.parallel_env(**settings)
    aec.reset(seed=4)
    meaning = parallel.reset(seed=4)[0]["speaker"]
    assert (aec.observe("speaker") == meaning).all()
    aec.step([7, 0, 5])
    seen, *_ = parallel.step({"speaker": [7, 0, 5], "listener": meaning})
    assert aec.observe("listener").tolist() == seen["listener"].tolist() == [7, 0, 0]
    aec.step(meaning)
    _, rewards, ended, _, infos = parallel.step({"listener": meaning})
    assert rewards == aec.rewards == {"speaker": 0.75, "listener": 0.75}
    assert ended["speaker"]
    assert infos["listener"]["is_success"]
    with pytest.raises(ResetNeeded):
        parallel.step({})


def test_the_place_of_a_candidate_tells_nothing():
    env, places = signalling_v0.parallel_env(distractors=2), []
    for seed in range(300):
        seen, _ = env.reset(seed=seed)
        (place,) = np.flatnonzero((seen["listener"]["candidates"] == seen["speaker"]).all(axis=1))
        places.append(place)
    assert np.bincount(places).min() > 75


def test_training_keeps_every_value_of_every_attribute():
    for seed in range(20):
        game = SignallingGame((4, 3), held_out=2 / 3, split_seed=seed)
        assert game.held_out.sum() == 8
        assert [len(set(column)) for column in game.meanings[~game.held_out].T] == [4, 3]


def test_a_wrapper_that_may_change_the_game_is_refused():
    from pettingzoo.utils import BaseWrapper, turn_based_aec_to_parallel

    class Doubled(BaseWrapper):
        pass

    env, pair = signalling_v0.env(attributes=(2,), symbols=2, length=1), (np.eye(2), np.eye(2))
    assert pair_scores(turn_based_aec_to_parallel(env), pair).success == 1
    with pytest.raises(ValueError, match="Doubled"):
        pair_scores(turn_based_aec_to_parallel(Doubled(env)), pair)


def test_pettingzoo_is_imported_only_when_used_and_torch_never():
    program = (
        "import sys, sacrsa_gym.signalling; assert 'pettingzoo' not in sys.modules\n"
        "from sacrsa_gym import signalling_v0; signalling_v0.env()\n"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"atributes": (2, 2)}, "Did you mean 'attributes'"),
        ({"attributes": 10}, "how many values"),
        ({"attributes": (100,) * 5}, "limit"),
        ({"symbols": 0}, "symbols"),
        ({"prior": [1, 2]}, "a weight for each meaning"),
        ({"held_out": 1}, "some on each side"),
        ({"held_out": 0.001}, "some on each side"),
        ({"game": "scalar", "length": 2}, "Leave out"),
        ({"attributes": (1,), "distractors": 1}, "two or more"),
        ({"noise": 2}, "noise"),
        ({"render_mode": "rgb_array"}, "render_mode"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        signalling_v0.parallel_env(**settings)


@pytest.mark.parametrize(
    "actions", [{"speaker": [19, 0]}, {"speaker": [0.5, 1]}, {"speaker": 3}, {}]
)
def test_bad_actions_are_refused(actions):
    env = signalling_v0.parallel_env()
    env.reset()
    with pytest.raises(ValueError, match="speaker's"):
        env.step(actions)
