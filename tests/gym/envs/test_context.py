import gymnasium as gym
import numpy as np
import pytest

from sacrsa_gym import Game, as_listener, normalise, optimum, regret, success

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


DEEP = {"kind": "pragmatic", "depth": 40, "rationality": 2}
LEXICA = [np.eye(5, 4).tolist(), (np.eye(5, 4) + np.eye(5, 4, k=1)).tolist()]
EVERY_VARIABLE = {
    "weights": [2, 1],
    "truth": LEXICA,
    "questions": [[0, 1, 2, 3], [3, 3, 1, 1]],
    "social": [0, 0.5],
    "values": [0, 1, 2, 3],
    "observation": [np.eye(4).tolist(), (np.eye(4) * 0.6 + 0.1).tolist()],
    "belief": "sampled",
}


def among(listener, scene):
    """The same listener, for the game whose meanings are the scene's objects."""
    if "lexica" in listener:
        return listener | {"lexica": np.take(LEXICA, scene, -1)}
    if "latents" in listener:
        axes = {"truth": -1, "questions": -1, "values": -1, "observation": -2}
        own = {name: np.take(EVERY_VARIABLE[name], scene, axis) for name, axis in axes.items()}
        return listener | {"latents": EVERY_VARIABLE | own}
    return listener


@pytest.mark.parametrize(
    "listener",
    [
        {"kind": "literal"},
        {"kind": "pragmatic", "depth": 2, "rationality": 3},
        {"kind": "pragmatic", "depth": None, "rationality": 0.5},
        DEEP,
        {"kind": "noisy", "base": "pragmatic"},
        {"kind": "noisy", "base": DEEP, "aware": False},
        {"kind": "limited", "base": "pragmatic", "vocabulary": ["u1", "u2", "u3"]},
        {"kind": "population", "members": ["pragmatic", "literal"], "weights": [1, 3]},
        {"kind": "lexical_uncertainty", "lexica": LEXICA, "depth": 2},
        {"kind": "latent", "latents": EVERY_VARIABLE},
        {"kind": "latent", "latents": EVERY_VARIABLE, "depth": 30},
    ],
)
def test_a_listener_treats_each_scene_as_a_game_of_its_own(game, listener):
    settings = {"reward": "probability", "distractors": 2, "split": "held_out"}
    env = gym.make(ID, game=game, listener=listener, **settings)
    scenes, places = np.unique(env.dynamics.scenes, axis=0, return_index=True)
    for scene, q in zip(scenes, optimum(env).q[places], strict=True):
        table = as_listener(among(listener, scene))(Game(game.truth[:, scene], costs=game.costs))
        np.testing.assert_allclose(q + game.costs, table[:, 0], atol=1e-6)


def test_a_pragmatic_listener_draws_frank_and_goodmans_inference_in_the_scene():
    env = gym.make(ID, game="frank_goodman", listener="pragmatic", distractors=2)
    truth, blue = env.game.truth, env.game.utterances.index("blue")
    circle = truth[env.game.utterances.index("circle")].argmax()
    blue_square = (truth[blue] * (np.arange(3) != circle)).argmax()
    scenes = env.dynamics.scenes
    classic = (scenes[:, 0] == blue_square) & (np.sort(scenes) == [0, 1, 2]).all(axis=1)
    assert np.exp(optimum(env).q[classic.argmax(), blue]) == pytest.approx(0.6)


@pytest.mark.parametrize("split", ["train", "held_out"])
@pytest.mark.parametrize("distractors", [1, 3])
@pytest.mark.parametrize("seed", range(3))
def test_targets_follow_the_prior_in_each_split(split, distractors, seed, make_vec, assert_mean):
    game = Game([[1, 0], [1, 1]], prior=[9, 1])
    envs = make_vec("Context", game=game, split=split, distractors=distractors, scene_seed=seed)
    assert_mean(envs.reset(seed=0)[0][:, 0] == 0, 0.1)


def test_a_very_rare_target_keeps_its_share():
    dynamics = gym.make(ID, game=Game(np.eye(3), prior=[1, 1, 2e-9])).dynamics
    shares = np.bincount(dynamics.scenes[:, 0], dynamics.model.starts)
    np.testing.assert_allclose(shares, [0.5, 0.5, 1e-9], rtol=1e-6)
