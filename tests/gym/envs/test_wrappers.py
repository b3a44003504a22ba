"""A wrapper that changes the problem is refused by name, and any other passes."""

from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import wrappers
from sb3_contrib.common.wrappers import ActionMasker
from stable_baselines3.common.monitor import Monitor

from sacrsa_gym import optimum, regret, success

ID = "RSAReferential-v0"
UNIFORM = np.full((4, 5), 0.2)


class Diary(gym.Wrapper):
    def __init__(self, env, file=None):
        super().__init__(env)
        self.rewards, self.file = [], file

    def step(self, action):
        result = super().step(action)
        self.rewards.append(result[1])
        print(result)
        print(result, file=self.file)
        return result


class Bonus(gym.Wrapper):
    def step(self, action):
        seen, reward, *rest = super().step(action)
        return seen, reward + (seen == 2 and action == 3), *rest


class LateBonus(gym.Wrapper):
    def step(self, action):
        seen, reward, *rest = super().step(action)
        return seen, reward + (self.unwrapped.interactions > 1e6), *rest


class LateDoubling(gym.RewardWrapper):
    def reward(self, reward):
        return 2 * reward if self.unwrapped.interactions > 1e6 else reward


class LateSlip(gym.ActionWrapper):
    def action(self, action):
        return 0 if self.unwrapped.interactions > 1e6 else action


class Ban(gym.Wrapper):
    def reset(self, **arguments):
        seen, info = super().reset(**arguments)
        info["action_mask"][0] = 0
        return seen, info


class Impatient(gym.Wrapper):
    def step(self, action):
        seen, reward, ended, _, info = super().step(action)
        return seen, reward, ended, seen[4] > 0.85, info


def stacked(env):
    return wrappers.RecordEpisodeStatistics(wrappers.NormalizeReward(env))


@pytest.mark.parametrize(
    ("name", "wrap", "message"),
    [
        ("Continuous", wrappers.NormalizeObservation, "NormalizeObservation changes the observ"),
        (
            "Continuous",
            lambda env: wrappers.RescaleAction(env, np.float32(0), np.float32(1)),
            "RescaleAction",
        ),
        ("Continuous", lambda env: wrappers.TransformAction(env, np.negative, None), "TransformA"),
        ("Repeated", lambda env: wrappers.TimeLimit(env, 9), "TimeLimit changes the length"),
        ("Repeated", Impatient, "Impatient changes the length"),
        ("Referential", lambda env: wrappers.ClipReward(env, -10, 0), "ClipReward changes the rew"),
        ("Referential", LateBonus, "LateBonus changes the rewards"),
        ("Referential", LateDoubling, "LateDoubling changes the rewards"),
        ("Referential", LateSlip, "LateSlip changes the actions"),
        ("Referential", lambda env: ActionMasker(env, lambda _: np.arange(5) > 0), "ActionMasker"),
        ("Referential", stacked, "NormalizeReward"),
        ("Referential", Bonus, "Bonus changes the rewards"),
        ("Referential", Ban, "Ban changes the action masks"),
    ],
)
def test_a_wrapper_that_changes_the_problem_is_named(name, wrap, message):
    env = wrap(gym.make(f"RSA{name}-v0"))
    for score in (optimum, partial(regret, policy=UNIFORM), partial(success, policy=UNIFORM)):
        with pytest.raises(ValueError, match=message):
            score(env)


@pytest.mark.parametrize("name", ["Referential", "Sequence", "Continuous", "Repeated"])
def test_wrappers_that_change_nothing_pass_and_are_left_as_they_were(name, tmp_path, capsys):
    bare = gym.make(f"RSA{name}-v0")
    env = gym.make(f"RSA{name}-v0", max_episode_steps=10)
    env = Diary(Monitor(gym.Wrapper(env), str(tmp_path / "log")))
    np.testing.assert_equal(env.reset(seed=0), bare.reset(seed=0))
    assert optimum(env).value == optimum(bare).value
    assert not env.rewards
    assert not capsys.readouterr().out
    action = env.action_space.sample()
    assert env.step(action)[1] == bare.step(action)[1]
    env.close()


