"""Agents with a reference policy, against the optimum in closed form."""

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

from sacrsa_agents import DiscreteSAC
from sacrsa_agents.baselines import DQN, PPO, SB3SAC, MaskablePPO
from sacrsa_gym import normalise, optimum, regret

HABITS = normalise(np.random.default_rng(0).random((4, 5)) ** 3 * (1 - np.eye(4, 5, k=1)))


def words(**settings):
    return gym.make_vec("RSAReferential-v0", 64, **settings)


def lookup(observations, action_masks):
    return HABITS[observations]


@pytest.mark.parametrize("truthful", [False, True])
@pytest.mark.parametrize("reference", [HABITS, HABITS.tolist(), lookup])
def test_tables_reweigh_the_reference(reference, truthful):
    envs = words(reward="probability", truthful=truthful)
    allowed = envs.unwrapped.game.truth.T > 0 if truthful else True
    expected = normalise(allowed * HABITS * np.exp(optimum(envs).q / 0.3))
    agent = DiscreteSAC(envs, 0.3, reference=reference).learn(500)
    np.testing.assert_allclose(agent.policy_table(), expected, atol=1e-12)
    assert agent.learner.buffer.counts[agent.learner.buffer.log_reference == -np.inf].sum() == 0


@pytest.mark.parametrize("truthful", [False, True])
def test_the_divergence_of_later_steps_is_backed_up(truthful):
    envs = gym.make_vec("RSASequence-v0", 64, truthful=truthful)
    shape = envs.single_observation_space.n, envs.single_action_space.n
    reference = normalise(np.random.default_rng(0).random(shape) ** 3)
    agent = DiscreteSAC(envs, reference=reference).learn(10_000)
    assert regret(envs, agent) < 1e-6
    assert regret(envs, agent, reference=False) > 0.1


def test_a_function_sees_the_masks_that_regret_shows_it():
    envs = gym.make_vec("RSASequence-v0", 64, truthful=True)
    agent = DiscreteSAC(envs, reference=lambda _, masks: normalise(1.0 * masks)).learn(5000)
    assert regret(envs, agent) < 1e-6


@pytest.mark.parametrize(("cls", "steps"), [(DQN, 4000), (PPO, 8000), (MaskablePPO, 8000)])
def test_baselines_optimise_the_same_objective(cls, steps):
    envs = words(reward="probability")
    agent = cls(envs, 0.3, reference=HABITS).learn(steps)
    assert regret(envs, agent) < 0.01
    assert regret(envs, agent, reference=False) > 0.1
    assert not agent.policy_table()[HABITS == 0].any()


@pytest.mark.parametrize("cls", [DiscreteSAC, DQN])
def test_a_table_is_saved_and_a_function_is_asked_for(cls, tmp_path):
    path = tmp_path / "agent"
    agent = cls(words(), reference=HABITS).learn(256)
    agent.save(path)
    np.testing.assert_array_equal(cls.load(path, words()).reference, HABITS)
    np.testing.assert_array_equal(cls.load(path, words()).policy_table(), agent.policy_table())
    cls(words(), reference=lookup).save(path)
    assert cls.load(path, words(), reference=lookup).reference is lookup
    with pytest.raises(ValueError, match="reference="):
        cls.load(path, words())


@pytest.mark.parametrize("observation", ["index", "one_hot"])
def test_a_learner_obeys_the_zeros_outside_our_loop(observation):
    agent = DiscreteSAC(words(observation=observation), reference=HABITS)
    meanings = np.arange(64) % 4
    seen = meanings if observation == "index" else np.eye(4)[meanings]
    actions = np.array([agent.learner.act(seen, None, np.zeros(64, int)) for _ in range(20)])
    assert (HABITS[meanings, actions] > 0).all()


@pytest.mark.parametrize("settings", [{}, {"net_arch": [8]}])
def test_a_reference_is_not_asked_about_terminal_observations(settings):
    def cautious(observations, masks):
        assert not np.isin(observations, [5, 7, 11, 12, 15]).any()  # The holes and the goal.
        return np.full(masks.shape, 0.25)

    lakes = gym.make_vec("FrozenLake-v1", 4)
    assert DiscreteSAC(lakes, reference=cautious, **settings).learn(300).num_timesteps >= 300


def test_a_labelled_reference_is_saved_in_the_order_of_the_game(tmp_path):
    agent = DiscreteSAC(
        words(game="scalar"), reference=pd.Series({"all": 0.1, "some": 0.3, "none": 0.6})
    )
    agent.learn(500).save(tmp_path / "agent")
    loaded = DiscreteSAC.load(tmp_path / "agent", words(game="scalar"))
    assert loaded.reference.tolist() == [0.6, 0.3, 0.1]
    np.testing.assert_array_equal(loaded.policy_table(), agent.policy_table())


def top_p(_, masks):
    """The likeliest legal words that make up 0.8. Applied to its own choice, it keeps fewer."""
    chances = normalise(np.array([0.4, 0.3, 0.15, 0.1, 0.05]) * masks)
    return normalise(chances * (chances.cumsum(axis=1) - chances < 0.8))


@pytest.mark.parametrize(
    ("cls", "settings"), [(DiscreteSAC, {}), (DiscreteSAC, {"net_arch": [32]}), (DQN, {})]
)
def test_a_function_is_never_shown_its_own_zeros_as_a_mask(cls, settings):
    envs = words(reward="probability")
    agent = cls(envs, 0.3, reference=top_p, **settings).learn(4000)
    assert regret(envs, agent) < 0.01
    np.testing.assert_allclose(agent.policy_table(), optimum(envs, 0.3, 1, top_p).policy, atol=0.1)


class Fickle(gym.Wrapper):
    """Masks one word at random, whatever the meaning."""

    def reset(self, **options):
        meaning, info = self.env.reset(**options)
        info["action_mask"][self.np_random.integers(5)] = 0
        return meaning, info


def test_tables_refuse_a_reference_that_moves_with_the_mask_of_one_state():
    env = Fickle(gym.make("RSAReferential-v0"))
    assert np.isfinite(DiscreteSAC(env, reference=lookup).learn(300).policy_table()).all()
    with pytest.raises(ValueError, match="varies within a state"):
        DiscreteSAC(env, reference=top_p).learn(300)


def test_impossible_references_are_named():
    with pytest.raises(ValueError, match="every legal action"):
        DiscreteSAC(words(truthful=True), reference=[1, 0, 0, 0, 0]).learn(64)
    with pytest.raises(ValueError, match="Discrete actions"):
        SB3SAC(gym.make("Pendulum-v1"), reference=[1.0])
