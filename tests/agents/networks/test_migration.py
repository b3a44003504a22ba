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


@pytest.mark.parametrize("name", ["v1_masks"])
def test_odd_arrays_with_a_good_checksum_load_whole_or_are_refused(name, tmp_path, monkeypatch):
    header, arrays = checkpoint.read(STORED / f"checkpoint_{name}.safetensors")
    monkeypatch.setattr(checkpoint, "VERSION", header["version"])
    for key in ("learner.actor", "learner.buffer.actions", "learner.buffer.masks"):
        for odd in (
            arrays[key].ravel()[:1],
            np.zeros_like(arrays[key]) if "masks" in key else arrays[key] * np.nan,
        ):
            checkpoint.write(tmp_path / "odd", header, arrays | {key: odd})
            with pytest.raises(ValueError, match="Cannot load"):
                DiscreteSAC.load(tmp_path / "odd", truthful())
