"""Latent variables, against WebPPL's tables and against plain RSA.

latent_tables.json was computed by WebPPL 0.9.15, on programs from Scontras, Tessler and Franke's
Probabilistic language understanding (MIT licence) and on this project's. Each case names its own.
"""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sacrsa_gym import Game, normalise
from sacrsa_gym.rsa import Latents, PrecisionError, solve
from sacrsa_gym.rsa.latent_steps import AXES, LatentArrays
from sacrsa_gym.rsa.recursion import Recursion

REFERENCE = json.loads((Path(__file__).parents[2] / "reference/latent_tables.json").read_text())
CASES = {case["name"]: case for case in REFERENCE}


def problem(name):
    """The arguments of `solve` for a reference case."""
    given, options = CASES[name]["game"], dict(CASES[name]["options"])
    options.pop("speaker2", None)
    arrays = {name: given[name] for name in AXES if name in given}
    belief = options.pop("belief", "expected_log")
    game = Game(np.max(given["truth"], axis=0), given["prior"], given["costs"])
    return options | {
        "game": game,
        "latents": Latents(given["context_prior"], belief=belief, **arrays),
    }


def solved(name, **changes):
    return solve(**problem(name) | changes)


def assert_close(found, expected, tolerance=1e-9):
    assert_allclose(found, expected, rtol=0, atol=tolerance)


@pytest.mark.parametrize("name", CASES)
def test_webppl(name):
    case, rsa = CASES[name], solved(name)
    silent = [0] * len(rsa.game.utterances)
    assert_close(rsa.latent_speaker, [[row or silent for row in one] for one in case["speaker"]])
    assert_close(rsa.joint, case["listener"])
    assert_close(rsa.listener, np.sum(case["listener"], axis=1))
    assert_close(rsa.posterior("latent"), np.sum(case["listener"], axis=2))
    if "listener_observation" in case:
        expected = np.reshape(case["listener_observation"], (len(silent), -1))
        assert_close(rsa.posterior("latent", "observation"), expected)
    if "speaker2" in case:
        assert_close(rsa.second_speaker(**case["options"]["speaker2"]), case["speaker2"])


@pytest.mark.parametrize(
    ("name", "case", "prior_in"),
    [
        ("hyperbole", "hyperbole", "all"),
        ("threshold", "adjective", "all"),
        ("scope", "scope", "pragmatic"),
        ("knowledge", "knowledge", "all"),
        ("politeness", "politeness", "all"),
    ],
)
def test_the_catalogue_has_the_textbooks_values(name, case, prior_in):
    rsa = solve(name, CASES[case]["options"]["rationality"], latents=name, prior_in=prior_in)
    assert_close(rsa.joint, CASES[case]["listener"])


@pytest.mark.parametrize("seed", range(40))
def test_latents_that_change_nothing_give_plain_rsa(random_problem, seed):
    arguments = random_problem(seed) | {"objective": "entropy"}
    arguments["depth"] = min(arguments["depth"], 25)
    meanings = len(arguments["game"].meanings)
    latents = Latents([1, 3], questions=[range(meanings)] * 2, informativeness=[1, 1])
    plain, latent = solve(**arguments), solve(**arguments, latents=latents)
    assert_close(latent.speaker, plain.speaker, 1e-7)
    assert_close(latent.listener, plain.listener, 1e-7)
    assert latent.success == pytest.approx(plain.success)


@pytest.mark.parametrize("name", ["mixed_graded", "gaps", "knowledge_sampled", "politeness"])
def test_a_batch_equals_its_points_and_is_safe_at_the_extremes(name):
    rationality, weights = np.array([[0], [1.5], [2000]]), np.array([1, 0.5])
    batch = solved(name, rationality=rationality, cost_weight=weights)
    assert_close(batch.joint.sum(axis=(-2, -1)), 1)
    assert_close(batch.joint.sum(axis=-2), batch.listener)
    for row, column in np.ndindex(3, 2):
        one = solved(name, rationality=rationality[row, 0], cost_weight=weights[column])
        assert_close(batch.joint[row, column], one.joint)
        assert_close(batch.second_speaker()[row, column], one.second_speaker())
        point = rationality[row, 0], weights[column]
        assert_close(batch.posterior("latent").sort_index().loc[point], one.posterior("latent"))


