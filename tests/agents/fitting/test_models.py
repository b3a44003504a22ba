import pickle

import numpy as np
import pandas as pd
import pytest

from sacrsa_agents import fit
from sacrsa_gym import Game, solve
from sacrsa_gym.rsa import ConvergenceError, Latents

PLAIN = {"depth": 1, "lapse": 0}
WORDS = ["red", "dress", "red dress", "blue hat"]


def expected_counts(game, **arguments):
    rsa, rows = solve(game, **arguments), []
    for (u, m), heard in np.ndenumerate(rsa.listener):
        labels = game.meanings[m], game.utterances[u]
        rows += [("production", *labels, rsa.speaker[m, u]), ("comprehension", *labels, heard)]
    data = pd.DataFrame(rows, columns=["task", "meaning", "utterance", "count"])
    return data.assign(count=100 * data["count"])


def graded(value):
    return Game(
        [[value, 1 - value, 0.5], [0.2, value, 1], [1, 0.1, 0.3], [0, 0.4, 1]], None, None, WORDS
    )


def test_semantic_values_and_two_costs_are_recovered_from_scenes(simulated):
    data = simulated.production(np.random.default_rng(0), 300, 15_000, **simulated.TRUE)
    free = {name: ends for name, ends in simulated.RANGES.items() if name != "rationality"}
    result = fit(
        data, simulated.model, free=free, task="production", semantics="exponential", **PLAIN
    )
    found = {name: result.estimates[name] for name in simulated.TRUE}
    assert found == pytest.approx(simulated.TRUE, rel=0.05, abs=0.015)
    assert "cost_weight" in result.fixed


def test_values_and_rationality_may_differ_by_condition():
    def model(condition, calm, rushed, haste):
        value, rationality = (calm, 2) if condition == "calm" else (rushed, haste)
        return graded(value), {"rationality": rationality}

    data = pd.concat(
        expected_counts(graded(value), rationality=rationality).assign(condition=name)
        for name, value, rationality in [("calm", 0.9, 2), ("rushed", 0.6, 0.7)]
    )
    result = fit(data, model, free={"calm": (0, 1), "rushed": (0, 1), "haste": (0, 9)}, **PLAIN)
    assert list(result.estimates.values())[-3:] == pytest.approx([0.9, 0.6, 0.7], abs=1e-4)
    assert "rationality" not in result.estimates


@pytest.mark.parametrize(
    "variant",
    [
        lambda x: {"latents": Latents([x, 1 - x], truth=[graded(0.9).truth, graded(0.1).truth])},
        lambda x: {"channel": (1 - x) * np.eye(4) + x / 4},
        lambda x: {"incremental": True, "word_costs": {"red": x}},
    ],
    ids=["latents", "channel", "incremental"],
)
def test_a_number_inside_a_variant_of_solve_is_recovered(variant):
    def model(x):
        return graded(0.8), variant(x).get("latents", variant(x))

    data = expected_counts(graded(0.8), rationality=3, **variant(0.3))
    result = fit(data, model, free={"x": (0.01, 1)}, **PLAIN)
    assert [result.estimates["x"], result.estimates["rationality"]] == pytest.approx([0.3, 3], 1e-3)
    assert result.literal.log_likelihood < result.log_likelihood


def test_a_threshold_is_found_though_it_has_no_slope():
    def model(threshold):
        return Game([np.arange(12) > threshold, np.ones(12)])

    data = expected_counts(model(7.5), rationality=2)
    result = fit(data, model, free={"threshold": (0, 11)}, depth=1)
    assert 7 <= result.estimates["threshold"] < 8
    assert result.estimates["rationality"] == pytest.approx(2, abs=1e-3)


def test_an_utterance_that_is_true_only_at_some_values_is_still_counted():
    def model(x):
        return Game([[1, 1], [max(0, x - 0.8), 0]])

    result = fit(expected_counts(model(0.9)), model, free={"x": (0, 1)}, rationality=1, depth=1)
    assert result.cells.query("task == 'production'")["model"][:2].sum() == pytest.approx(1)
    assert result.estimates["x"] > 0.8


