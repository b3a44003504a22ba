"""The interface that users see."""

import copy
import pickle
import random
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.wrappers.vector import DictInfoToList
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor

from sacrsa_agents import SAC, SACRSA, DiscreteSAC
from sacrsa_agents.core.spaces import Spaces
from sacrsa_gym import optimum


def make(**settings):
    return gym.make("RSAReferential-v0", **settings)


def test_predict_draws_from_the_policy():
    agent = DiscreteSAC(make()).learn(100)
    actions, state = agent.predict(np.ones(4000, dtype=int))
    assert state is None
    np.testing.assert_allclose(np.bincount(actions) / 4000, [0.2, 0.6, 0, 0.2], atol=0.03)
    assert agent.predict(1, deterministic=True)[0] == 1
    assert agent.predict(1, action_masks=[0, 0, 1, 0, 0])[0] == 2


@pytest.mark.parametrize("cls", [DiscreteSAC, SACRSA])
def test_sb3_evaluates_our_agents(cls):
    agent = cls(make()).learn(100)
    env = Monitor(make())
    env.reset(seed=0)
    mean, _ = evaluate_policy(agent, env, n_eval_episodes=300)
    assert mean == pytest.approx(optimum(env).q.max(axis=1).mean(), abs=0.06)


def test_a_callback_sees_each_round_and_can_stop():
    seen = []

    def callback(agent):
        seen.append(agent.num_timesteps)
        return np.less(len(seen), 3)

    agent = DiscreteSAC(make(), train_freq=10, learning_starts=25).learn(1e3, callback)
    assert seen == agent.history["steps"] == [25, 35, 45]
    assert agent.num_timesteps == 45
    assert set(agent.history) == {"steps", "actor_loss", "critic_loss", "entropy"}


def test_looking_at_an_agent_does_not_change_its_run():
    def look(agent):
        agent.predict(0), agent.policy_table()

    plain = DiscreteSAC(gym.make("FrozenLake-v1"), 0.01).learn(600)
    watched = DiscreteSAC(gym.make("FrozenLake-v1"), 0.01)
    for steps in (1, 250, 349):
        look(watched.learn(steps, look))
    np.testing.assert_array_equal(watched.policy_table(), plain.policy_table())


class Corridor(gym.Env):
    """State s pays s and leads to s + 1, so a stale observation shows in the rewards."""

    observation_space = gym.spaces.Discrete(7)
    action_space = gym.spaces.Discrete(1)

    def __init__(self, draws):
        self.draws = draws

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = int(self.np_random.integers(2)) if self.draws else 0
        return self.state, {}

    def step(self, action):
        self.state += 1
        return self.state, self.state - 1.0, self.state == 6, False, {}


@pytest.mark.parametrize("in_callback", [False, True])
@pytest.mark.parametrize("draws", [False, True])
def test_a_borrowed_environment_starts_a_new_episode(in_callback, draws):
    env = Corridor(draws)
    agent = DiscreteSAC(env, gamma=0, train_freq=9)
    for _ in range(10):
        agent.learn(9, callback=(lambda _: env.reset()) if in_callback else None)
        if not in_callback:
            env.reset()
    np.testing.assert_array_equal(agent.q_values(np.arange(6))[:, 0], np.arange(6))


@pytest.mark.parametrize("mode", ["vector_entry_point", "sync", "async"])
def test_borrowing_any_vector_environment_is_noticed(mode):
    kwargs = {} if mode == "vector_entry_point" else {"autoreset_mode": "SameStep"}
    envs = gym.make_vec("RSAReferential-v0", 2, mode, kwargs)
    agent = DiscreteSAC(envs)
    for _ in range(20):
        agent.learn(20)
        envs.reset()
    np.testing.assert_allclose(agent.q_values(np.arange(4)), optimum(envs).q)
    envs.close()


def test_an_index_that_a_wrapper_makes_one_hot_has_a_policy_table():
    assert DiscreteSAC(gym.wrappers.FlattenObservation(make())).policy_table().shape == (4, 5)


def test_borrowing_does_not_wipe_a_learning_listener():
    env = make(listener="learning")
    agent = DiscreteSAC(env, 0.2).learn(3000)
    taught = optimum(env, 0.2).value
    env.reset()
    agent.learn(1)
    assert optimum(env, 0.2).value == pytest.approx(taught, abs=0.01)
    assert taught > optimum(make(), 0.2).value + 0.1


def test_global_random_state_is_untouched():
    def states():
        legacy = np.random.get_state()[1].tolist()  # noqa: NPY002
        return random.getstate(), legacy, torch.get_rng_state().tolist()

    before = states()
    for cls in (DiscreteSAC, SACRSA):
        cls(make(listener="noisy")).learn(100).predict(0)
    assert states() == before


