"""One update of each learner, against the same equations written plainly for autograd."""

import copy

import gymnasium as gym
import numpy as np
import pytest
import torch
from torch.distributions import Normal
from torch.testing import assert_close

from sacrsa_agents import SAC, DiscreteSAC

TEMPERATURE, GAMMA, TAU, SAMPLES = 0.3, 0.9, 0.25, 32
SETTINGS = {"gamma": GAMMA, "tau": TAU, "net_arch": [8, 8], "batch_size": SAMPLES}


def check_update(learner, batch, q_taken, value, extra_loss=lambda actor, critics: 0):
    """`q_taken(critics)` and `value(actor, critics, observations, masks)` take flat weights."""
    actor, critics, targets = (
        network.weights.clone().requires_grad_()
        for network in (learner.actor, learner.critics, learner.targets)
    )
    assert not torch.equal(critics, targets)
    with torch.inference_mode():
        learner.step(batch, TEMPERATURE)

    following = value(actor, targets, batch.next_observations, batch.next_masks).detach()
    y = batch.rewards + GAMMA * ~batch.terminated * following
    ((q_taken(critics) - y) ** 2).mean().backward()
    assert_close(learner.critics.gradient, critics.grad)

    updated = learner.critics.weights
    assert not torch.equal(updated, critics)
    loss = -value(actor, updated, batch.observations, batch.masks).mean()
    (loss + extra_loss(actor, updated)).backward()
    assert_close(learner.actor.gradient, actor.grad)
    assert_close(learner.targets.weights, (1 - TAU) * targets + TAU * updated)


def test_the_continuous_update(by_autograd):
    learner = SAC(gym.make("Pendulum-v1"), TEMPERATURE, **SETTINGS).learn(130).learner
    batch = learner.buffer.sample(SAMPLES, learner.rng, learner.device)
    batch.terminated[::3] = True
    rng = copy.deepcopy(learner.rng)

    def q(critics, observations, actions):
        return by_autograd(critics, 2, [4, 8, 8, 1], torch.cat([observations, actions]))[:, 0]

    def value(actor, critics, observations, masks):
        mean, log_deviation = by_autograd(actor, 1, [3, 8, 8, 2], observations)[0]
        noise = torch.from_numpy(rng.standard_normal(SAMPLES, dtype=np.float32))
        unsquashed = mean + log_deviation.exp() * noise
        log_density = Normal(mean, log_deviation.exp()).log_prob(unsquashed)
        log_density = log_density - torch.log(2 / unsquashed.cosh() ** 2)  # Torque is 2 tanh(u).
        lower = q(critics, observations, unsquashed.tanh()[None]).min(dim=0).values
        return lower - TEMPERATURE * log_density

    check_update(learner, batch, lambda w: q(w, batch.observations, batch.actions), value)


@pytest.mark.parametrize("masks", [None, [[1, 1, 0], [0, 1, 1]]])
def test_the_discrete_update(masks, chain, by_autograd):
    env = chain([[0, 1, 2], [3, -1, 0]], masks)
    learner = DiscreteSAC(env, TEMPERATURE, **SETTINGS).learn(210).learner
    batch = learner.buffer.sample(SAMPLES, learner.rng, learner.device)

    def run(weights, members, observations):
        return by_autograd(weights, members, [2, 8, 8, 3], observations, shortcut=True)

    def log_softmax(logits, masks):
        return (logits if masks is None else logits - 1e4 * ~masks).log_softmax(dim=0)

    def value(actor, critics, observations, masks):
        log_policy = log_softmax(run(actor, 1, observations)[0], masks)
        lower = run(critics, 2, observations).min(dim=0).values
        return (log_policy.exp() * (lower - TEMPERATURE * log_policy)).sum(dim=0)

    def recovery(actor, critics):
        lower = run(critics, 2, batch.observations).min(dim=0).values
        best = log_softmax(lower / TEMPERATURE, batch.masks).exp()
        log_policy = log_softmax(run(actor, 1, batch.observations)[0], batch.masks)
        return -TEMPERATURE * (best * log_policy).sum(dim=0).mean()

    def q_taken(critics):
        return run(critics, 2, batch.observations)[:, batch.actions, torch.arange(SAMPLES)]

    check_update(learner, batch, q_taken, value, recovery)
