import math

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.distributions import Normal, TanhTransform, TransformedDistribution
from torch.testing import assert_close

from sacrsa_agents.neural.distributions import Categorical, SquashedGaussian
from sacrsa_agents.neural.losses import actor_loss, backup, critic_loss, critic_slope, soft_value


def test_soft_value_sums_over_actions_and_takes_the_lower_twin():
    policy = Categorical(torch.tensor([[0.25], [0.75]]).log(), None)
    twins = torch.tensor([[[1.0], [5.0]], [[2.0], [3.0]]])
    entropy = -0.25 * math.log(0.25) - 0.75 * math.log(0.75)
    assert soft_value(policy, twins, 2.0).item() == pytest.approx(0.25 * 1 + 0.75 * 3 + 2 * entropy)


def test_the_best_soft_value_is_the_log_sum_of_exponentials(normal):
    q = normal(6, 4)
    value = soft_value(Categorical(q / 0.5, None), q.expand(2, -1, -1), 0.5)
    assert_close(value, 0.5 * (q / 0.5).logsumexp(dim=0))


def test_nothing_is_backed_up_past_the_end():
    y = backup(torch.ones(2), torch.tensor([True, False]), torch.tensor([10.0, 10.0]), 0.5)
    assert y.tolist() == [1.0, 6.0]


def test_critic_loss_and_its_slope(normal):
    assert critic_loss(torch.tensor([[[1.0]], [[4.0]]]), torch.tensor([2.0])) == (1 + 4) / 2
    q, y = normal(2, 1, 7).requires_grad_(), normal(7)
    critic_loss(q, y).backward()
    assert_close(critic_slope(q.detach(), y), q.grad)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(1, 8), st.floats(0, 1), st.floats(1e-3, 1e3), st.integers(0, 99))
def test_categorical_slopes_match_autograd_on_the_legal_actions(actions, legal, temperature, seed):
    generator = torch.Generator().manual_seed(seed)
    logits, q = 5 * torch.randn(2, actions, 1, generator=generator, dtype=torch.float64)
    masks = torch.rand(actions, 1, generator=generator) < legal
    masks[seed % actions] = True  # Often the only legal action.
    policy = Categorical(logits, masks)

    free = logits.clone().requires_grad_()
    log_policy, log_best = free[masks].log_softmax(0), (q[masks] / temperature).log_softmax(0)
    loss = (log_policy.exp() * (temperature * log_policy - q[masks])).sum()
    recovery = temperature * (log_best.exp() * (log_best - log_policy)).sum()

    assert_close(actor_loss(policy, q[None], temperature), loss)
    (slope,) = torch.autograd.grad(loss, free, retain_graph=True)
    assert_close(policy.loss_slope(q, temperature), slope)
    assert_close(policy.recovery_slope(q, temperature), torch.autograd.grad(recovery, free)[0])
    assert (policy.probabilities[~masks] == 0).all()


def test_only_the_recovery_term_revives_an_action_that_was_ruled_out():
    policy, q = Categorical(torch.tensor([[0.0], [-30.0]]), None), torch.zeros(2, 1)
    assert policy.loss_slope(q, 1.0).abs().max() < 1e-10
    assert_close(policy.recovery_slope(q, 1.0), torch.tensor([[0.5], [-0.5]]))


def test_squashed_log_density_matches_torch(normal):
    outputs, noise = normal(4, 9).double() / 2, normal(2, 9).double()
    policy = SquashedGaussian(outputs, noise, log_stretch=0.7)
    reference = TransformedDistribution(Normal(outputs[:2], outputs[2:].exp()), TanhTransform())
    assert_close(-policy.entropy, reference.log_prob(policy.actions).sum(dim=0) - 0.7)


@pytest.mark.parametrize("mean", [-20.0, 20.0])
def test_a_saturated_gaussian_keeps_its_density_and_its_gradient(mean):
    policy = SquashedGaussian(torch.tensor([[mean], [0.0]]), torch.zeros(1, 1), log_stretch=0.0)
    exact = -math.log(2 * math.pi) / 2 + 2 * math.log(math.cosh(mean))  # 1 - tanh² = 1 / cosh²
    assert -policy.entropy.item() == pytest.approx(exact, rel=1e-6)
    assert policy.loss_slope(torch.zeros(1, 1), 1.0)[0].item() == math.copysign(2, mean)


def test_the_reparametrised_slope_matches_autograd(normal):
    outputs, noise = (2 * normal(6, 20)).double().requires_grad_(), normal(3, 20).double()
    assert (outputs[3:] > 2).any()  # Some deviations are clamped.
    policy = SquashedGaussian(outputs, noise, log_stretch=0.3)
    q = (3 * policy.actions).sin().sum(dim=0)
    (20 * actor_loss(policy, q[None, None], 0.4)).backward()
    with torch.no_grad():
        assert_close(policy.loss_slope(3 * (3 * policy.actions).cos(), 0.4), outputs.grad)
