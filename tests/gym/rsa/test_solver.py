"""Arguments, batches and edge cases of `solve`."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sacrsa_gym import Game
from sacrsa_gym.probability import normalise
from sacrsa_gym.rsa import solve, steps
from sacrsa_gym.rsa.accelerators import float_kernel

EXAMPLE = Game.named("example")
PRICED = EXAMPLE.replace(prior=[1, 2, 3, 4], costs=[0, 1, 0.5, 0.2, 2])
NOISE = 0.9 * np.eye(5) + 0.02
VARIANTS = [
    {},
    {"prior_in": "pragmatic"},
    {"prior_in": "last"},
    {"objective": "rate_distortion"},
    {"channel": NOISE},
]


def assert_same(solution, speaker, listener, tolerance=1e-9):
    assert_allclose(solution.speaker, speaker, rtol=0, atol=tolerance)
    assert_allclose(solution.listener, listener, rtol=0, atol=tolerance)


def test_depth_zero_is_the_literal_pair():
    game = Game([[1, 0.5], [0, 0.5]], prior=[1, 4])
    assert_same(solve(game, depth=0), [[1, 0], [0.5, 0.5]], [[1 / 3, 2 / 3], [0, 1]])
    for prior_in in ("pragmatic", "last"):
        assert_allclose(solve(game, depth=0, prior_in=prior_in).listener[0], [2 / 3, 1 / 3])


@pytest.mark.parametrize("depth", [1, 4, None])
@pytest.mark.parametrize("grade", [1, 1e-200])
def test_rationality_zero_is_uniform_over_true_utterances(depth, grade):
    game = PRICED.replace(truth=PRICED.truth * [grade, 1, grade, 1])
    assert_allclose(solve(game, 0, depth).speaker, normalise(EXAMPLE.truth.T))


def test_high_rationality_shares_the_best_utterances():
    solution = solve("frank_goodman", 2000)
    assert_allclose(solution.speaker, [[0.5, 0, 0.5, 0], [0, 0, 0, 1], [0, 1, 0, 0]], atol=1e-300)
    assert_allclose(solution.listener, [[1, 0, 0], [0, 0, 1], [1, 0, 0], [0, 1, 0]], atol=1e-300)


@pytest.mark.parametrize("channel", [None, np.eye(3)])
def test_an_utterance_whose_probability_underflows_is_still_interpreted(channel):
    game = Game([[1, 0, 0], [0, 1, 1], [1, 1, 1]], prior=[2, 1, 1], costs=[0, 0.5, 2])
    solution = solve(game, 2000, channel=channel)
    assert_array_equal(solution.speaker[:, 2], 0)
    assert_allclose(solution.listener[2], [0, 0.5, 0.5], atol=1e-12)


@pytest.mark.parametrize("depth", [0, 1, 3, 40, None])
def test_empty_rows_and_columns_change_nothing_else(depth):
    padded = Game(np.pad(PRICED.truth, (0, 1)), [*PRICED.prior, 1], [*PRICED.costs, 0])
    solution, plain = solve(padded, 2, depth), solve(PRICED, 2, depth)
    speaker, listener = np.pad(plain.speaker, (0, 1)), np.pad(plain.listener, (0, 1))
    speaker[-1, :-1], listener[-1, :-1] = 0.2, PRICED.prior
    assert_same(solution, speaker, listener)
    assert solution.success == pytest.approx(plain.success)


def test_a_meaning_with_no_prior_is_never_inferred_and_is_said_literally():
    solution = solve(Game([[1, 0, 0], [1, 1, 1], [0, 0, 1]], prior=[1, 1, 0]))
    speaker = [[2 / 3, 1 / 3, 0], [0, 1, 0], [0, 0.5, 0.5]]
    assert_same(solution, speaker, [[1, 0, 0], [0.25, 0.75, 0], [0.5, 0.5, 0]])


@pytest.mark.parametrize("depth", [0, 1, 50, None])
def test_one_utterance_leaves_the_prior(depth):
    assert_same(solve(Game([[1, 1]], prior=[1, 3]), 3, depth), [[1], [1]], [[0.25, 0.75]])


@pytest.mark.parametrize("depth", [1, 50, None])
def test_one_meaning_leaves_the_costs(depth):
    game = Game([[1], [0.1]], costs=[0, np.log(2)])
    assert_same(solve(game, 2, depth), [[0.8, 0.2]], [[1], [1]])


def test_extreme_inputs_stay_finite():
    game = Game([[1, 1e-320], [1e-300, 1], [1, 1]], prior=[1e-300, 1], costs=[0, 0, 1e300])
    solution = solve(game, [0, 1e-300, 1, 1e6, 1e100], 2)
    assert_allclose(solution.speaker.sum(axis=-1), 1)
    assert_allclose(solution.listener.sum(axis=-1), 1)
    assert_array_equal(solution.speaker[2:, :, 2], 0)


@pytest.mark.parametrize("options", VARIANTS, ids=lambda options: str(list(options)))
@pytest.mark.parametrize("depth", [0, 1, 10, 30])
def test_a_batch_equals_its_points(options, depth):
    rationality = np.array([5, 0, 1, 0.5, 2000, 3, 1.2, 4.5])
    batch = solve(PRICED, rationality, depth, **options)
    for index, value in enumerate(rationality):
        one = solve(PRICED, value, depth, **options)
        assert_same(one, batch.speaker[index], batch.listener[index], 1e-7)


def test_cost_weights_broadcast_with_rationalities():
    grid = solve(PRICED, [[1], [3]], 2, cost_weight=[-1, 0, 2])
    assert grid.speaker.shape == (2, 3, 4, 5)
    assert grid.rationality.shape == grid.objective.shape == (2, 3)
    for column, costs in enumerate([2 - PRICED.costs, None, 2 * PRICED.costs]):
        one = solve(PRICED.replace(costs=costs), 3, 2)
        assert_same(one, grid.speaker[1, column], grid.listener[1, column])


@pytest.mark.parametrize("density", [0.05, 0.6, 1])
@pytest.mark.parametrize("is_graded", [False, True])
@pytest.mark.parametrize("batch", [3, 40])
@pytest.mark.parametrize("at_once", [1_000, 1_000_000])
def test_the_accelerators_equal_the_three_steps(monkeypatch, density, is_graded, batch, at_once):
    monkeypatch.setattr(float_kernel, "_TERMS_AT_ONCE", at_once)
    rng = np.random.default_rng(0)
    truth = Game.random(45, 60, density).truth * (rng.random((45, 60)) if is_graded else 1)
    game, rationality = Game(truth, rng.random(60), 3 * rng.random(45)), np.linspace(0, 25, batch)
    rng.shuffle(rationality)
    log_listener = steps.literal_listener(game.truth, game.prior)
    for _ in range(4):
        log_speaker = steps.speaker(log_listener, rationality, game.costs)
        log_listener = steps.listener(log_speaker, game.prior)
    assert_same(solve(game, rationality, 4), np.exp(log_speaker), np.exp(log_listener), 1e-7)


@pytest.mark.parametrize("seed", range(20))
def test_relabelling_permutes_the_tables(random_problem, seed):
    problem = random_problem(seed) | {"channel": None}
    game, solution = problem["game"], solve(**problem)
    u, m = map(np.random.default_rng(seed).permutation, game.truth.shape)
    problem["game"] = Game(game.truth[u][:, m], game.prior[m], game.costs[u])
    assert_same(solve(**problem), solution.speaker[m][:, u], solution.listener[u][:, m], 1e-7)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"rationality": -1}, "rationality is -1"),
        ({"rationality": [1, np.nan]}, r"rationality\[1\] is nan"),
        ({"rationality": np.inf}, "rationality is inf"),
        ({"rationality": "high"}, "rationality must hold only numbers"),
        ({"rationality": []}, "is empty"),
        ({"rationality": [1, 2], "cost_weight": [1, 2, 3]}, "shapes that broadcast"),
        ({"rationality": np.ones((9999, 1)), "cost_weight": np.ones(9999)}, "10,000,000 at a time"),
        ({"depth": -1}, "depth must be a whole number"),
        ({"depth": 1.5}, "depth must be a whole number"),
        ({"depth": 10**7}, "to 1,000,000"),
        ({"prior_in": "lats"}, "Did you mean 'last'"),
        ({"objective": "rate-distortion"}, "Did you mean 'rate_distortion'"),
        ({"channel": np.eye(4)}, r"channel must have shape \(5, 5\)"),
        ({"channel": [np.eye(5)]}, r"channel must have shape \(5, 5\)"),
        ({"channel": np.ones((5, 5))}, r"channel\[0\] sums to 5"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        solve(EXAMPLE, **arguments)


@pytest.mark.parametrize("is_graded", [False, True])
def test_memory_is_a_few_tables(is_graded):
    game = Game.random(600, 600)
    game = game.replace(truth=0.1 + 0.8 * game.truth) if is_graded else game
    tracemalloc.start()
    try:
        solve(game, 5, 10)
        assert tracemalloc.get_traced_memory()[1] < 4.5 * game.truth.nbytes
    finally:
        tracemalloc.stop()


def test_an_ordinary_call_loads_no_heavy_library():
    code = (
        "import sys; from sacrsa_gym.rsa import solve; solve('example', [0, 1, 5], 10);"
        "print([name for name in ('flint', 'scipy', 'pandas', 'torch') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


@pytest.mark.parametrize(
    "variant",
    [*VARIANTS[1:], {"depth": 2}, {"semantics": "exponential"}, {"latents": {"weights": [1]}}],
)
def test_an_incremental_speaker_ignores_no_argument(variant):
    with pytest.raises(ValueError, match=f"default {next(iter(variant))}"):
        solve(EXAMPLE, incremental=True, **variant)


def test_an_incremental_speaker_of_single_words_is_the_plain_one():
    costs = dict(zip(PRICED.utterances, PRICED.costs, strict=True))
    words = solve(PRICED.replace(costs=None), [1, 3], incremental=True, word_costs=costs)
    plain = solve(PRICED, [1, 3])
    assert_same(words, plain.speaker, plain.listener)
    assert_allclose(words.objective, plain.objective)


def test_the_callers_numpy_buffer_is_left_alone():
    with np.errstate():
        np.setbufsize(4096)
        solve(EXAMPLE, depth=3)
        assert np.getbufsize() == 4096
