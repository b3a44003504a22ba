"""The losses and the two families of policy, against closed forms and torch's distributions."""

import math

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from scipy.special import logsumexp, rel_entr, softmax
from torch.distributions import Normal, TanhTransform, TransformedDistribution

from sacrsa_agents.sac import algorithm
from sacrsa_agents.sac.continuous import squashed_log_density
from sacrsa_agents.sac.discrete import SoftmaxActor

REFERENCE = np.array([0.5, 0.0, 0.1, 0.2])  # A mask has taken the rest of its mass.
LOG_REFERENCE = torch.tensor(REFERENCE, dtype=torch.float32).log()
TEMPERATURE = torch.tensor([0.3, 2.0]).view(2, 1, 1)
policy_of = SoftmaxActor(torch.nn.Identity())


def test_soft_value_is_the_objective(normal):
    logits, q = normal(2, 5, 4), normal(2, 5, 4)
    policy = policy_of(logits, LOG_REFERENCE)
    pi = REFERENCE * np.exp(logits.numpy())
    pi /= pi.sum(-1, keepdims=True)
    exact = (pi * q.numpy() - TEMPERATURE.numpy() * rel_entr(pi, REFERENCE)).sum(-1)
    assert_allclose(algorithm.soft_value(policy, q, TEMPERATURE)[..., 0], exact, atol=1e-5)
    assert_allclose(algorithm.actor_loss(policy, q, TEMPERATURE), -exact.mean(-1), atol=1e-5)
    assert_allclose(algorithm.entropy(policy), -rel_entr(pi, 1).sum(-1).mean(-1), atol=1e-5)


@pytest.mark.parametrize("name", ["actor", "recovery"])
def test_both_actor_losses_are_least_at_the_soft_optimum(name, normal):
    def loss(logits):
        policy = policy_of(logits, LOG_REFERENCE)
        if name == "actor":
            return algorithm.actor_loss(policy, q, TEMPERATURE)
        return algorithm.recovery_loss(policy, q, LOG_REFERENCE, TEMPERATURE)

    q = normal(2, 5, 4)
    best = (q / TEMPERATURE).requires_grad_()
    assert torch.autograd.grad(loss(best).sum(), best)[0].abs().max() < 1e-6
    assert (loss(best) < loss(best + 0.1 * normal(2, 5, 4))).all()
    value = TEMPERATURE.numpy()[..., 0] * logsumexp(best.detach().numpy(), axis=-1, b=REFERENCE)
    optimal = algorithm.soft_value(policy_of(best.detach(), LOG_REFERENCE), q, TEMPERATURE)
    assert_allclose(optimal[..., 0], value, atol=1e-5)


def test_only_the_recovery_loss_revives_an_action_that_was_ruled_out():
    logits = torch.tensor([[[0.0, -40.0]]], requires_grad=True)
    q, one, nothing = torch.tensor([[[0.0, 1.0]]]), torch.ones(1, 1, 1), torch.zeros(2)
    (plain,) = torch.autograd.grad(algorithm.actor_loss(policy_of(logits, nothing), q, one), logits)
    reverse = algorithm.recovery_loss(policy_of(logits, nothing), q, nothing, one)
    assert plain.abs().max() < 1e-12
    assert torch.autograd.grad(reverse, logits)[0][0, 0, 1] == pytest.approx(-softmax([0, 1])[1])


def test_squashed_log_density_matches_torch(normal):
    mean, log_deviation, noise = (0.5 * normal(2, 6, 3).double() for _ in range(3))
    unsquashed = mean + log_deviation.exp() * noise
    theirs = TransformedDistribution(Normal(mean, log_deviation.exp()), TanhTransform())
    ours = squashed_log_density(unsquashed, noise, log_deviation)[..., 0]
    assert_allclose(ours, theirs.log_prob(unsquashed.tanh()).sum(-1), atol=1e-8)


def test_a_saturated_gaussian_keeps_its_gradient():
    unsquashed, zero = torch.tensor([[20.0], [-20.0]], requires_grad=True), torch.zeros(2, 1)
    log_density = squashed_log_density(unsquashed, zero, zero)
    assert_allclose(log_density.detach(), 40 - math.log(4) - math.log(2 * math.pi) / 2, rtol=1e-6)
    assert torch.autograd.grad(log_density.sum(), unsquashed)[0].tolist() == [[2], [-2]]