def test_the_arrays_may_have_leading_axes():
    arguments = problem("mixed_graded")
    game, latents = arguments["game"], arguments["latents"]
    arrays = latents.arrays()
    flipped = {name: np.flip(array) for name, array in arrays.items()}
    stacked = LatentArrays.stack([latents, LatentArrays(**flipped)])
    recursion = Recursion(game.truth, game.prior, game.costs, np.c_[[1, 3]], latents=stacked)
    expected = [solve(game, [1, 3], 2, latents=one).listener for one in (arrays, flipped)]
    assert_close(np.exp(recursion.log_tables(2).listener), np.stack(expected, axis=1))


@pytest.mark.parametrize("name", CASES)
def test_scenes_are_a_leading_axis_of_the_latents(name):
    game, latents = problem(name)["game"], problem(name)["latents"]
    rng, (height, width) = np.random.default_rng(0), game.truth.shape
    objects, words = rng.integers(width, size=(4, 3)), rng.integers(height, size=(4, 2))
    cut = LatentArrays.stack([latents, latents]).among(objects[:, None], words[:, None])
    for scene, (m, u) in enumerate(zip(objects, words, strict=True)):
        assert_close(cut.truth[scene, 1], latents.truth[:, u][:, :, m])
        if latents.observation is not None:
            assert_close(cut.observation[scene, 1], latents.observation[:, m])
        if latents.values is not None:
            assert_close(cut.values[scene, 1], latents.values[m])
        if latents.questions is not None:
            new, old = cut.questions[scene, 1], latents.questions[:, m]
            assert ((new[..., None] == new[:, None]) == (old[..., None] == old[:, None])).all()
            assert new.max() < 3


def test_deeper_levels_are_plain_rsa_over_the_first_listener():
    first, second = solved("irony", rationality=2), solved("irony", rationality=2, depth=2)
    assert_close(second.speaker, normalise(first.listener.T**2))
    assert_close(second.speaker, first.second_speaker()[0])
    with pytest.raises(ValueError, match="depth=1"):
        second.posterior("latent")


def test_a_channel_is_known_to_the_second_speaker_and_the_joint_listener():
    channel = 0.8 * np.eye(4) + 0.05
    first, second = (solved("mixed_graded", channel=channel, depth=depth) for depth in (1, 2))
    assert_close(first.joint.sum(axis=1), first.listener)
    assert_close(first.second_speaker()[0], second.speaker)


def test_an_informativeness_of_zero_lets_the_speaker_flatter():
    latents = Latents([1, 1], informativeness=[0, 0.01], social=[1, 1], values=[0, np.log(3)])
    speaker = solve(Game(np.eye(2)), latents=latents).latent_speaker
    assert_close(speaker[:, 0], [[0.25, 0.75], [1, 0]])


@pytest.mark.parametrize("belief", ["expected_log", "sampled"])
def test_ties_survive_deep_recursion(belief):
    # Each rotation of the meanings is as likely as any other, so no word can favour one.
    lexica = [np.roll([[0.1, 0.7, 0.3], [0.9, 0.2, 0.6]], shift, axis=1) for shift in range(3)]
    latents = Latents([1, 1, 1], lexica, observation=[0.7 * np.eye(3) + 0.1] * 3, belief=belief)
    assert_close(solve(Game(np.ones((2, 3))), 5, 60, latents=latents).listener, 1 / 3)


def test_a_joint_that_rounding_could_spoil_is_refused():
    with pytest.raises(PrecisionError, match="ties"):
        solved("scope", rationality=1e12).posterior("latent")


