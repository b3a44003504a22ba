"""The three steps, and the plain recursion over them, which `solve` must agree with."""

import itertools

import numpy as np
import pytest

from sacrsa_gym import Game, solve
from sacrsa_gym.rsa import steps
from sacrsa_gym.rsa.recursion import OBJECTIVES, PRIOR_IN, Recursion


@pytest.mark.parametrize(
    ("rationality", "row"), [(0, [1 / 2, 1 / 2, 0]), (1, [1 / 3, 2 / 3, 0]), (2000, [0, 1, 0])]
)
def test_the_steps_are_safe_at_the_edges(rationality, row):
    truth, prior = np.array([[1.0, 1, 0], [0, 1, 0], [0, 0, 0]]), np.ones(3)
    speaker = steps.speaker(steps.literal_listener(truth, prior), rationality, np.zeros(3))
    np.testing.assert_allclose(np.exp(speaker), [[1, 0, 0], row, [0, 0, 0]], atol=1e-15)
    some = np.array([1, row[0], 0]) / (1 + row[0])
    listener = np.exp(steps.listener(speaker, prior))
    np.testing.assert_allclose(listener, [some, [0, 1, 0], [0, 0, 0]], atol=1e-15)


@pytest.mark.parametrize(
    ("prior_in", "objective", "depth"), list(itertools.product(PRIOR_IN, OBJECTIVES, [0, 1, 3]))
)
def test_a_batch_of_scenes_equals_each_scene_solved_as_a_game(prior_in, objective, depth):
    rng = np.random.default_rng(depth)
    truth = rng.uniform(0.1, 1, (6, 5, 4)) * (rng.random((6, 5, 4)) < 0.4)
    prior, costs = rng.integers(3, size=(6, 4)) / 2, rng.random((6, 5))
    truth[:, 0, 0] = prior[:, 0] = 1
    rationality, variant = np.array([0, 0.7, 3]), {"prior_in": prior_in, "objective": objective}
    recursion = Recursion(truth, prior, costs, rationality[:, None], **variant)
    speakers, listeners = recursion.tables(depth)
    for scene in range(6):
        rsa = solve(Game(truth[scene], prior[scene], costs[scene]), rationality, depth, **variant)
        assert np.allclose(speakers[..., scene, :, :], rsa.speaker)
        assert np.allclose(listeners[..., scene, :, :], rsa.listener)
