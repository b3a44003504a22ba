import json
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import expit
from scipy.stats import binom

from sacrsa_agents import fit
from sacrsa_gym import Game, solve

ROOT = Path(__file__).parents[3]
PRAGMODS = ROOT.parent / "shared/reference/pragmods"
QING_FRANKE = ROOT.parent / "shared/reference/qing_franke_2015/counts.json"


@pytest.mark.parametrize(
    "truth",
    [
        {"rationality": 2.5, "depth": 1, "cost_weight": 0.7, "lapse": 0.1},
        {"rationality": 0.8, "depth": 2, "cost_weight": 2.0, "lapse": 0.0},
        {"rationality": 1.7, "depth": 4, "cost_weight": 0.2, "lapse": 0.3},
    ],
)
def test_expected_counts_give_back_the_exact_parameters(simulate, costly, truth):
    result = fit(simulate(costly, 500, **truth), costly, resamples=0)
    assert result.estimates == pytest.approx(truth, abs=1e-4)
    assert result.correlation == pytest.approx(1)
    assert result.unidentified == ()
    assert result.log_likelihood > result.literal.log_likelihood


@pytest.mark.parametrize("task", ["production", "comprehension"])
def test_sampled_choices_of_one_task_give_intervals_around_the_truth(simulate, costly, task):
    truth = {"rationality": 1.5, "depth": 2, "cost_weight": 0.7, "lapse": 0.1}
    data = simulate(costly, 500_000, np.random.default_rng(0), **truth)
    result = fit(data[data["task"] == task], costly, resamples=200)
    for name, value in truth.items():
        low, high = result.intervals[name]
        assert low <= value <= high
        assert high - low < 0.25 * value


def test_several_games_with_a_prior_for_each_condition(simulate, costly, shapes):
    games = {"costly": costly, "shapes": shapes}
    priors = {"a": [1, 2, 3, 9], "b": [5, 1, 1, 1], "c": [1, 3, 6]}
    data = pd.concat(
        simulate(games[name].replace(prior=priors[condition]), 100, depth=2).assign(
            game=name, condition=condition
        )
        for name, condition in [("costly", "a"), ("shapes", "c"), ("costly", "b")]
    )
    priors["c"] = {"green square": 6, "blue square": 1, "blue circle": 3}
    result = fit(data, games, priors=priors, resamples=0)
    assert list(result.estimates.values()) == pytest.approx([2, 2, 1, 0.1], abs=1e-4)
    assert result.cells["model"].to_numpy() == pytest.approx(result.cells["people"], abs=1e-5)


def test_one_question_matches_the_binomial_in_closed_form(shapes, heard_blue):
    result = fit(heard_blue(300, 100), shapes, depth=1, lapse=0, resamples=4_000)

    def rationality(squares):
        return np.log2(2 * squares / (400 - squares) - 1)

    assert result.estimates["rationality"] == pytest.approx(rationality(300), abs=1e-4)
    assert result.log_likelihood == pytest.approx(300 * np.log(0.75) + 100 * np.log(0.25))
    assert result.literal.log_likelihood == pytest.approx(400 * np.log(0.5))
    exact = rationality(binom.ppf([0.025, 0.975], 400, 0.75))
    assert result.intervals["rationality"] == pytest.approx(exact, abs=0.03)


def test_the_baseline_fits_its_own_lapse(shapes, heard_blue):
    # Only a lapse picks the green square, one time in three.
    result = fit(heard_blue(60, 30, 10), shapes, depth=1, resamples=0)
    assert result.literal.lapse == pytest.approx(0.3, abs=1e-5)
    assert result.literal.log_likelihood == pytest.approx(90 * np.log(0.45) + 10 * np.log(0.1))


def test_the_higher_of_two_distant_peaks_is_found(simulate, costly):
    data = pd.concat(
        simulate(costly, size, rationality=6, depth=3, cost_weight=weight)
        for size, weight in [(100, 0.0), (104, 4.0)]
    )
    settings = {"rationality": 6, "depth": 3, "lapse": 0.1, "resamples": 0}
    cells = data.groupby(["task", "meaning", "utterance"], sort=False)["count"].sum().to_numpy()
    weights = np.linspace(0, 6, 301)
    tables = (simulate(costly, 1, rationality=6, depth=3, cost_weight=w) for w in weights)
    heights = np.array([cells @ np.log(table["count"]) for table in tables])
    assert (np.diff(np.sign(np.diff(heights))) < 0).sum() >= 2
    result = fit(data, costly, cost_weight=(0, 6), **settings)
    assert result.log_likelihood >= heights.max()
    assert result.estimates["cost_weight"] == pytest.approx(weights[heights.argmax()], abs=0.02)


def test_equal_costs_leave_the_cost_weight_unidentified(simulate, shapes):
    result = fit(simulate(shapes, 100), shapes, depth=1, resamples=0)
    assert result.unidentified == ("cost_weight",)
    assert "all utterances cost the same" in repr(result)
    assert result.table().loc["cost_weight", "RSA"] == "not identified"


