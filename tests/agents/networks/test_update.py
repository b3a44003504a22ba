"""The update against the published pseudocode, and with a user's losses and networks."""

import copy

import gymnasium as gym
import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from torch import nn
from torch.distributions import Categorical, Normal, TanhTransform, TransformedDistribution

from sacrsa_agents import SAC, DiscreteSAC
from sacrsa_agents.core.transitions import Transitions
from sacrsa_agents.sac import algorithm
from sacrsa_agents.sac.settings import TEXTBOOK, Settings
from sacrsa_gym import optimum, regret

SMALL = {"net_arch": [8], "batch_size": 16, "learning_starts": 20}
CASES = [(SAC, "Pendulum-v1"), (DiscreteSAC, "CartPole-v1")]


def plain_network(inputs, outputs):
    return nn.Sequential(nn.Linear(inputs, 8), nn.Tanh(), nn.Linear(8, outputs))


def weights(*modules):
    return nn.utils.parameters_to_vector(nn.ModuleList(modules).parameters()).detach()


@pytest.mark.parametrize(("kind", "task"), CASES)
def test_the_update_is_the_published_one(kind, task):
    """The same steps, written again for one run with ordinary modules and torch's distributions."""
    gamma, temperature, tau, rate = 0.9, 0.4, 0.2, 0.01
    settings = {"textbook": True, "network": plain_network, "tau": tau, "learning_rate": rate}
    learner = kind(gym.make(task), temperature, gamma=gamma, **settings).learn(60).learner
    sac = learner.sac
    actor, twins = copy.deepcopy((sac.actor.network[0], sac.critics.twins.network))
    targets, streams = copy.deepcopy((twins, getattr(sac.actor, "streams", None)))
    actor_adam, critic_adam = (torch.optim.Adam(one.parameters(), rate) for one in (actor, twins))

    def value(critics, s):
        if kind is DiscreteSAC:
            pi = Categorical(logits=actor(s))
            q = torch.min(critics[0](s), critics[1](s))
            return (pi.probs * q).sum(-1) + temperature * pi.entropy()
        mean, log_deviation = actor(s).chunk(2, dim=-1)
        squash = TanhTransform(cache_size=1)
        a = squash(mean + log_deviation.exp() * streams.normal(len(s), 1)[0])
        pi = TransformedDistribution(Normal(mean, log_deviation.exp()), squash)
        q = torch.min(*(critic(torch.cat([s, a], -1)) for critic in critics))
        return (q - temperature * (pi.log_prob(a) - np.log(2)))[:, 0]  # Torque is from -2 to 2.

    def step(adam, loss):
        adam.zero_grad()
        loss.backward()
        adam.step()

    for _ in range(5):
        batch = learner.buffer.unpack(learner.buffer.sample(32, learner.streams))
        s, a, r, next_s, d = (part[0] for part in batch[:5])
        y = (r[:, 0] + gamma * (1 - d[:, 0]) * value(targets, next_s)).detach()
        if kind is DiscreteSAC:
            q = [critic(s).gather(1, a.long()) for critic in twins]
        else:
            q = [critic(torch.cat([s, a], -1)) for critic in twins]
        step(critic_adam, sum((one[:, 0] - y).square().mean() for one in q))
        step(actor_adam, -value(twins, s).mean())
        for target, critic in zip(targets.parameters(), twins.parameters(), strict=True):
            target.data = (1 - tau) * target.data + tau * critic.data
        sac.update(batch, torch.full((1, 1, 1), temperature))
    ours = weights(sac.actor, sac.average_actor, sac.critics, sac.targets)
    assert_allclose(ours, weights(actor, copy.deepcopy(actor), twins, targets), atol=1e-5)


def test_textbook_uses_networks_on_indices_and_finds_the_optimum():
    envs = gym.make_vec("RSAReferential-v0", num_envs=64, reward="probability")
    agent = DiscreteSAC(envs, 0.2, textbook=True, net_arch=[16], batch_size=64).learn(2_500)
    assert regret(envs, agent) < 0.005
    assert DiscreteSAC(gym.make("FrozenLake-v1"), textbook=True).learn(110).temperature == 1


@pytest.mark.parametrize("name", TEXTBOOK)
def test_each_addition_acts_alone(name):
    def policy(**settings):
        env = gym.wrappers.TransformReward(gym.make("CartPole-v1"), lambda reward: 5 * reward)
        agent = DiscreteSAC(env, textbook=True, learning_rate=0.1, **SMALL, **settings)
        return agent.learn(70).action_probabilities(np.ones(4))

    assert (policy(**{name: getattr(Settings(), name) or 100}) != policy()).all()


