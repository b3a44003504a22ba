"""Environments as other people write them, under our agents and the baselines alike."""

from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Discrete, MultiDiscrete
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv
from gymnasium.wrappers.vector import NormalizeObservation, RecordEpisodeStatistics

from sacrsa_agents import DiscreteSAC
from sacrsa_agents.baselines import DQN, PPO, SB3SAC, MaskablePPO, SB3VecEnv


class Strict(gym.Env):
    """State s forbids action s, and says so in one style. Its last step gives no mask."""

    observation_space = Discrete(3)
    action_space = Discrete(3)

    def __init__(self, style):
        self.style, self.metadata = style, {}
        if style == "method":
            self.action_masks = lambda: [action != self.state for action in range(3)]

    def show(self):
        self.state = int(self.np_random.integers(3))
        mask = np.arange(3) != self.state
        styles = {"list": mask.tolist(), "tuple": tuple(1 * mask), "array": mask, "row": mask[None]}
        return self.state, {"action_mask": styles[self.style]} if self.style in styles else {}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.show()

    def step(self, action):
        assert action != self.state, "a masked action was taken"
        luck = self.np_random.random()
        state, info = self.show()
        return state, 1.0, luck < 0.3, 0.3 <= luck < 0.5, info if luck >= 0.5 else {}


FORMS = {
    "single": lambda make: make(),
    "async": lambda make: AsyncVectorEnv([make] * 2),
    **{
        mode.name: lambda make, mode=mode: SyncVectorEnv([make] * 3, autoreset_mode=mode)
        for mode in AutoresetMode
    },
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("style", ["list", "tuple", "array", "row", "method"])
@pytest.mark.parametrize("cls", [DiscreteSAC, partial(MaskablePPO, n_steps=20, batch_size=60)])
def test_no_masked_action_is_taken_however_masks_are_given(cls, style, form):
    env = FORMS[form](partial(Strict, style))
    policy = cls(env).learn(80).policy_table()
    env.close()
    np.testing.assert_array_equal(policy > 0, 1 - np.eye(3))


def test_a_mask_of_the_wrong_length_is_named():
    env = Strict("list")
    env.action_space = Discrete(4)
    with pytest.raises(ValueError, match="each of its 4 actions"):
        DiscreteSAC(env).learn(1)


class Countdown(gym.Env):
    """Episodes last 2 to 5 steps. Each pays 1, so a step that only resets shows as a 0."""

    observation_space = gym.spaces.Box(0, 5, (1,))

    def __init__(self, action_space):
        self.action_space, self.metadata = action_space, {}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.left = self.np_random.integers(2, 6)
        return np.float32([self.left]), {}

    def step(self, action):
        self.left -= 1
        return np.float32([self.left]), 1.0, self.left == 0, False, {}


@pytest.mark.parametrize("cls", [PPO, DQN, SB3SAC])
def test_baselines_see_real_steps_under_vector_wrappers(cls):
    actions = gym.spaces.Box(-1, 1, (1,)) if cls is SB3SAC else Discrete(2)
    statistics = RecordEpisodeStatistics(SyncVectorEnv([partial(Countdown, actions)] * 8))
    agent = cls(NormalizeObservation(statistics)).learn(200)
    assert set(statistics.length_queue) == {2, 3, 4, 5}
    buffer = getattr(agent.model, "replay_buffer", None) or agent.model.rollout_buffer
    assert (buffer.rewards[: buffer.pos] == 1).all()
    assert agent.num_timesteps < agent.model.num_timesteps


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.DISABLED])
def test_resetting_some_copies_keeps_the_statistics_of_the_others(mode):
    envs = SyncVectorEnv([partial(Countdown, Discrete(2))] * 8, autoreset_mode=mode)
    statistics = RecordEpisodeStatistics(envs)
    adapter = SB3VecEnv(statistics)
    adapter.seed(0)
    adapter.reset()
    for _ in range(30):
        adapter.step(np.zeros(8, dtype=int))
    assert set(statistics.length_queue) == {2, 3, 4, 5}


class Echo(gym.Env):
    """Pays an array of one number for the action that matches the observation."""

    def __init__(self, observation_space):
        self.observation_space = observation_space
        self.action_space = Discrete(2, start=-1, dtype=np.int32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.bit = self.np_random.integers(2)
        return self.show(self.bit), {}

    def show(self, bit):
        return (self.observation_space.start + bit).astype(self.observation_space.dtype)

    def step(self, action):
        assert self.action_space.contains(action)
        return self.show(self.bit), np.array([1.0 * (action + 1 == self.bit)]), True, False, {}


@pytest.mark.parametrize(
    "space", [Discrete(2, start=5, dtype=np.int32), MultiDiscrete([2, 2], start=[-1, 3])]
)
@pytest.mark.parametrize(("cls", "steps"), [(DiscreteSAC, 200), (PPO, 512), (DQN, 512)])
def test_spaces_may_have_any_start_and_type(cls, steps, space):
    env = Echo(space)
    agent = cls(env).learn(steps)
    actions, _ = agent.predict([env.show(0), env.show(1)], deterministic=True)
    assert actions.tolist() == [-1, 0]
    assert actions.dtype == np.int32
    with pytest.raises(ValueError, match="is not in"):
        agent.predict(env.show(2))


def test_the_adapter_renders_every_copy():
    envs = gym.make_vec("sacrsa_gym:RSAReferential-v0", 4, render_mode="rgb_array")
    adapter = SB3VecEnv(envs)
    adapter.reset()
    height, width, _ = envs.render()[0].shape
    assert adapter.render().shape == (2 * height, 2 * width, 3)