def test_a_ridge_leaves_both_of_its_parameters_unidentified():
    # Between synonyms only the product of rationality and cost weight matters.
    game = Game([[1], [1]], costs=[0, 1])
    data = pd.DataFrame({"meaning": "m1", "utterance": ["u1", "u2"], "count": [80, 20]})
    result = fit(data, game, task="production", lapse=0, resamples=50)
    assert result.unidentified == ("rationality", "depth", "cost_weight")
    assert np.ptp(result.intervals["rationality"]) > 10
    known = fit(data, game, task="production", lapse=0, depth=1, rationality=2, resamples=0)
    assert known.unidentified == ()
    assert known.estimates["cost_weight"] == pytest.approx(np.log(4) / 2, abs=1e-5)


def test_a_likelihood_that_rises_without_end_identifies_nothing():
    # People prefer the cheap word, and the less informative one: rationality would be negative.
    data = pd.DataFrame({"meaning": "m1", "utterance": ["u1", "u2", "u3"], "count": [40, 50, 10]})
    game = Game([[1, 0], [1, 1], [1, 1]], costs=[0, 0, 1])
    result = fit(data, game, task="production", depth=1, lapse=0, resamples=0)
    assert "cost_weight" in result.unidentified


def test_unanimous_choices_bound_parameters_from_one_side(shapes, heard_blue):
    result = fit(heard_blue(20, 0), shapes, depth=1, rationality=(0, 8), resamples=50)
    assert "rationality is at the end of its range" in repr(result)
    # The bounds at which 20 agreeing choices lose 1.92 nats.
    assert result.intervals["rationality"] == pytest.approx((4.2, 8), abs=0.15)
    assert result.intervals["lapse"] == pytest.approx((0, 0.137), abs=0.01)


def test_impossible_choices_are_named_and_the_rest_decide(shapes, heard_blue):
    result = fit(heard_blue(300, 100, 2), shapes, depth=1, lapse=0, resamples=20)
    assert result.log_likelihood == result.literal.log_likelihood == -np.inf
    assert result.estimates["rationality"] == pytest.approx(np.log2(5), abs=1e-4)
    assert "probability 0 to 2 of the choices, such as 'blue' with 'green square'" in repr(result)
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["log_likelihood"] is None


def test_a_constant_prediction_has_no_correlation(shapes, heard_blue):
    assert fit(heard_blue(3, 1), shapes, lapse=1, resamples=0).correlation is None


def test_participants_are_resampled_whole(shapes, heard_blue):
    people = [heard_blue(*((50, 0) if i % 2 else (25, 25))).assign(who=i) for i in range(8)]
    settings = {"depth": 1, "lapse": 0, "resamples": 400}
    pooled = fit(pd.concat(people), shapes, columns={"participant": None}, **settings)
    whole = fit(pd.concat(people), shapes, columns={"participant": "who"}, **settings)
    assert whole.estimates == pooled.estimates
    assert np.ptp(whole.intervals["rationality"]) > 3 * np.ptp(pooled.intervals["rationality"])


def test_the_seed_decides_the_resamples(shapes, heard_blue):
    first, again, other = (
        fit(heard_blue(30, 10), shapes, depth=1, lapse=0, resamples=20, seed=seed).resamples
        for seed in (1, 1, 2)
    )
    assert first.equals(again)
    assert not first.equals(other)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"lapse": None}, r"lapse must be a number, to fix it, or \(low, high\)"),
        ({"depth": 1.5}, "depth must be a whole number"),
        ({"rationality": (3, 1)}, "low end first"),
        ({"rationality": (1, 2, 3)}, "rationality must be a number"),
        ({"lapse": 2}, "lapse must be a finite number from 0 to 1"),
        ({"resamples": 10**9}, "resamples must be a whole number from 0 to 100,000"),
        ({"prior_in": "lats"}, "Did you mean 'last'"),
        ({"priorin": "last"}, "Did you mean 'prior_in'"),
        ({"free": {"size": (0, 1)}}, "the model must be a function"),
        ({"free": {"lapse": (0, 1)}, "lapse": 0}, "given twice"),
    ],
)
def test_bad_settings_are_named(shapes, heard_blue, settings, message):
    with pytest.raises(ValueError, match=message):
        fit(heard_blue(3, 1), shapes, **settings)


@pytest.mark.skipif(not PRAGMODS.exists(), reason="the pragmods data are not in ../shared")
def test_the_published_pragmods_correlations():
    script = runpy.run_path(str(ROOT / "scripts/pragmods.py"))
    arguments = script["experiments"](PRAGMODS)
    results = [
        fit(**arguments, depth=depth, rationality=rationality, lapse=0, resamples=0)
        for depth, rationality, _ in script["PUBLISHED"]
    ]
    assert len(results[0].cells) == 57
    assert [round(r.correlation, 3) for r in results] == [0.736, 0.858, 0.928, 0.947, 0.945, 0.952]
    assert results[1].literal.correlation == pytest.approx(results[0].correlation)


