import contextlib
import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode

from sacrsa_agents import SAC, SACRSA, DiscreteSAC
from sacrsa_agents.baselines import DQN, MaskablePPO
from sacrsa_agents.core import checkpoint
from sacrsa_gym import Game, optimum, regret, solve

STORED = Path(__file__).parents[2] / "stored"
single = partial(gym.make, "RSAReferential-v0")
vector = partial(gym.make_vec, "RSAReferential-v0", 4)
sequence = partial(gym.make_vec, "RSASequence-v0", listener="noisy")
SMALL = {"net_arch": [8], "batch_size": 8, "learning_starts": 20, "train_freq": 12}
CASES = {
    "single": (DiscreteSAC, partial(single, listener="noisy"), {}),
    "runs": (DiscreteSAC, partial(vector, listener="noisy"), {"seed": [1, 2]}),
    "tuned": (DiscreteSAC, partial(vector, truthful=True), {"temperature": "auto"}),
    "learning": (DiscreteSAC, partial(vector, listener="learning"), {}),
    "sequence": (DiscreteSAC, partial(sequence, 4, autoreset_mode=AutoresetMode.NEXT_STEP), {}),
    "foreign": (DiscreteSAC, partial(gym.make_vec, "FrozenLake-v1", 2), {"tau": 0.5}),
    "mirror": (SACRSA, partial(single, listener="mirror"), {"method": "sgd"}),
    "sampled": (SACRSA, partial(vector, reward="success"), {"learning_rate": 0.1}),
    "networks": (DiscreteSAC, partial(single, truthful=True), SMALL),
    "box": (SAC, partial(gym.make, "Pendulum-v1"), {**SMALL, "temperature": "auto"}),
}


def saved(agent, path):
    agent.save(path)
    return path.read_bytes()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "agent.safetensors"


@pytest.mark.parametrize("from_callback", [False, True])
@pytest.mark.parametrize("case", CASES)
def test_a_resumed_run_is_the_unbroken_run(case, from_callback, path):
    cls, make, settings = CASES[case]
    steps = 100

    def save_once(agent):
        if not path.exists():
            agent.save(path)

    unbroken = cls(make(), **settings).learn(steps, save_once if from_callback else None)
    if not from_callback:
        cls(make(), **settings).learn(44).save(path)
    resumed = cls.load(path, make())
    assert 0 < resumed.num_timesteps < steps
    resumed.learn(steps - resumed.num_timesteps)
    assert saved(resumed, path) == saved(unbroken, path)


def test_resuming_after_a_callback_has_used_the_environment_and_stopped(path):
    def evaluate(agent):
        agent.env.reset()
        agent.env.step(0)
        return agent.num_timesteps < 100

    unbroken = DiscreteSAC(single(listener="noisy")).learn(1000, evaluate)
    unbroken.save(path)
    resumed = DiscreteSAC.load(path, single(listener="noisy"))
    assert saved(resumed.learn(500), path) == saved(unbroken.learn(500), path)


def test_resuming_in_another_process(path):
    DiscreteSAC(sequence(4)).learn(100).save(path)
    code = (
        "import sys, gymnasium as gym; from sacrsa_agents import DiscreteSAC;"
        "envs = gym.make_vec('sacrsa_gym:RSASequence-v0', 4, listener='noisy');"
        "DiscreteSAC.load(sys.argv[1], envs).learn(900).save(sys.argv[1])"
    )
    subprocess.run([sys.executable, "-c", code, path], check=True)
    assert path.read_bytes() == saved(DiscreteSAC(sequence(4)).learn(1000), path)


def test_an_agent_moves_to_another_number_of_copies(path):
    agent = DiscreteSAC(vector(listener="noisy")).learn(100)
    agent.save(path)
    loaded = DiscreteSAC.load(path, single(listener="noisy"))
    np.testing.assert_array_equal(loaded.policy_table(), agent.policy_table())
    np.testing.assert_array_equal(loaded.predict([0] * 20)[0], agent.predict([0] * 20)[0])
    assert loaded.learn(7).num_timesteps == 107


def test_stored_checkpoints_of_version_1_load_and_go_on():
    tables = DiscreteSAC.load(STORED / "checkpoint_v1_tables.safetensors", single())
    np.testing.assert_allclose(tables.learn(10).policy_table(), optimum(single()).policy)
    assert tables.num_timesteps == 110
    mirror = SACRSA.load(STORED / "checkpoint_v1_mirror.safetensors", single(listener="mirror"))
    rsa = solve(Game.named("example"), depth=3)
    np.testing.assert_allclose(mirror.learn(1).listener_table(), rsa.listener)


def test_stored_tables_of_version_1_keep_their_policy_over_long_episodes():
    envs = gym.make_vec("FrozenLake-v1", 4)
    runs = DiscreteSAC.load(STORED / "checkpoint_v1_tables_episodes.safetensors", envs)
    then = [
        [[0.64490249, 0.14206864, 0.09744626, 0.11558261], [1.0, 0.0, 0.0, 0.0]],
        [
            [0.23622455, 0.12692484, 0.14173414, 0.49511647],
            [0.80514824, 0.07127814, 1.92e-06, 0.1235717],
        ],
    ]
    np.testing.assert_allclose(runs.policy_table()[:, [0, 10]], then, atol=1e-8)
    assert runs.learn(500).learner.buffer.counts.sum() >= 2 * 3500
    assert runs.temperature.tolist() == [0.01, 0.1]


