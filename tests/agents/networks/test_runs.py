"""Many runs in one agent, their random streams and buffers, and the ways to run them faster."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from scipy import stats

from sacrsa_agents import SAC, DiscreteSAC
from sacrsa_agents.core.spaces import Spaces
from sacrsa_agents.sac.replay import ReplayBuffer
from sacrsa_agents.sac.streams import Streams

SMALL = {"net_arch": [8], "batch_size": 16, "learning_starts": 20}
CASES = [(SAC, "RSAContinuous-v0"), (DiscreteSAC, "RSARepeated-v0")]
DEVICES = [
    "cpu",
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")),
]


def test_streams_are_splitmix64():
    streams = Streams([0])
    streams.counts.fill_(1)  # The generator's first outputs from state 0.
    known = [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4, 0x06C45D188009454F]
    assert streams.integers(2**62, 3)[0].tolist() == [one % 2**62 for one in known]


def test_draws_have_their_distributions_and_are_uncorrelated():
    streams = Streams([0, 1])
    draws = torch.cat([streams.normal(20_000), Streams([0], purpose=1).normal(20_000)]).numpy()
    assert stats.kstest(draws.ravel(), "norm").pvalue > 0.01
    assert_allclose(np.corrcoef(draws), np.eye(3), atol=0.03)
    chances = torch.tensor([0.7, 0.0, 0.29, 0.01])
    counts = streams.choose(chances.expand(2, 20_000, 4)).flatten().bincount()
    assert counts[1] == 0
    assert_allclose(counts / 40_000, chances, atol=0.006)


@pytest.mark.parametrize("seed", range(5))
def test_each_run_samples_exactly_its_latest_transitions(seed):
    rng, streams = np.random.default_rng(seed), Streams(range(3))
    buffer = ReplayBuffer(Spaces(gym.make("Pendulum-v1")), 3, 7, torch.device("cpu"))
    owners = np.arange(3)
    buffer.add(owners, [np.arange(3)[:, None].repeat(9, axis=1)])
    for size in rng.integers(1, 30, size=6):
        runs = rng.choice(3, size, p=[0.7, 0.2, 0.1])
        buffer.add(runs, [(len(owners) + np.arange(size))[:, None].repeat(9, axis=1)])
        owners = np.append(owners, runs)
        for run, rewards in enumerate(buffer.unpack(buffer.sample(300, streams)).rewards):
            assert rewards.unique().tolist() == np.flatnonzero(owners == run)[-7:].tolist()


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("kind", "task"), CASES)
def test_a_run_is_the_same_alone_and_among_others(kind, task, device):
    together = kind(gym.make_vec(task, 12), [2.0, 0.5, 1.0], [5, 7, 9], device=device, **SMALL)
    alone = kind(gym.make_vec(task, 4), 0.5, 7, device=device, **SMALL)
    together.learn(80), alone.learn(80)
    for name in ("actor_loss", "critic_loss", "entropy"):
        each = np.array(together.history[name]).T
        assert_allclose(each[1], alone.history[name], rtol=1e-3, atol=1e-4)
        assert not np.allclose(each[0], each[1])
    states = np.eye(alone.spaces.n_features)[:2]
    ours, its = (agent.predict(states, deterministic=True)[0] for agent in (together, alone))
    assert_allclose(ours[1], its, atol=1e-3)


def test_runs_whose_episodes_end_at_other_times_resume_exactly(tmp_path):
    def make():
        return gym.make_vec("CartPole-v1", 4, vectorization_mode="sync")

    agent = DiscreteSAC(make(), "auto", [1, 2], buffer_size=50, **SMALL).learn(70)
    agent.save(tmp_path / "runs")
    resumed = DiscreteSAC.load(tmp_path / "runs", make()).learn(30)
    assert np.array_equal(resumed.q_values(np.ones(4)), agent.learn(30).q_values(np.ones(4)))
    assert len(set(agent.temperature)) == 2


@pytest.mark.parametrize(("kind", "task"), CASES)
def test_an_update_reads_no_value_and_keeps_to_its_device(kind, task, monkeypatch):
    """The meta device has shapes and no values, so whatever would wait for a GPU fails on it."""
    monkeypatch.setattr("sacrsa_agents.sac.training.as_device", lambda _: torch.device("meta"))
    monkeypatch.setattr(torch.optim.Adam, "step", lambda _: None)  # It has no kernel there.
    learner = kind(gym.make_vec(task, 2), seed=[0, 1], **SMALL).learner
    learner.buffer.add(np.arange(2), [np.zeros((2, sum(learner.buffer.widths)))])
    metrics = learner._fast_sample_and_update(*torch.ones(2, 2, 1, 1, device="meta"))
    assert (metrics.shape, metrics.is_meta) == ((3, 2), True)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("kind", "task"), CASES)
def test_compiling_changes_nothing_but_rounding(kind, task, device, monkeypatch):
    if device == "cpu":  # All of the compiler but its slow last stage, which the benchmark checks.
        whole = torch.compile

        def without_last_stage(function, options, **others):
            guards = {"guard_filter_fn": options["guard_filter_fn"]}
            return whole(function, backend="aot_eager", options=guards, **others)

        monkeypatch.setattr(torch, "compile", without_last_stage)
    plain, compiled = (
        kind(gym.make_vec(task, 4), "auto", [1, 2], device=device, compile=one, **SMALL).learn(40)
        for one in (False, True)
    )
    for name, values in plain.history.items():
        assert_allclose(compiled.history[name], values, rtol=1e-3, atol=1e-4)
