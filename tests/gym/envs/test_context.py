import gymnasium as gym
import numpy as np
import pytest

from sacrsa_gym import normalise, optimum, regret, success

ID = "RSAContext-v0"


def rsa_speaker(observations, masks):
    """S1 from the observation alone, for the default scenes."""
    truth = observations.reshape(len(observations), 4, -1).astype(float)
    return normalise(truth[:, 0] / np.maximum(truth.sum(axis=1), 1))


def test_the_optimum_is_rsa_within_each_scene():
    assert regret(gym.make(ID, split="held_out"), rsa_speaker) < 1e-7


def test_exact_scores_match_sampled_rewards(game, fixed_listener, make_vec, play, assert_mean):
    def policy(observations, masks):
        return normalise(observations[:, :5] + observations[:, 5:10] / 2 + 0.1).astype(float)

    envs = make_vec("Context", game=game, listener=fixed_listener, split="held_out")
    returns, successes = play(envs, policy)
    assert_mean(returns, optimum(envs).value - regret(envs, policy))
    assert_mean(successes, success(envs, policy))


@pytest.mark.parametrize("game", [None, "example"])
def test_held_out_scenes_are_never_trained_on_in_any_order(game):
    def kinds(split):
        scenes = gym.make(ID, game=game, split=split).dynamics.scenes.tolist()
        return {(target, *sorted(others)) for target, *others in scenes}

    held_out = kinds("held_out")
    assert len(held_out) >= 16
    assert not held_out & kinds("train")
    assert game is None or any(target in others for target, *others in held_out)
