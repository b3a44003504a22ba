import gymnasium as gym
import numpy as np
import pytest

from sacrsa_gym import Game, optimum

ID = "RSAReferential-v0"
DRIFTING = {"kind": "drifting", "period": 10}


def test_two_words_swap_after_each_period_whatever_is_said_and_by_however_many():
    settings = {"game": Game(np.eye(6)), "listener": DRIFTING}
    env, envs = gym.make(ID, **settings), gym.make_vec(ID, 25, **settings)
    first = before = optimum(env).q
    for exchange in range(1, 51):
        meaning = env.reset()[0]
        assert env.step(exchange % 6)[1] == before[meaning, exchange % 6]
        now = optimum(env).q
        assert (now != before).any(axis=0).sum() == (0 if exchange % 10 else 2)
        before = now
    envs.reset(seed=3)
    envs.step(np.zeros(25, dtype=int))
    envs.step(np.zeros(25, dtype=int))
    np.testing.assert_array_equal(optimum(envs).q, now)
    envs.reset(seed=3)
    np.testing.assert_array_equal(optimum(envs).q, first)
    assert envs.metadata["drifts"]
    assert not gym.make(ID, listener="learning").metadata["drifts"]


@pytest.mark.parametrize("listener", ["learning", DRIFTING, DRIFTING | {"base": "learning"}])
def test_a_restored_memory_carries_on_alike_and_suits_no_other_listener(game, listener):
    def talk(envs):
        for _ in range(5):
            envs.step(np.arange(3))
        return optimum(envs).q

    used, fresh = (gym.make_vec(ID, 3, game=game, listener=listener) for _ in range(2))
    used.reset(seed=0)
    talk(used)
    saved = used.listener_memory
    for envs in (used, fresh):
        envs.reset(seed=1)
        envs.listener_memory = saved
    assert not np.allclose(optimum(fresh).q, optimum(gym.make(ID, game=game)).q)
    np.testing.assert_array_equal(talk(used), talk(fresh))

    other = gym.make(ID, game=game, listener={"kind": "learning", "base": "pragmatic"})
    before, other.listener_memory = optimum(other).q, saved
    np.testing.assert_array_equal(optimum(other).q, before)