def test_a_rescaling_to_the_same_bounds_and_a_mask_that_is_the_same_pass():
    signals, words = gym.make("RSAContinuous-v0"), gym.make(ID, truthful=True)
    same_bounds = wrappers.RescaleAction(signals, np.float32(-1), np.float32(1))
    assert optimum(same_bounds).value == optimum(signals).value
    same_mask = ActionMasker(words, lambda env: env.action_masks())
    assert optimum(same_mask).value == optimum(words).value


@pytest.mark.parametrize("name", ["RSASequence-v0", "RSASentence-v0"])
def test_under_flattening_a_function_sees_one_hot_rows(name):
    bare, flatten = gym.make(name), wrappers.FlattenObservation
    best = optimum(bare, 3).policy

    def policy(rows, masks):
        return best[rows.argmax(axis=1)]

    expected = regret(bare, best, reference=best)
    for env in (
        Diary(flatten(gym.make(name))),
        gym.make_vec(name, 2, "sync", wrappers=[flatten]),
        wrappers.vector.FlattenObservation(gym.make_vec(name, 2, autoreset_mode="next_step")),
    ):
        assert regret(env, best, reference=best) == expected > 0.01
        assert regret(env, policy, reference=policy) == pytest.approx(expected)
        assert success(env, policy) == pytest.approx(success(bare, best))


def test_a_trial_writes_nothing_to_a_wrappers_open_file(tmp_path):
    with (tmp_path / "diary").open("w") as file:
        assert regret(Diary(gym.make(ID), file), UNIFORM) == regret(gym.make(ID), UNIFORM)
    assert not (tmp_path / "diary").read_text()


def test_a_trial_teaches_a_learning_listener_nothing():
    env = Diary(gym.make(ID, listener="learning"))
    assert regret(env, UNIFORM) == regret(gym.make(ID), UNIFORM)


@pytest.mark.parametrize("mode", ["sync", "async"])
def test_wrappers_inside_a_vector_environment_count(mode):
    watched = gym.make_vec(ID, 2, mode, wrappers=[Diary])
    assert regret(watched, UNIFORM) == regret(gym.make(ID), UNIFORM)
    changed = gym.make_vec(ID, 2, mode, wrappers=[Bonus, Diary])
    with pytest.raises(ValueError, match="Bonus"):
        regret(changed, UNIFORM)
    watched.close()
    changed.close()


@pytest.mark.parametrize("mode", ["vector_entry_point", "sync"])
def test_vector_wrappers_count(mode):
    envs = gym.make_vec(ID, 4, mode)
    watched = gym.vector.VectorWrapper(wrappers.vector.RecordEpisodeStatistics(envs))
    assert regret(watched, UNIFORM) == regret(envs, UNIFORM)
    with pytest.raises(ValueError, match="TransformReward changes the rewards"):
        regret(wrappers.vector.TransformReward(watched, lambda rewards: 2 * rewards), UNIFORM)


@pytest.mark.parametrize("other", [{"game": "scalar"}, {"listener": "noisy"}, {"truthful": True}])
def test_copies_that_differ_have_no_one_score(other):
    make = partial(gym.make, ID, game=gym.make(ID, game="scalar").game.replace(prior=[1, 2, 3, 4]))
    with pytest.raises(ValueError, match="differ in their game"):
        optimum(gym.vector.SyncVectorEnv([make, partial(make, **other)]))


@pytest.mark.parametrize("mode", ["same_step", "next_step"])
def test_episode_statistics_of_the_vector_environment_are_right(mode):
    envs = gym.make_vec("RSARepeated-v0", 3, rounds=2, autoreset_mode=mode)
    envs = wrappers.vector.RecordEpisodeStatistics(envs)
    envs.reset(seed=0)
    total, returns = 0, []
    for _ in range(8):
        _, rewards, ended, _, infos = envs.step(np.arange(3))
        total = total + rewards
        if ended.all():
            np.testing.assert_allclose(infos["episode"]["r"], total)
            np.testing.assert_array_equal(infos["episode"]["l"], 2)
            returns, total = [*returns, *total], 0
    assert len(returns) >= 9
    assert max(returns) < 0
