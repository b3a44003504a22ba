import gymnasium as gym
import numpy as np
import pytest
from scipy import integrate, optimize, stats

from sacrsa_gym import Game, normalise, optimum, regret, success

ID = "RSAContinuous-v0"


def squashed(means, deviation):
    def log_density(observations, actions):
        actions = np.float64(actions)
        normal = stats.norm.logpdf(np.arctanh(actions), observations @ means, deviation)
        return (normal - np.log1p(-(actions**2))).sum(axis=-1)

    return log_density


@pytest.mark.parametrize("deviation", [0.03, 0.6])
@pytest.mark.parametrize(
    ("dimensions", "reward", "listener"), [(1, "success", "population"), (2, "log", "noisy")]
)
def test_exact_scores_match_sampled_rewards(
    game, dimensions, reward, listener, deviation, make_vec, assert_mean
):
    envs = make_vec(
        "Continuous", game=game, dimensions=dimensions, reward=reward, listener=listener
    )
    rng = np.random.default_rng(0)
    means = rng.normal(size=(4, dimensions)) / 2
    policy, seen = squashed(means, deviation), envs.reset(seed=0)[0]
    actions = np.tanh(rng.normal(seen @ means, deviation))
    _, rewards, _, _, infos = envs.step(actions)
    assert_mean(
        rewards - 0.5 * policy(seen, actions), optimum(envs, 0.5).value - regret(envs, policy, 0.5)
    )
    assert_mean(infos["is_success"], success(envs, policy))


def test_with_one_meaning_the_optimum_is_a_gaussian_integral():
    env = gym.make(ID, game=Game([[1]]), effort=3)
    along_axis = integrate.quad(lambda x: np.exp(-3 * x**2 / 0.7), -1, 1)[0]
    assert optimum(env, 0.7).value == pytest.approx(2 * 0.7 * np.log(along_axis), abs=1e-9)


def test_q_matches_adaptive_quadrature():
    env = gym.make(ID, game=Game(np.eye(2)), dimensions=1)

    def paid(heard):  # The prototypes lie at ±0.7, so the listener is a logistic curve.
        return stats.norm.pdf(heard, 0.2, 0.1) * -np.logaddexp(0, -1.4 * heard / 0.3**2)

    expected = integrate.quad(paid, -1, 1.4)[0] - 0.2**2
    assert optimum(env).q([[0, 1]], [[0.2]]) == pytest.approx([expected], abs=1e-8)


def test_the_gaussian_floor_is_what_a_direct_search_finds():
    env = gym.make(ID, game=Game(np.eye(2)), dimensions=1)

    def loss(point):
        return regret(env, squashed(np.array([[-point[0]], [point[0]]]), np.exp(point[1])))

    found = optimize.minimize(loss, [0.5, -1], method="Nelder-Mead").fun
    assert env.dynamics.best_gaussian_regret() == pytest.approx(found, abs=1e-4)


def exact_regret(env, mean, deviation, temperature):
    """A tanh-Gaussian's regret, integrated before the tanh, where nothing is singular."""
    best, normal = optimum(env, temperature), np.linspace(-8, 8, 4001)
    weights, before = normalise(stats.norm.pdf(normal)), mean + deviation * normal
    q = [best.q(np.tile(one, (4001, 1)), np.tanh(before)[:, None]) for one in np.eye(5)]
    log_slope = 2 * (np.log(2) - np.logaddexp(before, -before))
    entropy = stats.norm.entropy(scale=deviation) + weights @ log_slope
    return best.value - np.mean(q, axis=0) @ weights - temperature * entropy


@pytest.mark.parametrize("mean", [0.0, 0.4, -5.0])
@pytest.mark.parametrize("deviation", [1e-7, 1e-3, 0.004, 0.02, 1.5, 3, 5, 7.4, 30])
def test_a_policy_of_any_width_is_scored_or_refused(mean, deviation):
    env, policy = gym.make(ID, dimensions=1), squashed(np.full((5, 1), mean), deviation)
    if abs(mean) + 3.5 * deviation > 18:
        with pytest.raises(ValueError, match="too close to the bounds"):
            regret(env, policy)
    else:
        assert regret(env, policy) == pytest.approx(exact_regret(env, mean, deviation, 1), 3e-3)


def test_a_policy_may_be_narrow_on_one_axis_and_wide_on_the_other():
    env = gym.make(ID, game=Game([[1]]), effort=0)  # Only entropy is at stake.
    wide = stats.norm(scale=3).expect(lambda z: 2 * (np.log(2) - np.logaddexp(z, -z)))
    entropy = stats.norm.entropy(scale=[1e-5, 3]).sum() + wide
    policy = squashed(np.zeros((1, 2)), np.array([1e-5, 3]))
    assert regret(env, policy) == pytest.approx(np.log(4) - entropy, 1e-4)


def test_a_spike_that_no_grid_finds_is_refused_and_a_missing_normaliser_is_supplied():
    env = gym.make(ID, dimensions=1)
    broad, spike = (squashed(np.full((5, 1), 0.3), one) for one in (0.5, 1e-9))
    with pytest.raises(ValueError, match=r"integrates to 0\.5"):
        regret(env, lambda *pair: np.logaddexp(broad(*pair), spike(*pair)) - np.log(2))
    assert regret(env, lambda *pair: broad(*pair) + 3) == pytest.approx(regret(env, broad))


def test_the_narrowest_optimum_has_its_closed_form_and_no_regret():
    env = gym.make(ID, game=Game([[1]]), dimensions=1, effort=100)
    best = optimum(env, 1e-4)
    assert best.value == pytest.approx(1e-4 * np.log(np.pi * 1e-6) / 2)
    assert regret(env, best.policy, 1e-4) < 1e-9
