import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from sacrsa_agents import fit
from sacrsa_agents.fitting import PosteriorError, compare_fits
from sacrsa_gym import Game

SCRIPTS = Path(__file__).parents[3] / "scripts"
COIN = {"task": "production", "rationality": 1, "depth": 0, "lapse": 0}


def coin(p):
    """The literal speaker says the first word with probability p."""
    return Game([[p], [1 - p]])


def tosses(heads, tails):
    return pd.DataFrame({"meaning": "m1", "utterance": ["u1", "u2"], "count": [heads, tails]})


@pytest.mark.parametrize(("heads", "tails"), [(7, 3), (30, 0), (4_000, 6_000)])
def test_a_coin_has_a_beta_posterior(heads, tails):
    draws = fit(tosses(heads, tails), coin, free={"p": (0, 1)}, **COIN).posterior()
    assert stats.kstest(draws["p"], stats.beta(heads + 1, tails + 1).cdf).statistic < 0.04
    evidence = draws.attrs["log_marginal_likelihood"]
    assert evidence == pytest.approx(special.betaln(heads + 1, tails + 1), abs=0.06)


@pytest.mark.parametrize(
    "chance",
    [lambda a, b: a * b, lambda a, b: 0.9 * (2 * a - 1) ** 2 + 0.1 * b],
    ids=["a ridge", "two peaks"],
)
def test_awkward_posteriors_match_quadrature(chance):
    free = {"a": (0, 1), "b": (0, 1)}
    draws = fit(tosses(60, 140), lambda a, b: coin(chance(a, b)), free=free, **COIN).posterior()
    a, b = (np.indices((600, 600)).reshape(2, -1) + 0.5) / 600
    likelihood = chance(a, b) ** 60 * (1 - chance(a, b)) ** 140
    mean = np.average(a, weights=likelihood)
    deviation = np.average((a - mean) ** 2, weights=likelihood) ** 0.5
    assert [draws["a"].mean(), draws["a"].std()] == pytest.approx(
        [mean, deviation], abs=0.1 * deviation
    )
    assert draws.attrs["log_marginal_likelihood"] == pytest.approx(
        np.log(likelihood.mean()), abs=0.1
    )


def test_depths_share_the_posterior_as_a_sum_over_a_grid_says(simulate, costly):
    data = simulate(costly, 8, rationality=1.2, depth=2)
    result = fit(data, costly, rationality=(0, 4), depth=(1, 3), cost_weight=1, lapse=0.1)
    grid = [
        [simulate(costly, 1, rationality=r, depth=depth)["count"] for r in np.arange(0.04, 4, 0.08)]
        for depth in (1, 2, 3)
    ]
    by_depth = np.exp(np.log(grid) @ data["count"].to_numpy()).mean(axis=1)
    shares = np.bincount(result.posterior()["depth"])[1:] / 4_000
    assert shares == pytest.approx(by_depth / by_depth.sum(), abs=0.04)
    assert result.log_marginal_likelihood == pytest.approx(np.log(by_depth.mean()), abs=0.06)


def test_runs_that_disagree_give_no_draws(monkeypatch):
    monkeypatch.setattr("sacrsa_agents.fitting.importance_sampling.MOST_ROUNDS", 6)

    def ring(a, b):
        return coin(min(1, np.hypot(a, b)))

    result = fit(tosses(1e7, 1e7), ring, free={"a": (-1, 1), "b": (-1, 1)}, **COIN)
    with pytest.raises(PosteriorError, match="independent runs disagree"):
        result.posterior()


def test_impossible_choices_have_no_posterior(shapes, heard_blue):
    result = fit(heard_blue(30, 10, 2), shapes, depth=1, lapse=0)
    assert result.log_marginal_likelihood == result.held_out() == -np.inf
    with pytest.raises(PosteriorError, match="Leave lapse free"):
        result.posterior()


