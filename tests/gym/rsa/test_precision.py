"""Deep recursion, against the formulas in mpmath. RSA_CASES=1000 in the environment tries more."""

import math
import os

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sacrsa_gym import Game
from sacrsa_gym.rsa import PrecisionError, solve
from sacrsa_gym.rsa.accelerators import digits, precision

SEEDS = range(int(os.environ.get("RSA_CASES", "60")))


@pytest.fixture
def check(exact_rsa):
    def check(**problem):
        solution = solve(**problem)
        for table, exact in zip(
            (solution.speaker, solution.listener), exact_rsa(**problem), strict=True
        ):
            defined = exact.any(axis=1)
            assert_allclose(table[defined], exact[defined], rtol=0, atol=1e-7)
            assert_allclose(table.sum(axis=1), 1, rtol=0, atol=1e-12)
        assert np.isfinite([solution.objective, solution.mutual_information]).all()

    return check


@pytest.mark.parametrize("seed", SEEDS)
def test_random_games_in_every_variant(check, random_problem, seed):
    check(**random_problem(seed))


@pytest.mark.parametrize("seed", SEEDS)
def test_tied_games_around_the_depth_where_float64_fails(check, seed):
    rng = np.random.default_rng(seed)
    utterances, meanings = rng.integers(3, 7, size=2).tolist()
    truth = Game.random(utterances, meanings, density=0.55, seed=seed).truth
    rationality = rng.choice([2, 3, 5, 12])
    check(
        game=Game(0.1 + 0.8 * truth if seed % 3 == 0 else truth),
        rationality=rationality,
        depth=int(rng.uniform(6, 22) / math.log10(rationality)),
        objective=rng.choice(["entropy", "rate_distortion"]),
        channel=0.9 * np.eye(utterances) + 0.1 / utterances if seed % 5 == 0 else None,
    )


def test_ties_between_decimals_hold():
    # 0.1 + 0.2 is not 0.3 in float64, and the last meaning's choice would magnify the difference.
    game = Game([[1, 1, 0, 1], [0, 0, 1, 1]], prior=[0.1, 0.2, 0.3, 0.4])
    assert_allclose(solve(game, 10, 100).speaker[3], [0.5, 0.5])


def test_a_tie_that_is_really_broken_stays_broken():
    game = Game([[1, 0, 1], [0, 1, 1]], prior=[1, 1 + 1e-13, 1])
    assert_allclose(solve(game, 10, 100).speaker[2], [1, 0], atol=1e-3)


def test_logarithms_beyond_float64(check):
    check(game=Game([[1, 1], [0.5, 1], [1, 1]], costs=[0, 0, 1]), rationality=2000, depth=120)


def test_more_digits_are_used_only_where_rounding_has_grown(monkeypatch):
    asked, recurse = [], digits.recurse

    def recorded(model, *arguments):
        asked.extend(model.rationality)
        return recurse(model, *arguments)

    monkeypatch.setattr(digits, "recurse", recorded)
    solve("example", np.linspace(0, 5, 50), 10)
    solve(Game(np.random.default_rng(0).random((30, 30))), 3, 60)
    solve("example", [0.5, 1, 2], 100)
    assert asked == [2]


def test_a_large_game_is_told_which_depth_to_trust(monkeypatch):
    monkeypatch.setattr(precision, "MOST_STEPS", 1_000_000)
    example = solve("example", 4, 100)
    copies = Game(np.kron(np.eye(40), example.game.truth))
    with pytest.raises(PrecisionError, match=r"Depth \d+ can be trusted") as caught:
        solve(copies, 4, 5000)
    depth = caught.value.trusted_depth
    assert 5 < depth < 27  # 4^27 times float64's rounding is more than 1.

    monkeypatch.setattr(precision, "MOST_STEPS", 0)
    expected = np.kron(np.eye(40), solve("example", 4, depth).speaker)
    assert_allclose(solve(copies, 4, depth).speaker, expected, atol=1e-7)


@pytest.mark.parametrize("seed", SEEDS[:20])
def test_exponential_semantics(exact_rsa, random_problem, seed):
    problem = random_problem(seed)
    solution = solve(**problem, semantics="exponential")
    speaker, listener = exact_rsa(**problem, semantics="exponential")
    assert_allclose(solution.listener, listener, rtol=0, atol=1e-7)
    is_possible = problem["game"].prior > 0
    assert_allclose(solution.speaker[is_possible], speaker[is_possible], rtol=0, atol=1e-7)
