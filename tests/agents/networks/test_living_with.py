"""Settings, threads, devices and repeatability of the networks."""

import copy
import pickle
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
import torch

from sacrsa_agents import SAC, DiscreteSAC

SMALL = {"net_arch": [8], "batch_size": 16, "learning_starts": 20}
CASES = [(SAC, "Pendulum-v1"), (DiscreteSAC, "CartPole-v1")]
DEVICES = [
    "cpu",
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")),
]


def same_state(first, second):
    ours, theirs = first.learner.state(), second.learner.state()
    return ours.keys() == theirs.keys() and all(np.array_equal(ours[k], theirs[k]) for k in ours)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("kind", "task"), CASES)
@pytest.mark.parametrize("pause", [0, 45, 130])
def test_a_resumed_run_is_exact_even_after_the_buffer_wraps(kind, task, pause, device, tmp_path):
    def make():
        return kind(gym.make(task), "auto", 3, buffer_size=30, train_freq=2, device=device, **SMALL)

    make().learn(pause).save(tmp_path / "agent")
    resumed = kind.load(tmp_path / "agent", gym.make(task), device=device).learn(140 - pause)
    assert same_state(resumed, make().learn(140))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
@pytest.mark.parametrize(("kind", "task"), CASES)
def test_a_gpu_follows_the_processor_and_its_checkpoints_load_there(kind, task, tmp_path):
    here, there = (kind(gym.make(task), device=one, **SMALL).learn(125) for one in ("cpu", "cuda"))
    np.testing.assert_allclose(there.history["critic_loss"], here.history["critic_loss"], rtol=1e-2)
    there.save(tmp_path / "agent")
    assert same_state(kind.load(tmp_path / "agent", gym.make(task)), there)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda agent: pickle.loads(pickle.dumps(agent))])
def test_a_copy_goes_on_as_the_original_does(clone):
    agent = DiscreteSAC(gym.make("CartPole-v1"), **SMALL).learn(130)
    assert same_state(clone(agent).learn(20), agent.learn(20))


def test_a_seed_gives_one_run_in_any_process_and_touches_no_global_state():
    program = (
        "import gymnasium as gym; from sacrsa_agents import SAC, DiscreteSAC\n"
        "for kind, task in (SAC, 'Pendulum-v1'), (DiscreteSAC, 'CartPole-v1'):\n"
        f"    print(kind(gym.make(task), seed=5, **{SMALL}).learn(40).history)"
    )
    there = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True)
    before = torch.get_rng_state()
    for (kind, task), line in zip(CASES, there.stdout.decode().splitlines(), strict=True):
        assert str(kind(gym.make(task), seed=5, **SMALL).learn(40).history) == line
        assert str(kind(gym.make(task), seed=6, **SMALL).learn(40).history) != line
    assert torch.equal(torch.get_rng_state(), before)


@pytest.mark.parametrize(("width", "callers", "used"), [(64, 2, 1), (512, 2, 2), (512, 1, 1)])
def test_threads_follow_the_size_up_to_the_callers_and_are_restored(width, callers, used):
    learner = SAC(gym.make("Pendulum-v1"), net_arch=[width, width]).learner
    original = torch.get_num_threads()
    torch.set_num_threads(callers)
    try:
        with pytest.raises(KeyboardInterrupt) as stop, learner.session():
            raise KeyboardInterrupt(torch.get_num_threads())
        assert (stop.value.args[0], torch.get_num_threads()) == (used, callers)
    finally:
        torch.set_num_threads(original)


@pytest.mark.parametrize(
    ("copies", "settings", "updates"),
    [
        (1, {}, 1 + 28),
        (16, {"learning_starts": 64}, 4 * 5),
        (16, {"learning_starts": 0, "train_freq": 2, "gradient_steps": 3}, 3 * 4),
    ],
)
def test_the_count_of_updates(copies, settings, updates):
    envs = gym.make_vec("RSAContinuous-v0", num_envs=copies)
    assert SAC(envs, net_arch=[4], **settings).learn(128).learner.updates == updates


