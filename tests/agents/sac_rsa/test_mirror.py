"""Exact gradients against the mirror, held against exact RSA and the published tables."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from sacrsa_agents import SACRSA
from sacrsa_agents.sac_rsa import Actor, Critic, loss
from sacrsa_gym import Game, PrecisionError, optimum, solve


def mirror(game="example", **settings):
    return gym.make("RSAReferential-v0", game=game, listener="mirror", **settings)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(0, 999), st.integers(0, 8), st.floats(0.4, 10), st.booleans())
def test_n_natural_steps_are_rsa_at_depth_n(seed, depth, temperature, graded):
    rng = np.random.default_rng(seed)
    shape = rng.integers(1, 7, size=2)
    truth = (rng.random(shape) < 0.5) * (rng.random(shape) if graded else 1.0)
    prior = rng.random(shape[1]) * (rng.random(shape[1]) < 0.8)
    truth[0, 0] = prior[0] = 1
    game = Game(truth, prior, costs=rng.random(shape[0]))
    agent = SACRSA(mirror(game), temperature).learn(depth)
    rsa = solve(game, 1 / temperature, depth)
    np.testing.assert_allclose(agent.policy_table(), rsa.speaker, atol=1e-9)
    np.testing.assert_allclose(agent.listener_table(), rsa.listener, atol=1e-9)


@pytest.mark.parametrize(
    ("settings", "steps", "listener_on_u1", "speaker_on_m2"),
    [
        ({}, 1, [0, 22.6, 45.2, 32.3], [20, 60, 0, 20, 0]),
        ({}, 200, [0, 10.4, 58.7, 30.9], [8.3, 80.0, 0, 11.7, 0]),
        ({"learning_rate": 0.5}, 400, [0, 10.4, 58.7, 30.9], [8.3, 80.0, 0, 11.7, 0]),
        ({"temperature": 4}, 50, [0, 26.9, 44.3, 28.9], [29.1, 40.4, 0, 30.4, 0]),
        (
            {"method": "sgd", "learning_rate": 0.5},
            3000,
            [0, 11.4, 58.4, 30.1],
            [9.2, 80.0, 0, 10.8, 0],
        ),
    ],
)
def test_known_values(settings, steps, listener_on_u1, speaker_on_m2):
    agent = SACRSA(mirror(), **settings).learn(steps)
    np.testing.assert_allclose(100 * agent.listener_table()[0], listener_on_u1, atol=0.05)
    np.testing.assert_allclose(100 * agent.policy_table()[1], speaker_on_m2, atol=0.05)
    if agent.temperature == 1 and steps > 1:
        assert agent.history["actor_loss"][-1] == pytest.approx(-np.log(5 / 4), abs=1e-6)


def test_below_rationality_1_sgd_meets_rsa():
    agent = SACRSA(mirror(), 4, method="sgd", learning_rate=2).learn(300)
    rsa = solve(Game.named("example"), 0.25, depth=None)
    np.testing.assert_allclose(agent.policy_table(), rsa.speaker, atol=1e-6)


def test_each_half_step_lowers_the_shared_loss():
    history = SACRSA(mirror(Game.random(12, 9, density=0.4)), 0.7).learn(30).history
    losses = np.column_stack([history["actor_loss"], history["critic_loss"]]).ravel()
    assert (np.diff(losses) <= 1e-12).all()
    assert losses[-1] < losses[0] - 0.1


def test_the_actors_step_is_the_natural_gradient_of_the_loss():
    rng = np.random.default_rng(0)
    logits, q = torch.tensor(rng.normal(size=(2, 3, 4)))
    prior, temperature = torch.tensor([0.2, 0.3, 0.5]), torch.tensor(0.7)
    actor = Actor(logits, torch.tensor(True))
    actor.natural_step(q, temperature, size=0.3)

    tracked = logits.clone().requires_grad_()
    (gradient,) = torch.autograd.grad(loss(tracked.log_softmax(-1), q, prior, temperature), tracked)
    policy = logits.softmax(-1)
    fisher = prior[:, None, None] * (policy.diag_embed() - policy[:, :, None] * policy[:, None])
    natural = (torch.linalg.pinv(fisher, rtol=1e-9) @ gradient[..., None])[..., 0]
    expected = (logits - 0.3 / temperature * natural).log_softmax(-1)
    torch.testing.assert_close(actor.log_table(), expected)


def test_gradients_are_finite_with_one_legal_action_or_none():
    support = torch.tensor([[True, False], [False, False]])
    actor, critic = (cls(support.double().log(), support) for cls in (Actor, Critic))
    actor.track(), critic.track()
    value = loss(actor.log_table(), critic.q(torch.zeros(2)), torch.ones(2), torch.tensor(1.0))
    value.backward()
    assert value == 0
    assert actor.logits.grad.isfinite().all()
    assert critic.logits.grad.isfinite().all()


@pytest.mark.parametrize("method", ["natural", "sgd"])
def test_runs_at_extreme_temperatures_stay_finite_and_independent(method):
    agent = SACRSA(mirror(), [1e-3, 1.0, 1e3], method=method).learn(150)
    np.testing.assert_allclose(agent.policy_table().sum(axis=-1), 1)
    assert np.isfinite(agent.history["actor_loss"]).all()
    alone = SACRSA(mirror(), method=method).learn(150)
    np.testing.assert_allclose(agent.listener_table()[1], alone.listener_table(), atol=1e-12)


def test_the_mirror_shows_the_critic_to_a_callback_and_after_loading(tmp_path):
    env, fresh, speakers = mirror(), mirror(), []
    SACRSA(env).learn(2, lambda _: speakers.append(optimum(env).policy)).save(tmp_path / "agent")
    SACRSA.load(tmp_path / "agent", fresh)
    expected = [solve("example", depth=depth).speaker for depth in (2, 3, 3)]
    np.testing.assert_allclose([*speakers, optimum(fresh).policy], expected, atol=1e-7)


def test_the_mirror_shows_the_critic():
    env = mirror()
    agent = SACRSA(env).learn(3)
    next_speaker = solve(Game.named("example"), depth=4).speaker
    np.testing.assert_allclose(optimum(env).policy, next_speaker, atol=1e-7)
    np.testing.assert_allclose(np.exp(agent.q_values(np.arange(4))), agent.listener_table().T)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: SACRSA(mirror(), method="SGD"), "Did you mean 'sgd'"),
        (lambda: SACRSA(mirror(), learning_rate=2), "learning_rate"),
        (lambda: SACRSA(mirror(), learningrate=1), "Did you mean 'learning_rate'"),
        (lambda: SACRSA(mirror(), "auto"), "fixed"),
        (lambda: SACRSA(mirror(), reference=[0.2] * 5), "no reference"),
        (lambda: SACRSA(mirror(reward="success")), "reward='log'"),
        (lambda: SACRSA(gym.make("RSASequence-v0")), "RSAReferential-v0"),
        (lambda: SACRSA(gym.make("FrozenLake-v1")), "RSAReferential-v0"),
        (lambda: SACRSA(gym.vector.SyncVectorEnv([mirror])), "gym.make"),
    ],
)
def test_bad_input_is_named(attempt, message):
    with pytest.raises(ValueError, match=message):
        attempt()


@pytest.mark.parametrize("game", ["horn", "example"])
def test_rounding_breaks_no_tie_at_any_depth(game, tmp_path):
    temperatures = np.array([0.05, 0.5, 2])
    agent = SACRSA(mirror(game), temperatures)
    for depth in range(10, 131, 10):  # Too few steps at a time for an error to show.
        agent.learn(10).save(tmp_path / "agent")
        agent = SACRSA.load(tmp_path / "agent", mirror(game))
        rsa = solve(game, 1 / temperatures, depth)
        np.testing.assert_allclose(agent.policy_table(), rsa.speaker, atol=1e-6)
        np.testing.assert_allclose(agent.listener_table(), rsa.listener, atol=1e-6)


def test_horns_meanings_stay_tied():
    speaker = SACRSA(mirror("horn"), 0.5).learn(300).policy_table()
    np.testing.assert_allclose(speaker, [[0.88, 0.12]] * 2, atol=0.005)


@pytest.mark.parametrize(
    "settings", [{"learning_rate": 0.5}, {"method": "sgd", "learning_rate": 4}]
)
def test_other_steps_stop_before_rounding_breaks_a_tie(settings):
    game = Game(np.ones((2, 2)))
    with pytest.raises(PrecisionError, match="natural steps of size 1") as caught:
        SACRSA(mirror(game), 0.2, **settings).learn(1000)
    agent = SACRSA(mirror(game), 0.2, **settings).learn(caught.value.trusted_depth)
    np.testing.assert_allclose(agent.policy_table(), 0.5, atol=1e-6)
