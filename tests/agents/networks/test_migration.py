"""Stored networks give what they gave when they were saved, and go on learning."""

from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from numpy.testing import assert_allclose

from sacrsa_agents import SAC, DiscreteSAC
from sacrsa_agents.core import checkpoint
from sacrsa_gym import regret

STORED = Path(__file__).parents[2] / "stored"


def truthful():
    return gym.make("RSAReferential-v0", truthful=True, observation="one_hot")


def test_format_1_with_masks_and_a_wrapped_buffer(tmp_path):
    agent = DiscreteSAC.load(STORED / "checkpoint_v1_masks.safetensors", truthful())
    assert_allclose(agent.policy_table()[0], [0, 0, 0.37499, 0.25, 0.37501], atol=1e-5)
    assert_allclose(
        agent.q_values(np.eye(4)[1]), [-1.09861, 0, -0.33692, -1.09861, -0.35401], atol=1e-5
    )
    held = agent.learner.buffer.unpack(agent.learner.buffer.rows)
    legal = agent.policy_table()[held.observations[0].argmax(-1)] > 0
    assert np.array_equal(held.log_reference[0] == 0, legal)
    agent.save(tmp_path / "again")
    again = DiscreteSAC.load(tmp_path / "again", truthful())
    assert np.array_equal(again.learn(60).policy_table(), agent.learn(60).policy_table())
    assert regret(truthful(), agent) < 0.005


def test_format_1_goes_on_learning():
    envs = gym.make_vec("RSAReferential-v0", num_envs=64)
    agent = DiscreteSAC.load(STORED / "checkpoint_v1_networks.safetensors", envs)
    assert regret(envs, agent) > 1
    assert regret(envs, agent.learn(8_000)) < 0.05


def test_format_1_with_a_constant_deviation_and_a_tuned_temperature():
    agent = SAC.load(STORED / "checkpoint_v1_constant.safetensors", gym.make("Pendulum-v1"))
    densities = agent.log_density([[1, 0, 0], [0, 1, 3]], [[0.5], [-1]])
    assert_allclose(densities, [-1.560536, -1.304083], atol=1e-5)
    assert agent.q_values([1, 0, 0], [0.5]) == pytest.approx(-2.53663, abs=1e-5)
    assert agent.temperature == pytest.approx(0.364156, abs=1e-6)
    assert agent.learn(5).learner.updates == 66


def test_format_2():
    envs = gym.make_vec("RSAReferential-v0", 2, truthful=True, observation="one_hot")
    runs = DiscreteSAC.load(STORED / "checkpoint_v2_networks.safetensors", envs)
    then = [[0, 0, 0.55525, 0.44475, 0], [0, 0, 0.5861, 0.4139, 0]]
    assert_allclose(runs.policy_table()[:, 0], then, atol=1e-5)
    box = SAC.load(STORED / "checkpoint_v2_box.safetensors", gym.make("Pendulum-v1"))
    assert box.log_density([1, 0, 0], [0.5]) == pytest.approx(-1.43993, abs=1e-5)
    assert box.q_values([1, 0, 0], [0.5]) == pytest.approx(-0.56265, abs=1e-5)
    assert runs.learn(5).num_timesteps == box.learn(5).num_timesteps == 65


@pytest.mark.parametrize(
    ("name", "spoil"),
    [
        ("actor", lambda weights: weights[:1]),
        ("actor", lambda weights: weights * np.nan),
        ("buffer.actions", lambda actions: actions + 5),
        ("buffer.rewards", lambda rewards: rewards * np.nan),
        ("buffer.masks", np.zeros_like),
    ],
)
def test_odd_arrays_with_a_good_checksum_are_refused(name, spoil, tmp_path, monkeypatch):
    header, arrays = checkpoint.read(STORED / "checkpoint_v1_masks.safetensors")
    arrays[f"learner.{name}"] = spoil(arrays[f"learner.{name}"])
    monkeypatch.setattr(checkpoint, "VERSION", 1)
    checkpoint.write(tmp_path / "odd", header, arrays)
    with pytest.raises(ValueError, match="Cannot load"):
        DiscreteSAC.load(tmp_path / "odd", truthful())
