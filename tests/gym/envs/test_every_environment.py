"""What Gymnasium and its neighbours require of each environment."""

import inspect
import pickle
import pydoc
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.env_checker import check_env as sb3_check_env

from sacrsa_gym import Game, optimum, regret
from sacrsa_gym.envs import ENVIRONMENTS

VARIANTS = [(env_id, {}) for env_id in ENVIRONMENTS.values()] + [
    ("RSAReferential-v0", {"observation": "one_hot", "truthful": True}),
    ("RSASequence-v0", {"observation": "one_hot", "truthful": True}),
    ("RSAContinuous-v0", {"dimensions": 1}),
]
each = pytest.mark.parametrize(("env_id", "settings"), VARIANTS, ids=str)


@each
@pytest.mark.filterwarnings("error")
def test_both_checkers_pass_without_warning(env_id, settings):
    env = gym.make(env_id, **settings)
    check_env(env)
    sb3_check_env(env, skip_render_check=False)
    assert gym.make(gym.envs.registration.EnvSpec.from_json(env.spec.to_json())).spec == env.spec


@each
def test_single_and_vector_forms_play_the_same_episodes(env_id, settings):
    env = gym.make(env_id, **settings)
    envs = gym.make_vec(env_id, 1, autoreset_mode="disabled", **settings)
    env.action_space.seed(0)
    for seed in range(20):
        (seen, first_info), ended = env.reset(seed=seed), False
        np.testing.assert_array_equal(envs.reset(seed=seed)[0], [seen])
        action = env.action_space.sample()
        one, many = env.step(action), envs.step(np.array([action]))
        for own, batched in zip(one[:4], many[:4], strict=True):
            np.testing.assert_allclose(np.float64(own), np.float64(batched[0]))
        ended = one[2]
        while not ended:
            _, _, ended, truncated, info = env.step(env.action_space.sample())
            assert set(info) == set(first_info)
            assert not truncated


@each
@pytest.mark.parametrize("mode", AutoresetMode)
def test_a_seeded_group_runs_the_same_alone_and_beside_others(env_id, settings, mode):
    def run(copies, seed):
        envs = gym.make_vec(env_id, copies, autoreset_mode=mode, **settings)
        assert envs.metadata["autoreset_mode"] is mode
        envs.single_action_space.seed(0)
        seen = [envs.reset(seed=seed)[0]]
        for _ in range(25):
            actions = [envs.single_action_space.sample() for _ in range(2)] * (copies // 2)
            observations, rewards, terminated, _, _ = envs.step(np.array(actions))
            assert observations in envs.observation_space
            if mode is AutoresetMode.DISABLED:
                envs.reset(options={"reset_mask": terminated})
            seen += [observations, rewards, terminated]
        return seen

    for alone, beside in zip(run(2, 7), run(6, [1, 2, 7]), strict=True):
        np.testing.assert_allclose(alone, beside[4:])


def test_autoreset_modes_follow_gymnasiums_own():
    actions = np.array([5, 0])  # One copy stops at once; the other fills its slots.
    for mode in (AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP):
        settings = {"game": Game(np.ones((5, 1)))}  # One meaning, so nothing is left to chance.
        ours = gym.make_vec("RSASequence-v0", 2, autoreset_mode=mode, **settings)
        theirs = gym.make_vec("RSASequence-v0", 2, "sync", {"autoreset_mode": mode}, **settings)
        ours.reset(seed=0)
        theirs.reset(seed=0)
        for _ in range(9):
            mine, reference = ours.step(actions), theirs.step(actions)
            np.testing.assert_equal(mine[:4], reference[:4])
            if "final_obs" in reference[4]:
                ended = reference[4]["_final_obs"]
                np.testing.assert_array_equal(mine[4]["_final_obs"], ended)
                np.testing.assert_array_equal(
                    mine[4]["final_obs"][ended], reference[4]["final_obs"][ended]
                )
                np.testing.assert_array_equal(
                    mine[4]["final_info"]["is_success"], reference[4]["final_info"]["is_success"]
                )


@each
def test_a_pickled_environment_carries_on_alike(env_id, settings):
    env = gym.make(env_id, **settings)
    env.reset(seed=0)
    env.reset()
    twin, action = pickle.loads(pickle.dumps(env)), env.action_space.sample()
    np.testing.assert_equal(env.step(action), twin.step(action))
    np.testing.assert_equal(env.reset(), twin.reset())


@each
def test_bad_actions_and_order_are_refused(env_id, settings):
    env, envs = gym.make(env_id, **settings), gym.make_vec(env_id, 2, **settings)
    with pytest.raises(gym.error.ResetNeeded):
        env.step(env.action_space.sample())
    env.reset()
    envs.reset()
    for action in (-1, 99, 0.5, np.nan, [0, 0, 0], "a", None):
        with pytest.raises(ValueError, match="Actions must"):
            env.step(action)
        with pytest.raises(ValueError, match="Actions must"):
            envs.step([action, action])


@pytest.mark.parametrize("env_id", ENVIRONMENTS.values())
def test_rendering_uses_the_games_words_as_text(env_id):
    game = Game([[1]], utterances=["\x1b[31m$5"], meanings=["<b>ёж"])
    frames = {}
    for mode in ("ansi", "rgb_array"):
        envs = gym.make_vec(env_id, 2, game=game, render_mode=mode)
        envs.reset(seed=0)
        before = envs.render()[0]
        envs.step(np.zeros_like(envs.action_space.sample()))
        frames[mode] = envs.render()[0]
        assert not np.array_equal(before, frames[mode])
    assert "<b>ёж" in frames["ansi"]
    assert r"\x1b[31m$5" in frames["ansi"]
    assert frames["rgb_array"].shape == (336, 512, 3)


@pytest.mark.parametrize("env_id", ENVIRONMENTS.values())
@pytest.mark.parametrize("temperature", [1e-3, 1, 1e3])
def test_the_optimum_has_no_regret(env_id, temperature):
    env = gym.make(env_id, **({"split": "held_out"} if "Context" in env_id else {}))
    assert regret(env, optimum(env, temperature).policy, temperature) < 1e-5


def test_scores_see_through_wrappers_and_sync_vectors():
    wrapped = gym.wrappers.RecordEpisodeStatistics(gym.make("RSAReferential-v0"))
    synced = gym.make_vec("RSAReferential-v0", 2, "sync")
    assert optimum(wrapped).value == optimum(synced).value
    for foreign in (gym.make("CartPole-v1"), gym.make_vec("CartPole-v1", 2, "sync")):
        with pytest.raises(ValueError, match="sacrsa's environments"):
            optimum(foreign)


def test_a_new_process_finds_the_environment_without_torch():
    code = (
        "import sys, gymnasium; gymnasium.make('sacrsa_gym:RSAReferential-v0'); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "pandas", "scipy", "matplotlib"} & set(loaded)


@pytest.mark.parametrize("env_id", ENVIRONMENTS.values())
@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
def test_help_gives_the_spaces_every_argument_and_an_example(env_id, make):
    env = make(env_id).unwrapped
    text = pydoc.render_doc(env)
    arguments = [f"{name}:" for name in inspect.signature(type(env.dynamics)).parameters]
    for part in (
        "Observation",
        "Action",
        "Reward",
        str(env.dynamics.action_space),
        ">>>",
        *arguments,
    ):
        assert part in text
