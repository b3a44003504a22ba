import random
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor

from sacrsa_agents.baselines import A2C, DQN, PPO, SB3SAC, MaskablePPO, zoo
from sacrsa_agents.core import checkpoint
from sacrsa_gym import optimum, regret
from sacrsa_gym.envs import ENVIRONMENTS

ALL = [PPO, A2C, DQN, MaskablePPO, SB3SAC]
STORED = Path(__file__).parents[2] / "stored" / "checkpoint_v1_baseline.safetensors"


def words(copies=64, **arguments):
    return gym.make_vec("RSAReferential-v0", copies, **arguments)


def small(cls, seed=0):
    if cls is SB3SAC:
        return cls(
            gym.make_vec("RSAContinuous-v0", 64), seed=seed, net_arch=[8], learning_starts=64
        )
    return cls(words(), seed=seed)


def weights(agent):
    return torch.nn.utils.parameters_to_vector(agent.model.policy.parameters()).detach().numpy()


def global_randomness():
    legacy = np.random.get_state()  # noqa: NPY002
    return random.getstate(), legacy[1].tolist(), legacy[2], torch.get_rng_state().tolist()


@pytest.mark.parametrize(("cls", "steps"), [(PPO, 28_000), (A2C, 16_000), (DQN, 8_000)])
def test_the_defaults_optimise_the_objective_at_the_temperature_given(cls, steps):
    envs = words(listener="noisy")
    table = cls(envs, temperature=0.5).learn(steps).policy_table()
    assert regret(envs, table, temperature=0.5) < 0.01
    assert min(regret(envs, table, temperature=other) for other in (0.25, 1.0)) > 0.01


def test_hidden_layers_on_index_observations_get_rates_that_suit_them():
    envs = words()
    assert regret(envs, DQN(envs, net_arch=[64, 64]).learn(8_000).policy_table()) < 0.01


class Lottery(gym.Env):
    """Action 0 pays -20 one time in ten, and otherwise 0; action 1 pays its mean, -2."""

    observation_space = gym.spaces.Discrete(1)
    action_space = gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        return 0, -2.0 if action else -20.0 * (self.np_random.random() < 0.1), True, False, {}


def test_scaled_rewards_make_dqn_fit_the_mean_rather_than_the_median():
    def chance(scale):
        envs = gym.vector.SyncVectorEnv([Lottery] * 64)
        agent = DQN(envs, 1.0, reward_scale=scale, learning_rate=scale / 2, batch_size=1024)
        return agent.learn(4_000).policy_table()[0, 0]

    assert chance(0.05) == pytest.approx(0.5, abs=0.1)
    assert chance(1.0) > 0.8


def test_maskable_ppo_says_only_true_things():
    envs = words(truthful=True)
    agent = MaskablePPO(envs).learn(512)
    assert agent.model.rollout_buffer.rewards.min() > -20
    assert np.array_equal(agent.policy_table() > 0, envs.unwrapped.game.truth.T > 0)


@pytest.mark.parametrize("cls", ALL)
def test_a_run_depends_on_its_seed_alone_and_leaves_global_randomness_as_it_was(cls):
    before = global_randomness()
    whole = small(cls).learn(512)
    assert global_randomness() == before

    def meddle(agent):
        agent.predict(agent.spaces.observation.sample())
        np.random.rand(), torch.rand(1), random.random()  # noqa: NPY002

    pieces = small(cls).learn(256, callback=meddle).learn(256)
    assert np.array_equal(weights(pieces), weights(whole))
    assert not np.array_equal(weights(small(cls, seed=1).learn(512)), weights(whole))


def test_a_callback_sees_each_round_and_can_stop():
    agent = PPO(words()).learn(10_000, callback=lambda agent: agent.num_timesteps < 512)
    assert agent.history["steps"] == [256, 512]


def test_use_of_the_environment_between_rounds_corrupts_nothing():
    envs = words()
    agent = DQN(envs).learn(1_024, callback=lambda _: envs.reset())
    replay = agent.model.replay_buffer
    meanings, utterances = replay.observations[: replay.pos], replay.actions[: replay.pos]
    true = envs.unwrapped.game.truth[utterances, meanings][..., 0] > 0
    assert np.array_equal(replay.rewards[: replay.pos] > -1, true)


def test_a_single_environment_works_and_is_left_as_it_was():
    env = gym.make("RSAReferential-v0")
    metadata = dict(env.metadata)
    agent = DQN(env, gradient_steps=64).learn(512)
    assert env.metadata == metadata
    assert evaluate_policy(agent, Monitor(env), n_eval_episodes=20)[0] > -2