def test_the_comparison_of_two_coins_has_its_closed_forms():
    data = tosses(40, 10).loc[[0, 1, 0, 1]].assign(participant=list("aabb"), count=[25, 5, 15, 5])
    fits = {
        "fair": fit(data, coin(0.5), **COIN),
        "bent": fit(data, coin, free={"p": (0, 1)}, **COIN),
    }
    table = compare_fits(fits)
    assert list(table.index) == ["bent", "fair"]
    assert list(table["parameters"]) == [1, 0]
    assert table["aic"]["bent"] == pytest.approx(2 - 2 * np.log([0.8, 0.2]) @ [40, 10])
    against = 50 * np.log(0.5) - special.betaln(41, 11)
    assert list(table["log_bayes_factor"]) == pytest.approx([0, against], abs=0.06)
    held_out = np.log([3 / 4, 1 / 4, 5 / 6, 1 / 6]) @ [25, 5, 15, 5]
    assert list(table["held_out"]) == pytest.approx([held_out, 50 * np.log(0.5)], abs=0.05)
    with pytest.raises(ValueError, match="different choices"):
        compare_fits(fits | {"other": fit(tosses(4, 1), coin(0.5), **COIN)})


def test_each_participant_gets_their_own_parameters_and_depth(simulate, costly):
    truth = pd.DataFrame({"rationality": [3, 0.8, 1.5], "depth": [1, 2, 4], "lapse": [0, 0.2, 0.1]})
    data = pd.concat(
        simulate(costly, 500, **values).assign(participant=name)
        for name, values in truth.to_dict("index").items()
    )
    people = fit(data, costly).by_participant()
    assert people[truth.columns].to_numpy() == pytest.approx(truth.to_numpy(), abs=1e-3)


def test_participants_who_saw_different_scenes_match_fits_of_their_own(simulated):
    data = simulated.production(np.random.default_rng(0), 120, 1_200, 9, size=0.8, colour=0.9)
    data["participant"] = np.arange(1_200) // 400
    settings = {"task": "production", "semantics": "exponential", "depth": 1, "lapse": 0}
    settings["free"] = {"size": (0.5, 1), "colour": 0.9}
    people = fit(data, simulated.model, **settings).by_participant()
    alone = [fit(part, simulated.model, **settings) for _, part in data.groupby("participant")]
    assert list(people["log_likelihood"]) == pytest.approx([x.log_likelihood for x in alone])


def test_each_participants_threshold_is_found_in_their_own_scenes():
    def model(threshold):
        return Game([np.arange(30) > threshold, np.ones(30)])

    rng, thresholds, rows = np.random.default_rng(0), np.arange(5.5, 25), []
    for person, threshold in enumerate(thresholds):
        for target in range(30):  # They say "u1" of just those above their threshold.
            scene = "|".join(f"m{size + 1}" for size in [target, 0, *rng.integers(30, size=8)])
            rows.append((person, scene, f"m{target + 1}", "u1" if target > threshold else "u2"))
    data = pd.DataFrame(rows, columns=["participant", "scene", "meaning", "utterance"])
    fixed = {"task": "production", "rationality": 50, "depth": 1, "lapse": 0.1}
    people = fit(data, model, free={"threshold": (0, 29)}, **fixed).by_participant()
    assert people["threshold"].to_numpy() == pytest.approx(thresholds, abs=0.5)


def test_intervals_cover_the_truth_and_comparisons_find_it(monkeypatch):
    monkeypatch.syspath_prepend(SCRIPTS)
    script = runpy.run_path(str(SCRIPTS / "recovery.py"))
    covered = script["coverage"](np.random.default_rng(0), 12, resamples=60)
    assert (covered[["bootstrap", "posterior"]].mean() > 0.8).all()
    assert (covered["correlation"] > 0.8).all()
    assert script["selection"](np.random.default_rng(0), 1).loc["RSA"].eq(1).all()


def test_a_posterior_that_only_its_range_would_bound_asks_for_one(shapes, heard_blue):
    with pytest.raises(PosteriorError, match="no limit to rationality"):
        fit(heard_blue(20, 0), shapes, depth=1, lapse=0).posterior()
    draws = fit(heard_blue(20, 0), shapes, depth=1, lapse=0, rationality=(0, 30)).posterior()
    assert draws["rationality"].max() > 29


def test_intervals_from_a_few_participants_are_as_wide_as_students():
    heads = np.array([38, 45, 47, 50, 52, 55, 57, 60, 63, 70])
    data = pd.concat(tosses(n, 100 - n).assign(participant=n) for n in heads)
    interval = fit(data, coin, free={"p": (0, 1)}, **COIN).intervals["p"]
    expected = stats.ttest_1samp(heads / 100, 0).confidence_interval()
    assert np.ptp(interval) == pytest.approx(np.ptp(expected), rel=0.07)