def test_stored_checkpoints_of_version_2_load_and_go_on():
    envs = vector(listener="learning")
    tables = DiscreteSAC.load(STORED / "checkpoint_v2_tables.safetensors", envs)
    assert tables.reference.tolist() == [0.4, 0.3, 0.1, 0.1, 0.1]
    assert regret(envs, tables) < 0.01 < regret(vector(listener="learning"), tables)
    assert regret(envs, tables.learn(100)) < 0.01
    baseline = DQN.load(STORED / "checkpoint_v2_baseline.safetensors", vector())
    assert regret(vector(), baseline) < 0.01
    assert baseline.learn(256).num_timesteps == 4096 + 256


@pytest.mark.parametrize(
    ("name", "cls", "steps", "row"),
    [
        ("tables", DiscreteSAC, 200, [0.2, 0.6, 0, 0.2, 0]),
        ("networks", DiscreteSAC, 80, [0.2596, 0.4908, 0, 0.2497, 0]),
        ("baseline", MaskablePPO, 1024, [0.1715, 0.6522, 0, 0.1764, 0]),
    ],
)
def test_stored_checkpoints_of_version_3_load_and_go_on(name, cls, steps, row):
    agent = cls.load(STORED / f"checkpoint_v3_{name}.safetensors", vector(truthful=True))
    np.testing.assert_allclose(agent.policy_table()[1], row, atol=1e-4)
    assert agent.history["steps"][0] < agent.num_timesteps == steps
    assert agent.learn(256).num_timesteps == steps + 256


def test_mismatches_are_named(path, monkeypatch):
    SACRSA(single(listener="mirror")).save(path)
    with pytest.raises(ValueError, match="holds a 'SACRSA' agent"):
        DiscreteSAC.load(path, single())
    with pytest.raises(ValueError, match=r"observations are 'Discrete\(4.*env has 'Discrete\(3"):
        SACRSA.load(path, single(game="frank_goodman"))
    with pytest.raises(ValueError, match="different cost"):
        SACRSA.load(
            path, single(game=Game.named("example").replace(costs=[1] * 5), listener="mirror")
        )
    with pytest.raises(ValueError, match="Cannot read"):
        SACRSA.load(path.with_name("absent"), single())
    with monkeypatch.context() as future:
        future.setattr(checkpoint, "VERSION", 4)
        DiscreteSAC(single()).save(path)
    with pytest.raises(ValueError, match=r"version 4.*Upgrade"):
        DiscreteSAC.load(path, single())


def test_a_failed_save_keeps_the_earlier_file(path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    agent = DiscreteSAC(single())
    before = saved(agent, path)
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(ValueError, match="No space"):
        agent.learn(50).save(path)
    assert list(path.parent.iterdir()) == [path]
    assert path.read_bytes() == before


def test_damage_is_noticed(path):
    env = single()
    whole = saved(DiscreteSAC(env).learn(50), path)
    rng = np.random.default_rng(0)
    for place in rng.integers(len(whole), size=150):
        changed = whole[:place] + bytes([whole[place] ^ 0x40]) + whole[place + 1 :]
        for damaged in (changed, whole[:place]):
            path.write_bytes(damaged)
            with pytest.raises(ValueError, match="damaged"):
                DiscreteSAC.load(path, env)


@pytest.mark.parametrize("case", ["sequence", "sampled", "mirror"])
def test_odd_contents_with_a_good_checksum_load_or_raise_value_error(case, path):
    cls, make, settings = CASES[case]
    env = make()
    cls(env, **settings).learn(40).save(path)
    header, arrays = checkpoint.read(path)
    odd_values = [None, -1, 10**30, 1e400, "x", [], [[1]], {}, {"a": 1}]
    variants = [({**header, key: odd}, arrays) for key in header for odd in odd_values]
    for key in [*header["arguments"], "tau", "tensorboard_log"]:
        for odd in odd_values:
            variants.append(({**header, "arguments": {**header["arguments"], key: odd}}, arrays))
    for name, array in arrays.items():
        for odd in (array.ravel()[:1], array.astype(np.float16 if array.dtype == bool else bool)):
            variants.append((header, {**arrays, name: odd}))
        variants.append((header, {**arrays, name: np.full(array.shape, -9).astype(array.dtype)}))
    loaded = 0
    for variant in variants:
        checkpoint.write(path, *variant)
        with contextlib.suppress(ValueError):
            assert np.isfinite(cls.load(path, env).policy_table()).all()
            loaded += 1
    assert 0 < loaded < len(variants) / 2


def test_stored_networks_of_version_1_give_what_they_gave_when_saved():
    discrete = DiscreteSAC.load(STORED / "checkpoint_v1_networks.safetensors", single())
    then = [0.0, 0.0, 0.0, 1.0, 0.0]
    np.testing.assert_allclose(discrete.action_probabilities(1), then, atol=1e-4)
    box = SAC.load(STORED / "checkpoint_v1_box.safetensors", gym.make("Pendulum-v1"))
    assert box.log_density([1, 0, 0], [0.5]) == pytest.approx(-1.51342, abs=1e-4)
    assert discrete.learn(5).num_timesteps == box.learn(5).num_timesteps == 35
