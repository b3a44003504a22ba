"""Against a hidden listener, everything comes from rewards."""

import gymnasium as gym
import numpy as np
import pytest

from sacrsa_agents import SACRSA
from sacrsa_gym import Game, regret, solve
from sacrsa_gym.listeners import as_listener

GAME = Game.named("example").replace(prior=[1, 2, 3, 4], costs=[0, 0.5, 0.1, 0.2, 0.3])


class OnlyGymnasium(gym.vector.VectorWrapper):
    """Hides the game and the listener."""

    @property
    def unwrapped(self):
        return self


@pytest.mark.parametrize("reward", ["log", "probability", "success"])
@pytest.mark.parametrize(
    "listener", ["pragmatic", "unknown", "noisy", {"kind": "noisy", "aware": False}], ids=str
)
def test_the_hidden_listener_is_recovered(listener, reward):
    envs = gym.make_vec("RSAReferential-v0", 1000, game=GAME, listener=listener, reward=reward)
    agent = SACRSA(OnlyGymnasium(envs)).learn(100_000)
    exact = listener in ("pragmatic", "unknown") and reward != "success"
    hidden = as_listener(listener)(GAME)
    np.testing.assert_allclose(agent.listener_table(), hidden, atol=1e-9 if exact else 0.025)
    assert regret(envs, agent.policy_table()) <= 0.01


@pytest.mark.parametrize("truthful", [False, True])
def test_empty_utterances_and_meanings(truthful):
    game = Game([[1, 1, 0], [0, 1, 0], [0, 0, 0]])
    env = gym.make("RSAReferential-v0", game=game, truthful=truthful)
    agent = SACRSA(env)
    np.testing.assert_allclose(agent.listener_table(), 1 / 3)
    table = agent.learn(1000).listener_table()
    np.testing.assert_allclose(table, solve(game, depth=0).listener, atol=0.05)
    assert regret(env, agent.policy_table()) < 1e-9


def test_gradient_descent_gets_there_more_slowly():
    envs = gym.make_vec("RSAReferential-v0", 8, truthful=True)
    agent = SACRSA(envs, method="sgd", learning_rate=0.5)
    assert regret(envs, agent.learn(64).policy_table()) > 0.01
    assert regret(envs, agent.learn(2000).policy_table()) < 1e-4


def test_a_run_is_the_same_alone_and_in_a_batch():
    def learn(seed, copies):
        return SACRSA(gym.make_vec("RSAReferential-v0", copies, reward="success"), 1.0, seed).learn(
            200
        )

    np.testing.assert_array_equal(
        learn([3, 5], 8).listener_table()[1], learn(5, 4).listener_table()
    )


@pytest.mark.parametrize(
    "settings", [{"reward_floor": -2}, {"listener": {"kind": "population", "together": True}}]
)
def test_a_listener_that_log_rewards_hide_is_refused(settings):
    with pytest.raises(ValueError, match="reward='probability'"):
        SACRSA(gym.make("RSAReferential-v0", **settings)).learn(100).listener_table()