def test_crossed_variables_are_independent_and_asked_for_by_name():
    calls = []

    def truth(strict):
        calls.append(strict)
        return [[1, not strict], [0, 1]]

    latents = Latents.cross(
        {"strict": {False: 3, True: 1}, "question": ["which", "nothing"]},
        truth=truth,
        questions=lambda question: ["a", "b"] if question == "which" else ["a", "a"],
        features={"kind": ["fruit", "fruit"]},
    )
    assert calls == [False, True]
    assert_close(latents.weights, np.array([3, 3, 1, 1]) / 8)
    game = Game([[1, 1], [0, 1]], utterances=["some", "all"], meanings=["z", "a"])
    rsa = pickle.loads(pickle.dumps(solve(game, latents=latents)))
    # "Some" has 1 + 1/3, 1/2 + 1/2, 1 + 0 and 1/2 + 1/2 of the four speakers' two rows.
    expected = np.array([4, 3, 1, 1]) / 9
    assert_close(rsa.posterior("strict", "question").loc["some"], expected)
    assert rsa.posterior("question").loc["some", "nothing"] == pytest.approx(4 / 9)
    assert list(rsa.posterior("question", "strict"))[:2] == [("which", False), ("which", True)]
    assert list(rsa.posterior("meaning")) == ["z", "a"]
    assert_close(rsa.posterior("meaning"), rsa.listener)
    assert_close(rsa.posterior("kind"), 1)
    with pytest.raises(ValueError, match="Did you mean 'question'"):
        rsa.posterior("questions")


@pytest.mark.parametrize(
    ("latents", "message"),
    [
        ({"weights": [0, 0]}, "at least one of them above 0"),
        ({"weights": [1, -1]}, r"weights\[1\] is -1"),
        ({"truth": [np.eye(2)]}, "needs 'weights'"),
        ({"weights": [1], "question": [[0, 1]]}, "Did you mean 'questions'"),
        ({"weights": [1, 1], "truth": np.eye(2)}, r"truth must have shape \(2, any, any\)"),
        ({"weights": [1], "truth": [np.eye(3)]}, r"truth must have shape \(1, 2, 2\)"),
        ({"weights": [1], "truth": np.zeros((1, 2, 2))}, "No lexicon"),
        ({"weights": [1], "questions": [0, 1]}, r"questions\[0\] must be a list"),
        ({"weights": [1], "questions": [[0, np.nan]]}, "missing"),
        ({"weights": [1], "social": [1]}, "social needs values"),
        ({"weights": [1], "values": [1, 2, 3]}, r"values must have shape \(2\)"),
        ({"weights": [1], "informativeness": [-1]}, "informativeness"),
        ({"weights": [1], "observation": np.ones((1, 2, 2))}, "sums to 2"),
        ({"weights": [1], "belief": "sample"}, "Did you mean 'sampled'"),
        ({"weights": [1], "variables": {"meaning": [0]}}, "'meaning' is taken"),
        ({"weights": [1], "features": {"size": [1]}}, r"'size' must have shape \(2\)"),
        ("hyperbol", "Did you mean 'hyperbole'"),
        ("hyperbole", "need the utterances and meanings"),
        ([1, 1], "latents must be Latents"),
    ],
)
def test_bad_latents_are_named(latents, message):
    with pytest.raises(ValueError, match=message):
        solve("horn", latents=latents)


@pytest.mark.parametrize(
    ("variables", "arguments", "message"),
    [
        ({"scope": [1, 2]}, {"truth": lambda scop: scop}, "Did you mean 'scope'"),
        ({"scope": "wide"}, {}, "must be a list"),
        ({"scope": []}, {}, "at least one"),
        ({"scope": [1]}, {"weights": [1]}, "weights go inside"),
        ({"scope": [1]}, {"values": lambda scope: [scope]}, "cannot depend"),
        (dict.fromkeys("abc", range(1000)), {}, "combinations"),
        ({"a": range(1000)}, {"truth": np.ones((300, 300))}, "limit"),
        ({"a": range(1000)}, {"truth": lambda a: np.full((300, 300), a > 0)}, "limit"),
    ],
)
def test_bad_crossings_are_named(variables, arguments, message):
    with pytest.raises(ValueError, match=message):
        Latents.cross(variables, **arguments)


def test_values_may_be_of_any_kind():
    values = [(0, 1), (1, 1), "both", 2.5]
    posterior = solve("horn", latents=Latents.cross({"kind": values, "other": [0, 1]})).posterior
    assert list(posterior("kind")) == values
    assert_close(posterior("kind", "other"), 1 / 8)