@pytest.mark.parametrize(("kind", "task"), CASES)
def test_giving_the_defaults_changes_nothing(kind, task):
    given = kind(gym.make(task), **vars(Settings())).learn(105)
    assert given.history == kind(gym.make(task)).learn(105).history
    assert all(f"{name}:" in kind.__doc__ for name in vars(Settings()))


@pytest.mark.parametrize(("kind", "task"), CASES)
@pytest.mark.parametrize("frozen", ["actor", "critics"])
def test_the_losses_are_what_is_differentiated(kind, task, frozen):
    zeros = {
        "actor": {"actor_loss": lambda policy, q, _: 0 * policy.log_ratios.mean((1, 2))},
        "critics": {"critic_loss": lambda q, y: 0 * q.mean((0, 2, 3))},
    }
    agent = kind(gym.make(task), textbook=True, network=plain_network, **zeros[frozen], **SMALL)
    networks = {name: getattr(agent.learner.sac, name) for name in zeros}
    before = {name: weights(network) for name, network in networks.items()}
    agent.learn(30)
    for name, network in networks.items():
        assert torch.equal(weights(network), before[name]) == (name == frozen)


def test_a_loss_that_is_patched_in_its_module_is_used_from_then_on(monkeypatch):
    agent = SAC(gym.make("Pendulum-v1"), **SMALL).learn(25)
    monkeypatch.setattr(algorithm, "critic_loss", lambda q, y: 0 * q.mean((0, 2, 3)))
    before, after = agent.learn(1).history["critic_loss"][-2:]
    assert before > after == 0


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"critic_loss": lambda q, y: (q - y).square().mean()}, "critic_loss must return one"),
        ({"actor_loss": algorithm.soft_value}, r"actor_loss must return .* not \[1, 16, 1\]"),
        ({"network": nn.Linear(4, 2)}, "makes a new module"),
    ],
)
def test_mistakes_in_the_users_code_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        DiscreteSAC(gym.make("CartPole-v1"), **settings, **SMALL).learn(25)


@pytest.mark.parametrize(
    "change",
    [{"temperature": 2}, {"seed": 4}, {"shortcut": 1}, {"textbook": True}, {"net_arch": [4]}],
)
def test_load_refuses_a_setting_that_it_cannot_change(change, tmp_path):
    path, env = tmp_path / "agent", gym.make("CartPole-v1")
    DiscreteSAC(env, 0.3, **SMALL).learn(25).save(path)
    loaded = DiscreteSAC.load(path, env, temperature=0.3, tau=0.5, **SMALL)
    assert loaded.learner.settings.tau == 0.5
    with pytest.raises(ValueError, match=f"Leave {next(iter(change))} out"):
        DiscreteSAC.load(path, env, **change)


def test_a_checkpoint_asks_for_the_users_code_again(tmp_path):
    path, env = tmp_path / "agent", gym.make("CartPole-v1")
    agent = DiscreteSAC(gym.make("CartPole-v1"), network=plain_network, **SMALL).learn(30)
    agent.save(path)
    with pytest.raises(ValueError, match=r"load\(path, env, network=\.\.\.\)"):
        DiscreteSAC.load(path, env)
    loaded = DiscreteSAC.load(path, env, network=plain_network)
    assert loaded.learn(10).history == agent.learn(10).history


def test_a_reference_is_followed_and_its_zeros_are_exact():
    envs = gym.make_vec("RSASequence-v0", num_envs=64, game="scalar")
    shape = envs.single_observation_space.n, envs.single_action_space.n
    reference = np.random.default_rng(0).dirichlet(np.ones(shape[1]), shape[0])
    reference[:, 0] = 0
    reference /= reference.sum(axis=1, keepdims=True)
    agent = DiscreteSAC(envs, reference=reference, net_arch=[16], batch_size=64).learn(5_000)
    assert not agent.policy_table()[:, 0].any()
    assert regret(envs, agent) < 0.02
    assert regret(envs, optimum(envs).policy, reference=reference) > 0.1


def test_a_learner_works_without_the_loop():
    env = gym.make("RSAReferential-v0", observation="one_hot", reward="probability")
    agent = DiscreteSAC(env, 0.2, net_arch=[8], batch_size=32)
    learner, runs = agent.learner, np.zeros(1, int)
    with pytest.raises(ValueError, match="Store a transition"):
        learner.update(0)
    env.reset(seed=0)
    for step in range(1, 301):
        s = env.reset()[0][None]
        a = learner.act(s, None, runs)
        r = np.array([env.step(a[0])[1]])
        learner.store(Transitions(s, a, r, s, np.array([True]), None, None, runs))
        learner.update(step)
    assert regret(env, agent) < 0.01
