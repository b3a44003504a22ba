import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from stable_baselines3.common.vec_env import DummyVecEnv

from sacrsa_agents.baselines import SB3VecEnv


class Walk(gym.Env):
    """Action 1 stops. Anything else walks on, until time runs out at 3."""

    observation_space = gym.spaces.Discrete(4)
    action_space = gym.spaces.Discrete(4)

    def __init__(self):
        self.metadata = {}

    def reset(self, *, seed=None, options=None):
        self.place = 0
        return 0, {"action_mask": self.action_masks(), "is_success": False}

    def step(self, action):
        self.place += 1
        info = {"action_mask": self.action_masks(), "is_success": self.place == 2}
        return self.place, 10.0 * self.place + action, action == 1, self.place == 3, info

    def action_masks(self):
        return np.arange(4) != self.place


@pytest.mark.parametrize("mode", AutoresetMode)
def test_it_agrees_with_the_vector_environment_of_sb3(mode):
    ours, theirs = (
        SB3VecEnv(SyncVectorEnv([Walk] * 5, autoreset_mode=mode)),
        DummyVecEnv([Walk] * 5),
    )
    assert np.array_equal(ours.reset(), theirs.reset())
    for actions in np.random.default_rng(0).integers(3, size=(30, 5)):
        (*arrays, infos), (*expected, expected_infos) = ours.step(actions), theirs.step(actions)
        assert np.array_equal(arrays, expected)
        assert np.array_equal(ours.env_method("action_masks"), theirs.env_method("action_masks"))
        for done, info, wanted in zip(arrays[2], infos, expected_infos, strict=True):
            keys = ("terminal_observation", "TimeLimit.truncated", "is_success") if done else ()
            assert info == {key: wanted[key] for key in keys}


@pytest.mark.parametrize("mode", AutoresetMode)
def test_every_step_of_a_native_environment_is_real(mode):
    envs = SB3VecEnv(gym.make_vec("sacrsa_gym:RSAReferential-v0", 8, autoreset_mode=mode))
    game = envs.envs.unwrapped.game
    listener = game.truth * game.prior / (game.truth @ game.prior)[:, None]
    envs.seed(0)
    meanings = envs.reset()
    for actions in np.random.default_rng(0).integers(5, size=(5, 8)):
        expected = np.log(np.maximum(listener[actions, meanings], np.exp(-20)))
        meanings, rewards, done, _ = envs.step(actions)
        assert done.all()
        assert rewards == pytest.approx(expected, abs=1e-5)


def test_an_environment_that_cannot_reset_some_copies_is_refused():
    envs = SB3VecEnv(gym.make_vec("CartPole-v1", 2))
    envs.seed(0)
    envs.reset()
    with pytest.raises(ValueError, match="vectorization_mode='sync'"):
        [envs.step(np.array([0, step % 2])) for step in range(50)]


def test_a_single_environment_is_refused():
    with pytest.raises(ValueError, match="make_vec"):
        SB3VecEnv(Walk())


def test_a_wrapper_that_cannot_reset_one_copy_is_refused_with_the_fix():
    carts = gym.make_vec("CartPole-v1", 2, vectorization_mode="sync")
    envs = SB3VecEnv(gym.wrappers.vector.NormalizeObservation(carts))
    envs.reset()
    pushes = np.array([[0, step % 2] for step in range(30)])  # Only the first cart falls over.
    with pytest.raises(ValueError, match="VecNormalize"):
        list(map(envs.step, pushes))