@pytest.mark.parametrize(
    ("model", "free", "message"),
    [
        (graded, {"valeu": (0, 1)}, "Did you mean 'value'"),
        (graded, {}, r"takes 'value'. Give it a range"),
        (graded, {"value": (0, 2)}, r"model\(value=1\.\d+\) failed: truth"),
        (graded, ["value"], "free gives each name a range"),
        (lambda value: graded(value).truth, {"value": (0, 1)}, r"return Game\(truth\)"),
        (lambda value, condition: graded(value), {"value": (0, 1)}, "no 'condition' column"),
        (
            lambda x: graded(x).replace(utterances=WORDS[:: 1 if x < 0.7 else -1]),
            {"x": (0, 1)},
            "utterances or meanings change",
        ),
    ],
)
def test_bad_models_are_named(model, free, message):
    with pytest.raises(ValueError, match=message):
        fit(expected_counts(graded(0.8)), model, free=free, **PLAIN)


def test_a_model_that_weighs_its_own_costs_is_not_weighed_twice():
    def model(cost_weight):
        return graded(0.8).replace(costs=cost_weight * np.arange(4))

    result = fit(expected_counts(model(0.3)), model, free={"cost_weight": (0, 2)}, **PLAIN)
    assert result.estimates["cost_weight"] == pytest.approx(0.3, abs=1e-4)


def test_a_model_that_has_changed_since_its_fit_is_refused():
    shrink = 1
    data = expected_counts(graded(0.8))
    result = fit(data, lambda x: graded(shrink * x), free={"x": (0, 1)}, **PLAIN)
    shrink = 0.5
    for later in (result.posterior, result.table):
        with pytest.raises(ValueError, match="another game than before"):
            later()


def test_a_fit_survives_pickling():
    result = fit(expected_counts(graded(0.8)), graded(0.7), resamples=20, **PLAIN)
    assert pickle.loads(pickle.dumps(result)).intervals == result.intervals


def test_a_recursion_that_solve_gives_up_on_is_no_fit(monkeypatch):
    def give_up(*_, **__):
        raise ConvergenceError("It still moves.")

    monkeypatch.setattr("sacrsa_agents.fitting.scenes.solve", give_up)
    with pytest.raises(ValueError, match="does not converge"):
        fit(expected_counts(graded(0.8)), graded(0.8), depth=None, rationality=1.001)


def test_a_numbered_condition_reaches_the_model_as_a_number(costly, simulate):
    def model(first, second, condition):
        return costly.replace(costs=costly.costs * (first if condition == 1 else second))

    data = pd.concat(simulate(costly, 100, cost_weight=n).assign(condition=n) for n in (1, 2))
    free = {"first": (0, 4), "second": (0, 4)}
    estimates = fit(data, model, free=free, depth=1).estimates
    assert [estimates["first"], estimates["second"]] == pytest.approx([1, 2], abs=0.01)
    with pytest.raises(ValueError, match=r"model\(condition=2\) failed: KeyError\(2\)"):
        fit(data, lambda condition: {1: costly}[condition])


def test_a_labelled_channel_is_read_by_its_labels():
    noise = np.eye(4) + np.random.default_rng(0).random((4, 4))
    channel = pd.DataFrame(noise / noise.sum(axis=1, keepdims=True), WORDS, WORDS)
    data = expected_counts(graded(0.8), rationality=3, channel=channel.to_numpy())
    result = fit(data, graded(0.8), channel=channel.iloc[::-1, [1, 0, 3, 2]], **PLAIN)
    assert result.estimates["rationality"] == pytest.approx(3, abs=1e-3)


def test_a_bad_variant_is_refused_in_any_condition():
    def model(condition):
        return graded(0.8), {"prior_in": condition}

    data = pd.concat(expected_counts(graded(0.8)).assign(condition=x) for x in ("all", "lats"))
    with pytest.raises(ValueError, match="Did you mean 'last'"):
        fit(data, model, **PLAIN)