def test_the_density_of_sb3_sac_is_that_of_its_own_samples_on_uneven_bounds():
    bounds = np.float32([1]), np.float32([6])
    agent = SB3SAC(gym.wrappers.RescaleAction(gym.make("Pendulum-v1"), *bounds))
    points = np.linspace(1, 6, 20_001)[:, None]
    observations = np.tile([1.0, 0.0, 0.5], (len(points), 1))
    mass = np.exp(agent.log_density(observations, points)) * 5 / 20_000
    assert mass.sum() == pytest.approx(1, abs=1e-3)
    with torch.random.fork_rng():
        torch.manual_seed(0)
        for sampler in (agent, agent.model):
            samples = sampler.predict(observations)[0]
            assert (samples < 2.5).mean() == pytest.approx(
                mass[points[:, 0] < 2.5].sum(), abs=0.015
            )
    assert agent.log_density(observations[0], [7.0]) == -np.inf


@pytest.mark.parametrize("cls", ALL)
def test_a_checkpoint_keeps_weights_settings_and_steps(cls, tmp_path):
    agent = small(cls, seed=3).learn(256)
    agent.save(tmp_path / "agent")
    loaded = cls.load(tmp_path / "agent", agent.env)
    assert np.array_equal(weights(loaded), weights(agent))
    assert (loaded.settings, loaded.seed) == (agent.settings, 3)
    assert loaded.learn(256).num_timesteps == 512


def test_load_takes_new_settings_but_keeps_the_unit_of_q(tmp_path):
    agent = small(DQN).learn(256)
    agent.save(tmp_path / "agent")
    loaded = DQN.load(tmp_path / "agent", agent.env, batch_size=32)
    assert (loaded.model.batch_size, loaded.history) == (32, agent.history)
    with pytest.raises(ValueError, match="rests on its own reward_scale"):
        DQN.load(tmp_path / "agent", agent.env, reward_scale=1)


def test_a_stored_checkpoint_of_version_1_opens():
    envs = words(truthful=True)
    assert regret(envs, MaskablePPO.load(STORED, envs).policy_table()) < 0.01


def test_a_mismatched_checkpoint_is_refused():
    with pytest.raises(ValueError, match="'MaskablePPO' agent"):
        DQN.load(STORED, words())
    with pytest.raises(ValueError, match="trained in"):
        MaskablePPO.load(STORED, words(game="scalar"))


@settings(max_examples=50, derandomize=True, deadline=None, database=None)
@given(st.data())
def test_an_edited_checkpoint_loads_or_gets_a_clear_error(tmp_path_factory, data):
    header, arrays = checkpoint.read(STORED)
    junk = st.none() | st.integers() | st.floats() | st.text(max_size=3) | st.lists(st.integers())
    part = data.draw(st.sampled_from([header, header["arguments"], arrays]))
    key = data.draw(st.sampled_from(sorted(part)))
    if part is arrays:
        part[key] = data.draw(st.sampled_from([part[key][:1], part[key] * np.float32("nan")]))
    else:
        part[key] = data.draw(junk)
    path = tmp_path_factory.getbasetemp() / "edited"
    checkpoint.write(path, header, arrays)
    try:
        agent = MaskablePPO.load(path, words())
    except ValueError:
        return
    assert agent.policy_table().sum(axis=-1) == pytest.approx(1)


@pytest.mark.parametrize(
    ("cls", "arguments", "message"),
    [
        (PPO, {"learning_rat": 0.1}, "Did you mean 'learning_rate'"),
        (PPO, {"policy_kwargs": {}}, "Unknown PPO setting"),
        (A2C, {"temperature": 0}, "temperature must be"),
        (A2C, {"n_steps": 1_000_000}, "n_steps"),
        (DQN, {"net_arch": [64, 0]}, r"net_arch\[1\]"),
        (DQN, {"seed": [0, 1]}, "seed must be"),
        (SB3SAC, {}, "use PPO, A2C or DQN"),
    ],
)
def test_bad_arguments_are_named(cls, arguments, message):
    with pytest.raises(ValueError, match=message):
        cls(words(), **arguments)


def test_the_zoo_has_hyperparameters_for_every_environment():
    assert set(zoo.hyperparams) == set(ENVIRONMENTS.values())


@pytest.mark.parametrize("mode", ["vector_entry_point", "sync"])
def test_no_stale_observation_is_stored_after_someone_else_used_the_environment(mode):
    envs = gym.make_vec("RSAReferential-v0", 8, mode)
    agent = DQN(envs, train_freq=1, gradient_steps=1, reward_scale=1)
    for _ in range(10):
        agent.learn(8)
        envs.reset()
    stored = agent.model.replay_buffer
    meanings, words, rewards = (
        one[: stored.pos].ravel() for one in (stored.observations, stored.actions, stored.rewards)
    )
    np.testing.assert_allclose(rewards, optimum(envs).q[meanings, words], rtol=1e-6)