@pytest.mark.skipif(not QING_FRANKE.exists(), reason="their data are not in ../shared")
def test_qing_and_frankes_speakers_match_their_closed_form():
    counts = json.loads(QING_FRANKE.read_text())["production"]
    rows = [(m, u, count) for m, said in counts.items() for u, count in said.items()]
    data = pd.DataFrame(rows, columns=["meaning", "utterance", "count"])
    game = Game.named("frank_goodman")
    game = game.replace(costs=[word in ("blue", "green") for word in game.utterances])
    result = fit(data, game, task="production", depth=1, lapse=0)

    def loss(x):  # Each object has a colour and a shape: one is twice as informative, or neither.
        odds = x[0] * (np.log(2) * np.array([-1, 1, 0]) - x[1])
        return -binom.logpmf([9, 119, 63], 144, expit(odds)).sum()

    best = minimize(loss, [1, 0], method="Nelder-Mead", tol=1e-9).x
    found = [result.estimates[name] for name in ("rationality", "cost_weight")]
    assert found == pytest.approx(best, abs=1e-4)


def graded_game():
    return Game(np.random.default_rng(0).uniform(0.7, 1, (5, 4)), costs=[0, 0.1, 0, 0.1, 0.05])


@pytest.mark.parametrize(
    "truth",
    [
        {"rationality": 40, "cost_weight": 0},
        {"rationality": 300, "cost_weight": 0.2},
        {"rationality": 0.5, "cost_weight": 60},
        {"rationality": 3, "cost_weight": -4},
    ],
)
def test_no_default_range_cuts_off_the_answer(simulate, truth):
    data = simulate(graded_game(), 20_000, np.random.default_rng(1), **truth)
    result = fit(data, graded_game(), depth=1, resamples=200)
    draws = result.posterior()
    for name, value in truth.items():
        low, high = result.intervals[name]
        assert low < value < high < low + 0.3 * max(abs(value), 1)
        assert draws[name].min() < value < draws[name].max()


def test_the_search_goes_deeper_than_five_if_people_do(simulate, costly):
    result = fit(simulate(costly, 100_000, rationality=1.1, depth=8), costly)
    assert result.estimates["depth"] == 8


@pytest.mark.parametrize("prior_in", ["all", "pragmatic", "last"])
def test_choices_that_follow_salience_alone_go_to_the_baseline(shapes, heard_blue, prior_in):
    result = fit(heard_blue(20, 80), shapes.replace(prior=[1, 4, 5]), prior_in=prior_in, depth=1)
    assert result.literal.log_likelihood == pytest.approx(20 * np.log(0.2) + 80 * np.log(0.8))
    assert result.log_likelihood <= result.literal.log_likelihood + 1e-6


@pytest.mark.parametrize("free", [{}, {"cost": (0, 1)}])
def test_choices_that_follow_cost_alone_go_to_the_baseline(free):
    data = pd.DataFrame({"meaning": "m1", "utterance": ["u1", "u2"], "count": [95, 5]})
    result = fit(data, lambda cost=1: Game([[1], [1]], costs=[0, cost]), free=free, task="speaker")
    assert result.literal.log_likelihood == pytest.approx(95 * np.log(0.95) + 5 * np.log(0.05))


def test_merely_true_words_go_to_the_baseline_under_exponential_semantics(simulate, shapes):
    result = fit(simulate(shapes, 100, depth=0, lapse=0), shapes, semantics="exponential", depth=1)
    assert result.literal.correlation == pytest.approx(1)
    assert result.log_likelihood <= result.literal.log_likelihood


def test_rounding_breaks_no_tie(simulate):
    game = Game.named("example")
    result = fit(simulate(game, 10), game, rationality=9, depth=40, lapse=0.1, resamples=0)
    said = result.cells.query("task == 'production'")["model"].to_numpy()
    assert said == pytest.approx(0.9 * solve(game, 9, 40).speaker.ravel() + 0.02, abs=1e-6)


def test_one_newton_step_gives_the_bootstrap_of_a_large_experiment(simulated, monkeypatch):
    data = simulated.production(np.random.default_rng(0), 200, 60_000, 9, size=0.8, colour=0.9)
    settings = {"task": "production", "semantics": "exponential", "depth": 1, "lapse": 0}
    free = {"size": (0.5, 1), "colour": (0.5, 1)}
    stepped = fit(data, simulated.model, free=free, resamples=30, **settings).resamples
    monkeypatch.setattr("sacrsa_agents.fitting.intervals.STEP_LOSS", -1)
    climbed = fit(data, simulated.model, free=free, resamples=30, **settings).resamples
    gaps = ((stepped - climbed).abs().mean() / climbed.std())[["rationality", *free]]
    assert 0 < gaps.max() < 0.1