def test_tuples_of_indices_are_observations_too():
    agent = DiscreteSAC(gym.make("Blackjack-v1"), **SMALL).learn(30)
    assert agent.action_probabilities((14, 3, 0)).shape == (2,)


def test_a_box_of_any_shape():
    box = gym.spaces.Box(-3, 5, (2, 3), np.float64)
    env = gym.wrappers.TransformAction(gym.make("Pendulum-v1"), lambda a: a[0, :1], box)
    assert box.contains(SAC(env, **SMALL).learn(30).predict(np.zeros(3))[0])


@pytest.mark.parametrize(
    ("low", "high"), [(-np.inf, np.inf), (0, np.inf), (1, 1), (0, np.finfo(np.float32).max)]
)
def test_actions_need_a_finite_range(low, high):
    box = gym.spaces.Box(np.float32([-1, low]), np.float32([1, high]))
    with pytest.raises(ValueError, match=r"action 1 of env runs from .* finite range"):
        SAC(gym.wrappers.TransformAction(gym.make("Pendulum-v1"), lambda a: a[:1], box))


def test_overflow_is_an_error_and_not_a_nan_policy():
    env = gym.wrappers.TransformReward(gym.make("Pendulum-v1"), lambda reward: 1e30 * reward)
    with pytest.raises(ValueError, match="Scale the rewards"):
        SAC(env, scale_rewards=False, **SMALL).learn(30)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"net_arch": 64}, "net_arch must be a list"),
        ({"net_arch": [64, 0]}, r"net_arch\[1\]"),
        ({"learning_rate": -1}, "learning_rate"),
        ({"batch_size": 10**9}, "batch_size"),
        ({"buffer_size": 0}, "buffer_size"),
        ({"gradient_steps": -1}, "gradient_steps"),
        ({"tau": 2}, "tau"),
        ({"constant_deviation": "false"}, "constant_deviation"),
        ({"batchsize": 8}, "Did you mean 'batch_size'"),
        ({"exploration_steps": 8}, "is for Discrete actions"),
        ({"critic_loss": "huber"}, "critic_loss must be a function"),
        ({"network": lambda inputs, _: torch.nn.Linear(inputs, 5)}, "must give 2 outputs"),
        ({"net_arch": [8192] * 16}, "the limit is"),
        ({"device": "cuda:99"}, "device 'cuda:99' cannot be used"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        SAC(gym.make("Pendulum-v1"), **settings)


@pytest.mark.parametrize(
    "setting", [{"exploration_steps": 0}, {"compile": True}, {"batch_size": 8}]
)
def test_tables_refuse_the_settings_of_networks(setting):
    env = gym.make("RSAReferential-v0")
    assert DiscreteSAC(env, textbook=False, compile=False, net_arch=None).spaces.indexed
    with pytest.raises(ValueError, match="give net_arch"):
        DiscreteSAC(env, **setting)


@pytest.mark.parametrize(("kind", "task"), CASES)
def test_the_unit_of_reward_does_not_matter(kind, task):
    def history(unit):
        env = gym.wrappers.TransformReward(gym.make(task), lambda reward: unit * reward)
        return kind(env, **SMALL).learn(50).history

    small, large = history(1e-6), history(1e6)
    np.testing.assert_allclose(small["entropy"], large["entropy"], rtol=1e-3)
    np.testing.assert_allclose(small["actor_loss"], np.divide(large["actor_loss"], 1e12), rtol=1e-3)


def test_learning_does_not_depend_on_the_callers_grad_mode():
    usual = SAC(gym.make("Pendulum-v1")).learn(105)
    with torch.no_grad():
        without = SAC(gym.make("Pendulum-v1")).learn(105)
    assert without.history == usual.history
