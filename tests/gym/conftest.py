import gymnasium as gym
import numpy as np
import pytest

from sacrsa_gym import Game, normalise
from sacrsa_gym.probability import choose

GAME = Game(
    [[1, 1, 0, 0], [0, 1, 0.5, 0], [0, 0, 1, 1], [1, 0, 0, 0.2], [0, 0, 0, 0]],
    prior=[4, 3, 2, 1],
    costs=[0, 0.3, 0.1, 0.5, 0],
)
QUESTIONS = [[0, 1, 2, 3], [0, 0, 1, 1]]


def vague(game):
    return normalise(game.truth + 0.2)


class Habitual:
    def __call__(self, game):
        return vague(game)

    def learn(self, weights, counts):
        return weights + 0.01 * counts


FIXED_LISTENERS = {
    "literal": "literal",
    "pragmatic": {"kind": "pragmatic", "depth": 2, "rationality": 3},
    "noisy": "noisy",
    "unaware": {"kind": "noisy", "noise": 0.3, "aware": False, "base": "pragmatic"},
    "confused": {"kind": "noisy", "noise": normalise(np.eye(5) + np.eye(5, k=1)).tolist()},
    "unknown": {"kind": "unknown", "seed": 3},
    "population": {"kind": "population", "size": 3, "held_out": 2},
    "mixed": {"kind": "population", "members": ["noisy", "literal", vague], "weights": [3, 1, 2]},
    "noisy population": {"kind": "noisy", "base": "population"},
    "vocabulary": {"kind": "limited", "vocabulary": ["u1", "u3"], "base": "pragmatic"},
    "narrow": {"kind": "limited", "capacity": 2},
    "lexical_uncertainty": "lexical_uncertainty",
    "latent": {"kind": "latent", "latents": {"weights": [2, 1], "questions": QUESTIONS}},
    "function": vague,
    "table": vague(GAME).tolist(),
}
ALL_LISTENERS = FIXED_LISTENERS | {
    "mirror": "mirror",
    "together": {"kind": "population", "members": ["noisy", "unknown"], "together": True},
    "learning": "learning",
    "noisy learners": {"kind": "noisy", "base": {"kind": "learning", "base": "population"}},
    "drifting": {"kind": "drifting", "base": "noisy", "period": 7},
    "object": Habitual(),
}


@pytest.fixture
def game():
    """Graded, with a prior, costs, and an utterance that is true of nothing."""
    return GAME


@pytest.fixture(params=FIXED_LISTENERS.values(), ids=FIXED_LISTENERS)
def fixed_listener(request):
    return request.param


@pytest.fixture(params=ALL_LISTENERS.values(), ids=ALL_LISTENERS)
def listener(request):
    return request.param


@pytest.fixture
def play():
    """Each episode's soft return and mean success, by sampling alone."""

    def play(envs, policy, temperature=1.0, gamma=1.0):
        rng = np.random.default_rng(0)
        observations, infos = envs.reset(seed=1)
        returns, successes = np.zeros((2, envs.num_envs))
        running, discount = np.ones(envs.num_envs, dtype=bool), 1.0
        while running.any():
            chances = policy(observations, infos["action_mask"])
            actions = choose(chances, rng.random(envs.num_envs))
            surprise = -np.log(chances[np.arange(envs.num_envs), actions])
            observations, rewards, terminated, _, infos = envs.step(actions)
            returns += running * discount * (rewards + temperature * surprise)
            successes += running * infos["is_success"]
            running, discount = running & ~terminated, discount * gamma
        return returns, successes

    return play


@pytest.fixture
def assert_mean():
    def assert_mean(samples, expected):
        error = np.std(samples) / np.sqrt(len(samples))
        assert np.mean(samples) == pytest.approx(expected, abs=4.5 * error + 1e-6)

    return assert_mean


@pytest.fixture
def make_vec():
    def make_vec(name="Referential", copies=40_000, **settings):
        return gym.make_vec(f"RSA{name}-v0", copies, **settings)

    return make_vec
