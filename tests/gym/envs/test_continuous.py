import gymnasium as gym
import numpy as np
import pytest
from scipy import integrate, optimize, stats

from sacrsa_gym import Game, optimum, regret, success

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
