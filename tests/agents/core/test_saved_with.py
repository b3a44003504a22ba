"""What a checkpoint remembers of the game and the listener."""

import gymnasium as gym
import numpy as np
import pytest

from sacrsa_agents import DiscreteSAC
from sacrsa_agents.baselines import DQN
from sacrsa_gym import Game, optimum, success

SCALAR = Game.named("scalar")


def make(copies=8, mode=None, **settings):
    return gym.make_vec("RSAReferential-v0", copies, mode, **settings)


@pytest.mark.parametrize("cls", [DiscreteSAC, DQN])
def test_other_labels_are_refused_and_another_listener_is_not(cls, tmp_path):
    path, words, meanings = tmp_path / "agent", SCALAR.utterances, SCALAR.meanings
    cls(make(game=SCALAR)).save(path)
    for kind, game in [
        ("utterances", Game(SCALAR.truth[::-1], utterances=words[::-1], meanings=meanings)),
        ("meanings", Game(SCALAR.truth[:, ::-1], utterances=words, meanings=meanings[::-1])),
        ("utterances", SCALAR.replace(utterances=["wug", *words[1:]])),
    ]:
        with pytest.raises(ValueError, match=f"its {kind} are .* number 0"):
            cls.load(path, make(game=game))
    assert cls.load(path, make(game=SCALAR, listener="noisy")).num_timesteps == 0


@pytest.mark.parametrize("copies", [8, 1])
def test_a_convention_survives_saving(copies, tmp_path):
    path = tmp_path / "agent"
    settings = {"game": Game(np.ones((4, 4))), "listener": {"kind": "learning", "forgetting": 0.02}}
    envs = make(**settings)
    agent = DiscreteSAC(envs, 0.1).learn(3000)
    agent.save(path)
    fresh = make(copies, **settings)
    loaded = DiscreteSAC.load(path, fresh)
    assert success(fresh, loaded) == success(envs, agent) > 0.7  # Chance is 0.25.
    assert success(fresh, loaded.learn(8)) > 0.7


@pytest.mark.parametrize("mode", [None, "sync", "async"])
@pytest.mark.parametrize("cls", [DiscreteSAC, DQN])
def test_the_listener_is_restored_in_every_kind_of_environment(cls, mode, tmp_path):
    path = tmp_path / "agent"
    envs, fresh = (make(1, mode, listener="learning") for _ in range(2))
    untaught = optimum(fresh).q
    cls(envs, train_freq=50).learn(300).save(path)
    loaded = cls.load(path, fresh)
    np.testing.assert_array_equal(optimum(fresh).q, optimum(envs).q)
    loaded.learn(1)
    moved, taught = (
        np.abs(np.exp(optimum(envs).q) - np.exp(q)).sum() for q in (optimum(fresh).q, untaught)
    )
    assert moved < taught / 2
    other = make(1, mode, listener="literal")
    cls.load(path, other)
    np.testing.assert_array_equal(optimum(other).q, optimum(make()).q)
    for env in (envs, fresh, other):
        env.close()
