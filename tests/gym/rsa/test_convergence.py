"""`depth=None` gives the limit, or says that it cannot."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sacrsa_gym import Game
from sacrsa_gym.rsa import ConvergenceError, solve
from sacrsa_gym.rsa.accelerators import convergence


def test_the_known_values_of_the_example():
    solution = solve("example", [1, 0.25], None)
    assert_allclose(
        100 * solution.listener[:, 0], [[0, 10.4, 58.7, 30.9], [0, 26.9, 44.3, 28.9]], atol=0.05
    )
    assert solution.objective[0] == pytest.approx(np.log(5 / 4))


def test_the_depth_that_was_reached_gives_the_same_tables():
    limit = solve("frank_goodman", 0.9, None)
    assert_allclose(solve("frank_goodman", 0.9, limit.depth).speaker, limit.speaker)


@pytest.mark.parametrize("size", [2, 3, 8])
def test_a_scale_reaches_its_exact_readings_although_levels_creep(size):
    game = Game(np.tri(size))
    assert abs(solve(game, 1, 1000).listener - np.eye(size)).max() > 1e-4
    limit = solve(game, [1, 2], None)
    assert_allclose(limit.speaker, [np.eye(size)] * 2, atol=1e-9)
    assert_allclose(limit.listener, [np.eye(size)] * 2, atol=1e-9)


def test_creeping_cells_beside_cells_that_stay():
    game = Game([[1, 0.5, 0], [0.5, 1, 0], [1, 1, 1]])
    expected = np.array([[2, 1, 0], [1, 2, 0], [0, 0, 3]]) / 3
    assert_allclose(solve(game, 1, None).listener, expected, atol=1e-9)


@pytest.mark.parametrize("excess", [0.002, -0.002])
def test_a_small_cell_is_not_mistaken_for_a_fading_one(excess):
    # Where it can be, each utterance is said half the time.
    game = Game([[1, 0], [1, 1]], prior=[0.5 + excess, 0.5 - excess])
    shared = max(excess, 0) / (0.5 + excess)
    assert solve(game, 1, None).speaker[0, 1] == pytest.approx(shared, abs=1e-9)


def test_a_pause_at_a_near_tie_is_not_the_limit():
    rng = np.random.default_rng(52)
    game = Game.random(*rng.integers(3, 9, 2).tolist(), density=0.5, seed=52)
    early, later, deep = (solve(game, 2, depth) for depth in (31, 64, 700))
    assert_allclose(early.listener, later.listener, atol=1e-9)
    assert abs(later.listener - deep.listener).max() + abs(later.speaker - deep.speaker).max() > 0.1
    assert_allclose(solve(game, 2, None).speaker, deep.speaker, atol=1e-9)


def test_an_exact_tie_lasts():
    assert_allclose(solve("example", 2, None).speaker[0], [0, 0, 0, 0.5, 0.5], atol=1e-9)


def test_tables_that_are_still_moving_are_refused(monkeypatch):
    monkeypatch.setattr(convergence, "DEPTHS", convergence.DEPTHS[:6])
    with pytest.raises(ConvergenceError, match=r"rationality 0\.99999.*1,024 levels"):
        solve(Game(np.tri(3)), [0.5, 0.99999], None)