def test_tables_need_no_torch_and_repeat_in_another_process():
    code = (
        "import sys, gymnasium as gym; from sacrsa_agents import DiscreteSAC;"
        "env = gym.make('sacrsa_gym:RSAReferential-v0', listener='noisy');"
        "print(DiscreteSAC(env, seed=5).learn(300).policy_table().tolist(), 'torch' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    here = DiscreteSAC(make(listener="noisy"), seed=5).learn(300).policy_table()
    assert printed == f"{here.tolist()} False\n"


def test_copies_go_on_as_the_original_does():
    agent = DiscreteSAC(gym.make("FrozenLake-v1"), 0.01).learn(10)
    others = [copy.deepcopy(agent), pickle.loads(pickle.dumps(agent, protocol=5))]
    for other in others:
        assert other.learn(200).num_timesteps == 210
    np.testing.assert_array_equal(others[0].policy_table(), agent.learn(200).policy_table())
    np.testing.assert_array_equal(others[1].policy_table(), agent.policy_table())


def test_tensorboard_holds_the_history(tmp_path, capsys):
    events = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    agent = DiscreteSAC(make(), tensorboard_log=tmp_path).learn(100, progress_bar=True)
    (folder,) = tmp_path.iterdir()
    logged = events.EventAccumulator(str(folder)).Reload().Scalars("train/entropy")
    assert [event.step for event in logged] == agent.history["steps"]
    assert [event.value for event in logged] == pytest.approx(agent.history["entropy"])
    assert "100%" in capsys.readouterr().out


def test_structured_observations_are_flattened():
    envs = gym.make_vec("Blackjack-v1", 2)
    spaces = Spaces(envs)
    batch, single = spaces.as_batch((20, 3, 1))
    assert single
    assert np.flatnonzero(spaces.encode(batch)).tolist() == [20, 32 + 3, 32 + 11 + 1]
    assert DiscreteSAC(envs).learn(20).predict(envs.reset(seed=0)[0])[0].shape == (2,)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: DiscreteSAC("RSAReferential-v0"), "gym.make"),
        (lambda: DiscreteSAC(gym.make("Pendulum-v1")), "use SAC"),
        (lambda: SAC(make()), "use DiscreteSAC"),
        (lambda: DiscreteSAC(make(), temperature=0), "temperature"),
        (lambda: DiscreteSAC(make(), temperature="atuo"), "'auto'"),
        (lambda: DiscreteSAC(make(), seed=-1), "seed"),
        (lambda: DiscreteSAC(make(), seed=[]), "seed"),
        (lambda: DiscreteSAC(make(), [1, 2], [1, 2, 3]), "one length"),
        (lambda: DiscreteSAC(make(), seed=[1, 2]), "num_envs=2"),
        (lambda: DiscreteSAC(make(), gama=0.9), "Did you mean 'gamma'"),
        (lambda: DiscreteSAC(make(), gamma=1.5), "gamma"),
        (lambda: DiscreteSAC(make(), device="gpu"), "device"),
        (lambda: DiscreteSAC(make(), batch_size=64), "net_arch"),
        (lambda: DiscreteSAC(make()).learn(-1), "total_timesteps"),
        (lambda: DiscreteSAC(make()).learn(1, callback=3), "callback"),
        (lambda: DiscreteSAC(make()).predict(4), "observation 4 is not in"),
        (lambda: DiscreteSAC(make()).predict([[0]]), "shape"),
        (lambda: DiscreteSAC(make()).predict(0, action_masks=[0] * 5), "at least one"),
        (lambda: DiscreteSAC(make()).predict(0, action_masks=[1]), "action_masks"),
        (lambda: DiscreteSAC(gym.make("CartPole-v1")).policy_table(), "action_probabilities"),
        (lambda: DiscreteSAC(gym.make("RSAContext-v0")).policy_table(), "action_probabilities"),
        (
            lambda: DiscreteSAC(gym.make("RSASequence-v0", observation="one_hot")).policy_table(),
            "action_probabilities",
        ),
        (
            lambda: DiscreteSAC(DictInfoToList(gym.make_vec("RSAReferential-v0"))).learn(1),
            "DictInfoToList",
        ),
        (lambda: DiscreteSAC(make(), tensorboard_log=f"{__file__}/logs"), "tensorboard_log"),
        (
            lambda: DiscreteSAC(gym.make_vec("RSAReferential-v0", 2, listener="learning"), [1, 2]),
            "teach each other",
        ),
        (
            lambda: DiscreteSAC(gym.wrappers.TransformReward(make(), lambda _: np.nan)).learn(1),
            "must be finite",
        ),
    ],
)
def test_bad_input_is_named(attempt, message):
    with pytest.raises(ValueError, match=message):
        attempt()
